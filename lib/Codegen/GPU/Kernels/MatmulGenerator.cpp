// A block computes one tile of the product. Its rows may count over several
// loops, and so may its depth, which is all that a convolution needs.

#include "Generators.h"
#include "GroupProduct.h"
#include "MatmulSchedule.h"

using namespace mlir;
using namespace mlir::rlx;

/// The row and the column of a tile. Blocks that run at the same time make a
/// patch and not a strip, so that the cache has most of what they load.
static std::pair<Index, Index> placeTile(Index number, Index rows,
                                         Index columns) {
  constexpr int64_t bandRows = 8;
  Index bandSize = max(columns, 1) * bandRows,
        top = number / bandSize * bandRows, rest = number % bandSize;
  Index height = getKnownDivisor(rows, bandRows) == bandRows ? bandRows
                 : rows.getStaticOr(INT64_MAX) < bandRows
                     ? rows
                     : min(rows - top, bandRows);
  return {top + rest % height, rest / height};
}

/// It launches nothing if `isWanted` is 0.
static void generateTiles(GPUBuilder &b, ContractionNest &nests,
                          const TileSchedule &schedule, Index isWanted) {
  Contraction &c = nests.c;
  ArrayRef<Index> sizes = nests.nest.loopSizes;
  SmallVector<int64_t> rowLoops(c.rowLoops.begin(), c.rowLoops.end()),
      batchLoops(c.batchLoops.begin(), c.batchLoops.end()),
      depthLoops(c.tapLoops.begin(), c.tapLoops.end());
  depthLoops.push_back(c.depthLoop);
  std::unique_ptr<MatrixUnit> unit =
      b.getMatrixUnit(getFactorType(c), getElementTypeOrSelf(c.op.getType(0)));
  Type sumType = unit->layout.sumType;

  Shape rowSizes = pick(sizes, rowLoops), grid = pick(sizes, batchLoops);
  Index numRows = product(rowSizes), numColumns = sizes[c.columnLoop];
  int64_t height = schedule.rows, width = schedule.columns;
  Index tileRows = ceilDiv(numRows, height),
        tileColumns = ceilDiv(numColumns, width);
  grid.push_back(tileRows * tileColumns);
  int64_t run = getKnownDivisor(
      numColumns,
      std::min<int64_t>(
          8, kAccessBytes /
                 exec::getElementSize(nests.epilogue.getAccess().elementType)));

  b.launch(product(grid) * isWanted, [&](Index block) {
    Shape tile = b.delinearize(block, grid), position(sizes.size(), 0);
    auto [tileRow, tileColumn] =
        placeTile(tile.pop_back_val(), tileRows, tileColumns);
    Index top = tileRow * height, left = tileColumn * width;
    for (auto [loop, index] : llvm::zip_equal(batchLoops, tile))
      position[loop] = index;
    auto describe = [&](unsigned input, ArrayRef<int64_t> loops, Index first) {
      const View &access = nests.nest.getAccesses()[input];
      Factor factor{access.at(position),
                    pick(sizes, loops),
                    pick(access.strides, loops),
                    pick(sizes, depthLoops),
                    pick(access.strides, depthLoops),
                    first};
      factor.lineSizes.insert(factor.lineSizes.begin(), 1);
      factor.lineStrides.insert(factor.lineStrides.begin(), 0);
      if (unit->layout.factorType == sumType)
        factor.convert = [&, input](Value elements, int64_t count) {
          return b.applyCasts(c.op.getBody()->getArgument(input), elements,
                              count);
        };
      return factor;
    };
    Factor rows = describe(1 - c.columnInput, rowLoops, top),
           columns = describe(c.columnInput, {c.columnLoop}, left);

    auto finish = [&](Index row, Index column, Value sums) {
      for (auto [loop, index] :
           llvm::zip_equal(rowLoops, b.delinearize(top + row, rowSizes)))
        position[loop] = index;
      position[c.columnLoop] = left + column;
      nests.epilogue.finish(position, c.columnLoop, {run}, sums);
    };
    auto emit = [&](auto product) {
      product.drain(product.multiply(rows, columns), numRows - top,
                    numColumns - left, run, finish);
    };
    if (schedule.usesGroups)
      emit(GroupProduct(b, unit->layout.factorType, height, width));
    else
      emit(TileProduct(b, *unit, height, width));
  });
}

static void generateMatmul(GPUBuilder &b, const TileSchedule &schedule) {
  b.setBlockThreads(schedule.threads);
  ContractionNest nests(b);
  Index isOurs = 1 - offerToLibrary(b, nests, getFactorType(nests.c));
  auto tiles = [&] { generateTiles(b, nests, schedule, isOurs); };
  if (schedule.loneRows == 0)
    return tiles();
  b.ifLess(schedule.loneRows, countSteps(nests, nests.c.rowLoops), tiles,
           [&] { generateLoneRows(b, nests, schedule.team, isOurs); });
}

void rlx::addMatmulKernel(GPUKernels &kinds) {
  kinds.add(Kernel::kContraction, generateMatmul);
}
