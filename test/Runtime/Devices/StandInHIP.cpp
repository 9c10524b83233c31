// Stands in for libamdhip64.

#include "StandIn.h"

#include <hip/hip_runtime_api.h>

using namespace standin;

static hipError_t toHip(Status status) {
  constexpr hipError_t results[] = {hipSuccess, hipErrorNoDevice,
                                    hipErrorOutOfMemory, hipErrorLaunchFailure};
  return results[static_cast<int>(status)];
}

#define SERVE(...) return toHip(serve(__func__, [&] { __VA_ARGS__; }))

const char *hipGetErrorString(hipError_t status) {
  return status == hipErrorNoDevice ? "no ROCm-capable device is detected"
                                    : "unspecified failure";
}
hipError_t hipGetDeviceCount(int *count) { SERVE(*count = countGpus()); }
hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int) {
  *properties = {};
  SERVE(
      (getChip() + ":xnack-")
          .copy(properties->gcnArchName, sizeof(properties->gcnArchName) - 1));
}
static thread_local int currentGpu;
hipError_t hipGetDevice(int *device) {
  *device = currentGpu;
  return hipSuccess;
}
hipError_t hipSetDevice(int device) {
  currentGpu = device;
  return hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  SERVE(noteGpu(currentGpu);
        *module = reinterpret_cast<hipModule_t>(loadModule(image, "\177ELF")));
}
hipError_t hipModuleUnload(hipModule_t module) {
  SERVE(unloadModule(reinterpret_cast<Module *>(module)));
}
hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module,
                                const char *name) {
  SERVE(*function = reinterpret_cast<hipFunction_t>(
            getFunction(reinterpret_cast<Module *>(module), name)));
}

hipError_t hipMalloc(void **memory, size_t size) {
  SERVE(*memory = allocate(size));
}
hipError_t hipFree(void *memory) { SERVE(standin::free(memory)); }

static Stream *unwrap(hipStream_t stream) { return findStream(stream); }
static Event *unwrap(hipEvent_t event) {
  return reinterpret_cast<Event *>(event);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  SERVE(*stream = reinterpret_cast<hipStream_t>(
            createStream(flags == hipStreamDefault)));
}
hipError_t hipStreamDestroy(hipStream_t stream) {
  SERVE(destroyStream(unwrap(stream)));
}
hipError_t hipStreamSynchronize(hipStream_t stream) {
  SERVE(wait(unwrap(stream)));
}
hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned) {
  SERVE(*event = reinterpret_cast<hipEvent_t>(createEvent()));
}
hipError_t hipEventDestroy(hipEvent_t event) {
  SERVE(destroyEvent(unwrap(event)));
}
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  SERVE(recordEvent(unwrap(event), unwrap(stream)));
}
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned) {
  SERVE(queueWait(unwrap(stream), unwrap(event)));
}
// Later headers make its source const.
using UploadSource =
    std::conditional_t<std::is_invocable_v<decltype(hipMemcpyHtoDAsync), void *,
                                           const void *, size_t, hipStream_t>,
                       const void *, void *>;
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, UploadSource from, size_t size,
                              hipStream_t stream) {
  SERVE(queueUpload(unwrap(stream), to, from, size));
}
hipError_t hipMemcpyDtoHAsync(void *to, hipDeviceptr_t from, size_t size,
                              hipStream_t stream) {
  SERVE(queueDownload(unwrap(stream), to, from, size));
}
hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from,
                              size_t size, hipStream_t stream) {
  SERVE(queueCopy(unwrap(stream), to, from, size));
}
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned gridX,
                                 unsigned gridY, unsigned gridZ,
                                 unsigned blockX, unsigned blockY,
                                 unsigned blockZ, unsigned sharedBytes,
                                 hipStream_t stream, void **parameters,
                                 void **extra) {
  require(!parameters && gridY * gridZ * blockY * blockZ == 1 &&
              extra[4] == HIP_LAUNCH_PARAM_END,
          "a launch must be on one axis, with one list of arguments");
  SERVE(queueLaunch(unwrap(stream), reinterpret_cast<Function *>(function),
                    gridX, blockX, sharedBytes, extra));
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode) {
  SERVE(beginCapture(unwrap(stream)));
}
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph) {
  SERVE(*graph = reinterpret_cast<hipGraph_t>(endCapture(unwrap(stream))));
}
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable,
                                        hipGraph_t graph, unsigned long long) {
  SERVE(*executable = reinterpret_cast<hipGraphExec_t>(
            copyGraph(reinterpret_cast<Steps *>(graph))));
}
hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  SERVE(launchGraph(reinterpret_cast<Steps *>(executable), unwrap(stream)));
}
hipError_t hipGraphDestroy(hipGraph_t graph) {
  SERVE(destroyGraph(reinterpret_cast<Steps *>(graph)));
}
hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  SERVE(destroyGraph(reinterpret_cast<Steps *>(executable)));
}
