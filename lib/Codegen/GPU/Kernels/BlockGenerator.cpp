// A product by weights of 4 or 8 bits that have a scale for each block. They
// are read as they are stored, and decoded in registers.

#include "Generators.h"
#include "TileProduct.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::rlx;
using exec::BlockMatmulOp;
using Values = GPUBuilder::Values;

static constexpr int64_t kWidth = BlockMatmulOp::kWidth,
                         kDepth = BlockMatmulOp::kDepth;
static constexpr int64_t kTile = 64;

namespace {

struct PanelSchedule {
  static PanelSchedule choose(GPUBuilder &b);
  void describe(ScheduleFields &fields, GPUBuilder &b) {
    fields.add("lone_rows", loneRows, 0, kTile);
    if (loneRows != 0)
      fields.addPowerOfTwo("team", team, b.getWarpSize() / kWidth,
                           kMaxThreads / kWidth);
  }

  /// Up to so many rows each stream the weights, with `team` threads for a sum.
  int64_t loneRows = 0, team = 0;
};

class BlockGenerator {
public:
  explicit BlockGenerator(GPUBuilder &b)
      : b(b), op(cast<BlockMatmulOp>(b.getKernel().root)),
        input(b.getView(op.getInput())), weights(b.getView(op.getWeights())),
        scales(b.getView(op.getScales())), rowSizes(b.getView(op).sizes),
        numColumns(rowSizes.pop_back_val()), depth(input.sizes.back()),
        codesPerWord(op.getCodesPerWord()) {}

  Index getNumRows() const { return product(rowSizes); }
  Index getDepth() const { return depth; }
  void generateLoneRows(int64_t team);
  void generateTiles();

private:
  Value loadCodes(Index column, Index first, int64_t count);
  Value loadScale(Index column, Index first) {
    return b.loadWide(scales.at(
        {column / kWidth, first / (depth / scales.sizes[1]), column % kWidth}));
  }
  Value toFloats(Value integers, int64_t count) {
    return arith::SIToFPOp::create(b, b.getVectorType(b.getF32Type(), count),
                                   integers);
  }
  void finish(Index row, Index column, int64_t count, Value sums);

  GPUBuilder &b;
  BlockMatmulOp op;
  View input, weights, scales;
  Shape rowSizes;
  Index numColumns, depth;
  int64_t codesPerWord;
};

} // namespace

/// As `i32`. They start at a multiple of `count`, and are all in one pair of
/// words.
Value BlockGenerator::loadCodes(Index column, Index first, int64_t count) {
  int64_t perPair = 2 * codesPerWord, bits = 16 / codesPerWord;
  Type i32 = b.getI32Type();
  Value both = LLVM::BitcastOp::create(
      b, i32,
      b.load(weights.at({column / kWidth, first / perPair, column % kWidth, 0}),
             1, {2}));
  auto getShift = [&](Index amount) {
    return b.createOrFold<arith::IndexCastOp>(i32, amount.materialize(b));
  };
  Index skipped = count == perPair ? 0 : first % perPair / 2;
  return b.pack(count, [&](int64_t i) -> Value {
    Index lowest = (skipped + i / 2) * bits + i % 2 * 16;
    Value high = arith::ShLIOp::create(b, both, getShift(32 - bits - lowest));
    return arith::ShRSIOp::create(b, high, getShift(32 - bits));
  });
}

void BlockGenerator::finish(Index row, Index column, int64_t count,
                            Value sums) {
  Shape position = b.delinearize(row, rowSizes);
  position.push_back(column);
  Epilogue(b, op, llvm::to_vector(llvm::seq<int64_t>(position.size())))
      .finish(position, rowSizes.size(), {count}, sums);
}

/// A block takes one row through one panel.
void BlockGenerator::generateLoneRows(int64_t team) {
  b.setBlockThreads(team * kWidth);
  Index panels = weights.sizes[0];
  int64_t perPair = 2 * codesPerWord;
  b.launch(getNumRows() * panels, [&](Index block) {
    Index row = block / panels, member = b.getThread() / kWidth,
          column = block % panels * kWidth + b.getThread() % kWidth;
    auto addChunk = [&](Index chunk, ValueRange before) {
      Value sums = b.getZero(b.getI32Type(), perPair);
      for (int64_t k = 0; k < kDepth; k += perPair) {
        Index first = chunk * kDepth + k;
        Value words = arith::ExtSIOp::create(
            b, sums.getType(),
            b.load(input.advancedBy(row * depth + first), 1, {perPair}));
        sums = b.multiplyAdd(words, loadCodes(column, first, perPair), sums);
      }
      Value sum = toFloats(b.addLanes(sums), 1);
      return Values{
          b.multiplyAdd(sum, loadScale(column, chunk * kDepth), before[0])};
    };
    Values sums = b.addOverTeam(b.loop(member, depth / kDepth, team,
                                       b.getZero(b.getF32Type(), 1), addChunk),
                                team, kWidth);
    b.ifLess(member, clampTo(numColumns - column, 1),
             [&] { finish(row, column, 1, sums[0]); });
  });
}

/// Both factors become floats on their way to shared memory.
void BlockGenerator::generateTiles() {
  b.setBlockThreads(kUsualThreads);
  std::unique_ptr<MatrixUnit> unit =
      b.getMatrixUnit(b.getF32Type(), b.getF32Type());
  Index numRows = getNumRows(), across = ceilDiv(numColumns, kTile);
  b.launch(ceilDiv(numRows, kTile) * across, [&](Index block) {
    Index top = block / across * kTile, left = block % across * kTile;
    Factor rows{input, {numRows}, {depth}, {depth}, {1}, top},
        columns{weights, {numColumns}, {0}, {depth}, {1}, left};
    rows.convert = std::bind_front(&BlockGenerator::toFloats, this);
    columns.compute = [&](Index line, Index first, int64_t count) -> Value {
      Index column = min(left + line, numColumns - 1);
      Value codes = toFloats(loadCodes(column, first, count), count);
      return arith::MulFOp::create(
          b, codes, b.broadcast(loadScale(column, first), count));
    };
    TileProduct tile(b, *unit, kTile, kTile);
    int64_t run = getKnownDivisor(numColumns, 4);
    tile.drain(tile.multiply(rows, columns), numRows - top, numColumns - left,
               run, [&](Index row, Index column, Value sums) {
                 finish(top + row, left + column, run, sums);
               });
  });
}

PanelSchedule PanelSchedule::choose(GPUBuilder &b) {
  constexpr int64_t fewRows = 8, fewest = 4;
  BlockGenerator generator(b);
  return {generator.getNumRows().getStaticOr(1) <= fewRows ? fewRows : 0,
          std::clamp<int64_t>(llvm::bit_floor<uint64_t>(
                                  generator.getDepth().getStatic() / kDepth),
                              fewest, kMaxThreads / kWidth)};
}

static void generateBlocks(GPUBuilder &b, const PanelSchedule &schedule) {
  BlockGenerator generator(b);
  if (schedule.loneRows == 0)
    return generator.generateTiles();
  b.ifLess(
      schedule.loneRows, generator.getNumRows(),
      [&] { generator.generateTiles(); },
      [&] { generator.generateLoneRows(schedule.team); });
}

void rlx::addBlockKernel(GPUKernels &kinds) {
  kinds.add(GPUKernels::getKind<BlockMatmulOp>(), generateBlocks);
}
