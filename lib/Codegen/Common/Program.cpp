#include "rlx/Codegen/Common/Program.h"

#include "rlx/Dialect/RLX/IR/RLX.h"
#include "rlx/Runtime/ABI.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::rlx;

FailureOr<func::FuncOp> rlx::getEntryPoint(ModuleOp module) {
  auto main = module.lookupSymbol<func::FuncOp>(RLX_MAIN_SYMBOL);
  if (main && llvm::hasSingleElement(main.getBody()))
    return main;
  return LogicalResult(emitError(module.getLoc())
                       << "expected a function '" RLX_MAIN_SYMBOL
                          "'; run --rlx-create-entry-point first");
}

static bool isKernel(func::FuncOp function) {
  return function->hasAttr(exec::kKernelAttr);
}

SmallVector<func::FuncOp> rlx::getHostFunctions(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp f) { return !isKernel(f) && !f.isExternal(); });
}

SmallVector<func::FuncOp> rlx::getKernels(ModuleOp module) {
  return llvm::filter_to_vector(module.getOps<func::FuncOp>(), isKernel);
}

bool rlx::isDonated(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto function = dyn_cast<func::FuncOp>(value.getParentBlock()->getParentOp());
  return argument && function &&
         function.getArgAttr(argument.getArgNumber(),
                             RLXDialect::DonatedAttrHelper::getNameStr());
}

ValueRange rlx::appendArguments(func::FuncOp function, TypeRange types,
                                ArrayRef<DictionaryAttr> attributes) {
  unsigned count = function.getNumArguments();
  (void)function.insertArguments(
      SmallVector<unsigned>(types.size(), count), types, attributes,
      SmallVector<Location>(types.size(), function.getLoc()));
  return function.getArguments().drop_front(count);
}

func::FuncOp rlx::outlineKernel(SymbolTable &symbols, StringRef stem,
                                ArrayRef<Operation *> ops, ValueRange inputs,
                                ValueRange outputs, ValueRange results) {
  ImplicitLocOpBuilder b(ops.back()->getLoc(), ops.back()->getContext());
  SmallVector<Value> operands(inputs);
  llvm::append_range(operands, outputs);
  auto kernel = func::FuncOp::create(
      b, stem, b.getFunctionType(TypeRange(operands), TypeRange(results)));
  kernel.setPrivate();
  kernel->setAttr(exec::kKernelAttr, b.getUnitAttr());
  symbols.insert(kernel);

  b.setInsertionPointToStart(kernel.addEntryBlock());
  IRMapping mapping;
  mapping.map(operands, kernel.getArguments());
  for (Operation *op : ops)
    b.clone(*op, mapping);
  func::ReturnOp::create(b, llvm::map_to_vector(results, [&](Value result) {
                           return mapping.lookup(result);
                         }));
  return kernel;
}

SetVector<Value> rlx::isolateBody(exec::ParallelOp op) {
  Region &region = op.getRegion();
  IRRewriter rewriter(op.getContext());
  rewriter.setInsertionPointToStart(&region.front());
  SetVector<Value> used, captured;
  getUsedValuesDefinedAbove(region, region, used);
  for (Value value : used) {
    Operation *constant =
        matchPattern(value, m_Constant()) ? value.getDefiningOp() : nullptr;
    if (!constant)
      captured.insert(value);
    replaceAllUsesInRegionWith(
        value,
        constant ? Value(rewriter.clone(*constant)->getResult(0))
                 : region.addArgument(value.getType(), value.getLoc()),
        region);
  }
  return captured;
}

void rlx::visitBackwards(Block &block, function_ref<void(Operation *)> visit) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (isa<scf::IfOp, scf::WhileOp>(op))
      for (Region &region : llvm::reverse(op.getRegions()))
        for (Block &nested : region)
          visitBackwards(nested, visit);
    visit(&op);
  }
}

void rlx::eraseDeadOps(Block &block) {
  visitBackwards(block, [](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
  });
}

SmallVector<Value, 2> rlx::getStorages(Value buffer) {
  SmallVector<Value, 2> storages;
  llvm::SmallSetVector<Value, 4> aliases;
  aliases.insert(buffer);
  for (size_t next = 0; next < aliases.size(); ++next) {
    Value alias = aliases[next];
    if (auto view = alias.getDefiningOp<ViewLikeOpInterface>()) {
      aliases.insert(view.getViewSource());
    } else if (auto select = alias.getDefiningOp<arith::SelectOp>()) {
      aliases.insert_range(select.getOperands().drop_front());
    } else if (auto branch = alias.getDefiningOp<scf::IfOp>()) {
      for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
        aliases.insert(
            yield.getOperand(cast<OpResult>(alias).getResultNumber()));
    } else {
      storages.push_back(alias);
    }
  }
  return storages;
}

bool rlx::isView(Operation *op) {
  return isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                         tensor::ExpandShapeOp, tensor::ExtractSliceOp>(op);
}

/// The bytes of the tensors among `values`; nothing if any is dynamic.
template <typename Range>
static std::optional<int64_t> getTotalBytes(const Range &values) {
  int64_t total = 0;
  for (Value value : values) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    if (type && !type.hasStaticShape())
      return std::nullopt;
    total += type ? exec::getByteSize(type) : 0;
  }
  return total;
}

LoadTimeValues::LoadTimeValues(func::FuncOp function) {
  for (BlockArgument argument : function.getArguments())
    if (function.getArgAttr(argument.getArgNumber(), exec::kWeightAttr) &&
        getTotalBytes(ValueRange(argument)))
      values.insert(argument);

  for (Operation &op : function.front().without_terminator()) {
    SetVector<Value> operands(op.operand_begin(), op.operand_end());
    getUsedValuesDefinedAbove(op.getRegions(), operands);
    // Only tensors are handed from load time to a call.
    if (!isMemoryEffectFree(&op) || isa<tensor::ExtractOp>(op) ||
        !llvm::all_of(operands, [&](Value v) { return contains(v); }))
      continue;

    // Something much larger than what it is made from, like a broadcast, costs
    // less to compute again than to keep and to read.
    constexpr int64_t freeBytes = int64_t{16} << 20, maxGrowth = 4;
    operands.remove_if(
        [](Value v) { return v.getDefiningOp<tensor::EmptyOp>(); });
    std::optional<int64_t> read = getTotalBytes(operands);
    std::optional<int64_t> written = getTotalBytes(op.getResults());
    if (read && written &&
        (isa<tensor::EmptyOp>(op) || *written <= freeBytes + maxGrowth * *read))
      values.insert(op.result_begin(), op.result_end());
  }
}
