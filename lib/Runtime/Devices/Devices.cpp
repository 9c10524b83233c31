#include "rlx/Runtime/Devices/Devices.h"

#include "Driver.h"

#include <unistd.h>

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

namespace {
struct Platform {
  std::string (*getChip)();
  std::unique_ptr<Device> (*open)(const Artifact &);
};
} // namespace

static Platform getPlatform(std::string_view name) {
#ifdef RLX_HAS_CUDA
  if (name == "cuda")
    return {getCudaChip, openCuda};
#endif
#ifdef RLX_HAS_HIP
  if (name == "rocm")
    return {getHipChip, openHip};
#endif
  throw Error("this runtime was built without the headers of '{}'", name);
}

FoundGpu findGpu(std::string_view platform) {
  try {
    return {getPlatform(platform).getChip(), ""};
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

std::unique_ptr<Device> openDevice(const Artifact &artifact) {
  const std::string &platform = artifact.info.gpu.platform;
  if (std::string error = findGpu(platform).error; !error.empty())
    throw Error("{}; without a GPU the program can only be emulated", error);
  return getPlatform(platform).open(artifact);
}

} // namespace rlxrt
