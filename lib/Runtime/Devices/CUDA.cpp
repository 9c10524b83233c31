#include "Driver.h"

#include "rlx/Runtime/Devices/Devices.h"

#include <cuda.h>

#include <array>

namespace rlxrt {
namespace {

struct Cuda {
  using Address = CUdeviceptr;
  using Module = CUmodule;
  using Function = CUfunction;
  using Stream = CUstream;
  using Event = CUevent;
  using Graph = CUgraph;
  using Executable = CUgraphExec;
  struct Gpu;
  struct Scope;

  static constexpr auto kSuccess = CUDA_SUCCESS,
                        kOutOfMemory = CUDA_ERROR_OUT_OF_MEMORY;
  static constexpr auto kNonBlocking = CU_STREAM_NON_BLOCKING;
  static constexpr auto kUntimed = CU_EVENT_DISABLE_TIMING;
  static constexpr auto kCaptureMode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  static int64_t getMaxBlocks(int64_t) { return INT32_MAX; }

  static std::array<void *, 5> describeArguments(void *data, size_t *size) {
    return {CU_LAUNCH_PARAM_BUFFER_POINTER, data, CU_LAUNCH_PARAM_BUFFER_SIZE,
            size, CU_LAUNCH_PARAM_END};
  }

  static std::unique_ptr<Blas> createBlas() {
#ifdef RLX_HAS_CUBLAS
    return createCublas();
#else
    return std::make_unique<Blas>();
#endif
  }

  void allowSharedBytes(Function function, int64_t size) const {
    if (size > kUsualSharedBytes)
      callDriver(*this, setAttribute, function,
                 CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, size);
  }

  std::string describe(CUresult status) const {
    const char *text = nullptr;
    return fmt::format("{} (error {})",
                       getErrorString.unchecked(status, &text) == kSuccess
                           ? text
                           : "unknown error",
                       static_cast<int>(status));
  }

  std::unique_ptr<SharedObject> library =
      loadFirst("CUDA driver", {"libcuda.so.1"});
  RLX_DRIVER_FUNCTION(init, cuInit);
  RLX_DRIVER_FUNCTION(getErrorString, cuGetErrorString);
  RLX_DRIVER_FUNCTION(countDevices, cuDeviceGetCount);
  RLX_DRIVER_FUNCTION(getDevice, cuDeviceGet);
  RLX_DRIVER_FUNCTION(getAttribute, cuDeviceGetAttribute);
  RLX_DRIVER_FUNCTION(retainContext, cuDevicePrimaryCtxRetain);
  RLX_DRIVER_FUNCTION(releaseContext, cuDevicePrimaryCtxRelease);
  RLX_DRIVER_FUNCTION(pushContext, cuCtxPushCurrent);
  RLX_DRIVER_FUNCTION(popContext, cuCtxPopCurrent);
  RLX_DRIVER_FUNCTION(loadModule, cuModuleLoadData);
  RLX_DRIVER_FUNCTION(unloadModule, cuModuleUnload);
  RLX_DRIVER_FUNCTION(getFunction, cuModuleGetFunction);
  RLX_DRIVER_FUNCTION(setAttribute, cuFuncSetAttribute);
  RLX_DRIVER_FUNCTION(allocate, cuMemAlloc);
  RLX_DRIVER_FUNCTION(free, cuMemFree);
  RLX_DRIVER_FUNCTION(createStream, cuStreamCreate);
  RLX_DRIVER_FUNCTION(destroyStream, cuStreamDestroy);
  RLX_DRIVER_FUNCTION(wait, cuStreamSynchronize);
  RLX_DRIVER_FUNCTION(createEvent, cuEventCreate);
  RLX_DRIVER_FUNCTION(destroyEvent, cuEventDestroy);
  RLX_DRIVER_FUNCTION(recordEvent, cuEventRecord);
  RLX_DRIVER_FUNCTION(waitForEvent, cuStreamWaitEvent);
  RLX_DRIVER_FUNCTION(copyToDevice, cuMemcpyHtoDAsync);
  RLX_DRIVER_FUNCTION(copyToHost, cuMemcpyDtoHAsync);
  RLX_DRIVER_FUNCTION(copy, cuMemcpyDtoDAsync);
  RLX_DRIVER_FUNCTION(launch, cuLaunchKernel);
  RLX_DRIVER_FUNCTION(beginCapture, cuStreamBeginCapture);
  RLX_DRIVER_FUNCTION(endCapture, cuStreamEndCapture);
  RLX_DRIVER_FUNCTION(instantiate, cuGraphInstantiateWithFlags);
  RLX_DRIVER_FUNCTION(launchGraph, cuGraphLaunch);
  RLX_DRIVER_FUNCTION(destroyGraph, cuGraphDestroy);
  RLX_DRIVER_FUNCTION(destroyExecutable, cuGraphExecDestroy);
};

/// The primary context, which other libraries in the process use too.
struct Cuda::Gpu {
  Gpu(const Cuda &api, int number) : api(api), number(number) {
    callDriver(api, api.getDevice, &device, number);
    callDriver(api, api.retainContext, &context, device);
  }
  Gpu(const Gpu &) = delete;
  ~Gpu() { api.releaseContext.unchecked(device); }

  const Cuda &api;
  int number;
  CUdevice device = 0;
  CUcontext context = nullptr;
};

struct Cuda::Scope {
  explicit Scope(const Gpu &gpu) : api(gpu.api) {
    callDriver(api, api.pushContext, gpu.context);
  }
  Scope(const Scope &) = delete;
  ~Scope() {
    CUcontext popped = nullptr;
    api.popContext.unchecked(&popped);
  }

  const Cuda &api;
};

} // namespace

/// The driver has threads, and so is never unloaded.
static const Cuda &getApi() {
  static const Cuda *api = new Cuda;
  return *api;
}

static int findDevice(std::optional<int> wanted) {
  const Cuda &api = getApi();
  int count = 0;
  about("there is no CUDA device", [&] {
    callDriver(api, api.init, 0);
    callDriver(api, api.countDevices, &count);
  });
  return chooseGpu(wanted, count);
}

static std::string getChip(int number) {
  const Cuda &api = getApi();
  CUdevice device = 0;
  callDriver(api, api.getDevice, &device, number);
  int major = 0, minor = 0;
  callDriver(api, api.getAttribute, &major,
             CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  callDriver(api, api.getAttribute, &minor,
             CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return fmt::format("sm_{}{}", major, minor);
}

std::string getCudaChip() { return getChip(findDevice(std::nullopt)); }

std::unique_ptr<Device> openCuda(const Artifact &artifact,
                                 std::optional<int> gpu) {
  int number = findDevice(gpu);
  std::string chip = getChip(number), wanted = artifact.info.device.chip;
  if (wanted.ends_with('a')) {
    if (wanted != chip + 'a')
      throw Error("the program was compiled for {}, which runs only on {}, but "
                  "the GPU is {}",
                  wanted, wanted.substr(0, wanted.size() - 1), chip);
    wanted = chip;
  }
  // A later chip compiles the PTX.
  if (std::pair(chip.size(), chip) < std::pair(wanted.size(), wanted))
    throw Error("the program was compiled for {} or later, but the GPU is {}",
                wanted, chip);
  return std::make_unique<DriverDevice<Cuda>>(
      getApi(), std::make_unique<Cuda::Gpu>(getApi(), number),
      artifact.deviceCode);
}

} // namespace rlxrt
