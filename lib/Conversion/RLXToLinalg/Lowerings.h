#ifndef RLX_LIB_CONVERSION_RLXTOLINALG_LOWERINGS_H
#define RLX_LIB_CONVERSION_RLXTOLINALG_LOWERINGS_H

// The rules of each family of ops.

#include "rlx/Conversion/RLXToLinalg/LinalgBuilder.h"

namespace mlir::rlx {

void populateAttentionLowerings(RewritePatternSet &patterns,
                                const TypeConverter &converter, bool widens);
PopulateLowerings populateBlockLowerings, populateContractionLowerings,
    populateCustomLowerings, populateElementwiseLowerings,
    populateIndexingLowerings, populateIntegerCodeLowerings,
    populateMovementLowerings, populateReductionLowerings,
    populateRoutineLowerings, populateSourceLowerings, populateWindowLowerings;

/// `x`, where `tensor` only widens the floats of `x`. Else `tensor`.
LoweredTensor findNarrow(const LoweredTensor &tensor);

/// The sums of products for a padded `image`. Both have their channels last.
LoweredTensor convolveCodes(QuantizedConvOp op, LinalgBuilder &b,
                            const LoweredTensor &image);

} // namespace mlir::rlx

#endif // RLX_LIB_CONVERSION_RLXTOLINALG_LOWERINGS_H
