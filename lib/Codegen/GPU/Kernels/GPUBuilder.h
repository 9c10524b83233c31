#ifndef RLX_LIB_CODEGEN_GPU_KERNELS_GPUBUILDER_H
#define RLX_LIB_CODEGEN_GPU_KERNELS_GPUBUILDER_H

// What the GPU's generators share: launches, shared memory and the work of
// teams.

#include "MatrixUnit.h"

#include "rlx/Codegen/Common/KernelNest.h"
#include "rlx/Codegen/GPU/GPUTarget.h"
#include "rlx/Runtime/ABI.h"

namespace mlir::rlx {

/// The threads of a block, unless its schedule says otherwise.
constexpr int64_t kUsualThreads = 256;
/// The most that both vendors allow.
constexpr int64_t kMaxThreads = 1024;
/// The widest access of a thread.
constexpr int64_t kAccessBytes = RLX_GPU_ALIGNMENT;

/// With so many threads a launch keeps a large GPU's memory busy.
constexpr int64_t kEnoughThreads = 1 << 16;

/// The largest power of two, up to `limit`, that is known to divide `index`.
int64_t getKnownDivisor(Index index, int64_t limit);

/// Builds a host function, and in it the code of the threads that it starts.
/// The lanes of a vector are a run of elements of one thread, and have no mask.
class GPUBuilder final : public KernelBuilder {
public:
  GPUBuilder(func::FuncOp source, const GPUTarget &target)
      : KernelBuilder(source), target(target) {}

  /// The best way to sum products of `type` in `sumType`.
  std::unique_ptr<MatrixUnit> getMatrixUnit(Type type, Type sumType) const;
  int64_t getWarpSize() const { return target.warpSize; }
  bool hasWarpGroups() const { return target.hasWarpGroups; }
  const GPUTarget &getTarget() const { return target; }

  /// Those of each block of the launches that follow.
  void setBlockThreads(int64_t count) { blockThreads = count; }
  int64_t getBlockThreads() const { return blockThreads; }

  // For the host.

  /// Starts blocks, each thread of which runs `body` with its block's number.
  void launch(Index blocks, function_ref<void(Index)> body);
  /// Starts a thread for each item. Those cannot wait for each other.
  void launchThreads(Index count, function_ref<void(Index)> body);

  // For a thread.

  /// Its number in its block.
  Index getThread() const { return thread; }
  /// Waits for the block, whose earlier writes can then be read.
  void barrier();
  /// Combines `value` over each `size` neighbouring threads, and gives them all
  /// the result. `size` is a power of two. The whole block has to do this.
  Value reduceOverTeam(Value value, int64_t size,
                       function_ref<Value(Value, Value)> combine) {
    return reduceOverTeam(ValueRange(value), size, 1, combine).front();
  }
  /// Likewise for scalars of one type, and a team whose members are `stride`
  /// threads apart.
  Values reduceOverTeam(ValueRange values, int64_t size, int64_t stride,
                        function_ref<Value(Value, Value)> combine);
  Values addOverTeam(ValueRange values, int64_t size, int64_t stride) {
    return reduceOverTeam(values, size, stride,
                          [&](Value x, Value y) { return add(x, y); });
  }

  /// Row-major shared memory, whose last axis is padded to `pitch`.
  View allocateShared(Type elementType, ArrayRef<int64_t> sizes,
                      int64_t pitch = 0);
  /// Frees that and all that was allocated after it. A barrier has to follow
  /// their last use.
  void freeShared(const View &view) {
    sharedTop = view.scratchOffset.getStatic();
  }

  Value load(const View &view, Index stride = 1, Lanes lanes = {}) override;
  void store(Value value, const View &view, Index stride = 1,
             Lanes lanes = {}) override;
  Value gather(const View &view, Value offsets, Lanes lanes) override;
  using KernelBuilder::getAddress;
  Value isLess(Index a, Index b);

  /// From the lanes of a run to scalars, and back.
  Values unpack(Value run);
  Value pack(int64_t count, function_ref<Value(int64_t)> getElement);
  Value pack(ValueRange elements) {
    return pack(std::ssize(elements), [&](int64_t i) { return elements[i]; });
  }
  Value addLanes(Value run);
  /// Of integers or floats.
  Value multiplyAdd(Value x, Value y, Value sum);

private:
  Value roundToBF16(Value floats, int64_t lanes) override;

  /// The `value` of the lane whose number differs by the bits of `mask`.
  Value exchange(Value value, int64_t mask);

  const GPUTarget &target;
  Index thread;
  int64_t blockThreads = kUsualThreads, sharedTop = 0, sharedBytes = 0;
};

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_GPU_KERNELS_GPUBUILDER_H
