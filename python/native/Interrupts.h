#ifndef RLX_PYTHON_NATIVE_INTERRUPTS_H
#define RLX_PYTHON_NATIVE_INTERRUPTS_H

namespace rlxpy {

/// While this lives, Ctrl-C also stops what the runtime runs on this thread.
/// Python's own handler only leaves a note, which it reads between bytecodes.
///
/// It does nothing on any but the main thread, or if the program has a handler
/// of its own, which may want the call to go on. It needs the GIL.
class InterruptScope {
public:
  InterruptScope();
  InterruptScope(const InterruptScope &) = delete;
  InterruptScope &operator=(const InterruptScope &) = delete;
  ~InterruptScope();

private:
  bool isInstalled = false;
};

} // namespace rlxpy

#endif // RLX_PYTHON_NATIVE_INTERRUPTS_H
