#include "rlx/Runtime/Mesh/Pipeline.h"

#include "rlx/Runtime/Core/Literal.h"
#include "rlx/Runtime/Core/Weights.h"

#include <algorithm>

namespace rlxrt {

Pipeline::Pipeline(Mesh &mesh, const Worker &worker, const Board *board,
                   PartitionRequest request)
    : mesh(mesh), job(mesh.getJob()) {
  int rank = job.getRank();
  Caps caps = board ? Caps::ofBoard(rank, board->descriptor)
                    : Caps::ofWorker(rank, worker);
  report = {rank, caps.devices.front(), caps.platform};
  job.agree("taking its role", [&] {
    if (board && rank == 0)
      throw Error("the coordinator cannot drive a board");
    if (board)
      board->checkIdentity();
    else if (worker.compiler)
      caps.target = worker.compiler->getTarget();
  });
  if (rank != 0)
    mesh.sendCaps(caps);

  std::vector<int> ranks;
  job.agree("partitioning", [&] {
    if (rank != 0)
      return;
    if (!worker.compiler)
      throw Error("this rank has been given no compiler");
    request.targets = {caps.target};
    for (const Caps &other : mesh.collectCaps())
      if (other.board)
        request.boards.push_back(*other.board);
      else
        request.targets.push_back(other.target);
    if (std::ranges::count(request.targets, caps.target) ==
        std::ssize(request.targets))
      request.targets.clear();
    boards = request.boards;
    request.numWorkers = job.getSize() - std::ssize(request.boards);
    plan = worker.compiler->partition(request);
    if (std::string leftovers =
            checkLeftovers(worker.parameters, plan.arguments);
        worker.warn && !leftovers.empty())
      worker.warn(leftovers);
    ranks = place(mesh.collectCaps());
  });

  Assignment own;
  if (rank == 0) {
    own = distribute(ranks);
  } else {
    decode(0, job.take(0, MessageKind::Stage, "a place in the pipeline"), own);
    if (own.neighbours && !board)
      shipped = mesh.receiveStage(nullptr);
  }
  job.agree("loading its stage", [&] { load(worker, board, own); });
  mesh.connect(own.neighbours);
  waitedBefore = job.getTimeWaited();
}

/// Returns the rank of each stage.
std::vector<int> Pipeline::place(const std::vector<Caps> &caps) {
  std::vector<int> boardRanks, ranks;
  std::vector<int> workers{0};
  size_t next = 0;
  for (const Caps &other : caps)
    other.board ? boardRanks.push_back(other.rank)
                : workers.push_back(other.rank);
  for (PlannedStage &planned : plan.stages) {
    for (WeightSource &weight : planned.spec.weights)
      weight.uri = std::string(kParameterScheme) + weight.name;
    if (planned.board) {
      ranks.push_back(boardRanks.at(*planned.board));
    } else if (next = planned.worker.value_or(next); next < workers.size()) {
      ranks.push_back(workers[next++]);
    } else if (&planned == &plan.stages.back()) {
      ranks.push_back(0);
      hasLastStage = true;
    } else {
      throw Error("there are too few ranks for the plan's {} stages",
                  plan.stages.size());
    }
    if (ranks.back() != 0)
      caps[ranks.back() - 1].checkAccepts(planned.spec);
  }
  return ranks;
}

Pipeline::Assignment Pipeline::distribute(std::span<const int> ranks) {
  std::vector<Assignment> all(job.getSize());
  size_t count = ranks.size() - hasLastStage;
  for (size_t i = 0; i < count; ++i) {
    Assignment &assignment = all[ranks[i]];
    assignment.neighbours = {ranks[(i + count - 1) % count],
                             ranks[(i + 1) % count]};
    if (const PlannedStage &planned = plan.stages[i]; planned.board) {
      assignment.ports = planned.spec.ports;
      assignment.outputShape = planned.outputTypes.at(0).shape;
    }
  }
  for (int rank = 1; rank < job.getSize(); ++rank) {
    job.await(job.post(rank, MessageKind::Stage, encode(all[rank])),
              "room for its place in the pipeline");
    if (!all[rank].neighbours)
      idleRanks.push_back(rank);
  }
  for (size_t i = 1; i < count; ++i)
    mesh.ship(ranks[i], plan.stages[i].spec);
  isAlone = count == 1;
  return all.front();
}

void Pipeline::load(const Worker &worker, const Board *board,
                    const Assignment &own) {
  if (job.getRank() == 0) {
    stage = worker.load(plan.stages.front().spec, report.device);
    if (hasLastStage)
      lastStage = worker.load(plan.stages.back().spec, report.device);
    loadReferences(worker);
    for (PlannedStage &planned : plan.stages)
      std::string().swap(planned.spec.module);
  } else if (shipped) {
    stage = worker.load(*shipped, report.device);
    shipped.reset();
  } else if (board && own.neighbours) {
    stage = std::make_unique<BoardRunner>(*board, own.ports, own.outputShape);
  }
}

void Pipeline::loadReferences(const Worker &worker) {
  for (const PlannedStage &planned : plan.stages) {
    // A function that is only declared says nothing to compare with.
    if (!planned.board || planned.spec.module.empty())
      continue;
    StageSpec spec = planned.spec;
    spec.ports.sends = spec.ports.outputs;
    const BoardDescriptor &board = boards.at(*planned.board);
    try {
      references.push_back(
          {board, spec.ports, worker.load(spec, report.device)});
    } catch (const Error &error) {
      // Its weights, or its opaque ops, may be in the board alone.
      if (worker.warn)
        worker.warn(
            fmt::format("the results of the board '{}' cannot be checked: {}",
                        board.stageId, error.what()));
    }
  }
}

void Pipeline::checkBoards(const Activation &output) {
  for (const auto &[board, ports, runner] : references) {
    std::vector<SharedTensor> sample = output.select(
        std::array{Activation::getSampleName(ports.outputs.at(0), "in"),
                   Activation::getSampleName(ports.outputs.at(0), "out")});
    Activation expected = runner->run({ports.inputs, {sample[0]}}, nullptr);
    if (auto mismatch = findMismatch(
            sample[1].view, expected.tensors.at(0).view, board.tolerance))
      throw Error("the board '{}' does not compute its function: in its first "
                  "result, {}",
                  board.stageId, *mismatch);
  }
  references.clear();
}

void Pipeline::requireFeeder() const {
  if (job.getRank() != 0)
    throw Error("only rank 0 feeds a pipeline, and this is rank {}",
                job.getRank());
  if (isFinished)
    throw Error("the pipeline has finished");
}

void Pipeline::feed(std::vector<SharedTensor> inputs) {
  requireFeeder();
  if (inputs.size() != plan.inputTypes.size())
    throw Error("expected {} inputs, got {}", plan.inputTypes.size(),
                inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    if (!plan.inputTypes[i].accepts(inputs[i].view.type))
      throw Error("input {} ('{}'): expected {}, got {}", i, plan.inputNames[i],
                  plan.inputTypes[i].str(), inputs[i].view.type.str());
  Activation output = runTimed(*stage, {plan.inputNames, std::move(inputs)},
                               report, mesh.getStream().getAllocator());
  job.poll();
  for (int rank : idleRanks)
    job.requireAlive(rank);
  // What is only relayed is still the caller's.
  for (size_t i = 0; i < output.names.size(); ++i)
    if (std::ranges::count(plan.inputNames, output.names[i]) != 0)
      output.tensors[i] = SharedTensor::copy(output.tensors[i].view);
  if (isAlone)
    results.push_back(std::move(output));
  else
    mesh.getStream().send(output);
  ++numInFlight;
}

void Pipeline::throwEnding() {
  throw Error("{}", mesh.getStream().getEnding().value_or(Ending()).str());
}

std::vector<SharedTensor> Pipeline::take() {
  requireFeeder();
  if (numInFlight == 0)
    throw Error(
        "there are no results to take, since no inputs are on their way");
  std::optional<Activation> output;
  if (isAlone) {
    output = std::move(results.front());
    results.pop_front();
  } else {
    output = mesh.getStream().receive();
  }
  if (!output)
    throwEnding();
  --numInFlight;
  checkBoards(*output);
  if (lastStage) {
    output = runTimed(*lastStage, *output, report);
    --report.activations;
  }
  std::vector<SharedTensor> tensors = output->select(plan.resultNames);
  for (size_t i = 0; i < tensors.size(); ++i)
    if (!plan.resultTypes[i].accepts(tensors[i].view.type))
      throw Error("result {}: expected {}, but received {}", i,
                  plan.resultTypes[i].str(), tensors[i].view.type.str());
  return tensors;
}

std::vector<ServeReport> Pipeline::finish() {
  if (std::exchange(isFinished, true))
    throw Error("the pipeline has finished");
  Stream &ring = mesh.getStream();
  if (job.getRank() == 0) {
    ring.end({0, false, "it has no more inputs"});
    while (ring.receive()) {
    }
    if (ring.getEnding().value_or(Ending()).isFailure)
      throwEnding();
    report.waitSeconds = (job.getTimeWaited() - waitedBefore).count();
  } else if (stage) {
    report = mesh.serve(*stage, report.device, {});
  } else {
    job.await(
        0, "the end of the stream",
        [&] { return job.hasMessage(0, MessageKind::Record); },
        Job::Until::Silence);
    report.waitSeconds = (job.getTimeWaited() - waitedBefore).count();
  }
  return job.allGatherValues("finishing", report);
}

} // namespace rlxrt
