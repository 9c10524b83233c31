#include "rlx/Dialect/Torch/TMTensor.h"
#include "rlx/Support/Inliner.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::rlx::tm_tensor;

#include "rlx/Dialect/Torch/TMTensorDialect.cpp.inc"

#define GET_OP_CLASSES
#include "rlx/Dialect/Torch/TMTensorOps.cpp.inc"

void TMTensorDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "rlx/Dialect/Torch/TMTensorOps.cpp.inc"
      >();
  addInterfaces<rlx::PermissiveInliner>();
}

static RankedTensorType getType(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

template <typename OpT>
static LogicalResult verifyCounts(OpT op, size_t numInputs, size_t numOutputs) {
  if (op.getInputs().size() != numInputs ||
      op.getOutputs().size() != numOutputs)
    return op.emitOpError() << "expected " << numInputs << " inputs and "
                            << numOutputs << " outputs";
  if (!llvm::equal(op.getOutputs().getTypes(), op.getResultTypes()))
    return op.emitOpError("expected results of the types of its outputs");
  return success();
}

/// The block takes two elements of each of `tensors`, and yields one `yielded`.
static LogicalResult verifyBody(Operation *op, ValueRange tensors,
                                Type yielded) {
  SmallVector<Type> takes;
  for (Value tensor : tensors)
    takes.append(2, getElementTypeOrSelf(tensor));
  Block &body = op->getRegion(0).front();
  if (!llvm::equal(body.getArgumentTypes(), takes) || body.empty() ||
      !isa<YieldOp>(body.back()) ||
      body.back().getOperandTypes() != TypeRange(yielded))
    return op->emitOpError() << "expected its block to take (" << takes
                             << ") and yield " << yielded;
  return success();
}

static LogicalResult verifyAxis(Operation *op, uint64_t axis) {
  int64_t rank = getType(op->getOperand(0)).getRank();
  if (std::cmp_less(axis, rank))
    return success();
  return op->emitOpError() << "axis " << axis << " is out of range for rank "
                           << rank;
}

LogicalResult AttentionOp::verify() {
  if (failed(verifyCounts(*this, getInputs().size() == 4 ? 4 : 3, 1)))
    return failure();
  if (llvm::any_of(getOperands(),
                   [](Value x) { return ::getType(x).getRank() != 3; }))
    return emitOpError("expected operands of rank 3");
  return success();
}

LogicalResult ScanOp::verify() {
  if (failed(verifyCounts(*this, 1, 2)) ||
      failed(verifyAxis(*this, getDimension())))
    return failure();
  return verifyBody(*this, getInputs(), getElementTypeOrSelf(getResult(0)));
}

LogicalResult ScatterOp::verify() {
  if (failed(verifyCounts(*this, 2, 1)))
    return failure();
  RankedTensorType updates = ::getType(getOperand(0)),
                   indices = ::getType(getOperand(1));
  int64_t rank = ::getType(getResult(0)).getRank();
  ArrayRef<int64_t> axes = getDimensionMap();
  if (indices.getRank() != 2 || indices.getDimSize(1) != std::ssize(axes) ||
      !indices.getElementType().isInteger() ||
      llvm::any_of(axes,
                   [&](int64_t axis) { return axis < 0 || axis >= rank; }))
    return emitOpError("expected a column of integers for each axis of "
                       "`dimension_map`, which are the output's");
  if (updates.getRank() < 1 || updates.getRank() > rank + 1)
    return emitOpError("expected a stack of updates of the output's last axes");
  return verifyBody(*this, getOutputs(), updates.getElementType());
}

LogicalResult SortOp::verify() {
  if (failed(verifyCounts(*this, 0, std::max(getNumResults(), 1U))) ||
      failed(verifyAxis(*this, getDimension())))
    return failure();
  return verifyBody(*this, getOutputs(), IntegerType::get(getContext(), 1));
}
