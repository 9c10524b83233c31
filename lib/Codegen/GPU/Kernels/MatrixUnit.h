#ifndef RLX_LIB_CODEGEN_GPU_KERNELS_MATRIXUNIT_H
#define RLX_LIB_CODEGEN_GPU_KERNELS_MATRIXUNIT_H

// The interface behind which each vendor has its matrix instruction.

#include "rlx/Codegen/Common/KernelBuilder.h"

namespace mlir::rlx {

/// How the lanes of a warp together add the product of a `rows x depth` matrix
/// and a `depth x columns` one to their sums.
class MatrixUnit {
public:
  using Values = KernelBuilder::Values;

  /// A lane gives `run` elements, from `depth` on, of some rows and a column.
  struct Share {
    Shape rows;
    Index column, depth;
    /// The row and the column of each of its sums.
    SmallVector<std::pair<Index, Index>> sums;
  };

  struct Layout {
    Type factorType, sumType;
    int64_t rows, columns, depth, run;
    /// The depth of a tile in shared memory, and how far apart its lines are so
    /// that the lanes read different banks.
    int64_t tileDepth, pitch;
  };

  /// Plain multiply-adds, for any type but `bf16`. Those of `f16` are in `f32`.
  static std::unique_ptr<MatrixUnit> getScalar(Type type, int64_t warpSize);

  /// What the matrix instructions sum products of `factorType` in.
  static Type getSumType(Type factorType);

  explicit MatrixUnit(const Layout &layout) : layout(layout) {}
  virtual ~MatrixUnit() = default;

  virtual Share getShare(Index lane) const = 0;
  virtual Values multiply(KernelBuilder &b, ValueRange rows, Value column,
                          ValueRange sums) const = 0;

  const Layout layout;
};

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_GPU_KERNELS_MATRIXUNIT_H
