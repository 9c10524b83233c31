#include "EmulatedBlock.h"
#include "ImmediateDevice.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/SharedObject.h"
#include "rlx/Runtime/Devices/Devices.h"

#include <bit>
#include <cstring>
#include <utility>

namespace rlxrt {
namespace {

class Emulator final : public ImmediateDevice {
public:
  Emulator(std::function<EmulatedKernel(const char *)> findKernel,
           const DeviceInfo &gpu, AccessReport *report)
      : findKernel(std::move(findKernel)), report(report),
        warpSize(gpu.warpSize),
        maxSharedBytes(gpu.chip == "sm_90a" ? 227 << 10 : kUsualSharedBytes) {}

  void *allocate(int64_t size) override {
    std::scoped_lock lock(mutex);
    return std::bit_cast<void *>(memory.allocate(size));
  }
  void free(void *address) noexcept override {
    std::scoped_lock lock(mutex);
    memory.free(reinterpret_cast<uint64_t>(address));
  }
  void wait() override {}

  void upload(void *to, Bytes from) override {
    move(to, true, from.data(), false, std::ssize(from));
  }
  void download(std::span<std::byte> to, const void *from) override {
    move(to.data(), false, from, true, std::ssize(to));
  }
  void copy(void *to, const void *from, int64_t size) override {
    move(to, true, from, true, size);
  }
  void launch(const Launch &launch) override;

private:
  /// A side that is not on the device is on the host.
  void move(void *to, bool toDevice, const void *from, bool fromDevice,
            int64_t size);
  std::byte *find(const void *address, int64_t size) const;

  std::function<EmulatedKernel(const char *)> findKernel;
  AccessReport *report;
  std::mutex mutex;
  EmulatedMemory memory;
  int64_t warpSize, maxSharedBytes;
};

} // namespace

std::byte *Emulator::find(const void *address, int64_t size) const {
  auto number = reinterpret_cast<uint64_t>(address);
  if (std::byte *data = memory.find(number, size))
    return data;
  throw Error("a copy of {} bytes at {} is out of bounds", size,
              memory.describe(number));
}

void Emulator::move(void *to, bool toDevice, const void *from, bool fromDevice,
                    int64_t size) {
  std::scoped_lock lock(mutex);
  if (size != 0)
    std::memmove(toDevice ? find(to, size) : to,
                 fromDevice ? find(from, size) : from, size);
}

void Emulator::launch(const Launch &launch) {
  if (launch.sharedBytes > maxSharedBytes)
    throw Error(
        "the kernel '{}' needs {} bytes of shared memory, but a block has {}",
        launch.kernel, launch.sharedBytes, maxSharedBytes);
  std::scoped_lock lock(mutex);
  EmulatedKernel kernel = findKernel(launch.kernel);
  AccessCounts *counts = report ? &(*report)[launch.kernel] : nullptr;
  if (counts)
    ++counts->launches;
  EmulatedBlock block(memory, warpSize, launch.threads, counts);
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
               const DeviceInfo &gpu, AccessReport *report) {
  return std::make_unique<Emulator>(std::move(findKernel), gpu, report);
}

std::unique_ptr<Device> loadEmulator(Bytes kernels, const DeviceInfo &gpu,
                                     AccessReport *report) {
  return createEmulator(
      [library = std::make_shared<SharedObject>(kernels)](const char *name) {
        return library->getFunction<EmulatedKernel>(name);
      },
      gpu, report);
}

} // namespace rlxrt
