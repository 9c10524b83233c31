#ifndef RLX_LIB_RUNTIME_CORE_DEVICESESSION_H
#define RLX_LIB_RUNTIME_CORE_DEVICESESSION_H

#include "DeviceContext.h"

#include <optional>

namespace rlxrt {

/// The GPU's side of a session: the arguments and the results of its calls.
class DeviceSession {
public:
  /// `buffers` has all that the program keeps on the device.
  DeviceSession(DeviceContext &context, const ProgramInfo &info,
                std::vector<RlxBuffer> buffers);

  void follow(std::span<const TensorView> inputs) { context.follow(inputs); }
  void setArgument(size_t position, const TensorView &tensor,
                   const int64_t *dynamicExtents, bool mustCopy);
  /// Waits for the call to end.
  void call(Profile *profile);

  /// Where a result of that is.
  const std::byte *getResult(size_t index) const;
  /// Copies it to `to`, unless it is there.
  void copyResult(size_t index, const TensorView &to);
  /// No call uses its memory again while this lives.
  std::shared_ptr<DeviceMemory> shareResult(size_t index) const {
    return results[index].front().share();
  }

private:
  /// All that the work of a call depends on, unless the host reads data.
  std::vector<int64_t> describeCall() const;

  DeviceContext &context;
  const ProgramInfo &info;
  std::vector<RlxBuffer> buffers;
  std::vector<DeviceBuffer> arguments;
  /// The first of each pair is in use. The caller of `y = f(x)` holds the
  /// other.
  std::vector<std::array<DeviceBuffer, 2>> results;
  /// The last call, if another like it can be recorded.
  std::optional<std::vector<int64_t>> repeatable;
  std::function<void()> replay;
};

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_CORE_DEVICESESSION_H
