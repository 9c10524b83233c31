#ifndef RLX_RUNTIME_DEVICES_DEVICES_H
#define RLX_RUNTIME_DEVICES_DEVICES_H

#include "rlx/Runtime/Core/Device.h"
#include "rlx/Runtime/EmulatorABI.h"

#include <string>

namespace rlxrt {

/// The shared memory that a block has on every chip, without asking.
constexpr int64_t kUsualSharedBytes = 48 << 10;

/// The chip of the default GPU of `cuda` or `rocm`, or why there is none.
struct FoundGpu {
  std::string chip, error;
};
FoundGpu findGpu(std::string_view platform);
/// The platforms that have a GPU.
std::vector<std::string> findGpuPlatforms();

/// Loads a library of rlx-c/Device.h, for all programs that are loaded from
/// then on. It replaces any driver of its name.
void loadDeviceDriver(const std::string &path);

/// A GPU of the artifact's platform, with its kernels loaded. By default the
/// ranks of a host take the visible ones in turn. Throws if there is no driver,
/// no such GPU, or one that cannot run the kernels.
std::unique_ptr<Device> openDevice(const Artifact &artifact,
                                   std::optional<int> gpu);

/// How the warps of one kernel have used memory, over all its launches.
struct AccessCounts {
  int64_t launches = 0;
  /// The sectors of 32 bytes of global memory that were moved, and the fewest
  /// that could have held the same bytes.
  int64_t sectors = 0, fewestSectors = 0;
  /// The passes over the banks of shared memory, and those among them that only
  /// a conflict has made necessary.
  int64_t passes = 0, conflicts = 0;
};
/// By the name of a kernel.
using AccessReport = std::map<std::string, AccessCounts>;

/// A GPU that runs one block at a time on the calling thread, a fiber for each
/// of the block's threads. A launch throws if a thread accesses memory that is
/// not allocated or not aligned, or if the threads do not all meet at one
/// place. It adds to `report`, if there is one.
std::unique_ptr<Device>
createEmulator(std::function<EmulatedKernel(const char *name)> findKernel,
               const DeviceInfo &gpu, AccessReport *report = nullptr);
/// The same, with the kernels of a shared object that the compiler has made.
std::unique_ptr<Device> loadEmulator(Bytes kernels, const DeviceInfo &gpu,
                                     AccessReport *report = nullptr);

} // namespace rlxrt

#endif // RLX_RUNTIME_DEVICES_DEVICES_H
