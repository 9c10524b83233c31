#ifndef RLX_LIB_RUNTIME_DEVICES_FIBER_H
#define RLX_LIB_RUNTIME_DEVICES_FIBER_H

namespace rlxrt {

/// A function on a stack of its own, which can pause. It must not throw, and
/// nothing on its stack is destroyed if it is never resumed.
class Fiber {
public:
  Fiber();
  Fiber(const Fiber &) = delete;
  Fiber &operator=(const Fiber &) = delete;
  ~Fiber();

  /// Makes the next `resume` call `entry`, which must not return.
  void reset(void (*entry)(void *), void *argument);
  void resume();
  /// From within: returns to `resume`.
  void pause();

private:
  void *stack;
  /// The stack pointer of whichever side is not running.
  void *other = nullptr;
};

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_DEVICES_FIBER_H
