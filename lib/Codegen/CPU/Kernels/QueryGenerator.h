#ifndef RLX_LIB_CODEGEN_CPU_KERNELS_QUERYGENERATOR_H
#define RLX_LIB_CODEGEN_CPU_KERNELS_QUERYGENERATOR_H

// The attention of a few queries, as in a step of decoding.

#include "CPUBuilder.h"

namespace mlir::rlx {

void generateLoneQueries(CPUBuilder &b, exec::AttentionOp op);

/// Applies the scale and the cap of `op` to a vector of `f32`.
Value scaleProducts(CPUBuilder &b, exec::AttentionOp op, Value products);

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_CPU_KERNELS_QUERYGENERATOR_H
