#ifndef RLX_RUNTIME_EMULATORABI_H
#define RLX_RUNTIME_EMULATORABI_H

// What the emulator and the GPU kernels that were retargeted for it agree on.
// Those are compiled when they are loaded, so this is no part of any format.

#include <cstdint>

namespace rlxrt {

/// An emulated address is no address of the host. Its upper bits number an
/// allocation, and the first is the block's shared memory.
constexpr int kOffsetBits = 40;
constexpr uint64_t kSharedAddress = uint64_t{1} << 62;

/// What threads do together: a barrier is for a block, and the rest for a warp.
enum class Meeting : int64_t {
  Barrier,
  ShuffleButterfly,
  Permute,
  Swizzle,
  MmaF16,
  MmaBF16,
  MfmaF16,
  MfmaBF16,
  WmmaF16,
  WmmaBF16,
  MmaI8,
  MfmaI8,
  MfmaI8Deep,
  WmmaI8,
  // The rest is done in the background.
  Copy,
  CopyPart,
  BatchCopies,
  AwaitCopies,
  GroupMmaF16,
  GroupMmaBF16,
  BatchProducts,
  AwaitProducts,
};

struct EmulatedThread {
  int64_t thread, lane, block;
  const int64_t *arguments;
  /// Checks the access at `site`, and says where on the host its memory is.
  void *(*access)(EmulatedThread *, uint64_t address, int64_t size,
                  int64_t alignment, int64_t isWrite, int64_t site);
  /// Waits for the others at `site`. The operands and the results are those of
  /// the instruction, as words of 32 bits.
  void (*meet)(EmulatedThread *, Meeting, int64_t site,
               const uint32_t *operands, uint32_t *results);
};

using EmulatedKernel = void (*)(EmulatedThread *);

} // namespace rlxrt

#endif // RLX_RUNTIME_EMULATORABI_H
