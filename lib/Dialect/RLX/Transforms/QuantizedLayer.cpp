#include "QuantizedLayer.h"
#include "RaisePatterns.h"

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

/// How many weights share a scale, if they are in blocks.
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

/// Codes of 16 bits for each row, symmetric about 0. They keep the few large
/// channels of a language model from costing the others their digits.
static Codes quantizeFinely(Formula &f, Term x) {
  Term scale = max(abs(x).reduceKeeping(ReduceKind::Max, -1) *
                       (1.0 / std::numeric_limits<int16_t>::max()),
                   kLeastScale),
       zero = f.number(0, f.getI16Type());
  return {f.term(QuantizeOp::create(f, x * (1 / scale),
                                    f.number(1, x.getElementType()), zero,
                                    nullptr)),
          scale, zero};
}

/// The scale of each block for codes of four bits. Its sign gives the element
/// that is farthest from 0 the code -8, so that none of the sixteen is wasted.
/// Of some sizes near that, it takes the one that loses least of the large
/// weights.
static Term searchScales(Formula &f, Term blocks) {
  constexpr int64_t numSizes = 8;
  Term low = blocks.reduceKeeping(ReduceKind::Min, 2),
       high = blocks.reduceKeeping(ReduceKind::Max, 2),
       farthest = where(high > -low, high, low);
  // From -1 to 1, so that no power of it overflows or vanishes.
  Term unit = blocks / where(equal(farthest, 0), 1, -farthest);
  auto getCodes = [](Term levels) {
    return min(max(levels.apply(UnaryKind::Round), -8), 7);
  };
  Term levels = f.range(numSizes, f.getF32Type()) / 4 + 7,
       each = unit.unsqueeze(2), tried = levels.unsqueeze(1);
  Term losses =
      (square(each - getCodes(each * tried) / tried) * abs(each)).sum(3);
  Term best =
      where(equal(losses, losses.reduceKeeping(ReduceKind::Min, 2)), levels, 0)
          .reduceKeeping(ReduceKind::Max, 2);
  // The least squares for those codes.
  Term codes = getCodes(unit * best), weighted = codes * abs(unit);
  return (weighted * unit).sum(2) /
         max((weighted * codes).sum(2), kLeastScale) * -farthest.at(2, 0);
}

/// Codes for the matrix `w`, which are packed if they have four bits. Their
/// scales are `bf16`, which loses nothing, since the codes are made for those.
static Codes quantizeBlocks(Formula &f, Term w, int64_t bits) {
  Term blocks = w.reshapeLast(1, {w.extent(1) / kBlockSize, kBlockSize});
  Term scale = bits == 4 ? searchScales(f, blocks)
                         : abs(blocks).reduce(ReduceKind::Max, 2) / 127,
       zero = f.number(0, f.getI8Type());
  scale = scale.cast(f.getBF16Type());
  return {f.term(QuantizeOp::create(f, w, scale.cast(f.getF32Type()), zero,
                                    nullptr, /*packed=*/bits == 4)),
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

Value rlx::findRows(const Layer &layer) {
  if (getRank(layer.weights) != 2 || layer.weightAxes.size() != 1)
    return nullptr;
  Value matrix = layer.weights;
  Axes summed = layer.weightAxes;
  while (Value source = matchWidened(matrix) ? matchWidened(matrix)
                                             : matchMove(matrix, summed))
    matrix = source;
  return getRank(matrix) == 2 && summed.front() == 1 ? matrix : nullptr;
}

bool rlx::hasBlocks(const Layer &layer) {
  return !isa<ConvOp>(layer.op) && (layer.getDepth() % kBlockSize).is(0);
}

Term rlx::lookUpInCodes(Formula &f, GatherOp op) {
  Codes table =
      quantizeBlocks(f, f.term(op.getInput()).cast(f.getF32Type()), 8);
  Term indices = f.term(op.getIndices());
  return f.term(DequantizeOp::create(
      f, table.codes.gather(indices, 0),
      table.scale.gather(indices, 0).cast(f.getF32Type()), table.zero));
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
    // As `lookUpInCodes` has them, so that the two make their codes once.
    if (Value rows = findRows(layer); rows && format.blockBits != 0)
      w = f.term(rows).cast(f.getF32Type());
    bool inBlocks = format.blockBits != 0 && hasBlocks(layer);
    Codes input = inBlocks ? quantizeFinely(f, x)
                           : quantizeInput(f, x, Axes{x.rank() - 1}),
          weights = inBlocks ? quantizeBlocks(f, w, format.blockBits)
                             : quantizeWeights(f, w, format.inPairs);
    return f.term(QuantizedMatmulOp::create(
        f, input.codes, input.scale, input.zero, weights.codes,
        weights.scale.cast(f.getF32Type()),
        /*packed=*/inBlocks && format.blockBits == 4));
  });
}
