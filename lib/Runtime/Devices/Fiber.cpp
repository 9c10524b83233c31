#include "Fiber.h"

#include "rlx/Runtime/Core/Error.h"

#include <sys/mman.h>

#include <array>
#include <cstring>
#include <mutex>
#include <vector>

// `swapcontext` makes a system call, and takes over 20 times as long.
#ifdef __x86_64__
extern "C" void rlxSwitchStack(void **other);
extern "C" void rlxEnterFiber();
asm(R"(
  .text
  .type rlxSwitchStack, @function
rlxSwitchStack:
  pushq %rbp; pushq %rbx; pushq %r12; pushq %r13; pushq %r14; pushq %r15
  movq (%rdi), %rax
  movq %rsp, (%rdi)
  movq %rax, %rsp
  popq %r15; popq %r14; popq %r13; popq %r12; popq %rbx; popq %rbp
  ret
  .type rlxEnterFiber, @function
rlxEnterFiber:
  movq %r14, %rdi
  callq *%r15
  ud2
)");
#else
static void rlxSwitchStack(void **) {}
static void rlxEnterFiber() {}
#endif

namespace rlxrt {

static constexpr size_t kStackBytes = size_t{512} << 10,
                        kGuardBytes = size_t{64} << 10;

namespace {
/// Stacks are used again, since mapping one costs more than most blocks do.
struct SpareStacks {
  std::mutex mutex;
  std::vector<void *> stacks;
};
} // namespace

static SpareStacks &getSpares() {
  static auto &spares = *new SpareStacks;
  return spares;
}

Fiber::Fiber() {
#ifndef __x86_64__
  throw Error("a GPU can be emulated only on x86-64");
#endif
  SpareStacks &spares = getSpares();
  if (std::scoped_lock lock(spares.mutex); !spares.stacks.empty()) {
    stack = spares.stacks.back();
    spares.stacks.pop_back();
    return;
  }
  stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED)
    throw std::bad_alloc();
  mprotect(stack, kGuardBytes, PROT_NONE);
}

Fiber::~Fiber() {
  SpareStacks &spares = getSpares();
  std::scoped_lock lock(spares.mutex);
  spares.stacks.push_back(stack);
}

void Fiber::reset(void (*entry)(void *), void *argument) {
  // What `rlxSwitchStack` pops: r15 to r12, rbx, rbp, and where it returns to.
  std::array<void *, 7> frame{reinterpret_cast<void *>(entry), argument};
  frame.back() = reinterpret_cast<void *>(rlxEnterFiber);
  other = static_cast<char *>(stack) + kStackBytes - sizeof(frame);
  std::memcpy(other, static_cast<void *>(frame.data()), sizeof(frame));
}

void Fiber::resume() { rlxSwitchStack(&other); }
void Fiber::pause() { rlxSwitchStack(&other); }

} // namespace rlxrt
