#ifndef RLX_LIB_CONVERSION_LINALGTORLX_READER_H
#define RLX_LIB_CONVERSION_LINALGTORLX_READER_H

// Upstream's scalars become tensors of rank 0, and its `index` elements `i64`.
// Integer arithmetic outside a linalg op stays as it is, since rlx computes
// extents with it too.

#include "rlx/Dialect/RLX/Utils/Formula.h"

namespace mlir::rlx {

/// The tensor type that stands for a scalar or a tensor.
RankedTensorType getImportedType(Type type);

/// The builder that a rule gets for importing one op.
class Reader : public Formula {
public:
  using Formula::Formula;

  Term read(Value value);
  Terms readAll(ValueRange values);
  Index readIndex(OpFoldResult index);
  Shape readIndices(ArrayRef<OpFoldResult> indices);
  /// `x`, for the ops that still expect a value of `type`.
  Value present(Term x, Type type);
  LogicalResult finish(ArrayRef<Term> results);

  /// The elements of `x` at one broadcast tensor of positions per axis.
  Term extract(Term x, ArrayRef<Term> positions);
  /// What an arith or math op gives for tensors. Nothing if it is not known.
  Term computeElementwise(Operation *step, ArrayRef<Term> operands);
  /// What the scalar `body` yields, for all of `arguments` and of the loops'
  /// `positions` at once. Declines if it has an op that is not known.
  FailureOr<Terms> mapBody(Block &body, ArrayRef<Term> arguments,
                           ArrayRef<Term> positions);
  /// For each axis of `shape`, its positions, shaped to broadcast.
  Terms getPositions(ArrayRef<Index> shape);
};

// Each of these declines, and says nothing, for an op that it does not know.

LogicalResult importControlFlow(Operation *op, Reader &b);
LogicalResult importStructured(Operation *op, Reader &b);
LogicalResult importTensorOp(Operation *op, Reader &b);
LogicalResult importTMTensorOp(Operation *op, Reader &b);

} // namespace mlir::rlx

#endif // RLX_LIB_CONVERSION_LINALGTORLX_READER_H
