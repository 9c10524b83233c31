#include "TileProduct.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = GPUBuilder::Values;

static Index dot(ArrayRef<Index> position, ArrayRef<Index> strides) {
  Index offset = 0;
  for (auto [index, stride] : llvm::zip_equal(position, strides))
    offset = offset + index * stride;
  return offset;
}

TileLoader::TileLoader(GPUBuilder &b, const MatrixUnit &unit, Factor given,
                       int64_t numLines)
    : b(b), factor(std::move(given)), type(unit.layout.factorType),
      tileDepth(unit.layout.tileDepth),
      runsAlongDepth(factor.depthStrides.back().is(1) ||
                     !factor.lineStrides.back().is(1)),
      steps(factor.depthSizes) {
  steps.back() = ceilDiv(steps.back(), tileDepth);
  // A run is wholly inside the factor or wholly outside.
  int64_t runsPerThread = numLines * tileDepth / kBlockThreads;
  width = std::min(runsPerThread, kAccessBytes / exec::getElementSize(type));
  if (!runsAlongDepth)
    width = getKnownDivisor(factor.lineSizes.back(), width);
  else
    width = factor.depthStrides.back().is(1)
                ? getKnownDivisor(factor.depthSizes.back(), width)
                : 1;
  runsPerThread /= width;

  int64_t across = (runsAlongDepth ? tileDepth : numLines) / width;
  Index lastLine = product(factor.lineSizes) - (runsAlongDepth ? 1 : width);
  for (int64_t i : llvm::seq(runsPerThread)) {
    Index line = b.getThread() / across + i * kBlockThreads / across,
          depth = b.getThread() % across * width;
    if (!runsAlongDepth)
      std::swap(line, depth);
    Shape position =
        b.delinearize(min(factor.firstLine + line, lastLine), factor.lineSizes);
    slots.push_back(
        {line, depth,
         factor.view.advancedBy(dot(position, factor.lineStrides))});
  }
}

Values TileLoader::fetch(Index step) {
  Shape position = b.delinearize(step, steps);
  Index first = position.back() * tileDepth, depth = factor.depthSizes.back();
  bool isEven = getKnownDivisor(depth, tileDepth) == tileDepth;
  return llvm::map_to_vector(slots, [&](const Slot &slot) -> Value {
    Index k = first + slot.depth;
    position.back() = isEven ? k : min(k, depth - (runsAlongDepth ? width : 1));
    Value run = b.load(
        slot.source.advancedBy(dot(position, factor.depthStrides)), 1, {width});
    return isEven ? run
                  : arith::SelectOp::create(
                        b, b.isLess(k, depth), run,
                        b.getZero(factor.view.elementType, width));
  });
}

void TileLoader::put(ValueRange fetched, const View &tile) {
  for (auto [run, slot] : llvm::zip_equal(fetched, slots))
    b.store(factor.converted ? b.applyCasts(factor.converted, run, width) : run,
            tile.at({slot.line, slot.depth}),
            tile.strides[runsAlongDepth ? 1 : 0], {width});
}

TileProduct::TileProduct(GPUBuilder &b, const MatrixUnit &unit, int64_t rows,
                         int64_t columns)
    : b(b), unit(unit), rows(rows), columns(columns),
      share(unit.getShare(b.getThread() % b.getWarpSize())) {
  int64_t warps = kBlockThreads / b.getWarpSize();
  int64_t warpsAcross = std::min(warps / 2, columns / unit.layout.columns);
  bandRows = warps / warpsAcross * unit.layout.rows;
  bandColumns = warpsAcross * unit.layout.columns;

  Index warp = b.getThread() / b.getWarpSize();
  Index top = warp / warpsAcross * unit.layout.rows,
        left = warp % warpsAcross * unit.layout.columns;
  for (Index &row : share.rows)
    row = row + top;
  share.column = share.column + left;
  for (auto &[row, column] : share.sums)
    std::tie(row, column) = std::pair(row + top, column + left);
  for (int64_t i = 0; i < rows; i += bandRows)
    for (int64_t j = 0; j < columns; j += bandColumns)
      for (auto [row, column] : share.sums)
        positions.emplace_back(row + i, column + j);
}

Values TileProduct::getZeros() {
  return Values(positions.size(), b.getZero(unit.layout.sumType, 1));
}

View TileProduct::allocateTile(int64_t lines) {
  return b.allocateShared(unit.layout.factorType,
                          {lines, unit.layout.tileDepth}, unit.layout.pitch);
}

Values TileProduct::multiply(const View &rowTile, const View &columnTile,
                             ValueRange sums) {
  const MatrixUnit::Layout &layout = unit.layout;
  return b.loop(
      0, layout.tileDepth / layout.depth, 1, sums,
      [&](Index step, ValueRange before) {
        Index depth = step * layout.depth + share.depth;
        // The offset of a band comes last, and so ends up in the instruction.
        auto load = [&](const View &tile, Index line, int64_t band) {
          return b.load(tile.at({line, depth}).at({band, 0}), 1, {layout.run});
        };
        Values columnRuns, after;
        for (int64_t j = 0; j < columns; j += bandColumns)
          columnRuns.push_back(load(columnTile, share.column, j));
        for (int64_t i = 0; i < rows; i += bandRows) {
          Values rowRuns = llvm::map_to_vector(
              share.rows, [&](Index row) { return load(rowTile, row, i); });
          for (Value column : columnRuns)
            after.append(
                unit.multiply(b, rowRuns, column,
                              before.slice(after.size(), share.sums.size())));
        }
        return after;
      });
}

/// While one pair of tiles is multiplied, the next is on its way to the other.
Values TileProduct::multiply(const Factor &rowFactor,
                             const Factor &columnFactor) {
  TileLoader rowLoader(b, unit, rowFactor, rows),
      columnLoader(b, unit, columnFactor, columns);
  View tiles = allocateTile(2 * (rows + columns));
  auto getTile = [&](Index step, int64_t firstLine) {
    return tiles.at({step % 2 * (rows + columns) + firstLine, 0});
  };
  auto load = [&](Index step, Index place, function_ref<void()> meanwhile) {
    Values rowRuns = rowLoader.fetch(step),
           columnRuns = columnLoader.fetch(step);
    meanwhile();
    rowLoader.put(rowRuns, getTile(place, 0));
    columnLoader.put(columnRuns, getTile(place, rows));
    b.barrier();
  };

  Index steps = rowLoader.getNumSteps();
  b.ifLess(0, steps, [&] { load(0, 0, [] {}); });
  Values sums =
      b.loop(0, steps, 1, getZeros(), [&](Index step, ValueRange before) {
        Values after;
        auto compute = [&] {
          after = multiply(getTile(step, 0), getTile(step, rows), before);
        };
        // The last step fetches itself again, which needs no branch.
        load(min(step + 1, steps - 1), step + 1, compute);
        return after;
      });
  b.freeShared(tiles);
  return sums;
}

void TileProduct::drain(ValueRange sums, Index numRows, Index numColumns,
                        int64_t width,
                        function_ref<void(Index, Index, Value)> take) {
  // No more than this fits in the shared memory that every chip has.
  int64_t height = std::min<int64_t>(rows, 64), runs = columns / width;
  Type type = unit.layout.sumType;
  View part =
      b.allocateShared(type, {height, columns},
                       columns + kAccessBytes / exec::getElementSize(type));
  size_t count = sums.size() * height / rows;
  for (int64_t top = 0; top < rows; top += height) {
    for (auto [sum, position] :
         llvm::zip(sums.slice(top / height * count, count), positions))
      b.store(sum, part.at({position.first, position.second}));
    b.barrier();
    b.loop(b.getThread(), clampTo(numRows - top, height) * runs, kBlockThreads,
           [&](Index item) {
             Index row = item / runs, column = item % runs * width;
             b.ifLess(column, numColumns, [&] {
               take(row + top, column,
                    b.load(part.at({row, column}), 1, {width}));
             });
           });
    b.barrier();
  }
  b.freeShared(part);
}
