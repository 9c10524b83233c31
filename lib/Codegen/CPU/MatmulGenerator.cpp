// A work item is one block of rows times one panel of columns. It takes the
// depth a block at a time, so that this much of the panel stays in cache while
// each register tile of the rows passes over it. The row operand is read where
// it is, one broadcast at a time, so any layout of it will do.

#include "Generators.h"
#include "MatmulTile.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = KernelBuilder::Values;

static constexpr int64_t kUnroll = 4;

namespace {

/// An extent, cut into blocks that are as even as they can be.
struct Blocks {
  Blocks() = default;
  Blocks(Index extent, Index size)
      : extent(extent), size(size), count(ceilDiv(extent, size)) {}
  static Blocks divide(Index extent, Index count, int64_t multiple) {
    return {extent,
            max(ceilDiv(extent, max(count, 1) * multiple), 1) * multiple};
  }

  Index getLength(Index block) const {
    if (count.is(1))
      return extent;
    bool isEven = extent.isStatic() && (extent % size).is(0);
    return isEven ? size : min(extent - block * size, size);
  }

  Index extent, size, count;
};

class MatmulGenerator : ContractionStages {
public:
  MatmulGenerator(CPUBuilder &b, const Contraction &contraction);
  void generate();

private:
  /// The part of the product that is being emitted.
  struct Block {
    /// The contraction's loops, at its batch, first column and first depth.
    Shape position;
    Index firstRow, numRows, numColumns, depth;
    /// The column operand, packed.
    View panel;
    Index depthBlock;
  };

  /// What to prefetch, in bytes from `start`: at each unrolled step `count`
  /// lines that are `spacing` apart, `stride` on from those of the step before.
  struct Prefetch {
    View start;
    Index offset, stride;
    int64_t count = 0;
    Index spacing;
  };

  void emitItem(Index item);
  View getPanel(const Block &block, Index panelIndex);
  void emitTiles(const Block &block);
  Prefetch getPrefetch(const Block &block, Index tileIndex);
  void emitTile(const Block &block, Index row, Index validRows, int64_t height);
  Values emitStep(const Block &block, ArrayRef<View> rows, Index k,
                  ValueRange sums);
  Value applyCasts(Value vector, unsigned input) {
    return b.applyCasts(c.op.getBody()->getArgument(input), vector, tile.lanes);
  }
  Value multiplyAdd(Value x, Value y, Value sum);
  void emitEpilogue(const Block &block, Index row, Index validRows);

  Shape getRowPosition(const Block &block, Index row);
  View getSums(Index row) {
    return sums.advancedBy(numDepthBlocks.is(1) ? 0 : row * width);
  }

  CPUBuilder &b;
  MatmulTile tile;
  int64_t width;
  Blocks rows, columns, depths;
  Shape rowSizes, grid;
  /// The taps, and the blocks of the depth in each.
  Shape depthGrid;
  Index numDepthBlocks;
  /// The whole column operand, if it was packed at load.
  std::optional<View> packed;
  /// In scratch memory: the sums so far, and the block that has been packed.
  View sums, packedBlock;
  Index scratchBytes;
};

} // namespace

MatmulGenerator::MatmulGenerator(CPUBuilder &b, const Contraction &contraction)
    : ContractionStages(b, contraction), b(b),
      tile(MatmulTile::choose(c, b.getTarget())), width(tile.getWidth()) {
  if (auto unpack = c.getColumnInput().get().getDefiningOp<linalg::UnPackOp>())
    packed = b.getView(unpack.getSource());

  for (unsigned loop : c.rowLoops)
    rowSizes.push_back(stage.loopSizes[loop]);
  Type columnType = getElementTypeOrSelf(c.getColumnInput().get());
  Type sumType = getElementTypeOrSelf(c.op.getType(0));
  int64_t panelRowBytes = width * exec::getElementSize(columnType);
  // The cache also holds the block that is being fetched, and the rows.
  int64_t maxDepth =
      std::max(b.getTarget().l2Bytes / 8 / panelRowBytes, kUnroll);
  Index numRows = product(rowSizes), depth = stage.loopSizes[c.depthLoop];
  Index rowBlocks = countRowBlocks(numRows, packed.has_value(), b.getTarget());
  // Few blocks have to be even, and many had better be whole tiles.
  bool isFew = rowBlocks.getStaticOr(INT64_MAX) <= b.getTarget().numCores;
  rows = Blocks::divide(numRows, rowBlocks, isFew ? 1 : tile.rows);
  columns = Blocks(stage.loopSizes[c.columnLoop], width);
  depths = Blocks::divide(depth, ceilDiv(depth, maxDepth), kUnroll);
  // With no depth at all there are still zeros to write.
  depths.count = max(depths.count, 1);
  for (unsigned loop : c.tapLoops)
    depthGrid.push_back(stage.loopSizes[loop]);
  depthGrid.push_back(depths.count);
  numDepthBlocks = product(depthGrid);

  for (unsigned loop : c.batchLoops)
    grid.push_back(stage.loopSizes[loop]);
  // A thread gets a run of items.
  grid.insert(packed ? grid.begin() : grid.end(), rows.count);
  grid.push_back(columns.count);

  sums = View::dense(nullptr, sumType, {});
  packedBlock = View::dense(nullptr, columnType, {});
  packedBlock.scratchOffset =
      (numDepthBlocks.is(1) ? 1 : ceilDiv(rows.size, tile.rows)) * tile.rows *
      width * exec::getElementSize(sumType);
  scratchBytes =
      packedBlock.scratchOffset + (packed ? 0 : depths.size * panelRowBytes);
}

void MatmulGenerator::generate() {
  Index cycles =
      rows.size * numDepthBlocks * (depths.size + kUnroll) * tile.vectors / 2;
  b.parallelFor(product(grid), cycles, scratchBytes,
                [&](Index item) { emitItem(item); });
}

void MatmulGenerator::emitItem(Index item) {
  Shape coordinates = b.delinearize(item, grid);
  Index panelIndex = coordinates.pop_back_val();
  Index *rowPlace = packed ? coordinates.begin() : &coordinates.back();
  Index rowBlock = *rowPlace;
  coordinates.erase(rowPlace);
  Block block{Shape(stage.loopSizes.size(), 0), rowBlock * rows.size,
              rows.getLength(rowBlock), columns.getLength(panelIndex)};
  for (auto [loop, index] : llvm::zip_equal(c.batchLoops, coordinates))
    block.position[loop] = index;
  block.position[c.columnLoop] = panelIndex * width;

  b.loop(0, numDepthBlocks, 1, [&](Index depthBlock) {
    Shape taps = b.delinearize(depthBlock, depthGrid);
    Index withinTap = taps.pop_back_val();
    for (auto [loop, index] : llvm::zip_equal(c.tapLoops, taps))
      block.position[loop] = index;
    block.depthBlock = depthBlock;
    block.depth = depths.getLength(withinTap);
    block.position[c.depthLoop] = withinTap * depths.size;
    block.panel = getPanel(block, panelIndex);
    emitTiles(block);
  });
}

View MatmulGenerator::getPanel(const Block &block, Index panelIndex) {
  if (packed) {
    Shape position;
    for (unsigned loop : c.batchLoops)
      position.push_back(block.position[loop]);
    position.push_back(panelIndex);
    for (unsigned loop : c.tapLoops)
      position.push_back(block.position[loop]);
    position.append({block.position[c.depthLoop], 0});
    return packed->at(position);
  }
  View matrix = stage.getAccesses()[c.columnInput].at(block.position);
  matrix.strides = pick(matrix.strides, {c.depthLoop, c.columnLoop});
  packPanel(b, matrix, block.depth, block.numColumns, packedBlock, width);
  return packedBlock;
}

void MatmulGenerator::emitTiles(const Block &block) {
  b.loop(0, block.numRows, tile.rows, [&](Index row) {
    // The last tile of a block can be short, by one count in the last block and
    // by another in the rest.
    Index inLast = rows.extent % rows.size % tile.rows;
    Index inOthers = rows.size.isStatic() ? rows.size % tile.rows : 0;
    Index rest = max(inLast, inOthers);
    Index validRows =
        rest.is(0) ? tile.rows : min(block.numRows - row, tile.rows);
    auto emitFull = [&] { emitTile(block, row, tile.rows, tile.rows); };
    b.ifLess(
        validRows, tile.rows,
        [&] {
          if (rest.isStatic())
            return emitTile(block, row, validRows, rest.getStatic());
          // A tile of a fixed height does, by repeating the last row.
          int64_t half = std::max<int64_t>(tile.rows / 2, 1);
          b.ifLess(
              half, validRows,
              [&] { emitTile(block, row, validRows, tile.rows); },
              [&] { emitTile(block, row, validRows, half); });
        },
        emitFull);
    b.ifLess(numDepthBlocks - 2, block.depthBlock,
             [&] { emitEpilogue(block, row, validRows); });
  });
}

Shape MatmulGenerator::getRowPosition(const Block &block, Index row) {
  Shape position = block.position;
  for (auto [loop, index] : llvm::zip_equal(
           c.rowLoops, b.delinearize(block.firstRow + row, rowSizes)))
    position[loop] = index;
  return position;
}

/// The tiles of a block share the work of fetching the column operand's next
/// block, which hides the time that it takes to come from memory.
MatmulGenerator::Prefetch MatmulGenerator::getPrefetch(const Block &block,
                                                       Index tileIndex) {
  int64_t line = b.getTarget().cacheLineBytes;
  int64_t elementSize = exec::getElementSize(packedBlock.elementType);
  int64_t rowBytes = width * elementSize;
  Index numTiles = ceilDiv(rows.size, tile.rows), steps = block.depth / kUnroll;
  if (numTiles.is(1))
    return {};
  if (packed) {
    Index stride = ceilDiv(kUnroll * rowBytes, numTiles);
    return {block.panel, block.depth * rowBytes + tileIndex * steps * stride,
            stride, llvm::divideCeilSigned(stride.getStaticOr(line), line),
            line};
  }

  if (!c.tapLoops.empty())
    return {};
  // The next block is further down the panel, or at the top of the next one.
  const View &matrix = stage.getAccesses()[c.columnInput];
  Index depthStride = matrix.strides[c.depthLoop],
        columnStride = matrix.strides[c.columnLoop];
  Shape next = block.position;
  Index nextBlock = block.depthBlock + 1;
  next[c.depthLoop] = nextBlock % depths.count * depths.size;
  next[c.columnLoop] = next[c.columnLoop] + nextBlock / depths.count * width;
  if (!columnStride.is(1)) {
    // Each tile goes down a few of the columns.
    constexpr int64_t maxColumns = 4;
    int64_t count =
        std::min(ceilDiv(width, numTiles).getStaticOr(maxColumns), maxColumns);
    Index spacing = columnStride * elementSize;
    return {matrix.at(next), min(tileIndex * count, width - count) * spacing,
            depthStride * kUnroll * elementSize, count, spacing};
  }
  int64_t linesPerRow = llvm::divideCeilSigned(rowBytes, line);
  next[c.depthLoop] =
      next[c.depthLoop] + min(tileIndex / linesPerRow, kUnroll - 1) * steps;
  return {matrix.at(next), tileIndex % linesPerRow * line,
          depthStride * elementSize, 1};
}

/// Widens the elements of an input as the contraction's body does.
Value MatmulGenerator::multiplyAdd(Value x, Value y, Value sum) {
  if (sums.elementType.isInteger())
    return arith::AddIOp::create(b, sum, arith::MulIOp::create(b, x, y));
  return vector::FMAOp::create(b, x, y, sum);
}

Values MatmulGenerator::emitStep(const Block &block, ArrayRef<View> rowViews,
                                 Index k, ValueRange before) {
  Lanes lanes{tile.lanes};
  Values panelRow, after;
  for (int64_t column = 0; column < width; column += tile.lanes)
    panelRow.push_back(
        applyCasts(b.load(block.panel.advancedBy(k * width + column), 1, lanes),
                   c.columnInput));
  for (const View &row : rowViews) {
    Value factor = applyCasts(
        b.load(row.advancedBy(k * row.strides[c.depthLoop]), 0, lanes),
        1 - c.columnInput);
    for (Value vector : panelRow)
      after.push_back(multiplyAdd(factor, vector, before[after.size()]));
  }
  return after;
}

void MatmulGenerator::emitTile(const Block &block, Index row, Index validRows,
                               int64_t height) {
  SmallVector<View, 0> rowViews;
  for (int64_t i : llvm::seq(height))
    rowViews.push_back(stage.getAccesses()[1 - c.columnInput].at(
        getRowPosition(block, row + min(i, validRows - 1))));
  Prefetch prefetch = getPrefetch(block, row / tile.rows);

  b.freeVectorRegisters();
  Value zero = b.getZero(sums.elementType, tile.lanes);
  Index steps = block.depth / kUnroll;
  Values values = b.loop(
      0, steps, 1, Values(height * tile.vectors, zero),
      [&](Index step, ValueRange before) {
        for (int64_t i : llvm::seq(prefetch.count))
          b.prefetch(prefetch.start, prefetch.offset + step * prefetch.stride +
                                         prefetch.spacing * i);
        Values current(before);
        for (int64_t i : llvm::seq(kUnroll))
          current = emitStep(block, rowViews, step * kUnroll + i, current);
        return current;
      });
  if (!(depths.extent % kUnroll).is(0))
    values = b.loop(steps * kUnroll, block.depth, 1, values,
                    [&](Index k, ValueRange before) {
                      return emitStep(block, rowViews, k, before);
                    });

  // Each block of the depth is summed from zero, which limits rounding error.
  View tileSums = getSums(row);
  auto store = [&](bool adds) {
    for (auto [i, value] : llvm::enumerate(values)) {
      View place = tileSums.advancedBy(i * tile.lanes);
      Lanes lanes{tile.lanes};
      b.store(adds ? b.add(b.load(place, 1, lanes), value) : value, place, 1,
              lanes);
    }
  };
  b.ifLess(0, block.depthBlock, [&] { store(true); }, [&] { store(false); });
}

/// Runs on the tile while it is in the first-level cache. As a loop over that
/// copy it is compiled once, and not for each of two dozen registers.
void MatmulGenerator::emitEpilogue(const Block &block, Index row,
                                   Index validRows) {
  auto emitRows = [&](Index numColumns, int64_t registers) {
    b.loop(0, validRows, 1, [&](Index i) {
      Shape position = getRowPosition(block, row + i);
      Index firstColumn = position[c.columnLoop];
      b.forEachVector(
          0, numColumns, registers * tile.lanes,
          [&](Index column, Lanes lanes) {
            View place = getSums(row).advancedBy(i * width + column);
            position[c.columnLoop] = firstColumn + column;
            finish(
                position, lanes,
                b.load(place, 1, registers == 1 ? Lanes{tile.lanes} : lanes));
          });
    });
  };
  int64_t registers =
      std::min<int64_t>(epilogue ? b.getInterleaving(*epilogue) : 1,
                        llvm::PowerOf2Ceil(tile.vectors));
  if (registers == 1 || block.numColumns.isStatic())
    return emitRows(block.numColumns, registers);
  // The mask of a whole panel is a constant, and so costs nothing.
  b.ifLess(
      block.numColumns, width, [&] { emitRows(block.numColumns, 1); },
      [&] { emitRows(width, registers); });
}

void rlx::generateMatmul(CPUBuilder &b, const Contraction &contraction) {
  MatmulGenerator(b, contraction).generate();
}
