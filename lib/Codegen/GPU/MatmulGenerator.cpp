// A block computes one tile of the product. Its rows may count over several
// loops, and so may its depth, which is all that a convolution needs.

#include "Generators.h"
#include "GroupProduct.h"

using namespace mlir;
using namespace mlir::rlx;

/// Matrix instructions widen two factors of one short type by themselves.
static Type getFactorType(Contraction &c) {
  Type rows = getElementTypeOrSelf(c.getRowInput().get()),
       sums = getElementTypeOrSelf(c.op.getType(0));
  bool isShort = (rows.isF16() || rows.isBF16()) && sums.isF32() &&
                 rows == getElementTypeOrSelf(c.getColumnInput().get());
  return isShort && llvm::all_of(c.op.getBody()->getOps<CastOpInterface>(),
                                 llvm::IsaPred<arith::ExtFOp>)
             ? rows
             : sums;
}

/// A large tile reuses more of what it loads, and small ones fill more cores.
static std::pair<int64_t, int64_t> chooseTile(Index rows, Index columns,
                                              Index batches, Type sumType) {
  constexpr int64_t typicalExtent = 512, enoughBlocks = 128;
  int64_t most = exec::getElementSize(sumType) > 4 ? 64 : 128;
  Index m = rows.getStaticOr(typicalExtent),
        n = columns.getStaticOr(typicalExtent);
  auto fit = [&](Index extent, int64_t least) {
    return std::clamp<int64_t>(llvm::PowerOf2Ceil(extent.getStatic()), least,
                               most);
  };
  int64_t height = fit(m, 32), width = fit(n, 64);
  for (int64_t *side : {&width, &height})
    if ((ceilDiv(m, height) * ceilDiv(n, width) * batches.getStaticOr(1))
            .getStatic() < enoughBlocks)
      *side = std::min<int64_t>(*side, 64);
  return {height, width};
}

/// Likewise for warp groups, each of which needs 64 rows and columns or more.
static std::pair<int64_t, int64_t> chooseGroupTile(Index rows, Index columns,
                                                   Index batches) {
  constexpr int64_t typicalExtent = 1024, enoughBlocks = 120;
  Index m = rows.getStaticOr(typicalExtent),
        n = columns.getStaticOr(typicalExtent);
  if (m.getStatic() <= kGroupRows)
    return {kGroupRows, 128};
  for (int64_t width : {256, 128})
    if (n.getStatic() > width / 2 &&
        (ceilDiv(m, 128) * ceilDiv(n, width) * batches.getStaticOr(1))
                .getStatic() >= enoughBlocks)
      return {128, width};
  return {128, 64};
}

static bool suitsWarpGroups(ContractionStages &stages, Type factorType) {
  Contraction &c = stages.c;
  auto accepts = [&](unsigned input, ArrayRef<unsigned> lineLoops) {
    const View &access = stages.stage.getAccesses()[input];
    bool alongDepth = access.strides[c.depthLoop].is(1) || lineLoops.empty();
    return access.elementType == factorType &&
           TileCopier::accepts(access, stages.stage.loopSizes,
                               alongDepth ? c.depthLoop : lineLoops.back());
  };
  return accepts(1 - c.columnInput, c.rowLoops) &&
         accepts(c.columnInput, c.columnLoop);
}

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

void rlx::generateMatmul(GPUBuilder &b, const Contraction &contraction) {
  ContractionStages stages(b, contraction);
  Contraction &c = stages.c;
  ArrayRef<Index> sizes = stages.stage.loopSizes;
  SmallVector<int64_t> rowLoops(c.rowLoops.begin(), c.rowLoops.end()),
      batchLoops(c.batchLoops.begin(), c.batchLoops.end()),
      depthLoops(c.tapLoops.begin(), c.tapLoops.end());
  depthLoops.push_back(c.depthLoop);
  std::unique_ptr<MatrixUnit> unit = b.getMatrixUnit(getFactorType(c));
  Type sumType = unit->layout.sumType;

  Shape rowSizes = pick(sizes, rowLoops), grid = pick(sizes, batchLoops);
  Index numRows = product(rowSizes), numColumns = sizes[c.columnLoop];
  bool usesGroups =
      b.hasWarpGroups() && suitsWarpGroups(stages, unit->layout.factorType);
  auto [height, width] =
      usesGroups ? chooseGroupTile(numRows, numColumns, product(grid))
                 : chooseTile(numRows, numColumns, product(grid), sumType);
  Index tileRows = ceilDiv(numRows, height),
        tileColumns = ceilDiv(numColumns, width);
  grid.push_back(tileRows * tileColumns);
  Stage &last = stages.epilogue ? *stages.epilogue : stages.stage;
  int64_t run = getKnownDivisor(
      numColumns,
      std::min<int64_t>(
          8, kAccessBytes /
                 exec::getElementSize(last.getAccesses().back().elementType)));

  Index isTaken = offerToLibrary(b, stages, unit->layout.factorType);
  b.launch(product(grid) * (1 - isTaken), [&](Index block) {
    Shape tile = b.delinearize(block, grid), position(sizes.size(), 0);
    auto [tileRow, tileColumn] =
        placeTile(tile.pop_back_val(), tileRows, tileColumns);
    Index top = tileRow * height, left = tileColumn * width;
    for (auto [loop, index] : llvm::zip_equal(batchLoops, tile))
      position[loop] = index;
    auto describe = [&](unsigned input, ArrayRef<int64_t> loops, Index first) {
      const View &access = stages.stage.getAccesses()[input];
      Factor factor{access.at(position),
                    pick(sizes, loops),
                    pick(access.strides, loops),
                    pick(sizes, depthLoops),
                    pick(access.strides, depthLoops),
                    first};
      factor.lineSizes.insert(factor.lineSizes.begin(), 1);
      factor.lineStrides.insert(factor.lineStrides.begin(), 0);
      if (unit->layout.factorType == sumType)
        factor.converted = c.op.getBody()->getArgument(input);
      return factor;
    };
    Factor rows = describe(1 - c.columnInput, rowLoops, top),
           columns = describe(c.columnInput, {c.columnLoop}, left);

    auto finish = [&](Index row, Index column, Value sums) {
      for (auto [loop, index] :
           llvm::zip_equal(rowLoops, b.delinearize(top + row, rowSizes)))
        position[loop] = index;
      position[c.columnLoop] = left + column;
      stages.finish(position, {run}, sums);
    };
    auto emit = [&](auto product) {
      product.drain(product.multiply(rows, columns), numRows - top,
                    numColumns - left, run, finish);
    };
    if (usesGroups)
      emit(GroupProduct(b, unit->layout.factorType, height, width));
    else
      emit(TileProduct(b, *unit, height, width));
  });
}
