#include "DeviceSession.h"

#include <utility>

namespace rlxrt {

DeviceSession::DeviceSession(DeviceContext &context, const ProgramInfo &info,
                             std::vector<RlxBuffer> buffers)
    : context(context), info(info), buffers(std::move(buffers)),
      arguments(info.arguments.size()), results(info.results.size()) {
  context.onResult = [this](size_t index, int64_t size) {
    return this->context.reserve(results.at(index), size);
  };
}

void DeviceSession::setArgument(size_t position, Bytes bytes,
                                const int64_t *dynamicExtents) {
  void *before = arguments[position].data();
  // Until the upload is done, a recording may point at memory that is freed.
  auto known = std::exchange(repeatable, std::nullopt);
  buffers[position] = {context.upload(arguments[position], bytes),
                       dynamicExtents};
  if (buffers[position].data == before)
    repeatable = std::move(known);
}

/// Unless the host reads data, the work of a call depends on its extents alone.
/// The second call with the same ones allocates nothing, and so is recorded.
void DeviceSession::call(const std::vector<std::vector<int64_t>> &extents,
                         Profile *profile) {
  // A long loop would be unrolled in the recording.
  constexpr int64_t maxRecorded = 1 << 14;
  if (profile || repeatable != extents) {
    repeatable.reset();
    replay = nullptr;
    context.numQueued = 0;
    context.call(buffers.data(), profile);
    if (info.gpu.hostCopies.empty() && context.numQueued <= maxRecorded)
      repeatable = extents;
  } else {
    if (!replay)
      replay = context.record(buffers.data());
    replay();
  }
  context.getStream().wait();
}

void DeviceSession::getResult(size_t index, std::span<std::byte> to) {
  int64_t home = index < info.resultHomes.size() ? info.resultHomes[index] : -1;
  context.getStream().download(to, home < 0 ? results[index].data()
                                            : buffers.at(home).data);
}

} // namespace rlxrt
