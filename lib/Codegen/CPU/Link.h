#ifndef RLX_LIB_CODEGEN_CPU_LINK_H
#define RLX_LIB_CODEGEN_CPU_LINK_H

#include "rlx/Codegen/CPU/CPUTarget.h"

#include "llvm/ADT/SmallString.h"

namespace mlir::rlx {

/// Links object files as a shared object, and returns its bytes.
FailureOr<std::string> linkObjects(ArrayRef<SmallString<0>> objects,
                                   const CPUTarget &target, Location loc);

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_CPU_LINK_H
