#include "EmulatedBlock.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/SharedObject.h"
#include "rlx/Runtime/Devices/Devices.h"

#include <bit>
#include <cstring>
#include <utility>

namespace rlxrt {
namespace {

class Emulator final : public Device {
public:
  Emulator(std::function<EmulatedKernel(const char *)> findKernel,
           const GpuInfo &gpu)
      : findKernel(std::move(findKernel)), warpSize(gpu.warpSize),
        maxSharedBytes(gpu.chip == "sm_90a" ? 227 << 10 : kUsualSharedBytes) {}

  void *allocate(int64_t size) override {
    std::scoped_lock lock(mutex);
    return std::bit_cast<void *>(memory.allocate(size));
  }
  void free(void *address) noexcept override {
    std::scoped_lock lock(mutex);
    memory.free(reinterpret_cast<uint64_t>(address));
  }
  std::unique_ptr<DeviceStream> createStream() override;
  void wait() override {}

  /// A side that is not on the device is on the host.
  void copy(void *to, bool toDevice, const void *from, bool fromDevice,
            int64_t size);
  void run(const Launch &launch);

private:
  std::byte *find(const void *address, int64_t size) const;

  std::function<EmulatedKernel(const char *)> findKernel;
  std::mutex mutex;
  EmulatedMemory memory;
  int64_t warpSize, maxSharedBytes;
};

/// It does its work at once, unless it records that.
class EmulatedStream final : public DeviceStream {
public:
  explicit EmulatedStream(Emulator &device) : device(device) {}

  void upload(void *to, Bytes from) override {
    wait();
    device.copy(to, true, from.data(), false, std::ssize(from));
  }
  void download(std::span<std::byte> to, const void *from) override {
    wait();
    device.copy(to.data(), false, from, true, std::ssize(to));
  }
  void wait() override {
    if (recording)
      throw Error("a stream cannot wait while it records");
  }

  void copy(void *to, const void *from, int64_t size) override {
    queue([=, this] { device.copy(to, true, from, true, size); });
  }
  void launch(const Launch &launch) override {
    queue([this, launch,
           arguments =
               std::vector(launch.arguments.begin(), launch.arguments.end())] {
      device.run({launch.kernel, launch.blocks, launch.sharedBytes, arguments});
    });
  }

  void beginRecording() override { recording.emplace(); }
  std::function<void()> endRecording() override {
    return [steps = *std::exchange(recording, std::nullopt)] {
      for (const std::function<void()> &step : steps)
        step();
    };
  }

private:
  void queue(std::function<void()> work) {
    if (recording)
      recording->push_back(std::move(work));
    else
      work();
  }

  Emulator &device;
  std::optional<std::vector<std::function<void()>>> recording;
};

} // namespace

std::unique_ptr<DeviceStream> Emulator::createStream() {
  return std::make_unique<EmulatedStream>(*this);
}

std::byte *Emulator::find(const void *address, int64_t size) const {
  auto number = reinterpret_cast<uint64_t>(address);
  if (std::byte *data = memory.find(number, size))
    return data;
  throw Error("a copy of {} bytes at {} is out of bounds", size,
              memory.describe(number));
}

void Emulator::copy(void *to, bool toDevice, const void *from, bool fromDevice,
                    int64_t size) {
  std::scoped_lock lock(mutex);
  if (size != 0)
    std::memmove(toDevice ? find(to, size) : to,
                 fromDevice ? find(from, size) : from, size);
}

void Emulator::run(const Launch &launch) {
  if (launch.sharedBytes > maxSharedBytes)
    throw Error(
        "the kernel '{}' needs {} bytes of shared memory, but a block has {}",
        launch.kernel, launch.sharedBytes, maxSharedBytes);
  std::scoped_lock lock(mutex);
  EmulatedKernel kernel = findKernel(launch.kernel);
  EmulatedBlock block(memory, warpSize);
  for (int64_t index = 0; index < launch.blocks; ++index) {
    memory.resetShared(launch.sharedBytes);
    try {
      block.run(kernel, index, launch.arguments.data());
    } catch (const Error &error) {
      throw Error("in block {} of the kernel '{}', {}", index, launch.kernel,
                  error.what());
    }
  }
}

std::unique_ptr<Device>
createEmulator(std::function<EmulatedKernel(const char *)> findKernel,
               const GpuInfo &gpu) {
  return std::make_unique<Emulator>(std::move(findKernel), gpu);
}

std::unique_ptr<Device> loadEmulator(Bytes kernels, const GpuInfo &gpu) {
  return createEmulator(
      [library = std::make_shared<SharedObject>(kernels)](const char *name) {
        return library->getFunction<EmulatedKernel>(name);
      },
      gpu);
}

} // namespace rlxrt
