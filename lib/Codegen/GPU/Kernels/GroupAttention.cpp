// Attention for a chip with warp groups. Each group takes its queries through
// the keys, a tile at a time, and their scores never leave its registers.

#include "AttentionHead.h"
#include "Generators.h"
#include "WarpGroup.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numbers>

using namespace mlir;
using namespace mlir::rlx;
using Values = GPUBuilder::Values;
using Tiles = SmallVector<GroupTile, 0>;

static constexpr int64_t kQueries = kGroups * kGroupRows, kMaxChannels = 128;
/// The keys of a tile, and the tiles that are on their way.
static constexpr int64_t kKeys = 64, kAhead = 1;
/// A thread has sums of two queries, each of which a team shares.
static constexpr int64_t kOwnQueries = 2, kTeam = 4;

static int64_t getOwnQuery(size_t sum) { return sum / 2 % kOwnQueries; }

namespace {

class GroupAttention : AttentionHead {
public:
  GroupAttention(const AttentionHead &head, Index firstQuery);

  void emit();

private:
  /// Of this thread's queries: the highest scores, the sums of its own weights,
  /// and its share of the results.
  struct State {
    static State unpack(ValueRange all) {
      return {all.take_front(kOwnQueries), all.slice(kOwnQueries, kOwnQueries),
              all.drop_front(2 * kOwnQueries)};
    }
    Values pack() {
      return llvm::to_vector(llvm::concat<Value>(tops, totals, sums));
    }

    Values tops, totals, sums;
  };

  Tiles split(const View &view, int64_t lines, int64_t depth,
              bool runsAlongDepth);
  Tiles getKeys(Index tile);
  Tiles getValues(Index tile);
  void copyKeysAndValues(Index tile, Index end);
  Values computeScores(Index tile);
  Value weighRoughly(Value score, Value shift);
  Values updateSoftmax(Values scores, State &state);
  Value narrowPair(ValueRange floats, size_t first);
  void storeResults(State state);

  WarpGroup group;
  Index firstQuery, groupQuery;
  int64_t depth, paddedDepth, width;
  /// Whether the scale is left to the exponent, which saves a multiplication.
  bool scalesLate;
  View queries, ring;
};

} // namespace

GroupAttention::GroupAttention(const AttentionHead &head, Index firstQuery)
    : AttentionHead(head), group(b, q.elementType), firstQuery(firstQuery),
      groupQuery(firstQuery + group.getNumber() * kGroupRows),
      depth(q.sizes[3].getStatic()),
      paddedDepth(llvm::alignTo(depth, kGroupDepth)),
      width(llvm::alignTo(v.sizes[3].getStatic(), kGroupDepth)),
      scalesLate(!op.getSoftcap() && dropsWholly() &&
                 (!mask || mask->elementType.isInteger(1)) &&
                 op.getScale().convertToFloat() > 0 &&
                 op.getScale().convertToFloat() <= 1),
      queries(group.allocateTiles(kQueries * paddedDepth / kGroupDepth)),
      ring(group.allocateTiles((kAhead + 1) * kKeys * (paddedDepth + width) /
                               kGroupDepth)) {}

/// The steps of a factor, one after the other in `view`.
Tiles GroupAttention::split(const View &view, int64_t lines, int64_t depth,
                            bool runsAlongDepth) {
  Tiles tiles;
  for (int64_t step : llvm::seq(depth / kGroupDepth))
    tiles.push_back(GroupTile{view, runsAlongDepth}.skip(step * lines));
  return tiles;
}

Tiles GroupAttention::getKeys(Index tile) {
  Index first = tile % (kAhead + 1) * (kKeys * (paddedDepth + width));
  return split(ring.advancedBy(first), kKeys, paddedDepth, true);
}

Tiles GroupAttention::getValues(Index tile) {
  View keys = getKeys(tile).front().view;
  return split(keys.advancedBy(kKeys * paddedDepth), width, kKeys, false);
}

static void copy(const TileCopier &copier, Index firstStep,
                 const Tiles &tiles) {
  for (auto [step, tile] : llvm::enumerate(tiles))
    copier.start(firstStep + static_cast<int64_t>(step), tile);
}

void GroupAttention::copyKeysAndValues(Index tile, Index end) {
  b.ifLess(tile, end, [&] {
    copy({b, Factor::get(k, 2, 3, tile * kKeys), kKeys}, 0, getKeys(tile));
    Factor values = Factor::get(v, 3, 2, 0);
    copy({b, values, width}, tile * (kKeys / kGroupDepth), getValues(tile));
  });
  group.batchCopies();
}

Values GroupAttention::computeScores(Index tile) {
  Tiles own =
      split(queries.advancedBy(group.getNumber() * (kGroupRows * kGroupDepth)),
            kQueries, paddedDepth, true);
  Values scores(kKeys / 2, LLVM::PoisonOp::create(b, b.getF32Type()));
  return group.startProduct(own, getKeys(tile), depth, scores,
                            /*keepsSums=*/false);
}

/// The error of this exponential is far below that of rounding the weight.
Value GroupAttention::weighRoughly(Value score, Value shift) {
  double scale = scalesLate ? op.getScale().convertToFloat() : 1;
  Value exponent = arith::SubFOp::create(b, score, shift);
  exponent = multiply(exponent, constant(scale * std::numbers::log2e));
  return LLVM::CallIntrinsicOp::create(
             b, b.getF32Type(), b.getStringAttr("llvm.nvvm.ex2.approx.ftz"),
             exponent)
      .getResult(0);
}

/// Returns the weights.
Values GroupAttention::updateSoftmax(Values scores, State &state) {
  // A NaN is passed over here, and comes through `weighRoughly`.
  auto higher = [&](Value x, Value y) -> Value {
    return LLVM::MaxNumOp::create(b, x, y);
  };
  Values tops = state.tops, shifts, factors;
  for (auto [i, score] : llvm::enumerate(scores))
    tops[getOwnQuery(i)] = higher(tops[getOwnQuery(i)], score);
  for (auto [top, previous, total] :
       llvm::zip_equal(tops, state.tops, state.totals)) {
    top = b.reduceOverTeam(top, kTeam, higher);
    shifts.push_back(getShift(top));
    factors.push_back(
        weighRoughly(std::exchange(previous, top), shifts.back()));
    total = multiply(total, factors.back());
  }
  for (auto [i, score] : llvm::enumerate(scores)) {
    Value &total = state.totals[getOwnQuery(i)];
    score = weighRoughly(score, shifts[getOwnQuery(i)]);
    total = b.add(total, score);
  }
  for (auto [i, sum] : llvm::enumerate(state.sums))
    sum = multiply(sum, factors[getOwnQuery(i)]);
  return scores;
}

Value GroupAttention::narrowPair(ValueRange floats, size_t first) {
  return narrow(
      vector::FromElementsOp::create(b, b.getVectorType(b.getF32Type(), 2),
                                     floats.slice(first, 2)),
      2);
}

void GroupAttention::storeResults(State state) {
  for (Value &total : state.totals)
    total = getNormalizer(b.reduceOverTeam(
        total, kTeam, [&](Value x, Value y) { return b.add(x, y); }));
  for (auto [i, sum] : llvm::enumerate(state.sums))
    sum = multiply(sum, state.totals[getOwnQuery(i)]);
  for (int64_t own : llvm::seq(kOwnQueries)) {
    Index query = groupQuery + group.locateSum(2 * own).first;
    b.ifLess(query, numQueries, [&] {
      for (int64_t i = 2 * own; i < v.sizes[3].getStatic() / 2;
           i += 2 * kOwnQueries)
        storeResult(narrowPair(state.sums, i), query, group.locateSum(i).second,
                    2);
    });
  }
}

void GroupAttention::emit() {
  auto [begin, end] = findKeyTiles(firstQuery, kQueries, kKeys);
  b.ifLess(begin, end, [&] {
    copy({b, Factor::get(q, 2, 3, firstQuery), kQueries}, 0,
         split(queries, kQueries, paddedDepth, true));
  });
  for (int64_t i : llvm::seq(kAhead))
    copyKeysAndValues(begin + i, end);

  auto addKeys = [&](Index tile, ValueRange before, bool isMasked) {
    group.awaitCopies(kAhead - 1);
    Values scores = computeScores(tile);
    copyKeysAndValues(tile + kAhead, end);
    scores = group.finishProducts(scores);
    for (auto [i, score] : llvm::enumerate(scores)) {
      auto [row, column] = group.locateSum(static_cast<int64_t>(i));
      if (!scalesLate)
        score = getScore(score);
      if (isMasked)
        score = applyMask(score, groupQuery + row, tile * kKeys + column);
    }
    State state = State::unpack(before);
    Values weights = updateSoftmax(scores, state), pairs;
    for (size_t i = 0; i < weights.size(); i += 2)
      pairs.push_back(narrowPair(weights, i));
    state.sums = group.finishProducts(
        group.startProduct(pairs, getValues(tile), state.sums));
    return state.pack();
  };

  // Up to here, every query of the block has every key.
  Index plain = numKeys / kKeys;
  if (mask || op.getWindow())
    plain = begin;
  else if (op.getCausal())
    plain = clampTo(firstQuery + numKeys - numQueries + 1, numKeys) / kKeys;
  Values state =
      State{Values(kOwnQueries, constant(-HUGE_VAL)),
            Values(kOwnQueries, constant(0)), Values(width / 2, constant(0))}
          .pack();
  for (bool isMasked : {false, true})
    if (Index from = isMasked ? plain : begin, to = isMasked ? end : plain;
        !from.isSameAs(to))
      state = b.loop(from, to, 1, state, [&](Index tile, ValueRange before) {
        return addKeys(tile, before, isMasked);
      });
  storeResults(State::unpack(state));
}

bool rlx::suitsGroupAttention(ArrayRef<View> operands) {
  return llvm::all_of(operands.take_front(3), [](const View &view) {
    int64_t channels = view.sizes[3].getStaticOr(0);
    return channels != 0 && channels <= kMaxChannels &&
           !view.strides[2].is(1) && TileCopier::accepts(view, view.sizes, 3);
  });
}

void rlx::generateGroupAttention(GPUBuilder &b, exec::AttentionOp op,
                                 ArrayRef<View> operands) {
  Shape grid = operands.back().sizes;
  grid.pop_back();
  grid[2] = ceilDiv(grid[2], kQueries);
  b.launch(product(grid), [&](Index block) {
    Shape position = b.delinearize(block, grid);
    // Under a causal mask the last queries take longest, and so they go first.
    Index firstQuery = (grid[2] - 1 - position[2]) * kQueries;
    GroupAttention({b, op, operands, position[0], position[1]}, firstQuery)
        .emit();
  });
}
