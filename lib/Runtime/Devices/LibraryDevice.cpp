// A device behind the C interface of Device.h.

#include "ImmediateDevice.h"
#include "Platform.h"

#include "rlx-c/Device.h"
#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/SharedObject.h"

#include <mutex>

namespace rlxrt {
namespace {

class LibraryDevice final : public ImmediateDevice {
public:
  LibraryDevice(std::shared_ptr<SharedObject> library,
                const RlxDeviceDriver &driver, const Artifact &artifact)
      : library(std::move(library)), driver(driver) {
    check(driver.open(artifact.info.device.chip.c_str(),
                      artifact.deviceCode.data(), artifact.deviceCode.size(),
                      &handle));
  }
  ~LibraryDevice() override { driver.close(handle); }

  void *allocate(int64_t size) override {
    void *address = nullptr;
    call(driver.allocate, size, &address);
    return address;
  }
  void free(void *memory) noexcept override {
    std::scoped_lock lock(mutex);
    driver.free(handle, memory);
  }
  void wait() override { call(driver.wait); }

  void upload(void *to, Bytes from) override {
    if (!from.empty())
      call(driver.upload, to, from.data(), from.size());
  }
  void download(std::span<std::byte> to, const void *from) override {
    if (!to.empty())
      call(driver.download, to.data(), from, to.size());
  }
  void copy(void *to, const void *from, int64_t size) override {
    if (size != 0)
      call(driver.copy, to, from, size);
  }
  void launch(const Launch &launch) override {
    RlxLaunch given{launch.kernel,           launch.blocks,
                    launch.threads,          launch.sharedBytes,
                    launch.arguments.data(), launch.arguments.size()};
    call(driver.launch, &given);
  }

private:
  void check(const char *reason) const {
    if (reason)
      throw Error("the device '{}' failed: {}", driver.name, reason);
  }
  void call(auto function, auto... arguments) {
    std::scoped_lock lock(mutex);
    check(function(handle, arguments...));
  }

  std::shared_ptr<SharedObject> library;
  const RlxDeviceDriver &driver;
  void *handle = nullptr;
  std::mutex mutex;
};

} // namespace

std::pair<std::string, Platform> loadPlatform(const std::string &path) {
  auto library = std::make_shared<SharedObject>(SharedObject::asFile(path));
  const RlxDeviceDriver *driver =
      library->getFunction<decltype(&rlxGetDeviceDriver)>(
          "rlxGetDeviceDriver")();
  if (!driver || driver->version != RLX_DEVICE_VERSION)
    throw Error("its driver has version {}, but this runtime calls version {}",
                driver ? driver->version : 0, RLX_DEVICE_VERSION);
  if (!driver->name || !driver->open || !driver->close || !driver->allocate ||
      !driver->free || !driver->upload || !driver->download || !driver->copy ||
      !driver->launch || !driver->wait)
    throw Error("its driver lacks its name or a function");
  DeviceOpener open = [library, driver](const Artifact &artifact,
                                        std::optional<int> gpu) {
    if (gpu.value_or(0) != 0)
      throw Error("the driver of '{}' has only the device 0", driver->name);
    return std::make_unique<LibraryDevice>(library, *driver, artifact);
  };
  return {driver->name, {nullptr, std::move(open)}};
}

} // namespace rlxrt
