#include "DeviceSession.h"

#include <algorithm>

namespace rlxrt {

DeviceSession::DeviceSession(DeviceContext &context, const ProgramInfo &info,
                             std::vector<RlxBuffer> buffers)
    : context(context), info(info), buffers(std::move(buffers)),
      arguments(info.arguments.size()), results(info.results.size()) {
  context.onResult = [this](size_t index, int64_t size) {
    return this->context.reserve(results.at(index).front(), size);
  };
}

void DeviceSession::setArgument(size_t position, const TensorView &tensor,
                                const int64_t *dynamicExtents, bool mustCopy) {
  buffers[position] = {context.bring(arguments[position], tensor, mustCopy),
                       dynamicExtents};
}

std::vector<int64_t> DeviceSession::describeCall() const {
  std::vector<int64_t> description;
  for (size_t position = 0; position < arguments.size(); ++position) {
    const RlxBuffer &buffer = buffers[position];
    description.push_back(reinterpret_cast<int64_t>(buffer.data));
    description.insert(
        description.end(), buffer.dynamicExtents,
        buffer.dynamicExtents +
            std::ranges::count(info.arguments[position].type.shape,
                               TensorType::kDynamic));
  }
  for (const auto &pair : results)
    description.push_back(reinterpret_cast<int64_t>(pair.front().data()));
  return description;
}

/// A call that is like the last allocates nothing, and so is recorded.
void DeviceSession::call(Profile *profile) {
  // A long loop would be unrolled in the recording.
  constexpr int64_t maxRecorded = 1 << 14;
  for (auto &[current, spare] : results) {
    if (current.isShared())
      std::swap(current, spare);
    if (!current.reclaim(context.getStream()))
      current = {};
  }
  if (profile || repeatable != describeCall()) {
    repeatable.reset();
    replay = nullptr;
    context.numQueued = 0;
    context.call(buffers.data(), profile);
    if (info.device.hostCopies.empty() && context.numQueued <= maxRecorded)
      repeatable = describeCall();
  } else {
    if (!replay)
      replay = context.record(buffers.data());
    replay();
  }
  context.getStream().wait();
}

const std::byte *DeviceSession::getResult(size_t index) const {
  int64_t home = info.getHome(index);
  return static_cast<std::byte *>(home < 0 ? results[index].front().data()
                                           : buffers.at(home).data);
}

void DeviceSession::copyResult(size_t index, const TensorView &to) {
  DeviceStream &stream = context.getStream();
  auto *data = const_cast<std::byte *>(to.data);
  if (to.place == Place::Host)
    return stream.download({data, to.getBytes().size()}, getResult(index));
  if (data != getResult(index)) {
    stream.copy(data, getResult(index), to.type.getByteSize());
    stream.wait();
  }
}

} // namespace rlxrt
