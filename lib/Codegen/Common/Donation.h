#ifndef RLX_LIB_CODEGEN_COMMON_DONATION_H
#define RLX_LIB_CODEGEN_COMMON_DONATION_H

// The reuse of a buffer for a result that is no update of it.

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::rlx {

/// On buffers: has a result computed in the argument that is donated to it,
/// wherever nothing is overwritten that is still to be read.
void reuseDonations(func::FuncOp function);

/// For each large temporary that can be, the input in whose memory it is
/// computed: one that dies in that launch. The two then share their lines in
/// the cache. The back end must keep a contraction's sums out of its output.
DenseMap<Value, Value> findOverwrittenInputs(func::FuncOp function);

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_COMMON_DONATION_H
