#ifndef RLX_CODEGEN_LLVM_LINK_H
#define RLX_CODEGEN_LLVM_LINK_H

// Runs LLD, which is a part of this library.

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/SmallString.h"

#include <shared_mutex>

namespace mlir::rlx {

/// Links object files as a shared object, and returns its bytes.
/// `architecture` is as an artifact names it.
FailureOr<std::string> linkObjects(ArrayRef<SmallString<0>> objects,
                                   StringRef architecture, Location loc);

/// LLD resets all of LLVM's global options. So whatever runs LLVM's passes
/// shares this meanwhile.
std::shared_mutex &getLLVMOptionsMutex();

} // namespace mlir::rlx

#endif // RLX_CODEGEN_LLVM_LINK_H
