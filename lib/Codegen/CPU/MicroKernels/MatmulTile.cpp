#include "MatmulTile.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::rlx;

Index rlx::countRowBlocks(Index rows, int64_t most, int64_t cores) {
  // Each block reads all of the column operand, which must arrive in time.
  constexpr int64_t fewest = 48;
  Index sharers = cores == 1 ? 1 : min(max(rows / fewest, 1), cores);
  return max(ceilDiv(rows, sharers * most), 1) * sharers;
}

namespace {

/// Estimates how long a contraction takes with each tile.
class TileSearch {
public:
  TileSearch(Contraction &contraction, const CPUTarget &target,
             int64_t rowBlock, bool copiesRows,
             std::optional<DepthGroup> group);

  /// The fastest for `allRows`, of `fewest` to `most` vectors.
  MatmulTile find(Index allRows, int64_t fewest, int64_t most) const;

  Index ownRows = 1;

private:
  double getStepCycles(int64_t rows, int64_t vectors) const;

  /// A dynamic extent is taken to be large, and to favour no tile.
  static constexpr int64_t kNeutralExtent = int64_t{840} * 64;

  const CPUTarget &target;
  int64_t rowBlock;
  bool copiesRows;
  std::optional<DepthGroup> group;
  int64_t columns, lanes, batches = 1;
  /// For each row.
  Index products = 1;
};

} // namespace

TileSearch::TileSearch(Contraction &contraction, const CPUTarget &target,
                       int64_t rowBlock, bool copiesRows,
                       std::optional<DepthGroup> group)
    : target(target), rowBlock(rowBlock), copiesRows(copiesRows), group(group),
      lanes(target.getLanes(getElementTypeOrSelf(contraction.op.getType(0)))) {
  auto sizes = llvm::to_vector_of<Index>(contraction.op.getStaticLoopRanges());
  columns = sizes[contraction.columnLoop].getStaticOr(kNeutralExtent);
  for (unsigned loop : contraction.batchLoops)
    batches *= std::max<int64_t>(sizes[loop].getStaticOr(1), 1);
  for (auto [loop, size] : llvm::enumerate(sizes)) {
    Index &count =
        llvm::is_contained(contraction.rowLoops, loop) ? ownRows : products;
    count = count * size;
  }
}

/// The cycles of one step along the depth, on a core that starts two loads and
/// two multiply-adds per cycle, the latter with a latency of four.
double TileSearch::getStepCycles(int64_t rows, int64_t vectors) const {
  if (rows == 0)
    return 0;
  auto loads = static_cast<double>(rows + vectors);
  auto products = static_cast<double>(
      rows * vectors * (group ? group->getNumMultiplications() : 1));
  // Joining two rows takes a multiplier's turn, and costs more than any load.
  if (int64_t pairs = (rows + 1) / 2; group && group->isMatrix())
    return std::max(static_cast<double>(pairs * (2 * vectors + 1)) / 2, 4.0) +
           static_cast<double>(vectors) / 8;
  // Not every load hits the first-level cache, so fewer are always better.
  return std::max({products / 2, loads / 2, 4.0}) + loads / 8;
}

MatmulTile TileSearch::find(Index allRows, int64_t fewest, int64_t most) const {
  int64_t m = std::max<int64_t>(allRows.getStaticOr(kNeutralExtent), 1);
  int64_t blocks = countRowBlocks(m, rowBlock, target.numCores).getStatic();
  if (allRows.isStatic())
    m = llvm::divideCeilSigned(m, blocks);
  // Less work than this stays on one core.
  constexpr int64_t minSharedProducts = int64_t{1} << 18;
  bool isShared =
      allRows.isStatic() &&
      (max(allRows, MatmulTile::kRowsPerFetch) * products).getStaticOr(0) >=
          minSharedProducts;

  MatmulTile best{1, 1, lanes, group};
  double bestCycles = std::numeric_limits<double>::infinity();
  for (int64_t vectors = fewest; vectors <= most; ++vectors)
    for (int64_t rows = 1; rows <= std::min(m, MatmulTile::kMaxRows); ++rows) {
      if (MatmulTile{rows, vectors, lanes, group}.countRegisters(target) >
          target.numVectorRegisters)
        break;
      int64_t fullTiles = m / rows,
              panels = llvm::divideCeilSigned(columns, vectors * lanes);
      // A core that has no item in the last round waits for those that have.
      int64_t items = batches * blocks * std::max<int64_t>(panels, 1);
      double waiting =
          static_cast<double>(llvm::alignTo(items, target.numCores)) /
          static_cast<double>(items);
      double cycles =
          static_cast<double>(panels) * (isShared ? waiting : 1) *
          (static_cast<double>(fullTiles) * getStepCycles(rows, vectors) +
           getStepCycles(m % rows, vectors));
      // Two panels that share a line both fetch it.
      constexpr double splitLinePenalty = 1.05;
      if (copiesRows &&
          vectors * target.vectorBits / 8 % target.cacheLineBytes != 0)
        cycles *= splitLinePenalty;
      if (cycles < bestCycles) {
        bestCycles = cycles;
        best = {rows, vectors, lanes, group};
      }
    }
  return best;
}

MatmulTile MatmulTile::choose(Contraction contraction, const CPUTarget &target,
                              int64_t rowBlock, bool copiesRows,
                              std::optional<DepthGroup> group, bool isKept) {
  TileSearch search(contraction, target, rowBlock, copiesRows, group);
  if (!isKept)
    return search.find(search.ownRows, 1, kMaxVectors);
  int64_t vectors = search.find(ShapedType::kDynamic, 1, kMaxVectors).vectors;
  return search.find(search.ownRows, vectors, vectors);
}
