#include "Evaluation.h"

#include <map>

using namespace mlir;
using namespace mlir::rlx;

/// Where a gather along `axis`, of `extent`, reads its element `at`.
static Coordinates getSource(Position at, const Array &indices, int64_t axis,
                             int64_t extent) {
  Coordinates from(at.take_front(axis));
  from.push_back(
      getClamped(indices, at.slice(axis, indices.getRank()), extent));
  llvm::append_range(from, at.drop_front(axis + indices.getRank()));
  return from;
}

static void evaluateGather(GatherOp op, Evaluation &e) {
  Array x = e[op.getInput()], indices = e[op.getIndices()];
  int64_t axis = normalizeAxis(op.getAxis(), x.getRank());
  e.define([&](Position at) {
    return x[getSource(at, indices, axis, x.getExtent(axis))];
  });
}

static void evaluateGatherBackward(GatherBackwardOp op, Evaluation &e) {
  Array dy = e[op.getDy()], indices = e[op.getIndices()];
  int64_t axis = normalizeAxis(op.getAxis(), getRank(op));
  int64_t extent = e.getResultShape()[axis];
  Grid table(e.getResultShape());
  if (extent != 0)
    forEachPosition(dy.getShape(), [&](Position at) {
      table[getSource(at, indices, axis, extent)] += dy[at].real;
    });
  e.define(table);
}

static void evaluateScatterAdd(ScatterAddOp op, Evaluation &e) {
  Array updates = e[op.getUpdates()], indices = e[op.getIndices()];
  int64_t axis = normalizeAxis(op.getAxis(), updates.getRank());
  std::multimap<int64_t, int64_t> updatesOfIndex;
  for (auto [u, index] : llvm::enumerate(indices.getElements()))
    updatesOfIndex.emplace(toOffset(indices.getElementType(), index), u);
  e.define([&](Position at) {
    Element sum;
    for (auto [index, u] :
         llvm::make_range(updatesOfIndex.equal_range(at[axis])))
      sum = evaluate(BinaryKind::Add, updates.getElementType(), sum,
                     updates[with(at, axis, u)]);
    return sum;
  });
}

static void evaluateScatter(ScatterOp op, Evaluation &e) {
  Array x = e[op.getInput()], updates = e[op.getUpdates()];
  Array indices = e[op.getIndices()];
  Type type = x.getElementType();
  int64_t axis = normalizeAxis(op.getAxis(), x.getRank());
  std::optional<BinaryKind> combiner = op.getCombiner();
  std::vector<Element> results = x.getElements();
  forEachPosition(updates.getShape(), [&](Position at) {
    int64_t index = toOffset(indices.getElementType(), indices[at[axis]]);
    if (index < 0 || index >= x.getExtent(axis))
      return;
    Element &old = results[x.getOffset(with(at, axis, index))];
    old = combiner ? fitTo(getAccumulatorType(type),
                           evaluate(*combiner, type, old, updates[at]))
                   : updates[at];
  });
  e.define([&](Position at) { return results[x.getOffset(at)]; });
}

static void evaluateUpdateSlice(UpdateSliceOp op, Evaluation &e) {
  Array x = e[op.getInput()], update = e[op.getUpdate()];
  Coordinates offsets = e.getList(op.getStaticOffsets(), op.getOffsets());
  e.define([&](Position at) {
    Coordinates inside(at);
    for (auto [i, offset, extent] :
         llvm::zip_equal(inside, offsets, update.getShape())) {
      i -= offset;
      if (i < 0 || i >= extent)
        return x[at];
    }
    return update[inside];
  });
}

static void evaluateKVAppend(KVAppendOp op, Evaluation &e) {
  Array cache = e[op.getCache()], row = e[op.getRow()];
  int64_t axis = normalizeAxis(op.getAxis(), cache.getRank());
  int64_t count = row.getExtent(axis),
          position = std::clamp<int64_t>(e.getIndex(op.getPosition()), 0,
                                         cache.getExtent(axis) - count);
  for (unsigned result : {0, 1})
    e.define(
        [&](Position at) {
          int64_t within = at[axis] - position;
          return within >= 0 && within < count ? row[with(at, axis, within)]
                                               : cache[at];
        },
        result);
}

static bool precedes(Type type, Element a, Element b) {
  if (!type.isInteger())
    return a.real < b.real || (std::isnan(b.real) && !std::isnan(a.real));
  return isUnsigned(type) ? static_cast<uint64_t>(a.integer) <
                                static_cast<uint64_t>(b.integer)
                          : a.integer < b.integer;
}

static void evaluateSort(SortOp op, Evaluation &e) {
  Arrays inputs = e.getAll(op.getInputs());
  const Array &keys = inputs.front();
  int64_t axis = normalizeAxis(op.getAxis(), keys.getRank());
  std::map<Coordinates, Coordinates> orders;
  forEachPosition(with(keys.getShape(), axis, 1), [&](Position line) {
    Coordinates order = llvm::to_vector(seq(keys.getExtent(axis)));
    llvm::sort(order, [&](int64_t i, int64_t j) {
      Element a = keys[with(line, axis, i)], b = keys[with(line, axis, j)];
      return i < j ? !precedes(keys.getElementType(), b, a)
                   : precedes(keys.getElementType(), a, b);
    });
    orders[Coordinates(line)] = order;
  });
  for (unsigned result : seq(op.getNumResults()))
    e.define(
        [&](Position at) {
          return inputs[result]
                       [with(at, axis, orders[with(at, axis, 0)][at[axis]])];
        },
        result);
}

void rlx::populateIndexingRules(Interpreter::Rules &rules) {
  addRule(rules, evaluateGather);
  addRule(rules, evaluateKVAppend);
  addRule(rules, evaluateScatter);
  addRule(rules, evaluateScatterAdd);
  addRule(rules, evaluateUpdateSlice);
  addRule(rules, evaluateGatherBackward);
  addRule(rules, evaluateSort);
}
