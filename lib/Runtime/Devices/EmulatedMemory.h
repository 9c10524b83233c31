#ifndef RLX_LIB_RUNTIME_DEVICES_EMULATEDMEMORY_H
#define RLX_LIB_RUNTIME_DEVICES_EMULATEDMEMORY_H

#include "rlx/Runtime/Core/Memory.h"
#include "rlx/Runtime/EmulatorABI.h"

namespace rlxrt {

/// The allocations of an emulated GPU. New memory reads as NaN, or as -1.
class EmulatedMemory {
public:
  uint64_t allocate(int64_t size);
  void free(uint64_t address);
  /// For a block that is starting.
  void resetShared(int64_t size);

  /// Null unless all `size` bytes are in one allocation.
  std::byte *find(uint64_t address, int64_t size) const {
    uint64_t index = getIndex(address), offset = getOffset(address);
    return index < allocations.size() &&
                   offset + size <= allocations[index].size
               ? allocations[index].buffer.data() + offset
               : nullptr;
  }
  /// Like "offset 64 of an allocation of 60 bytes".
  std::string describe(uint64_t address) const;

private:
  struct Allocation {
    void reset(int64_t newSize);

    Buffer buffer;
    uint64_t size = 0;
  };

  static uint64_t getIndex(uint64_t address) {
    return (address - kSharedAddress) >> kOffsetBits;
  }
  static uint64_t getOffset(uint64_t address) {
    return address % (uint64_t{1} << kOffsetBits);
  }

  /// An index is not used twice, so that a use after free is noticed.
  std::vector<Allocation> allocations{1};
};

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_DEVICES_EMULATEDMEMORY_H
