#ifndef RLX_RUNTIME_CORE_INTERRUPTION_H
#define RLX_RUNTIME_CORE_INTERRUPTION_H

#include "rlx/Runtime/ABI.h"

#include <atomic>

namespace rlxrt {

/// Stops the calls that one thread makes. Generated code looks at its context's
/// `failed` after each kernel and in each loop, so setting that is all it
/// takes.
class Interruption {
public:
  /// It lasts as long as the calling thread.
  static Interruption &ofThisThread();

  /// While it is set, every call fails. For any thread, and for signal
  /// handlers.
  void set(bool value);

  /// Makes `context` that of the thread's running call.
  class Scope {
  public:
    explicit Scope(RlxContext &context);
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope();

  private:
    Interruption &own;
    /// A custom kernel may call another program.
    RlxContext *outer;
  };

private:
  std::atomic<bool> isSet = false;
  std::atomic<RlxContext *> running = nullptr;
  /// How many are in `set`, and so may be about to write to a context.
  std::atomic<int> numSetting = 0;
};

/// A context's `failed`, which another thread may set.
inline std::atomic_ref<int64_t> getFailed(RlxContext &context) {
  return std::atomic_ref(context.failed);
}

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_INTERRUPTION_H
