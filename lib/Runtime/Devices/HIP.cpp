#include "Driver.h"

#include <hip/hip_runtime_api.h>

#include <array>

namespace rlxrt {
namespace {

struct Hip {
  using Address = hipDeviceptr_t;
  using Module = hipModule_t;
  using Function = hipFunction_t;
  using Stream = hipStream_t;
  using Event = hipEvent_t;
  using Graph = hipGraph_t;
  using Executable = hipGraphExec_t;
  struct Gpu {
    const Hip &api;
    int number;
  };
  struct Scope;

  static constexpr auto kSuccess = hipSuccess,
                        kOutOfMemory = hipErrorOutOfMemory;
  static constexpr auto kNonBlocking = hipStreamNonBlocking;
  static constexpr auto kUntimed = hipEventDisableTiming;
  static constexpr auto kCaptureMode = hipStreamCaptureModeThreadLocal;
  /// A grid has fewer than 2^32 threads.
  static int64_t getMaxBlocks(int64_t threads) { return UINT32_MAX / threads; }

  /// A kernel may use all of it without asking.
  static void allowSharedBytes(Function, int64_t) {}

  static std::array<void *, 5> describeArguments(void *data, size_t *size) {
    return {HIP_LAUNCH_PARAM_BUFFER_POINTER, data, HIP_LAUNCH_PARAM_BUFFER_SIZE,
            size, HIP_LAUNCH_PARAM_END};
  }

  static std::unique_ptr<Blas> createBlas() { return std::make_unique<Blas>(); }

  std::string describe(hipError_t status) const {
    return fmt::format("{} (error {})", getErrorString.unchecked(status),
                       static_cast<int>(status));
  }

  std::unique_ptr<SharedObject> library =
      loadFirst("HIP driver",
                {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"});
  RLX_DRIVER_FUNCTION(getErrorString, hipGetErrorString);
  RLX_DRIVER_FUNCTION(countDevices, hipGetDeviceCount);
  RLX_DRIVER_FUNCTION(getProperties, hipGetDeviceProperties);
  RLX_DRIVER_FUNCTION(getDevice, hipGetDevice);
  RLX_DRIVER_FUNCTION(setDevice, hipSetDevice);
  RLX_DRIVER_FUNCTION(loadModule, hipModuleLoadData);
  RLX_DRIVER_FUNCTION(unloadModule, hipModuleUnload);
  RLX_DRIVER_FUNCTION(getFunction, hipModuleGetFunction);
  // The header overloads it.
  DriverFunction<hipError_t (*)(void **, size_t)> allocate{*library,
                                                           "hipMalloc"};
  RLX_DRIVER_FUNCTION(free, hipFree);
  RLX_DRIVER_FUNCTION(createStream, hipStreamCreateWithFlags);
  RLX_DRIVER_FUNCTION(destroyStream, hipStreamDestroy);
  RLX_DRIVER_FUNCTION(wait, hipStreamSynchronize);
  RLX_DRIVER_FUNCTION(createEvent, hipEventCreateWithFlags);
  RLX_DRIVER_FUNCTION(destroyEvent, hipEventDestroy);
  RLX_DRIVER_FUNCTION(recordEvent, hipEventRecord);
  RLX_DRIVER_FUNCTION(waitForEvent, hipStreamWaitEvent);
  RLX_DRIVER_FUNCTION(copyToDevice, hipMemcpyHtoDAsync);
  RLX_DRIVER_FUNCTION(copyToHost, hipMemcpyDtoHAsync);
  RLX_DRIVER_FUNCTION(copy, hipMemcpyDtoDAsync);
  RLX_DRIVER_FUNCTION(launch, hipModuleLaunchKernel);
  RLX_DRIVER_FUNCTION(beginCapture, hipStreamBeginCapture);
  RLX_DRIVER_FUNCTION(endCapture, hipStreamEndCapture);
  RLX_DRIVER_FUNCTION(instantiate, hipGraphInstantiateWithFlags);
  RLX_DRIVER_FUNCTION(launchGraph, hipGraphLaunch);
  RLX_DRIVER_FUNCTION(destroyGraph, hipGraphDestroy);
  RLX_DRIVER_FUNCTION(destroyExecutable, hipGraphExecDestroy);
};

struct Hip::Scope {
  explicit Scope(const Gpu &gpu) : api(gpu.api) {
    callDriver(api, api.getDevice, &previous);
    callDriver(api, api.setDevice, gpu.number);
  }
  Scope(const Scope &) = delete;
  ~Scope() { (void)api.setDevice.unchecked(previous); }

  const Hip &api;
  int previous = 0;
};

} // namespace

/// The runtime has threads, and so is never unloaded.
static const Hip &getApi() {
  static const Hip *api = new Hip;
  return *api;
}

static int findDevice(std::optional<int> wanted) {
  const Hip &api = getApi();
  int count = 0;
  about("there is no HIP device",
        [&] { callDriver(api, api.countDevices, &count); });
  return chooseGpu(wanted, count);
}

static std::string getChip(int number) {
  const Hip &api = getApi();
  hipDeviceProp_t properties{};
  callDriver(api, api.getProperties, &properties, number);
  // Its features follow the chip, as in `gfx90a:sramecc+:xnack-`.
  std::string name = properties.gcnArchName;
  return name.substr(0, name.find(':'));
}

std::string getHipChip() { return getChip(findDevice(std::nullopt)); }

std::unique_ptr<Device> openHip(const Artifact &artifact,
                                std::optional<int> gpu) {
  int number = findDevice(gpu);
  if (std::string chip = getChip(number); chip != artifact.info.device.chip)
    throw Error("the program was compiled for {}, but the GPU is {}",
                artifact.info.device.chip, chip);
  return std::make_unique<DriverDevice<Hip>>(
      getApi(), std::make_unique<Hip::Gpu>(Hip::Gpu{getApi(), number}),
      artifact.deviceCode);
}

} // namespace rlxrt
