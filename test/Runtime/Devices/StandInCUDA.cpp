// Stands in for libcuda.

#include "StandIn.h"

#include <cuda.h>

#include <bit>

using namespace standin;

/// A context is the address of its GPU's entry.
static int primaryContexts[8], numRetains;
static thread_local int numPushed;
static thread_local int *currentContext;

static CUresult serveAnywhere(const char *name,
                              const std::function<void()> &action) {
  constexpr CUresult results[] = {CUDA_SUCCESS, CUDA_ERROR_NO_DEVICE,
                                  CUDA_ERROR_OUT_OF_MEMORY,
                                  CUDA_ERROR_LAUNCH_FAILED};
  return results[static_cast<int>(serve(name, action))];
}

static CUresult serveInContext(const char *name,
                               const std::function<void()> &action) {
  require(numPushed > 0 && numRetains > 0, "a call needs a current context");
  return serveAnywhere(name, action);
}

static void *toPointer(CUdeviceptr address) {
  return std::bit_cast<void *>(address);
}

#define ANYWHERE(...) return serveAnywhere(__func__, [&] { __VA_ARGS__; })
#define IN_CONTEXT(...) return serveInContext(__func__, [&] { __VA_ARGS__; })

CUresult cuInit(unsigned) { ANYWHERE(getChip()); }
CUresult cuGetErrorString(CUresult status, const char **text) {
  *text = status == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected"
                                         : "unspecified failure";
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int *count) { ANYWHERE(*count = countGpus()); }
CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  ANYWHERE(*device = ordinal);
}
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice) {
  bool isMajor = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
  ANYWHERE(int number = std::stoi(getChip().substr(3));
           *value = isMajor ? number / 10 : number % 10);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ANYWHERE(++numRetains;
           *context = reinterpret_cast<CUcontext>(&primaryContexts[device]));
}
CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  ANYWHERE(
      require(numRetains-- > 0, "only a retained context may be released"));
}
CUresult cuCtxPushCurrent(CUcontext context) {
  currentContext = reinterpret_cast<int *>(context);
  ++numPushed;
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext *) {
  require(numPushed-- > 0, "only a pushed context may be popped");
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  IN_CONTEXT(noteGpu(static_cast<int>(currentContext - primaryContexts));
             *module = reinterpret_cast<CUmodule>(
                 loadModule(image, "\x50\xed\x55\xba")));
}
CUresult cuModuleUnload(CUmodule module) {
  IN_CONTEXT(unloadModule(reinterpret_cast<Module *>(module)));
}
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  IN_CONTEXT(*function = reinterpret_cast<CUfunction>(
                 getFunction(reinterpret_cast<Module *>(module), name)));
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute,
                            int value) {
  require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
          "only the shared memory of a function may be set");
  IN_CONTEXT(allowSharedMemory(reinterpret_cast<Function *>(function), value));
}

CUresult cuMemAlloc(CUdeviceptr *memory, size_t size) {
  IN_CONTEXT(*memory = reinterpret_cast<CUdeviceptr>(allocate(size)));
}
CUresult cuMemFree(CUdeviceptr memory) {
  IN_CONTEXT(standin::free(toPointer(memory)));
}

static Stream *unwrap(CUstream stream) { return findStream(stream); }
static Event *unwrap(CUevent event) { return reinterpret_cast<Event *>(event); }

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  IN_CONTEXT(*stream = reinterpret_cast<CUstream>(
                 createStream(flags == CU_STREAM_DEFAULT)));
}
CUresult cuStreamDestroy(CUstream stream) {
  IN_CONTEXT(destroyStream(unwrap(stream)));
}
CUresult cuStreamSynchronize(CUstream stream) {
  IN_CONTEXT(wait(unwrap(stream)));
}
CUresult cuEventCreate(CUevent *event, unsigned) {
  IN_CONTEXT(*event = reinterpret_cast<CUevent>(createEvent()));
}
CUresult cuEventDestroy(CUevent event) {
  IN_CONTEXT(destroyEvent(unwrap(event)));
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
  IN_CONTEXT(recordEvent(unwrap(event), unwrap(stream)));
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  IN_CONTEXT(queueWait(unwrap(stream), unwrap(event)));
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size,
                           CUstream stream) {
  IN_CONTEXT(queueUpload(unwrap(stream), toPointer(to), from, size));
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size,
                           CUstream stream) {
  IN_CONTEXT(queueDownload(unwrap(stream), to, toPointer(from), size));
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                           CUstream stream) {
  IN_CONTEXT(queueCopy(unwrap(stream), toPointer(to), toPointer(from), size));
}
CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY,
                        unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned sharedBytes, CUstream stream,
                        void **parameters, void **extra) {
  require(!parameters && gridY * gridZ * blockY * blockZ == 1 &&
              extra[4] == CU_LAUNCH_PARAM_END,
          "a launch must be on one axis, with one list of arguments");
  IN_CONTEXT(queueLaunch(unwrap(stream), reinterpret_cast<Function *>(function),
                         gridX, blockX, sharedBytes, extra));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  IN_CONTEXT(beginCapture(unwrap(stream)));
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  IN_CONTEXT(*graph = reinterpret_cast<CUgraph>(endCapture(unwrap(stream))));
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long) {
  IN_CONTEXT(*executable = reinterpret_cast<CUgraphExec>(
                 copyGraph(reinterpret_cast<Steps *>(graph))));
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  IN_CONTEXT(
      launchGraph(reinterpret_cast<Steps *>(executable), unwrap(stream)));
}
CUresult cuGraphDestroy(CUgraph graph) {
  IN_CONTEXT(destroyGraph(reinterpret_cast<Steps *>(graph)));
}
CUresult cuGraphExecDestroy(CUgraphExec executable) {
  IN_CONTEXT(destroyGraph(reinterpret_cast<Steps *>(executable)));
}
