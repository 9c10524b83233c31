#ifndef RLX_LIB_DIALECT_RLX_TRANSFORMS_RAISEPATTERNS_H
#define RLX_LIB_DIALECT_RLX_TRANSFORMS_RAISEPATTERNS_H

#include "rlx/Dialect/RLX/Utils/Formula.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::rlx {

bool isFloat(Value tensor);
/// Whether it is `f32` or `f64`.
bool isWideFloat(Value tensor);

// Each of these takes any value, null included, and gives null if it is not
// what is asked for.

Value matchUnary(Value value, UnaryKind kind);
BinaryOp matchBinary(Value value, BinaryKind kind);
/// The float of a splat that has no shape to give to a broadcast.
std::optional<double> matchScalar(Value value);
/// `x`, where `value` is `x + constant` or `constant + x`.
Value matchSum(Value value, double &constant);

/// `x`, where `value` is a cast of it to an accumulator.
Value matchWidened(Value value);

/// In a list of axes, one that is left out because its extent is 1.
constexpr int64_t kNoAxis = -1;

/// If `value` is a transpose, or a reshape that only adds and drops axes of
/// extent 1: its input. Each of `axes` then becomes the input's.
Value matchMove(Value value, MutableArrayRef<int64_t> axes);
/// For `axes` of `result`, those of an `operand` that is broadcast to it.
SmallVector<int64_t> getOperandAxes(Value result, Value operand,
                                    ArrayRef<int64_t> axes);

/// Merges a reshape that puts back the axes of a reduction into it. The reshape
/// must be known to keep each dynamic extent.
LogicalResult mergeIntoReduce(ReshapeOp op, RewriterBase &rewriter);

/// Has a product of two tensors that are made from codes multiply the codes. It
/// leaves dead ops behind, and so is no pattern.
void raiseQuantizedProduct(Operation *op);

/// For each dynamic axis of a result, what its extent is computed as.
using Extents = DenseMap<std::pair<Value, int64_t>, Value>;
/// Whether two axes are known to have one extent.
bool haveSameExtent(const Extents &extents, std::pair<Value, int64_t> a,
                    std::pair<Value, int64_t> b);
/// Does what `--rlx-resolve-extents` does. It first lets `inspect` see the
/// extents, which must erase no op.
void resolveExtents(func::FuncOp function,
                    function_ref<void(const Extents &)> inspect = nullptr);

/// Has an attention to a cache that was just updated read only what is there.
void raiseCaches(func::FuncOp function);

void populateActivationRaisingPatterns(RewritePatternSet &patterns);
void populateAttentionRaisingPatterns(RewritePatternSet &patterns);
void populateCastRaisingPatterns(RewritePatternSet &patterns);
/// These come last, since the others know contractions only of one type.
void populateAccumulatorRaisingPatterns(RewritePatternSet &patterns);
void populateRotaryRaisingPatterns(RewritePatternSet &patterns);
void populateNormalizationRaisingPatterns(RewritePatternSet &patterns);

} // namespace mlir::rlx

#endif // RLX_LIB_DIALECT_RLX_TRANSFORMS_RAISEPATTERNS_H
