#ifndef RLX_DIALECT_RLX_IR_SHAPEINFERENCE_H
#define RLX_DIALECT_RLX_IR_SHAPEINFERENCE_H

#include "rlx/Dialect/RLX/IR/Index.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

namespace mlir::rlx {

enum class ReduceKind : uint32_t;

/// The most elements that a tensor may have. Its size in bytes, and a sum of
/// many such sizes, then fit in 64 bits.
constexpr int64_t kMaxElements = int64_t{1} << 48;

/// What the values of a program are in one run of it.
class KnownValues {
public:
  virtual ~KnownValues() = default;
  virtual ArrayRef<int64_t> getShape(Value tensor) const = 0;
  /// Of an `index`, or of an integer tensor of rank 0.
  virtual int64_t getIndex(Value scalar) const = 0;
};

/// What an op's shape rule is written against.
///
/// The rule states the op's constraints and result shapes once, in terms of
/// `Index`. Run without a builder it is the op's verifier and type inference.
/// With one it reifies the result shapes, and can also emit an `rlx.assert` for
/// each constraint on dynamic extents.
///
/// Only the first broken constraint is reported, and `addResult` then fails, so
/// a rule needs to return early only where going on would be unsafe.
class ShapeInference {
public:
  /// For type inference, which reports nothing.
  ShapeInference() = default;
  /// For verifying `op` or, given a builder, for reifying its shapes.
  explicit ShapeInference(Operation *op,
                          ImplicitLocOpBuilder *builder = nullptr,
                          bool emitAssertions = false)
      : op(op), builder(builder), emitAssertions(emitAssertions) {}

  /// For the shapes that `op` has in one run.
  ShapeInference(Operation *op, const KnownValues &known)
      : op(op), known(&known) {}

  Shape shapeOf(Value tensor);
  /// The value of an integer scalar.
  Index valueOf(Value scalar);
  /// A mixed list called `name`, which must have `count` entries if given.
  FailureOr<Shape> list(StringRef name, ArrayRef<int64_t> statics,
                        ValueRange dynamics,
                        std::optional<size_t> count = std::nullopt);
  /// A mixed list of sizes, none of which may be negative.
  FailureOr<Shape> sizes(StringRef name, ArrayRef<int64_t> statics,
                         ValueRange dynamics,
                         std::optional<size_t> count = std::nullopt);

  /// Checks axes against a rank, and returns them counted from the front.
  FailureOr<int64_t> axis(int64_t axis, size_t rank);
  FailureOr<SmallVector<int64_t>> axes(ArrayRef<int64_t> axes, size_t rank);

  // In these messages {0} and {1} stand for `a` and `b`.

  /// Requires `a == b`, and returns the more static of the two.
  Index equal(Index a, Index b, const Twine &message);
  /// Requires `a <= b`, unless `waiver` is 0.
  void atMost(Index a, Index b, const Twine &message, Index waiver = 1);

  /// NumPy's rule, except that only a static 1 is broadcast.
  Shape broadcast(ArrayRef<Index> a, ArrayRef<Index> b);
  /// Requires the tensors that are not null to have the element type of the
  /// first, and returns it.
  Type commonElementType(ValueRange tensors);

  /// Returns `a / b`, and requires that nothing remains. 0 divides only 0.
  Index divide(Index a, Index b, const Twine &message);
  /// Requires something that does not depend on extents.
  void check(bool holds, const Twine &message);

  // These check the operand `tensor`, which messages call `name`, and return
  // its shape. That has the rank asked for even if the operand has not.

  Shape ofRank(Value tensor, StringRef name, size_t rank);
  Shape ofRankAtLeast(Value tensor, StringRef name, size_t rank);
  /// An unknown entry of `expected` allows any extent. An absent operand
  /// passes.
  Shape expect(Value tensor, StringRef name, ArrayRef<Index> expected);
  /// `[..., n, n]`.
  Shape ofSquares(Value tensor, StringRef name);
  Shape expectBroadcastTo(Value tensor, StringRef name, ArrayRef<Index> shape);

  /// Requires a reduction to be defined for elements of `type`.
  void checkReduces(ReduceKind kind, Type type);

  InFlightDiagnostic emitError();

  /// Declares the next result. A null element type leaves the choice to the op.
  LogicalResult addResult(ArrayRef<Index> shape, Type elementType = nullptr);
  /// Declares a result with the type and shape of `tensor`.
  LogicalResult addResultLike(Value tensor);
  /// As the op's type for a result has it. Dynamic if there is no op yet.
  Index getDeclaredExtent(unsigned result, int64_t axis) const;

  ArrayRef<Shape> getResultShapes() const { return resultShapes; }
  SmallVector<Type> getResultTypes() const;

private:
  void require(bool isEquality, Index a, Index b, const Twine &message,
               Index waiver);

  Operation *op = nullptr;
  ImplicitLocOpBuilder *builder = nullptr;
  const KnownValues *known = nullptr;
  bool emitAssertions = false;
  bool hasFailed = false;
  SmallVector<Shape, 1> resultShapes;
  SmallVector<Type, 1> resultElementTypes;
};

/// The shape of a result of a verified op, in terms of its operands. Each entry
/// is static if and only if the result's type says so.
Shape getResultShape(ImplicitLocOpBuilder &b, Operation *op,
                     unsigned result = 0);

LogicalResult verifyShapeRule(Operation *op);
LogicalResult reifyShapeRule(OpBuilder &builder, Operation *op,
                             ReifiedRankedShapedTypeDims &dims);

/// These two traits only carry the methods that RLXBase.td gives them.
template <typename ConcreteType>
struct HasShapeRule : OpTrait::TraitBase<ConcreteType, HasShapeRule> {};
template <typename ConcreteType>
struct InfersTypes : OpTrait::TraitBase<ConcreteType, InfersTypes> {};

} // namespace mlir::rlx

#endif // RLX_DIALECT_RLX_IR_SHAPEINFERENCE_H
