// A window op has its lanes along the image's rows, unless its back end has
// asked for its channels last. That axis fills a vector whatever the image's
// size, and the transposes around one such op undo those around the next.

#include "rlx/Conversion/RLXToLinalg/Window.h"

#include "Lowerings.h"
#include "rlx/Conversion/RLXToLinalg/Scalars.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rlx;

/// `[N, H, W, C]`, in the type of `value`.
template <typename OpT>
static LoweredTensor getPaddedImage(OpT op, LinalgBuilder &b, TypedAttr value) {
  int64_t padding[] = {0, op.getPadding()[0], op.getPadding()[1], 0};
  return b.pad(b.transpose(b.cast(b.get(op.getInput()), value.getType()),
                           kToChannelsLast),
               padding, padding, value);
}

/// `[N, C, KH, KW, OH, OW]`: each tap of each window of `input`.
template <typename OpT>
static LoweredTensor unfold(OpT op, LinalgBuilder &b,
                            const LoweredTensor &input, ArrayRef<Index> kernel,
                            ArrayRef<int64_t> dilation, TypedAttr padValue) {
  int64_t padding[] = {0, 0, op.getPadding()[0], op.getPadding()[1]};
  LoweredTensor image = b.pad(input, padding, padding, padValue);
  Shape x = b.shapeOf(image), y = b.getResultShape();
  Shape shape{x[0], x[1], kernel[0], kernel[1], y[2], y[3]};
  ArrayRef<int64_t> stride = op.getStride();
  if (kernel[0].is(1) && kernel[1].is(1) && stride[0] == 1 && stride[1] == 1)
    return b.reshape(image, shape);
  return b.build({shape, padValue.getType()}, [&](ValueRange) {
    Shape position{b.getPosition(0), b.getPosition(1)};
    for (int i : {0, 1})
      position.push_back(b.getPosition(4 + i) * stride[i] +
                         b.getPosition(2 + i) * dilation[i]);
    return b.extract(image, position);
  });
}

/// An elementwise op that reads a window of one channel. `take` adds a tap to
/// what there is so far, which is null at first.
static LoweredTensor combineTaps(
    LinalgBuilder &b, const LoweredTensor &image, ArrayRef<int64_t> kernel,
    ArrayRef<int64_t> stride, ArrayRef<int64_t> dilation,
    function_ref<Value(Value total, Value tap, ArrayRef<Index> at)> take) {
  Type type = image.type.getElementType(), wide = getAccumulatorType(type);
  Shape shape = pick(b.getResultShape(), kToChannelsLast);
  return b.build({shape, wide}, [&](ValueRange) {
    Index n = b.getPosition(0), top = b.getPosition(1) * stride[0],
          left = b.getPosition(2) * stride[1], c = b.getPosition(3);
    Value total;
    for (int64_t i : llvm::seq(kernel[0]))
      for (int64_t j : llvm::seq(kernel[1])) {
        Value tap = b.extract(
            image, {n, top + i * dilation[0], left + j * dilation[1], c});
        total = take(total, scalar::convert(b, type, wide, tap), {i, j, 0, c});
      }
    return total;
  });
}

/// `weights` are `[KH, KW, 1, C]`.
static LoweredTensor convolveDepthwise(ConvOp op, LinalgBuilder &b,
                                       const LoweredTensor &image,
                                       const LoweredTensor &weights) {
  Type type = image.type.getElementType(), wide = getAccumulatorType(type);
  auto take = [&](Value total, Value tap, ArrayRef<Index> at) -> Value {
    Value weight = scalar::convert(b, type, wide, b.extract(weights, at));
    auto fuses = arith::FastMathFlags::contract;
    Value product = arith::MulFOp::create(b, tap, weight, fuses);
    return total ? arith::AddFOp::create(b, total, product, fuses) : product;
  };
  return b.cast(combineTaps(b, image, weights.type.getShape(), op.getStride(),
                            op.getDilation(), take),
                type);
}

/// A matmul whose rows are the windows, read where they lie in the image.
/// `weights` are `[KH, KW, C / groups, O]`.
template <typename OpT>
static LoweredTensor convolveInPlace(OpT op, LinalgBuilder &b,
                                     LoweredTensor image, LoweredTensor weights,
                                     Type sumType) {
  Shape x = b.shapeOf(image), w = b.shapeOf(weights), y = b.getResultShape();
  Index groups = op.getGroups(), outputs = w[3] / groups;
  ArrayRef<int64_t> stride = op.getStride(), dilation = op.getDilation();
  AffineExpr n, oh, ow, g, o, i, j, c;
  bindDims(b.getContext(), n, oh, ow, g, o, i, j, c);
  AffineExpr row = oh * stride[0] + i * dilation[0];
  SmallVector<AffineExpr> read{n, row, ow * stride[1] + j * dilation[1], g, c};
  // A row of a window is then one run of memory, however few the channels.
  // But that takes a copy of the weights.
  if (groups.is(1) && dilation[1] == 1 && !w[1].is(1) &&
      !op->hasAttr(kKeepsWeightsAttr)) {
    read = {n, row, ow * (stride[1] * w[2].getStatic()) + c};
    image = b.reshape(image, {x[0], x[1], x[2] * x[3]});
    w[2] = w[2] * std::exchange(w[1], 1);
  } else {
    image = b.reshape(image, {x[0], x[1], x[2], groups, w[2]});
  }
  // Linalg takes an axis that one loop runs along for that loop's size, so what
  // a single window leaves over has to go.
  Shape used = b.shapeOf(image);
  if (y[2].is(1))
    used[1] = (w[0] - 1) * dilation[0] + 1;
  if (y[3].is(1))
    used[2] = used.size() == 3 ? w[2] : (w[1] - 1) * dilation[1] + 1;
  if (y[2].is(1) || y[3].is(1))
    image = b.slice(image, Shape(used.size(), 0), used, 0, 1);
  weights = b.reshape(weights, {w[0], w[1], w[2], groups, outputs});

  LoopNest nest({y[0], y[2], y[3], groups, outputs}, sumType);
  nest.loopSizes.append({w[0], w[1], w[2]});
  nest.inputs.push_back({image, {}, read});
  nest.read(weights, {5, 6, 7, 3, 4});
  return b.reshape(b.contract(nest), pick(y, kToChannelsLast));
}

/// One matmul for each group, of its weights and its unfolded channels.
static LoweredTensor convolveUnfolded(ConvOp op, LinalgBuilder &b,
                                      const LoweredTensor &input) {
  LoweredTensor weights = b.get(op.getWeights());
  Shape w = b.shapeOf(weights), y = b.getResultShape();
  Index groups = op.getGroups(), outputs = w[0] / groups, windows = y[2] * y[3];
  Index depth = product(ArrayRef(w).drop_front());
  LoweredTensor taps = unfold(op, b, input, {w[2], w[3]}, op.getDilation(),
                              b.getZeroAttr(op.getType().getElementType()));
  taps = b.reshape(taps, {y[0], groups, depth, windows});
  weights = b.reshape(weights, {groups, outputs, depth});
  return b.reshape(b.contract({y[0], groups, outputs, windows},
                              {weights, {1, 2, 4}}, {taps, {0, 1, 4, 3}}),
                   y);
}

/// Sums over the taps of each window where they lie, however many there are.
static LoweredTensor convolveDirectly(ConvOp op, LinalgBuilder &b) {
  Type type = op.getType().getElementType(), wide = getAccumulatorType(type);
  int64_t padding[] = {0, 0, op.getPadding()[0], op.getPadding()[1]};
  LoweredTensor image = b.pad(b.cast(b.get(op.getInput()), wide), padding,
                              padding, b.getZeroAttr(wide)),
                weights = b.cast(b.get(op.getWeights()), wide);
  Shape w = b.shapeOf(weights);
  Index outputs = max(w[0] / op.getGroups(), 1);
  LoopNest nest(b.getResultShape(), wide);
  nest.loopSizes.append({w[1], w[2], w[3]});
  nest.read(weights, {1, 4, 5, 6});
  nest.init = b.getZeroAttr(wide);
  return b.cast(
      b.build(
          nest,
          [&](ValueRange x) -> Value {
            Index group = op.getGroups() == 1 ? 0 : b.getPosition(1) / outputs;
            Shape position{b.getPosition(0), group * w[1] + b.getPosition(4)};
            for (int i : {0, 1})
              position.push_back(b.getPosition(2 + i) * op.getStride()[i] +
                                 b.getPosition(5 + i) * op.getDilation()[i]);
            Value tap = b.extract(image, position);
            if (!isa<FloatType>(wide))
              return scalar::binary(
                  b, BinaryKind::Add, wide, x[1],
                  scalar::binary(b, BinaryKind::Mul, wide, tap, x[0]));
            auto fuses = arith::FastMathFlags::contract;
            return arith::AddFOp::create(
                b, x[1], arith::MulFOp::create(b, tap, x[0], fuses), fuses);
          }),
      type);
}

/// Whether unfolding its input makes no more of that than a few times its
/// result.
static bool unfoldsCheaply(ConvOp op) {
  constexpr int64_t maxGrowth = 2;
  Shape w(op.getWeights().getType().getShape()), y(op.getType().getShape());
  Index taps = w[2] * w[3], outputs = w[0] / op.getGroups();
  return taps.is(1) || (y[2] * y[3]).is(1) ||
         (outputs * maxGrowth - w[1] * taps).getStaticOr(-1) >= 0;
}

/// The type of the elements of `tensor` before they were widened, if they were.
static Type getNarrowestType(Value tensor) {
  while (
      isa_and_present<PadOp, ReshapeOp, TransposeOp>(tensor.getDefiningOp())) {
    auto pad = tensor.getDefiningOp<PadOp>();
    if (pad && pad.getValueAttr() &&
        !matchPattern(pad.getValueAttr(), m_AnyZeroFloat()))
      break;
    tensor = tensor.getDefiningOp()->getOperand(0);
  }
  auto cast = tensor.getDefiningOp<CastOp>();
  Type type = getElementTypeOrSelf(tensor),
       source = cast ? getElementTypeOrSelf(cast.getInput()) : type;
  return getAccumulatorType(source) == type ? source : type;
}

bool rlx::isDepthwise(ConvOp op) {
  ArrayRef<int64_t> w = op.getWeights().getType().getShape();
  return w[1] == 1 && std::cmp_equal(w[0], op.getGroups());
}

/// Factors that were widened only for the sake of the sums are read as they
/// were.
Type rlx::getFactorType(ConvOp op) {
  Type factors = getNarrowestType(op.getInput());
  return isDepthwise(op) || factors != getNarrowestType(op.getWeights())
             ? op.getType().getElementType()
             : factors;
}

static void lowerConv(ConvOp op, LinalgBuilder &b) {
  if (!op->hasAttr(kChannelsLastAttr))
    return b.finish(unfoldsCheaply(op)
                        ? convolveUnfolded(op, b, b.get(op.getInput()))
                        : convolveDirectly(op, b));
  Type factors = getFactorType(op);
  LoweredTensor image = getPaddedImage(op, b, b.getZeroAttr(factors));
  LoweredTensor weights =
      b.transpose(b.cast(b.get(op.getWeights()), factors), {2, 3, 1, 0});
  b.finish(b.transpose(isDepthwise(op)
                           ? convolveDepthwise(op, b, image, weights)
                           : convolveInPlace(op, b, image, weights,
                                             op.getType().getElementType()),
                       kToChannelsFirst));
}

LoweredTensor rlx::convolveCodes(QuantizedConvOp op, LinalgBuilder &b,
                                 const LoweredTensor &image) {
  return convolveInPlace(op, b, image,
                         b.transpose(b.get(op.getWeights()), {2, 3, 1, 0}),
                         b.getI32Type());
}

static void lowerPool(PoolOp op, LinalgBuilder &b) {
  ReduceKind kind =
      op.getKind() == PoolKind::Max ? ReduceKind::Max : ReduceKind::Mean;
  Type type = op.getType().getElementType(), wide = getAccumulatorType(type);
  TypedAttr identity = getReductionIdentity(kind, type);
  ArrayRef<int64_t> kernel = op.getKernel();
  if (!op->hasAttr(kChannelsLastAttr))
    return b.finish(b.reduce(
        kind,
        unfold(op, b, b.get(op.getInput()), Shape(kernel), {1, 1}, identity),
        {2, 3}));

  LoweredTensor result = combineTaps(
      b, getPaddedImage(op, b, identity), kernel, op.getStride(), {1, 1},
      [&](Value total, Value tap, ArrayRef<Index>) {
        return total ? scalar::binary(b, getCombiner(kind), wide, total, tap)
                     : tap;
      });
  if (kind == ReduceKind::Mean)
    result = b.build(LoopNest(b.shapeOf(result), wide).read(result),
                     [&](ValueRange x) {
                       return scalar::binary(
                           b, BinaryKind::Div, wide, x[0],
                           scalar::fromIndex(b, wide, kernel[0] * kernel[1]));
                     });
  b.finish(b.transpose(b.cast(result, type), kToChannelsFirst));
}

void rlx::populateWindowLowerings(RewritePatternSet &patterns,
                                  const TypeConverter &converter) {
  addLowering(patterns, converter, lowerConv, {.applies = [](ConvOp op) {
                return op.isPlanar() && !hasWideAccumulator(op);
              }});
  addLowering(patterns, converter, lowerPool);
}
