#ifndef RLX_LIB_CAPI_COMPILER_COMPILER_H
#define RLX_LIB_CAPI_COMPILER_COMPILER_H

#include "rlx-c/Compiler.h"
#include "rlx/CAPI/Handles.h"
#include "rlx/Compiler/Compiler.h"

#include "llvm/ADT/STLExtras.h"

struct RlxCompiler {
  void addLoader(const RlxLoader &loader);

  mlir::rlx::CompileOptions options;
};

namespace rlxc {

/// The value, or else throws the error.
template <typename T>
T unwrap(llvm::Expected<T> result) {
  if (!result)
    throw rlxrt::Error("{}", llvm::toString(result.takeError()));
  return std::move(*result);
}

} // namespace rlxc

#endif // RLX_LIB_CAPI_COMPILER_COMPILER_H
