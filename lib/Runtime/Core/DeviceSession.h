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

  void setArgument(size_t position, Bytes bytes, const int64_t *dynamicExtents);
  /// `extents` are all the dynamic ones of the inputs.
  void call(const std::vector<std::vector<int64_t>> &extents, Profile *profile);
  void getResult(size_t index, std::span<std::byte> to);

private:
  DeviceContext &context;
  const ProgramInfo &info;
  std::vector<RlxBuffer> buffers;
  std::vector<DeviceBuffer> arguments, results;
  /// The extents of the last call, if another with them can be recorded.
  std::optional<std::vector<std::vector<int64_t>>> repeatable;
  std::function<void()> replay;
};

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_CORE_DEVICESESSION_H
