#ifndef RLX_LIB_RUNTIME_DEVICES_ACCESSCOUNTER_H
#define RLX_LIB_RUNTIME_DEVICES_ACCESSCOUNTER_H

#include "rlx/Runtime/Devices/Devices.h"

namespace rlxrt {

/// Counts what the accesses of a warp would cost. Its lanes run one after the
/// other, so a request is put together from each one's nth time at a site.
class AccessCounter {
public:
  explicit AccessCounter(AccessCounts &counts) : counts(counts) {}

  /// The lanes come in order.
  void add(int64_t lane, int64_t site, uint64_t address, int64_t size,
           int64_t alignment);
  /// For when the lanes have met.
  void flush();

private:
  struct Access {
    int64_t lane;
    uint64_t address;
  };
  using Request = std::vector<Access>;
  struct Site {
    /// Of each access, as the code generator will have split them.
    int64_t size = 0;
    int64_t lastLane = -1;
    size_t next = 0;
    std::vector<Request> requests;
  };

  void countGlobal(const Request &request, int64_t size);
  void countShared(const Request &request, int64_t size);

  AccessCounts &counts;
  std::map<int64_t, Site> sites;
};

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_DEVICES_ACCESSCOUNTER_H
