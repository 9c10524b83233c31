#ifndef RLX_TEST_RUNTIME_DEVICES_STANDIN_H
#define RLX_TEST_RUNTIME_DEVICES_STANDIN_H

// What the stand-ins for the vendors' driver libraries share: an emulated GPU,
// with the rules that a driver has for its use. The environment sets it up:
//
//   STAND_IN_CHIP    the chip; without it there is no device
//   STAND_IN_GPUS    how many GPUs there are; they share one memory
//   STAND_IN_WRONG   a kernel, the last store of whose launches is made wrong
//   STAND_IN_MEMORY  the size of its memory, in bytes
//   STAND_IN_FAIL    the number of a call that is to fail, from 1, or a name
//   STAND_IN_HANG    the name of a call that never returns
//   STAND_IN_LOG     a file that gets the name of each call
//
// A broken rule, or a leak, ends the process with a message.

#include "rlx/Runtime/Core/Device.h"

#include <deque>
#include <functional>
#include <optional>
#include <thread>

namespace standin {

enum class Status : uint8_t { Success, NoDevice, OutOfMemory, Failure };

using Steps = std::vector<std::function<void()>>;

/// Nothing that is queued is done until something waits for it.
struct Stream {
  std::deque<std::function<void()>> queued;
  int64_t numDone = 0;
  std::optional<Steps> captured;
  std::thread::id capturer;
  /// Whether the default stream waits for it.
  bool isBlocking = false;
};
/// For some streams, how many steps they must have done.
using Event = std::vector<std::pair<std::shared_ptr<Stream>, int64_t>>;
struct Module;
struct Function;

void require(bool holds, std::string_view rule);
/// Runs one call of the API, under a lock. `action` may throw a `Status`.
Status serve(const char *name, const std::function<void()> &action);
/// Throws if there is no device.
std::string getChip();
int countGpus();
/// Logs which GPU a module is loaded on.
void noteGpu(int number);

// All that follow are for an `action`.

void *allocate(size_t size);
void free(void *memory);
void upload(void *to, const void *from, size_t size);
void download(void *to, const void *from, size_t size);

/// The image must lie within its artifact, whose lowered kernels are what runs.
Module *loadModule(const void *image, std::string_view magic);
void unloadModule(Module *module);
Function *getFunction(Module *module, const char *name);
void allowSharedMemory(Function *function, int64_t bytes);

Stream *createStream(bool isBlocking);
/// The handles 0 and 1 are the default stream.
Stream *findStream(void *handle);
void destroyStream(Stream *stream);
void queue(Stream *stream, std::function<void()> step);
void queueUpload(Stream *stream, void *to, const void *from, size_t size);
void queueDownload(Stream *stream, void *to, const void *from, size_t size);
void queueCopy(Stream *stream, void *to, const void *from, size_t size);
/// `extra` is as for `cuLaunchKernel`, whose markers HIP has too.
void queueLaunch(Stream *stream, Function *function, int64_t blocks,
                 int64_t threads, int64_t sharedBytes, void **extra);
void wait(Stream *stream);

Event *createEvent();
void destroyEvent(Event *event);
void recordEvent(Event *event, Stream *stream);
void queueWait(Stream *stream, const Event *event);

/// A graph and an executable one are both `Steps`.
void beginCapture(Stream *stream);
Steps *endCapture(Stream *stream);
Steps *copyGraph(const Steps *graph);
void launchGraph(const Steps *graph, Stream *stream);
void destroyGraph(Steps *graph);

} // namespace standin

#endif // RLX_TEST_RUNTIME_DEVICES_STANDIN_H
