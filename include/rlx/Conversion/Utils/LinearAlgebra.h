#ifndef RLX_CONVERSION_UTILS_LINEARALGEBRA_H
#define RLX_CONVERSION_UTILS_LINEARALGEBRA_H

#include "rlx/Dialect/RLX/Utils/ComplexTerm.h"

namespace mlir::rlx {

struct TriangularSystem {
  bool isLeft, isLower, isTransposed, hasUnitDiagonal;
};

// For a real operand `im` is absent.

ComplexTerm factorCholesky(Formula &b, bool isLower, ComplexTerm a);
ComplexTerm solveTriangular(Formula &b, TriangularSystem system, ComplexTerm a,
                            ComplexTerm x);

/// LAPACK's status for the factors of `rlx.lu`: the first pivot that is 0,
/// counted from 1, or else 0.
Term findZeroPivot(Formula &b, Term factors);
/// The order of `count` rows, once each in turn has been swapped with its
/// pivot.
Term applyPivots(Formula &b, Term pivots, Index count);

} // namespace mlir::rlx

#endif // RLX_CONVERSION_UTILS_LINEARALGEBRA_H
