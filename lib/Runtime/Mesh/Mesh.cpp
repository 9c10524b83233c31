#include "rlx/Runtime/Mesh/Mesh.h"

#include <algorithm>

namespace rlxrt {

JobOptions Mesh::addTransport(JobOptions options, TransportKind transport) {
  options.fingerprint += options.fingerprint.empty() ? "" : " ";
  options.fingerprint += transport == TransportKind::Direct
                             ? "transport=direct"
                             : "transport=messages";
  options.makesWindows = transport == TransportKind::Direct;
  return options;
}

Mesh::Mesh(JobOptions options, TransportKind transport)
    : job(addTransport(std::move(options), transport)), transport(transport) {
  int rank = job.getRank(), size = job.getSize();
  connect(Neighbours{(rank + size - 1) % size, (rank + 1) % size});
}

void Mesh::connect(std::optional<Neighbours> neighbours) {
  stream.reset();
  stream.emplace(job, transport, neighbours);
  // After the stream's own, so that it runs before them.
  closer.emplace([this] { closeQuietly(*this); });
}

Stream &Mesh::getStream() {
  if (!stream)
    throw Error("the mesh is closed");
  return *stream;
}

void Mesh::requireCoordinator(bool isWanted, std::string_view action) const {
  if ((job.getRank() == 0) != isWanted)
    throw Error("rank {} cannot {}: {}", job.getRank(), action,
                isWanted ? "only rank 0 does" : "it is the coordinator");
}

const std::vector<Caps> &Mesh::collectCaps() {
  requireCoordinator(true, "collect caps");
  if (caps)
    return *caps;
  std::vector<Caps> all;
  for (int rank = 1; rank < job.getSize(); ++rank)
    decode(rank, job.take(rank, MessageKind::Caps, "caps"), all.emplace_back());
  return caps.emplace(std::move(all));
}

void Mesh::sendCaps(Caps own) {
  requireCoordinator(false, "send caps");
  if (std::exchange(hasSentCaps, true))
    return;
  own.rank = job.getRank();
  job.await(job.post(0, MessageKind::Caps, encode(own)), "room for caps");
}

void Mesh::ship(int rank, const StageSpec &stage) {
  requireCoordinator(true, "ship a stage");
  if (rank < 1 || rank >= job.getSize())
    throw Error("cannot ship a stage to rank {} of {}", rank, job.getSize());
  const Caps &receiver = collectCaps()[rank - 1];
  receiver.checkAccepts(stage);
  if (receiver.board)
    return;
  if (std::ranges::find(shipped, rank) != shipped.end())
    throw Error("rank {} has a stage already", rank);
  job.requirePresent(rank);
  shipped.push_back(rank);
  auto module = std::make_shared<std::string>(stage.module);
  job.post(rank, MessageKind::Stage, encode(stage, module->size()));
  job.await(job.send(rank, MessageKind::Stage, asBytes(*module), module),
            "room for a stage");
}

std::optional<StageSpec>
Mesh::receiveStage(const std::function<bool()> &isStopped) {
  std::optional<std::string> envelope;
  try {
    job.await(
        0, "a stage",
        [&] {
          envelope = job.tryTake(0, MessageKind::Stage);
          return envelope || (isStopped && isStopped());
        },
        job.whileRequestsMayCome());
  } catch (const RankLeft &) {
    return std::nullopt;
  }
  if (!envelope)
    return std::nullopt;
  auto stage = std::make_shared<StageSpec>();
  size_t size = 0;
  decode(0, *envelope, *stage, size);
  stage->module.resize(size);
  job.await(job.receive(0, MessageKind::Stage,
                        std::as_writable_bytes(std::span(stage->module)),
                        stage),
            "a stage's module");
  return std::move(*stage);
}

template <typename Action>
auto Mesh::endStreamOnFailure(Action action) {
  try {
    return action();
  } catch (const std::exception &) {
    if (!job.isOpen())
      throw;
    Ending ending{job.getRank(), true, describeCurrentError()};
    if (const std::optional<Ending> &earlier = getStream().getEnding();
        earlier && earlier->isFailure)
      ending = *earlier;
    getStream().end(ending);
    throw Error("{}", ending.str());
  }
}

Activation runTimed(StageRunner &stage, const Activation &input,
                    ServeReport &report, const Allocate &allocate) {
  Clock::time_point start = Clock::now();
  Activation output = stage.run(input, allocate);
  report.computeSeconds += Seconds(Clock::now() - start).count();
  ++report.activations;
  return output;
}

ServeReport Mesh::serve(StageRunner &stage, std::string device,
                        const ServeControl &control) {
  ServeReport report{job.getRank(), std::move(device),
                     std::string(getPlatformTag())};
  Seconds waitedBefore = job.getTimeWaited();
  auto isStopped = [&] { return control.isStopped.load(); };
  auto isSpent = [&] {
    return control.budget && report.activations >= *control.budget;
  };
  Stream &ring = getStream();
  ring.startBorrowing();
  endStreamOnFailure([&] {
    try {
      while (!isSpent() && !isStopped())
        if (std::optional<Activation> input = ring.receive(isStopped))
          ring.send(runTimed(stage, *input, report, ring.getAllocator()));
        else
          break;
    } catch (const RankLeft &) { // NOLINT(bugprone-empty-catch)
      // The next rank has served all that it was going to.
    }
    if (ring.getEnding() && ring.getEnding()->isFailure)
      throw Error("{}", ring.getEnding()->str());
  });
  ring.end(ring.getEnding().value_or(
      Ending{report.rank, false,
             isSpent() ? "its budget is spent" : "it was stopped"}));
  report.waitSeconds = (job.getTimeWaited() - waitedBefore).count();
  return report;
}

ServeReport Mesh::serveWorker(const Worker &worker,
                              const ServeControl &control) {
  Caps own = Caps::ofWorker(job.getRank(), worker);
  sendCaps(own);
  std::string device = own.devices.front();
  std::unique_ptr<StageRunner> runner;
  endStreamOnFailure([&] {
    if (auto stage = receiveStage([&] { return control.isStopped.load(); })) {
      device = own.checkAccepts(*stage);
      runner = worker.load(*stage, device);
    }
  });
  if (runner)
    return serve(*runner, device, control);
  getStream().end({own.rank, false, "it has no stage"});
  return {own.rank, device, own.platform};
}

ServeReport Mesh::serveBoard(const Board &board, const ServeControl &control) {
  board.checkIdentity();
  Caps own = Caps::ofBoard(job.getRank(), board.descriptor);
  sendCaps(own);
  BoardRunner runner(board);
  return serve(runner, own.devices.front(), control);
}

void Mesh::close(const std::string &failure) {
  job.leave(failure);
  stream.reset();
  job.close();
  if (!failure.empty() && !isMPIUsable())
    throw Error("{}", failure);
}

} // namespace rlxrt
