#include "rlx/Runtime/Core/Device.h"

#include <algorithm>

namespace rlxrt {

DeviceMemory::DeviceMemory(Device &device, int64_t size)
    : device(device.shared_from_this()),
      address(device.allocate(std::max<int64_t>(size, 1))) {}

void DeviceMemory::noteUse(std::optional<void *> stream) noexcept {
  // A result that is kept and used again and again must not gather events.
  constexpr size_t maxUses = 64;
  std::scoped_lock lock(mutex);
  hasUnknownUse |= !stream || uses.size() == maxUses;
  try {
    if (stream && !hasUnknownUse)
      uses.push_back(device->mark(*stream));
  } catch (...) {
    hasUnknownUse = true;
  }
}

bool DeviceMemory::reclaim(DeviceStream &next) {
  std::scoped_lock lock(mutex);
  if (hasUnknownUse)
    return false;
  for (const DeviceEvent &use : uses)
    next.follow(use);
  uses.clear();
  return true;
}

void *DeviceBuffer::reserve(Device &device, int64_t size) {
  if (!memory || size > capacity) {
    memory.reset();
    memory = std::make_shared<DeviceMemory>(device, size);
    capacity = size;
  }
  return data();
}

} // namespace rlxrt
