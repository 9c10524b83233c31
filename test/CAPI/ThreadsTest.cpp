#include "CAPI/Helpers.h"

#include <algorithm>
#include <future>

TEST(Threads, EightCallOneProgramTenThousandTimesEach) {
  Owned<RlxProgram> program = load(kSquare);
  auto countWrong = [&](int thread) {
    int64_t wrong = 0;
    for (int call = 0; call < 10000; ++call) {
      // Now and then it is long enough for the pool, which they contend for.
      size_t length = (call % 200 == 0 ? 100000 : 1) + (call + thread) % 50;
      auto value = static_cast<float>(thread * 100 + call % 100);
      std::vector<float> values(length, value);
      Owned<RlxArray> result = run(program, {wrap(values).get()});
      wrong +=
          std::ssize(values) - std::ranges::count(view(result), value * value);
    }
    return wrong;
  };
  std::vector<std::future<int64_t>> threads(8);
  for (int index = 0; std::future<int64_t> &thread : threads)
    thread = std::async(std::launch::async, countWrong, index++);
  for (std::future<int64_t> &thread : threads)
    EXPECT_EQ(thread.get(), 0);
}

TEST(Threads, AnInterruptEndsALoopOfItsThreadAlone) {
  Owned<RlxProgram> square = load(kSquare), endless = load(R"(
    func.func @main(%x: tensor<1xf32>) -> tensor<1xf32> {
      %y = rlx.while %x : tensor<1xf32> -> tensor<1xf32> cond {
      ^bb0(%c: tensor<1xf32>):
        %true = rlx.constant dense<true> : tensor<i1>
        rlx.yield %true : tensor<i1>
      } body {
      ^bb0(%c: tensor<1xf32>):
        %next = rlx.unary neg %c : tensor<1xf32>
        rlx.yield %next : tensor<1xf32>
      }
      return %y : tensor<1xf32>
    })");
  float three = 3;
  RlxThread *caller = rlxGetThread();
  std::future<float> other = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    rlxThreadSetInterrupted(caller, 1);
    return view(run(square, {wrap({&three, 1}).get()}))[0];
  });
  std::string error;
  EXPECT_FALSE(run(endless, {wrap({&three, 1}).get()}, &error));
  EXPECT_EQ(error, "the call was interrupted");
  EXPECT_EQ(other.get(), 9);

  EXPECT_FALSE(run(square, {wrap({&three, 1}).get()}));
  rlxThreadSetInterrupted(caller, 0);
  EXPECT_EQ(view(run(square, {wrap({&three, 1}).get()}))[0], 9);
}
