// A product of few rows, as in a step of decoding. Each element of the other
// factor is used once for a row, so this takes as long as reading them. A team
// shares a sum, and is laid out so that neighbouring threads read neighbouring
// runs.

#include "Generators.h"
#include "MatmulSchedule.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = GPUBuilder::Values;

namespace {

/// How the column input is read.
struct Runs {
  explicit Runs(ContractionNest &nests) {
    Contraction &c = nests.c;
    const View &matrix = nests.getColumnAccess();
    isAlongDepth = matrix.strides[c.depthLoop].is(1) ||
                   !matrix.strides[c.columnLoop].is(1);
    loop = isAlongDepth ? c.depthLoop : c.columnLoop;
    elementSize = exec::getElementSize(matrix.elementType);
    if (matrix.strides[loop].is(1))
      width = getKnownDivisor(nests.nest.loopSizes[loop],
                              kAccessBytes / elementSize);
    grid =
        pick(nests.nest.loopSizes, llvm::to_vector_of<int64_t>(c.batchLoops));
    grid.append(
        pick(nests.nest.loopSizes, llvm::to_vector_of<int64_t>(c.rowLoops)));
    grid.push_back(nests.nest.loopSizes[c.columnLoop] /
                   (isAlongDepth ? 1 : width));
    steps = nests.nest.loopSizes[c.depthLoop] / (isAlongDepth ? width : 1);
  }

  bool isAlongDepth;
  unsigned loop;
  int64_t elementSize, width = 1;
  /// Of the teams: the batch, the rows and then the columns.
  Shape grid;
  /// Of a sum.
  Index steps;
};

} // namespace

int64_t rlx::chooseRowTeam(GPUBuilder &b, ContractionNest &nests) {
  constexpr int64_t typicalExtent = 1024, sectorBytes = 32, shortSum = 16;
  // Sharing so few terms gains nothing, and would change how they round.
  if (nests.nest.loopSizes[nests.c.depthLoop].getStaticOr(typicalExtent) <=
      shortSum)
    return 1;
  Runs runs(nests);
  int64_t teams = 1, steps = runs.steps.getStaticOr(typicalExtent);
  for (Index extent : runs.grid)
    teams = (Index(teams) * extent.getStaticOr(1)).getStatic();
  // Either way, the neighbours that read together must fill a sector.
  int64_t together = sectorBytes / (runs.width * runs.elementSize),
          most = kUsualThreads / 2;
  if (!runs.isAlongDepth)
    most = std::min(most, kUsualThreads / together);
  int64_t team = 1;
  while (team < most && 2 * team <= steps &&
         (teams < kEnoughThreads / team ||
          (runs.isAlongDepth && team < b.getWarpSize())))
    team *= 2;
  return team;
}

void rlx::generateLoneRows(GPUBuilder &b, ContractionNest &nests, int64_t team,
                           Index isWanted) {
  Contraction &c = nests.c;
  Runs runs(nests);
  int64_t teams = b.getBlockThreads() / team, width = runs.width;
  Index count = product(runs.grid);
  b.launch(ceilDiv(count, teams) * isWanted, [&](Index block) {
    Index thread = b.getThread(),
          member = runs.isAlongDepth ? thread % team : thread / teams,
          item = block * teams +
                 (runs.isAlongDepth ? thread / team : thread % teams);
    // A team past the end repeats the last, since all have to meet.
    Shape place = b.delinearize(min(item, count - 1), runs.grid),
          position(nests.nest.loopSizes.size(), 0);
    position[c.columnLoop] =
        place.pop_back_val() * (runs.isAlongDepth ? 1 : width);
    for (auto [loop, index] : llvm::zip_equal(
             llvm::concat<unsigned>(c.batchLoops, c.rowLoops), place))
      position[loop] = index;

    Value zero = b.getZero(getElementTypeOrSelf(c.op.getType(0)), width);
    Value run =
        b.loop(member, runs.steps, team, zero, [&](Index step, ValueRange sum) {
          Shape at = position;
          at[c.depthLoop] = step * (runs.isAlongDepth ? width : 1);
          auto load = [&](unsigned input) {
            const View &access = nests.nest.getAccesses()[input];
            return b.applyCasts(
                c.op.getBody()->getArgument(input),
                b.load(access.at(at), access.strides[runs.loop], {width}),
                width);
          };
          Value x = load(0), y = load(1);
          return Values{b.multiplyAdd(x, y, sum[0])};
        })[0];
    Values sums = runs.isAlongDepth ? b.addOverTeam(b.addLanes(run), team, 1)
                                    : b.addOverTeam(b.unpack(run), team, teams);
    b.ifLess(member, clampTo(count - item, 1), [&] {
      nests.epilogue.finish(position, c.columnLoop, {std::ssize(sums)},
                            b.pack(sums));
    });
  });
}
