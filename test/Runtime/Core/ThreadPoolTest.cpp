#include "Runtime/Helpers.h"

#include "rlx/Runtime/Core/ThreadPool.h"

#include <algorithm>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

using namespace rlxrt;

template <typename Task>
static void run(ThreadPool &pool, int64_t count, int64_t scratchBytes,
                const Task &task) {
  pool.run(
      [](const void *closure, int64_t index, void *scratch) {
        (*static_cast<const Task *>(closure))(index, scratch);
      },
      &task, count, scratchBytes);
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int64_t count = 0; count < 3000; count += 1 + count / 100) {
      std::vector<std::atomic<int>> runs(count);
      run(pool, count, 0, [&](int64_t index, void *) { ++runs[index]; });
      ASSERT_EQ(std::count(runs.begin(), runs.end(), 1), count)
          << threads << " threads";
    }
  }
}

TEST(ThreadPool, WakesItsWorkersAndGivesEachItsOwnScratch) {
  constexpr int threads = 3;
  ThreadPool pool(threads);
  // Long enough for the workers to fall asleep.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::atomic<int> arrived = 0;
  std::vector<uintptr_t> addresses(threads);
  run(pool, threads, 1000, [&](int64_t index, void *scratch) {
    std::memset(scratch, 0, 1000);
    addresses[index] = reinterpret_cast<uintptr_t>(scratch);
    // No task ends until all have begun, so each is on a thread of its own.
    for (++arrived; arrived < threads;)
      std::this_thread::yield();
  });
  std::ranges::sort(addresses);
  for (int i = 0; i < threads; ++i) {
    EXPECT_EQ(addresses[i] % 64, 0U);
    EXPECT_TRUE(i == 0 || addresses[i] - addresses[i - 1] >= 1000);
  }
}

TEST(ThreadPool, RefusesACountOutOfRange) {
  EXPECT_TRUE(refuses([] { ThreadPool pool(0); }, "got 0"));
}

TEST(ThreadPool, AForkedChildStartsItsOwnWorkers) {
#if defined(__has_feature) && __has_feature(thread_sanitizer)
  GTEST_SKIP() << "ThreadSanitizer allows no threads after a fork";
#endif
  ThreadPool &pool = ThreadPool::getShared(2);
  auto meet = [&] {
    std::atomic<int> arrived = 0;
    run(pool, 2, 0, [&](int64_t, void *) {
      for (++arrived; arrived < 2;)
        std::this_thread::yield();
    });
  };
  meet();
  pid_t child = fork();
  if (child == 0) {
    alarm(30);
    meet();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
