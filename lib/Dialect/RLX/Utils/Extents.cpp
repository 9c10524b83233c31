#include "rlx/Dialect/RLX/Utils/Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rlx;

/// Bounds the work on a computation that uses its intermediate values twice.
static constexpr int kMaxTraceDepth = 12;

/// Element `position` of the flattened `tensor`, read at run time.
static Index readElement(TensorBuilder &b, Value tensor, int64_t position) {
  Value flat = b.reshape(tensor, Index(getTensorType(tensor).getNumElements()));
  Value element = b.reshape(b.narrow(flat, 0, position, 1), {});
  if (getElementTypeOrSelf(element).isInteger(1))
    element = b.cast(element, b.getI32Type());
  return getScalarAsIndex(b, element);
}

static bool holdsExtents(Value tensor) {
  RankedTensorType type = getTensorType(tensor);
  Type element = type.getElementType();
  return type.hasStaticShape() && type.getRank() <= 2 &&
         (element.isSignlessInteger(32) || element.isSignlessInteger(64));
}

/// Element `position` of `tensor`, by following the ops that computed it.
static Index traceElement(TensorBuilder &b, Value tensor, int64_t position,
                          int depth) {
  Operation *producer = tensor.getDefiningOp();
  if (!producer || depth == kMaxTraceDepth || !holdsExtents(tensor))
    return readElement(b, tensor, position);
  if (auto from = dyn_cast<FromIndexOp>(producer))
    return {b, from.getInput()};
  if (DenseIntElementsAttr values; matchPattern(tensor, m_Constant(&values)))
    return std::max(values.getValues<APInt>()[position].getSExtValue(),
                    ShapedType::kDynamic + 1);
  if (!isa<BinaryOp, CastOp, ConcatOp, ExpandOp, ReshapeOp>(producer) ||
      !llvm::all_of(producer->getOperands(), [](Value operand) {
        return isa<TensorType>(operand.getType()) && holdsExtents(operand);
      }))
    return readElement(b, tensor, position);

  auto trace = [&](Value operand) {
    bool isBroadcast = getTensorType(operand).getNumElements() == 1;
    return traceElement(b, operand, isBroadcast ? 0 : position, depth + 1);
  };
  auto concat = dyn_cast<ConcatOp>(producer);
  auto isScalarOrFull = [&](Value operand) {
    int64_t count = getTensorType(operand).getNumElements();
    return count == 1 || count == getTensorType(tensor).getNumElements();
  };
  if (concat ? concat.getAxis() != 0
             : !llvm::all_of(producer->getOperands(), isScalarOrFull))
    return readElement(b, tensor, position);
  if (concat) {
    for (Value piece : concat.getInputs()) {
      int64_t length = getTensorType(piece).getNumElements();
      if (position < length)
        return trace(piece);
      position -= length;
    }
  }
  auto binary = dyn_cast<BinaryOp>(producer);
  if (!binary)
    return trace(producer->getOperand(0));
  auto apply = [&](Index (*function)(Index, Index)) {
    Index lhs = trace(binary.getLhs());
    return function(lhs, trace(binary.getRhs()));
  };
  switch (binary.getKind()) {
  case BinaryKind::Add:
    return apply(operator+);
  case BinaryKind::Sub:
    return apply(operator-);
  case BinaryKind::Mul:
    return apply(operator*);
  case BinaryKind::Max:
    return apply(rlx::max);
  case BinaryKind::Min:
    return apply(rlx::min);
  default:
    return readElement(b, tensor, position);
  }
}

Index rlx::readExtent(TensorBuilder &b, Value tensor, int64_t position) {
  return traceElement(b, tensor, position, /*depth=*/0);
}

Value rlx::readFlag(TensorBuilder &b, Value tensor) {
  using arith::CmpIPredicate;
  auto compare = tensor.getDefiningOp<CompareOp>();
  if (!compare || !holdsExtents(compare.getLhs())) {
    Value flag = readElement(b, tensor, 0).materialize(b);
    return arith::CmpIOp::create(b, CmpIPredicate::ne, flag,
                                 Index(0).materialize(b));
  }
  StringRef kind = stringifyEnum(compare.getKind());
  std::optional<CmpIPredicate> predicate = arith::symbolizeCmpIPredicate(kind);
  if (!predicate)
    predicate = arith::symbolizeCmpIPredicate("s" + kind.str());
  Value lhs = readExtent(b, compare.getLhs()).materialize(b);
  Value rhs = readExtent(b, compare.getRhs()).materialize(b);
  return arith::CmpIOp::create(b, *predicate, lhs, rhs);
}

Value rlx::fromFlag(TensorBuilder &b, Value flag) {
  Value one = Index(1).materialize(b);
  Index number(
      b, b.createOrFold<arith::SelectOp>(flag, one, Index(0).materialize(b)));
  return b.cast(b.fromIndex(number), b.getI1Type());
}
