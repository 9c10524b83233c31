#ifndef RLX_LIB_CODEGEN_GPU_VENDORS_H
#define RLX_LIB_CODEGEN_GPU_VENDORS_H

#include "rlx/Codegen/GPU/GPUTarget.h"

namespace mlir::rlx {

std::unique_ptr<GPUTarget> createNVIDIATarget(StringRef chip);
std::unique_ptr<GPUTarget> createAMDTarget(StringRef chip);

/// What a kernel is made of, besides the `gpu` and `llvm` dialects.
inline SmallVector<std::string> getKernelDialects() {
  return {"arith", "cf", "math", "ub", "vector"};
}

/// Runs upstream's serializer for the target attribute `chip`.
FailureOr<std::string> serializeKernels(Operation *kernels, Attribute chip,
                                        StringRef toolkit, bool asText);

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_GPU_VENDORS_H
