// The general path: any linalg op, vectorized along its best loop.

#include "Generators.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = KernelBuilder::Values;
using LoopList = SmallVector<int64_t>;

/// For choosing between loops, a dynamic extent is taken to be this.
static constexpr int64_t kTypicalExtent = 256;
/// A float sum takes no more steps than this before it starts over, and the
/// partial sums are added up apart. Rounding error grows with the steps.
static constexpr int64_t kMaxSumSteps = 512;

namespace {

/// Emits the loops of one stage that are not rows of the kernel.
class StageLoops {
public:
  StageLoops(CPUBuilder &b, linalg::GenericOp op);

  /// Runs the loops of `row`, along `length` of the vector loop from `begin`.
  void emit(ArrayRef<Index> row, Index begin, Index length);
  Index getVectorLength() const {
    return vectorLoop ? stage.loopSizes[*vectorLoop] : 1;
  }
  bool isSplittable() const {
    return vectorLoop && !stage.isReduction(*vectorLoop);
  }
  /// How a long row is cut up.
  struct Chunks {
    int64_t length;
    /// The row loops from this one on run inside a chunk.
    size_t axis;
  };
  Chunks chooseChunks();
  /// About how long one row takes.
  Index getCycles();

  Stage stage;
  LoopList rowLoops;
  int64_t lanes = 1;

private:
  double getCostAlong(unsigned loop);
  void chooseVectorLoop();

  void emitParallel(ArrayRef<int64_t> loops, Index begin, Index length);
  Values emitReduction(ArrayRef<int64_t> loops, ValueRange running);
  Values emitReductionRange(ArrayRef<int64_t> loops, Index begin, Index length,
                            ValueRange running);
  Value getIdentity(int64_t count);
  Value combine(Value x, Value y);

  CPUBuilder &b;
  Operation *combiner = nullptr;
  std::optional<unsigned> vectorLoop;
  LoopList parallelLoops, reductionLoops;
  Stage::Point point;
};

} // namespace

StageLoops::StageLoops(CPUBuilder &b, linalg::GenericOp op)
    : stage(b, op), b(b) {
  auto shared = op->getAttrOfType<DenseI64ArrayAttr>(exec::kRowLoopsAttr);
  if (shared)
    rowLoops = llvm::to_vector(shared.asArrayRef());
  stage.mergeLoops(rowLoops);
  combiner = stage.findCombiner();
  chooseVectorLoop();

  // The vector loop is the innermost of its kind. A stage that is alone in its
  // kernel offers all its other parallel loops to the threads.
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    if (loop != vectorLoop && !llvm::is_contained(rowLoops, loop))
      (stage.isReduction(loop) ? reductionLoops
       : shared                ? parallelLoops
                               : rowLoops)
          .push_back(loop);
  if (vectorLoop && stage.isReduction(*vectorLoop))
    reductionLoops.push_back(*vectorLoop);
}

/// The relative cost of an element if the lanes run along `loop`.
double StageLoops::getCostAlong(unsigned loop) {
  int64_t native = b.getNativeLanes(stage), cost = stage.getCost();
  ArrayRef<View> accesses = stage.getAccesses();
  for (auto [index, access] : llvm::enumerate(accesses)) {
    bool isWrite = index >= accesses.size() - stage.op.getNumResults();
    if (!access.strides[loop].is(0) && !access.strides[loop].is(1))
      cost += native * (isWrite && stage.op.isAllParallelLoops() ? 4 : 2);
  }
  int64_t extent =
      std::max<int64_t>(stage.loopSizes[loop].getStaticOr(kTypicalExtent), 1);
  // Summing across the lanes is a step of its own, and a slow one.
  int64_t total = cost * llvm::divideCeilSigned(extent, native) +
                  (stage.isReduction(loop) ? native : 0);
  return static_cast<double>(total) / static_cast<double>(extent);
}

void StageLoops::chooseVectorLoop() {
  if (!stage.isVectorizable())
    return;
  for (unsigned loop : llvm::seq(stage.op.getNumLoops()))
    if (!llvm::is_contained(rowLoops, loop) && !stage.loopSizes[loop].is(1) &&
        (combiner || !stage.isReduction(loop)) &&
        (!vectorLoop || getCostAlong(loop) <= getCostAlong(*vectorLoop)))
      vectorLoop = loop;
  if (!vectorLoop)
    return;

  // A reduction is one chain of dependent steps for each register it has.
  constexpr int64_t lightBody = 12;
  int64_t registers = stage.op.isAllParallelLoops()  ? b.getInterleaving(stage)
                      : stage.getCost() <= lightBody ? 4
                                                     : 2;
  lanes = b.getNativeLanes(stage) * registers;
  int64_t extent = getVectorLength().getStaticOr(lanes);
  lanes = std::clamp<int64_t>(llvm::PowerOf2Ceil(extent), 2, lanes);
}

StageLoops::Chunks StageLoops::chooseChunks() {
  // In a transpose, the next row uses the rest of the lines that a chunk loads.
  for (auto [row, loop] : llvm::enumerate(rowLoops))
    for (const View &access : stage.getAccesses())
      if (vectorLoop && !access.strides[*vectorLoop].is(0) &&
          !access.strides[*vectorLoop].is(1) && access.strides[loop].is(1) &&
          !stage.loopSizes[loop].is(1))
        return {lanes, row};
  if (!stage.op.isAllParallelLoops())
    return {lanes, rowLoops.size()};

  // The next window overlaps this one, and has the same weights. So it pays to
  // take no more channels at a time than the first-level cache holds.
  constexpr int64_t minTaps = 4, cacheBytes = 32 << 10;
  int64_t mostTaps = 0, bytes = 0;
  llvm::SmallDenseMap<Value, int64_t> taps;
  for (auto tap : stage.op.getBody()->getOps<tensor::ExtractOp>()) {
    mostTaps = std::max(mostTaps, ++taps[tap.getTensor()]);
    bytes += exec::getElementSize(tap.getType());
  }
  if (rowLoops.size() < 2 || mostTaps < minTaps)
    return {lanes * 256, rowLoops.size()};
  return {
      std::max<int64_t>(llvm::bit_floor<uint64_t>(cacheBytes / bytes), lanes),
      rowLoops.size() - 1};
}

Index StageLoops::getCycles() {
  Shape sizes = stage.loopSizes;
  for (int64_t loop : rowLoops)
    sizes[loop] = 1;
  if (vectorLoop)
    sizes[*vectorLoop] = ceilDiv(getVectorLength(), b.getNativeLanes(stage));
  return product(sizes) * ((stage.getCost() + 1) / 2);
}

Value StageLoops::getIdentity(int64_t count) {
  return b.broadcast(
      arith::ConstantOp::create(b, *arith::getNeutralElement(combiner)), count);
}

Value StageLoops::combine(Value x, Value y) {
  auto type = dyn_cast<VectorType>(x.getType());
  return b.cloneForLanes(combiner, {x, y}, type ? type.getNumElements() : 1);
}

Values StageLoops::emitReductionRange(ArrayRef<int64_t> loops, Index begin,
                                      Index length, ValueRange running) {
  int64_t loop = loops.front();
  if (loop != vectorLoop)
    return b.loop(0, length, 1, running, [&](Index index, ValueRange values) {
      point.position[loop] = begin + index;
      return emitReduction(loops.drop_front(), values);
    });
  return b.forEachVector(begin, length, lanes, running,
                         [&](Index index, Lanes active, ValueRange values) {
                           point.position[loop] = index;
                           point.lanes = active;
                           Value next = stage.evaluate(point, values).front();
                           if (active.mask)
                             next = arith::SelectOp::create(b, active.mask,
                                                            next, values[0]);
                           return Values{next};
                         });
}

Values StageLoops::emitReduction(ArrayRef<int64_t> loops, ValueRange running) {
  if (loops.empty())
    return stage.evaluate(point, running);
  Index size = stage.loopSizes[loops.front()];
  if (!isa_and_present<arith::AddFOp>(combiner))
    return emitReductionRange(loops, 0, size, running);

  auto addPartial = [&](Index begin, Index length, ValueRange sum) {
    Value partial =
        emitReductionRange(loops, begin, length, getIdentity(lanes)).front();
    return Values{combine(sum[0], partial)};
  };
  int64_t block = kMaxSumSteps * (loops.front() == vectorLoop ? lanes : 1);
  if (size.getStaticOr(block + 1) > block)
    return b.loop(0, size, block, running, [&](Index begin, ValueRange sum) {
      return addPartial(begin, min(size - begin, block), sum);
    });
  bool isOutermost = loops.size() == reductionLoops.size();
  return isOutermost ? emitReductionRange(loops, 0, size, running)
                     : addPartial(0, size, running);
}

void StageLoops::emitParallel(ArrayRef<int64_t> loops, Index begin,
                              Index length) {
  if (!loops.empty())
    return b.loop(0, stage.loopSizes[loops.front()], 1, [&](Index index) {
      point.position[loops.front()] = index;
      emitParallel(loops.drop_front(), begin, length);
    });

  // The reduction loops leave their last positions in `point`.
  auto computeAndStore = [&](function_ref<Values(ValueRange)> compute) {
    Stage::Point start = point;
    Values results = compute(stage.getInitialValues(start));
    point = start;
    stage.storeResults(point, results);
  };
  auto reduce = [&](ValueRange initial) {
    return emitReduction(reductionLoops, initial);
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
    Value partials = reduce(getIdentity(lanes)).front();
    Value total =
        vector::ReductionOp::create(b, *linalg::getCombinerOpKind(combiner),
                                    partials, arith::FastMathFlags::reassoc);
    return Values{combine(initial[0], total)};
  });
}

void StageLoops::emit(ArrayRef<Index> row, Index begin, Index length) {
  point = {Shape(stage.loopSizes.size(), 0), vectorLoop.value_or(0), Lanes()};
  for (auto [loop, index] : llvm::zip_equal(rowLoops, row))
    point.position[loop] = index;
  emitParallel(parallelLoops, begin, length);
}

/// Gives the result of `op` room for one row in scratch memory, at `offset`.
/// Returns where that ends.
static Index placeInScratch(CPUBuilder &b, linalg::GenericOp op, Index offset) {
  View &view = b.getView(op.getResult(0));
  AffineMap written = op.getIndexingMapsArray().back();
  auto rows =
      op->getAttrOfType<DenseI64ArrayAttr>(exec::kRowLoopsAttr).asArrayRef();
  auto isRow = [&](size_t axis) {
    return llvm::is_contained(rows, written.getDimPosition(axis));
  };
  Index count = 1;
  for (size_t axis : llvm::reverse(llvm::seq(view.sizes.size()))) {
    view.strides[axis] = isRow(axis) ? 0 : count;
    count = isRow(axis) ? count : count * view.sizes[axis];
  }
  view.scratchOffset = offset;
  int64_t line = b.getTarget().cacheLineBytes;
  return offset +
         ceilDiv(count * exec::getElementSize(view.elementType), line) * line;
}

void rlx::generateLoops(CPUBuilder &b, ArrayRef<linalg::GenericOp> ops) {
  Index scratchBytes = 0, cycles = 0;
  for (linalg::GenericOp op : ops.drop_back())
    if (!b.getView(op.getResult(0)).base)
      scratchBytes = placeInScratch(b, op, scratchBytes);
  SmallVector<StageLoops, 0> stages;
  for (linalg::GenericOp op : ops)
    cycles = cycles + stages.emplace_back(b, op).getCycles();

  // A lone stage may have few rows, and long ones, which are then cut up too.
  StageLoops &root = stages.back();
  Index length = root.getVectorLength();
  auto [chunk, chunkAxis] = root.chooseChunks();
  bool splits = stages.size() == 1 && root.isSplittable() &&
                length.getStaticOr(chunk + 1) > chunk;
  Shape grid = pick(root.stage.loopSizes, root.rowLoops);
  Index numChunks = splits ? ceilDiv(length, chunk) : 1;
  grid.insert(grid.begin() + chunkAxis, numChunks);

  b.parallelFor(
      product(grid), cycles / max(numChunks, 1), scratchBytes, [&](Index item) {
        Shape row = b.delinearize(item, grid);
        Index begin = row[chunkAxis] * chunk;
        row.erase(row.begin() + chunkAxis);
        if (splits)
          return root.emit(row, begin,
                           (length % chunk).is(0) ? chunk
                                                  : min(length - begin, chunk));
        for (StageLoops &stage : stages)
          stage.emit(row, 0, stage.getVectorLength());
      });
}
