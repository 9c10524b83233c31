// Front ends spell out with casts what rlx ops do by themselves: they compute
// on 16-bit floats in `f32` and round once, and they accumulate in a wider
// type.

#include "RaisePatterns.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rlx;

/// Whether `wide` is a splat that `narrow` can hold.
static bool isExactSplat(Value wide, Type narrow) {
  APFloat number(0.0);
  bool isInexact = false;
  if (!matchPattern(wide, m_ConstantFloat(&number)))
    return false;
  number.convert(cast<FloatType>(narrow).getFloatSemantics(),
                 APFloat::rmNearestTiesToEven, &isInexact);
  return !isInexact;
}

/// `cast(op(cast(x)))` is `op(x)`.
static LogicalResult absorbCasts(CastOp op, PatternRewriter &rewriter) {
  Operation *inner = op.getInput().getDefiningOp();
  Type narrow = op.getType().getElementType(),
       wide = getElementTypeOrSelf(op.getInput());
  auto isNarrow = [&](Value x) {
    return x && getElementTypeOrSelf(x) == narrow;
  };
  if (!isa_and_present<AttentionOp, LayerNormOp, ReduceOp, RMSNormOp,
                       SoftmaxOp>(inner) ||
      !inner->hasOneUse() || narrow == wide ||
      getAccumulatorType(narrow) != wide ||
      !llvm::all_of(inner->getOperands(), [&](Value x) {
        return !isFloat(x) || isNarrow(matchWidened(x)) ||
               isExactSplat(x, narrow);
      }))
    return failure();
  TensorBuilder b(rewriter, inner);
  Operation *copy = b.cloneOnto(
      inner, llvm::map_to_vector(inner->getOperands(), [&](Value x) {
        Value source = matchWidened(x);
        return !isFloat(x) ? x : source ? source : b.cast(x, narrow);
      }));
  copy->getResult(0).setType(op.getType());
  rewriter.replaceOp(op, copy);
  return success();
}

/// A table of weights would otherwise be widened whole, and kept so.
static LogicalResult gatherBeforeWidening(GatherOp op,
                                          PatternRewriter &rewriter) {
  Value table = matchWidened(op.getInput());
  if (!table || !isFloat(table) ||
      (table.getDefiningOp() && !table.getDefiningOp<ParamOp>()))
    return failure();
  Formula f(rewriter, op);
  return f.define(f.term(table).gather(f.term(op.getIndices()), op.getAxis()));
}

template <typename OpT>
static LogicalResult raiseAccumulator(OpT op, PatternRewriter &rewriter) {
  Value lhs = matchWidened(op->getOperand(0)),
        rhs = matchWidened(op->getOperand(1));
  if (!lhs || !rhs || getElementTypeOrSelf(lhs) != getElementTypeOrSelf(rhs))
    return failure();
  SetVector<Operation *> casts;
  for (Value operand : op->getOperands())
    casts.insert(operand.getDefiningOp());
  rewriter.modifyOpInPlace(op, [&] { op->setOperands({lhs, rhs}); });
  for (Operation *widening : casts)
    if (widening->use_empty())
      rewriter.eraseOp(widening);
  return success();
}

void rlx::populateCastRaisingPatterns(RewritePatternSet &patterns) {
  patterns.add(absorbCasts).add(gatherBeforeWidening);
}

void rlx::populateAccumulatorRaisingPatterns(RewritePatternSet &patterns) {
  patterns.add(raiseAccumulator<ConvOp>)
      .add(raiseAccumulator<DotGeneralOp>)
      .add(raiseAccumulator<MatmulOp>);
}
