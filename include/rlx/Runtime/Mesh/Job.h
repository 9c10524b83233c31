#ifndef RLX_RUNTIME_MESH_JOB_H
#define RLX_RUNTIME_MESH_JOB_H

#include "rlx/Runtime/Core/Memory.h"
#include "rlx/Runtime/Mesh/Environment.h"
#include "rlx/Runtime/Mesh/Wire.h"

#include <deque>

namespace rlxrt {

/// It changes with the meaning or the layout of any message.
constexpr int64_t kProtocolVersion = 4;

struct JobOptions {
  Seconds timeout{120};
  /// Ranks with different ones refuse to work together.
  std::string fingerprint;
  /// Whether to start MPI so that a rank can answer while it makes a window.
  bool makesWindows = false;
  /// See `Watchdog`.
  Watchdog::Handler onStuck;
};

/// Messages of one kind from one rank arrive in order.
enum class MessageKind : uint8_t {
  Record,
  Caps,
  Stage,
  Stream,
  Collective,
  // The job's own.
  Ping,
  Pong,
  Leave,
  Bye,
  /// The sender answers no `Ping` while it is idle.
  Mute
};

/// Bytes that are on their way to or from one rank.
class Transfer {
public:
  bool isDone() const { return parts.empty(); }

private:
  friend class Job;
  struct Part {
    MPI_Request request;
    /// For a receive.
    std::optional<int> expectedSize;
  };

  int peer = 0;
  std::vector<Part> parts;
  std::shared_ptr<const void> owner;
};
using TransferRef = std::shared_ptr<const Transfer>;

/// Thrown by a wait for a rank that has closed its job without a failure.
struct RankLeft : Error {
  using Error::Error;
};

/// The ranks of MPI_COMM_WORLD, on a private communicator. A message is a short
/// envelope, which is always taken in, and payloads, which wait to be asked
/// for.
///
/// Each wait has a deadline. When that passes, the other ranks are asked whom
/// they wait for, so that the error names the rank that holds up all the rest.
/// But rank 0 owes nobody its next request. A wait for that lasts as long as
/// the peer shows that it is alive.
class Job {
public:
  /// Collective.
  explicit Job(JobOptions options);
  Job(const Job &) = delete;
  Job &operator=(const Job &) = delete;
  ~Job() { closeQuietly(*this); }

  int getRank() const { return rank; }
  int getSize() const { return static_cast<int>(peers.size()); }
  Seconds getTimeWaited() const { return timeWaited; }
  Watchdog &getWatchdog() { return watchdog; }
  MPI_Comm getCommunicator() const { return communicator; }

  TransferRef post(int to, MessageKind kind, std::string_view envelope);
  /// Without an `owner`, the caller must wait for the transfer or `fail`.
  TransferRef send(int to, MessageKind kind, Bytes payload,
                   std::shared_ptr<const void> owner);
  /// A payload of any other size is an error.
  TransferRef receive(int from, MessageKind kind, std::span<std::byte> payload,
                      std::shared_ptr<const void> owner);

  bool hasMessage(int from, MessageKind kind) const {
    return !peers.at(from).inbox.at(static_cast<size_t>(kind)).empty();
  }
  /// The next envelope, if it has arrived.
  std::optional<std::string> tryTake(int from, MessageKind kind);

  /// What ends a wait, short of its condition.
  enum class Until : uint8_t {
    /// The deadline, or the peer's leaving.
    Deadline,
    /// The deadline. A rank that has left still completes transfers.
    DeadlineOnly,
    /// The peer's leaving, or its not answering for as long as the timeout.
    Silence,
    SilenceOnly
  };
  /// Waits for `what`, from `peer`. It spins briefly and then sleeps.
  void await(int peer, std::string_view what,
             const std::function<bool()> &isDone,
             Until until = Until::Deadline);
  void await(const TransferRef &transfer, std::string_view what);
  std::string take(int from, MessageKind kind, std::string_view what,
                   Until until = Until::Deadline);
  /// For a wait that may be long only because rank 0 is idle. That rank keeps
  /// the deadline whenever it waits itself, so a stuck job still ends.
  Until whileRequestsMayCome(bool endsIfPeerLeaves = true) const;
  /// Lets rank 0 show that it is alive between its calls. The result must not
  /// outlive the job, all of whose other uses must hold an `MPILock`.
  std::unique_ptr<BackgroundCall> answerWhileIdle();
  /// Keeps the current wait spinning, since more is about to happen.
  void noteProgress() { lastProgress = Clock::now(); }
  /// Takes in envelopes, answers questions and moves transfers on.
  void poll();
  /// Throws if `peer`, which is waiting `Until::Silence` for this rank, is not.
  void requireAlive(int peer);
  /// Throws if `peer` has left.
  void requirePresent(int peer) const;

  /// Collective. Each rank's record, in order. All must name the same `step`.
  std::vector<std::string> allGather(std::string_view step,
                                     std::string_view record);
  template <typename T>
  std::vector<T> allGatherValues(std::string_view step, const T &value) {
    std::vector<std::string> records = allGather(step, encode(value));
    std::vector<T> values(records.size());
    for (int peer = 0; peer < getSize(); ++peer)
      decode(peer, records[peer], values[peer]);
    return values;
  }
  /// Collective. If `action` throws on any rank, this does on all, naming it.
  void agree(std::string_view step, const std::function<void()> &action);
  /// Collective, for a `call` that cannot time out; see `startBlocking`.
  void callCollective(std::string_view name, std::function<int()> call);

  /// Gives the job up: it tells the other ranks, abandons MPI and throws.
  [[noreturn]] void fail(const std::string &reason);
  bool isOpen() const { return state == State::Open && isMPIUsable(); }

  /// Tells the other ranks that this one is done, or has met `failure`. Then it
  /// discards what they send until they have left too, or after a failure for a
  /// moment only.
  void leave(const std::string &failure = {});
  /// Leaves, and releases the communicator. Any later call does nothing.
  void close();

private:
  enum class State : uint8_t { Open, Leaving, Parting, Left };
  struct Arrival {
    std::shared_ptr<std::string> bytes;
    TransferRef transfer;
  };
  struct Peer {
    std::deque<Arrival> arriving;
    std::array<std::deque<std::string>, size_t(MessageKind::Ping)> inbox;
    Clock::time_point lastHeard = Clock::now(), lastAsked;
    /// Its last answer: the rank that it waits for, or -1.
    std::optional<int> awaited;
    /// Once it has left: empty, or what it failed with.
    std::optional<std::string> farewell;
    bool hasSaidBye = false, isMute = false;
  };

  void join();
  void checkFingerprints();
  void requireUsable() const;
  std::vector<TransferRef> postToAll(MessageKind kind,
                                     std::string_view envelope);
  template <typename Start>
  TransferRef startTransfer(int peer, size_t size, bool isReceive,
                            std::shared_ptr<const void> owner, Start start);
  void acceptEnvelopes();
  void advance(Transfer &transfer);
  void deliver(int from, std::string_view bytes);
  void pause(Clock::time_point now) const;
  void askAll();
  std::string findCulprit(int peer);
  std::string findSilentRank();

  JobOptions options;
  MPI_Comm communicator = MPI_COMM_NULL;
  int rank = 0;
  State state = State::Open;
  std::vector<Peer> peers;
  std::vector<std::shared_ptr<Transfer>> transfers;
  int awaited = -1;
  Clock::time_point lastProgress;
  Seconds timeWaited{0};
  /// Why the job was given up, and why this rank is leaving.
  std::string doom, ownFailure;
  Watchdog watchdog;
  std::optional<BeforeMPIEnds> closer;
};

/// What the exception that is being handled says.
std::string describeCurrentError();

} // namespace rlxrt

#endif // RLX_RUNTIME_MESH_JOB_H
