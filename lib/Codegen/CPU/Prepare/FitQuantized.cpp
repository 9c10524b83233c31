#include "../MicroKernels/DepthGroup.h"

#include "rlx/Codegen/CPU/Passes.h"
#include "rlx/Dialect/RLX/Utils/Formula.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_FITQUANTIZEDPASS
#include "rlx/Codegen/CPU/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

static bool hasPairs(Value weights) {
  auto producer = weights.getDefiningOp<QuantizeOp>();
  std::optional<int64_t> axis =
      producer ? producer.getPairedAxis() : std::nullopt;
  return axis && normalizeAxis(*axis, getRank(weights)) == 1;
}

/// Adds 128 to each code.
static void makeUnsigned(Formula &f, OpOperand &codes) {
  if (!isUnsigned(getElementTypeOrSelf(codes.get())))
    codes.set((f.term(codes.get()) ^ -128)
                  .bitcast(f.getIntegerType(8, /*isSigned=*/false)));
}

template <typename OpT>
static void fit(OpT op, int64_t axis, bool mayPad) {
  PatternRewriter rewriter(op.getContext());
  rewriter.setInsertionPoint(op);
  Formula f(rewriter, op);
  if (hasPairs(op.getWeights()))
    op->setDiscardableAttr(exec::kPairsFitAttr, f.getUnitAttr());
  makeUnsigned(f, op.getInputMutable());
  makeUnsigned(f, op.getInputZeroMutable());

  Shape shape(op.getWeights().getType().getShape());
  Index depth = shape[1];
  shape[1] = ceilDiv(depth, DepthGroup::kBytes) * DepthGroup::kBytes;
  if (!mayPad || depth.getStaticOr(1) == 1 || shape[1].isSameAs(depth) ||
      product(ArrayRef(shape).drop_front()).getStaticOr(0) > kMaxQuantizedDepth)
    return;
  op.getInputMutable().set(f.term(op.getInput()).padTo(axis, shape[1]));
  op.getWeightsMutable().set(f.term(op.getWeights()).padTo(1, shape[1]));
}

namespace {

struct FitQuantized final : rlx::impl::FitQuantizedPassBase<FitQuantized> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      op->removeDiscardableAttr(exec::kPairsFitAttr);
      // Weights in blocks are multiplied by words, which have either sign.
      if (auto matmul = dyn_cast<QuantizedMatmulOp>(op);
          matmul && getRank(matmul.getWeightScale()) < 2)
        fit(matmul, -1, /*mayPad=*/!matmul.getPacked());
      else if (auto conv = dyn_cast<QuantizedConvOp>(op))
        fit(conv, 1, /*mayPad=*/conv.getGroups() == 1);
    });
  }
};

} // namespace
