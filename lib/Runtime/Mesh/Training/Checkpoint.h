#ifndef RLX_LIB_RUNTIME_MESH_TRAINING_CHECKPOINT_H
#define RLX_LIB_RUNTIME_MESH_TRAINING_CHECKPOINT_H

#include "rlx/Runtime/Mesh/Activation.h"

namespace rlxrt {

/// All that a run needs to go on. docs/formats.md describes the file.
struct Checkpoint {
  static constexpr int kVersion = 1;

  /// The file is replaced at once, and is on the disk when this returns.
  void save(const std::string &path) const;
  /// Fills in all but `job`, which like the names and `types` must be the
  /// file's.
  void load(const std::string &path, std::span<const TensorType> types);

  /// What decides which samples a step sees, and what the state means.
  std::string job;
  /// How many steps have been taken.
  int64_t step = 0;
  double firstLoss = 0, lastLoss = 0;
  Activation state;
};

/// Of the tensors' bytes.
uint64_t hashTensors(std::span<const SharedTensor> tensors);

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_MESH_TRAINING_CHECKPOINT_H
