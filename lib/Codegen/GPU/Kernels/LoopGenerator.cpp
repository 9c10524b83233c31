// The general path: any linalg op. A lone op has a thread for each run of its
// results. Rows and long reductions have a team of neighbouring threads each.
// Where those would be too few for the GPU, a reduction is split over several.

#include "Generators.h"
#include "NestEmitter.h"

using namespace mlir;
using namespace mlir::rlx;
using linalg::GenericOp;

/// A dynamic extent is taken to be this.
static constexpr int64_t kTypicalExtent = 1024;
/// The shared memory that a block may use for what passes between its ops.
static constexpr int64_t kMaxSharedBytes = 40 << 10;

static constexpr int64_t kMaxSplits = 1024;
/// A reduction with more results has a thread for each, if they lie side by
/// side.
static constexpr int64_t kManyResults = kEnoughThreads;

namespace {

struct TeamSchedule {
  static TeamSchedule choose(GPUBuilder &b);
  void describe(ScheduleFields &fields, GPUBuilder &b);

  int64_t threads = kUsualThreads;
  /// The threads that share a row. With 0 a lone op has no teams.
  int64_t team = 0;
  /// The teams that share a reduction. If there are several, each op of the
  /// kernel has launches of its own.
  int64_t splits = 1;
  /// Whether a lone op is a `Transposition`.
  bool transposes = false;
};

/// The kernel's memory on the device, which can be asked for only once.
class Scratch {
public:
  /// Gives `view` room for `count` elements, once `allocate` is called.
  void add(View &view, Index count) {
    int64_t perUnit = kAccessBytes / exec::getElementSize(view.elementType);
    views.emplace_back(&view, units * perUnit);
    units = units + ceilDiv(count, perUnit);
  }
  void allocate(GPUBuilder &b) {
    Value memory =
        views.empty() ? nullptr : b.allocateOnDevice(units * kAccessBytes);
    for (auto [view, offset] : views)
      std::tie(view->base, view->offset) = std::pair(memory, offset);
  }

private:
  SmallVector<std::pair<View *, Index>> views;
  Index units = 0;
};

} // namespace

/// The extents of `op` that are not those of `rows`, multiplied.
static int64_t getRowWork(GenericOp op, ArrayRef<int64_t> rows) {
  Index work = 1;
  for (auto [loop, size] : llvm::enumerate(op.getStaticLoopRanges()))
    if (!llvm::is_contained(rows, loop))
      work = work * Index(size).getStaticOr(kTypicalExtent);
  return work.getStatic();
}

/// A member should have a run or more to do.
static int64_t getTeamSize(int64_t work) {
  return std::clamp<int64_t>(llvm::PowerOf2Ceil(work / 4), 1, kUsualThreads);
}

/// Lays out one row of the result of `op`, and returns how many elements it
/// has.
static Index layOutRow(View &view, GenericOp op) {
  AffineMap written = op.getIndexingMapsArray().back();
  Index count = 1;
  for (size_t axis : llvm::reverse(llvm::seq(view.sizes.size()))) {
    bool isRow =
        llvm::is_contained(getRowLoops(op), written.getDimPosition(axis));
    view.strides[axis] = isRow ? 0 : count;
    count = isRow ? count : count * view.sizes[axis];
  }
  return count;
}

static void generateRows(GPUBuilder &b, ArrayRef<GenericOp> ops, int64_t size) {
  // What passes between the ops is in shared memory, as far as it is known to
  // fit.
  SmallVector<std::pair<View *, int64_t>> shared;
  Scratch scratch;
  int64_t sharedBytes = 0, teams = b.getBlockThreads() / size;
  for (GenericOp op : ops.drop_back()) {
    View &view = b.getView(op.getResult(0)), row = view;
    if (view.base)
      continue;
    int64_t elementSize = exec::getElementSize(view.elementType);
    Index count = layOutRow(row, op),
          bytes = count * (teams * elementSize) + sharedBytes;
    if (bytes.getStaticOr(INT64_MAX) <= kMaxSharedBytes) {
      sharedBytes = bytes.getStatic();
      shared.emplace_back(&(view = row), count.getStatic());
      continue;
    }
    scratch.add(view, product(view.sizes));
  }
  scratch.allocate(b);

  Shape grid =
      pick(KernelNest(b, ops.back()).loopSizes, getRowLoops(ops.back()));
  launchTeams(b, grid, size, [&](ArrayRef<Index> row, const Team &team) {
    for (auto [view, count] : shared) {
      view->scratchOffset =
          b.allocateShared(view->elementType, {teams, count}).scratchOffset;
      view->offset = teams == 1 ? 0 : b.getThread() / size * count;
    }
    for (GenericOp op : ops) {
      NestEmitter(b, op, getRowLoops(op)).emitRow(row, team);
      if (op != ops.back() && size > 1)
        b.barrier();
    }
  });
}

static void generateSplit(GPUBuilder &b, ArrayRef<GenericOp> ops,
                          const TeamSchedule &schedule) {
  auto isSplit = [](const NestEmitter &loops) {
    return loops.mayShare() &&
           loops.countResults().getStaticOr(1) <= kManyResults;
  };
  Scratch scratch;
  SmallVector<View, 0> parts(ops.size());
  for (auto [op, own] : llvm::zip_equal(ops, parts)) {
    View &view = b.getView(GenericOp(op).getResult(0));
    if (!view.base && op != ops.back())
      scratch.add(view, product(view.sizes));
    own.elementType = view.elementType;
    if (NestEmitter loops(b, op); isSplit(loops))
      scratch.add(own, loops.countResults() * schedule.splits);
  }
  scratch.allocate(b);
  for (auto [op, own] : llvm::zip_equal(ops, parts)) {
    if (NestEmitter loops(b, op); isSplit(loops))
      loops.launchSplit(schedule.team, schedule.splits, own);
    else
      loops.launchAlone();
  }
}

/// The teams for each of `results` that fill the GPU, if each member then has
/// `least` of the `terms`.
static int64_t chooseSplits(Index results, int64_t terms, int64_t team,
                            int64_t least) {
  // A member has few loads under way at a time.
  constexpr int64_t threads = 4 * kEnoughThreads;
  int64_t splits = 1;
  while (splits < kMaxSplits && 2 * splits * team * least <= terms &&
         results.getStaticOr(kTypicalExtent) < threads / (team * splits))
    splits *= 2;
  return splits;
}

TeamSchedule TeamSchedule::choose(GPUBuilder &b) {
  // Less work for a thread does not pay for another launch.
  constexpr int64_t leastTerms = 16, longReduction = 1 << 20;
  ArrayRef<GenericOp> ops = b.getKernel().generics;
  TeamSchedule schedule;
  if (ops.size() > 1) {
    int64_t work = 0;
    for (GenericOp op : ops)
      work = std::max(work, getRowWork(op, getRowLoops(op)));
    schedule.team = getTeamSize(work);
    Shape rows =
        pick(KernelNest(b, ops.back()).loopSizes, getRowLoops(ops.back()));
    // Each op then reads its inputs from memory, and not from a block's cache.
    if (work >= 4 * leastTerms * schedule.team)
      schedule.splits =
          chooseSplits(product(rows), work, schedule.team, leastTerms);
    return schedule;
  }

  NestEmitter loops(b, ops.front());
  schedule.transposes = Transposition::find(loops).has_value();
  Index results = loops.countResults(), terms = loops.countTerms();
  bool isAlongTerms = loops.readsAlong(loops.reductionLoops);
  if (!loops.mayShare() ||
      (!isAlongTerms && results.getStaticOr(0) >= kManyResults))
    return schedule;
  // The members of a team would each read another sector.
  bool isAcross = !isAlongTerms && loops.readsAlong(loops.parallelLoops) &&
                  results.getStaticOr(0) >= b.getWarpSize();
  schedule.team = isAcross ? 1 : getTeamSize(terms.getStaticOr(kTypicalExtent));
  if (results.getStaticOr(kTypicalExtent) <= kManyResults)
    schedule.splits = chooseSplits(results, terms.getStaticOr(longReduction),
                                   schedule.team, leastTerms);
  return schedule;
}

void TeamSchedule::describe(ScheduleFields &fields, GPUBuilder &b) {
  ArrayRef<GenericOp> ops = b.getKernel().generics;
  fields.addPowerOfTwo("threads", threads, b.getWarpSize(), kMaxThreads);
  fields.add("team", team, ops.size() > 1, threads);
  fields.require(team == 0 || llvm::isPowerOf2_64(team),
                 "`team` must be a power of two");
  if (team != 0)
    fields.addPowerOfTwo("splits", splits, 1, kMaxSplits);
  else if (ops.size() == 1 && Transposition::find(NestEmitter(b, ops.front())))
    fields.add("transposes", transposes);
}

static void generateLoops(GPUBuilder &b, const TeamSchedule &schedule) {
  ArrayRef<GenericOp> ops = b.getKernel().generics;
  b.setBlockThreads(schedule.threads);
  if (schedule.splits > 1)
    return generateSplit(b, ops, schedule);
  if (ops.size() > 1)
    return generateRows(b, ops, schedule.team);
  NestEmitter loops(b, ops.front());
  if (schedule.transposes)
    Transposition::find(loops)->launch(b, loops);
  else if (schedule.team == 0)
    loops.launchAlone();
  else
    loops.launchTogether(schedule.team);
}

void rlx::addLoopKernel(GPUKernels &kinds) {
  kinds.add(Kernel::kLoops, generateLoops);
}
