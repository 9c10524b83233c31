#include "rlx/Codegen/Common/Passes.h"
#include "rlx/Dialect/Exec/Exec.h"
#include "rlx/Dialect/RLX/Utils/Formula.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_FITQUANTIZEDPASS
#include "rlx/Codegen/Common/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

static bool hasPairs(Value weights) {
  auto producer = weights.getDefiningOp<QuantizeOp>();
  std::optional<int64_t> axis =
      producer ? producer.getPairedAxis() : std::nullopt;
  return axis && normalizeAxis(*axis, getRank(weights)) == 1;
}

/// Moves each code by 128, unless it is of that kind already.
static void setSigned(Formula &f, OpOperand &codes, bool isSigned) {
  Type type = getElementTypeOrSelf(codes.get());
  if (isUnsigned(type) != isSigned || !type.isInteger(8))
    return;
  Term bytes = f.term(codes.get());
  codes.set(
      isSigned
          ? bytes.bitcast(f.getI8Type()) ^ -128
          : (bytes ^ -128).bitcast(f.getIntegerType(8, /*isSigned=*/false)));
}

template <typename OpT>
static void fit(OpT op, int64_t axis, bool mayPad, bool isSigned) {
  constexpr int64_t group = 4;
  PatternRewriter rewriter(op.getContext());
  rewriter.setInsertionPoint(op);
  Formula f(rewriter, op);
  if (hasPairs(op.getWeights()))
    op->setDiscardableAttr(exec::kPairsFitAttr, f.getUnitAttr());
  setSigned(f, op.getInputMutable(), isSigned);
  setSigned(f, op.getInputZeroMutable(), isSigned);

  Shape shape(op.getWeights().getType().getShape());
  Index depth = shape[1];
  shape[1] = ceilDiv(depth, group) * group;
  if (!mayPad || depth.getStaticOr(1) == 1 || shape[1].isSameAs(depth) ||
      product(ArrayRef(shape).drop_front()).getStaticOr(0) > kMaxQuantizedDepth)
    return;
  op.getInputMutable().set(f.term(op.getInput()).padTo(axis, shape[1]));
  op.getWeightsMutable().set(f.term(op.getWeights()).padTo(1, shape[1]));
}

namespace {

struct FitQuantized final : rlx::impl::FitQuantizedPassBase<FitQuantized> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](Operation *op) {
      op->removeDiscardableAttr(exec::kPairsFitAttr);
      // Weights in blocks are multiplied by words, which have either sign.
      if (auto matmul = dyn_cast<QuantizedMatmulOp>(op);
          matmul && getRank(matmul.getWeightScale()) < 2)
        fit(matmul, -1, /*mayPad=*/!matmul.getPacked(), isSigned);
      else if (auto conv = dyn_cast<QuantizedConvOp>(op))
        fit(conv, 1, /*mayPad=*/conv.getGroups() == 1, isSigned);
    });
  }
};

} // namespace
