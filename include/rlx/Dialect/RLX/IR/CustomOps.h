#ifndef RLX_DIALECT_RLX_IR_CUSTOMOPS_H
#define RLX_DIALECT_RLX_IR_CUSTOMOPS_H

#include "rlx/Dialect/RLX/IR/RLX.h"

namespace mlir::rlx {

/// What a plugin knows of the `rlx.custom` ops of one name. Any function may
/// be null.
struct CustomOpDefinition {
  /// The result types that `op` must have. A failure must have been reported.
  std::function<FailureOr<SmallVector<Type>>(CustomOp op)> inferResultTypes;
  /// Builds the results of `op` at the rewriter's insertion point, perhaps from
  /// other custom ops. If it declines, by `notifyMatchFailure`, `op` is opaque.
  std::function<FailureOr<SmallVector<Value>>(CustomOp op, PatternRewriter &)>
      lower;
  /// Likewise builds the gradient of each input, or null for one that has none,
  /// from those of the results. Without it the lowering is differentiated.
  std::function<FailureOr<SmallVector<Value>>(CustomOp op, ValueRange gradients,
                                              PatternRewriter &)>
      gradient;
};

/// For a plugin to call as it is loaded; it is not thread-safe.
void registerCustomOp(StringRef name, CustomOpDefinition definition);

/// Null if nothing has been registered for `name`.
const CustomOpDefinition *findCustomOp(StringRef name);

} // namespace mlir::rlx

#endif // RLX_DIALECT_RLX_IR_CUSTOMOPS_H
