#include "rlx/Runtime/Mesh/Caps.h"

#include "rlx/Runtime/Devices/Devices.h"
#include "rlx/Runtime/Mesh/Worker.h"

#include <algorithm>

#ifdef __APPLE__
#include <TargetConditionals.h>
#endif

namespace rlxrt {

std::string_view getPlatformTag() {
#if defined(__wasm__)
  return "wasm";
#elif defined(__ANDROID__)
  return "android";
#elif defined(__linux__)
  return "linux";
#elif defined(_WIN32)
  return "windows";
#elif TARGET_OS_VISION
  return "visionos";
#elif TARGET_OS_WATCH
  return "watchos";
#elif TARGET_OS_TV
  return "tvos";
#elif TARGET_OS_IOS
  return "ios";
#elif TARGET_OS_OSX
  return "macos";
#else
#error "this platform has no tag"
#endif
}

Caps Caps::ofWorker(int rank, const Worker &worker) {
  std::vector<std::string> devices = findGpuPlatforms();
  devices.insert(devices.begin(), "cpu");
  if (worker.compiler) {
    std::erase(devices, worker.compiler->getDevice());
    devices.insert(devices.begin(), worker.compiler->getDevice());
  }
  return {rank, std::nullopt, std::move(devices),
          std::string(getPlatformTag())};
}

Caps Caps::ofBoard(int rank, BoardDescriptor board) {
  return {rank, std::move(board), {"fpga"}, std::string(getPlatformTag())};
}

std::string Caps::checkAccepts(const StageSpec &stage) const {
  if (board && !stage.stageId)
    throw Error(
        "rank {} runs only the datapath '{}', and the stage's `stage_id` "
        "is missing",
        rank, board->stageId);
  if (board && stage.stageId != board->stageId)
    throw Error("rank {} runs only the datapath '{}', not '{}'", rank,
                board->stageId, stage.stageId.value_or(""));
  // A board's id says all; the device is for a worker that stands in for it.
  if ((board || stage.device == "auto") && !devices.empty())
    return devices.front();
  if (std::ranges::find(devices, stage.device) == devices.end())
    throw Error("rank {} has no device '{}'; it has [{}]", rank, stage.device,
                fmt::join(devices, ", "));
  return stage.device;
}

void Caps::checkCanTrain() const {
  if (board)
    throw Error("rank {} cannot train: its datapath '{}' has no backward pass",
                rank, board->stageId);
}

} // namespace rlxrt
