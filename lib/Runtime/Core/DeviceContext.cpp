#include "DeviceContext.h"

#include <set>

namespace rlxrt {

void *DeviceContext::reserve(DeviceBuffer &buffer, int64_t size) {
  // A driver of Device.h does not wait by itself before it frees.
  if (buffer.data() && size > buffer.getCapacity())
    stream->wait();
  return buffer.reserve(device, size);
}

void DeviceContext::follow(std::span<const TensorView> tensors) {
  std::set<void *> streams;
  for (const TensorView &tensor : tensors)
    if (tensor.stream && streams.insert(*tensor.stream).second)
      stream->follow(device.mark(*tensor.stream));
}

DeviceContext::DeviceContext(EntryPoint entryPoint, int64_t arenaSize,
                             ThreadPool &pool,
                             std::vector<BoundKernelCall> kernelCalls,
                             Device &device)
    : CallContext(std::move(entryPoint), 0, pool, std::move(kernelCalls)),
      device(device), stream(device.createStream()) {
  arena = reserve(arenaMemory, arenaSize);
  launchBlocks = [](RlxContext *context, const char *name, int64_t blocks,
                    int64_t threads, int64_t sharedBytes,
                    const int64_t *arguments, int64_t count) {
    serve<DeviceContext>(context, [&](DeviceContext &self) {
      ++self.numQueued;
      if (blocks != 0)
        self.stream->launch({name,
                             blocks,
                             threads,
                             sharedBytes,
                             {arguments, arguments + count}});
    });
  };
  launch = [](RlxContext *context, const char *name, int64_t blocks,
              int64_t sharedBytes, const int64_t *arguments, int64_t count) {
    constexpr int64_t threads = 256;
    context->launchBlocks(context, name, blocks, threads, sharedBytes,
                          arguments, count);
  };
  multiply = [](RlxContext *context, const RlxMatmul *matmul) {
    return serve<DeviceContext>(context, [&](DeviceContext &self) -> void * {
      ++self.numQueued;
      return self.stream->multiply(*matmul) ? &self : nullptr;
    });
  };
  copy = [](RlxContext *context, void *to, const void *from, int64_t size) {
    serve<DeviceContext>(context, [&](DeviceContext &self) {
      ++self.numQueued;
      if (to != from)
        self.stream->copy(to, from, size);
    });
  };
  fetch = [](RlxContext *context, void *to, const void *from, int64_t size) {
    serve<DeviceContext>(context, [&](DeviceContext &self) {
      self.stream->download(
          {static_cast<std::byte *>(to), static_cast<size_t>(size)}, from);
    });
  };
  scratch = [](RlxContext *context, int64_t size) {
    return serve<DeviceContext>(context, [&](DeviceContext &self) {
      return self.reserve(self.scratchMemory, size);
    });
  };
}

void *DeviceContext::upload(DeviceBuffer &buffer, Bytes bytes) {
  stream->upload(reserve(buffer, std::ssize(bytes)), bytes);
  return buffer.data();
}

void *DeviceContext::bring(DeviceBuffer &buffer, const TensorView &tensor,
                           bool mustCopy) {
  if (tensor.place == Place::Host)
    return upload(buffer, tensor.getBytes());
  if (!mustCopy &&
      reinterpret_cast<uintptr_t>(tensor.data) % RLX_GPU_ALIGNMENT == 0)
    return const_cast<std::byte *>(tensor.data);
  int64_t size = tensor.type.getByteSize();
  stream->copy(reserve(buffer, size), tensor.data, size);
  return buffer.data();
}

std::function<void()> DeviceContext::record(const RlxBuffer *buffers) {
  stream->beginRecording();
  try {
    call(buffers);
  } catch (...) {
    stream->endRecording();
    throw;
  }
  return stream->endRecording();
}

void *DeviceContext::reserveTemporary(size_t slot, int64_t size) {
  temporaries.resize(std::max(temporaries.size(), slot + 1));
  return reserve(temporaries[slot], size);
}

/// A custom kernel is the host's, and so its tensors go there and back.
void DeviceContext::runKernel(BoundKernelCall &call, const RlxBuffer *buffers) {
  std::vector<Tensor> tensors;
  std::vector<RlxBuffer> onHost;
  for (const TensorType &type : call.getTypes(buffers)) {
    const RlxBuffer &given = buffers[tensors.size()];
    std::byte *data = tensors.emplace_back(type).buffer.data();
    onHost.push_back({data, given.dynamicExtents});
    if (tensors.size() <= call.getNumOperands())
      stream->download({data, static_cast<size_t>(type.getByteSize())},
                       given.data);
  }
  call.run(onHost.data());
  for (size_t i = call.getNumOperands(); i < tensors.size(); ++i)
    stream->upload(buffers[i].data, tensors[i].getView().getBytes());
}

} // namespace rlxrt
