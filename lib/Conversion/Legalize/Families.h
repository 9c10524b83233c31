#ifndef RLX_LIB_CONVERSION_LEGALIZE_FAMILIES_H
#define RLX_LIB_CONVERSION_LEGALIZE_FAMILIES_H

#include "rlx/Conversion/Legalize/Patterns.h"

#include <numbers>

namespace mlir::rlx {

using PopulateFamily = void(RewritePatternSet &, DecompositionLimits);
PopulateFamily populateActivationDecompositions,
    populateAttentionDecompositions, populateCollectiveDecompositions,
    populateContractionDecompositions, populateControlFlowDecompositions,
    populateDeltaNetDecompositions, populateElementwiseDecompositions,
    populateFactorizationDecompositions, populateFourierDecompositions,
    populateIndexingDecompositions, populateIntegerCodeDecompositions,
    populateLossDecompositions, populateMovementDecompositions,
    populateNormalizationDecompositions, populateQuantizationDecompositions,
    populateReductionDecompositions, populateRotaryDecompositions,
    populateSortDecompositions, populateSourceDecompositions,
    populateSpectralDecompositions, populateSplatDecompositions,
    populateWindowDecompositions;

void populateBackEndReductions(RewritePatternSet &patterns);
void populateBackEndScatters(RewritePatternSet &patterns);
void populateBackEndSorts(RewritePatternSet &patterns);
void populateBackEndWindows(RewritePatternSet &patterns);

PopulateFamily populateArithmeticAlternatives, populateAttentionAlternatives,
    populateIndexingAlternatives, populateIntegerCodeAlternatives,
    populateMovementAlternatives, populateReductionAlternatives,
    populateWindowAlternatives;

/// The benefit of a rule that is less exact than the op's others. It is chosen
/// only where they do not end in legal ops.
constexpr unsigned kLastResort = 0;

template <typename OpT, typename... Extras>
void addLastResort(RewritePatternSet &patterns, StringRef name,
                   LogicalResult (*rule)(OpT, Formula &, Extras...),
                   Extras... extras) {
  addDecomposition(patterns, OpT::getOperationName(), name,
                   bindFormula(rule, extras...), kLastResort);
}

/// `gelu_approx` has `tanh(kGeluScale * (x + kGeluCubic * x^3))`.
constexpr double kGeluScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi,
                 kGeluCubic = 0.044715;

/// Whether no element of `x` is below +0, by how it is computed.
bool isNonNegative(Value x);

/// The reciprocal of the largest magnitude along `axis` of `x`, or of `least`
/// if that is larger. Sums of `f16` overflow unless they are scaled by this.
Term getUnitScale(Term x, int64_t axis, double least);

/// Replaces an op whose results are all empty because its first is.
LogicalResult defineIfEmpty(Operation *op, Formula &f);

/// Declines if a tensor of `shape` and `elementType`, which the reason calls
/// `what`, is over the memory budget. Dynamic extents count as 1.
LogicalResult checkMemory(Formula &f, DecompositionLimits limits,
                          ArrayRef<Index> shape, Type elementType,
                          StringRef what);

void populateBackEndSpectra(RewritePatternSet &patterns);
void populateBackEndTransforms(RewritePatternSet &patterns,
                               DecompositionLimits limits);

} // namespace mlir::rlx

#endif // RLX_LIB_CONVERSION_LEGALIZE_FAMILIES_H
