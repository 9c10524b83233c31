#include "Arena.h"

#include "rlx/Runtime/Core/Error.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace rlxrt::direct {

static constexpr int64_t kHeader = Buffer::kAlignment;

static std::atomic_ref<int64_t> getIsHeld(std::byte *elements) {
  return std::atomic_ref(*reinterpret_cast<int64_t *>(elements - kHeader));
}

int64_t Arena::getRoom() { return kSize + sysconf(_SC_PAGESIZE); }

std::optional<Arena> Arena::map(std::span<std::byte> room) {
  void *start = room.data();
  size_t size = room.size();
  if (!std::align(sysconf(_SC_PAGESIZE), kSize, start, size))
    return std::nullopt;
  // With no old size, this leaves the old mapping and makes a second.
  void *mapped = mremap(start, 0, kSize, MREMAP_MAYMOVE);
  if (mapped == MAP_FAILED)
    return std::nullopt;
  Arena arena;
  arena.memory.reset(static_cast<std::byte *>(mapped),
                     [](std::byte *own) { munmap(own, kSize); });
  return arena;
}

SharedTensor Arena::allocate(const TensorType &type) {
  // A reader that lags then soon holds up the writer, as with any transport.
  constexpr size_t maxBlocks = 32;
  std::erase_if(blocks, [&](const auto &entry) {
    const auto &[offset, block] = entry;
    return block.owner.expired() &&
           !(block.isHandedOver && getIsHeld(memory.get() + offset));
  });
  // The lowest gap, which is the likeliest to be in the cache.
  int64_t size = type.getByteSize(), offset = kHeader;
  for (const auto &[start, block] : blocks) {
    if (size <= start - kHeader - offset)
      break;
    offset = alignUp(start + block.size, kHeader) + kHeader;
  }
  if (size == 0 || size > kSize - offset || blocks.size() == maxBlocks)
    return {};
  auto owner = std::make_shared<std::shared_ptr<std::byte>>(memory);
  blocks[offset] = {size, owner};
  return {{type, memory.get() + offset}, owner};
}

std::optional<int64_t> Arena::handOver(const SharedTensor &tensor) {
  auto own = std::ranges::find_if(blocks, [&](const auto &entry) {
    const auto &[offset, block] = entry;
    return tensor.view.data == memory.get() + offset && !block.isHandedOver &&
           block.size == tensor.view.type.getByteSize();
  });
  if (own == blocks.end()) {
    Bytes bytes = tensor.view.getBytes();
    SharedTensor copy = allocate(tensor.view.type);
    if (!copy.owner)
      return std::nullopt;
    own = blocks.find(copy.view.data - memory.get());
    std::ranges::copy(bytes, memory.get() + own->first);
  }
  own->second.isHandedOver = true;
  getIsHeld(memory.get() + own->first) = 1;
  return own->first;
}

SharedTensor Arena::take(int64_t offset, const TensorType &type) const {
  if (offset < kHeader || offset > kSize || offset % kHeader != 0 ||
      type.getByteSize() > kSize - offset || !getIsHeld(memory.get() + offset))
    throw Error("there is no {} at offset {} of the window", type.str(),
                offset);
  std::shared_ptr<std::byte> owner(
      memory.get() + offset,
      [kept = memory, reader = getpid()](std::byte *elements) {
        // A forked child's handle is not the one that the writer waits for.
        if (getpid() == reader)
          getIsHeld(elements) = 0;
      });
  return {{type, owner.get()}, owner};
}

} // namespace rlxrt::direct
