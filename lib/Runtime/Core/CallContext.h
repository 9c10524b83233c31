#ifndef RLX_LIB_RUNTIME_CORE_CALLCONTEXT_H
#define RLX_LIB_RUNTIME_CORE_CALLCONTEXT_H

#include "rlx/Runtime/ABI.h"
#include "rlx/Runtime/Core/Interruption.h"
#include "rlx/Runtime/Core/Kernels.h"
#include "rlx/Runtime/Core/Profile.h"
#include "rlx/Runtime/Core/ThreadPool.h"

#include <exception>
#include <functional>

namespace rlxrt {

/// Serves the calls of one entry point, and keeps their temporary memory.
class CallContext : protected RlxContext {
public:
  using EntryPoint = std::function<void(RlxContext *, const RlxBuffer *)>;

  CallContext(EntryPoint entryPoint, int64_t arenaSize, ThreadPool &pool,
              std::vector<BoundKernelCall> kernelCalls);
  virtual ~CallContext() = default;

  /// Throws whatever a service or the program failed with.
  void call(const RlxBuffer *buffers, Profile *profile = nullptr);

  std::function<void *(size_t index, int64_t size)> onResult;
  std::function<void(size_t index, const int64_t *extents)> onResultExtents;
  std::function<void(size_t index)> onRelease;
  /// If it is set, a kernel runs in slices, and this is called after each.
  std::function<void()> betweenSlices;

protected:
  /// Runs a service. Exceptions cannot pass through generated code.
  template <typename Self = CallContext, typename Service>
  static void *serve(RlxContext *context, Service service) noexcept {
    auto &base = *static_cast<CallContext *>(context);
    auto &self = static_cast<Self &>(base);
    if (getFailed(base))
      return nullptr;
    try {
      if constexpr (std::is_void_v<decltype(service(self))>)
        service(self);
      else
        return service(self);
    } catch (...) {
      base.error = std::current_exception();
      getFailed(base) = 1;
    }
    return nullptr;
  }

private:
  virtual void *reserveTemporary(size_t slot, int64_t size);
  virtual void runKernel(BoundKernelCall &call, const RlxBuffer *buffers) {
    call.run(buffers);
  }
  /// For the kernels that have been started.
  virtual void wait() {}

  EntryPoint entryPoint;
  ThreadPool &pool;
  std::vector<BoundKernelCall> kernelCalls;
  Buffer arenaMemory;
  std::vector<Buffer> temporaries;
  Profile *profile = nullptr;
  /// Null if the call has failed by being interrupted.
  std::exception_ptr error;
};

/// Appends the extents of `given` that are dynamic in `declared`.
void appendDynamicExtents(const TensorType &declared, const TensorType &given,
                          std::vector<int64_t> &extents);

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_CORE_CALLCONTEXT_H
