#ifndef RLX_LIB_CODEGEN_CPU_MICROKERNELS_MATMULTILE_H
#define RLX_LIB_CODEGEN_CPU_MICROKERNELS_MATMULTILE_H

// The register tile of a matmul, and its cost.

#include "DepthGroup.h"

#include "rlx/Codegen/Common/Contraction.h"
#include "rlx/Dialect/RLX/IR/Index.h"

namespace mlir::rlx {

/// Into how many blocks to cut the rows: as few as have at most `most` rows,
/// but a multiple of `cores` if there are rows enough. A core that keeps its
/// own rows from one kernel to the next does not wait for what another has
/// written.
Index countRowBlocks(Index rows, int64_t most, int64_t cores);

/// The sums that a matmul keeps in registers.
struct MatmulTile {
  /// Each row takes a general register for its address.
  static constexpr int64_t kMaxRows = 8, kMaxVectors = 8;
  /// Fetching the columns takes as long as their products with so many rows.
  static constexpr int64_t kRowsPerFetch = 8;

  /// The fastest tile for `contraction`, given that its edges waste some of it.
  /// It `copiesRows` if each call packs its panels from a row-major matrix.
  /// If they are `isKept` from call to call, their width does not depend on the
  /// rows, so that programs for several sizes of input can share them.
  static MatmulTile choose(Contraction contraction, const CPUTarget &target,
                           int64_t rowBlock, bool copiesRows,
                           std::optional<DepthGroup> group, bool isKept);

  /// The sums, a row of the panel if it is used again, and one broadcast or a
  /// run of each row.
  int64_t countRegisters(const CPUTarget &target) const {
    // Two columns are in use while the next two are loaded.
    if (int64_t pairs = (rows + 1) / 2; group && group->isMatrix())
      return pairs * (2 * vectors + 1) + 4;
    int64_t factors =
        (rows > 1 ? vectors : 1) + (target.multipliesByLane() ? rows + 1 : 1);
    return rows * vectors +
           (group ? factors * group->getNumParts() + group->getNumTemporaries()
                  : factors);
  }
  int64_t getWidth() const { return vectors * lanes; }
  /// How much of the depth one step takes.
  int64_t getStep() const { return group ? group->getSize() : 1; }

  int64_t rows = 1, vectors = 1, lanes = 1;
  /// Nothing for plain multiply-adds.
  std::optional<DepthGroup> group;
};

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_CPU_MICROKERNELS_MATMULTILE_H
