// The part of `Channels` that runs a program.

#include "rlx/Runtime/Mesh/Direct/Channels.h"

#include <algorithm>

namespace rlxrt::direct {

template <typename Call>
void Channels::callOneSided(int peer, std::string_view name, Call call) {
  int code = job.getWatchdog().watch(peer, call);
  if (code != MPI_SUCCESS)
    checkMPI(code, fmt::format("{} with rank {}", name, peer));
}

void Channels::transfer(const Command &command, int peer, std::byte *local) {
  MPI_Win window =
      getRegistration(static_cast<int64_t>(command.window)).window.get();
  auto remote = static_cast<MPI_Aint>(command.words[1]);
  auto count = static_cast<int>(command.words[2]);
  callOneSided(peer, "a one-sided transfer", [&] {
    if (command.opcode == kPut)
      return MPI_Put(local, count, MPI_BYTE, peer, remote, count, MPI_BYTE,
                     window);
    if (command.opcode == kGet)
      return MPI_Get(local, count, MPI_BYTE, peer, remote, count, MPI_BYTE,
                     window);
    MPI_Datatype type = std::array{MPI_UINT8_T, MPI_INT32_T, MPI_INT64_T,
                                   MPI_FLOAT, MPI_DOUBLE}[command.dtype];
    MPI_Op op =
        std::array{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}[command.reduction];
    int size = 1;
    MPI_Type_size(type, &size);
    return MPI_Accumulate(local, count / size, type, peer, remote, count / size,
                          type, op, window);
  });
}

static MPI_Aint locateSlot(uint64_t slot) {
  return static_cast<MPI_Aint>(slot * sizeof(int64_t));
}

void Channels::notify(int peer, uint64_t slot) {
  for (const auto &[id, registration] : windows)
    callOneSided(
        peer, "MPI_Win_flush", [&, window = registration.window.get()] {
          // This rank's own stores must be there for a peer that now pulls.
          int code = MPI_Win_sync(window);
          return code != MPI_SUCCESS ? code : MPI_Win_flush(peer, window);
        });
  callOneSided(peer, "MPI_Accumulate", [&] {
    int64_t one = 1;
    int code = MPI_Accumulate(&one, 1, MPI_INT64_T, peer, locateSlot(slot), 1,
                              MPI_INT64_T, MPI_SUM, slots->get());
    return code != MPI_SUCCESS ? code : MPI_Win_flush(peer, slots->get());
  });
}

/// Returns what the slot held.
int64_t Channels::updateSlot(int peer, uint64_t slot, int64_t change) {
  int64_t before = 0;
  callOneSided(peer, "MPI_Fetch_and_op", [&] {
    int code = MPI_Fetch_and_op(
        &change, &before, MPI_INT64_T, job.getRank(), locateSlot(slot),
        change == 0 ? MPI_NO_OP : MPI_SUM, slots->get());
    return code != MPI_SUCCESS ? code
                               : MPI_Win_flush(job.getRank(), slots->get());
  });
  return before;
}

bool Channels::hasNotification(int peer, uint64_t slot) {
  // Open MPI's atomics on one host take a lock. A rank that polled with them
  // alone could well be stopped while it has that, and block its peers for
  // good.
  auto *counters = reinterpret_cast<int64_t *>(slots->getMemory().data());
  if (slots->isUnified() && std::atomic_ref(counters[slot]).load() == 0)
    return false;
  return updateSlot(peer, slot, 0) > 0;
}

void Channels::wait(int peer, uint64_t slot) {
  if (!hasNotification(peer, slot))
    job.await(peer, "a notification",
              [&] { return hasNotification(peer, slot); });
  updateSlot(peer, slot, -1);
  for (const auto &[id, registration] : windows)
    checkMPI(MPI_Win_sync(registration.window.get()), "MPI_Win_sync");
}

std::vector<Command>
Channels::bindArguments(const Program &program,
                        std::span<const uint64_t> arguments,
                        size_t launchSize) const {
  requireOpen();
  auto known = verified.find(program.allocation.receipt);
  if (known == verified.end())
    throw Error("the program has not been verified");
  if (known->second != program)
    throw Error("the program has been altered since it was verified");
  checkTokens(program);
  if (std::ssize(arguments) != program.allocation.arguments.count)
    throw Error("the program takes {} arguments, got {}",
                program.allocation.arguments.count, arguments.size());
  std::vector<Command> commands(program.commands.size());
  std::ranges::transform(program.commands, commands.begin(), Command::decode);
  for (const Command &command : commands)
    if (command.opcode == kLoadArg)
      commands[command.words[1]].words[command.words[2]] =
          arguments[command.words[0]];
    else if (command.isTransfer())
      program.checkBounds(command, launchSize);
  return commands;
}

void Channels::submit(const Program &program,
                      std::span<const uint64_t> arguments,
                      std::span<std::byte> launchMemory) {
  std::vector<Command> commands =
      bindArguments(program, arguments, launchMemory.size());
  for (const Command &command : commands) {
    if (command.opcode == kLoadArg)
      continue;
    int peer = program.getPeer(command.channel);
    if (command.opcode == kNotify) {
      notify(peer, command.slot);
    } else if (command.opcode == kWait) {
      wait(peer, command.slot);
    } else {
      std::span<std::byte> local =
          program.usesLaunchMemory
              ? launchMemory
              : getMemory(static_cast<int64_t>(command.window));
      transfer(command, peer, &local[command.words[0]]);
    }
  }
  for (const Command &command : commands) {
    if (!command.isTransfer())
      continue;
    int peer = program.getPeer(command.channel);
    MPI_Win window =
        getRegistration(static_cast<int64_t>(command.window)).window.get();
    callOneSided(peer, "MPI_Win_flush",
                 [&] { return MPI_Win_flush(peer, window); });
  }
}

bool Channels::isReady(const Program &program) {
  requireOpen();
  if (!verified.contains(program.allocation.receipt))
    throw Error("the program has not been verified");
  return std::ranges::all_of(
      verified[program.allocation.receipt].commands,
      [&](const EncodedCommand &bytes) {
        Command command = Command::decode(bytes);
        return command.opcode != kWait ||
               hasNotification(program.getPeer(command.channel), command.slot);
      });
}

} // namespace rlxrt::direct
