#ifndef RLX_LIB_CODEGEN_CPU_ROUTINES_CALL_H
#define RLX_LIB_CODEGEN_CPU_ROUTINES_CALL_H

// What a routine has of the runtime: its operands, threads and memory.

#include "Interface.h"
#include "Matrix.h"

namespace routines {

/// The threads. No result depends on how many there are.
class Team {
public:
  /// Without a context, it is the calling thread alone.
  explicit Team(RlxContext *context = nullptr) : context(context) {}

  /// Calls `body` with each number below `count`. They take about `cycles` in
  /// all.
  template <typename Body>
  void forEach(int64_t count, int64_t cycles, const Body &body) const {
    constexpr int64_t minSharedCycles = 8192;
    RlxTask task = [] [[gnu::noinline]] (const void *closure, int64_t index,
                                         void *) {
      (*static_cast<const Body *>(closure))(index);
    };
    if (context && count > 1 && cycles >= minSharedCycles)
      return context->parallel(context, task, &body, count, 0);
    for (int64_t index = 0; index < count; ++index)
      task(&body, index, nullptr);
  }

  /// Whether the call has been interrupted, so that its results do not matter.
  bool isStopped() const {
    return context && __atomic_load_n(&context->failed, __ATOMIC_RELAXED);
  }

private:
  RlxContext *context;
};

/// Hands out memory. With none to begin with, it only counts.
class Workspace {
public:
  explicit Workspace(void *memory = nullptr)
      : start(static_cast<char *>(memory)) {}

  template <typename T>
  T *take(int64_t count) {
    int64_t offset =
        std::exchange(size, size + roundUp(count * sizeof(T), kLineBytes));
    return start ? reinterpret_cast<T *>(start + offset) : nullptr;
  }

  /// Each row has room for whole vectors.
  template <typename T>
  Matrix<T> takeMatrix(int64_t rows, int64_t columns) {
    int64_t stride = roundUp(columns, kLanes<T>);
    // Such rows would share a few sets of the cache.
    if (stride * sizeof(T) % (8 * kLineBytes) == 0)
      stride += kLineBytes / sizeof(T);
    return {take<T>(rows * stride), rows, columns, stride};
  }

  int64_t getSize() const { return size; }

private:
  static constexpr int64_t kLineBytes = 64;

  char *start;
  int64_t size = 0;
};

struct Call : RlxRoutineCall {
  template <typename T>
  Matrix<T> get(int64_t operand, int64_t index) const {
    auto [data, batch, rows, columns] = operands[operand];
    return {static_cast<T *>(data) + index * rows * columns, rows, columns,
            columns};
  }

  /// Runs `count` problems, each of about `cycles`. `make` is given a
  /// workspace, and returns what solves one, given a team and its number.
  void solveAll(int64_t count, int64_t cycles, auto make) const {
    Workspace counter;
    make(counter);
    // A few large ones each get all the threads.
    constexpr int64_t many = 16, largeCycles = int64_t{1} << 22,
                      minTaskCycles = 8192;
    if (count == 1 || (count < many && cycles >= largeCycles)) {
      int64_t bytes = counter.getSize();
      Workspace own(context->temporary(context, slot, &bytes, 1));
      Team team(context);
      for (int64_t index = 0; index < count && !team.isStopped(); ++index)
        solve(make, own, team, index, index + 1);
      return;
    }
    int64_t perTask = divideUp(minTaskCycles, cycles + 1);
    auto body = [&](int64_t task, void *scratch) {
      solve(make, Workspace(scratch), Team(), task * perTask,
            std::min(count, (task + 1) * perTask));
    };
    context->parallel(
        context,
        [](const void *closure, int64_t task, void *scratch) {
          (*static_cast<const decltype(body) *>(closure))(task, scratch);
        },
        &body, divideUp(count, perTask), counter.getSize());
  }

private:
  [[gnu::noinline]] static void solve(auto &make, Workspace workspace,
                                      Team team, int64_t first, int64_t end) {
    auto solver = make(workspace);
    for (int64_t index = first; index < end; ++index)
      solver(team, index);
  }
};

} // namespace routines

#endif // RLX_LIB_CODEGEN_CPU_ROUTINES_CALL_H
