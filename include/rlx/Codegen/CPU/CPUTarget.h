#ifndef RLX_CODEGEN_CPU_CPUTARGET_H
#define RLX_CODEGEN_CPU_CPUTARGET_H

// The CPU's back end, and its description of a processor.

#include "rlx/Codegen/LLVM/Machine.h"

namespace mlir::rlx {

/// The targets `cpu` and `cpu:PROCESSOR`.
std::unique_ptr<Backend> createCPUBackend();

/// What the schedulers and the generators know of the processor. No size in
/// them is fixed.
struct CPUTarget : Machine {
  /// `host`, or a processor as LLVM names it, like `x86-64-v3` or `znver4`, and
  /// then perhaps `:cores=N`. Reports an unknown name at `loc`.
  static FailureOr<CPUTarget> get(StringRef name, Location loc);

  bool has(StringRef feature) const {
    return llvm::is_contained(features, feature);
  }
  /// Whether a product can take one lane of a register as its factor. Filling
  /// all the lanes from memory would then take a multiplier's turn.
  bool multipliesByLane() const { return has("neon"); }
  /// How many elements of `type` fill a vector register.
  int64_t getLanes(Type type) const {
    return vectorBits / std::max(type.getIntOrFloatBitWidth(), 8U);
  }

  int64_t vectorBits = 128;
  int64_t numVectorRegisters = 16;
  int64_t cacheLineBytes = 64;
  /// Work is cut so that it divides evenly among so many. The default also does
  /// among two or four.
  int64_t numCores = 8;
  /// The sizes of one core's first-level and second-level caches of data.
  int64_t l1Bytes = int64_t{32} << 10, l2Bytes = int64_t{512} << 10;
};

} // namespace mlir::rlx

#endif // RLX_CODEGEN_CPU_CPUTARGET_H
