#include "rlx/Runtime/Devices/Devices.h"

#include "Driver.h"

namespace rlxrt {

std::unique_ptr<SharedObject>
loadDriver(std::string_view platform,
           std::initializer_list<const char *> names) {
  std::string reason;
  for (const char *name : names)
    try {
      return std::make_unique<SharedObject>(name);
    } catch (const Error &error) {
      reason = error.what();
    }
  throw Error(
      "there is no {} driver ({}); --emulate runs the program without one",
      platform, reason);
}

std::unique_ptr<Device> openDevice(const Artifact &artifact) {
  const std::string &platform = artifact.info.gpu.platform;
#ifdef RLX_HAS_CUDA
  if (platform == "cuda")
    return openCuda(artifact);
#endif
#ifdef RLX_HAS_HIP
  if (platform == "rocm")
    return openHip(artifact);
#endif
  throw Error("this runtime was built without the headers of '{}', and so can "
              "only emulate it",
              platform);
}

} // namespace rlxrt
