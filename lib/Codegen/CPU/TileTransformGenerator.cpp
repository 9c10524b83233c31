// A work item is a tile. It is transformed a vector of channels at a time.

#include "Generators.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = KernelBuilder::Values;

/// `matrix * vectors`, in which zeros cost nothing and ones no product.
static Values multiply(CPUBuilder &b, DenseElementsAttr matrix,
                       ArrayRef<Value> vectors, int64_t lanes) {
  Values sums(matrix.getType().getDimSize(0));
  for (auto [i, factor] : llvm::enumerate(matrix.getValues<float>())) {
    Value &sum = sums[i / vectors.size()], x = vectors[i % vectors.size()];
    if (factor == 0)
      continue;
    Value splat = b.broadcast(
        arith::ConstantOp::create(b, b.getF32FloatAttr(factor)), lanes);
    sum = sum ? Value(vector::FMAOp::create(b, x, splat, sum))
              : b.createOrFold<arith::MulFOp>(x, splat);
  }
  return sums;
}

void rlx::generateTileTransform(CPUBuilder &b, exec::TileTransformOp op) {
  View input = b.getView(op.getInput()), output = b.getView(op.getResult());
  bool readsImage = input.sizes.size() == 4;
  const View &image = readsImage ? input : output,
             &tiles = readsImage ? output : input;
  auto matrix = cast<DenseElementsAttr>(op.getMatrix());
  int64_t outputs = matrix.getType().getDimSize(0),
          inputs = matrix.getType().getDimSize(1),
          lanes = b.getTarget().getLanes(input.elementType);
  Shape grid = pick(tiles.sizes, {2, 3, 4});
  Index channels = image.sizes[3];

  Index cycles = ceilDiv(channels, lanes) * (inputs * inputs * 8);
  b.parallelFor(product(grid), cycles, 0, [&](Index item) {
    Shape tile = b.delinearize(item, grid);
    // For the rows and the columns: the position, and 1 if that is inside.
    Shape positions[2], isInside[2];
    for (int axis : {0, 1})
      for (int64_t i : llvm::seq(readsImage ? inputs : outputs)) {
        Index at = tile[axis + 1] * op.getStep() + (i - op.getPadding()[axis]);
        positions[axis].push_back(at);
        isInside[axis].push_back(
            clampTo(min(at + 1, image.sizes[axis + 1] - at), 1));
      }
    b.forEachVector(0, channels, lanes, [&](Index channel, Lanes active) {
      auto locate = [&](bool inImage, int64_t i, int64_t j) {
        if (!inImage)
          return std::pair(tiles.at({i, j, tile[0], tile[1], tile[2], channel}),
                           active);
        Index count = active.mask ? channels % lanes : lanes;
        return std::pair(
            image.at({tile[0], positions[0][i], positions[1][j], channel}),
            b.getFirstLanes(count * isInside[0][i] * isInside[1][j], lanes));
      };
      SmallVector<Values> columns(outputs);
      for (int64_t i : llvm::seq(inputs)) {
        Values row;
        for (int64_t j : llvm::seq(inputs)) {
          auto [view, mask] = locate(readsImage, i, j);
          row.push_back(b.load(view, view.strides.back(), mask));
        }
        for (auto [column, x] :
             llvm::zip_equal(columns, multiply(b, matrix, row, lanes)))
          column.push_back(x);
      }
      for (auto [j, column] : llvm::enumerate(columns))
        for (auto [i, x] :
             llvm::enumerate(multiply(b, matrix, column, lanes))) {
          auto [view, mask] = locate(!readsImage, i, j);
          b.store(x, view, view.strides.back(), mask);
        }
    });
  });
}
