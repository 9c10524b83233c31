#ifndef RLX_SUPPORT_OUTPUT_H
#define RLX_SUPPORT_OUTPUT_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"

namespace mlir::rlx {

/// Writes a file whole or not at all. `-` is the standard output. LLVM's own
/// ways end the process if the disk is full, and would replace a device.
llvm::Error writeFile(StringRef path, StringRef contents);

} // namespace mlir::rlx

#endif // RLX_SUPPORT_OUTPUT_H
