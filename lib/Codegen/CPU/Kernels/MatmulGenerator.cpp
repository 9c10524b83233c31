// A work item is one block of rows times one panel of columns. It takes the
// depth a block at a time, so that this much of the panel stays in cache while
// each register tile of the rows passes over it. The row operand is read where
// it is, one broadcast at a time, so any layout of it will do.
//
// The depth is counted in steps of the tile. A step can be a group of narrow
// elements, which a panel holds as one word.

#include "Generators.h"
#include "ProductGenerator.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = KernelBuilder::Values;

static constexpr int64_t kUnroll = kMatmulUnroll;

namespace {

class MatmulGenerator : ProductGenerator {
public:
  MatmulGenerator(CPUBuilder &b, const MatmulSchedule &schedule);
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
    /// Whether the group's own instruction may be used on the panel.
    Index isSafe = 1;
  };

  /// Asks for some lines, at each unrolled step of a tile.
  using Prefetch = std::function<void(Index step)>;
  /// The rows of a tile, at a position of the other loops.
  using GetRows = function_ref<SmallVector<View, 0>(const Shape &position)>;

  void emitItem(Index item);
  View getPanel(const Block &block, Index panelIndex, Index tap);
  void emitTiles(const Block &block);
  Prefetch getPrefetch(const Block &block, Index tileIndex);
  void emitTile(const Block &block, Index row, Index validRows, int64_t height);
  void emitSums(const Block &block, Index row, int64_t height, GetRows getRows,
                std::optional<DepthGroup> group);
  /// A step's factor for a row of the tile.
  using GetFactor = function_ref<DepthGroup::Parts(size_t row)>;
  Values emitStep(const std::optional<DepthGroup> &group, const Block &block,
                  ArrayRef<View> rows, Index k, ValueRange sums,
                  GetFactor getFactor = nullptr);
  Values emitSteps(const std::optional<DepthGroup> &group, const Block &block,
                   ArrayRef<View> rows, Index first, ValueRange sums);
  Index checkPanel(const Block &block);

  void moveToTap(Shape &position, Index tap) {
    for (auto [loop, index] :
         llvm::zip_equal(c.tapLoops, b.delinearize(tap, tapSizes)))
      position[loop] = index;
  }
  View getSums(Index row) {
    return sums.advancedBy(numDepthBlocks.is(1) ? 0 : row * width);
  }

  MatmulTile tile;
  int64_t width, maxDepth;
  Blocks rows, columns, depths;
  Shape grid, tapSizes;
  /// How many taps are packed together with each block of the depth.
  int64_t innerTaps = 1;
  /// How many taps a tile sums before it stores its registers.
  int64_t tileTaps = 1;
  /// How many blocks of the depth are fetched from memory together.
  int64_t blocksPerFetch;
  /// Those of all the taps.
  Index numDepthBlocks;
  /// The whole column operand, if it was packed at load.
  std::optional<View> packed;
  /// In scratch memory: the sums so far, and the block that has been packed.
  View sums, packedBlock;
  Index scratchBytes;
};

} // namespace

MatmulGenerator::MatmulGenerator(CPUBuilder &b, const MatmulSchedule &schedule)
    : ProductGenerator(b), tile(schedule.tile), width(tile.getWidth()),
      maxDepth(schedule.depthBlock), blocksPerFetch(schedule.blocksPerFetch) {
  if (auto unpack = c.getColumnInput().get().getDefiningOp<linalg::UnPackOp>())
    packed = b.getView(unpack.getSource());
  else if (!tile.group)
    innerTaps = countInnerTaps(*this);
  if (packed && tile.group) {
    packed = b.viewAsWords(*packed, tile.group->getWordType(b));
    packed->strides.pop_back();
  }

  for (unsigned loop : c.tapLoops)
    tapSizes.push_back(nest.loopSizes[loop]);
  Type columnType = tile.group ? tile.group->getWordType(b)
                               : getElementTypeOrSelf(c.getColumnInput().get());
  int64_t panelRowBytes = width * exec::getElementSize(columnType);
  Index numRows = product(rowSizes),
        depth = nest.loopSizes[c.depthLoop] / tile.getStep();
  Index rowBlocks = countRowBlocks(numRows, schedule.rowBlock, schedule.cores);
  // Few blocks have to be even, and many had better be whole tiles.
  bool isFew = rowBlocks.getStaticOr(INT64_MAX) <= b.getTarget().numCores;
  rows = Blocks::divide(numRows, rowBlocks, isFew ? 1 : tile.rows);
  columns = Blocks(nest.loopSizes[c.columnLoop], width);
  // Packing transposes whole squares of vectors.
  int64_t multiple =
      packed || maxDepth < lanes ? kUnroll : std::max(lanes, kUnroll);
  depths = Blocks::divide(depth, ceilDiv(depth, maxDepth), multiple);
  // With no depth at all there are still zeros to write.
  depths.count = max(depths.count, 1);
  if (depths.count.isStatic())
    blocksPerFetch =
        ceilDiv(depths.count, ceilDiv(depths.count, blocksPerFetch))
            .getStatic();
  numDepthBlocks = product(tapSizes) * depths.count;
  // A window of few channels is one block, since each tap alone is too short.
  if (packed && depths.count.is(1) &&
      !(tile.group && tile.group->flushesSubnormals()) &&
      (numDepthBlocks * depth).getStaticOr(INT64_MAX) <= maxDepth &&
      numDepthBlocks.getStaticOr(0) > 1)
    tileTaps = std::exchange(numDepthBlocks, 1).getStatic();

  for (unsigned loop : c.batchLoops)
    grid.push_back(nest.loopSizes[loop]);
  // A thread gets a run of items.
  grid.insert(packed ? grid.begin() : grid.end(), rows.count);
  grid.push_back(columns.count);

  sums = View::dense(nullptr, sumType, {});
  packedBlock = View::dense(nullptr, columnType, {});
  packedBlock.scratchOffset =
      (numDepthBlocks.is(1) ? 1 : ceilDiv(rows.size, tile.rows)) * tile.rows *
      width * exec::getElementSize(sumType);
  scratchBytes = packedBlock.scratchOffset +
                 (packed ? 0 : depths.size * innerTaps * panelRowBytes);
}

void MatmulGenerator::generate() {
  Index cycles = max(rows.size, MatmulTile::kRowsPerFetch) * numDepthBlocks *
                 tileTaps * (depths.size + kUnroll) * tile.vectors / 2;
  b.parallelFor(product(grid), cycles, scratchBytes,
                [&](Index item) { emitItem(item); });
}

void MatmulGenerator::emitItem(Index item) {
  Shape coordinates = b.delinearize(item, grid);
  Index panelIndex = coordinates.pop_back_val();
  Index *rowPlace = packed ? coordinates.begin() : &coordinates.back();
  Index rowBlock = *rowPlace;
  coordinates.erase(rowPlace);
  Block block{Shape(nest.loopSizes.size(), 0), rowBlock * rows.size,
              rows.getLength(rowBlock), columns.getLength(panelIndex)};
  for (auto [loop, index] : llvm::zip_equal(c.batchLoops, coordinates))
    block.position[loop] = index;
  block.position[c.columnLoop] = panelIndex * width;

  b.loop(0, numDepthBlocks, 1, [&](Index depthBlock) {
    Index tap = innerTaps == 1 ? depthBlock / depths.count
                               : depthBlock % innerTaps,
          withinTap = innerTaps == 1 ? depthBlock % depths.count
                                     : depthBlock / innerTaps;
    moveToTap(block.position, tap);
    block.depthBlock = depthBlock;
    block.depth = depths.getLength(withinTap);
    block.position[c.depthLoop] = withinTap * depths.size * tile.getStep();
    block.panel = getPanel(block, panelIndex, tap);
    if (tile.group && tile.group->flushesSubnormals())
      block.isSafe = checkPanel(block);
    emitTiles(block);
  });
}

Index MatmulGenerator::checkPanel(const Block &block) {
  // For fewer, looking at the panel would take as long as the products save.
  constexpr int64_t minRows = 8;
  if (rows.size.getStaticOr(minRows) < minRows)
    return 0;
  Index length = block.depth * lanes;
  SmallVector<View, 0> runs;
  for (int64_t i : llvm::seq(tile.vectors))
    runs.push_back(block.panel.advancedBy(length * i));
  return b.wrap(b.ifLess(
      block.numRows, minRows, b.getIndexType(),
      [&] { return Values{Index(0).materialize(b)}; },
      [&] {
        return Values{DepthGroup::isSafe(b, runs, length).materialize(b)};
      })[0]);
}

View MatmulGenerator::getPanel(const Block &block, Index panelIndex,
                               Index tap) {
  if (packed) {
    Shape position;
    for (unsigned loop : c.batchLoops)
      position.push_back(block.position[loop]);
    position.push_back(panelIndex);
    for (unsigned loop : c.tapLoops)
      position.push_back(block.position[loop]);
    position.append({block.position[c.depthLoop] / tile.getStep(), 0});
    return packed->at(position);
  }
  View matrix = getColumnAccess().at(block.position);
  matrix.strides = {innerTaps == 1 ? matrix.strides[c.depthLoop] : 1,
                    matrix.strides[c.columnLoop]};
  Index innerTap = innerTaps == 1 ? 0 : tap;
  auto convert = [&](Value loaded, Index row, Index column, int64_t axis,
                     Lanes active) {
    Shape position = block.position;
    position[c.depthLoop] = position[c.depthLoop] + row;
    position[c.columnLoop] = position[c.columnLoop] + column;
    return prologue.apply(position, axis == 0 ? c.depthLoop : c.columnLoop,
                          active, loaded);
  };
  b.ifLess(innerTap, 1, [&] {
    packPanel(b, matrix, block.depth * innerTaps, block.numColumns, packedBlock,
              width, c.prologue ? ConvertVector(convert) : nullptr);
  });
  return packedBlock.advancedBy(innerTap * width);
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
    if (!packed)
      b.ifLess(numDepthBlocks - 2, block.depthBlock, [&] {
        claimRows(block.position, block.firstRow + row, validRows, width);
      });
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
    b.ifLess(numDepthBlocks - 2, block.depthBlock, [&] {
      finishRows(block.position, block.firstRow + row, validRows,
                 block.numColumns, getSums(row), width);
    });
  });
}

/// The tiles of a block share the work of fetching the column operand's next
/// block, which hides the time that it takes to come from memory.
MatmulGenerator::Prefetch MatmulGenerator::getPrefetch(const Block &block,
                                                       Index tileIndex) {
  int64_t line = b.getTarget().cacheLineBytes;
  const View &matrix = getColumnAccess();
  int64_t elementSize = exec::getElementSize(matrix.elementType);
  int64_t rowBytes = width * elementSize * tile.getStep();
  Index numTiles = ceilDiv(rows.size, tile.rows), steps = block.depth / kUnroll;
  if (numTiles.is(1))
    return [](Index) {};
  if (packed) {
    Index stride = ceilDiv(kUnroll * rowBytes, numTiles),
          offset = tileTaps * block.depth * rowBytes +
                   tileIndex * tileTaps * steps * stride;
    return [=, this](Index step) {
      for (int64_t bytes = 0; bytes < stride.getStaticOr(line); bytes += line)
        b.prefetch(block.panel, offset + step * stride + bytes);
    };
  }

  // The next fetch is further down the panel, or at the top of the next one.
  Index current = block.depthBlock / innerTaps,
        fetchesPerTap = ceilDiv(depths.count, blocksPerFetch),
        fetchesPerPanel =
            fetchesPerTap * (innerTaps == 1 ? product(tapSizes) : 1);
  Index nextFetch = current / depths.count * fetchesPerTap +
                    current % depths.count / blocksPerFetch + 1;
  Shape next = block.position;
  moveToTap(next, nextFetch % fetchesPerPanel / fetchesPerTap);
  next[c.depthLoop] =
      nextFetch % fetchesPerTap * blocksPerFetch * depths.size * tile.getStep();
  next[c.columnLoop] = next[c.columnLoop] + nextFetch / fetchesPerPanel * width;
  // A fetch lasts for several passes over the rows: for its taps, or for its
  // blocks.
  int64_t numPasses = innerTaps * blocksPerFetch;
  Index pass =
      block.depthBlock % innerTaps + current % depths.count % blocksPerFetch;

  // It is runs of memory, along the columns or along the depth. Its lines are
  // dealt out evenly to all the steps until then, in fractions of a line.
  constexpr int64_t whole = 256, maxPerStep = 16;
  bool runsAlongColumns = matrix.strides[c.columnLoop].is(1);
  int64_t depth =
              depths.size.getStaticOr(maxDepth) * numPasses * tile.getStep(),
          numRuns = runsAlongColumns ? depth : width,
          linesPerRun = llvm::divideCeilSigned(
              (runsAlongColumns ? width : depth) * elementSize, line);
  Index spacing =
      matrix.strides[runsAlongColumns ? c.depthLoop : c.columnLoop] *
      elementSize;
  Index perStep =
      ceilDiv(numRuns * linesPerRun * whole,
              max(numTiles * numPasses * (depths.size / kUnroll), 1));
  Index firstStep = (pass * numTiles + tileIndex) * steps;
  int64_t count = std::min(ceilDiv(perStep, whole).getStaticOr(2), maxPerStep);
  return [=, this, start = matrix.at(next)](Index step) {
    Index first = (firstStep + step) * perStep / whole;
    for (int64_t i : llvm::seq(count))
      b.prefetch(start, (first + i) / linesPerRun * spacing +
                            (first + i) % linesPerRun * line);
  };
}

Values MatmulGenerator::emitStep(const std::optional<DepthGroup> &group,
                                 const Block &block, ArrayRef<View> rowViews,
                                 Index k, ValueRange before,
                                 GetFactor getFactor) {
  if (group) {
    SmallVector<View, 0> words;
    for (const View &row : rowViews)
      words.push_back(row.advancedBy(k));
    return group->takeStep(b, words, block.panel.advancedBy(k * width), width,
                           before, getFactor);
  }
  Lanes all{lanes};
  Values panelRow, after;
  for (int64_t column = 0; column < width; column += tile.lanes)
    panelRow.push_back(applyCasts(
        b.load(block.panel.advancedBy(k * (innerTaps * width) + column), 1,
               all),
        c.columnInput));
  for (auto [i, row] : llvm::enumerate(rowViews)) {
    Value factor =
        getFactor
            ? getFactor(i).front()
            : applyCasts(
                  b.load(row.advancedBy(k * row.strides[c.depthLoop]), 0, all),
                  1 - c.columnInput);
    for (Value vector : panelRow)
      after.push_back(multiplyAdd(factor, vector, before[after.size()]));
  }
  return after;
}

/// The unrolled steps from `first` on. Where a lane can be a factor, one load
/// of each row serves as many steps as it has lanes.
Values MatmulGenerator::emitSteps(const std::optional<DepthGroup> &group,
                                  const Block &block, ArrayRef<View> rowViews,
                                  Index first, ValueRange before) {
  bool usesLanes = b.getTarget().multipliesByLane() && kUnroll % lanes == 0 &&
                   getRowAccess().strides[c.depthLoop].is(1);
  SmallVector<DepthGroup::Parts> runs(rowViews.size());
  Values sums(before);
  for (int64_t i : llvm::seq(kUnroll)) {
    auto getLane = [&](size_t row) {
      if (i % lanes == 0) {
        Value run = b.load(rowViews[row].advancedBy(first + i), 1, {lanes});
        runs[row] = group
                        ? group->split(b, run, /*isRow=*/true)
                        : DepthGroup::Parts{applyCasts(run, 1 - c.columnInput)};
      }
      DepthGroup::Parts parts = runs[row];
      for (Value &part : parts)
        part = b.spreadLane(part, i % lanes, sumType.getIntOrFloatBitWidth());
      return parts;
    };
    // A run is two steps, and a factor is one step of two rows.
    auto getPair = [&](size_t row) {
      size_t next = std::min(row + 1, runs.size() - 1);
      if (i % 2 == 0)
        for (size_t own : {row, next})
          runs[own] = {b.load(rowViews[own].advancedBy(first + i), 1, {2})};
      return group->split(
          b,
          vector::ShuffleOp::create(b, runs[row][0], runs[next][0],
                                    ArrayRef<int64_t>{i % 2, i % 2 + 2}),
          /*isRow=*/true);
    };
    GetFactor getFactor =
        group && group->isMatrix() ? GetFactor(getPair) : GetFactor(getLane);
    sums = emitStep(group, block, rowViews, first + i, sums,
                    usesLanes ? getFactor : nullptr);
  }
  return sums;
}

void MatmulGenerator::emitTile(const Block &block, Index row, Index validRows,
                               int64_t height) {
  auto getRows = [&](const Shape &position) {
    SmallVector<View, 0> views;
    for (int64_t i : llvm::seq(height)) {
      View view = getRowAccess().at(
          atRow(position, block.firstRow + row + min(i, validRows - 1)));
      views.push_back(
          tile.group ? b.viewAsWords(view, tile.group->getWordType(b)) : view);
    }
    return views;
  };
  auto emitFast = [&] { emitSums(block, row, height, getRows, tile.group); };
  if (!tile.group || !tile.group->flushesSubnormals())
    return emitFast();
  Index length = block.depth * block.isSafe;
  Index isSafe = length.is(0)
                     ? 0
                     : DepthGroup::isSafe(b, getRows(block.position), length) *
                           block.isSafe;
  b.ifLess(0, isSafe, emitFast, [&] {
    emitSums(block, row, height, getRows, tile.group->getFallback());
  });
}

void MatmulGenerator::emitSums(const Block &block, Index row, int64_t height,
                               GetRows getRows,
                               std::optional<DepthGroup> group) {
  Prefetch prefetch = getPrefetch(block, row / tile.rows);
  auto emitTap = [&](Index tap, ValueRange start) {
    Block own = block;
    own.panel = block.panel.advancedBy(tap * block.depth * width);
    if (tileTaps != 1)
      moveToTap(own.position, tap);
    SmallVector<View, 0> ownRows = getRows(own.position);
    auto takeStep = [&](Index k, ValueRange before) {
      return emitStep(group, own, ownRows, k, before);
    };
    Index steps = block.depth / kUnroll;
    Values values =
        b.loop(0, steps, 1, start, [&](Index step, ValueRange before) {
          prefetch(tap * steps + step);
          return emitSteps(group, own, ownRows, step * kUnroll, before);
        });
    return (depths.extent % kUnroll).is(0)
               ? values
               : b.loop(steps * kUnroll, block.depth, 1, values, takeStep);
  };
  b.freeVectorRegisters();
  Values values =
      b.loop(0, tileTaps, 1, getZeros(group, height, tile.vectors), emitTap);
  if (group)
    values = group->arrange(b, values, height);

  // Each block of the depth is summed from zero, which limits rounding error.
  View tileSums = getSums(row);
  auto store = [&](bool adds) {
    for (auto [i, value] : llvm::enumerate(values)) {
      View place = tileSums.advancedBy(i * lanes);
      b.store(adds ? b.add(b.load(place, 1, {lanes}), value) : value, place, 1,
              {lanes});
    }
  };
  b.ifLess(0, block.depthBlock, [&] { store(true); }, [&] { store(false); });
}

static void generateMatmul(CPUBuilder &b, const MatmulSchedule &schedule) {
  auto generateTiles = [&] { MatmulGenerator(b, schedule).generate(); };
  if (schedule.packsAtLoad)
    generateRowOr(b, schedule, generateTiles);
  else
    generateDotsOr(b, schedule.dotRows, generateTiles);
}

void rlx::addMatmulKernel(CPUKernels &kinds) {
  kinds.add(Kernel::kContraction, generateMatmul);
}
