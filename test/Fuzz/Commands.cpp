// The commands of direct channels. A program that the verifier accepts must
// have no transfer that leaves its windows.

#include "Fuzz.h"

#include "rlx/Runtime/Mesh/Direct/Program.h"

#include <algorithm>

using namespace rlxrt;
using namespace rlxrt::direct;

static constexpr int64_t kWindowSize = 64;

/// Rank 0's view of three ranks that are all peers, each with a window 0.
static Topology makeTopology() {
  std::vector<RankRecord> records;
  records.reserve(3);
  for (int rank = 0; rank < 3; ++rank)
    records.push_back({.rank = rank,
                       .windows = {{0, kWindowSize, 100U + rank}},
                       .slots = {0, 2},
                       .channels = {0, 2},
                       .peers = {(rank + 1) % 3, (rank + 2) % 3}});
  return {records, 0};
}

void fuzz(std::string_view input) {
  static const Topology topology = makeTopology();
  Program program{.channels = {0, 2}, .routes = topology.routes};
  for (const RankRecord &record : topology.records)
    program.windows.push_back({record.rank, record.windows.front()});
  std::vector<Command> commands;
  for (EncodedCommand bytes; input.size() >= bytes.size();
       input.remove_prefix(bytes.size())) {
    std::ranges::copy(input.substr(0, bytes.size()), bytes.begin());
    expect(commands.emplace_back(Command::decode(bytes)).encode() == bytes);
    program.commands.push_back(bytes);
  }
  auto numLoads = std::ranges::count(commands, kLoadArg, &Command::opcode);
  program.allocation.commands = {0, std::ssize(commands)};
  program.allocation.arguments = {0, numLoads};
  if (!examine({&program, 1}, topology).failedCheck.empty())
    return;

  // An argument is checked at each launch.
  for (const Command &load : std::span(commands).first(numLoads))
    commands.at(load.words[1]).words.at(load.words[2]) = 0;
  for (const Command &command : commands) {
    auto [local, remote, length] = command.words;
    expect(command.opcode <= kWait);
    if (command.isTransfer())
      expect(command.window == 0 && command.channel < 2 &&
             std::max({local, remote, length}) <= kWindowSize &&
             std::max(local, remote) + length <= kWindowSize);
  }
}
