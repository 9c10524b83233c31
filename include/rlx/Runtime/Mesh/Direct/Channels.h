#ifndef RLX_RUNTIME_MESH_DIRECT_CHANNELS_H
#define RLX_RUNTIME_MESH_DIRECT_CHANNELS_H

#include "rlx/Runtime/Mesh/Direct/Program.h"
#include "rlx/Runtime/Mesh/Direct/Window.h"

namespace rlxrt::direct {

struct ChannelOptions {
  Pools pools{{0, 1024}, {0, 1024}, {0, 1024}, {0, 4096}};
  /// The default is random.
  std::optional<EndpointId> endpoint;
  StepObserver observer;
};

struct LinkRequest {
  /// In the order that their channels and slots get.
  std::vector<int> peers;
  int64_t slotStride = 1;
  /// They are used only if every rank has one for each of its peers.
  std::vector<Route> routes;
};

/// Runs one-sided programs between the ranks of a job. The life cycle is open,
/// `registerWindow`, `exchange`, `build`, `verify`, `submit` and `close`. All
/// but `build` and `submit` are collective, and fail on all ranks or on none.
class Channels {
public:
  /// `job` must outlive this.
  explicit Channels(Job &job, ChannelOptions options = {});
  Channels(const Channels &) = delete;
  Channels &operator=(const Channels &) = delete;
  ~Channels() { close(); }

  WindowInfo registerWindow(int64_t size);
  void releaseWindow(int64_t id);
  std::span<std::byte> getMemory(int64_t id) const;
  bool isOneHost() const { return group && group->isOneHost(); }
  /// Only if that holds.
  std::span<std::byte> getMemoryOf(int64_t id, int rank) const {
    return getRegistration(id).window.getMemoryOf(rank);
  }

  /// Allocates channels and slots, and tells all ranks of them and the windows.
  Topology exchange(const LinkRequest &request);
  /// Allocates for `recipe`, unless the build fails.
  Program build(const Recipe &recipe, const Topology &topology);
  /// `programs` are all of this rank's that signal over `topology`.
  Verdict verify(std::span<const Program> programs, const Topology &topology);

  void submit(const Program &program, std::span<const uint64_t> arguments = {},
              std::span<std::byte> launchMemory = {});
  /// Whether each slot that `program` waits on has a notification now.
  bool isReady(const Program &program);
  void release(const Program &program);

  /// Releases everything. Any later call does nothing.
  void close() noexcept;
  size_t getNumReceipts() const { return allocator.getNumReceipts(); }

private:
  struct Registration {
    WindowInfo info;
    Window window;
  };

  void requireOpen() const;
  void checkTokens(const Program &program) const;
  const Registration &getRegistration(int64_t id) const;
  std::vector<Command> bindArguments(const Program &program,
                                     std::span<const uint64_t> arguments,
                                     size_t launchSize) const;
  template <typename Call>
  void callOneSided(int peer, std::string_view name, Call call);
  void transfer(const Command &command, int peer, std::byte *local);
  void notify(int peer, uint64_t slot);
  int64_t updateSlot(int peer, uint64_t slot, int64_t change);
  bool hasNotification(int peer, uint64_t slot);
  void wait(int peer, uint64_t slot);

  Job &job;
  ChannelOptions options;
  Allocator allocator{{}};
  EndpointId endpoint{};
  std::optional<WindowGroup> group;
  std::optional<Window> slots;
  std::map<int64_t, Registration> windows;
  /// By receipt, as they were when they passed.
  std::map<uint64_t, Program> verified;
  std::optional<BeforeMPIEnds> closer;
};

} // namespace rlxrt::direct

#endif // RLX_RUNTIME_MESH_DIRECT_CHANNELS_H
