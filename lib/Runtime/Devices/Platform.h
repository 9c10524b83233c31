#ifndef RLX_LIB_RUNTIME_DEVICES_PLATFORM_H
#define RLX_LIB_RUNTIME_DEVICES_PLATFORM_H

#include "rlx/Runtime/Core/Device.h"

namespace rlxrt {

/// What opens the devices of one name.
struct Platform {
  /// That of the default device; it throws if there is none. Null for a
  /// driver of Device.h, which finds that out when it opens one.
  std::string (*getChip)();
  DeviceOpener open;
};

/// Loads a library of Device.h. Returns the name of its devices.
std::pair<std::string, Platform> loadPlatform(const std::string &path);

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_DEVICES_PLATFORM_H
