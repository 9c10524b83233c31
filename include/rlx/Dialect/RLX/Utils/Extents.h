#ifndef RLX_DIALECT_RLX_UTILS_EXTENTS_H
#define RLX_DIALECT_RLX_UTILS_EXTENTS_H

// Front ends compute with extents as small integer tensors. rlx has `index`.

#include "rlx/Dialect/RLX/Utils/TensorBuilder.h"

namespace mlir::rlx {

/// Element `position` of the flattened integer `tensor`, whose shape is static.
/// Where it was computed from extents, so is this, and the tensor is not read.
Index readExtent(TensorBuilder &b, Value tensor, int64_t position = 0);

/// A boolean scalar as the `i1` that `rlx.assert` takes, and back.
Value readFlag(TensorBuilder &b, Value tensor);
Value fromFlag(TensorBuilder &b, Value flag);

} // namespace mlir::rlx

#endif // RLX_DIALECT_RLX_UTILS_EXTENTS_H
