#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Mesh/Direct/Program.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace rlxrt::direct {

int Program::getPeer(uint64_t channel) const {
  uint64_t index = channel - channels.start;
  if (!channels.contains(static_cast<int64_t>(channel)) ||
      index >= routes.size())
    throw Error("channel {} does not belong to rank {}", channel, rank);
  return routes[index].peer;
}

static uint64_t getElementSize(const Command &transfer) {
  if (transfer.opcode != kAccumulate)
    return 1;
  constexpr std::array<uint64_t, 5> sizes{1, 4, 8, 4, 8};
  if (transfer.dtype >= sizes.size() || transfer.reduction > kMax)
    throw Error("there is no dtype {} with a reduce op {}", transfer.dtype,
                transfer.reduction);
  return sizes[transfer.dtype];
}

void Program::checkBounds(const Command &transfer, uint64_t launchSize) const {
  auto [local, remote, length] = transfer.words;
  uint64_t unit = getElementSize(transfer);
  if (length == 0 || length > INT_MAX)
    throw Error("expected a length from 1 to {}, got {}", INT_MAX, length);
  if (length % unit != 0 || remote % unit != 0)
    throw Error("{} bytes at offset {} are not whole elements of {} bytes",
                length, remote, unit);
  auto getSize = [&](int owner) -> uint64_t {
    for (const WindowUse &use : windows)
      if (use.rank == owner && std::cmp_equal(use.window.id, transfer.window))
        return use.window.size;
    throw Error("the program has no token for window {} of rank {}",
                transfer.window, owner);
  };
  auto check = [&, length = length](int owner, uint64_t offset, uint64_t size) {
    if (offset > size || length > size - offset)
      throw Error("{} bytes at offset {} are outside window {} of rank {}, "
                  "which has {}",
                  length, offset, transfer.window, owner, size);
  };
  int peer = getPeer(transfer.channel);
  check(rank, local, usesLaunchMemory ? launchSize : getSize(rank));
  check(peer, remote, getSize(peer));
}

static void checkRoutesAndWindows(const Program &program,
                                  const Topology &topology) {
  const RankRecord &own = topology.getOwn();
  if (program.rank != own.rank || program.channels != own.channels ||
      !std::ranges::equal(program.routes, own.peers, {}, &Route::peer))
    throw Error("the channels do not belong to rank {}", own.rank);
  for (const Route &route : program.routes)
    if (const EndpointId &known = topology.records[route.peer].endpoint;
        route.endpoint != known)
      throw Error("the route to rank {} has the endpoint id {:02x}, but that "
                  "rank has {:02x}",
                  route.peer, fmt::join(route.endpoint, ""),
                  fmt::join(known, ""));
  for (const auto &[rank, window] : program.windows) {
    const WindowInfo *live = rank >= 0 && rank < std::ssize(topology.records)
                                 ? topology.records[rank].findWindow(window.id)
                                 : nullptr;
    if (!live || *live != window)
      throw Error(
          "the token of window {} of rank {} is not that of a live window",
          window.id, rank);
  }
}

/// Gives each argument the least value that can be valid.
static std::vector<Command> checkLoads(const Program &program) {
  std::vector<Command> commands;
  std::ranges::transform(program.commands, std::back_inserter(commands),
                         Command::decode);
  const IdRange &registers = program.allocation.arguments;
  auto loads = std::ranges::count(commands, kLoadArg, &Command::opcode);
  if (std::ssize(commands) != program.allocation.commands.count ||
      loads != registers.count || std::cmp_greater(loads, kMaxArguments))
    throw Error("{} commands with {} arguments do not fill an allocation of {} "
                "with {}",
                commands.size(), loads, program.allocation.commands.count,
                registers.count);
  for (uint64_t index = 0; std::cmp_less(index, loads); ++index) {
    const Command &load = commands[index];
    auto [argument, target, word] = load.words;
    if (load.opcode != kLoadArg || argument != index ||
        load.slot != registers.start + index || target >= commands.size() ||
        !commands[target].isTransfer() || word >= load.words.size())
      throw Error("command {} does not load argument {} into a transfer", index,
                  index);
    commands[target].words[word] =
        word == 2 ? getElementSize(commands[target]) : 0;
  }
  commands.erase(commands.begin(), commands.begin() + loads);
  return commands;
}

static Findings::Signal checkSlot(const Command &command,
                                  const RankRecord &receiver, int sender) {
  auto slot = static_cast<int64_t>(command.slot);
  if (slot != receiver.getSlotFor(sender) || !receiver.slots.contains(slot))
    throw Error("slot {} is not the one that rank {} has for rank {}", slot,
                receiver.rank, sender);
  return {receiver.rank, slot};
}

Findings examine(std::span<const Program> programs, const Topology &topology) {
  Findings findings;
  try {
    for (const Program &program : programs) {
      checkRoutesAndWindows(program, topology);
      for (const Command &command : checkLoads(program)) {
        int peer = program.getPeer(command.channel);
        if (command.isTransfer())
          program.checkBounds(command, UINT64_MAX);
        else if (command.opcode == kNotify)
          findings.notifies.push_back(
              checkSlot(command, topology.records[peer], topology.rank));
        else if (command.opcode == kWait)
          findings.waits.push_back(checkSlot(command, topology.getOwn(), peer));
        else
          throw Error("there is no opcode {}", command.opcode);
      }
    }
  } catch (const Error &error) {
    findings.failedCheck = error.what();
  }
  return findings;
}

Verdict judge(std::span<const Findings> findings) {
  std::map<std::pair<int, int64_t>, std::pair<int, int>> counts;
  for (size_t rank = 0; rank < findings.size(); ++rank) {
    if (!findings[rank].failedCheck.empty())
      return {false,
              fmt::format("on rank {}, {}", rank, findings[rank].failedCheck)};
    for (const Findings::Signal &signal : findings[rank].notifies)
      ++counts[{signal.rank, signal.slot}].first;
    for (const Findings::Signal &signal : findings[rank].waits)
      ++counts[{signal.rank, signal.slot}].second;
  }
  for (const auto &[place, count] : counts)
    if (count.first != count.second)
      return {false, fmt::format(
                         "slot {} of rank {} has {} notifies, but {} waits",
                         place.second, place.first, count.first, count.second)};
  return {true, {}};
}

} // namespace rlxrt::direct
