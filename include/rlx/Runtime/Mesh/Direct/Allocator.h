#ifndef RLX_RUNTIME_MESH_DIRECT_ALLOCATOR_H
#define RLX_RUNTIME_MESH_DIRECT_ALLOCATOR_H

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

namespace rlxrt::direct {

/// Ids have 16 bits, and 0 is one of them.
constexpr int64_t kNumIds = 1 << 16;

struct IdRange {
  bool contains(int64_t id) const { return id >= start && id < start + count; }
  bool operator==(const IdRange &) const = default;

  int64_t start = 0, count = 0;
};

template <typename T>
struct PerPool {
  bool operator==(const PerPool &) const = default;

  T channels{}, slots{}, arguments{}, commands{};
};
using Pools = PerPool<IdRange>;
using IdCounts = PerPool<int64_t>;

struct Allocation : Pools {
  bool operator==(const Allocation &) const = default;

  uint64_t receipt = 0;
};

class Allocator {
public:
  explicit Allocator(const Pools &pools);

  /// Contiguous ranges. If a pool is short this throws, and changes nothing.
  Allocation allocate(const IdCounts &counts);
  /// Throws for a receipt that is unknown, or has been released.
  void release(uint64_t receipt);
  void releaseAll() { live.clear(); }

  bool isLive(const Allocation &allocation) const;
  size_t getNumReceipts() const { return live.size(); }

private:
  Pools pools;
  std::map<uint64_t, Allocation> live;
  uint64_t nextReceipt = 0;
};

} // namespace rlxrt::direct

#endif // RLX_RUNTIME_MESH_DIRECT_ALLOCATOR_H
