#include "Importer.h"

#include "rlx/Conversion/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_EXPANDSTABLEHLOCALLSPASS
#include "rlx/Conversion/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;
namespace hlo = mlir::rlx::stablehlo;

/// `jax.export` wraps CHLO's ops in composites. The ops say more than their
/// decompositions do, and can be recognised and computed better.
static Operation *expandComposite(hlo::CompositeOp op,
                                  ImplicitLocOpBuilder &b) {
  OperationName name(op.getName(), op.getContext());
  if (!op.getName().starts_with("chlo.") || !name.isRegistered())
    return func::CallOp::create(b, op.getDecompositionAttr(),
                                op.getResultTypes(), op.getInputs());
  DictionaryAttr attributes = op.getCompositeAttributesAttr();
  return b.OpBuilder::create(
      op.getLoc(), name.getIdentifier(), op.getInputs(), op.getResultTypes(),
      attributes ? attributes.getValue() : ArrayRef<NamedAttribute>());
}

static void fillWithCall(Region &region, func::FuncOp callee,
                         ImplicitLocOpBuilder &b) {
  OpBuilder::InsertionGuard guard(b);
  Block *block = b.createBlock(
      &region, {}, callee.getArgumentTypes(),
      SmallVector<Location>(callee.getNumArguments(), b.getLoc()));
  hlo::ReturnOp::create(
      b, func::CallOp::create(b, callee, block->getArguments()).getResults());
}

/// The exact answer is a valid approximate one: a sort, and its first part.
static SmallVector<Value> expandApproxTopK(hlo::CustomCallOp op,
                                           func::FuncOp comparator,
                                           ImplicitLocOpBuilder &b) {
  auto options = dyn_cast_if_present<DictionaryAttr>(getBackendConfig(op));
  auto axis = options ? options.getAs<IntegerAttr>("reduction_dim") : nullptr;
  if (!axis || op.getNumOperands() != 2 * op.getNumResults() ||
      !llvm::all_of(op.getResultTypes(), [](Type type) {
        return isa<RankedTensorType>(type) &&
               cast<ShapedType>(type).hasStaticShape();
      }))
    return {};
  ValueRange inputs = op.getInputs().take_front(op.getNumResults());
  auto sort = hlo::SortOp::create(b, inputs.getTypes(), inputs, axis, nullptr);
  fillWithCall(sort.getComparator(), comparator, b);
  SmallVector<Value> results;
  for (auto [sorted, result] :
       llvm::zip_equal(sort.getResults(), op.getResults())) {
    RankedTensorType type = getTensorType(result);
    results.push_back(hlo::SliceOp::create(
        b, type, sorted, SmallVector<int64_t>(type.getRank(), 0),
        type.getShape(), SmallVector<int64_t>(type.getRank(), 1)));
  }
  return results;
}

/// Returns nothing for a call that is left as it is.
static SmallVector<Value> expandCustomCall(hlo::CustomCallOp op,
                                           SymbolTable &symbols,
                                           ImplicitLocOpBuilder &b) {
  ArrayAttr callees = op.getCalledComputationsAttr();
  auto name = callees && callees.size() == 1
                  ? dyn_cast<FlatSymbolRefAttr>(callees[0])
                  : nullptr;
  auto callee = name ? symbols.lookup<func::FuncOp>(name.getAttr()) : nullptr;
  if (!callee)
    return {};
  if (op.getCallTargetName() == "ApproxTopK")
    return expandApproxTopK(op, callee, b);
  if (op.getCallTargetName() !=
          hlo::DynamicReduceWindowOp::getOperationName() ||
      op.getNumResults() == 0 ||
      op.getNumOperands() != 2 * op.getNumResults() + 5)
    return {};
  auto reduce = hlo::DynamicReduceWindowOp::create(
      b, op.getResultTypes(), op.getInputs(), ArrayRef<NamedAttribute>());
  fillWithCall(reduce.getBody(), callee, b);
  return reduce.getResults();
}

/// For symbolic shapes `jax.export` wraps a function, and the names of its
/// arguments stay on the inner one.
static void nameWrapperArguments(func::CallOp call, SymbolTable &symbols) {
  auto inner = symbols.lookup<func::FuncOp>(call.getCallee());
  if (!inner || inner.isExternal() ||
      inner.getName() != "_wrapped_jax_export_main")
    return;
  for (auto [operand, named] :
       llvm::zip(call.getOperands(), inner.getArguments()))
    if (isa<BlockArgument>(operand) && !isa<NameLoc>(operand.getLoc()))
      operand.setLoc(named.getLoc());
}

namespace {

struct ExpandStableHLOCalls final
    : rlx::impl::ExpandStableHLOCallsPassBase<ExpandStableHLOCalls> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](Operation *op) {
      ImplicitLocOpBuilder b(op->getLoc(), &getContext());
      if (auto composite = dyn_cast<hlo::CompositeOp>(op)) {
        b.setInsertionPoint(op);
        rewriter.replaceOp(op, expandComposite(composite, b));
      } else if (isa<hlo::ReturnOp>(op) &&
                 isa<func::FuncOp>(op->getParentOp())) {
        // JAX ends the functions of custom calls as it does regions.
        b.setInsertionPoint(op);
        rewriter.replaceOp(op, func::ReturnOp::create(b, op->getOperands()));
      } else if (auto plain = dyn_cast<func::CallOp>(op)) {
        nameWrapperArguments(plain, symbols);
      } else if (auto call = dyn_cast<hlo::CustomCallOp>(op)) {
        b.setInsertionPoint(op);
        if (SmallVector<Value> results = expandCustomCall(call, symbols, b);
            !results.empty())
          rewriter.replaceOp(op, results);
      }
    });
    // An unknown op passes for a terminator, but the inliner would crash on it.
    getOperation().walk([&](func::FuncOp function) {
      for (Block &block : function)
        if (block.hasNoSuccessors() && !isa<func::ReturnOp>(block.back())) {
          emitError(block.back().getLoc())
              << "expected the function to end with a return, not with '"
              << block.back().getName() << "'";
          signalPassFailure();
        }
    });
  }
};

} // namespace
