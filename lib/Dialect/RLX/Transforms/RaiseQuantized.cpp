// A model that is quantized already turns its codes into floats before each
// layer. This multiplies the codes instead. What then rounds the result to
// codes again is elementwise, and so ends up in the product's epilogue.

#include "Layer.h"
#include "RaisePatterns.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rlx;

namespace {

/// The `f32` tensor `(codes - zero) * scale`. The last two have its rank.
struct Coded {
  /// Whether the parameters are the same along each of `axes`.
  bool isUniformAlong(ArrayRef<int64_t> axes) const {
    return llvm::all_of(axes, [&](int64_t axis) {
      return scale.extent(axis).is(1) && zero.extent(axis).is(1);
    });
  }
  bool isZeroACode() const {
    return zero.getElementType() == codes.getElementType();
  }

  Term codes, scale;
  /// It has the type of the codes if it is known to be one, and is else `f32`.
  Term zero;
  /// That code, if it is a constant.
  std::optional<int64_t> fixedZero;
};

} // namespace

/// The bytes that `floats` are cast from, if they are.
static Value matchBytes(Value floats) {
  auto op = floats.getDefiningOp<CastOp>();
  return op && getElementTypeOrSelf(op.getInput()).isInteger(8) ? op.getInput()
                                                                : Value();
}

static std::optional<int64_t> matchCode(Value zero, Type type) {
  if (APInt bits; matchPattern(zero, m_ConstantInt(&bits)))
    return isUnsigned(type) ? bits.getZExtValue() : bits.getSExtValue();
  double number = matchScalar(zero).value_or(NAN),
         lowest = isUnsigned(type) ? 0 : -128;
  if (number >= lowest && number <= lowest + 255 && number == std::rint(number))
    return std::llround(number);
  return std::nullopt;
}

/// `zero` may be null.
static std::optional<Coded> describe(Formula &f, Value result, Value codes,
                                     Value scale, Value zero) {
  ArrayRef<int64_t> shape = getTensorType(result).getShape();
  if (!codes || !getElementTypeOrSelf(codes).isInteger(8) ||
      getTensorType(codes).getShape() != shape)
    return std::nullopt;
  Type type = getElementTypeOrSelf(codes);
  if (Value bytes = zero ? matchBytes(zero) : nullptr;
      bytes && getElementTypeOrSelf(bytes) == type)
    zero = bytes;
  Coded coded{f.term(codes), f.term(scale), f.term(zero),
              zero ? matchCode(zero, type) : 0};
  if (coded.fixedZero)
    coded.zero = f.number(*coded.fixedZero, type);
  for (Term *parameter : {&coded.scale, &coded.zero}) {
    Shape own = parameter->shape();
    own.insert(own.begin(), shape.size() - own.size(), 1);
    // One that serves a block stays with the floats.
    for (auto [count, extent] : llvm::zip_equal(own, shape))
      if (!count.is(1) && count.getStaticOr(ShapedType::kDynamic) != extent)
        return std::nullopt;
    *parameter = parameter->reshape(own);
  }
  return coded;
}

/// The op `dequantize`, or its formula.
static std::optional<Coded> matchDequantize(Formula &f, Value value) {
  if (auto op = value.getDefiningOp<DequantizeOp>())
    return describe(f, op, op.getInput(), op.getScale(), op.getZero());
  auto matchSteps = [&](Value steps, Value scale) -> std::optional<Coded> {
    BinaryOp shifted = matchBinary(steps, BinaryKind::Sub);
    Value codes = matchBytes(shifted ? shifted.getLhs() : steps);
    if (!codes)
      return std::nullopt;
    return describe(f, value, codes, scale ? scale : f.scalarLike(value, 1),
                    shifted ? shifted.getRhs() : Value());
  };
  BinaryOp scaled = matchBinary(value, BinaryKind::Mul);
  for (unsigned side = 0; scaled && side < 2; ++side)
    if (std::optional<Coded> coded =
            matchSteps(scaled->getOperand(side), scaled->getOperand(1 - side)))
      return coded;
  return matchSteps(value, /*scale=*/nullptr);
}

/// The parameters can follow if they vary only along axes that are kept at the
/// start, or only along those before a last axis that is kept.
static std::optional<Coded> reshape(Coded x, ArrayRef<Index> shape) {
  Shape old = x.codes.shape();
  size_t numKept = 0;
  while (numKept < std::min(old.size(), shape.size()) &&
         old[numKept].isSameAs(shape[numKept]))
    ++numKept;
  for (Term *parameter : {&x.scale, &x.zero}) {
    Shape own = parameter->shape(), rows = old;
    if (product(ArrayRef(own).drop_front(numKept)).is(1)) {
      own.resize(shape.size(), 1);
    } else if (!shape.empty() && own.back().is(1) &&
               old.back().isSameAs(shape.back())) {
      own.assign(shape.begin(), shape.end());
      own.back() = rows.back() = 1;
      *parameter = parameter->expand(rows);
    } else {
      return std::nullopt;
    }
    *parameter = parameter->reshape(own);
  }
  x.codes = x.codes.reshape(shape);
  return x;
}

static std::optional<Coded> pad(Formula &f, Coded x, PadOp op) {
  if (op.getMode() != PadMode::Constant || op->getNumOperands() != 1 ||
      (op.getValueAttr() &&
       !matchPattern(op.getValueAttr(), m_AnyZeroFloat())) ||
      !x.fixedZero || !product(x.scale.shape()).is(1))
    return std::nullopt;
  x.codes =
      f.term(f.pad(x.codes, Shape(op.getStaticLow()), Shape(op.getStaticHigh()),
                   f.getIntegerAttr(x.codes.getElementType(), *x.fixedZero)));
  return x;
}

/// Looks through ops that move elements, and builds them for the codes.
static std::optional<Coded> matchCoded(Formula &f, Value value, int depth = 0) {
  constexpr int maxDepth = 8;
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<PadOp, ReshapeOp, TransposeOp>(op) || depth == maxDepth)
    return matchDequantize(f, value);
  std::optional<Coded> x = matchCoded(f, op->getOperand(0), depth + 1);
  if (!x)
    return x;
  if (auto padding = dyn_cast<PadOp>(op))
    return pad(f, *x, padding);
  auto transpose = dyn_cast<TransposeOp>(op);
  if (!transpose)
    return reshape(*x, f.shapeOf(value));
  for (Term *part : {&x->codes, &x->scale, &x->zero})
    *part = part->transpose(normalizeAxes(transpose.getPerm(), part->rank()));
  return x;
}

/// The ops take signed weights.
static void makeSigned(Formula &f, Coded &w) {
  if (!isUnsigned(w.codes.getElementType()))
    return;
  w.codes = (w.codes ^ 128).bitcast(f.getI8Type());
  w.zero = w.zero.cast(f.getF32Type()) - 128;
  if (w.fixedZero)
    *w.fixedZero -= 128;
}

/// The sums of the `count` floats of `x` along `axis`, from those of its codes.
static Term sumAlong(Formula &f, const Coded &x, Term codes, int64_t axis,
                     Index count) {
  Term sums = codes.cast(f.getI32Type()).sum(axis).cast(f.getF32Type());
  if (sums.rank() < x.scale.rank())
    sums = sums.unsqueeze(axis);
  return (sums - x.zero.cast(f.getF32Type()) * count.getStatic()) * x.scale;
}

// The ops know no zero point of the weights. It moves each result by a multiple
// of the sum of the inputs that went into it.

static Term multiply(Formula &f, const Coded &x, const Coded &w) {
  if (!x.isUniformAlong(-1) || !w.isUniformAlong(1))
    return {};
  Term zero = x.isZeroACode() ? x.zero : f.number(0, x.codes.getElementType());
  Term scale = w.scale.flatten();
  Term y = f.term(
      QuantizedMatmulOp::create(f, x.codes, x.scale, zero, w.codes, scale));
  if (!x.isZeroACode()) {
    Term totals = w.codes.cast(f.getI32Type()).sum(1).cast(f.getF32Type());
    y = y - x.zero * x.scale * (totals * scale);
  }
  if (w.fixedZero == 0)
    return y;
  return y - sumAlong(f, x, x.codes, x.codes.rank() - 1, w.codes.extent(1)) *
                 (w.zero.flatten().cast(f.getF32Type()) * scale);
}

static Term convolve(Formula &f, const Layer &layer, const Coded &x,
                     const Coded &w) {
  auto op = cast<ConvOp>(layer.op);
  Shape kernel = w.codes.shape();
  int64_t groups = op.getGroups();
  // A depthwise one has no sum along channels for integers to speed up.
  if (!x.isUniformAlong({1, 2, 3}) || !w.isUniformAlong({1, 2, 3}) ||
      !x.isZeroACode() || kernel[1].is(1) || kernel[0].is(groups))
    return {};
  Term y = f.term(QuantizedConvOp::create(
      f, x.codes, x.scale, x.zero, w.codes, w.scale.flatten(), op.getStride(),
      layer.getPadding(), op.getDilation(), groups));
  if (w.fixedZero == 0)
    return y;

  Shape split = x.codes.shape();
  split[1] = kernel[1];
  split.insert(split.begin() + 1, groups);
  Term pixels = groups == 1
                    ? sumAlong(f, x, x.codes, 1, kernel[1])
                    : sumAlong(f, x, x.codes.reshape(split), 2, kernel[1]);
  Term windows = f.term(ConvOp::create(
      f, pixels,
      f.full({groups, 1, kernel[2], kernel[3]}, f.getF32FloatAttr(1)),
      op.getStride(), layer.getPadding(), op.getDilation(), groups));
  if (groups != 1)
    windows =
        windows.gather(f.range(kernel[0]) / f.number(kernel[0] / groups), 1);
  return y - windows *
                 (w.zero.cast(f.getF32Type()) * w.scale).flatten().along(1, y);
}

void rlx::raiseQuantizedProduct(Operation *op) {
  std::optional<Layer> layer = Layer::find(op);
  if (!layer || !getElementTypeOrSelf(layer->input).isF32() ||
      !getElementTypeOrSelf(op->getResult(0)).isF32() ||
      !getTensorType(layer->weights).hasStaticShape() ||
      getTensorType(layer->weights).getNumElements() == 0 ||
      layer->getDepth().getStatic() > kMaxQuantizedDepth)
    return;
  PatternRewriter rewriter(op->getContext());
  rewriter.setInsertionPoint(op);
  Formula f(rewriter, op);
  if (!matchCoded(f, layer->weights) || !matchCoded(f, layer->input))
    return;
  Term y = layer->compute(f, [&](Term input, Term weights) -> Term {
    std::optional<Coded> x = matchCoded(f, input), w = matchCoded(f, weights);
    if (!x || !w)
      return {};
    makeSigned(f, *w);
    return isa<ConvOp>(op) ? convolve(f, *layer, *x, *w) : multiply(f, *x, *w);
  });
  if (y)
    (void)f.define(y);
}
