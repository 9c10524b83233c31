#ifndef RLX_CODEGEN_GPU_GPUTARGET_H
#define RLX_CODEGEN_GPU_GPUTARGET_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::rlx {

class MatrixUnit;

/// The `gpu.module` with a program's kernels, and the memory that the threads
/// of a block share in it.
constexpr StringLiteral kKernelModuleName = "kernels",
                        kSharedMemoryName = "rlx_shared";

/// What the tiles of warp groups need.
constexpr int64_t kSharedAlignment = 1024;

/// All that differs between the vendors, and between their chips.
class GPUTarget {
public:
  /// Whether `name` is meant for a GPU, be its chip known or not.
  static bool isGPU(StringRef name);
  /// The name of the best target whose code runs on `chip`, if there is one.
  static std::string getNameFor(StringRef platform, StringRef chip);
  /// A name like `cuda:sm_90`. Reports an unknown one at `loc`, and is then
  /// null.
  static std::unique_ptr<GPUTarget> get(StringRef name, Location loc);

  virtual ~GPUTarget() = default;

  /// The instruction that sums products of `f16` or `bf16` in `f32`.
  virtual std::unique_ptr<MatrixUnit> getMatrixUnit(Type type) const = 0;
  /// Adds the passes from the `gpu` dialect to the vendor's.
  virtual void addLowering(OpPassManager &pm) const = 0;
  /// What the driver loads for the lowered `kernels`, or else their assembly.
  virtual FailureOr<std::string> assemble(Operation *kernels,
                                          bool asText) const = 0;

  std::string platform, chip;
  int64_t warpSize = 32;
  /// Whether four warps can multiply together, from shared memory.
  bool hasWarpGroups = false;
};

/// Lowered kernels as LLVM bitcode, with nothing linked in or optimized.
FailureOr<std::string> writeLoweredKernels(Operation *kernels);
/// Compiles that bitcode to a shared object for the runtime's emulator.
FailureOr<std::string> retargetToHost(StringRef lowered, Location loc);

void registerGPUDialects(DialectRegistry &registry);

} // namespace mlir::rlx

#endif // RLX_CODEGEN_GPU_GPUTARGET_H
