#ifndef RLX_CODEGEN_GPU_GPUTARGET_H
#define RLX_CODEGEN_GPU_GPUTARGET_H

// What the back ends of GPUs have in common. A vendor derives from the two
// classes here, and supplies only its chips, its lowering and its matrix
// instructions.

#include "rlx/Codegen/Backend.h"

#include "llvm/Support/Error.h"

namespace mlir::rlx {

class MatrixUnit;

/// The `gpu.module` with a program's kernels, and the memory that the threads
/// of a block share in it.
constexpr StringLiteral kKernelModuleName = "kernels",
                        kSharedMemoryName = "rlx_shared";

/// What the tiles of warp groups need.
constexpr int64_t kSharedAlignment = 1024;

/// One chip.
class GPUTarget : public BackendTarget {
public:
  /// A name like `cuda:sm_90`. Reports an unknown one at `loc`, and is then
  /// null.
  static std::unique_ptr<GPUTarget> get(StringRef name, Location loc);

  std::string describe() const override { return chip; }
  void buildPrepare(OpPassManager &pm) const override;
  void buildSchedule(OpPassManager &pm) const override;
  void buildGenerate(OpPassManager &pm) const override;
  FailureOr<ProgramCode> emit(ModuleOp module) const override;

  /// The instruction that sums products of `f16` or `bf16` in `f32`, or of
  /// signed `i8` in `i32`.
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

protected:
  /// What a kernel is made of, besides the `gpu` and `llvm` dialects.
  static SmallVector<std::string> getKernelDialects() {
    return {"arith", "cf", "math", "ub", "vector"};
  }
  /// Runs upstream's serializer for the target attribute `chip`.
  static FailureOr<std::string> serialize(Operation *kernels, Attribute chip,
                                          StringRef toolkit, bool asText);
};

/// The targets `DEVICE:CHIP` of one vendor. The chip `native` is that of this
/// host's GPU.
class GPUBackend : public Backend {
public:
  bool owns(StringRef name) const override;
  std::unique_ptr<BackendTarget> createTarget(StringRef name,
                                              Location loc) const override;
  void addDialects(DialectRegistry &registry) const override;
  void registerPasses() const override;

protected:
  virtual SmallVector<StringRef> getChips() const = 0;
  /// The best of those whose code runs on `chip`, if there is one.
  virtual StringRef getChipFor(StringRef chip) const { return chip; }
  virtual std::unique_ptr<GPUTarget> createChip(StringRef chip) const = 0;
};

std::unique_ptr<Backend> createCUDABackend();
std::unique_ptr<Backend> createROCmBackend();

/// Compiles the `emulated` kernels of an artifact to a shared object for the
/// runtime's emulator.
llvm::Expected<std::string> retargetToHost(StringRef lowered);

} // namespace mlir::rlx

#endif // RLX_CODEGEN_GPU_GPUTARGET_H
