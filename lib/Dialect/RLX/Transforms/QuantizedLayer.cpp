#include "QuantizedLayer.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rlx;
using Axes = SmallVector<int64_t>;

//===----------------------------------------------------------------------===//
// Codes
//===----------------------------------------------------------------------===//

namespace {
struct Codes {
  Term codes, scale, zero;
};
} // namespace

/// How many weights of four bits share a scale.
static constexpr int64_t kBlockSize = 32;
/// The scale of a tensor of zeros.
static constexpr double kLeastScale = std::numeric_limits<float>::min();

/// Whether `x` comes from a relu, and so has no negative element.
static bool isRectified(Value x) {
  while (isa_and_present<CastOp, PoolOp, ReshapeOp, TransposeOp>(
             x.getDefiningOp()) &&
         isa<FloatType>(getElementTypeOrSelf(x)))
    x = x.getDefiningOp()->getOperand(0);
  auto unary = x.getDefiningOp<UnaryOp>();
  auto binary = x.getDefiningOp<BinaryOp>();
  return (unary && unary.getKind() == UnaryKind::Relu) ||
         (binary && binary.getKind() == BinaryKind::Max &&
          matchPattern(binary.getRhs(), m_AnyZeroFloat()));
}

/// Codes for the range of each slice along `axes`. That always includes 0,
/// which is then exact. A NaN or an infinity ends up in the scale.
static Codes quantizeInput(Formula &f, Term x, ArrayRef<Axes> steps) {
  auto findEnd = [&](ReduceKind kind) {
    Value end = x;
    for (const Axes &axes : steps)
      end = f.reduce(kind, end, axes, /*keepDim=*/true);
    return combine(getCombiner(kind), f.term(end), 0) * (1.0 / 255);
  };
  Term scale = findEnd(ReduceKind::Max), zero = f.number(-128, f.getI8Type());
  if (isRectified(x)) {
    scale = max(scale, kLeastScale);
  } else {
    Term low = findEnd(ReduceKind::Min);
    scale = max(scale - low, kLeastScale);
    zero =
        (low / scale * -255 - 128).apply(UnaryKind::Round).cast(f.getI8Type());
  }
  // Dividing each element would take longer than all the rest.
  return {f.term(QuantizeOp::create(f, x * (1 / scale),
                                    f.number(1, x.getElementType()), zero,
                                    nullptr)),
          scale, zero};
}

/// `w` has its output channels first, and then the axis that is paired.
static Codes quantizeWeights(Formula &f, Term w, bool inPairs) {
  auto findLargest = [&](Term x) {
    return abs(x).reduce(ReduceKind::Max, getOtherAxes(0, x.rank()));
  };
  Term scale = max(findLargest(w) / 127, kLeastScale);
  IntegerAttr pairedAxis;
  if (Index half = w.extent(1) / 2; inPairs && (w.extent(1) % 2).is(0)) {
    pairedAxis = f.getI64IntegerAttr(1);
    Term sums =
        f.term(f.slice(w, 1, 0, half, 2)) + f.term(f.slice(w, 1, 1, half, 2));
    scale = max(scale, findLargest(sums) / kMaxPairSum);
  }
  Term zero = f.number(0, f.getI8Type());
  return {f.term(QuantizeOp::create(f, w, scale.along(0, w), zero, pairedAxis)),
          scale, zero};
}

/// Packed codes for the matrix `w`. The element of a block that is farthest
/// from 0 gets the code -8, so that none of the sixteen is wasted.
static Codes quantizeBlocks(Formula &f, Term w) {
  Term blocks = w.reshapeLast(1, {w.extent(1) / kBlockSize, kBlockSize});
  Term low = blocks.reduce(ReduceKind::Min, 2),
       high = blocks.reduce(ReduceKind::Max, 2);
  Term scale = where(high > -low, high, low) / -8,
       zero = f.number(0, f.getI8Type());
  return {
      f.term(QuantizeOp::create(f, w, scale, zero, nullptr, /*packed=*/true)),
      scale, zero};
}

//===----------------------------------------------------------------------===//
// Layers
//===----------------------------------------------------------------------===//

std::optional<Layer> rlx::findLayer(Operation *op, const WeightValues &known) {
  std::optional<Layer> layer = Layer::find(op);
  if (layer && !isa<ConvOp>(op) && known.contains(layer->input))
    layer->swapFactors();
  if (!layer || known.contains(layer->input) || !known.contains(layer->weights))
    return std::nullopt;
  return layer;
}

static bool isPointwise(const Layer &layer) {
  auto op = dyn_cast<ConvOp>(layer.op);
  return op && op.getGroups() == 1 && layer.getPadding() == Axes{0, 0} &&
         llvm::equal(op.getWeights().getType().getShape().drop_front(2),
                     Axes{1, 1});
}

bool rlx::quantizesEachPixel(const Layer &layer) {
  return isPointwise(layer) &&
         llvm::equal(cast<ConvOp>(layer.op).getStride(), Axes{1, 1});
}

bool rlx::isWorthwhile(const Layer &layer) {
  constexpr int64_t minChannels = 8, minWindow = 128;
  RankedTensorType type = getTensorType(layer.weights);
  Type element = type.getElementType();
  if (!type.hasStaticShape() || type.getNumElements() == 0 ||
      !isa<FloatType>(element) || element.isF64())
    return false;
  int64_t depth = layer.getDepth().getStatic();
  // Each pixel costs some hundred cycles for its range, however few its
  // channels.
  constexpr int64_t minPixelWeights = 4096;
  if (isPointwise(layer) && type.getNumElements() < minPixelWeights)
    return false;
  int64_t channels = isa<ConvOp>(layer.op) ? type.getDimSize(1) : depth;
  // A product takes four channels at a time, so those of a photograph will do.
  return (channels >= minChannels || (channels >= 3 && depth >= minWindow)) &&
         depth <= kMaxQuantizedDepth;
}

/// Each pixel is a row of a matmul. With a scale of its own it is more exact,
/// and is quantized in the pass that finds its range.
static Term convolvePixels(Formula &f, ConvOp op, Term x, Term w,
                           LayerFormat format) {
  auto skipPixels = [&](Term all) {
    if (all.rank() == 0)
      return all;
    for (auto [axis, step] : llvm::zip_equal(llvm::seq(1, 3), op.getStride()))
      all =
          f.term(f.slice(all, axis, 0, ceilDiv(all.extent(axis), step), step));
    return all;
  };
  x = x.moveAxis(1, -1);
  Codes input =
      quantizeInput(f, format.hasPixelCodes ? x : skipPixels(x), Axes{3});
  if (format.hasPixelCodes)
    input = {skipPixels(input.codes), skipPixels(input.scale),
             skipPixels(input.zero)};
  Codes weights =
      quantizeWeights(f, w.reshapeLast(3, w.extent(1)), format.inPairs);
  return f
      .term(QuantizedMatmulOp::create(f, input.codes, input.scale, input.zero,
                                      weights.codes, weights.scale, false))
      .moveAxis(-1, 1);
}

Term rlx::quantizeLayer(Formula &f, const Layer &layer, LayerFormat format) {
  return layer.compute(f, [&](Term x, Term w) {
    if (auto op = dyn_cast<ConvOp>(layer.op)) {
      if (isPointwise(layer))
        return convolvePixels(f, op, x, w, format);
      // Row by row first, which many threads can share.
      Codes input = quantizeInput(f, x, {{1, 3}, {2}}),
            weights = quantizeWeights(f, w, format.inPairs);
      return f.term(QuantizedConvOp::create(
          f, input.codes, input.scale, input.zero, weights.codes, weights.scale,
          op.getStride(), layer.getPadding(), op.getDilation(),
          op.getGroups()));
    }
    bool isPacked = format.prefersNibbles && (w.extent(1) % kBlockSize).is(0);
    Codes input = quantizeInput(f, x, Axes{x.rank() - 1}),
          weights = isPacked ? quantizeBlocks(f, w)
                             : quantizeWeights(f, w, format.inPairs);
    return f.term(QuantizedMatmulOp::create(f, input.codes, input.scale,
                                            input.zero, weights.codes,
                                            weights.scale, isPacked));
  });
}
