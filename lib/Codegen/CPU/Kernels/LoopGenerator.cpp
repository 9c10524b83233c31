// The general path: any linalg op, vectorized along its best loop.

#include "../MicroKernels/OrderKeys.h"
#include "Generators.h"
#include "LoopSchedule.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = KernelBuilder::Values;

/// A float sum takes no more steps than this before it starts over, and the
/// partial sums are added up apart. Rounding error grows with the steps.
static constexpr int64_t kMaxSumSteps = 512;

namespace {

/// Emits the loops of one op that are not rows of the kernel.
class NestEmitter : public RowNest {
public:
  NestEmitter(CPUBuilder &b, linalg::GenericOp op)
      : RowNest(b, op), b(b), keys(OrderKeys::find(b, combiner)) {}

  /// Runs the loops of `row`, along `length` of the vector loop from `begin`.
  void emit(ArrayRef<Index> row, Index begin, Index length);
  /// Likewise for a map, and `count` steps of its last row loop together.
  void emitStrip(ArrayRef<Index> row, int64_t count, Index begin, Index length);
  /// About how long one row takes.
  Index getCycles();

  /// The running values that the parts of one item's reduction have come to.
  struct Partials {
    View values;
    int64_t count;
    /// That which `emit` is to compute. Without one, it combines them all.
    std::optional<Index> own;
  };
  std::optional<Partials> partials;
  Type getRunningType() {
    return keys ? b.getI32Type() : combiner->getResult(0).getType();
  }

private:
  void prefetchDown(int64_t loop);
  void emitPartial();
  Values emitWholeReduction(ValueRange running);
  void emitParallel(ArrayRef<int64_t> loops, Index begin, Index length);
  Values emitReduction(ArrayRef<int64_t> loops, ValueRange running);
  Values emitInBlocks(ArrayRef<int64_t> loops, Index first, Index size,
                      ValueRange running);
  Values emitReductionRange(ArrayRef<int64_t> loops, Index begin, Index length,
                            ValueRange running);
  Values accumulate(ValueRange running);
  Value getIdentity(int64_t count);
  Value combine(Value x, Value y);

  CPUBuilder &b;
  /// If there are any, the running value of the reduction is one.
  std::optional<OrderKeys> keys;
  KernelNest::Point point;
};

} // namespace

Index NestEmitter::getCycles() {
  Shape sizes = nest.loopSizes;
  for (int64_t loop : rowLoops)
    sizes[loop] = 1;
  if (vectorLoop)
    sizes[*vectorLoop] = ceilDiv(getVectorLength(), b.getNativeLanes(nest));
  return product(sizes) * ((nest.getCost() + 1) / 2);
}

Value NestEmitter::getIdentity(int64_t count) {
  return b.broadcast(
      arith::ConstantOp::create(b, *arith::getNeutralElement(combiner)), count);
}

Value NestEmitter::combine(Value x, Value y) {
  auto type = dyn_cast<VectorType>(x.getType());
  return b.cloneForLanes(combiner, {x, y}, type ? type.getNumElements() : 1);
}

Values NestEmitter::accumulate(ValueRange running) {
  if (!keys)
    return nest.evaluate(point, running);
  Value element = nest.evaluate(point, getIdentity(point.lanes.count)).front();
  return {keys->combine(running.front(), keys->encode(element))};
}

/// A core does not foresee the steps down a long column by itself.
void NestEmitter::prefetchDown(int64_t loop) {
  constexpr int64_t stepsAhead = 16, minStrideBytes = 512;
  if (!vectorLoop ||
      nest.loopSizes[loop].getStaticOr(INT64_MAX) < 16 * stepsAhead)
    return;
  for (const View &access : nest.getAccesses()) {
    int64_t size = exec::getElementSize(access.elementType);
    Index stride = access.strides[loop] * size;
    if (access.strides[*vectorLoop].is(1) &&
        stride.getStaticOr(minStrideBytes) >= minStrideBytes)
      for (int64_t bytes = 0; bytes < lanes * size;
           bytes += b.getTarget().cacheLineBytes)
        b.prefetch(access.at(point.position), stride * stepsAhead + bytes);
  }
}

Values NestEmitter::emitReductionRange(ArrayRef<int64_t> loops, Index begin,
                                       Index length, ValueRange running) {
  int64_t loop = loops.front();
  if (loop != vectorLoop)
    return b.loop(0, length, 1, running, [&](Index index, ValueRange values) {
      point.position[loop] = begin + index;
      if (loops.size() == 1)
        prefetchDown(loop);
      return emitReduction(loops.drop_front(), values);
    });
  return b.forEachVector(begin, length, lanes, running,
                         [&](Index index, Lanes active, ValueRange values) {
                           point.position[loop] = index;
                           point.lanes = active;
                           Value next = accumulate(values).front();
                           if (active.mask)
                             next = arith::SelectOp::create(b, active.mask,
                                                            next, values[0]);
                           return Values{next};
                         });
}

Values NestEmitter::emitReduction(ArrayRef<int64_t> loops, ValueRange running) {
  return loops.empty()
             ? accumulate(running)
             : emitInBlocks(loops, 0, nest.loopSizes[loops.front()], running);
}

Values NestEmitter::emitInBlocks(ArrayRef<int64_t> loops, Index first,
                                 Index size, ValueRange running) {
  if (!isa_and_present<arith::AddFOp>(combiner))
    return emitReductionRange(loops, first, size, running);

  auto addPartial = [&](Index begin, Index length, ValueRange sum) {
    Value partial =
        emitReductionRange(loops, begin, length, getIdentity(lanes)).front();
    return Values{combine(sum[0], partial)};
  };
  int64_t block = kMaxSumSteps * (loops.front() == vectorLoop ? lanes : 1);
  if (size.getStaticOr(block + 1) > block)
    return b.loop(0, size, block, running, [&](Index begin, ValueRange sum) {
      return addPartial(first + begin, min(size - begin, block), sum);
    });
  bool isOutermost = loops.size() == reductionLoops.size();
  return isOutermost ? emitReductionRange(loops, first, size, running)
                     : addPartial(first, size, running);
}

/// The parts divide the outermost loop that has several steps.
void NestEmitter::emitPartial() {
  ArrayRef<int64_t> loops = reductionLoops;
  while (loops.size() > 1 && nest.loopSizes[loops.front()].is(1))
    loops = loops.drop_front();
  Index size = nest.loopSizes[loops.front()],
        step = loops.front() == vectorLoop ? lanes : 1,
        length = ceilDiv(size, step * partials->count) * step,
        first = *partials->own * length;
  Value identity = keys ? keys->encode(getIdentity(lanes)) : getIdentity(lanes);
  b.store(emitInBlocks(loops, first, clampTo(size - first, length), identity)
              .front(),
          partials->values.advancedBy(*partials->own * lanes), 1, {lanes});
}

Values NestEmitter::emitWholeReduction(ValueRange running) {
  if (!partials)
    return emitReduction(reductionLoops, running);
  return b.loop(
      0, partials->count, 1, running, [&](Index part, ValueRange before) {
        Value next =
            b.load(partials->values.advancedBy(part * lanes), 1, {lanes});
        return Values{keys ? keys->combine(before[0], next)
                           : combine(before[0], next)};
      });
}

void NestEmitter::emitParallel(ArrayRef<int64_t> loops, Index begin,
                               Index length) {
  if (!loops.empty())
    return b.loop(0, nest.loopSizes[loops.front()], 1, [&](Index index) {
      point.position[loops.front()] = index;
      emitParallel(loops.drop_front(), begin, length);
    });

  // The reduction loops leave their last positions in `point`.
  auto computeAndStore = [&](function_ref<Values(ValueRange)> compute) {
    if (partials && partials->own)
      return emitPartial();
    KernelNest::Point start = point;
    Values results = compute(nest.getInitialValues(start));
    point = start;
    nest.storeResults(point, results);
  };
  auto reduce = [&](ValueRange initial) {
    if (!keys)
      return emitWholeReduction(initial);
    Values found = emitWholeReduction(keys->encode(initial.front()));
    return Values{keys->decode(found.front())};
  };
  if (!vectorLoop)
    return computeAndStore(reduce);
  if (isSplittable())
    return b.forEachVector(begin, length, lanes,
                           [&](Index index, Lanes active) {
                             point.position[*vectorLoop] = index;
                             point.lanes = active;
                             computeAndStore(reduce);
                           });
  computeAndStore([&](ValueRange initial) {
    if (keys) {
      Value start = keys->encode(b.broadcast(initial.front(), lanes));
      return Values{keys->decode(vector::ReductionOp::create(
          b, keys->getKind(), emitWholeReduction(start).front()))};
    }
    Value perLane = reduce(getIdentity(lanes)).front();
    Value total =
        vector::ReductionOp::create(b, *linalg::getCombinerOpKind(combiner),
                                    perLane, arith::FastMathFlags::reassoc);
    return Values{combine(initial[0], total)};
  });
}

void NestEmitter::emit(ArrayRef<Index> row, Index begin, Index length) {
  point = {Shape(nest.loopSizes.size(), 0), vectorLoop.value_or(0), Lanes()};
  for (auto [loop, index] : llvm::zip_equal(rowLoops, row))
    point.position[loop] = index;
  emitParallel(parallelLoops, begin, length);
}

void NestEmitter::emitStrip(ArrayRef<Index> row, int64_t count, Index begin,
                            Index length) {
  b.forEachVector(begin, length, lanes, [&](Index index, Lanes active) {
    point = {Shape(nest.loopSizes.size(), 0), *vectorLoop, active};
    point.position[*vectorLoop] = index;
    for (auto [loop, position] : llvm::zip_equal(rowLoops, row))
      point.position[loop] = position;
    SmallVector<KernelNest::Point, 0> points(count, point);
    for (auto [step, each] : llvm::enumerate(points))
      each.position[rowLoops.back()] = row.back() + step;
    nest.mapTogether(points);
  });
}

static void generateLoops(CPUBuilder &b, const LoopSchedule &schedule) {
  Index scratchBytes = placeInScratch(b), cycles = 0;
  SmallVector<NestEmitter, 0> nests;
  for (auto [op, loop, lanes] : llvm::zip_equal(
           b.getKernel().generics, schedule.vectorLoops, schedule.lanes)) {
    nests.emplace_back(b, op).setVectorLoop(loop, lanes);
    cycles = cycles + nests.back().getCycles();
  }

  // A lone op may have few rows, and long ones, which are then cut up too.
  NestEmitter &root = nests.back();
  Index length = root.getVectorLength();
  int64_t chunk = schedule.chunk, chunkAxis = schedule.chunkAxis;
  bool splits = nests.size() == 1 && root.isSplittable() &&
                length.getStaticOr(chunk + 1) > chunk;
  Shape grid = pick(root.nest.loopSizes, root.rowLoops);
  Index numChunks = splits ? ceilDiv(length, chunk) : 1;
  int64_t strip = schedule.strip;
  Index numSteps = strip == 1 ? 1 : grid.back();
  if (strip != 1)
    grid.back() = ceilDiv(numSteps, strip);
  grid.insert(grid.begin() + chunkAxis, numChunks);

  auto emitItem = [&](Index item) {
    Shape row = b.delinearize(item, grid);
    Index begin = row[chunkAxis] * chunk;
    row.erase(row.begin() + chunkAxis);
    if (nests.size() > 1) {
      for (NestEmitter &nest : nests)
        nest.emit(row, 0, nest.getVectorLength());
      return;
    }
    Index count = !splits                  ? length
                  : (length % chunk).is(0) ? chunk
                                           : min(length - begin, chunk);
    if (strip == 1)
      return root.emit(row, begin, count);
    Index first = row.back() = row.back() * strip;
    b.ifLess((numSteps % strip).is(0) ? strip : numSteps - first, strip,
             [&] {
               b.loop(first, numSteps, 1, [&](Index step) {
                 row.back() = step;
                 root.emit(row, begin, count);
               });
             },
             [&] {
               row.back() = first;
               root.emitStrip(row, strip, begin, count);
             });
  };
  Index numItems = product(grid);
  cycles = cycles * strip / max(numChunks, 1);
  // A long reduction to a few numbers has too few items for the threads. It is
  // cut into as many parts for any number of them.
  constexpr int64_t fewItems = 8, numParts = 16, longCycles = 1 << 15;
  int64_t lanes = root.lanes;
  if (nests.size() > 1 || !root.combiner || !root.vectorLoop ||
      (root.isSplittable() && (splits ? chunk : length.getStatic()) > lanes) ||
      numItems.getStaticOr(fewItems) >= fewItems ||
      cycles.getStaticOr(longCycles) < longCycles)
    return b.parallelFor(numItems, cycles, scratchBytes, emitItem);
  Type type = root.getRunningType();
  View values = View::dense(b.allocateOnStack(fewItems * numParts * lanes *
                                              exec::getElementSize(type)),
                            type, {});
  auto emitParts = [&](Index item, std::optional<Index> part) {
    root.partials = {values.advancedBy(item * numParts * lanes), numParts,
                     part};
    emitItem(item);
  };
  b.parallelFor(numItems * numParts, cycles / numParts, 0, [&](Index task) {
    emitParts(task % numItems, task / numItems);
  });
  b.loop(0, numItems, 1, [&](Index item) { emitParts(item, std::nullopt); });
}

void rlx::addLoopKernel(CPUKernels &kinds) {
  kinds.add(Kernel::kLoops, generateLoops);
}
