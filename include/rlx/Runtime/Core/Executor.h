#ifndef RLX_RUNTIME_CORE_EXECUTOR_H
#define RLX_RUNTIME_CORE_EXECUTOR_H

#include "rlx/Runtime/Core/Session.h"

#include <mutex>

namespace rlxrt {

/// A program that any number of threads call at once, and whose results they
/// keep. It has as many sessions as there have been calls at one time.
class Executor {
public:
  /// `pool` must outlive this.
  Executor(std::unique_ptr<const Program> program, ThreadPool &pool)
      : program(std::move(program)), pool(pool) {}

  const Program &getProgram() const { return *program; }

  /// A donated input is copied first if it is read-only, or overlaps another.
  /// `homes` is empty, or has for each result the tensor to leave it in, or one
  /// with no element type.
  std::vector<SharedTensor> run(std::vector<SharedTensor> inputs,
                                std::span<const SharedTensor> homes = {}) const;

private:
  void protectInputs(std::span<SharedTensor> inputs) const;
  void checkHomes(std::span<const SharedTensor> homes,
                  std::span<const SharedTensor> inputs) const;

  std::unique_ptr<const Program> program;
  ThreadPool &pool;
  mutable std::mutex mutex;
  mutable std::vector<std::unique_ptr<Session>> idleSessions;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_EXECUTOR_H
