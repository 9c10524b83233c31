#include "EmulatedMemory.h"

#include <fmt/format.h>

#include <cstring>

namespace rlxrt {

void EmulatedMemory::Allocation::reset(int64_t newSize) {
  if (newSize != 0)
    std::memset(buffer.reserve(newSize), 0xff, newSize);
  size = newSize;
}

uint64_t EmulatedMemory::allocate(int64_t size) {
  allocations.emplace_back().reset(size);
  return kSharedAddress + ((allocations.size() - 1) << kOffsetBits);
}

void EmulatedMemory::free(uint64_t address) {
  allocations.at(getIndex(address)) = {};
}

void EmulatedMemory::resetShared(int64_t size) {
  allocations.front().reset(size);
}

std::string EmulatedMemory::describe(uint64_t address) const {
  // The nearest allocation, which may start after the address.
  uint64_t index = getIndex(address + (uint64_t{1} << (kOffsetBits - 1)));
  if (index >= allocations.size())
    return fmt::format("{:#x}, which is in no allocation", address);
  return fmt::format(
      "offset {} of {} of {} bytes",
      static_cast<int64_t>(address - kSharedAddress - (index << kOffsetBits)),
      index == 0 ? "shared memory" : "an allocation", allocations[index].size);
}

} // namespace rlxrt
