#ifndef RLX_LIB_CODEGEN_GPU_KERNELS_NESTEMITTER_H
#define RLX_LIB_CODEGEN_GPU_KERNELS_NESTEMITTER_H

// How the threads of a GPU share the loops of one linalg op.

#include "GPUBuilder.h"

namespace mlir::rlx {

using LoopList = SmallVector<int64_t>;

/// Those of `op` that are its kernel's rows.
LoopList getRowLoops(linalg::GenericOp op);

/// Neighbouring threads that share a row.
struct Team {
  int64_t size;
  Index member;
  /// 1, or 0 for a team past the last row. That only waits with the others.
  Index hasRow;
};

/// Starts a team for each position of `grid`.
void launchTeams(GPUBuilder &b, ArrayRef<Index> grid, int64_t size,
                 function_ref<void(ArrayRef<Index>, const Team &)> body);

class NestEmitter {
public:
  using Values = GPUBuilder::Values;

  NestEmitter(GPUBuilder &b, linalg::GenericOp op, LoopList rowLoops = {});

  Index countResults() const {
    return product(pick(nest.loopSizes, parallelLoops));
  }
  /// Of the reduction of each result.
  Index countTerms() const {
    return product(pick(nest.loopSizes, reductionLoops));
  }
  /// Whether several threads may share a reduction, and it is long enough.
  bool mayShare() const;
  /// Whether the input with the most axes is contiguous along the last of
  /// `loops`.
  bool readsAlong(const LoopList &loops) const;

  /// Launches a thread for each run of results.
  void launchAlone();
  /// Launches a team for each result.
  void launchTogether(int64_t team);
  /// Launches `splits` teams for each result, which leave their sums in
  /// `parts`, and then one that joins those.
  void launchSplit(int64_t team, int64_t splits, const View &parts);
  void emitRow(ArrayRef<Index> row, const Team &team);

  KernelNest nest;
  LoopList rowLoops, parallelLoops, reductionLoops;

private:
  struct Sweep;

  int64_t getWidestRun(int64_t loop);
  Sweep getSweep(const LoopList &loops, bool mayHaveRuns);
  KernelNest::Point getPoint(ArrayRef<Index> row) const;
  Values reduce(const Sweep &sweep, KernelNest::Point point, Index first,
                Index end, int64_t stride, ValueRange running);
  /// The team takes every `stride`th step from `first` on.
  Value reduceTogether(const KernelNest::Point &point, const Team &team,
                       Index first, int64_t stride);
  void emitPoint(const KernelNest::Point &point);
  void storeTotal(const KernelNest::Point &point, const Team &team,
                  Value total);
  Value getIdentity(int64_t lanes);
  Value combine(Value x, Value y) {
    return b.cloneForLanes(combiner, {x, y}, 1);
  }

  GPUBuilder &b;
  Operation *combiner;
};

/// An input of a map that is contiguous along another loop than the result. A
/// block reads a square of it along that loop, and turns it in shared memory.
struct Transposition {
  static std::optional<Transposition> find(const NestEmitter &loops);
  void launch(GPUBuilder &b, NestEmitter &loops) const;

  unsigned input;
  int64_t readLoop, writeLoop;
};

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_GPU_KERNELS_NESTEMITTER_H
