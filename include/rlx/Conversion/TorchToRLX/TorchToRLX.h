#ifndef RLX_CONVERSION_TORCHTORLX_TORCHTORLX_H
#define RLX_CONVERSION_TORCHTORLX_TORCHTORLX_H

#include "llvm/ADT/StringRef.h"

namespace mlir::rlx {

/// Whether there is a rule for the op called `name`, like `torch.aten.relu`.
bool importsTorchOp(llvm::StringRef name);

} // namespace mlir::rlx

#endif // RLX_CONVERSION_TORCHTORLX_TORCHTORLX_H
