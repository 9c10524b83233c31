#ifndef RLX_LIB_DIALECT_RLX_TRANSFORMS_BALANCE_H
#define RLX_LIB_DIALECT_RLX_TRANSFORMS_BALANCE_H

#include "rlx/Dialect/RLX/Transforms/Partition.h"

namespace mlir::rlx {

/// The time that `op` takes, in floating-point operations at full speed.
double estimateCost(Operation *op, function_ref<bool(Value)> isWeight);

/// Where to cut `ops` into at most `numStages`. The slowest stage is within a
/// few percent of the best that can be, and within that the fewest bytes cross.
SmallVector<size_t> balance(ArrayRef<Partition::OpInfo> ops, int64_t numStages);

} // namespace mlir::rlx

#endif // RLX_LIB_DIALECT_RLX_TRANSFORMS_BALANCE_H
