#include "rlx/Runtime/Mesh/Direct/Topology.h"

#include "rlx/Runtime/Core/Error.h"

#include <algorithm>

namespace rlxrt::direct {

int64_t RankRecord::findPeer(int peer) const {
  auto found = std::ranges::find(peers, peer);
  if (found == peers.end())
    throw Error("rank {} is no peer of rank {}", peer, rank);
  return found - peers.begin();
}

const WindowInfo *RankRecord::findWindow(int64_t id) const {
  auto found = std::ranges::find(windows, id, &WindowInfo::id);
  return found == windows.end() ? nullptr : &*found;
}

static void checkRecords(std::span<const RankRecord> records) {
  for (int rank = 0; rank < std::ssize(records); ++rank) {
    const RankRecord &record = records[rank];
    if (!record.status.empty())
      throw Error("rank {} failed while exchanging records: {}", rank,
                  record.status);
    if (record.rank != rank)
      throw Error("the record of rank {} claims to be of rank {}", rank,
                  record.rank);
    if (record.slotStride < 1 || record.slotStride > kNumIds)
      throw Error("rank {} has a slot stride of {}", rank, record.slotStride);
    // No sum of these overflows. Each id is checked when it is packed.
    for (auto [start, count] : {record.slots, record.channels})
      if (std::min(start, count) < 0 || std::max(start, count) > INT32_MAX)
        throw Error("rank {} claims {} ids from {}", rank, count, start);
  }
  for (const RankRecord &record : records)
    for (int peer : record.peers) {
      if (peer < 0 || peer >= std::ssize(records) || peer == record.rank ||
          std::ranges::count(record.peers, peer) != 1)
        throw Error("rank {} cannot have rank {} as a peer, or has it twice",
                    record.rank, peer);
      records[peer].findPeer(record.rank);
    }
}

Topology::Topology(std::vector<RankRecord> given, int rank,
                   std::span<const Route> supplied)
    : records(std::move(given)), rank(rank),
      usesSuppliedRoutes(std::ranges::all_of(records, &RankRecord::hasRoutes)) {
  checkRecords(records);
  for (int peer : records.at(rank).peers) {
    auto route = std::ranges::find(supplied, peer, &Route::peer);
    routes.push_back(usesSuppliedRoutes && route != supplied.end()
                         ? *route
                         : Route{peer, records[peer].endpoint});
  }
}

IdCounts countLinkIds(size_t numPeers, int64_t slotStride) {
  auto count = static_cast<int64_t>(numPeers);
  return {.channels = count,
          .slots = count == 0 ? 0 : (count - 1) * slotStride + 1};
}

} // namespace rlxrt::direct
