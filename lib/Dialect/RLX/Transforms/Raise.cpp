#include "RaisePatterns.h"

#include "rlx/Dialect/RLX/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_RAISEPASS
#include "rlx/Dialect/RLX/Transforms/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

bool rlx::isFloat(Value tensor) {
  return isa<FloatType>(getElementTypeOrSelf(tensor));
}

bool rlx::isWideFloat(Value tensor) {
  return isa<Float32Type, Float64Type>(getElementTypeOrSelf(tensor));
}

Value rlx::matchUnary(Value value, UnaryKind kind) {
  auto op = value ? value.getDefiningOp<UnaryOp>() : nullptr;
  return op && op.getKind() == kind ? op.getInput() : Value();
}

BinaryOp rlx::matchBinary(Value value, BinaryKind kind) {
  auto op = value ? value.getDefiningOp<BinaryOp>() : nullptr;
  return op && op.getKind() == kind ? op : nullptr;
}

std::optional<double> rlx::matchScalar(Value value) {
  APFloat constant(0.0);
  if (!value || getRank(value) != 0 ||
      !matchPattern(value, m_ConstantFloat(&constant)))
    return std::nullopt;
  return constant.convertToDouble();
}

Value rlx::matchSum(Value value, double &constant) {
  BinaryOp add = matchBinary(value, BinaryKind::Add);
  for (unsigned side = 0; add && side < 2; ++side)
    if (std::optional<double> scalar = matchScalar(add->getOperand(side))) {
      constant = *scalar;
      return add->getOperand(1 - side);
    }
  return nullptr;
}

Value rlx::matchWidened(Value value) {
  auto op = value ? value.getDefiningOp<CastOp>() : nullptr;
  return op && isAccumulatorOf(getElementTypeOrSelf(op.getInput()),
                               op.getType().getElementType())
             ? op.getInput()
             : Value();
}

static SmallVector<int64_t> getLongAxes(Value tensor) {
  return llvm::filter_to_vector(llvm::seq(getRank(tensor)), [&](int64_t axis) {
    return getTensorType(tensor).getDimSize(axis) != 1;
  });
}

static SmallVector<int64_t> getExtents(Value tensor, ArrayRef<int64_t> axes) {
  return getStatics(pick(Shape(getTensorType(tensor).getShape()), axes));
}

Value rlx::matchMove(Value value, MutableArrayRef<int64_t> axes) {
  SmallVector<int64_t> sources(getRank(value), kNoAxis);
  if (auto transpose = value.getDefiningOp<TransposeOp>()) {
    sources = normalizeAxes(transpose.getPerm(), getRank(value));
  } else if (auto reshape = value.getDefiningOp<ReshapeOp>()) {
    SmallVector<int64_t> from = getLongAxes(reshape.getInput());
    SmallVector<int64_t> to = getLongAxes(value);
    // With several dynamic extents the types do not tell what a reshape does.
    if (reshape.getSizes().size() > 1 ||
        getExtents(reshape.getInput(), from) != getExtents(value, to))
      return nullptr;
    for (auto [source, axis] : llvm::zip_equal(from, to))
      sources[axis] = source;
  } else {
    return nullptr;
  }
  for (int64_t &axis : axes)
    axis = axis == kNoAxis ? kNoAxis : sources[axis];
  return value.getDefiningOp()->getOperand(0);
}

SmallVector<int64_t> rlx::getOperandAxes(Value result, Value operand,
                                         ArrayRef<int64_t> axes) {
  return llvm::map_to_vector(axes, [&](int64_t axis) {
    axis -= getRank(result) - getRank(operand);
    return axis < 0 || getTensorType(operand).getDimSize(axis) == 1 ? kNoAxis
                                                                    : axis;
  });
}

namespace {
struct Raise final : rlx::impl::RaisePassBase<Raise> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    MLIRContext *context = &getContext();
    // Running a legalized module has to run the ops that it was lowered to.
    if (context->getLoadedDialect<RLXDialect>()
            ->getTargetAttrHelper()
            .isAttrPresent(module))
      return markAllAnalysesPreserved();

    module.walk(raiseQuantizedProduct);
    RewritePatternSet patterns(context);
    populateActivationRaisingPatterns(patterns);
    populateAttentionRaisingPatterns(patterns);
    populateCastRaisingPatterns(patterns);
    populateNormalizationRaisingPatterns(patterns);
    populateRotaryRaisingPatterns(patterns);
    FrozenRewritePatternSet frozen(std::move(patterns));
    // Two spellings of one mean become the same op only after the first round.
    IRRewriter rewriter(context);
    for (bool merged = true; merged;) {
      (void)applyPatternsGreedily(
          module, frozen, GreedyRewriteConfig().setUseTopDownTraversal());
      DominanceInfo dominance(module);
      eliminateCommonSubExpressions(rewriter, dominance, module, &merged);
    }
    module.walk(raiseCaches);
    RewritePatternSet last(context);
    populateAccumulatorRaisingPatterns(last);
    SmallVector<Operation *> contractions;
    module.walk([&](Operation *op) {
      if (op->hasTrait<Accumulates>())
        contractions.push_back(op);
    });
    (void)applyOpPatternsGreedily(contractions, std::move(last));
  }
};

} // namespace
