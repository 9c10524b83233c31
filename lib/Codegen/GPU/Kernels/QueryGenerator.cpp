// Attention of few queries, as in a step of decoding. A block takes one query
// through a part of the keys. Its threads are teams, each of which shares the
// channels of a key and has a running softmax of its own. If there are several
// parts, a second launch joins them.

#include "AttentionHead.h"
#include "Generators.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = GPUBuilder::Values;

/// A part is stored as its highest score, its total weight, and then its sums.
static constexpr int64_t kPartHeader = 2;

namespace {

class LoneQuery : AttentionHead {
public:
  LoneQuery(const AttentionHead &head, Index query);

  /// `parts` has a row for each of this query's, unless there is just one.
  void emitPart(Index split, int64_t splits, const View &parts);
  void joinParts(Index channel, int64_t splits, const View &parts);

private:
  Index getChannel(int64_t run) { return (member + run * team) * width; }
  Values loadRuns(const View &matrix, Index line, Value isInside = nullptr);
  Value scale(Value run, Value factor) {
    return multiply(run, b.broadcast(factor, width));
  }
  Values addKeys(ValueRange factors, Index firstKey, ValueRange state);
  Values joinTeams(ValueRange state);

  Index query, member;
  /// The elements of a run, the threads of a team, and the keys that it takes
  /// at once.
  int64_t width, team, keysAtOnce;
};

} // namespace

LoneQuery::LoneQuery(const AttentionHead &head, Index query)
    : AttentionHead(head), query(query),
      width(getKnownDivisor(
          k.sizes[3],
          getKnownDivisor(v.sizes[3], kAccessBytes / exec::getElementSize(
                                                         k.elementType)))) {
  int64_t runs = max(k.sizes[3], v.sizes[3]).getStatic() / width;
  team = std::min<int64_t>(llvm::PowerOf2Ceil(runs), b.getWarpSize());
  member = b.getThread() % team;
  // Several loads are then on their way together.
  keysAtOnce = runs <= team ? 4 : 1;
}

/// This thread's runs of a line, as `f32`. They are zeros past its end, and
/// unless it `isInside`.
Values LoneQuery::loadRuns(const View &matrix, Index line, Value isInside) {
  Index channels = matrix.sizes[3];
  Values runs;
  for (int64_t i : llvm::seq(ceilDiv(channels, team * width).getStatic())) {
    bool isWhole = (i + 1) * team * width <= channels.getStatic();
    Index channel =
        isWhole ? getChannel(i) : min(getChannel(i), channels - width);
    Value run = b.loadWide(matrix.at({0, 0, line, channel}), matrix.strides[3],
                           {width});
    for (Value holds :
         {isWhole ? Value() : b.isLess(getChannel(i), channels), isInside})
      if (holds)
        run = select(holds, run, b.getZero(b.getF32Type(), width));
    runs.push_back(run);
  }
  return runs;
}

/// `state` is the maximum, the total and then the runs of sums.
Values LoneQuery::addKeys(ValueRange factors, Index firstKey,
                          ValueRange state) {
  auto getKey = [&](int64_t i) {
    return firstKey + (b.getThread() + i * kUsualThreads) / team;
  };
  Values scores, next(state);
  SmallVector<Values> values;
  for (int64_t i : llvm::seq(keysAtOnce)) {
    Index line = min(getKey(i), numKeys - 1);
    Value sum = b.getZero(b.getF32Type(), width);
    for (auto [x, y] : llvm::zip_equal(factors, loadRuns(k, line)))
      sum = b.multiplyAdd(x, y, sum);
    scores.push_back(b.addLanes(sum));
    values.push_back(loadRuns(v, line, b.isLess(getKey(i), numKeys)));
  }
  scores = b.addOverTeam(scores, team, 1);
  for (int64_t i : llvm::seq(keysAtOnce)) {
    scores[i] = applyMask(getScore(scores[i]), query, getKey(i));
    next[0] = getHigher(next[0], scores[i]);
  }
  Value shift = getShift(next[0]), factor = weigh(state[0], shift);
  next[1] = multiply(next[1], factor);
  MutableArrayRef<Value> sums = MutableArrayRef(next).drop_front(kPartHeader);
  for (Value &sum : sums)
    sum = scale(sum, factor);
  for (auto [score, runs] : llvm::zip_equal(scores, values)) {
    Value weight = weigh(score, shift);
    next[1] = b.add(next[1], weight);
    for (auto [sum, run] : llvm::zip_equal(sums, runs))
      sum = b.multiplyAdd(run, b.broadcast(weight, width), sum);
  }
  return next;
}

/// The state of the whole block.
Values LoneQuery::joinTeams(ValueRange state) {
  int64_t teams = kUsualThreads / team;
  Value top = b.reduceOverTeam(
            state.take_front(), teams, team,
            [&](Value x, Value y) { return getHigher(x, y); })[0],
        factor = weigh(state[0], getShift(top));
  Values joined{top, b.addOverTeam(multiply(state[1], factor), teams, team)[0]};
  for (Value run : state.drop_front(kPartHeader))
    joined.push_back(
        b.pack(b.addOverTeam(b.unpack(scale(run, factor)), teams, team)));
  return joined;
}

void LoneQuery::emitPart(Index split, int64_t splits, const View &parts) {
  int64_t tileKeys = keysAtOnce * kUsualThreads / team;
  auto [begin, end] = findKeyTiles(query, 1, tileKeys);
  Index share = ceilDiv(max(end - begin, 0), splits),
        first = begin + split * share, channels = v.sizes[3];
  Values factors = loadRuns(q, query), state{constant(-HUGE_VAL), constant(0)};
  state.append(ceilDiv(channels, team * width).getStatic(),
               b.getZero(b.getF32Type(), width));
  state = joinTeams(b.loop(first, min(first + share, end), 1, state,
                           [&](Index tile, ValueRange before) {
                             return addKeys(factors, tile * tileKeys, before);
                           }));

  if (splits != 1)
    b.ifLess(b.getThread(), 1, [&] {
      for (int64_t i : llvm::seq(kPartHeader))
        b.store(state[i], parts.at({split, i}));
    });
  b.ifLess(b.getThread(), team, [&] {
    for (int64_t i : llvm::seq(std::ssize(state) - kPartHeader))
      b.ifLess(getChannel(i), channels, [&] {
        Value sums = state[kPartHeader + i];
        if (splits == 1)
          storeResult(narrow(scale(sums, getNormalizer(state[1])), width),
                      query, getChannel(i), width);
        else
          b.store(sums, parts.at({split, getChannel(i) + kPartHeader}), 1,
                  {width});
      });
  });
}

void LoneQuery::joinParts(Index channel, int64_t splits, const View &parts) {
  Value top = b.loop(
      0, splits, 1, constant(-HUGE_VAL), [&](Index split, ValueRange before) {
        return Values{getHigher(before[0], b.load(parts.at({split, 0})))};
      })[0];
  Value shift = getShift(top);
  Values sums = b.loop(
      0, splits, 1, Values(2, constant(0)),
      [&](Index split, ValueRange before) {
        Value factor = weigh(b.load(parts.at({split, 0})), shift);
        return Values{
            b.multiplyAdd(b.load(parts.at({split, 1})), factor, before[0]),
            b.multiplyAdd(b.load(parts.at({split, channel + kPartHeader})),
                          factor, before[1])};
      });
  storeResult(narrow(multiply(sums[1], getNormalizer(sums[0])), 1), query,
              channel, 1);
}

bool rlx::suitsLoneQueries(ArrayRef<View> operands) {
  constexpr int64_t maxChannels = 512;
  return max(operands[1].sizes[3], operands[2].sizes[3])
             .getStaticOr(INT64_MAX) <= maxChannels;
}

void rlx::generateLoneQueries(GPUBuilder &b, exec::AttentionOp op,
                              ArrayRef<View> operands, int64_t splits) {
  Shape grid = operands.back().sizes;
  Index channels = grid.pop_back_val(), count = product(grid),
        perQuery = (channels + kPartHeader) * splits;
  View parts = View::dense(
      splits == 1 ? nullptr
                  : b.allocateOnDevice(count * perQuery * sizeof(float)),
      b.getF32Type(), {splits, channels + kPartHeader});
  auto getQuery = [&](Index number) {
    Shape position = b.delinearize(number, grid);
    return LoneQuery({b, op, operands, position[0], position[1]}, position[2]);
  };
  b.launch(count * splits, [&](Index block) {
    getQuery(block / splits)
        .emitPart(block % splits, splits,
                  parts.advancedBy(block / splits * perQuery));
  });
  if (splits != 1)
    b.launchThreads(count * channels, [&](Index item) {
      getQuery(item / channels)
          .joinParts(item % channels, splits,
                     parts.advancedBy(item / channels * perQuery));
    });
}
