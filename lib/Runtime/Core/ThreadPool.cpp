#include "rlx/Runtime/Core/ThreadPool.h"

#include "rlx/Runtime/Core/Error.h"

#include <pthread.h>
#include <sched.h>

#include <chrono>
#include <map>

namespace rlxrt {

/// Polls `isDone` briefly, then lets another thread have the core.
template <typename Predicate>
static bool spinOrYield(Predicate isDone) {
  for (int i = 0; i < 128; ++i) {
    if (isDone())
      return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    // Most Arm cores take `yield` for no instruction at all.
    asm volatile("isb");
#endif
  }
  std::this_thread::yield();
  return false;
}

ThreadPool &ThreadPool::getShared(int numThreads) {
  static std::mutex mutex;
  static auto &pools = *new std::map<std::pair<int, std::string>, ThreadPool>;
  [[maybe_unused]] static const int isRegistered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); },
                     [] {
                       for (auto &[key, pool] : pools)
                         pool.forgetWorkers();
                       mutex.unlock();
                     });
  // New threads inherit the cores that the caller may use.
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  std::string cores(reinterpret_cast<const char *>(&allowed), sizeof(allowed));
  std::scoped_lock lock(mutex);
  return pools.try_emplace({numThreads, cores}, numThreads).first->second;
}

ThreadPool::ThreadPool(int numThreads) {
  if (numThreads < 1 || numThreads > kMaxThreads)
    throw Error("expected 1 to {} threads, got {}", kMaxThreads, numThreads);
  shares = std::vector<Share>(numThreads);
  try {
    start();
  } catch (const Error &) {
    stop();
    throw;
  }
}

void ThreadPool::start() {
  try {
    while (std::ssize(workers) + 1 < size())
      workers.emplace_back(&ThreadPool::workerLoop, this, workers.size() + 1);
  } catch (const std::system_error &error) {
    throw Error("cannot start {} threads: {}", size(), error.what());
  }
}

/// Another thread of the parent may have been in the middle of a job.
void ThreadPool::forgetWorkers() {
  for (std::thread &worker : workers)
    std::construct_at(&worker);
  workers.clear();
  if (isBusy.test())
    for (Share &share : shares)
      std::construct_at(&share);
  isBusy.clear();
}

void ThreadPool::stop() {
  isStopping = true;
  ++generation;
  generation.notify_all();
  for (std::thread &worker : workers)
    worker.join();
}

void ThreadPool::workerLoop(int thread) {
  // Longer than the gaps between the kernels of a call, and between calls in a
  // loop, where PyTorch's guards can take a millisecond. Waking from sleep
  // costs tens of microseconds.
  constexpr std::chrono::milliseconds patience(2);
  for (uint32_t seen = 0; !isStopping;) {
    auto deadline = std::chrono::steady_clock::now() + patience;
    while (!spinOrYield([&] { return generation != seen; }))
      if (std::chrono::steady_clock::now() > deadline)
        generation.wait(seen);
    seen = generation;
    help(thread);
  }
}

void ThreadPool::help(int thread) {
  int64_t finished = 0;
  for (int step = 0; step < size(); ++step) {
    std::atomic<Range> &unclaimed = shares[(thread + step) % size()].unclaimed;
    Range range = unclaimed;
    while (range.begin < range.end) {
      Range rest = range;
      int64_t batch = step == 0 ? rest.begin++ : --rest.end;
      if (!unclaimed.compare_exchange_weak(range, rest))
        continue;
      int64_t end = std::min((batch + 1) * job.batchSize, job.count);
      for (int64_t index = batch * job.batchSize; index < end; ++index)
        job.task(job.closure, index, shares[thread].scratch.data());
      ++finished;
      range = unclaimed;
    }
  }
  if (finished != 0)
    unfinishedBatches -= finished;
}

void ThreadPool::run(RlxTask task, const void *closure, int64_t count,
                     int64_t scratchBytes) {
  if (count > 1 && size() > 1 && !isBusy.test_and_set()) {
    auto release = [](std::atomic_flag *flag) { flag->clear(); };
    std::unique_ptr<std::atomic_flag, decltype(release)> hold(&isBusy);
    return distribute(task, closure, count, scratchBytes);
  }
  thread_local Buffer ownScratch;
  void *scratch = ownScratch.reserve(scratchBytes);
  for (int64_t index = 0; index < count; ++index)
    task(closure, index, scratch);
}

void ThreadPool::distribute(RlxTask task, const void *closure, int64_t count,
                            int64_t scratchBytes) {
  start();
  for (Share &share : shares)
    share.scratch.reserve(scratchBytes);
  // Enough batches to even out the threads, few enough that claiming is free.
  int64_t batchSize = std::max<int64_t>(1, count / (int64_t{64} * size()));
  int64_t numBatches = (count + batchSize - 1) / batchSize;
  job = {task, closure, count, batchSize};
  unfinishedBatches = numBatches;
  auto boundary = [&](int thread) {
    return static_cast<uint32_t>(numBatches * thread / size());
  };
  for (int thread = 0; thread < size(); ++thread)
    shares[thread].unclaimed = Range{boundary(thread), boundary(thread + 1)};
  ++generation;
  generation.notify_all();

  help(0);
  while (!spinOrYield([&] { return unfinishedBatches == 0; })) {
  }
}

} // namespace rlxrt
