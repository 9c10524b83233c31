#ifndef RLX_RUNTIME_CORE_THREADPOOL_H
#define RLX_RUNTIME_CORE_THREADPOOL_H

#include "rlx/Runtime/ABI.h"
#include "rlx/Runtime/Core/Memory.h"

#include <atomic>
#include <thread>

namespace rlxrt {

/// Runs the tasks of one kernel at a time, on the caller and on workers.
///
/// Each thread starts on its own contiguous share, so that consecutive kernels
/// find their rows in its cache and a task can prefetch for the next, and then
/// steals from the far end of the others'. The caller waits for tasks, never
/// for threads, so a worker that is asleep or descheduled delays nothing.
///
/// Nothing here leans on the strong ordering of x86. Every atomic is
/// sequentially consistent, and two of them order all plain memory. The store
/// of `unclaimed` publishes the job, its inputs and the scratch buffers to
/// whoever claims from it. Lowering `unfinishedBatches` publishes a thread's
/// results to the caller, and through the next such store to all the others.
class ThreadPool {
public:
  static constexpr int kMaxThreads = 1024;

  /// The process's one pool of this size on the cores that the caller may use.
  /// It is never stopped. A forked child has none of the workers, and starts
  /// its own when it first needs them.
  static ThreadPool &getShared(int numThreads);

  explicit ThreadPool(int numThreads);
  ThreadPool(const ThreadPool &) = delete;
  ThreadPool &operator=(const ThreadPool &) = delete;
  ~ThreadPool() { stop(); }

  int size() const { return static_cast<int>(shares.size()); }

  /// Calls `task` for each index below `count`. A caller that finds the pool
  /// busy does so on its own thread.
  void run(RlxTask task, const void *closure, int64_t count,
           int64_t scratchBytes);

private:
  struct Range {
    uint32_t begin, end;
  };
  struct alignas(Buffer::kAlignment) Share {
    /// The batches of tasks that nobody has claimed.
    std::atomic<Range> unclaimed{Range{0, 0}};
    Buffer scratch;
  };

  void start();
  void stop();
  void forgetWorkers();
  void distribute(RlxTask task, const void *closure, int64_t count,
                  int64_t scratchBytes);
  void workerLoop(int thread);
  void help(int thread);

  std::vector<Share> shares;
  std::vector<std::thread> workers;

  // A thread reads the job only while it holds a claim, which keeps it alive.
  struct Job {
    RlxTask task;
    const void *closure;
    int64_t count, batchSize;
  } job{};
  alignas(Buffer::kAlignment) std::atomic<uint32_t> generation = 0;
  std::atomic<bool> isStopping = false;
  alignas(Buffer::kAlignment) std::atomic_flag isBusy;
  alignas(Buffer::kAlignment) std::atomic<int64_t> unfinishedBatches = 0;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_THREADPOOL_H
