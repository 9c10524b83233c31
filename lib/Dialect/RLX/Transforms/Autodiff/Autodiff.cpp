#include "rlx/Dialect/RLX/Transforms/Autodiff.h"

#include "rlx/Dialect/RLX/Transforms/Decompositions.h"
#include "rlx/Dialect/RLX/Transforms/Passes.h"
#include "rlx/Dialect/RLX/Utils/Functions.h"
#include "rlx/Dialect/RLX/Utils/Mesh.h"

#include "mlir/Transforms/RegionUtils.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_AUTODIFFPASS
#include "rlx/Dialect/RLX/Transforms/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

/// Gives all uses of the weight `name` one op, at the start.
static Value mergeParams(func::FuncOp function, StringRef name) {
  ParamOp first;
  function.walk([&](ParamOp op) {
    if (op.getName() != name)
      return;
    if (!first)
      first = op;
    else if (op.getType() == first.getType())
      op.replaceAllUsesWith(first.getResult());
  });
  if (first)
    first->moveBefore(&function.front(), function.front().begin());
  return first ? first.getResult() : nullptr;
}

static FailureOr<SmallVector<Value>> findInputs(func::FuncOp function,
                                                ArrayRef<std::string> wrt) {
  SmallVector<ArgumentName> names = nameArguments(function);
  SmallVector<Value> inputs;
  for (Value argument : function.getArguments())
    if (wrt.empty() && isa<FloatType>(getElementTypeOrSelf(argument)))
      inputs.push_back(argument);
  for (const std::string &wanted : wrt) {
    size_t position = 0;
    if (!llvm::to_integer(wanted, position, 10))
      position =
          llvm::find_if(names,
                        [&](const ArgumentName &known) {
                          return known.name == wanted || known.alias == wanted;
                        }) -
          names.begin();
    if (!inputs.emplace_back(position < names.size()
                                 ? function.getArgument(position)
                                 : mergeParams(function, wanted)))
      return emitError(function.getLoc())
             << "`wrt` has '" << wanted << "', which is none of the "
             << names.size() << " arguments, and no weight";
  }
  return inputs;
}

/// All ranks of the job that the function's collectives are for, if it has any.
static SmallVector<int64_t> findRanks(func::FuncOp function) {
  int64_t count = 0;
  function.walk([&](Operation *op) {
    if (auto rank = dyn_cast<RankOp>(op))
      count = rank.getCount();
    for (StringRef name : {"ranks", "sources"})
      if (auto list = op->getAttrOfType<DenseI64ArrayAttr>(name);
          list && isCollective(op))
        count = list.size();
  });
  return llvm::to_vector_of<int64_t>(llvm::seq(count));
}

static LogicalResult addGradientResults(func::FuncOp function,
                                        ArrayRef<std::string> wrt) {
  if (!function.getBody().hasOneBlock() || function.getNumResults() != 1)
    return emitError(function.getLoc()) << "expected a function of one block "
                                           "with one result, the loss; it has "
                                        << function.getNumResults();
  if (!SymbolTable::symbolKnownUseEmpty(function, function->getParentOp()))
    return emitError(function.getLoc())
           << "cannot add results to a function that is called";
  FailureOr<SmallVector<Value>> inputs = findInputs(function, wrt);
  if (failed(inputs))
    return failure();
  RewritePatternSet patterns(function.getContext());
  Dialect *dialect = function.getContext()->getLoadedDialect<RLXDialect>();
  if (auto *decompositions =
          dialect->getRegisteredInterface<DecompositionInterface>())
    decompositions->populate(patterns);
  Operation *terminator = function.front().getTerminator();
  IRRewriter rewriter(terminator);
  SmallVector<Operation *> superseded;
  SmallVector<int64_t> ranks = findRanks(function);
  FailureOr<SmallVector<Value>> gradients =
      differentiate(rewriter, terminator->getOperand(0), *inputs,
                    std::move(patterns), superseded);
  if (failed(gradients))
    return failure();

  for (auto [input, gradient] : llvm::zip_equal(*inputs, *gradients)) {
    // All ranks have the same inputs, so this is the gradient of their mean
    // loss.
    if (!ranks.empty())
      gradient = AllReduceOp::create(rewriter, input.getLoc(), gradient,
                                     ReduceKind::Mean, ranks, ranks.size());
    NamedAttrList attributes;
    StringRef holds = RLXDialect::HoldsAttrHelper::getNameStr();
    if (auto argument = dyn_cast<BlockArgument>(input))
      if (Attribute type = function.getArgAttr(argument.getArgNumber(), holds))
        attributes.set(holds, type);
    (void)function.insertResult(
        function.getNumResults(), input.getType(),
        attributes.getDictionary(function.getContext()));
  }
  terminator->insertOperands(1, *gradients);
  forgetStates(function);
  for (Operation *op : superseded)
    op->erase();
  (void)runRegionDCE(rewriter, function.getBody());
  return success();
}

namespace {
struct Autodiff final : rlx::impl::AutodiffPassBase<Autodiff> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<func::FuncOp> chosen = chooseFunction(getOperation(), function);
    if (failed(chosen) || failed(addGradientResults(*chosen, *wrt)))
      signalPassFailure();
  }
};
} // namespace
