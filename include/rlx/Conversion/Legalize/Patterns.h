#ifndef RLX_CONVERSION_LEGALIZE_PATTERNS_H
#define RLX_CONVERSION_LEGALIZE_PATTERNS_H

// Rules know nothing of targets. A decomposition defines an op in simpler ones,
// so that using them over and over ends at the primitives. An alternative is
// another way to compute an op, which may lead in a circle.

#include "rlx/Dialect/RLX/Utils/Formula.h"

namespace mlir::rlx {

/// What a decomposition may cost. One that would cost more declines.
struct DecompositionLimits {
  /// The ops that one loop may be unrolled into.
  int64_t unrollBudget = 100000;
  /// The bytes of a tensor that is much larger than the op's own.
  int64_t memoryBudget = int64_t{1} << 30;
  bool allowsF64 = true;
  /// Whether a look-up may multiply the whole table, which must then be finite.
  bool assumesFinite = true;
};

using Decomposition =
    std::function<LogicalResult(Operation *, PatternRewriter &)>;

/// Diagnostics call the pattern `name`, which must outlive it.
void addDecomposition(RewritePatternSet &patterns, StringRef opName,
                      StringRef name, Decomposition rule,
                      PatternBenefit benefit = 1);

template <typename OpT>
void addDecomposition(RewritePatternSet &patterns, StringRef name,
                      LogicalResult (*rule)(OpT, PatternRewriter &),
                      PatternBenefit benefit = 1) {
  addDecomposition(
      patterns, OpT::getOperationName(), name,
      [rule](Operation *op, PatternRewriter &rewriter) {
        return rule(cast<OpT>(op), rewriter);
      },
      benefit);
}

/// Wraps a rule that is written as a `Formula`, and is also given `extras`.
template <typename OpT, typename... Extras>
Decomposition bindFormula(LogicalResult (*rule)(OpT, Formula &, Extras...),
                          Extras... extras) {
  return [=](Operation *op, PatternRewriter &rewriter) {
    Formula formula(rewriter, op);
    return rule(cast<OpT>(op), formula, extras...);
  };
}

template <typename OpT, typename... Extras>
void addFormula(RewritePatternSet &patterns, StringRef name,
                LogicalResult (*rule)(OpT, Formula &, Extras...),
                Extras... extras) {
  addDecomposition(patterns, OpT::getOperationName(), name,
                   bindFormula(rule, extras...));
}

/// Has `populateDecompositions` call `populate` too. This is for a plugin to
/// call as it is loaded; it is not thread-safe.
void registerDecompositions(void (*populate)(RewritePatternSet &));

/// Adds the decompositions of all ops but `rlx.custom`.
void populateDecompositions(RewritePatternSet &patterns,
                            DecompositionLimits limits = {});

/// Adds the alternatives. Only a driver that looks ahead can use them.
void populateAlternatives(RewritePatternSet &patterns,
                          DecompositionLimits limits);

/// Adds the rules that cast the factors of a contraction to its accumulator.
void populateAccumulatorCasts(RewritePatternSet &patterns,
                              PatternBenefit benefit);

/// Adds rules that win over the decompositions: they are faster, but need rarer
/// ops.
void populateBackEndDecompositions(RewritePatternSet &patterns);
/// Rewrites to `eigh` and to short Fourier transforms, for a back end that has
/// routines for those.
void populateRoutineDecompositions(RewritePatternSet &patterns,
                                   DecompositionLimits limits);

/// Whether it is what those leave of a sort: of one `i64` tensor's last axis.
bool isPlainSort(SortOp op);
/// Whether those first give it `f32` to combine its updates in.
bool needsWiderSums(ScatterOp op);

} // namespace mlir::rlx

#endif // RLX_CONVERSION_LEGALIZE_PATTERNS_H
