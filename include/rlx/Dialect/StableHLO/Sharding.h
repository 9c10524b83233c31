#ifndef RLX_DIALECT_STABLEHLO_SHARDING_H
#define RLX_DIALECT_STABLEHLO_SHARDING_H

// Reads the text of Shardy's attributes.

#include "rlx/Dialect/StableHLO/StableHLO.h"

namespace mlir::rlx::sdy {

/// The text of each entry of a `#sdy.sharding_per_value`, and back.
SmallVector<StringRef> splitShardings(Attribute perValue);
Attribute joinShardings(ArrayRef<StringRef> shardings, MLIRContext *context);

/// Replaces the names of meshes by their text, so `sdy.mesh` ops can go.
void inlineMeshes(ManualComputationOp op);

/// How the ranks share one axis of a tensor.
struct AxisSplit {
  int64_t axis, numParts;
  /// For each rank, the part that it has.
  SmallVector<int64_t> parts;
  /// All ranks, in runs of `numParts` that each have all parts, in order.
  SmallVector<int64_t> groups;
};

/// The splits of the manual axes of `sharding`, whose mesh has been inlined.
FailureOr<SmallVector<AxisSplit>>
readSplits(StringRef sharding, Attribute manualAxes, int64_t rank);

} // namespace mlir::rlx::sdy

#endif // RLX_DIALECT_STABLEHLO_SHARDING_H
