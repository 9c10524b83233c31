#include "rlx/Conversion/Utils/LinearAlgebra.h"

using namespace mlir;
using namespace mlir::rlx;

static ComplexTerm transposed(ComplexTerm a) {
  return {a.re.transposed(), a.im ? a.im.transposed() : Term()};
}

/// Interleaves the rows of the two parts.
static Term toRows(ComplexTerm a) {
  return stack({a.re, a.im}, -2)
      .reshapeLast(3, {a.re.extent(-2) * 2, a.re.extent(-1)});
}

static ComplexTerm fromRows(Term a, Index rows) {
  a = a.reshapeLast(2, {rows, 2, a.extent(-1)});
  return {a.at(-2, 0), a.at(-2, 1)};
}

/// The real matrix that does to `toRows(x)` what `a` does to `x`. With a real
/// diagonal it is as triangular as `a` is.
static Term embed(ComplexTerm a) {
  Index n = a.re.extent(-1) * 2;
  return stack({toRows(a), toRows({-a.im, a.re})}, -1).reshapeLast(3, {n, n});
}

static Term isDiagonal(Formula &b, Index n) {
  return equal(b.range(n).unsqueeze(1), b.range(n));
}

ComplexTerm rlx::factorCholesky(Formula &b, bool isLower, ComplexTerm a) {
  auto orient = [&](ComplexTerm x) { return isLower ? x : transposed(x); };
  a = orient(a);
  if (!a.im)
    return orient({b.term(CholeskyOp::create(b, a.re)), {}});
  Index n = a.re.extent(-1);
  Term l = b.term(
      CholeskyOp::create(b, embed({a.re, where(isDiagonal(b, n), 0, a.im)})));
  return orient(fromRows(l.reshapeLast(1, {n, 2}).at(-1, 0), n));
}

ComplexTerm rlx::solveTriangular(Formula &b, TriangularSystem system,
                                 ComplexTerm a, ComplexTerm x) {
  // `x @ a = b` is `transpose(a) @ transpose(x) = transpose(b)`.
  bool flips = system.isTransposed == system.isLeft,
       isUpper = system.isLower == flips;
  auto orient = [&](ComplexTerm y) {
    return system.isLeft ? y : transposed(y);
  };
  a = flips ? transposed(a) : a;
  x = orient(x);
  if (!a.im)
    return orient({b.term(TriangularSolveOp::create(b, a.re, x.re, isUpper,
                                                    system.hasUnitDiagonal)),
                   {}});

  Index n = a.re.extent(-1);
  Term onDiagonal = isDiagonal(b, n);
  if (!system.hasUnitDiagonal) {
    ComplexTerm pivots = a.map([&](Term part) {
      return where(onDiagonal, part, 0).reduceKeeping(ReduceKind::Sum, -1);
    });
    a = a / pivots;
    x = x / pivots;
  }
  Value solution =
      TriangularSolveOp::create(b, embed({a.re, where(onDiagonal, 0, a.im)}),
                                toRows(x), isUpper, /*unit_diagonal=*/true);
  return orient(fromRows(b.term(solution), n));
}

Term rlx::findZeroPivot(Formula &b, Term factors) {
  Term rows = b.range(factors.extent(-2)).unsqueeze(1),
       none = b.number(factors.extent(-2));
  Term first =
      where(equal(rows, b.range(factors.extent(-1))) & equal(factors, 0), rows,
            none)
          .reduce(ReduceKind::Min, {-2, -1});
  return where(first < none, first + 1, 0);
}

Term rlx::applyPivots(Formula &b, Term pivots, Index count) {
  Term rows = b.range(count);
  Shape shape = pivots.shape();
  Index swaps = std::exchange(shape.back(), count);
  auto swap = [&](ArrayRef<Term> order, ArrayRef<Term> step) {
    Term other = step[1].unsqueeze(-1);
    return Terms{order[0].takeAlongLast(
        where(equal(rows, step[0]), other,
              where(equal(rows, other), step[0], rows)))};
  };
  Term others = pivots.cast(rows.getElementType()).moveAxis(-1, 0);
  return b.scan(rows.expand(shape), {b.range(swaps), others}, swaps, false,
                swap)[0];
}
