#include "Rules.h"

using namespace mlir;
using namespace mlir::rlx;

/// The row less the column, of each element of a matrix like `x`.
static Term belowDiagonal(Pullback &p, Term x) {
  return p.range(x.extent(-2)).unsqueeze(1) - p.range(x.extent(-1));
}

/// The gradient of a lower triangle that stands for a symmetric matrix.
static Term foldOntoLower(Pullback &p, Term g) {
  Term below = belowDiagonal(p, g);
  return where(below > 0, g + g.transposed(), where(equal(below, 0), g, 0));
}

static Term solve(Pullback &p, Term a, Term b, bool isUpper,
                  bool isUnit = false) {
  return p.term(
      TriangularSolveOp::create(p, Value(a), Value(b), isUpper, isUnit));
}

static void pullBackCholesky(CholeskyOp op, Pullback &p) {
  Term upper = p(op).transposed(), below = belowDiagonal(p, upper);
  Term inner = matmul(upper, where(below >= 0, p(p.of(op)), 0));
  inner = where(below > 0, inner, where(equal(below, 0), 0.5 * inner, 0));
  Term half = solve(p, upper, inner, /*isUpper=*/true);
  p.add(op.getInput(),
        foldOntoLower(p, solve(p, upper, half.transposed(), true)));
}

static void pullBackTriangularSolve(TriangularSolveOp op, Pullback &p) {
  Term a = p(op.getA());
  Term db = solve(p, a.transposed(), p(p.of(op)), !op.getUpper(),
                  op.getUnitDiagonal());
  Term inside = op.getUpper() ? -belowDiagonal(p, a) : belowDiagonal(p, a);
  p.add(op.getB(), db);
  p.add(op.getA(), where(inside >= (op.getUnitDiagonal() ? 1 : 0),
                         -matmul(db, p(op).transposed()), 0));
}

/// `inner` in the basis of the columns of `left` and of `right`.
static Term sandwich(Term left, Term inner, Term right) {
  return matmul(matmul(left, inner), right.transposed());
}

/// `values` on the diagonal, and `rest` off it.
static Term withDiagonal(Pullback &p, Term values, Term rest) {
  Term index = p.range(values.extent(-1));
  return where(equal(index.unsqueeze(1), index), values.unsqueeze(-1), rest);
}

static void pullBackEigh(EighOp op, Pullback &p) {
  Term w = p(op.getValues()), v = p(op.getVectors()), rest = 0;
  if (p.has(op.getVectors()))
    rest = matmul(v.transposed(), p(p.of(op.getVectors()))) /
           (w.unsqueeze(-2) - w.unsqueeze(-1));
  p.add(op.getInput(),
        foldOntoLower(
            p, sandwich(v, withDiagonal(p, p(p.of(op.getValues())), rest), v)));
}

static LogicalResult pullBackSVD(SVDOp op, Pullback &p) {
  Term s = p(op.getS());
  Index k = s.extent(-1);
  Term u = p(op.getU()), v = p(op.getVh()).transposed();
  if (op.getFullMatrices() && !u.extent(-1).isSameAs(v.extent(-1)) &&
      (p.has(op.getU()) || p.has(op.getVh())))
    return p.refuse("the vectors that `full_matrices` adds are arbitrary");
  u = u.narrow(-1, 0, k);
  v = v.narrow(-1, 0, k);
  Term ds = p(p.of(op.getS()));
  if (!p.has(op.getU()) && !p.has(op.getVh())) {
    p.add(op.getInput(), matmul(u * ds.unsqueeze(-2), v.transposed()));
    return success();
  }
  Term du = p(p.of(op.getU())), dv = p(p.of(op.getVh())).transposed();
  Term byRow = s.unsqueeze(-1), byColumn = s.unsqueeze(-2);
  Term onU = matmul(u.transposed(), du), onV = matmul(v.transposed(), dv);
  Term rest =
      ((onU - onU.transposed()) * byColumn + byRow * (onV - onV.transposed())) /
      ((byColumn - byRow) * (byColumn + byRow));
  Term g = sandwich(u, withDiagonal(p, ds, rest), v);
  // What lies outside the span of the longer vectors.
  if (!u.extent(-2).isSameAs(k))
    g = g + matmul((du - matmul(u, onU)) / byColumn, v.transposed());
  if (!v.extent(-2).isSameAs(k))
    g = g + matmul(u, ((dv - matmul(v, onV)) / byColumn).transposed());
  p.add(op.getInput(), g);
  return success();
}

/// Daleckii and Krein's formula. A divided difference becomes the derivative as
/// two eigenvalues meet, and nothing cancels on the way there.
template <typename OpT>
static void pullBackSpectral(OpT op, Pullback &p) {
  auto symmetrize = [](Term x) { return 0.5 * (x + x.transposed()); };
  auto parts = EighOp::create(p, Value(symmetrize(p(op.getInput()))));
  Term w = p.term(parts.getValues()), v = p.term(parts.getVectors());
  Term low = min(w.unsqueeze(-1), w.unsqueeze(-2)),
       high = max(w.unsqueeze(-1), w.unsqueeze(-2));
  double eps = op.getEpsAttr().getValueAsDouble();
  Term base = max(low, eps), rise = max(high, eps) - base, slope = 1;
  if constexpr (std::is_same_v<OpT, LogEigOp>) {
    rise = log1p(rise / base);
    slope = 1 / base;
  }
  Term ratio = where(equal(low, high),
                     where(low > eps, slope, p.term(p.scalarLike(w, 0))),
                     rise / (high - low));
  Term inBasis =
      sandwich(v.transposed(), symmetrize(p(p.of(op))), v.transposed());
  p.add(op.getInput(), sandwich(v, ratio * inBasis, v));
}

static void pullBackFFT(FFTOp op, Pullback &p) {
  auto adjoint =
      FFTOp::create(p, Value(p.of(op.getResultReal())),
                    Value(p.of(op.getResultImag())), !op.getInverse());
  auto length =
      static_cast<double>(getTensorType(op.getReal()).getShape().back());
  for (auto [x, g] : llvm::zip_equal(op->getOperands(), adjoint->getResults()))
    p.add(x, op.getInverse() ? p(g) / length : p(g) * length);
}

void rlx::addLinearAlgebraGradients(MLIRContext &context) {
  addGradients<pullBackCholesky, pullBackEigh, pullBackFFT,
               pullBackSpectral<LogEigOp>, pullBackSpectral<ReEigOp>,
               pullBackSVD, pullBackTriangularSolve>(context);
}
