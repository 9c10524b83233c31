// `torch.linalg`. A status is LAPACK's, which is 0 unless a matrix has failed,
// and pivots count from 1.

#include "Rules.h"

#include "rlx/Conversion/Utils/LinearAlgebra.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

using Matrices = Ranked<2>;

static Shape getBatch(Term a) {
  return Shape(ArrayRef<Index>(a.shape()).drop_back(2));
}

/// For each element, its column less its row.
static Term getOffsets(Call &b, Index rows, Index columns) {
  return b.range(columns) - b.range(rows).unsqueeze(1);
}
static Term getOffsets(Call &b, Term a) {
  return getOffsets(b, a.extent(-2), a.extent(-1));
}

static Term getDiagonal(Call &b, Term a) {
  return where(equal(getOffsets(b, a), 0), a, 0).sum(-1);
}

static Term getIdentity(Call &b, Term like) {
  return equal(getOffsets(b, like), 0)
      .cast(like.getElementType())
      .expand(like.shape());
}

/// Gives both the same batch.
static void broadcast(Call &b, Term &x, Term &y) {
  Type type = x.getElementType();
  Shape batch = b.broadcastShapes(
      {b.zeros(getBatch(x), type), b.zeros(getBatch(y), type)});
  for (Term *each : {&x, &y}) {
    Shape shape = batch;
    shape.append({each->extent(-2), each->extent(-1)});
    *each = each->expand(shape);
  }
}

static Term solve(Call &b, TriangularSystem system, Term a, Term x) {
  broadcast(b, a, x);
  return solveTriangular(b, system, {a, {}}, {x, {}}).re;
}

//===----------------------------------------------------------------------===//
// Cholesky's factors
//===----------------------------------------------------------------------===//

/// The order of the first leading minor of `a` that is not positive.
static Term findFailedMinor(Call &b, Term a) {
  Index n = a.extent(-1);
  if (n.is(0))
    return b.number(0);
  a = where(getOffsets(b, a) <= 0, a, a.transposed());
  auto eliminate = [&](ArrayRef<Term> state, ArrayRef<Term> step) {
    Term column = state[0].gather(step[0], a.rank() - 1),
         pivot = column.gather(step[0], a.rank() - 2);
    Term factors = column / pivot.unsqueeze(-1);
    return Terms{state[0] - column.unsqueeze(-1) * factors.unsqueeze(-2),
                 where(pivot > 0, state[1], min(state[1], step[0] + 1))};
  };
  return b.scan({a, b.number(n).expand(getBatch(a))}, b.range(n), n,
                {false, false}, eliminate)[1];
}

static Results cholesky(Call &b, Matrices input, bool isUpper,
                        bool checksErrors) {
  Term a = isUpper ? b(input).transposed() : b(input);
  Term l = factorCholesky(b, /*isLower=*/true, {a, {}}).re;
  Term hasFailed = isNaN(l).reduce(ReduceKind::Max, {-2, -1});
  if (checksErrors)
    b.assertAll(~hasFailed, "linalg.cholesky_ex: a matrix is not positive "
                            "definite");
  // The op tells only whether, so a failure is looked into afterwards.
  Term status =
      b.updateIf(hasFailed.flatten().reduce(ReduceKind::Max, 0),
                 hasFailed.cast(b.getI64Type()), [&] {
                   return Terms{where(hasFailed, findFailedMinor(b, a), 0)};
                 })[0];
  return {isUpper ? l.transposed() : l, status};
}

static Term solveCholesky(Call &b, Matrices x, Matrices factor, bool isUpper) {
  Term l = isUpper ? b(factor).transposed() : b(factor), y = b(x);
  for (bool isTransposed : {false, true})
    y = solve(b, {true, true, isTransposed, false}, l, y);
  return y;
}

//===----------------------------------------------------------------------===//
// Elimination
//===----------------------------------------------------------------------===//

namespace {
struct Factors {
  static Factors of(Call &b, Term a) {
    auto op = LUOp::create(b, b(a));
    return {b.term(op.getFactors()),
            b.term(op.getPivots()).cast(b.getI64Type()) + 1};
  }

  /// For each row of the factors, the row of the matrix that it comes from.
  Term getOrder(Call &b) const;
  /// 1 or -1, for an even or an odd number of swaps.
  Term getSign(Call &b) const;
  Term solve(Call &b, Term x, bool isLeft, bool isTransposed) const;
  Term getStatus(Call &b, bool checksErrors) const;

  Term lu, pivots;
};
} // namespace

Term Factors::getOrder(Call &b) const {
  return applyPivots(b, b.checkIndices(pivots - 1, lu.extent(-2)),
                     lu.extent(-2));
}

Term Factors::getSign(Call &b) const {
  Term swaps = (~equal(pivots, b.range(pivots.extent(-1)) + 1))
                   .cast(b.getI64Type())
                   .sum(-1);
  return (1 - (swaps & 1) * 2).cast(lu.getElementType());
}

Term Factors::solve(Call &b, Term x, bool isLeft, bool isTransposed) const {
  if (!isLeft)
    return solve(b, x.transposed(), /*isLeft=*/true, !isTransposed)
        .transposed();
  Term a = lu, order = getOrder(b);
  broadcast(b, a, x);
  auto reorder = [&](Term y, Term rows) {
    y = y.transposed();
    return y.takeAlongLast(rows.unsqueeze(-2).expand(y.shape())).transposed();
  };
  x = isTransposed ? x : reorder(x, order);
  for (bool isLower : {!isTransposed, isTransposed})
    x = ::solve(b, {true, isLower, isTransposed, isLower}, a, x);
  return isTransposed ? reorder(x, b.orderByRanks(order)) : x;
}

Term Factors::getStatus(Call &b, bool checksErrors) const {
  Term status = findZeroPivot(b, lu);
  if (checksErrors)
    b.assertAll(equal(status, 0), "linalg.lu_factor_ex: a matrix is singular");
  return status;
}

/// `P`, `L` and `U`.
static Results unpack(Call &b, const Factors &factors, bool unpacksData,
                      bool unpacksPivots) {
  Term lu = factors.lu, none = b.zeros(Index(0), lu.getElementType());
  Index m = lu.extent(-2), n = lu.extent(-1), k = min(m, n);
  Results results(3, none);
  if (unpacksPivots)
    results[0] =
        equal(b.range(m).unsqueeze(1), factors.getOrder(b).unsqueeze(-2));
  if (unpacksData) {
    Term offsets = getOffsets(b, m, k);
    results[1] = where(offsets < 0, lu.narrow(lu.rank() - 1, 0, k),
                       equal(offsets, 0).cast(lu.getElementType()));
    results[2] =
        where(getOffsets(b, k, n) >= 0, lu.narrow(lu.rank() - 2, 0, k), 0);
  }
  return results;
}

/// The factors that some ops also give are those of the matrix or of its
/// transpose, by its layout. Only PyTorch's gradients read them.
static Factors factorPrivately(Call &b, Term a, unsigned position) {
  b.require(!b.isUsed(position) && !b.isUsed(position + 1),
            "its factors for gradients are not supported");
  return Factors::of(b, a);
}

static Results solveGeneral(Call &b, Matrices a, Ranked<1> given, bool isLeft,
                            bool checksErrors) {
  // It is vectors if it has the shape of the matrices, less their last axis.
  bool areVectors = given.rank() == 1;
  if (given.rank() > 1 && given.rank() == a.rank() - 1) {
    Shape own = given.shape(), other = a.shape();
    other.pop_back();
    auto pairs = llvm::zip_equal(own, other);
    areVectors = llvm::all_of(pairs, [](auto pair) {
      return std::get<0>(pair).isSameAs(std::get<1>(pair));
    });
    if (!areVectors &&
        (!getDynamics(own).empty() || !getDynamics(other).empty()))
      return b.fail("the dynamic shapes do not tell vectors from matrices");
  }
  Factors factors = factorPrivately(b, a, 1);
  Term x = factors.solve(b, areVectors ? b(given).unsqueeze(-1) : b(given),
                         isLeft, /*isTransposed=*/false);
  return {areVectors ? x.at(-1, 0) : x, Datum(), Datum(),
          factors.getStatus(b, checksErrors)};
}

static void addElimination(Rules &rules) {
  auto factor = [](Call &b, Term a, bool pivots) {
    b.require(pivots, "elimination without pivoting is not supported");
    return Factors::of(b, a);
  };
  rules.add(
      "linalg_lu_factor_ex",
      [=](Call &b, Matrices a, bool pivots, bool checksErrors) -> Results {
        Factors factors = factor(b, a, pivots);
        return {factors.lu, factors.pivots, factors.getStatus(b, checksErrors)};
      });
  rules.add("linalg_lu", [=](Call &b, Matrices a, bool pivots) {
    return unpack(b, factor(b, a, pivots), /*unpacksData=*/true,
                  /*unpacksPivots=*/true);
  });
  rules.add("lu_unpack", [](Call &b, Matrices lu, Ranked<1> pivots,
                            bool unpacksData, bool unpacksPivots) {
    return unpack(b, {lu, pivots.cast(b.getI64Type())}, unpacksData,
                  unpacksPivots);
  });
  rules.add("linalg_lu_solve", [](Call &b, Matrices lu, Ranked<1> pivots,
                                  Matrices x, bool isLeft, bool isTransposed) {
    return Factors{b(lu), pivots.cast(b.getI64Type())}.solve(b, b(x), isLeft,
                                                             isTransposed);
  });
  rules.add("_linalg_solve_ex", solveGeneral);
  rules.add("linalg_inv_ex",
            [](Call &b, Matrices a, bool checksErrors) -> Results {
              Factors factors = Factors::of(b, a);
              return {factors.solve(b, getIdentity(b, factors.lu),
                                    /*isLeft=*/true, /*isTransposed=*/false),
                      factors.getStatus(b, checksErrors)};
            });
  rules.add("_linalg_det", [](Call &b, Matrices a) -> Results {
    Factors factors = factorPrivately(b, a, 1);
    Term size = getDiagonal(b, factors.lu).reduce(ReduceKind::Prod, -1);
    return {size * factors.getSign(b), Datum(), Datum()};
  });
  rules.add("_linalg_slogdet", [](Call &b, Matrices a) -> Results {
    Factors factors = factorPrivately(b, a, 2);
    Term pivots = getDiagonal(b, factors.lu);
    Term sign = pivots.apply(UnaryKind::Sign).reduce(ReduceKind::Prod, -1);
    return {sign * factors.getSign(b), log(abs(pivots)).sum(-1), Datum(),
            Datum()};
  });
}

//===----------------------------------------------------------------------===//
// Reflections and spectra
//===----------------------------------------------------------------------===//

/// The first `count` columns of the product of the reflections.
static Term multiplyOut(Call &b, Term vectors, Term taus, Index count) {
  int64_t last = vectors.rank() - 1;
  vectors = vectors.narrow(last, 0, taus.extent(-1)).padTo(last, count);
  return b.make<HouseholderProductOp>(vectors, taus);
}

static Results factorQR(Call &b, Matrices a, StringRef mode) {
  auto op = QROp::create(b, b(a));
  Term factors = b.term(op.getFactors()), taus = b.term(op.getTaus());
  Index count = mode == "complete" ? a.extent(-2) : taus.extent(-1);
  Term r = factors.narrow(a.rank() - 2, 0, count);
  return {mode == "r" ? b.zeros(Index(0), r.getElementType())
                      : multiplyOut(b, factors, taus, count),
          where(getOffsets(b, r) >= 0, r, 0)};
}

static Term invertLoosely(Call &b, Matrices input,
                          const std::optional<Operand> &absolute,
                          const std::optional<Operand> &relative,
                          bool isSymmetric) {
  Term a = b(input), left, values, right;
  if (isSymmetric) {
    auto op = EighOp::create(b, a);
    values = b.term(op.getValues());
    left = right = b.term(op.getVectors());
  } else {
    auto op = SVDOp::create(b, a, /*full_matrices=*/false);
    values = b.term(op.getS());
    left = b.term(op.getU());
    right = b.term(op.getVh()).transposed();
  }
  Type type = a.getElementType();
  Term least = absolute ? absolute->term.cast(type) : b.number(0, type);
  Term epsilon = b.number(max(a.extent(-2), a.extent(-1)), type) *
                 (type.isF64() ? 0x1p-52 : 0x1p-23);
  Term share =
      relative ? relative->term.cast(type) : where(least > 0, 0, epsilon);
  Term limit =
      max(least, share * abs(values).reduce(ReduceKind::Max, -1)).unsqueeze(-1);
  Term inverses = where(abs(values) > limit, 1 / values, 0);
  return matmul(right * inverses.unsqueeze(-2), left.transposed());
}

/// Taylor's series of the matrix over a power of two, squared as many times.
static Term exponentiate(Call &b, Matrices input) {
  Term a = b(input), one = getIdentity(b, a);
  Term norm = abs(a)
                  .reduceKeeping(ReduceKind::Sum, -2)
                  .reduceKeeping(ReduceKind::Max, -1);
  Term halvings =
      where((norm > 1) & (norm < HUGE_VAL), floor(log(norm) / std::log(2)), 0);
  a = a * combine(BinaryKind::Pow, 2, -halvings);
  Term sum = one;
  for (int k = a.getElementType().isF64() ? 24 : 14; k > 0; --k)
    sum = one + matmul(a, sum) / k;
  Term counts = halvings.cast(b.getI64Type());
  Index most =
      getScalarAsIndex(b, max(counts.flatten().reduce(ReduceKind::Max, 0), 0));
  return b.scan(sum, b.range(most), most, false,
                [&](ArrayRef<Term> x, ArrayRef<Term> step) {
                  return Terms{
                      where(step[0] < counts, matmul(x[0], x[0]), x[0])};
                })[0];
}

static void addOrthogonal(Rules &rules) {
  rules.add("geqrf", [](Call &b, Matrices a) -> Results {
    auto op = QROp::create(b, b(a));
    return {b.term(op.getFactors()), b.term(op.getTaus())};
  });
  rules.add("linalg_householder_product",
            [](Call &b, Matrices vectors, Ranked<1> taus) {
              return b.make<HouseholderProductOp>(b(vectors), b(taus));
            });
  rules.add("ormqr", [](Call &b, Matrices vectors, Ranked<1> taus, Matrices x,
                        bool isLeft, bool isTransposed) {
    Term q = multiplyOut(b, b(vectors), b(taus), vectors.extent(-2));
    q = isTransposed ? q.transposed() : q;
    return isLeft ? matmul(q, b(x)) : matmul(b(x), q);
  });
  rules.add("linalg_qr", factorQR);
  rules.add(
      "_linalg_eigh",
      [](Call &b, Matrices a, StringRef triangle, bool hasVectors) -> Results {
        auto op = EighOp::create(
            b, triangle.equals_insensitive("u") ? b(a).transposed() : b(a));
        return {b.term(op.getValues()),
                hasVectors ? b.term(op.getVectors())
                           : b.zeros(Index(0), b.getElementType())};
      });
  rules.add("_linalg_svd",
            [](Call &b, Matrices a, bool isFull, bool hasVectors,
               Ignored) -> Results {
              auto op = SVDOp::create(b, b(a), isFull && hasVectors);
              Term none = b.zeros(Index(0), b.getElementType());
              return {hasVectors ? b.term(op.getU()) : none, b.term(op.getS()),
                      hasVectors ? b.term(op.getVh()) : none};
            });
  rules.add("linalg_pinv.atol_rtol_tensor", invertLoosely);
}

void aten::populateLinearAlgebraRules(Rules &rules) {
  addElimination(rules);
  addOrthogonal(rules);
  rules.add("linalg_matrix_exp", exponentiate);
  rules.add("linalg_cholesky_ex", cholesky);
  rules.add("cholesky_solve", solveCholesky);
  rules.add("cholesky_inverse", [](Call &b, Matrices factor, bool isUpper) {
    b.assertAll(~equal(getDiagonal(b, factor), 0),
                "linalg.cholesky_inverse: a matrix is singular");
    return solveCholesky(b, {getIdentity(b, factor)}, factor, isUpper);
  });
  rules.add("linalg_solve_triangular",
            [](Call &b, Matrices a, Matrices x, bool isUpper, bool isLeft,
               bool isUnit) {
              Term wide = b(a);
              return solve(b, {isLeft, !isUpper, false, isUnit}, wide, b(x));
            });
  rules.add("triangular_solve",
            [](Call &b, Matrices given, Matrices matrix, bool isUpper,
               bool isTransposed, bool isUnit) -> Results {
              Term a = b(matrix), x = b(given);
              broadcast(b, a, x);
              return {solve(b, {true, !isUpper, isTransposed, isUnit}, a, x),
                      a};
            });
  rules.add("_linalg_check_errors",
            [](Call &b, Term status, StringRef name, Ignored) {
              b.assertAll(equal(status, 0),
                          name + (name.contains("cholesky")
                                      ? ": a matrix is not positive definite"
                                      : ": a matrix is singular"));
              return Results();
            });
}
