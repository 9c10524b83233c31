#ifndef RLX_DIALECT_RLX_TRANSFORMS_AUTODIFF_H
#define RLX_DIALECT_RLX_TRANSFORMS_AUTODIFF_H

// Reverse-mode differentiation.

#include "rlx/Dialect/RLX/Utils/Formula.h"

#include "mlir/Rewrite/FrozenRewritePatternSet.h"

namespace mlir::rlx {

class Pullback;
class Tape;

/// Gives the rlx ops their `GradientOpInterface`.
void registerGradients(DialectRegistry &registry);

/// Builds the gradients of the scalar `loss` at the insertion point of
/// `builder`, which follows it in its block. Each of `inputs` is defined before
/// the ops that are differentiated. A failure is reported as a diagnostic.
///
/// A loop that has to save its states is built again. The old one is left
/// without uses, and is added to `superseded`.
FailureOr<SmallVector<Value>>
differentiate(OpBuilder &builder, Value loss, ValueRange inputs,
              const FrozenRewritePatternSet &decompositions,
              SmallVectorImpl<Operation *> &superseded);

/// The builder that a rule gets for one op.
class Pullback : public Formula {
public:
  Pullback(Tape &tape, PatternRewriter &rewriter, Operation *op)
      : Formula(rewriter, op), tape(tape) {}

  /// Whether a result matters to the loss.
  bool has(Value result) const;
  /// Its gradient, which is zeros if it has none.
  Term of(Value result);
  /// Whether `value`, which may be null, is of floats that depend on an input.
  bool wants(Value value) const;
  /// Whether it is of integers that hold the bits of such floats.
  bool hasHiddenFloats(Value value) const;

  /// Adds to the gradient of `value`, if that is wanted. It casts `gradient`,
  /// and sums it over the axes that `value` lacks or has only once.
  void add(Value value, Term gradient);
  void add(Value value, Value gradient) { add(value, term(gradient)); }
  /// Likewise, to just the part from `start` on along `axis`.
  void addPart(Value value, int64_t axis, Index start, Term gradient);

  /// Differentiates the op as if it were the ops that `build` makes.
  LogicalResult through(function_ref<Terms()> build);
  LogicalResult throughDecomposition();

  /// In a region of its own, runs `build` and pulls `gradients` back from what
  /// it gives. The gradients of `inputs` start as `starts`, and are returned. A
  /// null term is zero.
  FailureOr<Terms> nested(ArrayRef<Term> inputs, ArrayRef<Term> starts,
                          ArrayRef<Term> gradients,
                          function_ref<Terms()> build);
  /// For a block that the rule has built.
  void eraseDeadOps(Block &block);
  /// Replaces the op's uses, which must then have been pulled back.
  void supersede(ArrayRef<Term> results);

  /// Builds an `OpT` with those of the op's attributes that it has too.
  template <typename OpT>
  OpT createLike(ArrayRef<Value> operands, ArrayRef<NamedAttribute> more = {}) {
    SmallVector<NamedAttribute> attributes(more);
    for (StringRef name : OpT::getAttributeNames())
      if (Attribute value = op->getAttr(name);
          value && name != "operandSegmentSizes")
        attributes.emplace_back(name, value);
    return OpT::create(
        *this,
        llvm::filter_to_vector(operands, [](Value x) { return bool(x); }),
        attributes);
  }

  LogicalResult refuse(const Twine &reason);

private:
  Tape &tape;
};

} // namespace mlir::rlx

#include "rlx/Dialect/RLX/Transforms/GradientInterface.h.inc"

#endif // RLX_DIALECT_RLX_TRANSFORMS_AUTODIFF_H
