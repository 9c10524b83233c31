#ifndef RLX_LIB_CODEGEN_GPU_KERNELS_GENERATORS_H
#define RLX_LIB_CODEGEN_GPU_KERNELS_GENERATORS_H

// The kinds of kernel that a GPU has. No generator uses atomics, so a result
// does not depend on the order in which the threads run.

#include "GPUBuilder.h"

#include "rlx/Codegen/Common/KernelKinds.h"

namespace mlir::rlx {

using GPUKernels = KernelKinds<GPUBuilder, GPUTarget>;
using AddGPUKernels = void(GPUKernels &);
AddGPUKernels addAttentionKernel, addAxisKernels, addBlockKernel, addLoopKernel,
    addMatmulKernel;

inline const GPUKernels &getGPUKernels() {
  static const GPUKernels kinds = [] {
    GPUKernels all;
    for (AddGPUKernels *add : {addAttentionKernel, addAxisKernels,
                               addBlockKernel, addLoopKernel, addMatmulKernel})
      add(all);
    return all;
  }();
  return kinds;
}

/// Whether warp groups can take these operands of an attention.
bool suitsGroupAttention(ArrayRef<View> operands);
void generateGroupAttention(GPUBuilder &b, exec::AttentionOp op,
                            ArrayRef<View> operands);

/// Whether a block's registers can hold one query and its result.
bool suitsLoneQueries(ArrayRef<View> operands);
/// Attention with so many blocks for each query, among which the keys are
/// split.
void generateLoneQueries(GPUBuilder &b, exec::AttentionOp op,
                         ArrayRef<View> operands, int64_t splits);

/// The threads that should share a sum, if each row streams the other factor.
int64_t chooseRowTeam(GPUBuilder &b, ContractionNest &nests);
/// Does that, unless `isWanted` is 0.
void generateLoneRows(GPUBuilder &b, ContractionNest &nests, int64_t team,
                      Index isWanted);

/// Offers a plain product to the vendor's BLAS. 1 if that takes it, and else 0.
Index offerToLibrary(GPUBuilder &b, ContractionNest &nests, Type factorType);

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_GPU_KERNELS_GENERATORS_H
