#include "NestEmitter.h"

using namespace mlir;
using namespace mlir::rlx;
using linalg::GenericOp;
using Values = GPUBuilder::Values;

/// A float sum starts over after so many steps, which bounds its error.
static constexpr int64_t kMaxSumSteps = 512;

/// Some loops of a nest as one, each step of which is a run along the last.
struct NestEmitter::Sweep {
  /// Sets `point` to the start of a step.
  void locate(GPUBuilder &b, Index step, KernelNest::Point &point) const {
    for (auto [loop, index] : llvm::zip_equal(loops, b.delinearize(step, grid)))
      point.position[loop] = loop == loops.back() ? index * width : index;
    if (width > 1)
      point = {point.position, static_cast<unsigned>(loops.back()), {width}};
  }

  LoopList loops;
  Shape grid;
  int64_t width = 1;
};

LoopList rlx::getRowLoops(GenericOp op) {
  auto rows = op->getAttrOfType<DenseI64ArrayAttr>(exec::kRowLoopsAttr);
  return rows ? LoopList(rows.asArrayRef()) : LoopList();
}

NestEmitter::NestEmitter(GPUBuilder &b, GenericOp op, LoopList rows)
    : nest(b, op), rowLoops(std::move(rows)), b(b),
      combiner(nest.findCombiner()) {
  nest.mergeLoops(rowLoops);
  for (int64_t loop : llvm::seq(op.getNumLoops()))
    if (!llvm::is_contained(rowLoops, loop) && !nest.loopSizes[loop].is(1))
      (nest.isReduction(loop) ? reductionLoops : parallelLoops).push_back(loop);
  // Neighbouring threads go to neighbouring addresses.
  auto sortBy = [](LoopList &loops, const View &access) {
    llvm::sort(loops, [&](int64_t x, int64_t y) {
      return std::pair(access.strides[x].getStaticOr(INT64_MAX), y) >
             std::pair(access.strides[y].getStaticOr(INT64_MAX), x);
    });
  };
  sortBy(parallelLoops, nest.getAccesses().back());
  if (combiner)
    sortBy(reductionLoops, nest.getAccesses().front());
}

int64_t NestEmitter::getWidestRun(int64_t loop) {
  constexpr int64_t maxRun = 8;
  int64_t width = 1;
  if (isVectorizable(nest.op))
    for (const View &access : nest.getAccesses())
      if (access.strides[loop].is(1))
        width = std::max(width, kAccessBytes /
                                    exec::getElementSize(access.elementType));
  return std::min(width, maxRun);
}

NestEmitter::Sweep NestEmitter::getSweep(const LoopList &loops,
                                         bool mayHaveRuns) {
  Sweep sweep{loops, pick(nest.loopSizes, loops)};
  if (mayHaveRuns && !loops.empty()) {
    sweep.width =
        getKnownDivisor(sweep.grid.back(), getWidestRun(loops.back()));
    sweep.grid.back() = sweep.grid.back() / sweep.width;
  }
  return sweep;
}

/// Takes every `stride`th step below `end`, from a `first` below `stride`. If
/// all threads take as many, LLVM can unroll them and start their loads at
/// once.
static Values takeTurns(GPUBuilder &b, Index first, Index end, int64_t stride,
                        ValueRange initial,
                        function_ref<Values(Index, ValueRange)> body) {
  if (!end.isStatic() || end.getStatic() % stride != 0)
    return b.loop(first, end, stride, initial, body);
  return b.loop(0, end, stride, initial, [&](Index base, ValueRange before) {
    return body(first + base, before);
  });
}

/// Adds every `stride`th step of `sweep` to `running`.
Values NestEmitter::reduce(const Sweep &sweep, KernelNest::Point point,
                           Index first, Index end, int64_t stride,
                           ValueRange running) {
  auto addStep = [&](Index step, ValueRange before) {
    sweep.locate(b, step, point);
    return nest.evaluate(point, before);
  };
  int64_t block = kMaxSumSteps * stride;
  if (!isa_and_present<arith::AddFOp>(combiner) ||
      product(sweep.grid).getStaticOr(INT64_MAX) <= block)
    return takeTurns(b, first, end, stride, running, addStep);
  return b.loop(first, end, block, running, [&](Index from, ValueRange sum) {
    Value partial = b.loop(from, min(from + block, end), stride,
                           getIdentity(sweep.width), addStep)
                        .front();
    return Values{b.add(sum[0], partial)};
  });
}

void NestEmitter::emitPoint(const KernelNest::Point &point) {
  Sweep sweep = getSweep(reductionLoops, /*mayHaveRuns=*/false);
  nest.storeResults(point, reduce(sweep, point, 0, product(sweep.grid), 1,
                                  nest.getInitialValues(point)));
}

Value NestEmitter::getIdentity(int64_t lanes) {
  return b.broadcast(
      arith::ConstantOp::create(b, *arith::getNeutralElement(combiner)), lanes);
}

Value NestEmitter::reduceTogether(const KernelNest::Point &point,
                                  const Team &team, Index first,
                                  int64_t stride) {
  Sweep sweep = getSweep(reductionLoops, /*mayHaveRuns=*/true);
  Values lanes = b.unpack(reduce(sweep, point, first + team.member,
                                 product(sweep.grid) * team.hasRow, stride,
                                 getIdentity(sweep.width))
                              .front());
  for (Value lane : llvm::drop_begin(lanes))
    lanes.front() = combine(lanes.front(), lane);
  return b.reduceOverTeam(lanes.front(), team.size,
                          [&](Value x, Value y) { return combine(x, y); });
}

void NestEmitter::storeTotal(const KernelNest::Point &point, const Team &team,
                             Value total) {
  b.ifLess(team.member, team.hasRow, [&] {
    nest.storeResults(point,
                      combine(nest.getInitialValues(point).front(), total));
  });
}

KernelNest::Point NestEmitter::getPoint(ArrayRef<Index> row) const {
  KernelNest::Point point{Shape(nest.loopSizes.size(), 0)};
  for (auto [loop, index] : llvm::zip_equal(rowLoops, row))
    point.position[loop] = index;
  return point;
}

void NestEmitter::emitRow(ArrayRef<Index> row, const Team &team) {
  KernelNest::Point point = getPoint(row);
  Sweep sweep = getSweep(parallelLoops, reductionLoops.empty());
  Index count = product(sweep.grid);
  if (combiner && !reductionLoops.empty() &&
      count.getStaticOr(INT64_MAX) < team.size / 2)
    return b.loop(0, count, 1, [&](Index step) {
      sweep.locate(b, step, point);
      storeTotal(point, team, reduceTogether(point, team, 0, team.size));
    });
  takeTurns(b, team.member, count * team.hasRow, team.size, {},
            [&](Index step, ValueRange) {
              sweep.locate(b, step, point);
              emitPoint(point);
              return Values();
            });
}

bool NestEmitter::mayShare() const {
  constexpr int64_t shortSum = 16;
  return combiner && countTerms().getStaticOr(INT64_MAX) > shortSum;
}

void NestEmitter::launchAlone() {
  Sweep sweep = getSweep(parallelLoops, reductionLoops.empty());
  // With a single loop, only the last run is cut short, and all are aligned.
  bool hasTail = reductionLoops.empty() && parallelLoops.size() == 1 &&
                 sweep.width < getWidestRun(parallelLoops[0]);
  if (hasTail) {
    sweep.width = getWidestRun(parallelLoops[0]);
    sweep.grid[0] = ceilDiv(nest.loopSizes[parallelLoops[0]], sweep.width);
  }
  b.launchThreads(product(sweep.grid), [&](Index step) {
    KernelNest::Point point{Shape(nest.loopSizes.size(), 0)};
    sweep.locate(b, step, point);
    if (!hasTail)
      return emitPoint(point);
    Index &position = point.position[parallelLoops[0]],
          length = nest.loopSizes[parallelLoops[0]];
    b.ifLess(
        position + (sweep.width - 1), length, [&] { emitPoint(point); },
        [&] {
          b.loop(position, length, 1, [&](Index index) {
            position = index;
            emitPoint({point.position});
          });
        });
  });
}

void rlx::launchTeams(GPUBuilder &b, ArrayRef<Index> grid, int64_t size,
                      function_ref<void(ArrayRef<Index>, const Team &)> body) {
  int64_t teams = b.getBlockThreads() / size;
  Index numRows = product(grid);
  b.launch(ceilDiv(numRows, teams), [&](Index block) {
    Index row = block * teams + b.getThread() / size;
    body(b.delinearize(row, grid), {size, b.getThread() % size,
                                    getKnownDivisor(numRows, teams) == teams
                                        ? 1
                                        : clampTo(numRows - row, 1)});
  });
}

void NestEmitter::launchTogether(int64_t size) {
  rowLoops = std::exchange(parallelLoops, {});
  launchTeams(
      b, pick(nest.loopSizes, rowLoops), size,
      [&](ArrayRef<Index> row, const Team &team) { emitRow(row, team); });
}

/// The teams of a result take turns as the members of one do.
bool NestEmitter::readsAlong(const LoopList &loops) const {
  auto countAxes = [](const View &view) {
    return llvm::count_if(view.strides,
                          [](Index stride) { return !stride.is(0); });
  };
  ArrayRef<View> accesses = nest.getAccesses();
  const View *largest =
      llvm::max_element(accesses, [&](const View &x, const View &y) {
        return countAxes(x) < countAxes(y);
      });
  return !loops.empty() && largest->strides[loops.back()].is(1);
}

void NestEmitter::launchSplit(int64_t size, int64_t splits,
                              const View &memory) {
  rowLoops = std::exchange(parallelLoops, {});
  Shape rows = pick(nest.loopSizes, rowLoops), grid = rows;
  grid.insert(grid.begin(), splits);
  View parts =
      View::dense(memory.base, nest.getAccesses().back().elementType, grid);
  parts.offset = memory.offset;
  launchTeams(b, grid, size, [&](ArrayRef<Index> place, const Team &team) {
    Value total = reduceTogether(getPoint(place.drop_front()), team,
                                 place[0] * size, splits * size);
    b.ifLess(team.member, team.hasRow,
             [&] { b.store(total, parts.at(place)); });
  });

  // Many results keep the threads busy by themselves, and lie side by side.
  int64_t joiners = size == 1 ? 1 : std::min(splits, b.getBlockThreads());
  launchTeams(b, rows, joiners, [&](ArrayRef<Index> row, const Team &team) {
    Shape place(row);
    place.insert(place.begin(), 0);
    Value total =
        b.loop(team.member, splits * team.hasRow, joiners, getIdentity(1),
               [&](Index split, ValueRange before) {
                 place[0] = split;
                 return Values{combine(before[0], b.load(parts.at(place)))};
               })[0];
    storeTotal(getPoint(row), team,
               b.reduceOverTeam(total, joiners, [&](Value x, Value y) {
                 return combine(x, y);
               }));
  });
}
