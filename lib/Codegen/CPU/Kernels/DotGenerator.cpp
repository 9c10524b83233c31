// A product of a few rows by a matrix that is contiguous along the depth, as
// the weights of PyTorch's linear layers are. Packing that matrix would take as
// long as multiplying it. So the lanes run along the depth, where both operands
// are read as they lie, and each sum's lanes are added up at the end.
//
// A work item is a panel of columns. A group of those stays in the first-level
// cache while all the rows pass by.

#include "ProductGenerator.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = KernelBuilder::Values;

/// With 32 vector registers a tile has 3 by 8 sums, and with 16 it has 3 by 4.
static constexpr int64_t kTileRows = 3, kRegistersPerColumn = 4;
static constexpr int64_t kPanelVectors = 2;

namespace {

class DotGenerator : ProductGenerator {
public:
  explicit DotGenerator(CPUBuilder &b)
      : ProductGenerator(b), numRows(product(rowSizes)),
        depth(nest.loopSizes[c.depthLoop]),
        group(std::min(b.getTarget().numVectorRegisters / kRegistersPerColumn,
                       lanes)),
        width(kPanelVectors * lanes), sums(View::dense(nullptr, sumType, {})) {}

  Index getNumRows() const { return numRows; }
  void generate();

private:
  /// A column of a tile, from the first depth of a block on.
  struct Column {
    View view;
    Index index;
  };

  void emitGroup(Shape position, Index column, Index numColumns);
  Values emitTile(const Shape &position, ArrayRef<Column> columns, Index row,
                  int64_t height, Index length,
                  function_ref<void(Index)> prefetch);
  Values addLanes(ArrayRef<Value> vectors);

  Index numRows, depth;
  /// The columns of a tile, and of a panel.
  int64_t group, width;
  Blocks depths;
  View sums;
};

} // namespace

void DotGenerator::generate() {
  int64_t groupBytes = b.getTarget().l1Bytes / 2;
  int64_t maxDepth =
      groupBytes / group / exec::getElementSize(getColumnAccess().elementType);
  depths = Blocks::divide(depth, ceilDiv(depth, maxDepth), lanes);
  Blocks panels(nest.loopSizes[c.columnLoop], width);
  Shape grid;
  for (unsigned loop : c.batchLoops)
    grid.push_back(nest.loopSizes[loop]);
  grid.push_back(panels.count);

  Index cycles = max(numRows, kTileRows) * depth * kPanelVectors / 2;
  b.parallelFor(
      product(grid), cycles, numRows * width * exec::getElementSize(sumType),
      [&](Index item) {
        Shape coordinates = b.delinearize(item, grid),
              position(nest.loopSizes.size(), 0);
        Index panel = coordinates.pop_back_val(),
              numColumns = panels.getLength(panel);
        for (auto [loop, index] : llvm::zip_equal(c.batchLoops, coordinates))
          position[loop] = index;
        position[c.columnLoop] = panel * width;
        b.loop(0, numColumns, group,
               [&](Index column) { emitGroup(position, column, numColumns); });
        finishRows(position, 0, numRows, numColumns, sums, width);
      });
}

void DotGenerator::emitGroup(Shape position, Index column, Index numColumns) {
  const View &matrix = getColumnAccess();
  Index spacing = matrix.strides[c.columnLoop];
  View first = matrix.at(position).advancedBy(column * spacing);
  // The tiles share the work of fetching the next group, which follows this
  // one.
  int64_t line = b.getTarget().cacheLineBytes,
          elementSize = exec::getElementSize(matrix.elementType);
  Index numTiles = max(ceilDiv(numRows, kTileRows), 1),
        bytesPerStep = ceilDiv(group * lanes * elementSize, numTiles);

  b.loop(0, depths.count, 1, [&](Index block) {
    Index start = position[c.depthLoop] = block * depths.size,
          length = depths.getLength(block);
    // A group that is short repeats its last column.
    bool isWhole = (nest.loopSizes[c.columnLoop] % group).is(0);
    SmallVector<Column, 0> columns;
    for (int64_t i : llvm::seq(group)) {
      Index within = isWhole ? i : min(i, numColumns - column - 1);
      columns.push_back({first.advancedBy(within * spacing + start),
                         position[c.columnLoop] + column + within});
    }

    auto emit = [&](Index row, int64_t height) {
      Index firstStep = (start * numTiles + row / kTileRows * length) / lanes;
      auto prefetch = [&](Index step) {
        for (int64_t bytes = 0; spacing.isSameAs(depth) &&
                                bytes < bytesPerStep.getStaticOr(2 * line);
             bytes += line)
          b.prefetch(first.advancedBy(group * spacing),
                     (firstStep + step) * bytesPerStep + bytes);
      };
      Shape corner = position;
      corner[c.columnLoop] = corner[c.columnLoop] + column;
      claimRows(corner, row, height, group);
      Values totals =
          emitTile(position, columns, row, height, length, prefetch);
      auto store = [&](bool adds) {
        for (auto [i, total] : llvm::enumerate(totals)) {
          View place = sums.advancedBy((row + i) * width + column);
          b.store(adds ? b.add(b.load(place, 1, {group}), total) : total, place,
                  1, {group});
        }
      };
      b.ifLess(0, block, [&] { store(true); }, [&] { store(false); });
    };
    Index rest = numRows % kTileRows, full = numRows - rest;
    b.loop(0, full, kTileRows, [&](Index row) { emit(row, kTileRows); });
    if (!rest.isStatic())
      b.loop(full, numRows, 1, [&](Index row) { emit(row, 1); });
    else if (!rest.is(0))
      emit(full, rest.getStatic());
  });
}

/// For each row, a vector of its sums with the group's columns.
Values DotGenerator::emitTile(const Shape &position, ArrayRef<Column> columns,
                              Index row, int64_t height, Index length,
                              function_ref<void(Index)> prefetch) {
  SmallVector<View, 0> rows;
  for (int64_t i : llvm::seq(height))
    rows.push_back(getRowAccess().at(atRow(position, row + i)));
  auto emitStep = [&](Index k, Lanes active, ValueRange before) {
    prefetch(k / lanes);
    Values factors, after(before);
    for (const View &view : rows)
      factors.push_back(
          applyCasts(b.load(view.advancedBy(k), 1, active), 1 - c.columnInput));
    Shape at = position;
    at[c.depthLoop] = at[c.depthLoop] + k;
    for (auto [j, column] : llvm::enumerate(columns)) {
      at[c.columnLoop] = column.index;
      Value loaded = b.load(column.view.advancedBy(k), 1, active);
      Value vector = applyCasts(prologue.apply(at, c.depthLoop, active, loaded),
                                c.columnInput);
      for (auto [i, factor] : llvm::enumerate(factors))
        after[i * group + j] =
            multiplyAdd(factor, vector, after[i * group + j]);
    }
    return after;
  };
  b.freeVectorRegisters();
  Values zeros(height * group, b.getZero(sumType, lanes));
  if (!(depth % lanes).is(0))
    return addLanes(b.forEachVector(0, length, lanes, zeros, emitStep));
  return addLanes(
      b.loop(0, length, lanes, zeros, [&](Index k, ValueRange before) {
        return emitStep(k, {lanes}, before);
      }));
}

Values DotGenerator::addLanes(ArrayRef<Value> vectors) {
  Values totals;
  for (; !vectors.empty(); vectors = vectors.drop_front(group))
    totals.push_back(b.addLanes(vectors.take_front(group)));
  return totals;
}

void rlx::generateDotsOr(CPUBuilder &b, int64_t maxRows,
                         function_ref<void()> otherwise) {
  if (maxRows == 0)
    return otherwise();
  DotGenerator dots(b);
  b.ifLess(maxRows, dots.getNumRows(), otherwise, [&] { dots.generate(); });
}
