#include "Grouping.h"
#include "InPlace.h"

#include "rlx/Codegen/Common/Contraction.h"
#include "rlx/Codegen/Common/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_FORMKERNELSPASS
#include "rlx/Codegen/Common/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

using linalg::GenericOp;

/// Whether `tensor` is a slice, perhaps reshaped in a way that strides allow.
static bool isStrided(Value tensor) {
  while (isa_and_present<tensor::CastOp, tensor::ExpandShapeOp>(
      tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor.getDefiningOp<tensor::ExtractSliceOp>();
}

static void readCopy(OpOperand &use) {
  ImplicitLocOpBuilder b(use.getOwner()->getLoc(), use.getOwner());
  use.set(createCopy(b, use.get()));
}

/// Makes the copies that cannot be avoided explicit: of a slice where only a
/// contiguous buffer will do, and into a slice where nothing computes the
/// piece.
static void materializeCopies(Block &block) {
  for (Operation &op : block) {
    if (auto dim = dyn_cast<tensor::DimOp>(op)) {
      ImplicitLocOpBuilder b(op.getLoc(), &op);
      if (dim.getSource().getDefiningOp() && dim.getConstantIndex())
        dim.replaceAllUsesWith(
            exec::getTensorSizes(b, dim.getSource())[*dim.getConstantIndex()]
                .materialize(b));
      continue;
    }
    auto insert = dyn_cast<tensor::InsertSliceOp>(op);
    if (insert && (!insert.getSource().getDefiningOp<GenericOp>() ||
                   !insert.getSource().getDefiningOp()->hasOneUse() ||
                   insert.getSource().getParentBlock() != &block ||
                   mustPrecede(insert.getSource().getDefiningOp(), insert)))
      readCopy(insert.getSourceMutable());
    auto kind = dyn_cast<exec::KernelOpInterface>(op);
    if (kind ? !kind.takesSlices()
             : isa<func::ReturnOp, scf::WhileOp, scf::YieldOp,
                   tensor::CollapseShapeOp, tensor::ExtractOp,
                   tensor::InsertSliceOp>(op))
      for (OpOperand &use : op.getOpOperands())
        if (isStrided(use.get()))
          readCopy(use);
    if (isa<scf::IfOp, scf::WhileOp>(op))
      for (Region &region : op.getRegions())
        llvm::for_each(region, materializeCopies);
  }
}

static void turnLiteralsIntoArguments(func::FuncOp function) {
  Builder b(function);
  SmallVector<arith::ConstantOp> literals;
  SmallVector<Type> types;
  SmallVector<DictionaryAttr> attributes;
  function.walk([&](arith::ConstantOp op) {
    if (!isa<TensorType>(op.getType()))
      return;
    literals.push_back(op);
    types.push_back(op.getType());
    attributes.push_back(
        b.getDictionaryAttr({{exec::kConstantAttr, op.getValue()},
                             {exec::kWeightAttr, b.getUnitAttr()}}));
  });
  for (auto [op, argument] :
       llvm::zip_equal(literals, appendArguments(function, types, attributes)))
    op.replaceAllUsesWith(argument);
}

/// A kernel takes no scalars but indices. Where CSE has made a body use one of
/// the host's, this computes it in the body again.
static void recomputeScalars(GenericOp op) {
  SmallVector<OpOperand *> uses;
  visitUsedValuesDefinedAbove(op->getRegions(),
                              [&](OpOperand *use) { uses.push_back(use); });
  while (!uses.empty()) {
    OpOperand *use = uses.pop_back_val();
    auto scalar = dyn_cast<OpResult>(use->get());
    if (!scalar || !scalar.getType().isIntOrFloat() ||
        isa<arith::ConstantOp>(scalar.getOwner()))
      continue;
    Operation *copy = OpBuilder(use->getOwner()).clone(*scalar.getOwner());
    use->set(copy->getResult(scalar.getResultNumber()));
    llvm::append_range(uses, llvm::make_pointer_range(copy->getOpOperands()));
  }
}

/// The op that the others of a group prepare for or follow.
static Operation *getMainOp(const Group &group) {
  const auto *product = llvm::find_if(
      group, [](Operation *op) { return op->hasAttr(exec::kContractionAttr); });
  return product != group.end() ? *product : group.back();
}

/// A name for profiles: what the kernel does, and the sizes of its loops.
static std::string getKernelStem(const Group &group) {
  Operation *main = getMainOp(group);
  std::string stem = main->getName().stripDialect().str();
  SmallVector<int64_t> sizes(
      cast<ShapedType>(main->getResultTypes()[0]).getShape());
  if (auto routine = dyn_cast<exec::RoutineOp>(main))
    stem = routine.getName();
  if (auto generic = dyn_cast<GenericOp>(main)) {
    sizes = generic.getStaticLoopRanges();
    stem = main->hasAttr(exec::kContractionAttr) ? "matmul"
           : main->hasAttr(exec::kRowLoopsAttr)  ? "rows"
           : generic.isAllParallelLoops()        ? "map"
                                                 : "reduce";
  }
  for (auto [index, size] : llvm::enumerate(sizes))
    stem += (index == 0 ? "_" : "x") +
            (ShapedType::isDynamic(size) ? "N" : std::to_string(size));
  return stem;
}

/// The ops that cost nothing in a kernel, and that the host has no buffer for.
static bool belongsInKernel(Value value) {
  return isStrided(value) ||
         isa_and_present<arith::ConstantOp, linalg::FillOp, tensor::EmptyOp>(
             value.getDefiningOp());
}

/// Gives each result of `op` a destination of its own, and appends these.
static void createOutputs(Operation *op, SmallVectorImpl<Value> &outputs) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  for (OpOperand &init :
       cast<DestinationStyleOpInterface>(op).getDpsInitsMutable()) {
    auto fill = init.get().getDefiningOp<linalg::FillOp>();
    if (!fill && !init.get().getDefiningOp<tensor::EmptyOp>()) {
      // The kernel must be able to tell its output from an input of that value.
      outputs.push_back(
          tensor::CastOp::create(b, init.get().getType(), init.get()));
    } else {
      outputs.push_back(exec::createEmpty(b,
                                          exec::getTensorSizes(b, init.get()),
                                          getElementTypeOrSelf(init.get())));
    }
    init.set(fill ? linalg::FillOp::create(b, fill.value(), outputs.back())
                        .getResult(0)
                  : outputs.back());
  }
}

static void outline(const Group &group, SymbolTable &symbols) {
  Operation *root = group.front();
  auto isOutside = [&](Operation *op) {
    return !llvm::is_contained(group, op);
  };
  SmallVector<Operation *> writers;
  SmallVector<Value> outputs, results;
  for (Operation *op : llvm::reverse(group))
    if (op == root || llvm::any_of(op->getUsers(), isOutside)) {
      createOutputs(writers.emplace_back(op), outputs);
      llvm::append_range(results, op->getResults());
    }

  // Depth first, so that equal kernels get their ops and inputs in one order.
  SetVector<Operation *> ops;
  SetVector<Value> inputs;
  auto collect = [&](auto &self, Operation *op) -> void {
    SetVector<Value> used(op->operand_begin(), op->operand_end());
    getUsedValuesDefinedAbove(op->getRegions(), used);
    for (Value value : used) {
      Operation *producer = value.getDefiningOp();
      if (llvm::is_contained(outputs, value) || ops.contains(producer))
        continue;
      // Another's code needs a buffer even for a tensor with no elements.
      bool needsBuffer = isa<exec::ExternalOp, exec::RoutineOp>(op);
      if ((belongsInKernel(value) && !needsBuffer) ||
          llvm::is_contained(group, producer))
        self(self, producer);
      else
        inputs.insert(value);
    }
    ops.insert(op);
  };
  for (Operation *writer : writers)
    collect(collect, writer);

  func::FuncOp kernel =
      outlineKernel(symbols, getKernelStem(group), ops.getArrayRef(),
                    inputs.getArrayRef(), outputs, results);
  OpBuilder b(root);
  // A profile should point at the op that does the most work.
  Operation *main = getMainOp(group);
  Operation *heaviest = main->hasAttr(exec::kContractionAttr) ||
                                isa<exec::KernelOpInterface>(main)
                            ? main
                            : root;
  for (Value &output : outputs)
    if (auto cast = output.getDefiningOp<tensor::CastOp>())
      output = cast.getSource();
  auto launch = exec::LaunchOp::create(
      b, heaviest->getLoc(), TypeRange(ValueRange(results)), kernel.getName(),
      inputs.getArrayRef(), outputs);
  for (auto [result, launched] : llvm::zip_equal(results, launch.getResults()))
    result.replaceUsesWithIf(
        launched, [&](OpOperand &use) { return isOutside(use.getOwner()); });
}

/// Marks the factors that are known at load, which a back end may lay out then.
static void markWeights(func::FuncOp main, SymbolTable &symbols) {
  LoadTimeValues loadTime(main);
  main.walk([&](exec::LaunchOp launch) {
    auto kernel = symbols.lookup<func::FuncOp>(launch.getKernel());
    std::optional<Contraction> c = Contraction::find(kernel);
    if (!c || loadTime.contains(launch))
      return;
    for (unsigned input : {0, 1})
      if (BlockArgument source = c->findSource(input);
          source && loadTime.contains(launch.getOperand(source.getArgNumber())))
        kernel.setArgAttr(source.getArgNumber(), exec::kWeightAttr,
                          UnitAttr::get(main.getContext()));
  });
}

namespace {

struct FormKernels final : rlx::impl::FormKernelsPassBase<FormKernels> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<func::FuncOp> main = getEntryPoint(getOperation());
    if (failed(main))
      return signalPassFailure();
    Block &block = main->front();
    main->walk(recomputeScalars);
    eraseDeadOps(block);
    turnLiteralsIntoArguments(*main);
    materializeCopies(block);
    eraseDeadOps(block);

    SymbolTable symbols(getOperation());
    SmallVector<Group> groups = groupIntoKernels(*main, prologues);
    for (const Group &group : llvm::reverse(groups))
      outline(group, symbols);
    eraseDeadOps(block);
    markWeights(*main, symbols);
  }
};

} // namespace
