#ifndef RLX_TEST_FUZZ_FUZZ_H
#define RLX_TEST_FUZZ_FUZZ_H

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/TensorType.h"

#include <cstdlib>

/// What each fuzzer of the runtime defines. An `Error` is a refusal, and right.
/// Any other exception is a fault.
void fuzz(std::string_view input);

// NOLINTNEXTLINE(misc-definitions-in-headers): a fuzzer is one file.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  try {
    fuzz({data, size});
  } catch (const rlxrt::Error &error) {
    if (*error.what() == '\0')
      std::abort();
  }
  return 0;
}

inline void expect(bool holds) {
  if (!holds)
    std::abort();
}

/// For what has been accepted once, and so must not be refused.
template <typename Action>
auto expectNoError(Action action) noexcept {
  return action();
}

inline bool isInside(rlxrt::Bytes part, rlxrt::Bytes whole) {
  return part.empty() ||
         (part.data() >= whole.data() &&
          part.data() + part.size() <= whole.data() + whole.size());
}

#endif // RLX_TEST_FUZZ_FUZZ_H
