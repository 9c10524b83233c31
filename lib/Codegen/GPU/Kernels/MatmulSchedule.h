#ifndef RLX_LIB_CODEGEN_GPU_KERNELS_MATMULSCHEDULE_H
#define RLX_LIB_CODEGEN_GPU_KERNELS_MATMULSCHEDULE_H

// The choices for a kernel with a contraction on a GPU.

#include "GPUBuilder.h"

#include "rlx/Codegen/Common/Schedule.h"

namespace mlir::rlx {

struct TileSchedule {
  static TileSchedule choose(GPUBuilder &b);
  void describe(ScheduleFields &fields, GPUBuilder &b);

  int64_t threads = kUsualThreads;
  /// Up to so many rows each stream the other factor, with `team` threads for a
  /// sum.
  int64_t loneRows = 0, team = 1;
  /// Of the tile of the product that a block computes.
  int64_t rows = 0, columns = 0;
  /// Whether that is a `GroupProduct`, and not a `TileProduct`.
  bool usesGroups = false;
};

/// The product of the extents of `loops`.
Index countSteps(const ContractionNest &nests, ArrayRef<unsigned> loops);

/// The type in which the factors are multiplied.
Type getFactorType(Contraction &c);

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_GPU_KERNELS_MATMULSCHEDULE_H
