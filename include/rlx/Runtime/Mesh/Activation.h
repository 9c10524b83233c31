#ifndef RLX_RUNTIME_MESH_ACTIVATION_H
#define RLX_RUNTIME_MESH_ACTIVATION_H

#include "rlx/Runtime/Core/Memory.h"
#include "rlx/Runtime/Core/Stage.h"

#include <functional>

namespace rlxrt {

/// Offers memory for a result. It gives no element type if it has none.
using Allocate = std::function<SharedTensor(const TensorType &)>;

/// The tensors that pass from one stage to the next for one input.
struct Activation {
  void add(std::string name, SharedTensor tensor);
  /// The tensor of each of `wanted`. Those that have no name stand in, in
  /// order, for the names that are not there. Throws if one is missing.
  std::vector<SharedTensor> select(std::span<const std::string> wanted) const;

  /// In a pipeline a board adds its first input and output, as `in` and `out`,
  /// for the coordinator to check. `result` is the name of what the board
  /// computes.
  static std::string getSampleName(const std::string &result,
                                   std::string_view side);

  /// What a stage with `ports` sends on, after this has given it `results`.
  /// That includes the samples of boards.
  Activation advance(const Ports &ports,
                     std::vector<SharedTensor> results) const;

  std::vector<std::string> names;
  std::vector<SharedTensor> tensors;
};

/// A stage that is ready to run.
class StageRunner {
public:
  virtual ~StageRunner() = default;

  /// Checks the types first. The result may share memory with `input`.
  /// `allocate` may be null.
  virtual Activation run(const Activation &input, const Allocate &allocate) = 0;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_MESH_ACTIVATION_H
