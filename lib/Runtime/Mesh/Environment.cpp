#include "rlx/Runtime/Mesh/Environment.h"

#include "rlx/Runtime/Core/Error.h"

#include <unistd.h>

#include <cstdlib>

#include <vector>

namespace rlxrt {
namespace {

/// The thread of the blocking calls. It is one, since the thread that starts
/// MPI should end it, and it is never stopped, since it may be stuck.
class Caller {
public:
  static Caller &get() {
    static auto *caller = new Caller;
    return *caller;
  }

  std::future<void> post(std::function<void()> call) {
    std::scoped_lock lock(mutex);
    next = std::packaged_task<void()>(std::move(call));
    isPosted.notify_one();
    return next.get_future();
  }

private:
  Caller() {
    std::thread([this] {
      for (;;) {
        std::unique_lock lock(mutex);
        isPosted.wait(lock, [&] { return next.valid(); });
        std::packaged_task<void()> call = std::move(next);
        lock.unlock();
        call();
      }
    }).detach();
  }

  std::mutex mutex;
  std::condition_variable isPosted;
  std::packaged_task<void()> next;
};

} // namespace

static std::atomic<bool> isAbandoned = false;
static pid_t starter = 0;
static Seconds exitTimeout;
static int threadLevel = MPI_THREAD_SERIALIZED;

void checkMPI(int code, std::string_view function) {
  if (code == MPI_SUCCESS)
    return;
  char reason[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(code, reason, &length);
  throw Error("{} failed: {}", function, reason);
}

void abandonMPI() { isAbandoned = true; }

bool isMPIUsable() {
  int hasEnded = 0;
  return !isAbandoned && getpid() == starter &&
         MPI_Finalized(&hasEnded) == MPI_SUCCESS && !hasEnded;
}

bool isMPIConcurrent() { return threadLevel == MPI_THREAD_MULTIPLE; }

std::future<void> startBlocking(std::function<void()> call) {
  if (threadLevel >= MPI_THREAD_SERIALIZED)
    return Caller::get().post(std::move(call));
  std::packaged_task<void()> task(std::move(call));
  task();
  return task.get_future();
}

static bool callBlocking(Seconds timeout, std::function<void()> call) {
  std::future<void> result = startBlocking(std::move(call));
  if (result.wait_for(timeout) == std::future_status::timeout) {
    abandonMPI();
    return false;
  }
  result.get();
  return true;
}

static void endMPI() {
  BeforeMPIEnds::runAll();
  if (isMPIUsable())
    (void)callBlocking(exitTimeout, MPI_Finalize);
}

/// MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF.
static void joinProgramsMPI() {
  int key = 0;
  checkMPI(MPI_Query_thread(&threadLevel), "MPI_Query_thread");
  auto onEnd = [](MPI_Comm, int, void *, void *) {
    threadLevel = MPI_THREAD_SINGLE;
    BeforeMPIEnds::runAll();
    return int{MPI_SUCCESS};
  };
  checkMPI(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, onEnd, &key, nullptr),
           "MPI_Comm_create_keyval");
  checkMPI(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
}

void startMPI(Seconds timeout, bool wantsConcurrency) {
  exitTimeout = timeout;
  if (starter != 0) {
    if (!isMPIUsable())
      throw Error("MPI has ended in this process, or has lost a rank");
    return;
  }
  starter = getpid();
  int hasStarted = 0;
  MPI_Initialized(&hasStarted);
  if (hasStarted) {
    if (!isMPIUsable())
      throw Error("MPI has ended in this process");
    return joinProgramsMPI();
  }
  // A job's ranks leave together. Open MPI would wait for them again at exit,
  // however long one of them goes on with other work.
  setenv("OMPI_MCA_async_mpi_finalize", "1", /*overwrite=*/0);
  // Starting takes MPI a while even when no rank is late.
  timeout = std::max(timeout, Seconds(3));
  if (!callBlocking(timeout, [level = wantsConcurrency
                                          ? MPI_THREAD_MULTIPLE
                                          : MPI_THREAD_SERIALIZED] {
        checkMPI(MPI_Init_thread(nullptr, nullptr, level, &threadLevel),
                 "MPI_Init_thread");
      }))
    throw Error("not every rank has started MPI within {:g} s",
                timeout.count());
  std::atexit(endMPI);
}

MPILock::MPILock() {
  static std::recursive_mutex mutex;
  lock = std::unique_lock(mutex, std::try_to_lock);
  if (!lock)
    throw Error("another thread is using the mesh");
}

static std::mutex closersMutex;

static std::vector<BeforeMPIEnds *> &getClosers() {
  static auto *closers = new std::vector<BeforeMPIEnds *>;
  return *closers;
}

BeforeMPIEnds::BeforeMPIEnds(std::function<void()> close)
    : close(std::move(close)) {
  std::scoped_lock lock(closersMutex);
  getClosers().push_back(this);
}

BeforeMPIEnds::~BeforeMPIEnds() {
  std::scoped_lock lock(closersMutex);
  std::erase(getClosers(), this);
}

void BeforeMPIEnds::runAll() {
  for (;;) {
    std::unique_lock lock(closersMutex);
    if (getClosers().empty())
      return;
    std::function<void()> close = getClosers().back()->close;
    getClosers().pop_back();
    lock.unlock();
    close();
  }
}

Watchdog::Watchdog(Seconds timeout, Handler handler) {
  if (handler)
    thread = std::jthread(
        [this, timeout, handler = std::move(handler)](
            const std::stop_token &stop) { patrol(stop, timeout, handler); });
}

void Watchdog::patrol(const std::stop_token &stop, Seconds timeout,
                      const Handler &handler) const {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  uint64_t seen = 0;
  Clock::time_point since;
  while (!never.wait_for(lock, stop, std::chrono::milliseconds(250),
                         [&] { return stop.stop_requested(); })) {
    if (uint64_t now = edges; now != seen || now % 2 == 0) {
      seen = now;
      since = Clock::now();
    } else if (Clock::now() - since > timeout) {
      return handler(
          fmt::format("rank {} has blocked a one-sided call for {:g} s",
                      watched.load(), timeout.count()));
    }
  }
}

} // namespace rlxrt
