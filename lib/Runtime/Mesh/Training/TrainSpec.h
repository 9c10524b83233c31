#ifndef RLX_LIB_RUNTIME_MESH_TRAINING_TRAINSPEC_H
#define RLX_LIB_RUNTIME_MESH_TRAINING_TRAINSPEC_H

#include "rlx/Runtime/Core/Stage.h"

namespace rlxrt {

/// The file of a training job. docs/training.md describes the format.
struct TrainSpec {
  static constexpr int64_t kVersion = 1;

  struct Data {
    WeightSource source;
    std::optional<int64_t> elemsPerSample;
    /// For each rank if `isPerRank`. Else at most one, which all ranks share.
    std::vector<int64_t> shardStarts, shardLengths;
    bool isPerRank = false;
  };

  /// A relative path starts from `folder`.
  static TrainSpec parse(std::string_view text, const std::string &folder);
  double getLearningRate(int64_t epoch) const {
    return learningRates.at(learningRates.size() == 1 ? 0 : epoch);
  }

  /// Without its source, its names and its ranks.
  TrainingRequest request;
  std::vector<WeightSource> parameters, frozen;
  /// A safetensors file, all of whose tensors are the parameters.
  std::string parameterFile;
  std::vector<Data> data;
  std::optional<int64_t> batch, shuffleSeed, checkpointSteps;
  int64_t epochs = 1;
  std::vector<double> learningRates;
  std::string device = "auto", checkpoint, output;
  bool pushesData = false;
};

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_MESH_TRAINING_TRAINSPEC_H
