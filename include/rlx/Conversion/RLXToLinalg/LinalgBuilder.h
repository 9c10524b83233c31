#ifndef RLX_CONVERSION_RLXTOLINALG_LINALGBUILDER_H
#define RLX_CONVERSION_RLXTOLINALG_LINALGBUILDER_H

// What a rule that lowers an rlx op to linalg is written with. A back end may
// add rules of its own.

#include "rlx/Dialect/Exec/Exec.h"
#include "rlx/Dialect/RLX/IR/RLX.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::rlx {

Type getSignless(Type elementType);
/// Signless, and without the axes of extent 1.
RankedTensorType getLoweredType(RankedTensorType type);

/// A tensor of the rlx program, as it is in the lowered one.
struct LoweredTensor {
  /// The entries of `perAxis` for the axes that `value` still has.
  template <typename T>
  SmallVector<T> squeeze(ArrayRef<T> perAxis) const {
    SmallVector<T> kept;
    for (auto [entry, extent] : llvm::zip_equal(perAxis, type.getShape()))
      if (extent != 1)
        kept.push_back(entry);
    return kept;
  }

  Value value;
  /// Its type in the rlx program.
  RankedTensorType type;
};

/// A tensor as a view of another, from which it is transposed or broadcast.
struct PermutedTensor {
  LoweredTensor source;
  /// For each axis that of the source, or -1 if it is the same all along.
  SmallVector<int64_t> axes;
};

/// A `linalg.generic`, described with the axes that the rlx program has.
struct LoopNest {
  struct Input {
    LoweredTensor tensor;
    /// The loop that runs along each axis.
    SmallVector<int64_t> loops;
    /// In place of `loops`: each axis's position, as a linear function of them.
    SmallVector<AffineExpr> positions = {};
  };

  /// Parallel loops over `shape`, which is also the result's.
  LoopNest(ArrayRef<Index> shape, Type elementType);

  /// Reads `tensor` along the last loops, as broadcasting does.
  LoopNest &read(LoweredTensor tensor);
  LoopNest &read(LoweredTensor tensor, ArrayRef<int64_t> loops);

  Shape loopSizes;
  SmallVector<Input> inputs;
  /// The loop of each result axis. The other loops are reductions.
  SmallVector<int64_t> resultLoops;
  Type elementType;
  /// Where a reduction starts. The body then gets the running value last.
  TypedAttr init;
};

/// The builder that a rule gets for lowering one op.
class LinalgBuilder : public ImplicitLocOpBuilder {
public:
  LinalgBuilder(ConversionPatternRewriter &rewriter, Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), rewriter), rewriter(rewriter),
        op(op) {}

  /// The lowered form of one of the op's operands.
  LoweredTensor get(Value operand);
  Shape shapeOf(const LoweredTensor &tensor);
  /// The shape of the op's first result.
  Shape getResultShape() { return rlx::getResultShape(*this, op); }
  /// Parallel loops over the op's first result.
  LoopNest getResultLoops();

  /// Builds `nest`. `body` computes one element from those of the inputs.
  LoweredTensor build(const LoopNest &nest,
                      function_ref<Value(ValueRange)> body);
  /// Within a body: the position of a loop.
  Index getPosition(int64_t loop);
  /// Within a body: any one element of a tensor.
  Value extract(const LoweredTensor &tensor, ArrayRef<Index> position);

  /// Sums the products of two inputs along the one loop that follows those of
  /// `shape`, which is the result's.
  LoweredTensor contract(ArrayRef<Index> shape, const LoopNest::Input &lhs,
                         const LoopNest::Input &rhs);
  /// Likewise for the two inputs of `nest`, along all of its reduction loops.
  /// Integers are summed in the type of its result.
  LoweredTensor contract(LoopNest nest);
  /// Combines the elements of `input` along `axes`, and drops those.
  LoweredTensor reduce(ReduceKind kind, const LoweredTensor &input,
                       ArrayRef<int64_t> axes);

  LoweredTensor cast(const LoweredTensor &tensor, Type elementType);
  LoweredTensor reshape(const LoweredTensor &tensor, ArrayRef<Index> shape);
  /// Reshapes lowered values, whose axes of extent 1 are all taken literally.
  Value reshape(Value tensor, ArrayRef<Index> shape);
  LoweredTensor slice(const LoweredTensor &tensor, ArrayRef<Index> offsets,
                      ArrayRef<Index> sizes, int64_t axis, int64_t step);
  LoweredTensor insert(const LoweredTensor &piece, const LoweredTensor &into,
                       ArrayRef<Index> offsets);
  LoweredTensor empty(ArrayRef<Index> shape, Type elementType);
  /// Looks through the transposes that made `tensor`, and perhaps broadcasts.
  PermutedTensor findSource(const LoweredTensor &tensor,
                            bool skipsBroadcasts = false);
  /// Copies nothing if that undoes another transpose.
  LoweredTensor transpose(const LoweredTensor &tensor, ArrayRef<int64_t> perm);
  LoweredTensor pad(const LoweredTensor &tensor, ArrayRef<int64_t> low,
                    ArrayRef<int64_t> high, TypedAttr value);
  /// `fill` makes a piece of the border, given its shape.
  LoweredTensor pad(const LoweredTensor &tensor, ArrayRef<int64_t> low,
                    ArrayRef<int64_t> high,
                    function_ref<LoweredTensor(ArrayRef<Index>)> fill);

  /// Replaces the op.
  void finish(ArrayRef<LoweredTensor> results);
  void finish(Value scalar) { rewriter.replaceOp(op, scalar); }

private:
  Value conform(Value tensor, RankedTensorType type);

  ConversionPatternRewriter &rewriter;
  Operation *op;
  /// For the nest being built: each loop's dimension, or -1 if it is dropped.
  SmallVector<int64_t> loopDims;
};

/// The pattern for one rule.
class Lowering final : public ConversionPattern {
public:
  using Rule = std::function<void(Operation *, LinalgBuilder &)>;
  using Condition = std::function<bool(Operation *)>;

  Lowering(const TypeConverter &converter, MLIRContext *context,
           StringRef opName, PatternBenefit benefit, Rule rule,
           Condition applies, StringRef kind)
      : ConversionPattern(converter, opName, benefit, context),
        applies(std::move(applies)), kind(kind), rule(std::move(rule)) {}

  LogicalResult
  matchAndRewrite(Operation *op, ArrayRef<Value>,
                  ConversionPatternRewriter &rewriter) const override;

  const Condition applies;
  const StringRef kind;

private:
  Rule rule;
};

/// An op is decomposed unless a rule for it applies, and the back end has the
/// kind of kernel that this rule needs.
template <typename OpT>
struct LoweringOptions {
  /// Null if it always does.
  bool (*applies)(OpT) = nullptr;
  /// Empty if the rule builds only linalg.
  StringRef kind;
  PatternBenefit benefit = 1;
};

/// Adds a pattern that lowers `OpT` by `rule`.
template <typename OpT>
void addLowering(RewritePatternSet &patterns, const TypeConverter &converter,
                 void (*rule)(OpT, LinalgBuilder &),
                 LoweringOptions<OpT> options = {}) {
  patterns.add<Lowering>(
      converter, patterns.getContext(), OpT::getOperationName(),
      options.benefit,
      [rule](Operation *op, LinalgBuilder &b) { rule(cast<OpT>(op), b); },
      [applies = options.applies](Operation *op) {
        return !applies || applies(cast<OpT>(op));
      },
      options.kind);
}

using PopulateLowerings = void(RewritePatternSet &, const TypeConverter &);

/// For a back end with routines: those that are faster than the usual lowering.
PopulateLowerings populateOptionalRoutineLowerings;

/// Does what `--convert-rlx-to-linalg` does, also with the rules of `populate`.
LogicalResult lowerToLinalg(func::FuncOp function, bool widensAttention,
                            PopulateLowerings *populate = nullptr);

} // namespace mlir::rlx

#endif // RLX_CONVERSION_RLXTOLINALG_LINALGBUILDER_H
