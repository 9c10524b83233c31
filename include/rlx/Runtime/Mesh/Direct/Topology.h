#ifndef RLX_RUNTIME_MESH_DIRECT_TOPOLOGY_H
#define RLX_RUNTIME_MESH_DIRECT_TOPOLOGY_H

// What the ranks tell each other before they build programs. It needs no MPI.

#include "rlx/Runtime/Mesh/Direct/Allocator.h"

#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace rlxrt::direct {

/// Bytes, and never a number, so that it has only the one order.
using EndpointId = std::array<uint8_t, 16>;

/// One rank's part of a window.
struct WindowInfo {
  bool operator==(const WindowInfo &) const = default;

  int64_t id = 0, size = 0;
  /// No other window has had it.
  uint64_t token = 0;
};

struct Route {
  bool operator==(const Route &) const = default;

  int peer = 0;
  EndpointId endpoint{};
};

struct RankRecord {
  /// The place of `peer` in the list, which its channel and its slot go by.
  int64_t findPeer(int peer) const;
  /// The slot of this rank that `peer` notifies.
  int64_t getSlotFor(int peer) const {
    return slots.start + findPeer(peer) * slotStride;
  }
  /// Null if there is none.
  const WindowInfo *findWindow(int64_t id) const;

  /// Empty, or what has failed on this rank.
  std::string status;
  int rank = 0;
  EndpointId endpoint{};
  std::vector<WindowInfo> windows;
  IdRange slots, channels;
  int64_t slotStride = 1;
  std::vector<int> peers;
  /// Whether its caller has supplied a route to each peer.
  bool hasRoutes = false;
};

inline auto getFields(IdRange &x) { return std::tie(x.start, x.count); }
inline auto getFields(WindowInfo &x) { return std::tie(x.id, x.size, x.token); }
inline auto getFields(RankRecord &x) {
  return std::tie(x.status, x.rank, x.endpoint, x.windows, x.slots, x.channels,
                  x.slotStride, x.peers, x.hasRoutes);
}

/// One rank's view of all records.
struct Topology {
  /// Takes the `supplied` routes if every rank has them, and else the records'.
  /// Throws if a record has a failure, or if peers do not list each other.
  Topology(std::vector<RankRecord> records, int rank,
           std::span<const Route> supplied = {});

  const RankRecord &getOwn() const { return records[rank]; }

  std::vector<RankRecord> records;
  int rank;
  /// One for each peer, in order.
  std::vector<Route> routes;
  bool usesSuppliedRoutes;
};

/// The ids that a rank with `numPeers` needs for its record.
IdCounts countLinkIds(size_t numPeers, int64_t slotStride = 1);

} // namespace rlxrt::direct

#endif // RLX_RUNTIME_MESH_DIRECT_TOPOLOGY_H
