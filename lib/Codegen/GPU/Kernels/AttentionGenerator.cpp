// A block takes some queries of one head through the keys, a tile at a time and
// with a running softmax. Only that tile's scores exist, in shared memory.

#include "AttentionHead.h"
#include "Generators.h"
#include "TileProduct.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = GPUBuilder::Values;

static constexpr int64_t kQueries = 64, kKeys = 32;
/// In the softmax so many threads share a query, each with a run of the keys.
static constexpr int64_t kTeam = kUsualThreads / kQueries, kRun = kKeys / kTeam;

namespace {

/// All the kernels are laid out for blocks of the usual size.
struct HeadSchedule {
  static HeadSchedule choose(GPUBuilder &b);
  void describe(ScheduleFields &fields, GPUBuilder &b);

  /// Up to so many queries each have `splits` blocks, which share the keys.
  int64_t loneQueries = 0, splits = 1;
  bool usesGroups = false;
  /// Without those, a block makes so many of the result's channels. Wider
  /// values are cut up, and each block computes the scores again.
  int64_t channels = 0;
};

class AttentionBlock : AttentionHead {
public:
  /// `width` of the result's channels are made.
  AttentionBlock(const AttentionHead &head, Index firstQuery, int64_t width);

  void emit(Index firstChannel);

private:
  Values updateSoftmax(Index firstKey, Value top, Value total);
  Values addKeys(Index firstKey, Index firstChannel, ValueRange state);
  void setFactor(Value factor);
  Factor widen(Factor factor);

  Index firstQuery;
  int64_t width;
  std::unique_ptr<MatrixUnit> unit;
  TileProduct scoring, weighing;
  /// In shared memory. A query's sums are to be multiplied by its factor.
  View factors, scores, weights;
  /// This thread's query in the softmax, and its first key.
  Index ownRow, ownColumn;
};

} // namespace

AttentionBlock::AttentionBlock(const AttentionHead &head, Index firstQuery,
                               int64_t width)
    : AttentionHead(head), firstQuery(firstQuery), width(width),
      unit(b.getMatrixUnit(q.elementType, b.getF32Type())),
      scoring(b, *unit, kQueries, kKeys), weighing(b, *unit, kQueries, width),
      factors(b.allocateShared(b.getF32Type(), kQueries)),
      scores(b.allocateShared(b.getF32Type(), {kQueries, kKeys}, kKeys + 4)),
      weights(b.allocateShared(q.elementType, {kQueries, kKeys},
                               kKeys + unit->layout.pitch -
                                   unit->layout.tileDepth)),
      ownRow(b.getThread() / kTeam), ownColumn(b.getThread() % kTeam * kRun) {}

/// A cache may have shorter floats than the queries.
Factor AttentionBlock::widen(Factor factor) {
  if (Type type = factor.view.elementType; type != q.elementType)
    factor.convert = [this, type](Value run, int64_t) {
      return b.widen(run, type);
    };
  return factor;
}

void AttentionBlock::setFactor(Value factor) {
  b.ifLess(ownColumn, 1, [&] { b.store(factor, factors.at(ownRow)); });
  b.barrier();
}

/// Turns the scores into weights. Returns the query's new maximum, and the sum
/// of this thread's weights.
Values AttentionBlock::updateSoftmax(Index firstKey, Value previous,
                                     Value total) {
  auto higher = [&](Value top, Value x) { return getHigher(top, x); };
  Value products = b.load(scores.at({ownRow, ownColumn}), 1, {kRun}),
        top = previous;
  Values run;
  for (int64_t i : llvm::seq(kRun)) {
    run.push_back(applyMask(getScore(vector::ExtractOp::create(b, products, i)),
                            firstQuery + ownRow, firstKey + ownColumn + i));
    top = higher(top, run.back());
  }
  top = b.reduceOverTeam(top, kTeam, higher);
  Value shift = getShift(top);
  Value factor = weigh(previous, shift);
  total = multiply(total, factor);
  for (Value &score : run)
    total = b.add(total, score = weigh(score, shift));
  b.store(
      narrow(vector::FromElementsOp::create(b, products.getType(), run), kRun),
      weights.at({ownRow, ownColumn}), 1, {kRun});
  setFactor(factor);
  return {top, total};
}

/// `state` is the maximum, the total and then the sums.
Values AttentionBlock::addKeys(Index firstKey, Index firstChannel,
                               ValueRange state) {
  Values products = scoring.multiply(Factor::get(q, 2, 3, firstQuery),
                                     widen(Factor::get(k, 2, 3, firstKey)));
  for (auto [product, position] :
       llvm::zip_equal(products, scoring.getPositions()))
    b.store(product, scores.at({position.first, position.second}));

  int64_t depth = unit->layout.tileDepth;
  // With short stretches, ptxas spills a register for 128 channels on sm_80.
  TileLoader loader(b, *unit, widen(Factor::get(v, 3, 2, firstChannel)), width,
                    /*maxStretch=*/INT64_MAX);
  SmallVector<View, 0> values;
  for (int64_t key = 0; key < kKeys; key += depth)
    loader.put(loader.fetch((firstKey + key) / depth),
               values.emplace_back(weighing.allocateTile(width)));
  b.barrier();

  Values next = updateSoftmax(firstKey, state[0], state[1]), sums;
  for (auto [sum, position] :
       llvm::zip_equal(state.drop_front(2), weighing.getPositions()))
    sums.push_back(multiply(sum, b.load(factors.at(position.first))));
  for (auto [step, tile] : llvm::enumerate(values))
    sums = weighing.multiply(weights.advancedBy(step * depth), tile, sums);
  b.barrier();
  b.freeShared(values.front());
  next.append(sums);
  return next;
}

void AttentionBlock::emit(Index firstChannel) {
  auto [begin, end] = findKeyTiles(firstQuery, kQueries, kKeys);
  Values state{constant(-HUGE_VAL), constant(0)};
  state.append(weighing.getZeros());
  state = b.loop(begin, end, 1, state, [&](Index tile, ValueRange before) {
    return addKeys(tile * kKeys, firstChannel, before);
  });

  setFactor(getNormalizer(b.reduceOverTeam(
      state[1], kTeam, [&](Value x, Value y) { return b.add(x, y); })));
  b.freeShared(scores);
  Index channels = result.sizes[3];
  int64_t run = getKnownDivisor(
      channels, kAccessBytes / exec::getElementSize(result.elementType));
  weighing.drain(
      ValueRange(state).drop_front(2), numQueries - firstQuery,
      channels - firstChannel, run, [&](Index row, Index column, Value sums) {
        storeResult(
            narrow(multiply(sums, b.load(factors.at(row), 0, {run})), run),
            firstQuery + row, firstChannel + column, run);
      });
}

static constexpr int64_t kMinChannels = 32, kMaxChannels = 128, kMaxSplits = 64;

static SmallVector<View, 0> getOperands(GPUBuilder &b) {
  return b.getViews(cast<exec::AttentionOp>(b.getKernel().root));
}

HeadSchedule HeadSchedule::choose(GPUBuilder &b) {
  SmallVector<View, 0> operands = getOperands(b);
  Shape sizes = operands.back().sizes;
  HeadSchedule schedule{
      .usesGroups = b.hasWarpGroups() && suitsGroupAttention(operands),
      .channels = std::clamp<int64_t>(llvm::PowerOf2Ceil(sizes[3].getStatic()),
                                      kMinChannels, kMaxChannels)};
  constexpr int64_t fewQueries = 7, typicalKeys = 4096, minKeys = 256;
  if (sizes[2].getStaticOr(1) > fewQueries || !suitsLoneQueries(operands))
    return schedule;
  schedule.loneQueries = fewQueries;
  Index threads = kUsualThreads;
  for (Index extent : llvm::drop_end(sizes))
    threads = threads * extent.getStaticOr(1);
  int64_t most = std::min(
      operands[1].sizes[2].getStaticOr(typicalKeys) / minKeys, kMaxSplits);
  while (2 * schedule.splits <= most &&
         threads.getStatic() < kEnoughThreads / schedule.splits)
    schedule.splits *= 2;
  return schedule;
}

void HeadSchedule::describe(ScheduleFields &fields, GPUBuilder &b) {
  SmallVector<View, 0> operands = getOperands(b);
  fields.add("lone_queries", loneQueries, 0,
             suitsLoneQueries(operands) ? kQueries : 0);
  if (loneQueries != 0)
    fields.addPowerOfTwo("splits", splits, 1, kMaxSplits);
  if (loneQueries != 0 &&
      operands[0].sizes[2].getStaticOr(INT64_MAX) <= loneQueries)
    return;
  fields.add("warp_groups", usesGroups);
  if (usesGroups)
    fields.require(b.hasWarpGroups() && suitsGroupAttention(operands),
                   "the chip has no warp groups for these operands");
  else
    fields.addPowerOfTwo("channels", channels, kMinChannels, kMaxChannels);
}

static void generateTiles(GPUBuilder &b, exec::AttentionOp op,
                          ArrayRef<View> operands,
                          const HeadSchedule &schedule) {
  if (schedule.usesGroups)
    return generateGroupAttention(b, op, operands);

  Shape grid = operands.back().sizes;
  int64_t width = schedule.channels;
  grid[2] = ceilDiv(grid[2], kQueries);
  grid[3] = ceilDiv(grid[3], width);
  b.launch(product(grid), [&](Index block) {
    Shape position = b.delinearize(block, grid);
    AttentionBlock({b, op, operands, position[0], position[1]},
                   position[2] * kQueries, width)
        .emit(position[3] * width);
  });
}

static void generateAttention(GPUBuilder &b, const HeadSchedule &schedule) {
  auto op = cast<exec::AttentionOp>(b.getKernel().root);
  SmallVector<View, 0> operands = b.getViews(op);
  auto tiles = [&] { generateTiles(b, op, operands, schedule); };
  if (schedule.loneQueries == 0)
    return tiles();
  b.ifLess(schedule.loneQueries, operands[0].sizes[2], tiles,
           [&] { generateLoneQueries(b, op, operands, schedule.splits); });
}

void rlx::addAttentionKernel(GPUKernels &kinds) {
  kinds.add(GPUKernels::getKind<exec::AttentionOp>(), generateAttention);
}
