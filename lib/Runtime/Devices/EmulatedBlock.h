#ifndef RLX_LIB_RUNTIME_DEVICES_EMULATEDBLOCK_H
#define RLX_LIB_RUNTIME_DEVICES_EMULATEDBLOCK_H

#include "AccessCounter.h"
#include "BackgroundWork.h"
#include "Fiber.h"

#include <optional>
#include <vector>

namespace rlxrt {

/// The threads of a block. A warp runs from one barrier to the next before the
/// next warp starts, so that a missing barrier gives wrong values.
class EmulatedBlock {
public:
  /// `counts` may be null.
  EmulatedBlock(const EmulatedMemory &memory, int64_t warpSize,
                int64_t numThreads, AccessCounts *counts);

  /// Throws at a fault.
  void run(EmulatedKernel kernel, int64_t block, const int64_t *arguments);

private:
  struct Thread : EmulatedThread {
    static constexpr int64_t kEnded = -1;

    EmulatedBlock *owner = nullptr;
    Fiber fiber;
    /// Where it waits.
    int64_t site = kEnded;
    Meeting meeting = Meeting::Barrier;
  };
  struct Access {
    uint64_t address;
    int64_t size, alignment;
    bool isWrite;
  };

  static void enter(void *argument);
  static void *access(EmulatedThread *self, uint64_t address, int64_t size,
                      int64_t alignment, int64_t isWrite, int64_t site);
  static void meet(EmulatedThread *self, Meeting meeting, int64_t site,
                   const uint32_t *operands, uint32_t *results);

  void resume(Thread &thread);
  void runWarp(int64_t first);
  static void checkTogether(const Thread &first, const Thread &other);

  const EmulatedMemory &memory;
  int64_t warpSize;
  EmulatedKernel kernel = nullptr;
  std::vector<Thread> threads;
  std::vector<LaneRegisters> registers;
  std::optional<Access> fault;
  std::optional<AccessCounter> counter;
  /// Only once the block has started some.
  std::optional<BackgroundWork> background;
};

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_DEVICES_EMULATEDBLOCK_H
