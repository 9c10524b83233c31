#ifndef RLX_LIB_RUNTIME_DEVICES_IMMEDIATEDEVICE_H
#define RLX_LIB_RUNTIME_DEVICES_IMMEDIATEDEVICE_H

#include "rlx/Runtime/Core/Device.h"

namespace rlxrt {

/// A device that has no queues of its own. Its streams hand it each piece of
/// work at once, and do their own recording.
class ImmediateDevice : public Device {
public:
  std::unique_ptr<DeviceStream> createStream() final;

  /// The first two return when they are done.
  virtual void upload(void *to, Bytes from) = 0;
  virtual void download(std::span<std::byte> to, const void *from) = 0;
  virtual void copy(void *to, const void *from, int64_t size) = 0;
  virtual void launch(const Launch &launch) = 0;
  virtual void wait() = 0;
};

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_DEVICES_IMMEDIATEDEVICE_H
