#include "EmulatedBlock.h"

#include "rlx/Runtime/Core/Error.h"

namespace rlxrt {

EmulatedBlock::EmulatedBlock(const EmulatedMemory &memory, int64_t warpSize,
                             int64_t numThreads, AccessCounts *counts)
    : memory(memory), warpSize(warpSize) {
  if (warpSize != 32 && warpSize != 64)
    throw Error("a warp has 32 or 64 threads, not {}", warpSize);
  constexpr int64_t maxThreads = 1024;
  if (numThreads < 1 || numThreads > maxThreads || numThreads % warpSize != 0)
    throw Error("a block has whole warps and up to {} threads, not {}",
                maxThreads, numThreads);
  if (counts)
    counter.emplace(*counts);
  threads = std::vector<Thread>(numThreads);
  registers.resize(numThreads);
  for (int64_t i = 0; i < numThreads; ++i) {
    static_cast<EmulatedThread &>(threads[i]) = {i,       i % warpSize, 0,
                                                 nullptr, access,       meet};
    threads[i].owner = this;
  }
}

void EmulatedBlock::enter(void *argument) {
  auto &thread = *static_cast<Thread *>(argument);
  thread.owner->kernel(&thread);
  meet(&thread, Meeting::Barrier, Thread::kEnded, nullptr, nullptr);
}

void *EmulatedBlock::access(EmulatedThread *self, uint64_t address,
                            int64_t size, int64_t alignment, int64_t isWrite,
                            int64_t site) {
  auto &thread = *static_cast<Thread *>(self);
  std::byte *data = thread.owner->memory.find(address, size);
  const std::optional<BackgroundWork> &background = thread.owner->background;
  if (!data || (address & (alignment - 1)) != 0 ||
      (isWrite && background && background->isBeingRead(address, size))) {
    thread.owner->fault = {address, size, alignment, isWrite != 0};
    thread.fiber.pause();
  }
  if (std::optional<AccessCounter> &counter = thread.owner->counter)
    counter->add(thread.lane, site, address, size, alignment);
  return data;
}

void EmulatedBlock::meet(EmulatedThread *self, Meeting meeting, int64_t site,
                         const uint32_t *operands, uint32_t *results) {
  auto &thread = *static_cast<Thread *>(self);
  thread.site = site;
  thread.meeting = meeting;
  thread.owner->registers[thread.thread] = {operands, results};
  thread.fiber.pause();
}

void EmulatedBlock::resume(Thread &thread) {
  thread.fiber.resume();
  if (!fault)
    return;
  std::string reason = "being read by a product";
  if (!memory.find(fault->address, fault->size))
    reason = "out of bounds";
  else if (fault->address % fault->alignment != 0)
    reason = fmt::format("not aligned to {}", fault->alignment);
  throw Error("thread {} {} {} bytes at {}, which is {}", thread.thread,
              fault->isWrite ? "writes" : "reads", fault->size,
              memory.describe(fault->address), reason);
}

void EmulatedBlock::checkTogether(const Thread &first, const Thread &other) {
  auto describe = [](const Thread &thread) {
    if (thread.site == Thread::kEnded)
      return fmt::format("thread {} has ended", thread.thread);
    return fmt::format("thread {} waits at {} {}", thread.thread,
                       thread.meeting == Meeting::Barrier ? "barrier"
                                                          : "warp instruction",
                       thread.site);
  };
  if (first.site != other.site)
    throw Error("the threads diverge: {}, but {}", describe(first),
                describe(other));
}

/// Until it is at a barrier, or has ended.
void EmulatedBlock::runWarp(int64_t first) {
  std::span<Thread> warp = std::span(threads).subspan(first, warpSize);
  while (true) {
    for (Thread &thread : warp) {
      resume(thread);
      checkTogether(warp.front(), thread);
    }
    if (counter)
      counter->flush();
    Meeting meeting = warp.front().meeting;
    if (meeting == Meeting::Barrier)
      return;
    auto lanes = std::span(registers).subspan(first, warpSize);
    if (meeting < Meeting::Copy) {
      runWarpInstruction(meeting, lanes);
      continue;
    }
    if (!background)
      background.emplace(memory, std::ssize(threads) / warpSize);
    background->run(meeting, first / warpSize, lanes);
  }
}

void EmulatedBlock::run(EmulatedKernel newKernel, int64_t block,
                        const int64_t *arguments) {
  kernel = newKernel;
  fault.reset();
  background.reset();
  for (Thread &thread : threads) {
    thread.block = block;
    thread.arguments = arguments;
    thread.fiber.reset(enter, &thread);
  }
  do {
    for (int64_t first = 0; first < std::ssize(threads); first += warpSize) {
      runWarp(first);
      checkTogether(threads.front(), threads[first]);
    }
  } while (threads.front().site != Thread::kEnded);
  if (background)
    background->checkDone();
}

} // namespace rlxrt
