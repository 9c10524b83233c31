// The part of `Channels` that sets up and tears down.

#include "rlx/Runtime/Mesh/Direct/Channels.h"

#include <algorithm>
#include <random>

namespace rlxrt::direct {

template <typename T>
static T drawRandom() {
  std::random_device source;
  std::array<uint32_t, sizeof(T) / sizeof(uint32_t)> words{};
  std::ranges::generate(words, std::ref(source));
  return std::bit_cast<T>(words);
}

Channels::Channels(Job &job, ChannelOptions given)
    : job(job), options(std::move(given)) {
  agree(job, options.observer, "making pools", [&] {
    allocator = Allocator(options.pools);
    endpoint = options.endpoint.value_or(drawRandom<EndpointId>());
  });
  group.emplace(job, options.observer);
  const IdRange &pool = options.pools.slots;
  slots.emplace(job, *group, options.observer,
                (pool.start + pool.count) * sizeof(int64_t), /*isZeroed=*/true);
  closer.emplace([this] { close(); });
}

void Channels::requireOpen() const {
  if (!slots || !job.isOpen())
    throw Error("the channels are closed");
}

WindowInfo Channels::registerWindow(int64_t size) {
  requireOpen();
  // All ranks have the same ids, and so find the same.
  int64_t id = 0;
  while (windows.contains(id))
    ++id;
  WindowInfo info{id, size, drawRandom<uint64_t>()};
  Window window(job, *group, options.observer, size, /*isZeroed=*/false);
  windows.emplace(id, Registration{info, std::move(window)});
  return info;
}

const Channels::Registration &Channels::getRegistration(int64_t id) const {
  auto found = windows.find(id);
  if (found == windows.end())
    throw Error("there is no window {}", id);
  return found->second;
}

void Channels::releaseWindow(int64_t id) {
  requireOpen();
  agree(job, options.observer, fmt::format("releasing window {}", id),
        [&] { getRegistration(id); });
  windows.erase(id);
}

std::span<std::byte> Channels::getMemory(int64_t id) const {
  return getRegistration(id).window.getMemory();
}

Topology Channels::exchange(const LinkRequest &request) {
  requireOpen();
  constexpr std::string_view step = "exchanging records";
  RankRecord own{.rank = job.getRank(),
                 .endpoint = endpoint,
                 .slotStride = request.slotStride,
                 .peers = request.peers};
  for (const auto &[id, registration] : windows)
    own.windows.push_back(registration.info);
  own.hasRoutes = std::ranges::all_of(own.peers, [&](int peer) {
    return std::ranges::count(request.routes, peer, &Route::peer) == 1;
  });
  std::optional<uint64_t> receipt;
  try {
    if (options.observer)
      options.observer(step);
    Allocation ids = allocator.allocate(countLinkIds(
        own.peers.size(), std::clamp<int64_t>(own.slotStride, 1, kNumIds)));
    receipt = ids.receipt;
    own.slots = ids.slots;
    own.channels = ids.channels;
  } catch (const std::exception &) {
    own.status = describeCurrentError();
  }
  try {
    return {job.allGatherValues(step, own), own.rank, request.routes};
  } catch (...) {
    if (receipt)
      allocator.release(*receipt);
    throw;
  }
}

Program Channels::build(const Recipe &recipe, const Topology &topology) {
  requireOpen();
  Allocation allocation = allocator.allocate(recipe.countIds());
  try {
    return direct::build(recipe, topology, allocation);
  } catch (...) {
    allocator.release(allocation.receipt);
    throw;
  }
}

/// A window dies on all ranks at once, so this rank's own token tells.
void Channels::checkTokens(const Program &program) const {
  for (const auto &[rank, window] : program.windows) {
    auto live = windows.find(window.id);
    if (rank == job.getRank() &&
        (live == windows.end() || live->second.info != window))
      throw Error("the token of window {} has died with its window", window.id);
  }
}

Verdict Channels::verify(std::span<const Program> programs,
                         const Topology &topology) {
  requireOpen();
  constexpr std::string_view step = "verifying programs";
  Findings own = examine(programs, topology);
  try {
    if (options.observer)
      options.observer(step);
    for (const Program &program : programs) {
      checkTokens(program);
      if (!allocator.isLive(program.allocation))
        throw Error("the program's allocation is not live");
    }
  } catch (const std::exception &) {
    if (own.failedCheck.empty())
      own.failedCheck = describeCurrentError();
  }
  Verdict verdict = judge(job.allGatherValues(step, own));
  if (verdict.submitReady)
    for (const Program &program : programs)
      verified[program.allocation.receipt] = program;
  return verdict;
}

void Channels::release(const Program &program) {
  allocator.release(program.allocation.receipt);
  verified.erase(program.allocation.receipt);
}

void Channels::close() noexcept {
  verified.clear();
  allocator.releaseAll();
  // In the order of their ids, which is the same on all ranks.
  while (!windows.empty())
    windows.erase(windows.begin());
  slots.reset();
  group.reset();
}

} // namespace rlxrt::direct
