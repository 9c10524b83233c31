#ifndef RLX_LIB_CODEGEN_CPU_KERNELS_GENERATORS_H
#define RLX_LIB_CODEGEN_CPU_KERNELS_GENERATORS_H

// The kinds of kernel that the CPU has. Each family is in files of its own.

#include "CPUBuilder.h"

#include "rlx/Codegen/Common/KernelKinds.h"

namespace mlir::rlx {

using CPUKernels = KernelKinds<CPUBuilder, CPUTarget>;
using AddCPUKernels = void(CPUKernels &);
AddCPUKernels addAttentionKernel, addAxisKernels, addBlockKernel, addLoopKernel,
    addMatmulKernel, addPackKernel, addRoutineKernel, addSortKernel,
    addTileTransformKernel;

inline const CPUKernels &getCPUKernels() {
  static const CPUKernels kinds = [] {
    CPUKernels all;
    for (AddCPUKernels *add :
         {addAttentionKernel, addAxisKernels, addBlockKernel, addLoopKernel,
          addMatmulKernel, addPackKernel, addRoutineKernel, addSortKernel,
          addTileTransformKernel})
      add(all);
    return all;
  }();
  return kinds;
}

/// The LLVM bitcode of the functions that `rlx_exec.routine` names.
StringRef getRoutines(const CPUTarget &target);

/// Is given the lanes that were loaded from a row and a column on, and the axis
/// of the matrix that they run along. On the other axis they are inside it.
using ConvertVector = function_ref<Value(Value loaded, Index row, Index column,
                                         int64_t axis, Lanes active)>;

/// Copies `depth` rows of `columns` elements of a matrix to `panel`, which is
/// dense and `width` wide, and fills the rest of each row with zeros. `matrix`
/// has the strides of the depth and of the columns. Each vector goes through
/// `convert`, if there is one. If the panel has `i32` and the matrix
/// narrower elements, each of those rows is made of a group of the matrix's.
void packPanel(CPUBuilder &b, const View &matrix, Index depth, Index columns,
               const View &panel, int64_t width,
               ConvertVector convert = nullptr);

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_CPU_KERNELS_GENERATORS_H
