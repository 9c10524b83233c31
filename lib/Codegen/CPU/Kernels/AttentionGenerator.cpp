// A work item is a block of the queries of one head, one query to a lane. It
// goes through the keys a block at a time, with a running softmax. With the
// scores transposed so, no sum crosses the lanes, and the keys and the values
// are the row operands of their products, which need no transposing.

#include "Generators.h"
#include "QueryGenerator.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;
using arith::CmpFPredicate;
using Values = KernelBuilder::Values;

namespace {

struct AttentionSchedule {
  static AttentionSchedule choose(CPUBuilder &b);
  void describe(ScheduleFields &fields, CPUBuilder &);

  /// The queries of a work item fill so many vectors.
  int64_t vectors = 0;
  int64_t keysPerBlock = 0;
  /// Up to so many queries would leave most lanes idle, and go one at a time.
  int64_t loneQueries = 0;
};

/// Emits an item whose queries fit in so many vectors.
class AttentionItem {
public:
  /// `operands` have the axes batch, head, position and channel.
  AttentionItem(CPUBuilder &b, exec::AttentionOp op, ArrayRef<View> operands,
                int64_t vectors, int64_t keysPerBlock);

  int64_t getScratchBytes() const { return scratchBytes; }
  void emit(Index batch, Index head, Index first, Index count);

private:
  View allocate(int64_t rows);
  Value splat(double value) {
    return b.broadcast(arith::ConstantOp::create(b, b.getF32FloatAttr(value)),
                       lanes);
  }
  Value load(const View &rows, Index row, int64_t vector) {
    return b.load(rows.at({row, vector * lanes}), 1, {lanes});
  }
  void store(Value value, const View &rows, Index row, int64_t vector) {
    b.store(value, rows.at({row, vector * lanes}), 1, {lanes});
  }
  Value compare(CmpFPredicate predicate, Value x, Value y) {
    return arith::CmpFOp::create(b, predicate, x, y);
  }
  Value select(Value condition, Value x, Value y) {
    return arith::SelectOp::create(b, condition, x, y);
  }

  void multiply(const View &left, Index rows, Index depth, const View &right,
                const View &result, ValueRange factors);
  Value loadMask(Index key, int64_t vector);
  Value isKept(Index key, int64_t vector);
  Value computeScore(Value product, Index key, int64_t vector);
  Index countsAtAll(Index firstKey, Index numKeys);
  Values updateSoftmax(Index firstKey, Index numKeys);
  View copyBlock(const View &from, Index firstKey, Index numKeys);
  void prefetchRow(const View &view, Index position);
  void storeResult(Index batch, Index head);

  CPUBuilder &b;
  exec::AttentionOp op;
  Epilogue epilogue;
  View q, k, v, result;
  std::optional<View> mask;
  int64_t keysPerBlock, lanes, vectors, width, tileRows, channels,
      scratchBytes = 0;
  Index firstQuery, numQueries;
  /// In scratch memory, each row with a lane for each query.
  View queries, scores, sums, maxima, totals;
  /// Likewise: a block of keys or of values, or the result by query.
  View copy;
};

} // namespace

AttentionItem::AttentionItem(CPUBuilder &b, exec::AttentionOp op,
                             ArrayRef<View> operands, int64_t vectors,
                             int64_t keysPerBlock)
    : b(b), op(op), epilogue(b, op, op.getResultAxes()), q(operands[0]),
      k(operands[1]), v(operands[2]), result(epilogue.getAccess()),
      keysPerBlock(keysPerBlock), lanes(b.getTarget().getLanes(b.getF32Type())),
      vectors(vectors), width(vectors * lanes),
      tileRows(9 * vectors < b.getTarget().numVectorRegisters ? 8 : 4),
      channels(operands.back().sizes[3].getStatic()) {
  result.sizes = operands.back().sizes;
  if (operands.size() == 5)
    mask = operands[3];
  queries = allocate(q.sizes[3].getStatic());
  scores = allocate(keysPerBlock);
  sums = allocate(llvm::alignTo(channels, tileRows));
  maxima = allocate(1);
  totals = allocate(1);
  int64_t longest =
      llvm::alignTo(std::max(channels, q.sizes[3].getStatic()), lanes);
  copy = allocate(longest * llvm::divideCeilSigned(keysPerBlock, width));
}

View AttentionItem::allocate(int64_t rows) {
  View view = View::dense(nullptr, b.getF32Type(), {rows, width});
  view.scratchOffset = scratchBytes;
  scratchBytes += rows * width * exec::getElementSize(view.elementType);
  return view;
}

/// `result = result * factors + left * right`, or without `factors` the product
/// alone. It repeats the last row of `left` up to a whole tile.
void AttentionItem::multiply(const View &left, Index rows, Index depth,
                             const View &right, const View &result,
                             ValueRange factors) {
  b.loop(0, rows, tileRows, [&](Index row) {
    SmallVector<View, 0> rowViews;
    Values tile;
    for (int64_t i : llvm::seq(tileRows)) {
      Index within = (rows % tileRows).is(0) ? row + i : min(row + i, rows - 1);
      rowViews.push_back(left.at({within, 0}));
      tile.append(vectors, splat(0));
    }
    b.freeVectorRegisters();
    tile = b.loop(0, depth, 1, tile, [&](Index step, ValueRange before) {
      Values panelRow, after;
      for (int64_t vector : llvm::seq(vectors))
        panelRow.push_back(load(right, step, vector));
      for (const View &view : rowViews) {
        Value factor = b.load(view.at({0, step}), 0, {lanes});
        for (Value vector : panelRow)
          after.push_back(
              vector::FMAOp::create(b, factor, vector, before[after.size()]));
      }
      return after;
    });
    for (auto [i, sum] : llvm::enumerate(tile)) {
      Index at = row + static_cast<int64_t>(i) / vectors;
      int64_t vector = static_cast<int64_t>(i) % vectors;
      if (!factors.empty())
        sum = vector::FMAOp::create(b, load(result, at, vector),
                                    factors[vector], sum);
      store(sum, result, at, vector);
    }
  });
}

void AttentionItem::prefetchRow(const View &view, Index position) {
  int64_t bytes =
      view.sizes[3].getStatic() * exec::getElementSize(view.elementType);
  if (view.strides[3].is(1))
    b.loop(0, bytes, b.getTarget().cacheLineBytes, [&](Index offset) {
      b.prefetch(view.at({0, 0, position, 0}), offset, &view == &result);
    });
}

Value AttentionItem::loadMask(Index key, int64_t vector) {
  return b.load(mask->at({0, 0, firstQuery + vector * lanes, key}),
                mask->strides[2],
                b.getFirstLanes(numQueries - vector * lanes, lanes));
}

/// Null if all keys are.
Value AttentionItem::isKept(Index key, int64_t vector) {
  if (!op.getCausal())
    return mask && mask->elementType.isInteger(1) ? loadMask(key, vector)
                                                  : nullptr;
  // The lane whose query is at the position of this key.
  Index own = key - (k.sizes[2] - q.sizes[2]) - firstQuery - vector * lanes;
  auto areBelow = [&](Index lane) {
    return b.getMask(b.getFirstLanes(clampTo(lane, lanes), lanes));
  };
  return arith::XOrIOp::create(
      b, areBelow(own),
      areBelow(op.getWindow() ? own + *op.getWindow() + 1 : lanes));
}

Value AttentionItem::computeScore(Value product, Index key, int64_t vector) {
  Value score = scaleProducts(b, op, product);
  if (Value kept = isKept(key, vector))
    return select(
        kept, score,
        splat(op.getFill() ? op.getFill()->convertToDouble() : -HUGE_VAL));
  return mask ? b.add(score, loadMask(key, vector)) : score;
}

/// 0 if all of a block's keys are dropped, and so far down as to weigh nothing.
Index AttentionItem::countsAtAll(Index firstKey, Index numKeys) {
  auto any = [&](Value flags) -> Index {
    Value found =
        vector::ReductionOp::create(b, vector::CombiningKind::OR, flags);
    return b.wrap(
        arith::IndexCastUIOp::create(b, b.getIndexType(), found).getResult());
  };
  Index counts = 1;
  if (op.getCausal()) {
    Index first = firstQuery + k.sizes[2] - q.sizes[2];
    counts = first + numQueries - firstKey;
    if (op.getWindow())
      counts = min(counts, firstKey + numKeys - (first - *op.getWindow()));
  } else if (mask && mask->elementType.isInteger(1)) {
    Values flags = b.loop(0, numKeys, 1, b.getZero(b.getI1Type(), lanes),
                          [&](Index key, ValueRange before) {
                            Value seen = before[0];
                            for (int64_t vector : llvm::seq(vectors))
                              seen = arith::OrIOp::create(
                                  b, seen, loadMask(firstKey + key, vector));
                            return Values{seen};
                          });
    counts = any(flags[0]);
  }
  if (counts.getStaticOr(0) > 0 || !op.getFill())
    return counts;
  // Below this `exp` gives 0.
  constexpr double underflow = -104;
  for (int64_t vector : llvm::seq(vectors)) {
    Value gap = arith::SubFOp::create(b, splat(op.getFill()->convertToDouble()),
                                      load(maxima, 0, vector));
    counts =
        max(counts, any(compare(CmpFPredicate::UGE, gap, splat(underflow))));
  }
  return counts;
}

/// Turns a block's products into weights, and returns the factors that bring
/// the earlier weights to their scale.
Values AttentionItem::updateSoftmax(Index firstKey, Index numKeys) {
  Values previous, shifts, factors;
  for (int64_t vector : llvm::seq(vectors))
    previous.push_back(load(maxima, 0, vector));
  // A NaN is passed over here, and comes through `exp`.
  Values highest =
      b.loop(0, numKeys, 1, previous, [&](Index key, ValueRange before) {
        Values after;
        for (auto [vector, top] : llvm::enumerate(before)) {
          Value score =
              computeScore(load(scores, key, vector), firstKey + key, vector);
          store(score, scores, key, vector);
          after.push_back(
              select(compare(CmpFPredicate::OGT, score, top), score, top));
        }
        return after;
      });
  auto weigh = [&](Value score, int64_t vector) -> Value {
    return math::ExpOp::create(b,
                               arith::SubFOp::create(b, score, shifts[vector]));
  };
  for (auto [vector, top] : llvm::enumerate(highest)) {
    store(top, maxima, 0, vector);
    shifts.push_back(select(compare(CmpFPredicate::OEQ, top, splat(-HUGE_VAL)),
                            splat(0), top));
    factors.push_back(weigh(previous[vector], vector));
  }
  Values added = b.loop(0, numKeys, 1, Values(vectors, splat(0)),
                        [&](Index key, ValueRange before) {
                          // This loop has time to spare for what comes next.
                          prefetchRow(v, firstKey + key);
                          prefetchRow(k, firstKey + keysPerBlock + key);
                          Values after;
                          for (auto [vector, total] : llvm::enumerate(before)) {
                            Value weight =
                                weigh(load(scores, key, vector), vector);
                            store(weight, scores, key, vector);
                            after.push_back(b.add(total, weight));
                          }
                          return after;
                        });
  for (auto [vector, total] : llvm::enumerate(added))
    store(vector::FMAOp::create(b, load(totals, 0, vector), factors[vector],
                                total),
          totals, 0, vector);
  return factors;
}

void AttentionItem::storeResult(Index batch, Index head) {
  // Keys that weigh nothing give 0. With a fill they give NaN, if there are
  // any.
  for (int64_t vector : llvm::seq(vectors)) {
    Value total = load(totals, 0, vector);
    Value inverse = arith::DivFOp::create(b, splat(1), total);
    Value guarded =
        select(compare(CmpFPredicate::OEQ, total, splat(0)), splat(0), inverse);
    Value factor = b.ifLess(
        0, op.getFill() ? k.sizes[2] : 0, inverse.getType(),
        [&] { return Values{inverse}; }, [&] { return Values{guarded}; })[0];
    b.loop(0, channels, 1, [&](Index channel) {
      store(arith::MulFOp::create(b, load(sums, channel, vector), factor), sums,
            channel, vector);
    });
  }
  int64_t padded = llvm::alignTo(channels, lanes);
  View byQuery = sums;
  byQuery.strides = {1, width};
  packPanel(b, byQuery, width, channels, copy, padded);
  b.loop(0, numQueries, 1, [&](Index query) {
    b.forEachVector(0, channels, lanes, [&](Index channel, Lanes active) {
      epilogue.finish(
          {batch, head, firstQuery + query, channel}, 3, active,
          b.load(copy.advancedBy(query * padded + channel), 1, {lanes}));
    });
  });
}

/// The matrix of `view` whose rows and columns are the given axes.
static View getMatrix(View view, Index firstPosition, ArrayRef<int64_t> axes) {
  view = view.at({0, 0, firstPosition, 0});
  view.strides = pick(view.strides, axes);
  return view;
}

/// The rows of one head are often a large power of two apart, and so would
/// evict each other. A copy also has many of them on their way at once.
View AttentionItem::copyBlock(const View &from, Index firstKey, Index numKeys) {
  int64_t padded = llvm::alignTo(from.sizes[3].getStatic(), lanes);
  auto widen = [&](Value loaded, Index, Index, int64_t, Lanes) {
    return b.widen(loaded, from.elementType);
  };
  packPanel(b, getMatrix(from, firstKey, {2, 3}), numKeys, from.sizes[3], copy,
            padded, widen);
  View block = copy;
  block.strides = {padded, 1};
  return block;
}

void AttentionItem::emit(Index batch, Index head, Index first, Index count) {
  firstQuery = first;
  numQueries = count;
  Index keyHead = head / max(q.sizes[1] / max(k.sizes[1], 1), 1);
  for (View *view : {&q, &result, mask ? &*mask : nullptr})
    if (view)
      *view = view->at({batch, head, 0, 0});
  for (View *view : {&k, &v})
    *view = view->at({batch, keyHead, 0, 0});

  b.loop(first, first + count, 1, [&](Index query) {
    prefetchRow(q, query);
    prefetchRow(result, query);
  });
  packPanel(b, getMatrix(q, first, {3, 2}), q.sizes[3], count, queries, width);
  for (int64_t vector : llvm::seq(vectors)) {
    store(splat(-HUGE_VAL), maxima, 0, vector);
    store(splat(0), totals, 0, vector);
    b.loop(0, sums.sizes[0], 1,
           [&](Index row) { store(splat(0), sums, row, vector); });
  }
  Index length = k.sizes[2];
  b.loop(0, length, keysPerBlock, [&](Index key) {
    Index numKeys = (length % keysPerBlock).is(0)
                        ? keysPerBlock
                        : min(length - key, keysPerBlock);
    b.ifLess(0, countsAtAll(key, numKeys), [&] {
      multiply(copyBlock(k, key, numKeys), numKeys, k.sizes[3], queries, scores,
               {});
      Values factors = updateSoftmax(key, numKeys);
      View values = copyBlock(v, key, numKeys);
      std::swap(values.strides[0], values.strides[1]);
      multiply(values, channels, numKeys, scores, sums, factors);
    });
  });
  storeResult(batch, head);
}

AttentionSchedule AttentionSchedule::choose(CPUBuilder &b) {
  // The scores of a block stay in the first-level cache.
  constexpr int64_t keys = 64;
  int64_t most = b.getTarget().numVectorRegisters < 32 ? 3 : 4;
  Index length =
      b.getViews(cast<exec::AttentionOp>(b.getKernel().root)).back().sizes[2];
  // The fewest blocks, and those as even as they can be.
  int64_t lanes = b.getTarget().getLanes(b.getF32Type());
  Index needed = max(ceilDiv(length, lanes), 1);
  return {ceilDiv(needed, ceilDiv(needed, most)).getStaticOr(most), keys,
          lanes / 2};
}

void AttentionSchedule::describe(ScheduleFields &fields, CPUBuilder &) {
  fields.add("query_vectors", vectors, 1, 4);
  // That is a whole number of tiles.
  fields.addPowerOfTwo("key_block", keysPerBlock, 8, 1024);
  fields.add("lone_queries", loneQueries, 0, 1024);
}

static void generateBlocks(CPUBuilder &b, exec::AttentionOp op,
                           const AttentionSchedule &schedule) {
  SmallVector<View, 0> operands = b.getViews(op);
  Shape grid = operands.back().sizes;
  Index channels = grid.pop_back_val(), length = grid.back();
  int64_t lanes = b.getTarget().getLanes(b.getF32Type()),
          vectors = schedule.vectors;
  int64_t width = vectors * lanes;
  grid.back() = ceilDiv(length, width);
  Index rest = length % width;
  AttentionItem full(b, op, operands, vectors, schedule.keysPerBlock);
  Index cycles = (operands[1].sizes[2] + 1) * channels * vectors;
  b.parallelFor(product(grid), cycles, full.getScratchBytes(), [&](Index item) {
    Shape position = b.delinearize(item, grid);
    Index first = position[2] * width;
    Index count = rest.is(0) ? width : min(length - first, width);
    // A second version, for a last block that needs fewer vectors.
    int64_t fewer = ceilDiv(rest, lanes).getStaticOr(1);
    if (fewer == 0 || fewer == vectors)
      return full.emit(position[0], position[1], first, count);
    b.ifLess(
        fewer * lanes, count,
        [&] {
          full.emit(position[0], position[1], first,
                    rest.isStatic() ? width : count);
        },
        [&] {
          AttentionItem(b, op, operands, fewer, schedule.keysPerBlock)
              .emit(position[0], position[1], first,
                    rest.isStatic() ? rest : count);
        });
  });
}

static void generateAttention(CPUBuilder &b,
                              const AttentionSchedule &schedule) {
  auto op = cast<exec::AttentionOp>(b.getKernel().root);
  b.ifLess(
      schedule.loneQueries, b.getViews(op).back().sizes[2],
      [&] { generateBlocks(b, op, schedule); },
      [&] { generateLoneQueries(b, op); });
}

void rlx::addAttentionKernel(CPUKernels &kinds) {
  kinds.add(CPUKernels::getKind<exec::AttentionOp>(), generateAttention);
}
