#ifndef RLX_LIB_CODEGEN_GPU_GENERATORS_H
#define RLX_LIB_CODEGEN_GPU_GENERATORS_H

// Each generator emits the launches of one kind of kernel. None uses atomics,
// so a result does not depend on the order in which the threads run.

#include "GPUBuilder.h"

namespace mlir::rlx {

void generateLoops(GPUBuilder &b, ArrayRef<linalg::GenericOp> ops);
void generateMatmul(GPUBuilder &b, const Contraction &contraction);
void generateAttention(GPUBuilder &b, exec::AttentionOp op);
/// It fails, and emits nothing, if warp groups cannot take the operands.
LogicalResult generateGroupAttention(GPUBuilder &b, exec::AttentionOp op,
                                     ArrayRef<View> operands);
void generatePrefix(GPUBuilder &b, exec::PrefixOp op);
void generateScatter(GPUBuilder &b, exec::ScatterOp op);
void generateScatterAdd(GPUBuilder &b, exec::ScatterAddOp op);
void generateSort(GPUBuilder &b, exec::SortOp op);

/// Offers a plain product to the vendor's BLAS. 1 if that takes it, and else 0.
Index offerToLibrary(GPUBuilder &b, ContractionStages &stages, Type factorType);

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_GPU_GENERATORS_H
