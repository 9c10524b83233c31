#include "rlx/Dialect/RLX/IR/ShapeInference.h"

#include "rlx/Dialect/RLX/IR/RLX.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::rlx;

InFlightDiagnostic ShapeInference::emitError() {
  if (std::exchange(hasFailed, true) || !op)
    return {};
  return op->emitOpError();
}

Shape ShapeInference::shapeOf(Value tensor) {
  if (known)
    return Shape(known->getShape(tensor));
  return builder ? getShape(*builder, tensor)
                 : Shape(getTensorType(tensor).getShape());
}

Index ShapeInference::valueOf(Value scalar) {
  if (known)
    return std::max(known->getIndex(scalar), ShapedType::kDynamic + 1);
  if (builder)
    return getScalarAsIndex(*builder, scalar);
  return getConstantIndex(scalar).value_or(ShapedType::kDynamic);
}

FailureOr<Shape> ShapeInference::list(StringRef name, ArrayRef<int64_t> statics,
                                      ValueRange dynamics,
                                      std::optional<size_t> count) {
  if (count && statics.size() != *count) {
    emitError() << "expected " << *count << " entries in `" << name << "`, got "
                << statics.size();
    return failure();
  }
  size_t numDynamic = llvm::count(statics, ShapedType::kDynamic);
  if (numDynamic != dynamics.size()) {
    emitError() << "`" << name << "` has " << numDynamic
                << " dynamic entries but " << dynamics.size() << " operands";
    return failure();
  }
  if (builder)
    return getMixedIndices(*builder, statics, dynamics);
  Shape result(statics);
  auto next = dynamics.begin();
  for (Index &entry : result)
    if (known && !entry.isStatic())
      entry = valueOf(*next++);
  return result;
}

FailureOr<Shape> ShapeInference::sizes(StringRef name,
                                       ArrayRef<int64_t> statics,
                                       ValueRange dynamics,
                                       std::optional<size_t> count) {
  FailureOr<Shape> result = list(name, statics, dynamics, count);
  if (failed(result))
    return failure();
  for (Index size : *result)
    atMost(0, size, "`" + name + "` has the negative entry {1}");
  return result;
}

FailureOr<int64_t> ShapeInference::axis(int64_t axis, size_t rank) {
  auto signedRank = static_cast<int64_t>(rank);
  if (axis < -signedRank || axis >= signedRank) {
    emitError() << "axis " << axis << " is out of range for rank " << rank;
    return failure();
  }
  return normalizeAxis(axis, signedRank);
}

FailureOr<SmallVector<int64_t>> ShapeInference::axes(ArrayRef<int64_t> axes,
                                                     size_t rank) {
  SmallVector<int64_t> result;
  for (int64_t given : axes) {
    FailureOr<int64_t> normalized = axis(given, rank);
    if (failed(normalized))
      return failure();
    if (llvm::is_contained(result, *normalized)) {
      emitError() << "axis " << *normalized << " is listed twice";
      return failure();
    }
    result.push_back(*normalized);
  }
  return result;
}

void ShapeInference::require(bool isEquality, Index a, Index b,
                             const Twine &message, Index waiver) {
  if (waiver.is(0) || a.isSameAs(b))
    return;
  if (a.isStatic() && b.isStatic()) {
    if (!isEquality && a.getStatic() < b.getStatic())
      return;
    if (waiver.isStatic()) {
      emitError() << llvm::formatv(/*Validate=*/false, message.str().c_str(),
                                   a.getStatic(), b.getStatic())
                         .str();
      return;
    }
  }
  if (!emitAssertions)
    return;

  using arith::CmpIPredicate;
  Value lhs = a.materialize(*builder);
  Value rhs = b.materialize(*builder);
  Value holds = arith::CmpIOp::create(
      *builder, isEquality ? CmpIPredicate::eq : CmpIPredicate::sle, lhs, rhs);
  if (!waiver.isStatic()) {
    Value waived =
        arith::CmpIOp::create(*builder, CmpIPredicate::eq, waiver.getDynamic(),
                              Index(0).materialize(*builder));
    holds = arith::OrIOp::create(*builder, holds, waived);
  }
  AssertOp::create(*builder, holds,
                   (op->getName().getStringRef() + ": " + message).str(),
                   ValueRange{lhs, rhs});
}

Index ShapeInference::equal(Index a, Index b, const Twine &message) {
  require(/*isEquality=*/true, a, b, message, /*waiver=*/1);
  return b.isStatic() && !a.isStatic() ? b : a;
}

void ShapeInference::atMost(Index a, Index b, const Twine &message,
                            Index waiver) {
  require(/*isEquality=*/false, a, b, message, waiver);
}

Shape ShapeInference::broadcast(ArrayRef<Index> a, ArrayRef<Index> b) {
  Shape result(a.size() < b.size() ? b : a);
  for (auto [out, x, y] :
       llvm::zip(llvm::reverse(result), llvm::reverse(a), llvm::reverse(b))) {
    if (x.is(1) || y.is(1))
      out = x.is(1) ? y : x;
    else
      out = equal(x, y, "extents {0} and {1} do not broadcast");
  }
  return result;
}

Type ShapeInference::commonElementType(ValueRange tensors) {
  Type type = getElementTypeOrSelf(tensors.front());
  for (Value tensor : tensors)
    if (tensor && getElementTypeOrSelf(tensor) != type)
      emitError() << "element types " << type << " and "
                  << getElementTypeOrSelf(tensor) << " differ";
  return type;
}

Index ShapeInference::divide(Index a, Index b, const Twine &message) {
  Index quotient = a / max(b, 1);
  Index remainder = a - quotient * b;
  // Waived if nothing remains; else one of the two is false.
  atMost(a, b, message, remainder);
  atMost(b, a, message, remainder);
  return quotient;
}

void ShapeInference::check(bool holds, const Twine &message) {
  if (!holds)
    emitError() << message.str();
}

Shape ShapeInference::ofRank(Value tensor, StringRef name, size_t rank) {
  Shape shape = shapeOf(tensor);
  check(shape.size() == rank, "expected `" + name + "` of rank " + Twine(rank) +
                                  ", got rank " + Twine(shape.size()));
  shape.resize(rank, 1);
  return shape;
}

Shape ShapeInference::ofRankAtLeast(Value tensor, StringRef name, size_t rank) {
  Shape shape = shapeOf(tensor);
  check(shape.size() >= rank, "expected `" + name + "` of rank " + Twine(rank) +
                                  " or more, got rank " + Twine(shape.size()));
  shape.resize(std::max(shape.size(), rank), 1);
  return shape;
}

Shape ShapeInference::expect(Value tensor, StringRef name,
                             ArrayRef<Index> expected) {
  if (!tensor)
    return Shape(expected);
  Shape shape = ofRank(tensor, name, expected.size());
  for (auto [axis, wanted, given] : llvm::enumerate(expected, shape))
    if (wanted.isStatic() || wanted.getDynamic())
      equal(wanted, given,
            "expected `" + name + "` of extent {0} on axis " + Twine(axis) +
                ", got {1}");
  return shape;
}

Shape ShapeInference::ofSquares(Value tensor, StringRef name) {
  Shape shape = ofRankAtLeast(tensor, name, 2);
  equal(shape.end()[-2], shape.back(),
        "expected square matrices, got {0} by {1}");
  return shape;
}

void ShapeInference::checkReduces(ReduceKind kind, Type type) {
  bool isExtremum = kind == ReduceKind::Max || kind == ReduceKind::Min;
  if ((type.isInteger(1) && !isExtremum) ||
      (type.isInteger() && kind == ReduceKind::Mean))
    emitError() << "`" << stringifyEnum(kind) << "` does not take " << type
                << " elements";
}

Shape ShapeInference::expectBroadcastTo(Value tensor, StringRef name,
                                        ArrayRef<Index> shape) {
  Shape given = shapeOf(tensor);
  check(given.size() <= shape.size(),
        "expected `" + name + "` of rank " + Twine(shape.size()) +
            " or less, got rank " + Twine(given.size()));
  for (auto [from, to] : llvm::zip(llvm::reverse(given), llvm::reverse(shape)))
    if (!from.is(1))
      equal(from, to, "cannot broadcast extent {0} of `" + name + "` to {1}");
  return given;
}

LogicalResult ShapeInference::addResult(ArrayRef<Index> shape,
                                        Type elementType) {
  // Empty axes count as 1, so that strides cannot overflow either.
  Index count = 1;
  for (Index extent : shape)
    count = count * std::max<int64_t>(extent.getStaticOr(1), 1);
  if (count.getStatic() > kMaxElements)
    emitError() << "the result has more than 2^48 elements";
  for (Index &extent : resultShapes.emplace_back(shape))
    if (extent.getStaticOr(0) < 0)
      extent = 0;
  resultElementTypes.push_back(elementType);
  return failure(hasFailed);
}

LogicalResult ShapeInference::addResultLike(Value tensor) {
  return addResult(shapeOf(tensor), getElementTypeOrSelf(tensor));
}

Index ShapeInference::getDeclaredExtent(unsigned result, int64_t axis) const {
  // An op that is being traced has no types of its results yet.
  auto type = op && result < op->getNumResults()
                  ? dyn_cast<RankedTensorType>(op->getResult(result).getType())
                  : nullptr;
  return type && axis < type.getRank() ? type.getDimSize(axis)
                                       : ShapedType::kDynamic;
}

SmallVector<Type> ShapeInference::getResultTypes() const {
  SmallVector<Type> types;
  for (auto [i, shape] : llvm::enumerate(resultShapes)) {
    Type elementType = resultElementTypes[i];
    if (!elementType)
      elementType = getElementTypeOrSelf(op->getResult(i));
    types.push_back(RankedTensorType::get(getStatics(shape), elementType));
  }
  return types;
}

LogicalResult rlx::verifyShapeRule(Operation *op) {
  ShapeInference shapes(op);
  if (failed(cast<ShapeRuleOpInterface>(op).applyShapeRule(shapes)))
    return failure();
  SmallVector<Type> expected = shapes.getResultTypes();
  TypeRange declared = op->getResultTypes();
  auto infers = dyn_cast<InferTypeOpInterface>(op);
  if (infers ? infers.isCompatibleReturnTypes(expected, declared)
             : TypeRange(expected) == declared)
    return success();
  return op->emitOpError() << "expected result type " << expected << ", got "
                           << declared;
}

Shape rlx::getResultShape(ImplicitLocOpBuilder &b, Operation *op,
                          unsigned result) {
  RankedTensorType type = getTensorType(op->getResult(result));
  if (type.hasStaticShape())
    return Shape(type.getShape());
  ShapeInference shapes(op, &b);
  (void)cast<ShapeRuleOpInterface>(op).applyShapeRule(shapes);
  return conformTo(b, shapes.getResultShapes()[result], type);
}

LogicalResult rlx::reifyShapeRule(OpBuilder &builder, Operation *op,
                                  ReifiedRankedShapedTypeDims &dims) {
  ImplicitLocOpBuilder b(op->getLoc(), builder);
  for (unsigned result : llvm::seq(op->getNumResults()))
    dims.push_back(getFoldResults(b, getResultShape(b, op, result)));
  return success();
}
