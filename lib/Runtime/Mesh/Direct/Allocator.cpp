#include "rlx/Runtime/Mesh/Direct/Allocator.h"

#include "rlx/Runtime/Core/Error.h"

#include <algorithm>
#include <vector>

namespace rlxrt::direct {
namespace {

struct Pool {
  const char *name;
  IdRange Pools::*range;
  int64_t IdCounts::*count;
};

constexpr Pool kPools[] = {
    {"channel", &Pools::channels, &IdCounts::channels},
    {"slot", &Pools::slots, &IdCounts::slots},
    {"argument", &Pools::arguments, &IdCounts::arguments},
    {"command", &Pools::commands, &IdCounts::commands}};

} // namespace

Allocator::Allocator(const Pools &pools) : pools(pools) {
  for (const Pool &pool : kPools) {
    auto [start, count] = pools.*pool.range;
    if (start < 0 || count < 0 || count > kNumIds - start)
      throw Error("the {} pool has {} ids from {} on, but the limit is {}",
                  pool.name, count, start, kNumIds - 1);
  }
}

Allocation Allocator::allocate(const IdCounts &counts) {
  Allocation allocation;
  for (const Pool &pool : kPools) {
    std::vector<IdRange> taken;
    for (const auto &[receipt, other] : live)
      if ((other.*pool.range).count > 0)
        taken.push_back(other.*pool.range);
    std::ranges::sort(taken, {}, &IdRange::start);

    const IdRange &whole = pools.*pool.range;
    IdRange found{whole.start, counts.*pool.count};
    for (const IdRange &other : taken)
      if (other.start - found.start < found.count)
        found.start = other.start + other.count;
    if (found.count < 0 ||
        found.count > whole.start + whole.count - found.start)
      throw Error("the {} pool is short: it has no {} free ids in a row",
                  pool.name, found.count);
    allocation.*pool.range = found;
  }
  allocation.receipt = nextReceipt++;
  return live[allocation.receipt] = allocation;
}

void Allocator::release(uint64_t receipt) {
  if (live.erase(receipt) == 0)
    throw Error("receipt {} {}", receipt,
                receipt < nextReceipt ? "has been released already"
                                      : "is unknown");
}

bool Allocator::isLive(const Allocation &allocation) const {
  auto found = live.find(allocation.receipt);
  return found != live.end() && found->second == allocation;
}

} // namespace rlxrt::direct
