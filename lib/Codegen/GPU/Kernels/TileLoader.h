#ifndef RLX_LIB_CODEGEN_GPU_KERNELS_TILELOADER_H
#define RLX_LIB_CODEGEN_GPU_KERNELS_TILELOADER_H

// How the threads of a block move a factor from global to shared memory.

#include "GPUBuilder.h"

namespace mlir::rlx {

/// A factor in global memory: its lines, which are its rows or its columns,
/// each of which runs along the depth. Either may count over several axes.
struct Factor {
  /// With one axis of `view` for each.
  static Factor get(const View &view, int64_t lineAxis, int64_t depthAxis,
                    Index firstLine);

  /// Whether neighbours in memory are taken along the depth, or across lines.
  bool runsAlongDepth() const {
    return depthStrides.back().is(1) || !lineStrides.back().is(1);
  }

  View view;
  Shape lineSizes, lineStrides, depthSizes, depthStrides;
  Index firstLine;
  /// If it is set, it turns a run of so many elements into factors.
  std::function<Value(Value run, int64_t width)> convert;
  /// If it is set, it gives a run in place of the view. The line is in the
  /// tile.
  std::function<Value(Index line, Index depth, int64_t width)> compute;
};

/// Shares out a block's lines of a factor, one step of the depth at a time.
/// Past the last line it repeats that.
class TileRuns {
public:
  /// `width` elements that this thread moves.
  struct Run {
    /// In the tile.
    Index line, depth;
    View source;
    /// False past the depth, where the tile has zeros. Null if it never is.
    Value isInside;
  };

  /// Across lines, neighbouring threads read up to `maxStretch` bytes in a row.
  TileRuns(GPUBuilder &b, Factor factor, Type type, int64_t numLines,
           int64_t tileDepth, int64_t maxStretch);

  Index getNumSteps() const { return product(steps); }
  SmallVector<Run, 0> locate(Index step) const;

protected:
  GPUBuilder &b;
  Factor factor;
  int64_t tileDepth, width;
  Shape steps;
  /// Their sources are at a depth of 0.
  SmallVector<Run, 0> runs;
};

/// Moves those runs through registers to a tile with a row for each line.
class TileLoader : public TileRuns {
public:
  /// By default a stretch is the least that a GPU reads at once. The threads of
  /// a longer one write to the same banks of shared memory.
  TileLoader(GPUBuilder &b, const MatrixUnit &unit, Factor factor,
             int64_t numLines, int64_t maxStretch = 32);

  /// These are two, so that other work can hide the wait between them.
  GPUBuilder::Values fetch(Index step);
  void put(ValueRange fetched, const View &tile);
};

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_GPU_KERNELS_TILELOADER_H
