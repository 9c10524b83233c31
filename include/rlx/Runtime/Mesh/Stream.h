#ifndef RLX_RUNTIME_MESH_STREAM_H
#define RLX_RUNTIME_MESH_STREAM_H

#include "rlx/Runtime/Mesh/Activation.h"
#include "rlx/Runtime/Mesh/Job.h"

namespace rlxrt {

class Transport;

enum class TransportKind : uint8_t { Messages, Direct };

struct Neighbours {
  int previous = 0, next = 0;
};

inline auto getFields(Neighbours &x) { return std::tie(x.previous, x.next); }

/// The last thing in a stream.
struct Ending {
  std::string str() const;

  int rank = 0;
  bool isFailure = false;
  std::string reason;
};

inline auto getFields(Ending &x) {
  return std::tie(x.rank, x.isFailure, x.reason);
}

/// One rank's place in a ring that activations go round. Rank 0 takes in all
/// that comes back to it even as it sends, so the ring cannot jam.
class Stream {
public:
  /// It is collective if `kind` is `Direct`. Without `neighbours`, this rank is
  /// not in the ring.
  Stream(Job &job, TransportKind kind, std::optional<Neighbours> neighbours);
  Stream(const Stream &) = delete;
  Stream &operator=(const Stream &) = delete;
  ~Stream();

  /// Empty, or why the transport is not the one that was asked for.
  const std::string &getNotice() const { return notice; }

  /// Its tensors need no copy when they are sent.
  Allocate getAllocator();
  /// The tensors may be read until the next `send`, `end` or `flush`.
  void send(const Activation &activation);
  void flush() { awaitSends(0); }
  /// It never waits for the ending to be read. Only the first counts.
  void end(const Ending &ending);

  /// From now on, what `receive` gives need last only until its next call.
  void startBorrowing() { isBorrowing = job.getRank() != 0; }
  /// Nothing once the stream has ended, or if `isStopped` comes to hold.
  std::optional<Activation>
  receive(const std::function<bool()> &isStopped = nullptr);
  /// Once it has arrived.
  const std::optional<Ending> &getEnding() const { return ending; }

private:
  void awaitSends(size_t numLeft);
  void pump();
  void openEnvelope(std::string_view envelope);

  Job &job;
  Neighbours neighbours;
  TransportKind kind;
  std::unique_ptr<Transport> transport;
  std::string notice;

  /// The tensors that are still on their way have no element type.
  std::optional<Activation> arriving;
  std::deque<Activation> arrived;
  std::optional<Ending> ending;
  bool hasEnded = false, isBorrowing = false;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_MESH_STREAM_H
