#ifndef RLX_RUNTIME_CORE_STATE_H
#define RLX_RUNTIME_CORE_STATE_H

#include "rlx/Runtime/Core/Executor.h"

namespace rlxrt {

/// One set of the tensors that a program keeps from call to call. Any number of
/// them share the program's weights. Its calls take turns. For a GPU's program,
/// the tensors are on the GPU.
class State {
public:
  /// Throws if a tensor has no first value.
  explicit State(std::shared_ptr<const Executor> executor);

  /// Gives each tensor its first value again.
  void reset();
  /// Takes the inputs that are no state, and gives the results that are none.
  std::vector<SharedTensor> run(std::vector<SharedTensor> inputs);

private:
  std::vector<SharedTensor> addTensors(std::vector<SharedTensor> given) const;
  /// A copy on the GPU or on the host. Without data it is of zeros.
  SharedTensor copyTo(Place place, const TensorView &tensor);

  std::shared_ptr<const Executor> executor;
  Place home = Place::Host;
  /// Null if that is the host.
  std::unique_ptr<DeviceStream> stream;
  std::mutex mutex;
  /// One for each of the program's states.
  std::vector<SharedTensor> tensors;
  /// Why a call failed, if that may have left them half updated.
  std::optional<std::string> fault;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_STATE_H
