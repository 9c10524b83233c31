#include "LinearAlgebra.h"
#include "rlx/Conversion/Utils/Fourier.h"

using namespace mlir;
using namespace mlir::rlx;
namespace hlo = mlir::rlx::stablehlo;

ComplexTerm rlx::computeFFT(Importer &b, hlo::FftOp op, ComplexTerm x) {
  using enum hlo::FftType;
  hlo::FftType type = op.getFftType();
  ArrayRef<int64_t> lengths = op.getFftLength();
  auto axes = llvm::to_vector(llvm::seq<int64_t>(-std::ssize(lengths), 0));
  // The operand's type may leave the extents dynamic.
  Shape extents(lengths);
  if (type == IRFFT && lengths.back() != 0)
    extents.back() = lengths.back() / 2 + 1;
  x = x.map([&](Term part) {
    return part ? part.reshapeLast(std::ssize(lengths), extents) : part;
  });
  if (type == RFFT)
    return buildRFFT(b, x.re, axes);
  if (type == IRFFT)
    return {buildIRFFT(b, x, axes, lengths.back()), {}};
  return buildFFT(b, x, axes, type == IFFT);
}

ComplexTerm rlx::computeCholesky(Importer &b, hlo::CholeskyOp op,
                                 ComplexTerm a) {
  return factorCholesky(b, op.getLower(), a);
}

ComplexTerm rlx::computeTriangularSolve(Importer &b, hlo::TriangularSolveOp op,
                                        ComplexTerm a, ComplexTerm rhs) {
  if (a.im && op.getTransposeA() == hlo::Transpose::ADJOINT)
    a = conj(a);
  return solveTriangular(b,
                         {op.getLeftSide(), op.getLower(),
                          op.getTransposeA() != hlo::Transpose::NO_TRANSPOSE,
                          op.getUnitDiagonal()},
                         a, rhs);
}

static LogicalResult importCholesky(hlo::CholeskyOp op, Importer &b) {
  return b.finishAs(computeCholesky(b, op, {b.term(op.getA()), {}}).re);
}

static LogicalResult importTriangularSolve(hlo::TriangularSolveOp op,
                                           Importer &b) {
  return b.finishAs(computeTriangularSolve(b, op, {b.term(op.getA()), {}},
                                           {b.term(op.getB()), {}})
                        .re);
}

void rlx::populateLinearAlgebraImports(RewritePatternSet &patterns) {
  addImport(patterns, importCholesky);
  addImport(patterns, importTriangularSolve);
}
