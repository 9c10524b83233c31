// The composite ops that have backward ops of their own.

#include "Rules.h"

using namespace mlir;
using namespace mlir::rlx;

/// For a backward op whose results go by the first operands of `op`.
static void addEach(Pullback &p, Operation *op, Operation *backward) {
  for (auto [operand, gradient] :
       llvm::zip(op->getOperands(), backward->getResults()))
    p.add(operand, Value(gradient));
}

template <typename OpT, typename InputOp, typename GammaOp, typename BetaOp>
static void pullBackNorm(OpT op, Pullback &p) {
  Value x = op.getInput(), g = p.of(op);
  p.add(x, p.createLike<InputOp>({x, op.getGamma(), g}));
  p.add(op.getGamma(), p.createLike<GammaOp>({x, g}));
  p.add(op.getBeta(), p.createLike<BetaOp>(g));
}

static void pullBackBatchNorm(BatchNormInferenceOp op, Pullback &p) {
  Value x = op.getInput(), g = p.of(op);
  Term dgamma = p(p.createLike<BatchNormInferenceBackwardGammaOp>(
           {x, op.getMean(), op.getVariance(), g})),
       dbeta = p(p.createLike<BatchNormInferenceBackwardBetaOp>(g)),
       gamma = p(op.getGamma()),
       variance = p(op.getVariance()) + op.getEpsAttr().getValueAsDouble();
  p.add(x, p.createLike<BatchNormInferenceBackwardInputOp>(
               {op.getGamma(), op.getVariance(), g}));
  p.add(op.getGamma(), dgamma);
  p.add(op.getBeta(), dbeta);
  p.add(op.getMean(), -dbeta * gamma * rsqrt(variance));
  p.add(op.getVariance(), -0.5 * dgamma * gamma / variance);
}

template <typename OpT, typename BackwardOp>
static void pullBackAtOnce(OpT op, Pullback &p) {
  SmallVector<Value> operands(op->getOperands());
  operands.push_back(p.of(op));
  addEach(p, op, p.createLike<BackwardOp>(operands));
}

static LogicalResult pullBackSplats(GaussianSplatRenderOp op, Pullback &p) {
  if (p.wants(op.getMeta()))
    return p.refuse("the camera and the background are held fixed");
  pullBackAtOnce<GaussianSplatRenderOp, GaussianSplatRenderBackwardOp>(op, p);
  return success();
}

static LogicalResult pullBackAttention(AttentionOp op, Pullback &p) {
  if (p.wants(op.getMask()))
    return p.throughDecomposition();
  using enum AttentionOperand;
  for (auto [x, wrt] : llvm::zip(op->getOperands(), std::array{Q, K, V}))
    p.add(x, p.createLike<AttentionBackwardOp>(
                 {op.getQ(), op.getK(), op.getV(), p.of(op), op.getMask()},
                 {{"wrt", AttentionOperandAttr::get(p.getContext(), wrt)}}));
  return success();
}

static LogicalResult pullBackRope(RopeOp op, Pullback &p) {
  if (p.wants(op.getCos()) || p.wants(op.getSin()))
    return p.throughDecomposition();
  p.add(op.getInput(),
        p.createLike<RopeBackwardOp>({p.of(op), op.getCos(), op.getSin()}));
  return success();
}

static void pullBackCrossEntropy(SoftmaxCrossEntropyWithLogitsOp op,
                                 Pullback &p) {
  pullBackAtOnce<SoftmaxCrossEntropyWithLogitsOp,
                 SoftmaxCrossEntropyBackwardOp>(op, p);
}

/// The scale is held fixed.
static void pullBackFakeQuantize(FakeQuantizeOp op, Pullback &p) {
  Value scale = op.getUpdated();
  if (op.getScaleMode() == ScaleMode::Fixed)
    scale = max(p.term(op.getState()), 1e-12);
  p.add(op.getInput(), p.createLike<FakeQuantizeBackwardOp>(
                           {op.getInput(), p.of(op.getResult()), scale}));
}

static void pullBackSpline(SplineActivationOp op, Pullback &p) {
  Value x = op.getInput(), g = p.of(op);
  p.add(x, p.createLike<SplineActivationBackwardXOp>({x, op.getWeights(), g}));
  p.add(op.getWeights(), p.createLike<SplineActivationBackwardCoeffOp>({x, g}));
}

static void pullBackSynthMatmul(SynthMatmulOp op, Pullback &p) {
  for (auto [x, wrt] :
       {std::pair<Value, SynthOperand>(op.getInput(), SynthOperand::X),
        {op.getCodebook(), SynthOperand::Codebook}})
    p.add(x, p.createLike<SynthMatmulBackwardOp>(
                 {op.getInput(), op.getIndices(), op.getCodebook(), p.of(op)},
                 {{"wrt", SynthOperandAttr::get(p.getContext(), wrt)}}));
}

static void pullBackDeltaNet(GatedDeltaNetOp op, Pullback &p) {
  Value last = op.getFinalState();
  addEach(p, op,
          GatedDeltaNetBackwardOp::create(
              p, op.getQ(), op.getK(), op.getV(), op.getGate(), op.getBeta(),
              op.getState(), p.of(op.getOutput()),
              p.has(last) ? p.of(last) : Term(), op.getGatePerChannel()));
}

void rlx::addFusedGradients(MLIRContext &context) {
  addGradients<pullBackAtOnce<AdaLayerNormOp, AdaLayerNormBackwardOp>,
               pullBackAtOnce<GatedResidualOp, GatedResidualBackwardOp>,
               pullBackNorm<GroupNormOp, GroupNormBackwardInputOp,
                            GroupNormBackwardGammaOp, GroupNormBackwardBetaOp>,
               pullBackNorm<LayerNormOp, LayerNormBackwardInputOp,
                            LayerNormBackwardGammaOp, RMSNormBackwardBetaOp>,
               pullBackNorm<RMSNormOp, RMSNormBackwardInputOp,
                            RMSNormBackwardGammaOp, RMSNormBackwardBetaOp>,
               pullBackAttention, pullBackBatchNorm, pullBackCrossEntropy,
               pullBackDeltaNet, pullBackFakeQuantize, pullBackRope,
               pullBackSplats, pullBackSpline, pullBackSynthMatmul>(context);
}
