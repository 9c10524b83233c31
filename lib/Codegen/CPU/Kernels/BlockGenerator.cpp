// A product of 16-bit integers and weights of 8 or 4 bits. Each step of 32
// along the depth is summed as integers, and is then scaled and added as
// floats.
//
// A few rows each stream the weights, and unpack them in registers. For more, a
// work item unpacks some panels into scratch memory, and a block of rows passes
// over that in tiles. Both add in the same order, and so give the same bits.

#include "Generators.h"
#include "ProductGenerator.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;
using exec::BlockMatmulOp;
using Values = KernelBuilder::Values;

static constexpr int64_t kWidth = BlockMatmulOp::kWidth,
                         kPairsPerStep = BlockMatmulOp::kDepth / 2;

namespace {

struct BlockSchedule {
  static BlockSchedule choose(CPUBuilder &b);
  void describe(ScheduleFields &fields, CPUBuilder &b);

  /// Up to so many rows each stream the weights.
  int64_t loneRows = 0;
  int64_t tileRows = 0, tilePanels = 0;
  /// As for `countRowBlocks`.
  int64_t rowBlock = 0, cores = 0;
};

/// All its views are of `i32`, each of which is a pair of words.
class BlockGenerator {
public:
  BlockGenerator(CPUBuilder &b, BlockMatmulOp op);

  Index getNumRows() const { return product(ArrayRef(shape).drop_back()); }
  void generateStreams();
  void generateTiles(const BlockSchedule &schedule);

private:
  /// Gives the factors of `codesPerWord` pairs from one on, for a vector of
  /// columns.
  using GetColumns = function_ref<Values(Index pair, int64_t vector)>;

  View getCodes(Index panel) const {
    return weights.advancedBy(min(panel, numPanels - 1) * numPairs /
                              codesPerWord * kWidth);
  }
  Values unpack(const View &codes);
  void multiply(ArrayRef<View> rows, ArrayRef<Index> panels,
                GetColumns getColumns, function_ref<void(Index)> prefetch);
  void addScaled(ArrayRef<Value> products, ArrayRef<Index> panels, Index step);
  void finish(Index row, Index panel, const View &own);

  CPUBuilder &b;
  View input, weights, scales, sums = View::dense(nullptr, b.getF32Type(), {});
  Shape shape;
  Epilogue epilogue;
  /// The vectors are those of a panel, and the pairs those of the depth.
  int64_t lanes, numVectors, numPanels, numPairs, codesPerWord;
};

} // namespace

BlockGenerator::BlockGenerator(CPUBuilder &b, BlockMatmulOp op)
    : b(b), input(b.viewAsWords(b.getView(op.getInput()))),
      weights(b.viewAsWords(b.getView(op.getWeights()))),
      scales(b.getView(op.getScales())), shape(b.getView(op.getResult()).sizes),
      epilogue(b, op.getResult(),
               llvm::to_vector(llvm::seq(std::ssize(shape)))),
      lanes(b.getTarget().getLanes(b.getF32Type())), numVectors(kWidth / lanes),
      numPanels(op.getWeights().getType().getDimSize(0)),
      numPairs(op.getInput().getType().getShape().back() / 2),
      codesPerWord(op.getCodesPerWord()) {}

Values BlockGenerator::unpack(const View &codes) {
  Value words = viewAs(b, b.load(codes, 1, {lanes}), 16);
  int64_t bits = 16 / codesPerWord;
  auto splat = [&](int64_t shift) {
    return splatWords(b, words, static_cast<int16_t>(shift));
  };
  return llvm::map_to_vector(llvm::seq(codesPerWord), [&](int64_t i) -> Value {
    return arith::ShRSIOp::create(
        b, b.createOrFold<arith::ShLIOp>(words, splat(16 - bits * (i + 1))),
        splat(16 - bits));
  });
}

void BlockGenerator::addScaled(ArrayRef<Value> products, ArrayRef<Index> panels,
                               Index step) {
  Type floats = b.getVectorType(b.getF32Type(), lanes);
  Index block = step / (numPairs / kPairsPerStep / scales.sizes[1]);
  int64_t perRow = std::ssize(panels) * numVectors;
  for (int64_t vector : llvm::seq(perRow)) {
    Value scale =
        b.loadWide(scales.at({min(panels[vector / numVectors], numPanels - 1),
                              block, vector % numVectors * lanes}),
                   1, {lanes});
    for (int64_t i = vector; i < std::ssize(products); i += perRow) {
      View place = sums.advancedBy(i * lanes);
      Value sum = arith::SIToFPOp::create(b, floats, products[i]),
            before = b.load(place, 1, {lanes});
      b.store(b.getTarget().has("fma")
                  ? vector::FMAOp::create(b, sum, scale, before)
                  : b.add(arith::MulFOp::create(b, sum, scale), before),
              place, 1, {lanes});
    }
  }
}

/// Leaves in `sums` the columns of all `panels`, for one row after another.
void BlockGenerator::multiply(ArrayRef<View> rows, ArrayRef<Index> panels,
                              GetColumns getColumns,
                              function_ref<void(Index)> prefetch) {
  int64_t perRow = std::ssize(panels) * numVectors,
          count = std::ssize(rows) * perRow;
  auto addPairs = [&](Index first, ValueRange before) {
    Values after(before);
    auto loadRow = [&](const View &row, int64_t i) {
      return viewAs(b, b.load(row.advancedBy(first + i), 0, {lanes}), 16);
    };
    // Whichever factors are fewer stay in registers.
    if (rows.size() == 1) {
      Values factors =
          llvm::map_to_vector(llvm::seq(codesPerWord), [&](int64_t i) {
            return loadRow(rows.front(), i);
          });
      for (auto [vector, sum] : llvm::enumerate(after))
        for (auto [x, y] : llvm::zip_equal(factors, getColumns(first, vector)))
          sum = b.add(sum, multiplyWords(b, x, y));
      return after;
    }
    for (int64_t i : llvm::seq(codesPerWord)) {
      Values columns =
          llvm::map_to_vector(llvm::seq(perRow), [&](int64_t vector) {
            return getColumns(first, vector)[i];
          });
      Value *sum = after.begin();
      for (const View &row : rows)
        for (Value factor = loadRow(row, i); Value column : columns) {
          *sum = b.add(*sum, multiplyWords(b, factor, column));
          ++sum;
        }
    }
    return after;
  };

  for (int64_t i : llvm::seq(count))
    b.store(b.getZero(b.getF32Type(), lanes), sums.advancedBy(i * lanes), 1,
            {lanes});
  b.freeVectorRegisters();
  b.loop(0, numPairs / kPairsPerStep, 1, [&](Index step) {
    prefetch(step);
    // As a loop, or LLVM would reorder the sums until they spill.
    Values products =
        b.loop(0, kPairsPerStep, codesPerWord,
               Values(count, b.getZero(b.getI32Type(), lanes)),
               [&](Index pair, ValueRange before) {
                 return addPairs(step * kPairsPerStep + pair, before);
               });
    addScaled(products, panels, step);
  });
}

/// A panel past the end has no columns.
void BlockGenerator::finish(Index row, Index panel, const View &own) {
  Shape position = b.delinearize(row, ArrayRef(shape).drop_back());
  position.push_back(panel * kWidth);
  b.ifLess(panel, numPanels, [&] {
    b.forEachVector(0, Blocks(shape.back(), kWidth).getLength(panel), kWidth,
                    [&](Index, Lanes active) {
                      epilogue.finish(position, position.size() - 1, active,
                                      b.load(own, 1, {kWidth}));
                    });
  });
}

void BlockGenerator::generateStreams() {
  Streams streams(numPanels, numVectors, b.getTarget());
  int64_t stepBytes = kPairsPerStep / codesPerWord * kWidth * 4;
  auto emitRow = [&](Index item, Index row) {
    Shape panels;
    for (int64_t stream : llvm::seq(streams.count))
      panels.push_back(streams.getPanel(item, stream));
    auto getColumns = [&](Index pair, int64_t vector) {
      return unpack(getCodes(panels[vector / numVectors])
                        .advancedBy(pair * (kWidth / codesPerWord) +
                                    vector % numVectors * lanes));
    };
    multiply(
        input.advancedBy(row * numPairs), panels, getColumns, [&](Index step) {
          for (Index panel : panels) {
            for (int64_t bytes = 0; bytes < stepBytes;
                 bytes += b.getTarget().cacheLineBytes)
              b.prefetch(getCodes(panel),
                         step * stepBytes + Streams::kBytesAhead + bytes);
            b.prefetch(scales.at({panel, step, 0}), Streams::kBytesAhead / 4);
          }
        });
    b.loop(0, streams.count, 1, [&](Index stream) {
      finish(row, streams.getPanel(item, stream),
             sums.advancedBy(stream * kWidth));
    });
  };
  Index numRows = getNumRows();
  b.parallelFor(streams.numItems,
                numRows * numPairs * streams.count * numVectors * 2,
                streams.count * kWidth * sizeof(float), [&](Index item) {
                  b.loop(0, numRows, 1, [&](Index row) { emitRow(item, row); });
                });
}

void BlockGenerator::generateTiles(const BlockSchedule &schedule) {
  int64_t height = schedule.tileRows, count = schedule.tilePanels,
          width = count * kWidth,
          numGroups = llvm::divideCeilSigned(numPanels, count),
          stepBytes = kPairsPerStep / codesPerWord * kWidth * 4;
  Index numRows = getNumRows();
  Blocks rows = Blocks::divide(
      numRows, countRowBlocks(numRows, schedule.rowBlock, schedule.cores),
      height);
  View unpacked = View::dense(nullptr, b.getI32Type(), {numPairs, width});
  unpacked.scratchOffset = height * width * sizeof(float);

  auto getColumns = [&](Index pair, int64_t vector) {
    return llvm::map_to_vector(llvm::seq(codesPerWord), [&](int64_t i) {
      return viewAs(
          b, b.load(unpacked.at({pair + i, vector * lanes}), 1, {lanes}), 16);
    });
  };
  auto emitItem = [&](Index item) {
    Index block = item / numGroups, firstPanel = item % numGroups * count,
          length = rows.getLength(block);
    Shape panels;
    for (int64_t i : llvm::seq(count))
      panels.push_back(firstPanel + i);
    b.loop(0, numPairs, codesPerWord, [&](Index pair) {
      for (int64_t column = 0; column < width; column += lanes)
        for (auto [i, words] : llvm::enumerate(
                 unpack(getCodes(panels[column / kWidth])
                            .advancedBy(pair * (kWidth / codesPerWord) +
                                        column % kWidth))))
          b.store(viewAs(b, words, 32), unpacked.at({pair + i, column}), 1,
                  {lanes});
    });
    b.loop(0, length, height, [&](Index row) {
      // A tile that is short repeats its last row.
      Index first = block * rows.size + row, valid = min(length - row, height);
      SmallVector<View, 0> views;
      for (int64_t i : llvm::seq(height))
        views.push_back(
            input.advancedBy((first + min(i, valid - 1)) * numPairs));
      // The tiles take turns to fetch the next item's weights.
      multiply(views, panels, getColumns, [&](Index step) {
        b.prefetch(getCodes(firstPanel + count),
                   step * count * stepBytes + row / height *
                                                  b.getTarget().cacheLineBytes %
                                                  (count * stepBytes));
      });
      b.loop(0, valid * count, 1, [&](Index i) {
        finish(first + i / count, firstPanel + i % count,
               sums.advancedBy(i * kWidth));
      });
    });
  };
  b.parallelFor(rows.count * numGroups,
                rows.size * numPairs * count * numVectors / 2,
                unpacked.scratchOffset + numPairs * width * 4, emitItem);
}

BlockSchedule BlockSchedule::choose(CPUBuilder &b) {
  const CPUTarget &target = b.getTarget();
  auto op = cast<BlockMatmulOp>(b.getKernel().root);
  // Each broadcast should serve two products or more.
  int64_t lanes = target.getLanes(b.getF32Type()),
          panels = llvm::divideCeilSigned(2 * lanes, kWidth),
          vectors = panels * kWidth / lanes;
  int64_t rowBytes = op.getInput().getType().getShape().back() * 2;
  // For fewer rows, unpacking the weights would show.
  constexpr int64_t loneRows = 3, fewestRows = 64;
  return {loneRows,
          std::min((target.numVectorRegisters - 2) / vectors - 1,
                   MatmulTile::kMaxRows),
          panels, std::max(target.l2Bytes / 2 / rowBytes, fewestRows),
          target.numCores};
}

void BlockSchedule::describe(ScheduleFields &fields, CPUBuilder &b) {
  fields.add("lone_rows", loneRows, 0, 1 << 24);
  fields.add("tile_rows", tileRows, 1, MatmulTile::kMaxRows);
  fields.add("tile_panels", tilePanels, 1, 4);
  fields.add("row_block", rowBlock, 1, 1 << 24);
  fields.add("cores", cores, 1, 1024);
  fields.require(multipliesWords(b.getTarget()),
                 "the processor has no products of words");
}

static void generateBlocks(CPUBuilder &b, const BlockSchedule &schedule) {
  BlockGenerator generator(b, cast<BlockMatmulOp>(b.getKernel().root));
  b.ifLess(
      schedule.loneRows, generator.getNumRows(),
      [&] { generator.generateTiles(schedule); },
      [&] { generator.generateStreams(); });
}

void rlx::addBlockKernel(CPUKernels &kinds) {
  kinds.add(CPUKernels::getKind<BlockMatmulOp>(), generateBlocks);
}
