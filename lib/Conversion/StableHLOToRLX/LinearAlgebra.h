#ifndef RLX_LIB_CONVERSION_STABLEHLOTORLX_LINEARALGEBRA_H
#define RLX_LIB_CONVERSION_STABLEHLOTORLX_LINEARALGEBRA_H

#include "Importer.h"

#include "rlx/Conversion/Utils/LinearAlgebra.h"

namespace mlir::rlx {

// The ops that may be on complex numbers. For a real operand `im` is absent.

ComplexTerm computeFFT(Importer &b, stablehlo::FftOp op, ComplexTerm x);
ComplexTerm computeCholesky(Importer &b, stablehlo::CholeskyOp op,
                            ComplexTerm a);
ComplexTerm computeTriangularSolve(Importer &b, stablehlo::TriangularSolveOp op,
                                   ComplexTerm a, ComplexTerm rhs);

} // namespace mlir::rlx

#endif // RLX_LIB_CONVERSION_STABLEHLOTORLX_LINEARALGEBRA_H
