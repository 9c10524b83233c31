#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Mesh/Direct/Program.h"

#include <algorithm>
#include <utility>

namespace rlxrt::direct {

Recipe &Recipe::add(Command command, int peer, const CopyRange &range) {
  command.window = range.window;
  steps.push_back(
      {command, peer, {range.localOffset, range.remoteOffset, range.length}});
  return *this;
}

Recipe &Recipe::push(int peer, const CopyRange &range) {
  return add({kPut}, peer, range);
}

Recipe &Recipe::pull(int peer, const CopyRange &range) {
  return add({kGet}, peer, range);
}

Recipe &Recipe::accumulate(int peer, const CopyRange &range, DataType type,
                           Reduction reduction) {
  return add({kAccumulate, type, reduction}, peer, range);
}

Recipe &Recipe::signal(int peer) { return add({kNotify}, peer, {}); }

Recipe &Recipe::wait(int peer) { return add({kWait}, peer, {}); }

Recipe &Recipe::barrier(std::span<const int> peers) {
  for (int peer : peers)
    signal(peer);
  for (int peer : peers)
    wait(peer);
  return *this;
}

Recipe &Recipe::allToAll(const RankRecord &own, int64_t window,
                         uint64_t blockSize, uint64_t sendOffset,
                         uint64_t receiveOffset) {
  auto locate = [&](uint64_t start, int block) {
    uint64_t offset = 0;
    if (__builtin_mul_overflow(blockSize, block, &offset) ||
        __builtin_add_overflow(offset, start, &offset))
      throw Error("cannot pack the offset of block {}: the limit is {}", block,
                  UINT64_MAX);
    return offset;
  };
  for (int peer : own.peers)
    push(peer, {window, locate(sendOffset, peer),
                locate(receiveOffset, own.rank), blockSize});
  return barrier(own.peers);
}

IdCounts Recipe::countIds() const {
  int64_t arguments = 0;
  for (const Step &step : steps)
    arguments += std::ranges::count(step.operands, Operand());
  if (std::cmp_greater(arguments, kMaxArguments))
    throw Error("the program has {} arguments, but the limit is {}", arguments,
                kMaxArguments);
  return {.arguments = arguments, .commands = arguments + std::ssize(steps)};
}

static void noteWindow(Program &program, const RankRecord &record, int64_t id) {
  const WindowInfo *window = record.findWindow(id);
  if (!window)
    throw Error("rank {} has no window {}", record.rank, id);
  Program::WindowUse use{record.rank, *window};
  if (std::ranges::find(program.windows, use) == program.windows.end())
    program.windows.push_back(use);
}

Program build(const Recipe &recipe, const Topology &topology,
              const Allocation &allocation) {
  const RankRecord &own = topology.getOwn();
  Program program{own.rank,
                  {},
                  allocation,
                  own.channels,
                  topology.routes,
                  {},
                  recipe.usesLaunchMemory};
  // The loads come first, and then the steps that they fill in.
  uint64_t position = recipe.countIds().arguments;
  std::vector<EncodedCommand> body;
  for (const Recipe::Step &step : recipe.getSteps()) {
    Command command = step.command;
    command.channel = own.channels.start + own.findPeer(step.peer);
    const RankRecord &remote = topology.records[step.peer];
    if (command.opcode == kNotify)
      command.slot = remote.getSlotFor(own.rank);
    if (command.opcode == kWait)
      command.slot = own.getSlotFor(step.peer);
    if (command.isTransfer()) {
      if (step.operands[2] == 0)
        throw Error("cannot copy an empty range");
      noteWindow(program, own, static_cast<int64_t>(command.window));
      noteWindow(program, remote, static_cast<int64_t>(command.window));
    }
    for (uint64_t word = 0; word < step.operands.size(); ++word) {
      command.words[word] = step.operands[word].value_or(0);
      if (step.operands[word])
        continue;
      uint64_t argument = program.commands.size();
      program.commands.push_back(Command{
          .opcode = kLoadArg,
          .slot = allocation.arguments.start + argument,
          .words = {argument, position,
                    word}}.encode());
    }
    body.push_back(command.encode());
    ++position;
  }
  program.commands.insert(program.commands.end(), body.begin(), body.end());
  return program;
}

} // namespace rlxrt::direct
