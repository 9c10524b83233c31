#ifndef RLX_LIB_RUNTIME_DEVICES_BACKGROUNDWORK_H
#define RLX_LIB_RUNTIME_DEVICES_BACKGROUNDWORK_H

#include "EmulatedMemory.h"
#include "WarpInstructions.h"

#include <array>
#include <deque>

namespace rlxrt {

/// The copies and the products of sm_90a, which go on until their warp waits
/// for them. A copy arrives as late as it may, and until then its place reads
/// as NaN. A product reads at once, but it is a fault to write what it may
/// still read.
class BackgroundWork {
public:
  BackgroundWork(const EmulatedMemory &memory, int64_t numWarps)
      : memory(memory), warps(numWarps) {}

  void run(Meeting meeting, int64_t warp, std::span<const LaneRegisters> lanes);
  bool isBeingRead(uint64_t address, int64_t size) const;
  /// Throws if a block that has ended has not waited for all of its work.
  void checkDone() const;

private:
  struct Copy {
    std::byte *to;
    std::array<std::byte, 16> bytes;
  };
  struct Range {
    uint64_t begin, end;
  };
  /// The last batch of each list is still open.
  struct Warp {
    std::deque<std::vector<Copy>> copies{1};
    std::deque<std::vector<Range>> reads{1};
  };
  using Line = std::array<float, 16>;

  std::byte *find(uint64_t address, int64_t size) const;
  void startCopy(Warp &warp, const uint32_t *operands, uint32_t bytesRead);
  std::vector<Line> read(Warp &warp, const uint32_t *descriptor,
                         bool isTransposed, int64_t firstLine, int64_t count,
                         bool isBF16);
  void multiply(int64_t warp, std::span<const LaneRegisters> lanes,
                bool isBF16);

  const EmulatedMemory &memory;
  std::vector<Warp> warps;
};

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_DEVICES_BACKGROUNDWORK_H
