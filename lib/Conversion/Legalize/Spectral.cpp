// Parallel Jacobi. Each round pairs up the indices, and rotates all pairs at
// once. The matrices lie as `[n, n, batch]`, so that a round reads whole
// vectors of the batch wherever the pairing sends it.

#include "Families.h"

using namespace mlir;
using namespace mlir::rlx;

static Index getDefaultSweeps(Formula &f, Index n, Type type) {
  int64_t extra = type.isF64() ? 12 : 8;
  if (n.isStatic())
    return llvm::Log2_64_Ceil(std::max<int64_t>(n.getStatic(), 1)) + extra;
  Term zeros = f.number(max(n - 1, 0)).apply(UnaryKind::Clz);
  return 64 + extra - getScalarAsIndex(f, zeros);
}

/// For each round of a sweep, the partner of each index, which is itself if it
/// has none. Round `r` pairs `r` with the last index, and the others around
/// `r`.
static Term getPartners(Formula &f, Index n) {
  Index last = max(ceilDiv(n, 2) * 2 - 1, 1);
  Term i = f.range(n), period = f.number(last), r = f.range(last).unsqueeze(1);
  Term opposite = combine(BinaryKind::Mod, r + r + period - i, period);
  Term partner =
      where(equal(i, period), r, where(equal(i, r), period, opposite));
  return where(partner < f.number(n), partner, i);
}

static Term getDiagonal(Formula &f, Term a) {
  Index n = a.extent(0);
  return a.reshape({n * n, a.extent(2)})
      .gather(f.range(n) * f.number(n + 1), 0);
}

/// Whether an element counts beside the two on the diagonal. Rotating away
/// those that do not would end in subnormal numbers, which are slow. The test
/// is relative, and so holds at any scale.
static Term matters(Term apq, Term app, Term aqq) {
  double epsilon = apq.getElementType().isF64() ? 0x1p-54 : 0x1p-25;
  return abs(apq) > sqrt(abs(app)) * sqrt(abs(aqq)) * epsilon;
}

/// The cosine and the sine for each index, of the rotations that zero `apq`
/// where `isNeeded`. `isFirst` says which index of a pair is `p`.
static std::pair<Term, Term> getRotations(Term app, Term aqq, Term apq,
                                          Term isNeeded, Term isFirst) {
  Term tau = (aqq - app) / (apq * 2);
  Term t = 1 / (abs(tau) + sqrt(tau * tau + 1));
  // The sign of 0 is +1, or equal diagonal elements would never be rotated.
  t = where(isNeeded, where(tau < 0, -t, t), 0);
  Term c = rsqrt(t * t + 1);
  return {c, where(isFirst, -t, t) * c};
}

/// Returns `transpose(J) @ a @ J` and `v @ J`, for the rotations `J` that zero
/// the elements of `a` at each index and its partner.
static Terms rotate(Formula &f, Term a, Term v, Term partner) {
  Index n = a.extent(0);
  Term i = f.range(n), flat = a.reshape({n * n, a.extent(2)});
  auto read = [&](Term row, Term column) {
    return flat.gather(row * f.number(n) + column, 0);
  };
  Term p = min(i, partner), q = max(i, partner);
  Term app = read(p, p), aqq = read(q, q), apq = read(p, q);
  auto [c, s] =
      getRotations(app, aqq, apq, matters(apq, app, aqq) & (p < q).unsqueeze(1),
                   equal(i, p).unsqueeze(1));

  // Grouped like this, the result is symmetric to the last bit.
  Term rowC = c.unsqueeze(1), rowS = s.unsqueeze(1);
  Term rowPartner = partner.unsqueeze(1);
  Term same = rowC * c * a + rowS * s * read(rowPartner, partner);
  Term mixed =
      rowC * s * a.gather(partner, 1) + rowS * c * a.gather(partner, 0);
  return {same + mixed, c * v + s * v.gather(partner, 1)};
}

/// Takes `a` and `v` through all rounds, unless none of them would rotate.
static Terms sweep(Formula &f, ArrayRef<Term> state, Term partners) {
  Term diagonal = getDiagonal(f, state[0]), i = f.range(diagonal.extent(0));
  Term isLeft = matters(state[0], diagonal.unsqueeze(1), diagonal) &
                (i.unsqueeze(1) < i).unsqueeze(2);
  return f.updateIf(isLeft.reduce(ReduceKind::Max, {0, 1, 2}), state, [&] {
    return f.scan(state, partners, partners.extent(0), {},
                  [&](ArrayRef<Term> carries, ArrayRef<Term> slices) {
                    return rotate(f, carries[0], carries[1], slices[0]);
                  });
  });
}

static Term getIdentity(Formula &f, Index n, Index batch, Type type) {
  Term i = f.range(n);
  return equal(i.unsqueeze(1), i).cast(type).unsqueeze(2).expand({n, n, batch});
}

/// The eigenvalues, as `[n, batch]`, and the eigenvectors of the symmetric
/// `[batch, n, n]`.
static std::pair<Term, Term> diagonalize(Formula &f, Term x,
                                         std::optional<int64_t> sweeps) {
  Type type = x.getElementType();
  Index n = x.extent(1);
  Terms state{x.moveAxis(0, 2), getIdentity(f, n, x.extent(0), type)};
  if (n.getStaticOr(2) > 1) {
    Term partners = getPartners(f, n);
    state = f.scan(state, {}, sweeps ? *sweeps : getDefaultSweeps(f, n, type),
                   {}, [&](ArrayRef<Term> carries, auto) {
                     return sweep(f, carries, partners);
                   });
  }
  return {getDiagonal(f, state[0]), state[1]};
}

/// `y`, but NaN for each of the `[batch, m, n]` in `x` that is not finite.
static Term spreadNaN(Term x, Term y) {
  Term isFinite = abs(x).reduce(ReduceKind::Max, {1, 2}) < HUGE_VAL;
  return where(isFinite.along(0, y), y, NAN);
}

template <typename OpT>
static LogicalResult decomposeSpectral(OpT op, Formula &f) {
  Term x = f(op.getInput()).asMatrices(), half = x * 0.5;
  auto [w, v] = diagonalize(f, half + half.transposed(), op.getSweeps());
  w = max(w, op.getEps());
  if (isa<LogEigOp>(op))
    w = log(w);
  Term y = matmul((v * w).moveAxis(2, 0), v.transpose({2, 1, 0}));
  return f.define(spreadNaN(x, y).reshape(getResultShape(f, op)));
}

template <typename OpT>
static LogicalResult decomposeToEigh(OpT op, Formula &f) {
  if (op.getSweeps())
    return f.decline("it asks for so many sweeps of Jacobi's method");
  Term half = f(op.getInput()) * 0.5;
  Terms factors =
      f.terms(EighOp::create(f, Value(half + half.transposed())).getResults());
  Term w = max(factors[0], op.getEps()), v = factors[1];
  return f.define(matmul(v * (isa<LogEigOp>(op) ? log(w) : w).unsqueeze(-2),
                         v.transposed()));
}

/// Sorts the `[n, batch]` of `keys`, and with them the columns of each
/// `[rows, n, batch]`. The results have the batch first.
static Terms sortColumns(Formula &f, Term keys, ArrayRef<Term> matrices) {
  keys = keys.transposed();
  Value positions = f.iota(keys.shape(), 1, f.getI64Type());
  Terms results =
      f.terms(SortOp::create(f, ValueRange{keys, positions}, 1).getResults());
  Term order = results.pop_back_val().unsqueeze(1);
  for (Term matrix : matrices)
    results.push_back(matrix.moveAxis(2, 0).takeAlongLast(order));
  return results;
}

/// 1 or -1 for each column of `[batch, rows, columns]`, by the rule of `eigh`.
static Term getSigns(Formula &f, Term v) {
  Term rows = f.range(v.extent(1)).unsqueeze(1);
  Term isLarge = abs(v) > abs(v).reduceKeeping(ReduceKind::Max, 1) * 0.7;
  Term first = where(isLarge, rows, f.number(v.extent(1)))
                   .reduceKeeping(ReduceKind::Min, 1);
  return where(equal(rows, first), v, 0)
      .reduceKeeping(ReduceKind::Sum, 1)
      .apply(UnaryKind::Sign);
}

static LogicalResult defineFinite(Operation *op, Formula &f, Term x,
                                  ArrayRef<Term> results) {
  Terms shaped;
  for (Term y : results)
    shaped.push_back(
        spreadNaN(x, y).reshape(getResultShape(f, op, shaped.size())));
  return f.define(shaped);
}

static LogicalResult decomposeEigh(EighOp op, Formula &f) {
  if (succeeded(defineIfEmpty(op, f)))
    return success();
  Term x = f(op.getInput()).asMatrices(), i = f.range(x.extent(1));
  x = where(i.unsqueeze(1) < i, x.transposed(), x);
  auto [w, v] = diagonalize(f, x, std::nullopt);
  Terms sorted = sortColumns(f, w, v);
  return defineFinite(op, f, x,
                      {sorted[0], sorted[1] * getSigns(f, sorted[1])});
}

/// Makes each column of `w` orthogonal to its partner, and turns `v` likewise.
/// `hasTurned` becomes true if any were not.
static Terms rotateColumns(Formula &f, Term w, Term v, Term hasTurned,
                           Term partner) {
  Term i = f.range(w.extent(1)), others = w.gather(partner, 1);
  Term squares = square(w).sum(0), apq = (w * others).sum(0);
  Term app = squares.gather(min(i, partner), 0);
  Term aqq = squares.gather(max(i, partner), 0);
  // The sum `apq` has rounding errors, which no rotation would remove.
  Term isNeeded = matters(apq / 4, app, aqq) & ~equal(i, partner).unsqueeze(1);
  auto [c, s] =
      getRotations(app, aqq, apq, isNeeded, (i < partner).unsqueeze(1));
  return {c * w + s * others, c * v + s * v.gather(partner, 1),
          hasTurned | (abs(s) > 0).reduce(ReduceKind::Max, {0, 1})};
}

/// Returns `x @ v`, whose columns are orthogonal, and the orthogonal `v`.
static Terms orthogonalize(Formula &f, Term x) {
  Type type = x.getElementType();
  Index n = x.extent(2);
  Terms state{x.moveAxis(0, 2), getIdentity(f, n, x.extent(0), type),
              f.term(f.scalar(f.getBoolAttr(true)))};
  if (n.getStaticOr(2) < 2)
    return state;
  Term partners = getPartners(f, n);
  auto round = [&](ArrayRef<Term> at, ArrayRef<Term> slices) {
    return rotateColumns(f, at[0], at[1], at[2], slices[0]);
  };
  return f.scan(state, {}, getDefaultSweeps(f, n, type) * 2, {},
                [&](ArrayRef<Term> at, auto) {
                  return f.updateIf(at[2], at, [&] {
                    return f.scan({at[0], at[1], ~at[2]}, partners,
                                  partners.extent(0), {}, round);
                  });
                });
}

/// `u`, `s` and `v` of `[batch, m, n]` with `n <= m`. Reflections make `u`, so
/// that it is orthogonal even where a singular value is 0.
static Terms factorTall(Formula &f, Term x, bool isFull) {
  Term scale = abs(x).reduce(ReduceKind::Max, {1, 2});
  scale = where(scale > 0, scale, 1).unsqueeze(1);
  Terms state = orthogonalize(f, x / scale.unsqueeze(2));
  Terms sorted =
      sortColumns(f, -sqrt(square(state[0]).sum(0)), {state[0], state[1]});
  Term signs = getSigns(f, sorted[2]), v = sorted[2] * signs;

  auto qr = QROp::create(f, sorted[1] * signs);
  Term r = f.term(qr.getFactors());
  if (isFull)
    r = r.padTo(2, x.extent(1));
  Term isDiagonal =
      equal(f.range(r.extent(1)).unsqueeze(1), f.range(r.extent(2)));
  Term diagonal = where(isDiagonal, r, 0).reduceKeeping(ReduceKind::Sum, 1);
  Term u = f.term(HouseholderProductOp::create(f, r, qr.getTaus()));
  return {where(diagonal < 0, -u, u), -sorted[0] * scale, v};
}

static LogicalResult decomposeSVD(SVDOp op, Formula &f) {
  Term x = f(op.getInput()).asMatrices();
  Index m = x.extent(1), n = x.extent(2), k = min(m, n);
  bool isFull = op.getFullMatrices();
  Shape uShape{x.extent(0), m, isFull ? m : k},
      vShape{x.extent(0), n, isFull ? n : k};
  auto factor = [&](bool isTall) {
    Terms factors = factorTall(f, isTall ? x : x.transposed(), isFull);
    if (!isTall)
      std::swap(factors[0], factors[2]);
    return factors;
  };
  auto eye = [&](const Shape &shape) {
    return equal(f.range(shape[1]).unsqueeze(1), f.range(shape[2]))
        .cast(x.getElementType())
        .expand(shape);
  };
  Terms results{eye(uShape), f.zeros({x.extent(0), k}, x.getElementType()),
                eye(vShape)};
  if (k.isStatic() && !k.is(0)) {
    results = factor(k.isSameAs(n));
  } else if (!k.is(0)) {
    Term isTall = f.number(n) <= f.number(m);
    results = f.updateIf(isTall, results, [&] { return factor(true); });
    results = f.updateIf(~isTall, results, [&] { return factor(false); });
  }
  results[2] = results[2].transposed();
  return defineFinite(op, f, x, results);
}

void rlx::populateSpectralDecompositions(RewritePatternSet &patterns,
                                         DecompositionLimits limits) {
  addFormula(patterns, "eig-to-jacobi", decomposeSpectral<ReEigOp>);
  addFormula(patterns, "eig-to-jacobi", decomposeSpectral<LogEigOp>);
  addFormula(patterns, "eig-to-eigh", decomposeToEigh<ReEigOp>);
  addFormula(patterns, "eig-to-eigh", decomposeToEigh<LogEigOp>);
  addFormula(patterns, "eigh-to-jacobi", decomposeEigh);
  addFormula(patterns, "svd-to-jacobi", decomposeSVD);
}

void rlx::populateBackEndSpectra(RewritePatternSet &patterns) {
  addDecomposition(patterns, ReEigOp::getOperationName(), "eig-to-eigh",
                   bindFormula(decomposeToEigh<ReEigOp>), /*benefit=*/2);
  addDecomposition(patterns, LogEigOp::getOperationName(), "eig-to-eigh",
                   bindFormula(decomposeToEigh<LogEigOp>), /*benefit=*/2);
}
