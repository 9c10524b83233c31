#ifndef RLX_LIB_CODEGEN_GPU_TILEPRODUCT_H
#define RLX_LIB_CODEGEN_GPU_TILEPRODUCT_H

#include "GPUBuilder.h"

namespace mlir::rlx {

/// A factor in global memory: its lines, which are its rows or its columns,
/// each of which runs along the depth. Either may count over several axes.
struct Factor {
  View view;
  Shape lineSizes, lineStrides, depthSizes, depthStrides;
  Index firstLine;
  /// If it is set, its elements are converted as this is.
  BlockArgument converted;
};

/// Moves a block's lines of a factor to shared memory, one step of the depth at
/// a time. Past the last line it repeats that; past the depth it gives zeros.
class TileLoader {
public:
  TileLoader(GPUBuilder &b, const MatrixUnit &unit, Factor factor,
             int64_t numLines);

  Index getNumSteps() const { return product(steps); }
  /// These are two, so that other work can hide the wait between them.
  GPUBuilder::Values fetch(Index step);
  void put(ValueRange fetched, const View &tile);

private:
  /// A run that this thread moves.
  struct Slot {
    Index line, depth;
    View source;
  };

  GPUBuilder &b;
  Factor factor;
  Type type;
  int64_t tileDepth, width;
  bool runsAlongDepth;
  Shape steps;
  SmallVector<Slot, 0> slots;
};

/// A tile of a matrix product, whose sums are in the registers of a block. All
/// of its threads have to call each method.
class TileProduct {
public:
  using Values = GPUBuilder::Values;

  TileProduct(GPUBuilder &b, const MatrixUnit &unit, int64_t rows,
              int64_t columns);

  Values getZeros();
  /// The row and the column of each of this thread's sums.
  ArrayRef<std::pair<Index, Index>> getPositions() const { return positions; }
  /// Shared memory for one step of a factor with so many lines.
  View allocateTile(int64_t lines);

  /// Adds the product of two such tiles.
  Values multiply(const View &rowTile, const View &columnTile, ValueRange sums);
  /// The product over the whole depth. It ends with a barrier.
  Values multiply(const Factor &rowFactor, const Factor &columnFactor);
  /// Deals the sums out again, so that neighbouring threads get neighbouring
  /// runs of a row. Those in the first `numRows` and `numColumns` go to `take`.
  void drain(ValueRange sums, Index numRows, Index numColumns, int64_t width,
             function_ref<void(Index row, Index column, Value run)> take);

private:
  GPUBuilder &b;
  const MatrixUnit &unit;
  int64_t rows, columns;
  /// What the warps cover with one instruction each.
  int64_t bandRows, bandColumns;
  /// This thread's part of that.
  MatrixUnit::Share share;
  SmallVector<std::pair<Index, Index>> positions;
};

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_GPU_TILEPRODUCT_H
