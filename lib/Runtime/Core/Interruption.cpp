#include "rlx/Runtime/Core/Interruption.h"

#include <thread>

namespace rlxrt {

Interruption &Interruption::ofThisThread() {
  thread_local Interruption own;
  return own;
}

void Interruption::set(bool value) {
  ++numSetting;
  isSet = value;
  if (RlxContext *context = running; context && value)
    getFailed(*context) = 1;
  --numSetting;
}

Interruption::Scope::Scope(RlxContext &context)
    : own(ofThisThread()), outer(own.running.exchange(&context)) {
  if (own.isSet)
    getFailed(context) = 1;
}

Interruption::Scope::~Scope() {
  own.running = outer;
  while (own.numSetting != 0)
    std::this_thread::yield();
  if (outer && own.isSet)
    getFailed(*outer) = 1;
}

} // namespace rlxrt
