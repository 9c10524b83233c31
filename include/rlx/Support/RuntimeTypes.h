#ifndef RLX_SUPPORT_RUNTIMETYPES_H
#define RLX_SUPPORT_RUNTIMETYPES_H

#include "rlx/Runtime/Core/TensorType.h"

#include "mlir/IR/BuiltinTypes.h"

namespace mlir::rlx {

// A ranked tensor's type as the runtime has it, and back.

rlxrt::TensorType toRuntimeType(Type type);
RankedTensorType fromRuntimeType(const rlxrt::TensorType &type,
                                 MLIRContext *context);

} // namespace mlir::rlx

#endif // RLX_SUPPORT_RUNTIMETYPES_H
