#include "Lowerings.h"

using namespace mlir;
using namespace mlir::rlx;

static bool hasLowering(AttentionOp op) {
  Shape q = inLayout(op.getLayout(), Shape(op.getQ().getType().getShape()));
  Index channels = op.getV().getType().getShape().back();
  return !op.getType().getElementType().isF64() && q[3].getStaticOr(0) > 0 &&
         q[3].is(op.getK().getType().getShape().back()) &&
         channels.getStaticOr(0) > 0 &&
         channels.is(op.getType().getShape().back());
}

/// The mask, with its queries contiguous. All layers can share that copy.
static PermutedTensor getMask(AttentionOp op, LinalgBuilder &b) {
  LoweredTensor mask = b.get(op.getMask());
  if (op.getMaskKind() == MaskKind::Bias)
    mask = b.cast(mask, b.getF32Type());
  auto [source, axes] = b.findSource(mask, /*skipsBroadcasts=*/true);
  if (op.getMaskKind() == MaskKind::KeyPadding)
    return {source, {axes[0], -1, -1, axes[1]}};
  axes.insert(axes.begin(), 4 - axes.size(), -1);
  SmallVector<int64_t> perm;
  for (int64_t axis : {0, 1, 3, 2})
    if (axes[axis] >= 0)
      perm.push_back(std::exchange(axes[axis], std::ssize(perm)));
  return {b.transpose(source, perm), axes};
}

template <bool Widens>
static void lowerAttention(AttentionOp op, LinalgBuilder &b) {
  Type type = Widens ? b.getF32Type() : op.getType().getElementType();
  SmallVector<Value, 4> inputs;
  SmallVector<int64_t> axes;
  auto add = [&](const PermutedTensor &operand) {
    inputs.push_back(operand.source.value);
    axes.append(operand.axes);
  };
  for (Value operand : op->getOperands().take_front(3)) {
    auto [source, order] = b.findSource(b.get(operand));
    // A cache is too large to widen for each step.
    bool isQuery = inputs.empty();
    add({type.isF32() && !isQuery ? findNarrow(source) : b.cast(source, type),
         inLayout(op.getLayout(), order)});
  }
  if (op.getMask())
    add(getMask(op, b));

  // The heads of a position are together, as the next layer wants them.
  Shape shape = inLayout(op.getLayout(), b.getResultShape());
  LoweredTensor result = b.empty(pick(shape, {0, 2, 1, 3}), type);
  axes.append(inLayout(HeadLayout::Bshd, b.findSource(result).axes));
  double depth = op.getQ().getType().getShape().back();
  result.value = exec::AttentionOp::create(
      b, result.value.getType(), inputs, result.value,
      b.getDenseI64ArrayAttr(axes),
      b.getF32FloatAttr(op.getScale().value_or(1 / std::sqrt(depth))),
      op.getSoftcapAttr(), op.getFillAttr(),
      op.getMaskKind() == MaskKind::Causal || op.getWindow() ? b.getUnitAttr()
                                                             : nullptr,
      op.getWindowAttr());
  result = b.cast(result, op.getType().getElementType());
  b.finish(b.transpose(
      result, inLayout(op.getLayout(), SmallVector<int64_t>{0, 2, 1, 3})));
}

void rlx::populateAttentionLowerings(RewritePatternSet &patterns,
                                     const TypeConverter &converter,
                                     bool widens) {
  addLowering(patterns, converter,
              widens ? lowerAttention<true> : lowerAttention<false>,
              {.applies = hasLowering, .kind = "attention"});
}
