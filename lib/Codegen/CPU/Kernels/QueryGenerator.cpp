// A work item is one query of one head. Its lanes run along the channels, so
// the keys and the values are read once, where they lie. All its scores are in
// scratch memory between the two products.

#include "QueryGenerator.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;
using arith::CmpFPredicate;
using Values = KernelBuilder::Values;

static Value splat(CPUBuilder &b, double value) {
  return b.broadcast(arith::ConstantOp::create(b, b.getF32FloatAttr(value)),
                     b.getTarget().getLanes(b.getF32Type()));
}

Value rlx::scaleProducts(CPUBuilder &b, exec::AttentionOp op, Value products) {
  Value scores = arith::MulFOp::create(
      b, products, splat(b, op.getScale().convertToFloat()));
  std::optional<APFloat> cap = op.getSoftcap();
  if (!cap)
    return scores;
  Value limit = splat(b, cap->convertToDouble());
  return arith::MulFOp::create(
      b, math::TanhOp::create(b, arith::DivFOp::create(b, scores, limit)),
      limit);
}

namespace {

class QueryItem {
public:
  QueryItem(CPUBuilder &b, exec::AttentionOp op, ArrayRef<View> operands,
            ArrayRef<Index> position);
  void emit();

private:
  Value multiplyKeys(Index first);
  Value maskScores(Value scores, Index first, Lanes active);
  Value computeScores();
  Value computeWeights(Value highest);
  void weighValues(Value factor, Index firstChannel, int64_t numChannels);

  Value select(Value condition, Value x, Value y) {
    return arith::SelectOp::create(b, condition, x, y);
  }
  Value replaceEqual(Value x, double wanted, Value then, Value otherwise) {
    return select(
        arith::CmpFOp::create(b, CmpFPredicate::OEQ, x, splat(b, wanted)), then,
        otherwise);
  }
  Value reduce(vector::CombiningKind kind, Value vector) {
    return b.broadcast(vector::ReductionOp::create(b, kind, vector), lanes);
  }

  CPUBuilder &b;
  exec::AttentionOp op;
  Epilogue epilogue;
  int64_t lanes;
  /// Its batch, head and query.
  Shape position;
  View q, k, v, scores = View::dense(nullptr, b.getF32Type(), {});
  std::optional<View> mask;
  /// The keys that a causal mask keeps, and those that have a weight.
  Index firstKept = 0, endKept, begin = 0, end;
};

} // namespace

QueryItem::QueryItem(CPUBuilder &b, exec::AttentionOp op,
                     ArrayRef<View> operands, ArrayRef<Index> at)
    : b(b), op(op), epilogue(b, op, op.getResultAxes()),
      lanes(b.getTarget().getLanes(b.getF32Type())), position(at),
      q(operands[0].at({at[0], at[1], at[2], 0})), k(operands[1]),
      v(operands[2]), endKept(k.sizes[2]), end(endKept) {
  Index keyHead = at[1] / max(q.sizes[1] / max(k.sizes[1], 1), 1);
  for (View *view : {&k, &v})
    *view = view->at({at[0], keyHead, 0, 0});
  if (operands.size() == 5)
    mask = operands[3].at({at[0], at[1], at[2], 0});
  if (!op.getCausal())
    return;
  endKept = max(k.sizes[2] - q.sizes[2] + at[2] + 1, 0);
  if (op.getWindow())
    firstKept = max(endKept - 1 - *op.getWindow(), 0);
  if (!op.getFill()) {
    begin = firstKept;
    end = endKept;
  }
}

/// The products with a vector of keys. Those past the end repeat the last.
Value QueryItem::multiplyKeys(Index first) {
  SmallVector<View, 0> keys;
  for (int64_t i : llvm::seq(lanes))
    keys.push_back(k.at({0, 0, min(first + i, end - 1), 0}));
  return b.addLanes(b.forEachVector(
      0, q.sizes[3], lanes, Values(lanes, splat(b, 0)),
      [&](Index channel, Lanes active, ValueRange before) {
        auto load = [&](const View &row) {
          return b.loadWide(row.at({0, 0, 0, channel}), row.strides[3], active);
        };
        Value query = load(q);
        Values after;
        for (auto [key, sum] : llvm::zip_equal(keys, before))
          after.push_back(vector::FMAOp::create(b, query, load(key), sum));
        return after;
      }));
}

Value QueryItem::maskScores(Value given, Index first, Lanes active) {
  Value kept;
  if (mask) {
    Value own = b.load(mask->at({0, 0, 0, first}), mask->strides[3], active);
    if (!mask->elementType.isInteger(1))
      return b.add(given, own);
    kept = own;
  } else if (op.getCausal() && op.getFill()) {
    auto areBelow = [&](Index key) {
      return b.getMask(b.getFirstLanes(clampTo(key - first, lanes), lanes));
    };
    kept = arith::XOrIOp::create(b, areBelow(firstKept), areBelow(endKept));
  }
  double fill = op.getFill() ? op.getFill()->convertToDouble() : -HUGE_VAL;
  return kept ? select(kept, given, splat(b, fill)) : given;
}

/// Stores whole vectors of them, and returns the highest. A NaN is passed over
/// there, and comes through `exp`.
Value QueryItem::computeScores() {
  Value lowest = splat(b, -HUGE_VAL);
  Values highest =
      b.loop(begin, end, lanes, lowest, [&](Index key, ValueRange before) {
        Lanes active = b.getFirstLanes(min(end - key, lanes), lanes);
        Value score = select(
            b.getMask(active),
            maskScores(scaleProducts(b, op, multiplyKeys(key)), key, active),
            lowest);
        b.store(score, scores.advancedBy(key - begin), 1, {lanes});
        return Values{select(
            arith::CmpFOp::create(b, CmpFPredicate::OGT, score, before[0]),
            score, before[0])};
      });
  return reduce(vector::CombiningKind::MAXNUMF, highest[0]);
}

/// Turns the scores into weights, and returns what makes their sum 1. Keys that
/// weigh nothing give 0. With a fill they give NaN, if there are any.
Value QueryItem::computeWeights(Value highest) {
  Value zero = splat(b, 0),
        shift = replaceEqual(highest, -HUGE_VAL, zero, highest);
  Values sums =
      b.loop(0, end - begin, lanes, zero, [&](Index key, ValueRange before) {
        View place = scores.advancedBy(key);
        Value weight = math::ExpOp::create(
            b, arith::SubFOp::create(b, b.load(place, 1, {lanes}), shift));
        b.store(weight, place, 1, {lanes});
        return Values{b.add(before[0], weight)};
      });
  Value total = reduce(vector::CombiningKind::ADD, sums[0]),
        inverse = arith::DivFOp::create(b, splat(b, 1), total);
  return b.ifLess(
      0, op.getFill() ? end : 0, inverse.getType(),
      [&] { return Values{inverse}; },
      [&] { return Values{replaceEqual(total, 0, zero, inverse)}; })[0];
}

void QueryItem::weighValues(Value factor, Index firstChannel,
                            int64_t numChannels) {
  // Each block of keys is summed from zero, which limits rounding error.
  constexpr int64_t keysPerBlock = 256;
  SmallVector<Lanes> parts;
  for (int64_t done = 0; done < numChannels; done += lanes)
    parts.push_back(b.getFirstLanes(numChannels - done, lanes));
  auto getChannel = [&](size_t part) { return firstChannel + part * lanes; };
  auto addKey = [&](Index key, ValueRange before) {
    Value weight = b.load(scores.advancedBy(key - begin), 0, {lanes});
    Values after;
    for (auto [part, active] : llvm::enumerate(parts))
      after.push_back(vector::FMAOp::create(
          b, weight,
          b.loadWide(v.at({0, 0, key, getChannel(part)}), v.strides[3], active),
          before[part]));
    return after;
  };
  Values zeros(parts.size(), splat(b, 0));
  Values totals = b.loop(
      begin, end, keysPerBlock, zeros, [&](Index first, ValueRange before) {
        Values sums =
            b.loop(first, min(first + keysPerBlock, end), 1, zeros, addKey);
        for (auto [sum, earlier] : llvm::zip_equal(sums, before))
          sum = b.add(earlier, sum);
        return sums;
      });
  for (auto [part, active] : llvm::enumerate(parts))
    epilogue.finish({position[0], position[1], position[2], getChannel(part)},
                    3, active, arith::MulFOp::create(b, totals[part], factor));
}

void QueryItem::emit() {
  // As many sums as keep the multipliers busy.
  constexpr int64_t numSums = 8;
  Value factor = computeWeights(computeScores());
  int64_t channels = v.sizes[3].getStatic(), width = numSums * lanes,
          rest = channels % width;
  b.loop(0, channels - rest, width,
         [&](Index first) { weighValues(factor, first, width); });
  if (rest != 0)
    weighValues(factor, channels - rest, rest);
}

void rlx::generateLoneQueries(CPUBuilder &b, exec::AttentionOp op) {
  SmallVector<View, 0> operands = b.getViews(op);
  Shape grid = operands.back().sizes;
  Index channels = grid.pop_back_val(), keys = operands[1].sizes[2];
  int64_t lanes = b.getTarget().getLanes(b.getF32Type());
  b.parallelFor(product(grid), (keys + lanes) * channels * 4 / lanes,
                (keys + lanes) * sizeof(float), [&](Index item) {
                  QueryItem(b, op, operands, b.delinearize(item, grid)).emit();
                });
}
