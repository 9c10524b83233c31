// A 3x3 convolution of a tile is a product of polynomials. Evaluated at a few
// points that is one matmul over the channels for each point, and tiles of 4x4
// take a quarter of the multiplications.

#include "Winograd.h"

#include "rlx/Codegen/CPU/Passes.h"
#include "rlx/Conversion/RLXToLinalg/LinalgBuilder.h"
#include "rlx/Conversion/RLXToLinalg/Window.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_LOWERTOLINALGPASS
#include "rlx/Codegen/CPU/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;
using Matrix = SmallVector<SmallVector<double>>;
static constexpr int64_t kTaps = kWinogradTaps;

namespace {
/// Toom and Cook's matrices, at some points and at infinity.
struct Transforms {
  explicit Transforms(int64_t tile);

  Matrix input, weights, output;
};
} // namespace

Transforms::Transforms(int64_t tile) {
  // These round a few times less than 0, 1 and 2, and are still exact in
  // binary.
  SmallVector<double> points{0, 1, -1};
  if (tile == 4)
    points = {0, 0.625, -0.625, 1.5, -1.5};
  size_t size = points.size() + 1;
  weights.assign(size, SmallVector<double>(kTaps, 0));
  output.assign(tile, SmallVector<double>(size, 0));
  weights.back().back() = output.back().back() = 1;
  for (size_t j : llvm::seq(size)) {
    // The polynomial that is 0 at the other points, and its value at this one.
    SmallVector<double> &coefficients = input.emplace_back(size, 0);
    coefficients[0] = 1;
    double value = 1;
    for (auto [other, point] : llvm::enumerate(points)) {
      if (other == j)
        continue;
      for (size_t k : llvm::reverse(llvm::seq(size)))
        coefficients[k] =
            (k == 0 ? 0 : coefficients[k - 1]) - point * coefficients[k];
      value *= j < points.size() ? points[j] - point : 1;
    }
    if (j == points.size())
      break;
    for (int64_t k : llvm::seq(kTaps))
      weights[j][k] = std::pow(points[j], k) / value;
    for (int64_t k : llvm::seq(tile))
      output[k][j] = std::pow(points[j], k);
  }
}

static DenseFPElementsAttr toAttribute(Builder &b, const Matrix &matrix) {
  SmallVector<float> elements;
  for (ArrayRef<double> row : matrix)
    elements.append(row.begin(), row.end());
  return DenseFPElementsAttr::get(
      RankedTensorType::get({std::ssize(matrix), std::ssize(matrix[0])},
                            b.getF32Type()),
      elements);
}

/// What `matrix` on both sides of a square does to its flattened elements.
static Matrix getKroneckerSquare(const Matrix &matrix) {
  Matrix square;
  for (ArrayRef<double> first : matrix)
    for (ArrayRef<double> second : matrix) {
      SmallVector<double> &row = square.emplace_back();
      for (double x : first)
        for (double y : second)
          row.push_back(x * y);
    }
  return square;
}

/// How much each pixel can add to a result, as `[N, H, W]`. It is not finite if
/// a step of the method might not be.
static LoweredTensor measurePixels(LinalgBuilder &b, const LoweredTensor &image,
                                   const LoweredTensor &weights) {
  constexpr double headroom = 1024;
  Type type = b.getF32Type();
  LoweredTensor largest =
      b.reduce(ReduceKind::Max,
               b.build(LoopNest(b.shapeOf(weights), type).read(weights),
                       [&](ValueRange w) -> Value {
                         return math::AbsFOp::create(b, w[0]);
                       }),
               {0, 2, 3});
  LoweredTensor shares =
      b.build(LoopNest(b.shapeOf(image), type).read(image).read(largest, 3),
              [&](ValueRange x) -> Value {
                Value scaled = arith::MulFOp::create(
                    b, math::AbsFOp::create(b, x[0]),
                    arith::ConstantOp::create(b, b.getF32FloatAttr(headroom)));
                return arith::MulFOp::create(b, scaled, x[1]);
              });
  return b.reduce(ReduceKind::Sum, shares, {3});
}

static void lowerByWinograd(ConvOp op, LinalgBuilder &b) {
  LoweredTensor image = b.transpose(b.get(op.getInput()), kToChannelsLast);
  int64_t tile = op->getAttrOfType<IntegerAttr>(kWinogradTileAttr).getInt();
  Transforms transforms(tile);
  Type type = b.getF32Type();
  Shape x = b.shapeOf(image), y = pick(b.getResultShape(), kToChannelsLast);
  Index size = tile + kTaps - 1, points = size * size;
  Shape tiles{size, size, y[0], ceilDiv(y[1], tile), ceilDiv(y[2], tile), x[3]};
  Index count = product(ArrayRef(tiles).slice(2, 3));
  auto transform = [&](const LoweredTensor &from, const Shape &shape,
                       const Shape &to, const Matrix &matrix, ValueRange direct,
                       const Shape &seenAs) {
    Value empty = exec::createEmpty(b, to, type);
    Value result = exec::TileTransformOp::create(
        b, empty.getType(), b.reshape(from.value, shape), direct, empty,
        toAttribute(b, matrix), tile, op.getPadding());
    LoweredTensor seen{nullptr,
                       RankedTensorType::get(getStatics(seenAs), type)};
    seen.value = b.reshape(result, seen.squeeze<Index>(seenAs));
    return seen;
  };

  DenseFPElementsAttr square =
      toAttribute(b, getKroneckerSquare(transforms.weights));
  LoweredTensor weights = b.contract(
      {points, y[3], x[3]},
      {{arith::ConstantOp::create(b, square),
        cast<RankedTensorType>(square.getType())},
       {0, 3}},
      {b.reshape(b.get(op.getWeights()), {y[3], x[3], kTaps * kTaps}),
       {1, 2, 3}});
  LoweredTensor products = b.contract(
      {points, count, y[3]},
      {transform(image, x, tiles, transforms.input, {}, {points, count, x[3]}),
       {0, 1, 3}},
      {weights, {0, 2, 3}});
  tiles.back() = y[3];
  LoweredTensor plain = b.get(op.getWeights());
  Value direct[] = {
      b.reshape(image.value, x), b.transpose(plain, {2, 3, 1, 0}).value,
      b.reshape(measurePixels(b, image, plain).value, ArrayRef(x).drop_back())};
  b.finish(
      b.transpose(transform(products, tiles, y, transforms.output, direct, y),
                  kToChannelsFirst));
}

static void populateWinograd(RewritePatternSet &patterns,
                             const TypeConverter &converter) {
  addLowering(patterns, converter, lowerByWinograd,
              {.applies =
                   [](ConvOp op) {
                     return op->hasAttrOfType<IntegerAttr>(kWinogradTileAttr);
                   },
               .benefit = 2});
}

namespace {

struct LowerToLinalg final : rlx::impl::LowerToLinalgPassBase<LowerToLinalg> {
  void runOnOperation() override {
    auto populate = [](RewritePatternSet &patterns,
                       const TypeConverter &converter) {
      populateWinograd(patterns, converter);
      populateOptionalRoutineLowerings(patterns, converter);
    };
    // The attention kernel reads only `f32`.
    if (failed(
            lowerToLinalg(getOperation(), /*widensAttention=*/true, populate)))
      signalPassFailure();
  }
};

} // namespace
