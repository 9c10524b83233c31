#include "Interrupts.h"

#include "rlx-c/Runtime.h"

#include <nanobind/nanobind.h>

#include <atomic>
#include <csignal>
#include <unistd.h>

namespace nb = nanobind;
using namespace rlxpy;

/// Null unless `onInterrupt` is installed.
static std::atomic<RlxThread *> mainThread = nullptr;
static struct sigaction previous;

static void onInterrupt(int number) {
  previous.sa_handler(number);
  rlxThreadSetInterrupted(mainThread, 1);
}

static bool raisesKeyboardInterrupt() {
  // The module `signal` wraps these, at several times the cost of a small call.
  static nb::handle module = nb::module_::import_("_signal").release(),
                    get = nb::getattr(module, "getsignal").release(),
                    usual =
                        nb::getattr(module, "default_int_handler").release();
  return get(SIGINT).is(usual);
}

InterruptScope::InterruptScope() {
  thread_local const bool isMain = gettid() == getpid();
  if (!isMain || mainThread || !raisesKeyboardInterrupt() ||
      sigaction(SIGINT, nullptr, &previous) != 0 ||
      (previous.sa_flags & SA_SIGINFO) || previous.sa_handler == SIG_DFL ||
      previous.sa_handler == SIG_IGN)
    return;
  mainThread = rlxGetThread();
  struct sigaction own = previous;
  own.sa_handler = onInterrupt;
  sigaction(SIGINT, &own, nullptr);
  isInstalled = true;
}

InterruptScope::~InterruptScope() {
  if (!isInstalled)
    return;
  // A builder, which is Python, may have installed a handler since.
  if (raisesKeyboardInterrupt())
    sigaction(SIGINT, &previous, nullptr);
  rlxThreadSetInterrupted(mainThread.exchange(nullptr), 0);
}
