#ifndef RLX_LIB_RUNTIME_CORE_CALLCONTEXT_H
#define RLX_LIB_RUNTIME_CORE_CALLCONTEXT_H

#include "rlx/Runtime/ABI.h"
#include "rlx/Runtime/Core/Kernels.h"
#include "rlx/Runtime/Core/Profile.h"
#include "rlx/Runtime/Core/ThreadPool.h"

#include <exception>
#include <functional>

namespace rlxrt {

/// Serves the calls of one entry point, and keeps their temporary memory.
class CallContext : RlxContext {
public:
  using EntryPoint = std::function<void(RlxContext *, const RlxBuffer *)>;

  CallContext(EntryPoint entryPoint, int64_t arenaSize, ThreadPool &pool,
              std::vector<BoundKernelCall> kernelCalls);

  /// Throws whatever a service or the program failed with.
  void call(const RlxBuffer *buffers, Profile *profile = nullptr);

  std::function<void *(size_t index, int64_t size)> onResult;
  std::function<void(size_t index, const int64_t *extents)> onResultExtents;
  std::function<void(size_t index)> onRelease;
  /// If it is set, a kernel runs in slices, and this is called after each.
  std::function<void()> betweenSlices;

private:
  /// Runs a service. Exceptions cannot pass through generated code.
  template <typename Service>
  static void *serve(RlxContext *context, Service service) noexcept;

  EntryPoint entryPoint;
  ThreadPool &pool;
  std::vector<BoundKernelCall> kernelCalls;
  Buffer arenaMemory;
  std::vector<Buffer> temporaries;
  Profile *profile = nullptr;
  std::exception_ptr error;
};

/// Appends the extents of `given` that are dynamic in `declared`.
void appendDynamicExtents(const TensorType &declared, const TensorType &given,
                          std::vector<int64_t> &extents);

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_CORE_CALLCONTEXT_H
