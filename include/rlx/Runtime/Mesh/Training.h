#ifndef RLX_RUNTIME_MESH_TRAINING_H
#define RLX_RUNTIME_MESH_TRAINING_H

#include "rlx/Runtime/Mesh/Mesh.h"

namespace rlxrt {

struct TrainProgress {
  /// The epoch counts from 1, and `step` is how many have been taken.
  int64_t epoch, step, numSteps;
  /// Over all ranks, and over the steps since the last time.
  double loss, samplesPerSecond;
};

struct TrainReport {
  int rank = 0;
  /// In this run, which may have resumed another.
  int64_t samples = 0;
  double firstLoss = 0, lastLoss = 0, computeSeconds = 0,
         communicationSeconds = 0;
};

inline auto getFields(TrainReport &x) {
  return std::tie(x.rank, x.samples, x.firstLoss, x.lastLoss, x.computeSeconds,
                  x.communicationSeconds);
}

struct TrainResult {
  std::vector<TrainReport> reports;
  Activation parameters;
};

/// Collective, and fails on all ranks. Only rank 0's `job` counts; its relative
/// paths start from `folder`. A rank with a `board` is refused. `worker` must
/// load programs with collectives.
TrainResult train(Mesh &mesh, const Worker &worker, const Board *board,
                  std::string job, std::string folder,
                  const std::function<void(const TrainProgress &)> &onProgress);

} // namespace rlxrt

#endif // RLX_RUNTIME_MESH_TRAINING_H
