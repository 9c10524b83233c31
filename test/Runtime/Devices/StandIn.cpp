#include "StandIn.h"

#include "rlx-c/Compiler.h"
#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/FileKind.h"
#include "rlx/Runtime/Core/JSON.h"
#include "rlx/Runtime/Core/Memory.h"
#include "rlx/Runtime/Core/SharedObject.h"
#include "rlx/Runtime/Devices/Devices.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <utility>

using namespace rlxrt;

namespace standin {

struct Function {
  std::string name;
  EmulatedKernel kernel;
  int64_t maxSharedBytes = kUsualSharedBytes;
};

struct Module {
  SharedObject kernels;
  std::map<std::string, Function> functions;
};

static std::string getSetting(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

namespace {
struct Gpu {
  ~Gpu() {
    require(hasFailed ||
                (allocations.empty() && streams.empty() && numHandles == 0),
            "all that is created must be destroyed");
  }

  std::mutex mutex;
  std::ofstream log{getSetting("STAND_IN_LOG"), std::ios::app};
  int64_t numCalls = 0, numHandles = 0;
  std::map<void *, size_t> allocations;
  size_t allocated = 0;
  /// After that, the calls that clean up cannot be relied on.
  bool hasFailed = false;
  std::map<Stream *, std::shared_ptr<Stream>> streams;
  std::shared_ptr<Stream> defaultStream = std::make_shared<Stream>();

  EmulatedKernel running = nullptr;
  std::unique_ptr<Device> emulator = createEmulator(
      [this](const char *) { return running; },
      {.chip = getSetting("STAND_IN_CHIP") + 'a',
       .warpSize = getSetting("STAND_IN_CHIP").starts_with("gfx9") ? 64 : 32});
  std::unique_ptr<DeviceStream> engine = emulator->createStream();
};
} // namespace

static Gpu &getGpu() {
  static Gpu gpu;
  return gpu;
}

void require(bool holds, std::string_view rule) {
  if (holds)
    return;
  fmt::print(stderr, "stand-in driver: {}\n", rule);
  std::abort();
}

Status serve(const char *name, const std::function<void()> &action) {
  Gpu &gpu = getGpu();
  std::scoped_lock lock(gpu.mutex);
  gpu.log << name << '\n' << std::flush;
  while (getSetting("STAND_IN_HANG") == name)
    std::this_thread::sleep_for(std::chrono::seconds(1));
  std::string failing = getSetting("STAND_IN_FAIL");
  if (failing == std::to_string(++gpu.numCalls) || failing == name) {
    gpu.hasFailed = true;
    return Status::Failure;
  }
  try {
    action();
    return Status::Success;
  } catch (Status status) {
    return status;
  } catch (const Error &error) {
    fmt::print(stderr, "stand-in driver: {}\n", error.what());
    return Status::Failure;
  }
}

std::string getChip() {
  std::string chip = getSetting("STAND_IN_CHIP");
  if (chip.empty())
    throw Status::NoDevice;
  return chip;
}

int countGpus() {
  getChip();
  std::string count = getSetting("STAND_IN_GPUS");
  return count.empty() ? 1 : std::stoi(count);
}

void noteGpu(int number) {
  getGpu().log << "gpu" << number << '\n' << std::flush;
}

/// A capture is of the mode that forbids these to its own thread.
static void requireNoCapture() {
  for (const auto &[handle, stream] : getGpu().streams)
    require(getGpu().hasFailed || !stream->captured ||
                stream->capturer != std::this_thread::get_id(),
            "nothing may wait, allocate or free during a capture");
}

static void runUntil(Stream &stream, int64_t count) {
  while (stream.numDone < count) {
    std::function<void()> step = std::move(stream.queued.front());
    stream.queued.pop_front();
    ++stream.numDone;
    step();
  }
}

static int64_t getEnd(const Stream &stream) {
  return stream.numDone + std::ssize(stream.queued);
}

void *allocate(size_t size) {
  Gpu &gpu = getGpu();
  requireNoCapture();
  require(size != 0, "an allocation must not be empty");
  std::string limit = getSetting("STAND_IN_MEMORY");
  if (!limit.empty() && gpu.allocated + size > std::stoull(limit))
    throw Status::OutOfMemory;
  void *memory = gpu.emulator->allocate(static_cast<int64_t>(size));
  gpu.allocated += gpu.allocations[memory] = size;
  return memory;
}

void free(void *memory) {
  Gpu &gpu = getGpu();
  requireNoCapture();
  // The drivers wait for all streams here.
  for (const auto &[handle, stream] : gpu.streams)
    runUntil(*stream, getEnd(*stream));
  auto allocation = gpu.allocations.extract(memory);
  require(!allocation.empty(), "only an allocation may be freed");
  gpu.allocated -= allocation.mapped();
  gpu.emulator->free(memory);
}

void upload(void *to, const void *from, size_t size) {
  getGpu().engine->upload(to, {static_cast<const std::byte *>(from), size});
}

void download(void *to, const void *from, size_t size) {
  getGpu().engine->download({static_cast<std::byte *>(to), size}, from);
}

Module *loadModule(const void *image, std::string_view magic) {
  require(std::memcmp(image, magic.data(), magic.size()) == 0,
          "an image must be in the vendor's format");
  // An artifact's sections are aligned within it, and the lowered kernels
  // follow the image. The metadata after its header has their sizes.
  const auto *section = static_cast<const std::byte *>(image), *start = section;
  while (identifyProgram(asText(Bytes(start, 4))) != ProgramKind::Artifact)
    start -= Buffer::kAlignment;
  uint64_t size = 0;
  std::memcpy(&size, start + 32, sizeof(size));
  std::vector<int64_t> sizes =
      parseJSON(asText(Bytes(start + 40, size))).at("sectionSizes");
  Bytes lowered(section + alignUp(sizes[1], Buffer::kAlignment), sizes[2]);

  RlxArtifact *code = nullptr;
  require(!rlxRetargetKernels(lowered.data(), lowered.size(), &code),
          "the kernels must compile");
  auto *module = new Module{
      SharedObject({static_cast<const std::byte *>(rlxArtifactGetData(code)),
                    rlxArtifactGetSize(code)}),
      {}};
  rlxArtifactDestroy(code);
  ++getGpu().numHandles;
  return module;
}

void unloadModule(Module *module) {
  --getGpu().numHandles;
  delete module;
}

Function *getFunction(Module *module, const char *name) {
  return &(module->functions[name] = {
               name, module->kernels.getFunction<EmulatedKernel>(name)});
}

Stream *createStream(bool isBlocking) {
  auto stream = std::make_shared<Stream>();
  stream->isBlocking = isBlocking;
  return getGpu().streams.emplace(stream.get(), stream).first->first;
}

Stream *findStream(void *handle) {
  if (std::bit_cast<uintptr_t>(handle) <= 1)
    return getGpu().defaultStream.get();
  auto *stream = static_cast<Stream *>(handle);
  require(getGpu().streams.contains(stream), "a stream must be alive");
  return stream;
}

void destroyStream(Stream *stream) {
  require(getGpu().streams.erase(stream) == 1,
          "only a stream may be destroyed");
}

void queue(Stream *stream, std::function<void()> step) {
  require(getGpu().streams.contains(stream), "work needs a stream of its own");
  if (stream->captured)
    stream->captured->push_back(std::move(step));
  else
    stream->queued.push_back(std::move(step));
}

Event *createEvent() {
  ++getGpu().numHandles;
  return new Event;
}

void destroyEvent(Event *event) {
  --getGpu().numHandles;
  delete event;
}

void recordEvent(Event *event, Stream *stream) {
  Gpu &gpu = getGpu();
  require(!stream->captured, "no event may be recorded in a capture");
  bool isDefault = stream == gpu.defaultStream.get();
  *event = {{isDefault ? gpu.defaultStream : gpu.streams.at(stream),
             getEnd(*stream)}};
  for (const auto &[handle, other] : gpu.streams)
    if (isDefault && other->isBlocking)
      event->emplace_back(other, getEnd(*other));
}

void queueWait(Stream *stream, const Event *event) {
  require(!stream->captured, "a capture may not wait for work outside it");
  stream->queued.emplace_back([points = *event] {
    for (const auto &[other, count] : points)
      runUntil(*other, count);
  });
}

/// Runs `kernel`, and then changes the sign and the size of the last element
/// that it has stored in global memory, be that an integer or a float.
static void launchWrongly(EmulatedKernel kernel, const Launch &launch) {
  static EmulatedKernel inner;
  static decltype(EmulatedThread::access) access;
  static std::span<uint8_t> last;
  inner = kernel;
  access = nullptr;
  last = {};
  getGpu().running = [](EmulatedThread *thread) {
    access = access ? access : thread->access;
    thread->access = [](EmulatedThread *self, uint64_t address, int64_t size,
                        int64_t alignment, int64_t isWrite, int64_t site) {
      void *data = access(self, address, size, alignment, isWrite, site);
      if (isWrite && (address - kSharedAddress) >> kOffsetBits != 0)
        last = {static_cast<uint8_t *>(data), static_cast<size_t>(size)};
      return data;
    };
    inner(thread);
  };
  getGpu().engine->launch(launch);
  if (!last.empty())
    last.back() ^= 0xc0;
}

void queueUpload(Stream *stream, void *to, const void *from, size_t size) {
  requireNoCapture();
  queue(stream, [=] { upload(to, from, size); });
}

void queueDownload(Stream *stream, void *to, const void *from, size_t size) {
  requireNoCapture();
  queue(stream, [=] { download(to, from, size); });
}

void queueCopy(Stream *stream, void *to, const void *from, size_t size) {
  queue(stream,
        [=] { getGpu().engine->copy(to, from, static_cast<int64_t>(size)); });
}

void allowSharedMemory(Function *function, int64_t bytes) {
  function->maxSharedBytes = bytes;
}

void queueLaunch(Stream *stream, Function *function, int64_t blocks,
                 int64_t threads, int64_t sharedBytes, void **extra) {
  require(blocks > 0 && threads > 0 && threads <= 1024,
          "a launch must have blocks, of up to 1,024 threads");
  require(std::bit_cast<uintptr_t>(extra[0]) == 1 &&
              std::bit_cast<uintptr_t>(extra[2]) == 2,
          "the arguments must be one buffer, with its size");
  require(sharedBytes <= function->maxSharedBytes,
          "more shared memory than usual must be asked for");
  size_t size = *static_cast<size_t *>(extra[3]);
  require(size <= 4096, "a kernel has at most 4 KiB of arguments");
  std::span given(static_cast<int64_t *>(extra[1]), size / sizeof(int64_t));
  queue(stream, [=, arguments = std::vector(given.begin(), given.end())] {
    Launch launch{function->name.c_str(), blocks, threads, sharedBytes,
                  arguments};
    if (function->name == getSetting("STAND_IN_WRONG"))
      return launchWrongly(function->kernel, launch);
    getGpu().running = function->kernel;
    getGpu().engine->launch(launch);
  });
}

void wait(Stream *stream) {
  requireNoCapture();
  runUntil(*stream, getEnd(*stream));
}

void beginCapture(Stream *stream) {
  stream->captured.emplace();
  stream->capturer = std::this_thread::get_id();
}

Steps *endCapture(Stream *stream) {
  std::optional<Steps> steps = std::exchange(stream->captured, std::nullopt);
  if (!steps)
    throw Status::Failure;
  return copyGraph(&*steps);
}

Steps *copyGraph(const Steps *graph) {
  ++getGpu().numHandles;
  return new Steps(*graph);
}

void launchGraph(const Steps *graph, Stream *stream) {
  for (const std::function<void()> &step : *graph)
    queue(stream, step);
}

void destroyGraph(Steps *graph) {
  --getGpu().numHandles;
  delete graph;
}

} // namespace standin
