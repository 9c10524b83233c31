#include "rlx/Runtime/Devices/Devices.h"

#include "Driver.h"
#include "Platform.h"

#include "rlx/Runtime/Core/HostCpu.h"

#include <unistd.h>

#include <map>
#include <mutex>

namespace rlxrt {

std::unique_ptr<SharedObject>
loadFirst(std::string_view what, std::initializer_list<const char *> names) {
  std::string reason;
  for (const char *name : names)
    try {
      return std::make_unique<SharedObject>(name);
    } catch (const Error &error) {
      reason = error.what();
    }
  throw Error("there is no {}: {}", what, reason);
}

int chooseGpu(std::optional<int> wanted, int count) {
  int number = wanted.value_or(getRankOnHost() % std::max(count, 1));
  if (number < 0 || number >= count)
    throw Error("there is no GPU {}: {} {} visible", number, count,
                count == 1 ? "is" : "are");
  return number;
}

namespace {

struct Platforms {
  std::mutex mutex;
  /// A vendor's driver is here if its headers were there when this was built.
  std::map<std::string, Platform, std::less<>> byName{
#ifdef RLX_HAS_CUDA
      {"cuda", {getCudaChip, openCuda}},
#endif
#ifdef RLX_HAS_HIP
      {"rocm", {getHipChip, openHip}},
#endif
  };
};

} // namespace

static Platforms &getPlatforms() {
  static auto &platforms = *new Platforms;
  return platforms;
}

static Platform getPlatform(std::string_view name) {
  Platforms &platforms = getPlatforms();
  std::scoped_lock lock(platforms.mutex);
  auto found = platforms.byName.find(name);
  if (found == platforms.byName.end())
    throw Error("this runtime was built without a driver for '{}', and none "
                "has been loaded",
                name);
  return found->second;
}

void loadDeviceDriver(const std::string &path) {
  auto [name, platform] = about(path, [&] { return loadPlatform(path); });
  Platforms &platforms = getPlatforms();
  std::scoped_lock lock(platforms.mutex);
  platforms.byName[name] = std::move(platform);
}

FoundGpu findGpu(std::string_view name) {
  try {
    Platform platform = getPlatform(name);
    return {platform.getChip ? platform.getChip() : "", ""};
  } catch (const Error &error) {
    return {"", error.what()};
  }
}

std::vector<std::string> findGpuPlatforms() {
  std::vector<std::string> platforms;
  if (findGpu("cuda").error.empty())
    platforms.emplace_back("cuda");
  // HIP is slow to load, and is often there without the kernel's driver.
  if (access("/dev/kfd", F_OK) == 0 && findGpu("rocm").error.empty())
    platforms.emplace_back("rocm");
  return platforms;
}

std::unique_ptr<Device> openDevice(const Artifact &artifact,
                                   std::optional<int> gpu) {
  const std::string &platform = artifact.info.device.platform;
  if (std::string error = findGpu(platform).error; !error.empty())
    throw Error("{}{}", error,
                artifact.loweredKernels.empty()
                    ? ""
                    : "; without a GPU the program can only be emulated");
  return getPlatform(platform).open(artifact, gpu);
}

} // namespace rlxrt
