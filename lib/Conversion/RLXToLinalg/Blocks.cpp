// A product by weights that have a scale for each block. Their layout depends
// on nothing else, and so is computed at load.

#include "Lowerings.h"
#include "rlx/Conversion/RLXToLinalg/Scalars.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rlx;
using exec::BlockMatmulOp;

static constexpr int64_t kWidth = BlockMatmulOp::kWidth;

/// A constant may have been lowered already, to a loop that yields it.
static bool isZero(Value tensor) {
  if (auto cast = tensor.getDefiningOp<UnrealizedConversionCastOp>())
    tensor = cast.getOperand(0);
  if (auto loop = tensor.getDefiningOp<linalg::GenericOp>())
    tensor = loop.getBody()->back().getOperand(0);
  return matchPattern(tensor, m_Zero());
}

static bool hasKernel(QuantizedMatmulOp op) {
  RankedTensorType weights = op.getWeights().getType(),
                   scale = op.getWeightScale().getType();
  if (!weights.hasStaticShape() || weights.getNumElements() == 0 ||
      !scale.hasStaticShape() || scale.getRank() != 2 ||
      scale.getElementType().isF64())
    return false;
  int64_t columns = weights.getDimSize(0),
          depth = weights.getDimSize(1) * (op.getPacked() ? 2 : 1);
  RankedTensorType x = op.getInput().getType();
  bool fitsWords =
      x.getElementType().isInteger(8) ||
      (!isUnsigned(x.getElementType()) && isZero(op.getInputZero()));
  return fitsWords && x.getShape().back() == depth && columns > 1 &&
         scale.getDimSize(0) == columns &&
         depth / scale.getDimSize(1) % BlockMatmulOp::kDepth == 0;
}

namespace {
/// Arithmetic on scalars of one type.
struct Scalars {
  Value operator()(BinaryKind kind, Value x, Value y) const {
    return scalar::binary(b, kind, type, x, y);
  }
  Value operator()(BinaryKind kind, Value x, Index y) const {
    return (*this)(kind, x, scalar::fromIndex(b, type, y));
  }

  LinalgBuilder &b;
  Type type;
};
} // namespace

/// `[panels, 16, ...]` for `[N, ...]`.
static LoweredTensor splitPanels(LinalgBuilder &b, const LoweredTensor &matrix,
                                 ArrayRef<Index> rest) {
  int64_t columns = matrix.type.getDimSize(0),
          panels = llvm::divideCeilSigned(columns, kWidth);
  Shape shape{panels, kWidth};
  llvm::append_range(shape, rest);
  return b.reshape(b.pad(matrix, {0, 0}, {panels * kWidth - columns, 0},
                         b.getZeroAttr(matrix.type.getElementType())),
                   shape);
}

/// The weights as `rlx_exec.block_matmul` takes them. Either way, four bytes
/// make a pair of words.
static LoweredTensor
layOutWeights(LinalgBuilder &b, const LoweredTensor &weights, bool isPacked) {
  using enum BinaryKind;
  Index pairs = weights.type.getDimSize(1) / 4;
  int64_t count = isPacked ? 4 : 2, bits = 16 / count;
  LoweredTensor bytes = splitPanels(b, weights, {pairs, count, 4 / count});
  Shape shape = b.shapeOf(bytes);
  Scalars word{b, b.getI16Type()};
  LoopNest nest({shape[0], pairs, kWidth, 2}, word.type);
  for (int64_t code : llvm::seq(count)) {
    Shape offsets(shape.size(), 0), sizes = shape;
    offsets[3] = code;
    sizes[3] = 1;
    nest.read(b.slice(bytes, offsets, sizes, 3, 1), {0, 2, 1, 3, 3});
  }
  return b.build(nest, [&](ValueRange x) {
    Value all = scalar::fromIndex(b, word.type, 0);
    for (int64_t i : llvm::seq(count)) {
      Value code = scalar::convert(b, b.getI8Type(), word.type, x[i]);
      if (isPacked)
        code = word(Shr, code, b.getPosition(3) * bits);
      all =
          word(Or, all, word(Shl, word(And, code, (1 << bits) - 1), i * bits));
    }
    return all;
  });
}

/// The input less its zero point, with all its axes.
static Value getWords(QuantizedMatmulOp op, LinalgBuilder &b) {
  LoweredTensor x = b.get(op.getInput());
  Type type = x.type.getElementType();
  Scalars word{b, b.getI16Type()};
  if (type == word.type)
    return x.value;
  LoopNest nest(b.shapeOf(x), word.type);
  nest.read(x).read(b.get(op.getInputZero()));
  return b
      .build(nest,
             [&](ValueRange codes) {
               return word(BinaryKind::Sub,
                           scalar::convert(b, type, word.type, codes[0]),
                           scalar::convert(b, type, word.type, codes[1]));
             })
      .value;
}

static void lowerMatmul(QuantizedMatmulOp op, LinalgBuilder &b) {
  Scalars real{b, b.getF32Type()};
  LoweredTensor scales = findNarrow(b.get(op.getWeightScale()));
  if (!scales.type.getElementType().isBF16())
    scales = b.cast(scales, real.type);
  LoweredTensor panels =
      b.transpose(splitPanels(b, scales, b.shapeOf(scales)[1]), {0, 2, 1});
  LoweredTensor words =
      layOutWeights(b, b.get(op.getWeights()), op.getPacked());
  Value input = getWords(op, b),
        codes = b.reshape(words.value, b.shapeOf(words)),
        factors = b.reshape(panels.value, b.shapeOf(panels));
  LoweredTensor sums = b.empty(b.getResultShape(), real.type);
  sums.value = BlockMatmulOp::create(b, sums.value.getType(), input, codes,
                                     factors, sums.value);

  Type type = op.getType().getElementType();
  LoopNest nest = b.getResultLoops();
  nest.read(sums).read(b.get(op.getInputScale()));
  b.finish(b.build(nest, [&](ValueRange x) {
    return scalar::convert(
        b, real.type, type,
        real(BinaryKind::Mul, x[0], scalar::convert(b, type, real.type, x[1])));
  }));
}

static bool looksUpWeights(GatherOp op) {
  return getRank(op.getInput()) == 2 && normalizeAxis(op.getAxis(), 2) == 0 &&
         llvm::any_of(op.getInput().getUsers(), [&](Operation *user) {
           auto layer = dyn_cast<QuantizedMatmulOp>(user);
           return layer && layer.getWeights() == op.getInput() &&
                  !layer.getPacked() && hasKernel(layer);
         });
}

/// An embedding that is also the last layer is then resident once.
static void lowerLookUp(GatherOp op, LinalgBuilder &b) {
  LoweredTensor table = b.get(op.getInput()), indices = b.get(op.getIndices()),
                words = layOutWeights(b, table, /*isPacked=*/false);
  int64_t rank = indices.type.getRank();
  Scalars word{b, b.getI16Type()};
  LoopNest nest = b.getResultLoops();
  nest.read(indices, llvm::to_vector(llvm::seq(rank)));
  b.finish(b.build(nest, [&](ValueRange x) {
    Index index(b, scalar::toIndex(b, indices.type.getElementType(), x[0]));
    Index row = clampTo(index, table.type.getDimSize(0) - 1),
          depth = b.getPosition(rank);
    Value both =
        b.extract(words, {row / kWidth, depth / 4, row % kWidth, depth % 2});
    return scalar::convert(b, word.type, b.getI8Type(),
                           word(BinaryKind::Shr, both, depth % 4 / 2 * 8));
  }));
}

void rlx::populateBlockLowerings(RewritePatternSet &patterns,
                                 const TypeConverter &converter) {
  constexpr StringLiteral kind = "block_matmul";
  addLowering(patterns, converter, lowerMatmul,
              {.applies = hasKernel, .kind = kind});
  addLowering(patterns, converter, lowerLookUp,
              {.applies = looksUpWeights, .kind = kind, .benefit = 2});
}
