#ifndef RLX_TOOLS_COMMON_LIBRARY_H
#define RLX_TOOLS_COMMON_LIBRARY_H

// The tools load the compiler and MPI only when a run needs them.

#include "rlx-c/Runtime.h"
#include "rlx/Runtime/Core/SharedObject.h"

namespace rlxtool {

// Each loads its library at the first call.
const rlxrt::SharedObject &getCompilerLibrary();
const rlxrt::SharedObject &getMeshLibrary();

/// A function of the C API, as one of those libraries finds it.
#define RLX_FIND(library, name) (library).getFunction<decltype(&(name))>(#name)

template <typename Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle *)>;

/// Diagnostics that are ready to be printed as they are.
struct CompileError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Unless `error` is null, throws its description as a `Failure`.
template <typename Failure = std::runtime_error>
void check(const rlxrt::SharedObject &library, RlxError *error) {
  if (!error)
    return;
  Owned<RlxError> owned(error, RLX_FIND(library, rlxErrorDestroy));
  throw Failure(RLX_FIND(library, rlxErrorGetDescription)(error));
}

} // namespace rlxtool

#endif // RLX_TOOLS_COMMON_LIBRARY_H
