#ifndef RLX_LIB_RUNTIME_CORE_DEVICECONTEXT_H
#define RLX_LIB_RUNTIME_CORE_DEVICECONTEXT_H

#include "CallContext.h"

#include "rlx/Runtime/Core/Device.h"

namespace rlxrt {

/// Serves an entry point whose buffers are on a GPU, on a stream of its own.
class DeviceContext final : public CallContext {
public:
  DeviceContext(EntryPoint entryPoint, int64_t arenaSize, ThreadPool &pool,
                std::vector<BoundKernelCall> kernelCalls, Device &device);

  DeviceStream &getStream() { return *stream; }
  void *reserve(DeviceBuffer &buffer, int64_t size);
  /// Puts later work after that which other libraries have queued on `tensors`.
  void follow(std::span<const TensorView> tensors);
  /// Makes room for `bytes`, and copies them there.
  void *upload(DeviceBuffer &buffer, Bytes bytes);

  /// Where kernels can use `tensor`: where it is if they can, else in `buffer`.
  void *bring(DeviceBuffer &buffer, const TensorView &tensor,
              bool mustCopy = false);

  /// Returns what queues the work of `call`, which must not wait or allocate.
  std::function<void()> record(const RlxBuffer *buffers);

  /// The launches and copies so far.
  int64_t numQueued = 0;

private:
  void *reserveTemporary(size_t slot, int64_t size) override;
  void runKernel(BoundKernelCall &call, const RlxBuffer *buffers) override;
  void wait() override { stream->wait(); }

  Device &device;
  std::unique_ptr<DeviceStream> stream;
  DeviceBuffer arenaMemory, scratchMemory;
  std::vector<DeviceBuffer> temporaries;
};

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_CORE_DEVICECONTEXT_H
