#include "AttentionHead.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::rlx;

AttentionHead::AttentionHead(GPUBuilder &b, exec::AttentionOp op,
                             ArrayRef<View> operands, Index batch, Index head)
    : b(b), op(op), q(operands[0].at({batch, head, 0, 0})),
      result(operands.back()), numQueries(q.sizes[2]),
      numKeys(operands[1].sizes[2]), batch(batch), head(head) {
  Index sharers = max(q.sizes[1] / max(operands[1].sizes[1], 1), 1);
  k = operands[1].at({batch, head / sharers, 0, 0});
  v = operands[2].at({batch, head / sharers, 0, 0});
  if (operands.size() == 5)
    mask = operands[3].at({batch, head, 0, 0});
}

Value AttentionHead::constant(double value) {
  return arith::ConstantOp::create(b, b.getF32FloatAttr(value));
}

Value AttentionHead::select(Value condition, Value x, Value y) {
  return arith::SelectOp::create(b, condition, x, y);
}

Value AttentionHead::multiply(Value x, Value y) {
  return arith::MulFOp::create(b, x, y);
}

Value AttentionHead::getHigher(Value top, Value x) {
  return select(arith::CmpFOp::create(b, arith::CmpFPredicate::OGT, x, top), x,
                top);
}

Value AttentionHead::weigh(Value score, Value shift) {
  return math::ExpOp::create(b, arith::SubFOp::create(b, score, shift));
}

Value AttentionHead::equals(Value x, double y) {
  return arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, x, constant(y));
}

Value AttentionHead::narrow(Value x, int64_t lanes) {
  if (q.elementType.isF32())
    return x;
  auto pattern = arith::TruncFOp::create(b, q.elementType, constant(0));
  Value narrowed = b.cloneForLanes(pattern, x, lanes);
  pattern.erase();
  return narrowed;
}

bool AttentionHead::dropsWholly() {
  constexpr double negligible = -1e30;
  return !op.getFill() || op.getFill()->convertToDouble() <= negligible;
}

std::pair<Index, Index>
AttentionHead::findKeyTiles(Index firstQuery, int64_t count, int64_t tileKeys) {
  Index begin = 0, end = numKeys;
  if (op.getCausal() && dropsWholly()) {
    Index own = firstQuery + numKeys - numQueries;
    end = clampTo(own + count, numKeys);
    // With a fill, a query before the first key weighs them all alike.
    if (op.getFill())
      end = max(end, clampTo(0 - own, 1) * numKeys);
    if (op.getWindow())
      begin = max(own - *op.getWindow(), 0) / tileKeys;
  }
  return {begin, ceilDiv(end, tileKeys)};
}

Value AttentionHead::getScore(Value product) {
  Value score = multiply(product, constant(op.getScale().convertToFloat()));
  std::optional<APFloat> cap = op.getSoftcap();
  if (!cap)
    return score;
  Value limit = constant(cap->convertToDouble());
  return multiply(
      math::TanhOp::create(b, arith::DivFOp::create(b, score, limit)), limit);
}

Value AttentionHead::applyMask(Value score, Index query, Index key) {
  Value dropped =
      constant(op.getFill() ? op.getFill()->convertToDouble() : -HUGE_VAL);
  if (op.getCausal()) {
    Index age = query + (numKeys - numQueries) - key;
    score = select(b.isLess(age, 0), dropped, score);
    if (op.getWindow())
      score = select(b.isLess(*op.getWindow(), age), dropped, score);
  } else if (mask) {
    Value entry = b.load(
        mask->at({0, 0, min(query, numQueries - 1), min(key, numKeys - 1)}));
    score = mask->elementType.isInteger(1) ? select(entry, score, dropped)
                                           : b.add(score, entry);
  }
  return select(b.isLess(key, numKeys), score, constant(-HUGE_VAL));
}

Value AttentionHead::getShift(Value top) {
  Value isEmpty = equals(top, -HUGE_VAL);
  return select(isEmpty, constant(0), top);
}

/// Keys that weigh nothing give 0. With a fill they give NaN, if there are any.
Value AttentionHead::getNormalizer(Value total) {
  Value inverse = arith::DivFOp::create(b, constant(1), total),
        isEmpty = equals(total, 0);
  Value guarded = select(isEmpty, constant(0), inverse);
  return select(b.isLess(0, op.getFill() ? numKeys : 0), inverse, guarded);
}

void AttentionHead::storeResult(Value results, Index query, Index channel,
                                int64_t lanes) {
  Epilogue(b, op, op.getResultAxes())
      .finish({batch, head, query, channel}, 3, {lanes}, results);
}
