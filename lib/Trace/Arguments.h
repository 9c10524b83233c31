#ifndef RLX_LIB_TRACE_ARGUMENTS_H
#define RLX_LIB_TRACE_ARGUMENTS_H

#include "Schema.h"

#include "rlx/Dialect/RLX/Utils/TensorBuilder.h"

namespace mlir::rlx {

/// The types that `request` gives its results; a bare element type is a scalar.
/// Like the next function, this reports what is wrong as a diagnostic.
FailureOr<SmallVector<RankedTensorType>> readTypes(TensorBuilder &b,
                                                   const OpRequest &request);

/// Gives `state` the operands and the attributes that `request` spells, in
/// which
/// `%0` is the first of `operands`. `resultElement` may be null.
LogicalResult readArguments(TensorBuilder &b, const OpRequest &request,
                            ValueRange operands, Type resultElement,
                            OperationState &state);

} // namespace mlir::rlx

#endif // RLX_LIB_TRACE_ARGUMENTS_H
