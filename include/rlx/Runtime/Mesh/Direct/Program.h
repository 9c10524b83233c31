#ifndef RLX_RUNTIME_MESH_DIRECT_PROGRAM_H
#define RLX_RUNTIME_MESH_DIRECT_PROGRAM_H

// Building and verifying one-sided programs. It needs no MPI.

#include "rlx/Runtime/Mesh/Direct/Command.h"
#include "rlx/Runtime/Mesh/Direct/Topology.h"

namespace rlxrt::direct {

/// An offset or a length. Without a value it is the next launch argument.
using Operand = std::optional<uint64_t>;

struct CopyRange {
  int64_t window = 0;
  Operand localOffset = 0, remoteOffset = 0, length = 0;
};

/// What a program does, before it has ids.
class Recipe {
public:
  struct Step {
    Command command;
    int peer = 0;
    std::array<Operand, 3> operands{0, 0, 0};
  };

  // A transfer is complete by the next notify to its peer, or the program's
  // end.
  Recipe &push(int peer, const CopyRange &range);
  Recipe &pull(int peer, const CopyRange &range);
  Recipe &accumulate(int peer, const CopyRange &range, DataType type,
                     Reduction reduction);
  Recipe &signal(int peer);
  Recipe &wait(int peer);
  Recipe &barrier(std::span<const int> peers);
  /// Block `peer` from `sendOffset` on lands in that peer as block `rank` from
  /// `receiveOffset` on.
  Recipe &allToAll(const RankRecord &own, int64_t window, uint64_t blockSize,
                   uint64_t sendOffset, uint64_t receiveOffset);

  /// What to allocate, and so also what is emitted. Throws if there are too
  /// many arguments.
  IdCounts countIds() const;
  const std::vector<Step> &getSteps() const { return steps; }

  /// The local offsets are into memory that each launch is given.
  bool usesLaunchMemory = false;

private:
  Recipe &add(Command command, int peer, const CopyRange &range);

  std::vector<Step> steps;
};

struct Program {
  /// A window that it uses, as it was on one rank.
  struct WindowUse {
    bool operator==(const WindowUse &) const = default;

    int rank = 0;
    WindowInfo window;
  };
  bool operator==(const Program &) const = default;

  /// Throws unless `channel` is one of `channels`.
  int getPeer(uint64_t channel) const;
  /// Throws unless `transfer` stays inside both windows. `launchSize` is that
  /// of the launch's memory, if it has some.
  void checkBounds(const Command &transfer, uint64_t launchSize) const;

  int rank = 0;
  std::vector<EncodedCommand> commands;
  Allocation allocation;
  IdRange channels;
  std::vector<Route> routes;
  std::vector<WindowUse> windows;
  bool usesLaunchMemory = false;
};

/// `allocation` is for `recipe.countIds()`.
Program build(const Recipe &recipe, const Topology &topology,
              const Allocation &allocation);

/// What one rank finds in its own programs.
struct Findings {
  struct Signal {
    /// The rank that the slot is in.
    int rank = 0;
    int64_t slot = 0;
  };

  std::string failedCheck;
  std::vector<Signal> notifies, waits;
};
inline auto getFields(Findings::Signal &x) { return std::tie(x.rank, x.slot); }
inline auto getFields(Findings &x) {
  return std::tie(x.failedCheck, x.notifies, x.waits);
}

struct Verdict {
  bool submitReady = false;
  /// The first.
  std::string failedCheck;
};

Findings examine(std::span<const Program> programs, const Topology &topology);
/// Of each rank's findings, in order.
Verdict judge(std::span<const Findings> findings);

} // namespace rlxrt::direct

#endif // RLX_RUNTIME_MESH_DIRECT_PROGRAM_H
