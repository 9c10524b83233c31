// A block takes some queries of one head through the keys, a tile at a time and
// with a running softmax. Only that tile's scores exist, in shared memory.

#include "Generators.h"
#include "TileProduct.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = GPUBuilder::Values;

static constexpr int64_t kQueries = 64, kKeys = 32;
/// In the softmax so many threads share a query, each with a run of the keys.
static constexpr int64_t kTeam = kBlockThreads / kQueries, kRun = kKeys / kTeam;

namespace {

class AttentionBlock {
public:
  /// `operands` are those of one head. `width` of the result's channels are
  /// made.
  AttentionBlock(GPUBuilder &b, exec::AttentionOp op, ArrayRef<View> operands,
                 Index firstQuery, int64_t width);

  void emit(Index firstChannel);

private:
  Value constant(double value) {
    return arith::ConstantOp::create(b, b.getF32FloatAttr(value));
  }
  Value select(Value condition, Value x, Value y) {
    return arith::SelectOp::create(b, condition, x, y);
  }
  Value multiply(Value x, Value y) { return arith::MulFOp::create(b, x, y); }
  Value equals(Value x, double y) {
    return arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, x, constant(y));
  }
  /// From `f32` to the type of the operands.
  Value narrow(Value x, int64_t lanes);

  Value computeScore(Value product, Index key);
  Values updateSoftmax(Index firstKey, Value top, Value total);
  Values addKeys(Index firstKey, Index firstChannel, ValueRange state);
  void setFactor(Value factor);

  GPUBuilder &b;
  exec::AttentionOp op;
  View q, k, v, result;
  std::optional<View> mask;
  Index firstQuery, numQueries, numKeys;
  int64_t width;
  std::unique_ptr<MatrixUnit> unit;
  TileProduct scoring, weighing;
  /// In shared memory. A query's sums are to be multiplied by its factor.
  View factors, scores, weights;
  /// This thread's query in the softmax, and its first key.
  Index ownRow, ownColumn;
};

} // namespace

AttentionBlock::AttentionBlock(GPUBuilder &b, exec::AttentionOp op,
                               ArrayRef<View> operands, Index firstQuery,
                               int64_t width)
    : b(b), op(op), q(operands[0]), k(operands[1]), v(operands[2]),
      result(operands.back()), firstQuery(firstQuery), numQueries(q.sizes[2]),
      numKeys(k.sizes[2]), width(width), unit(b.getMatrixUnit(q.elementType)),
      scoring(b, *unit, kQueries, kKeys), weighing(b, *unit, kQueries, width),
      factors(b.allocateShared(b.getF32Type(), kQueries)),
      scores(b.allocateShared(b.getF32Type(), {kQueries, kKeys}, kKeys + 4)),
      weights(b.allocateShared(q.elementType, {kQueries, kKeys},
                               kKeys + unit->layout.pitch -
                                   unit->layout.tileDepth)),
      ownRow(b.getThread() / kTeam), ownColumn(b.getThread() % kTeam * kRun) {
  if (operands.size() == 5)
    mask = operands[3];
}

Value AttentionBlock::narrow(Value x, int64_t lanes) {
  if (q.elementType.isF32())
    return x;
  auto pattern = arith::TruncFOp::create(b, q.elementType, constant(0));
  Value narrowed = b.cloneForLanes(pattern, x, lanes);
  pattern.erase();
  return narrowed;
}

Value AttentionBlock::computeScore(Value product, Index key) {
  Value score = multiply(product, constant(op.getScale().convertToFloat()));
  if (std::optional<APFloat> cap = op.getSoftcap()) {
    Value limit = constant(cap->convertToDouble());
    score = multiply(
        math::TanhOp::create(b, arith::DivFOp::create(b, score, limit)), limit);
  }
  Value dropped =
      constant(op.getFill() ? op.getFill()->convertToDouble() : -HUGE_VAL);
  Index query = firstQuery + ownRow;
  if (op.getCausal()) {
    Index age = query + (numKeys - numQueries) - key;
    score = select(b.isLess(age, 0), dropped, score);
    if (op.getWindow())
      score = select(b.isLess(*op.getWindow(), age), dropped, score);
  } else if (mask) {
    Value entry = b.load(
        mask->at({0, 0, min(query, numQueries - 1), min(key, numKeys - 1)}));
    score = mask->elementType.isInteger(1) ? select(entry, score, dropped)
                                           : b.add(score, entry);
  }
  return select(b.isLess(key, numKeys), score, constant(-HUGE_VAL));
}

void AttentionBlock::setFactor(Value factor) {
  b.ifLess(ownColumn, 1, [&] { b.store(factor, factors.at(ownRow)); });
  b.barrier();
}

/// Turns the scores into weights. Returns the query's new maximum, and the sum
/// of this thread's weights.
Values AttentionBlock::updateSoftmax(Index firstKey, Value previous,
                                     Value total) {
  // A NaN is passed over here, and comes through `exp`.
  auto higher = [&](Value top, Value x) {
    return select(arith::CmpFOp::create(b, arith::CmpFPredicate::OGT, x, top),
                  x, top);
  };
  Value products = b.load(scores.at({ownRow, ownColumn}), 1, {kRun}),
        top = previous;
  Values run;
  for (int64_t i : llvm::seq(kRun)) {
    run.push_back(computeScore(vector::ExtractOp::create(b, products, i),
                               firstKey + ownColumn + i));
    top = higher(top, run.back());
  }
  top = b.reduceOverTeam(top, kTeam, higher);
  Value shift = select(equals(top, -HUGE_VAL), constant(0), top);
  auto weigh = [&](Value score) -> Value {
    return math::ExpOp::create(b, arith::SubFOp::create(b, score, shift));
  };
  Value factor = weigh(previous);
  total = multiply(total, factor);
  for (Value &score : run)
    total = b.add(total, score = weigh(score));
  b.store(
      narrow(vector::FromElementsOp::create(b, products.getType(), run), kRun),
      weights.at({ownRow, ownColumn}), 1, {kRun});
  setFactor(factor);
  return {top, total};
}

static Factor getFactor(const View &view, int64_t lineAxis, int64_t depthAxis,
                        Index firstLine) {
  return {view,
          {view.sizes[lineAxis]},
          {view.strides[lineAxis]},
          {view.sizes[depthAxis]},
          {view.strides[depthAxis]},
          firstLine};
}

/// `state` is the maximum, the total and then the sums.
Values AttentionBlock::addKeys(Index firstKey, Index firstChannel,
                               ValueRange state) {
  Values products = scoring.multiply(getFactor(q, 2, 3, firstQuery),
                                     getFactor(k, 2, 3, firstKey));
  for (auto [product, position] :
       llvm::zip_equal(products, scoring.getPositions()))
    b.store(product, scores.at({position.first, position.second}));

  int64_t depth = unit->layout.tileDepth;
  TileLoader loader(b, *unit, getFactor(v, 3, 2, firstChannel), width);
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
  // A key that is dropped with a fill may still weigh something.
  Index begin = 0, end = numKeys;
  if (op.getCausal() && !op.getFill()) {
    Index own = firstQuery + numKeys - numQueries;
    end = clampTo(own + kQueries, numKeys);
    if (op.getWindow())
      begin = max(own - *op.getWindow(), 0) / kKeys;
  }
  Values state{constant(-HUGE_VAL), constant(0)};
  state.append(weighing.getZeros());
  state = b.loop(begin, ceilDiv(end, kKeys), 1, state,
                 [&](Index tile, ValueRange before) {
                   return addKeys(tile * kKeys, firstChannel, before);
                 });

  // Keys that weigh nothing give 0. With a fill they give NaN, if there are
  // any.
  Value total = b.reduceOverTeam(state[1], kTeam,
                                 [&](Value x, Value y) { return b.add(x, y); });
  Value inverse = arith::DivFOp::create(b, constant(1), total);
  setFactor(select(b.isLess(0, op.getFill() ? numKeys : 0), inverse,
                   select(equals(total, 0), constant(0), inverse)));
  b.freeShared(scores);
  Index channels = result.sizes[3];
  int64_t run = getKnownDivisor(
      channels, kAccessBytes / exec::getElementSize(result.elementType));
  weighing.drain(
      ValueRange(state).drop_front(2), numQueries - firstQuery,
      channels - firstChannel, run, [&](Index row, Index column, Value sums) {
        b.store(narrow(multiply(sums, b.load(factors.at(row), 0, {run})), run),
                result.at({0, 0, firstQuery + row, firstChannel + column}),
                result.strides[3], {run});
      });
}

void rlx::generateAttention(GPUBuilder &b, exec::AttentionOp op) {
  SmallVector<View, 0> operands = b.getViews(op);
  // Wider values are cut up, and each block computes the scores again.
  Shape grid = operands.back().sizes;
  int64_t width =
      std::clamp<int64_t>(llvm::PowerOf2Ceil(grid[3].getStatic()), 32, 128);
  grid[2] = ceilDiv(grid[2], kQueries);
  grid[3] = ceilDiv(grid[3], width);
  Index group = max(operands[0].sizes[1] / max(operands[1].sizes[1], 1), 1);
  b.launch(product(grid), [&](Index block) {
    Shape position = b.delinearize(block, grid);
    for (auto [index, view] : llvm::enumerate(operands))
      view = view.at(
          {position[0],
           index == 1 || index == 2 ? position[1] / group : position[1], 0, 0});
    AttentionBlock(b, op, operands, position[2] * kQueries, width)
        .emit(position[3] * width);
  });
}
