#ifndef RLX_RUNTIME_CORE_DEVICE_H
#define RLX_RUNTIME_CORE_DEVICE_H

// What the runtime needs of a device. lib/Runtime/Devices has the drivers.

#include "rlx/Runtime/ABI.h"
#include "rlx/Runtime/Core/Artifact.h"

#include <functional>
#include <memory>
#include <mutex>

namespace rlxrt {

struct Launch {
  /// It must stay valid as long as the device.
  const char *kernel;
  int64_t blocks, threads, sharedBytes;
  std::span<const int64_t> arguments;
};

/// A point in a stream. It must not outlive its device.
using DeviceEvent = std::shared_ptr<void>;

/// A queue of work, for one thread at a time. Each method throws if it fails,
/// and one that waits also if earlier work has.
class DeviceStream {
public:
  virtual ~DeviceStream() = default;

  /// These three wait.
  virtual void upload(void *to, Bytes from) = 0;
  virtual void download(std::span<std::byte> to, const void *from) = 0;
  virtual void wait() = 0;

  /// Later work starts once `event` has passed. The host does not wait.
  virtual void follow(const DeviceEvent &event) {}
  virtual void copy(void *to, const void *from, int64_t size) = 0;
  virtual void launch(const Launch &launch) = 0;
  /// Queues it in the vendor's BLAS, if that is the better choice.
  virtual bool multiply(const RlxMatmul &matmul) { return false; }

  /// The copies and launches between these two are not done. They are queued by
  /// each call of the result, which must not outlive the stream.
  virtual void beginRecording() = 0;
  virtual std::function<void()> endRecording() = 0;
};

/// A GPU with the kernels of one program loaded. It is thread-safe, and must
/// outlive its streams.
class Device : public std::enable_shared_from_this<Device> {
public:
  virtual ~Device() = default;

  /// `size` is positive. The host cannot use the address.
  virtual void *allocate(int64_t size) = 0;
  /// A GPU's driver first waits for any work that may still use the memory.
  virtual void free(void *memory) noexcept = 0;
  virtual std::unique_ptr<DeviceStream> createStream() = 0;
  /// The end of what another library has queued in `stream` so far.
  virtual DeviceEvent mark(void *stream) { return nullptr; }
  /// Among the visible GPUs of its platform.
  virtual int getNumber() const { return 0; }
};

/// Without a GPU's number, it takes the process's default.
using DeviceOpener = std::function<std::unique_ptr<Device>(
    const Artifact &, std::optional<int> gpu)>;

/// A block of the memory of a device that is shared, which it keeps alive. It
/// is thread-safe.
class DeviceMemory {
public:
  DeviceMemory(Device &device, int64_t size);
  DeviceMemory(const DeviceMemory &) = delete;
  DeviceMemory &operator=(const DeviceMemory &) = delete;
  ~DeviceMemory() { device->free(address); }

  std::byte *data() const { return static_cast<std::byte *>(address); }
  /// Another library has queued its last work on this in `stream`. Without a
  /// stream, it may have done so in any.
  void noteUse(std::optional<void *> stream) noexcept;
  /// Puts the later work of `next` after all such uses, if they are known.
  bool reclaim(DeviceStream &next);

private:
  std::shared_ptr<Device> device;
  void *address;
  std::mutex mutex;
  std::vector<DeviceEvent> uses;
  bool hasUnknownUse = false;
};

/// Such a block, which grows as it is needed.
class DeviceBuffer {
public:
  /// Makes room for `size` bytes. Growing discards the contents.
  void *reserve(Device &device, int64_t size);
  void *data() const { return memory ? memory->data() : nullptr; }
  int64_t getCapacity() const { return capacity; }
  /// The memory lives as long as this too.
  std::shared_ptr<DeviceMemory> share() const { return memory; }
  bool isShared() const { return memory.use_count() > 1; }
  /// Whether `next` may write to it from now on.
  bool reclaim(DeviceStream &next) {
    return !memory || (!isShared() && memory->reclaim(next));
  }

private:
  std::shared_ptr<DeviceMemory> memory;
  int64_t capacity = 0;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_DEVICE_H
