#include "AccessCounter.h"

#include <algorithm>
#include <array>
#include <set>

namespace rlxrt {

static constexpr int64_t kSectorBytes = 32, kNumBanks = 32, kBankBytes = 4;

void AccessCounter::add(int64_t lane, int64_t number, uint64_t address,
                        int64_t size, int64_t alignment) {
  Site &site = sites[number];
  site.size = std::min(size, alignment);
  if (site.lastLane != lane)
    site.next = 0;
  site.lastLane = lane;
  for (int64_t done = 0; done < size; done += site.size) {
    if (site.next == site.requests.size())
      site.requests.emplace_back();
    site.requests[site.next++].push_back({lane, address + done});
  }
}

void AccessCounter::countGlobal(const Request &request, int64_t size) {
  std::set<uint64_t> addresses, sectors;
  for (const Access &access : request) {
    addresses.insert(access.address);
    sectors.insert(access.address / kSectorBytes);
  }
  counts.sectors += std::ssize(sectors);
  counts.fewestSectors +=
      (std::ssize(addresses) * size + kSectorBytes - 1) / kSectorBytes;
}

/// So many lanes are served together as would fill the banks once. They take a
/// pass for each word that one bank has to give.
void AccessCounter::countShared(const Request &request, int64_t size) {
  int64_t together = kNumBanks * kBankBytes / std::max(size, kBankBytes);
  std::map<int64_t, std::set<uint64_t>> words;
  for (const Access &access : request)
    for (int64_t done = 0; done < size; done += kBankBytes)
      words[access.lane / together].insert((access.address + done) /
                                           kBankBytes);
  for (const auto &[group, own] : words) {
    std::array<int64_t, kNumBanks> perBank{};
    for (uint64_t word : own)
      ++perBank[word % kNumBanks];
    int64_t passes = std::ranges::max(perBank);
    counts.passes += passes;
    counts.conflicts += passes - 1;
  }
}

void AccessCounter::flush() {
  for (const auto &[number, site] : sites)
    for (const Request &request : site.requests) {
      if ((request.front().address - kSharedAddress) >> kOffsetBits == 0)
        countShared(request, site.size);
      else
        countGlobal(request, site.size);
    }
  sites.clear();
}

} // namespace rlxrt
