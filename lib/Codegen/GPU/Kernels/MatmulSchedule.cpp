#include "MatmulSchedule.h"

#include "Generators.h"
#include "WarpGroup.h"

using namespace mlir;
using namespace mlir::rlx;

Index rlx::countSteps(const ContractionNest &nests, ArrayRef<unsigned> loops) {
  return product(
      pick(nests.nest.loopSizes, llvm::to_vector_of<int64_t>(loops)));
}

/// Matrix instructions widen two factors of one short type by themselves.
Type rlx::getFactorType(Contraction &c) {
  Type rows = getElementTypeOrSelf(c.getRowInput().get()),
       sums = getElementTypeOrSelf(c.op.getType(0));
  bool isShort = (rows.isF16() || rows.isBF16() || rows.isInteger(8)) &&
                 sums == MatrixUnit::getSumType(rows) &&
                 rows == getElementTypeOrSelf(c.getColumnInput().get());
  return isShort && llvm::all_of(c.op.getBody()->getOps<CastOpInterface>(),
                                 llvm::IsaPred<arith::ExtFOp, arith::ExtSIOp>)
             ? rows
             : sums;
}

/// A large tile reuses more of what it loads, and small ones fill more cores.
static std::pair<int64_t, int64_t> chooseTile(Index rows, Index columns,
                                              Index batches, Type sumType) {
  constexpr int64_t typicalExtent = 512, enoughBlocks = 128;
  int64_t most = exec::getElementSize(sumType) > 4 ? 64 : 128;
  Index m = rows.getStaticOr(typicalExtent),
        n = columns.getStaticOr(typicalExtent);
  auto fit = [&](Index extent, int64_t least) {
    return std::clamp<int64_t>(llvm::PowerOf2Ceil(extent.getStatic()), least,
                               most);
  };
  int64_t height = fit(m, 32), width = fit(n, 64);
  for (int64_t *side : {&width, &height})
    if ((ceilDiv(m, height) * ceilDiv(n, width) * batches.getStaticOr(1))
            .getStatic() < enoughBlocks)
      *side = std::min<int64_t>(*side, 64);
  return {height, width};
}

/// Likewise for warp groups, each of which needs 64 rows and columns or more.
static std::pair<int64_t, int64_t> chooseGroupTile(Index rows, Index columns,
                                                   Index batches) {
  constexpr int64_t typicalExtent = 1024, enoughBlocks = 120;
  Index m = rows.getStaticOr(typicalExtent),
        n = columns.getStaticOr(typicalExtent);
  if (m.getStatic() <= kGroupRows)
    return {kGroupRows, 128};
  for (int64_t width : {256, 128})
    if (n.getStatic() > width / 2 &&
        (ceilDiv(m, 128) * ceilDiv(n, width) * batches.getStaticOr(1))
                .getStatic() >= enoughBlocks)
      return {128, width};
  return {128, 64};
}

static bool suitsWarpGroups(ContractionNest &nests, Type factorType) {
  Contraction &c = nests.c;
  auto accepts = [&](unsigned input, ArrayRef<unsigned> lineLoops) {
    const View &access = nests.nest.getAccesses()[input];
    bool alongDepth = access.strides[c.depthLoop].is(1) || lineLoops.empty();
    return access.elementType == factorType &&
           TileCopier::accepts(access, nests.nest.loopSizes,
                               alongDepth ? c.depthLoop : lineLoops.back());
  };
  return accepts(1 - c.columnInput, c.rowLoops) &&
         accepts(c.columnInput, c.columnLoop);
}

static bool mayUseGroups(GPUBuilder &b, ContractionNest &nests) {
  return b.hasWarpGroups() && suitsWarpGroups(nests, getFactorType(nests.c));
}

TileSchedule TileSchedule::choose(GPUBuilder &b) {
  ContractionNest nests(b);
  Contraction &c = nests.c;
  Index rows = countSteps(nests, c.rowLoops),
        columns = countSteps(nests, c.columnLoop),
        batches = countSteps(nests, c.batchLoops);
  TileSchedule schedule{.usesGroups = mayUseGroups(b, nests)};
  // So few read the other factor from the cache faster than a tile pads them.
  constexpr int64_t fewRows = 4;
  if (c.tapLoops.empty() && rows.getStaticOr(1) <= fewRows) {
    schedule.loneRows = fewRows;
    schedule.team = chooseRowTeam(b, nests);
  }
  std::tie(schedule.rows, schedule.columns) =
      schedule.usesGroups ? chooseGroupTile(rows, columns, batches)
                          : chooseTile(rows, columns, batches,
                                       getElementTypeOrSelf(c.op.getType(0)));
  return schedule;
}

/// The largest tiles are those that fit in shared memory.
void TileSchedule::describe(ScheduleFields &fields, GPUBuilder &b) {
  ContractionNest nests(b);
  fields.require(!nests.c.prologue,
                 "it has a prologue, which a GPU cannot take");
  fields.add("lone_rows", loneRows, 0, nests.c.tapLoops.empty() ? 64 : 0);
  if (loneRows != 0)
    fields.addPowerOfTwo("team", team, 1, kUsualThreads / 2);
  if (loneRows != 0 &&
      countSteps(nests, nests.c.rowLoops).getStaticOr(INT64_MAX) <= loneRows)
    return;
  fields.add("warp_groups", usesGroups);
  fields.require(!usesGroups || mayUseGroups(b, nests),
                 "the chip has no warp groups for these operands");
  fields.addPowerOfTwo("threads", threads,
                       usesGroups ? kUsualThreads : kUsualThreads / 2,
                       kUsualThreads);
  if (usesGroups) {
    fields.addPowerOfTwo("tile_rows", rows, kGroupRows, kGroups * kGroupRows);
    fields.addPowerOfTwo("tile_columns", columns, rows == kGroupRows ? 128 : 64,
                         256);
    return;
  }
  int64_t most = exec::getElementSize(nests.c.op.getType(0)) > 4 ? 64 : 128;
  fields.addPowerOfTwo("tile_rows", rows, 32, most);
  fields.addPowerOfTwo("tile_columns", columns, 64, most);
}
