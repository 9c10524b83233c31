#ifndef RLX_RUNTIME_MESH_MESH_H
#define RLX_RUNTIME_MESH_MESH_H

#include "rlx/Runtime/Mesh/Board.h"
#include "rlx/Runtime/Mesh/Caps.h"
#include "rlx/Runtime/Mesh/Stream.h"
#include "rlx/Runtime/Mesh/Worker.h"

namespace rlxrt {

/// When a rank stops serving, short of the stream's end.
struct ServeControl {
  /// How many activations it serves at most.
  std::optional<int64_t> budget;
  /// Any thread may set it.
  std::atomic<bool> isStopped = false;
};

struct ServeReport {
  int rank = 0;
  std::string device, platform;
  int64_t activations = 0;
  double computeSeconds = 0, waitSeconds = 0;
};

inline auto getFields(ServeReport &x) {
  return std::tie(x.rank, x.device, x.platform, x.activations, x.computeSeconds,
                  x.waitSeconds);
}

/// A job whose rank 0 coordinates, and whose other ranks serve one stage each.
class Mesh {
public:
  /// Collective. The ranks form a ring, in their order.
  Mesh(JobOptions options, TransportKind transport);
  Mesh(const Mesh &) = delete;
  Mesh &operator=(const Mesh &) = delete;
  ~Mesh() { closeQuietly(*this); }

  Job &getJob() { return job; }
  Stream &getStream();
  /// Collective. Makes another ring; this rank is in it if it has `neighbours`.
  void connect(std::optional<Neighbours> neighbours);

  // For rank 0.
  /// Those of all other ranks, in order.
  const std::vector<Caps> &collectCaps();
  /// Throws if `rank` refuses the stage. A board is sent nothing.
  void ship(int rank, const StageSpec &stage);

  // For the others.
  void sendCaps(Caps caps);
  /// Nothing if `isStopped` comes to hold, or if rank 0 leaves first.
  std::optional<StageSpec> receiveStage(const std::function<bool()> &isStopped);
  /// These two start with the handshake.
  ServeReport serveWorker(const Worker &worker, const ServeControl &control);
  ServeReport serveBoard(const Board &board, const ServeControl &control);
  /// Passes activations through `stage`. A failure goes round the ring too.
  ServeReport serve(StageRunner &stage, std::string device,
                    const ServeControl &control);

  /// See `Job::leave`. Any later call does nothing.
  void close(const std::string &failure = {});

private:
  static JobOptions addTransport(JobOptions options, TransportKind transport);
  void requireCoordinator(bool isWanted, std::string_view action) const;
  template <typename Action>
  auto endStreamOnFailure(Action action);

  Job job;
  TransportKind transport;
  std::optional<Stream> stream;
  std::optional<std::vector<Caps>> caps;
  std::vector<int> shipped;
  bool hasSentCaps = false;
  std::optional<BeforeMPIEnds> closer;
};

/// Runs `stage`, and counts that in `report`.
Activation runTimed(StageRunner &stage, const Activation &input,
                    ServeReport &report, const Allocate &allocate = nullptr);

} // namespace rlxrt

#endif // RLX_RUNTIME_MESH_MESH_H
