// The factorizations by Householder's reflections.

#include "rlx/Conversion/Utils/Factorizations.h"

using namespace mlir;
using namespace mlir::rlx;

std::pair<Reflection, Term> Reflection::make(Formula &f, Entries x,
                                             Term position) {
  Term i = Grid(f, x).i, isFirst = equal(i, position);
  Entries alpha = x.keep(isFirst).sum(-2), tail = x.keep(i > position);
  Term rest = tail.size().reduceKeeping(ReduceKind::Max, -2),
       acts = ~equal(x.im ? rest + abs(alpha.im) : rest, 0),
       beta = -copySign(x.keep(i >= position).norm(-2), alpha.re);
  return {
      {(tail / (alpha - beta)).keep(acts) + isFirst.cast(beta.getElementType()),
       ((beta - alpha) / beta).keep(acts)},
      where(acts, beta, alpha.re)};
}

/// Leaves nothing of column `k` of `a` below `position`.
static Reflection clearColumn(Formula &f, Entries &a, Term k, Term position) {
  auto [i, j] = Grid(f, a);
  auto [h, beta] = Reflection::make(f, a.take(-1, k), position);
  a = where(equal(j, k) & (i >= position),
            Entries(beta).keep(equal(i, position)), h.adjoint().times(a));
  return h;
}

Reflections Reflections::unpack(Formula &f, Entries a, Entries taus) {
  a = a.narrow(-1, 0, taus.columns());
  auto [i, j] = Grid(f, a);
  a = a.keep(i > j) + equal(i, j).cast(a.re.getElementType());
  return {a.map([](Term x) { return x.moveAxis(-1, 0).unsqueeze(-1); }),
          taus.map([](Term x) {
            return x.moveAxis(-1, 0).unsqueeze(-1).unsqueeze(-1);
          })};
}

EntriesList Reflections::pack(Formula &f, Entries a, int offset) const {
  auto [i, j] = Grid(f, a);
  Entries below = vectors.map([&](Term x) {
    return x.at(-1, 0).moveAxis(0, -1).padTo(-1, a.columns());
  });
  return {where(i > j + offset, below, a), taus.map([](Term x) {
            return x.at(-1, 0).at(-1, 0).moveAxis(0, -1);
          })};
}

Entries Reflections::times(Formula &f, Entries a, bool isAdjoint) const {
  auto orient = [&](Term x) { return isAdjoint ? x : x.reverse(0); };
  if (vectors.im && !a.im)
    a.im = zerosLike(f, a, a.rows(), a.columns()).re;
  return scanEntries(f, a, {vectors.map(orient), taus.map(orient)}, 0,
                     [&](ArrayRef<Entries> carries, ArrayRef<Entries> slices) {
                       Reflection h{slices[0], slices[1]};
                       return EntriesList{
                           (isAdjoint ? h.adjoint() : h).times(carries[0])};
                     })[0];
}

/// Moves the column that step `k` should take to there, in `a` and in `order`.
/// The sign of an element of that tells whether its column must come first.
static void pivotColumns(Formula &f, Entries &a, Entries &order, Term k) {
  auto [i, j] = Grid(f, a);
  Term scores = where(order.re < 0, HUGE_VAL, a.keep(i >= k).norm(-2)),
       isChosen = equal(j, findLargest(where(j >= k, scores, -1), j, -1, k));
  for (Entries *x : {&a, &order})
    *x = where(equal(j, k), x->keep(isChosen).sum(-1),
               where(isChosen, x->take(-1, k), *x));
}

Reduction rlx::factorQR(Formula &f, Entries a, Term *order) {
  Term positions = Grid(f, a).j + 1;
  if (order)
    positions = where(equal(order->unsqueeze(-2), 0), positions, -positions);
  EntriesList results = scanEntries(
      f, {a, positions, zerosLike(f, a, a.rows(), 1), zerosLike(f, a, 1, 1)},
      {f.range(min(a.rows(), a.columns()))}, 2,
      [&](ArrayRef<Entries> carries, ArrayRef<Entries> slices) {
        Entries x = carries[0], own = carries[1];
        Term k = slices[0].re;
        if (order)
          pivotColumns(f, x, own, k);
        Reflection h = clearColumn(f, x, k, k);
        return EntriesList{x, own, h.v, h.tau};
      });
  if (order)
    *order = abs(results[1].re.at(-2, 0)) - 1;
  return {results[0], {results[2], results[3]}};
}

Reduction rlx::reduceToHessenberg(Formula &f, Entries a) {
  EntriesList results =
      scanEntries(f, {a, zerosLike(f, a, a.rows(), 1), zerosLike(f, a, 1, 1)},
                  {f.range(max(a.rows() - 1, 0))}, 2,
                  [&](ArrayRef<Entries> carries, ArrayRef<Entries> slices) {
                    Entries x = carries[0];
                    Reflection h =
                        clearColumn(f, x, slices[0].re, slices[0].re + 1);
                    return EntriesList{h.after(x), h.v, h.tau};
                  });
  return {results[0], {results[1], results[2]}};
}

Reduction rlx::reduceToTridiagonal(Formula &f, Entries a) {
  auto [i, j] = Grid(f, a);
  auto [form, q] = reduceToHessenberg(
      f, where(i > j, a, where(i < j, a.adjoint(), Entries(a.re))));
  return {where(i >= j, form.re, form.re.transposed()), q};
}

EntriesList rlx::factorHermitian(Formula &f, Entries a) {
  auto [form, q] = reduceToTridiagonal(f, a);
  Terms real = f.terms(EighOp::create(f, Value(form.re)).getResults());
  return {real[0], q.times(f, real[1])};
}

EntriesList rlx::factorSingular(Formula &f, Entries a, bool isFull) {
  Index m = a.rows(), n = a.columns();
  if (m.getStatic() < n.getStatic()) {
    EntriesList factors = factorSingular(f, a.adjoint(), isFull);
    return {factors[2].adjoint(), factors[1], factors[0].adjoint()};
  }
  // Reflections from both sides leave two real diagonals.
  Entries number = zerosLike(f, a, 1, 1);
  EntriesList results = scanEntries(
      f, {a, zerosLike(f, a, m, 1), number, zerosLike(f, a, n, 1), number},
      {f.range(n)}, 4,
      [&](ArrayRef<Entries> carries, ArrayRef<Entries> slices) {
        Entries x = carries[0];
        Term k = slices[0].re;
        Reflection left = clearColumn(f, x, k, k);
        x = x.adjoint();
        Reflection right = clearColumn(f, x, k, k + 1);
        return EntriesList{x.adjoint(), left.v, left.tau, right.v, right.tau};
      });
  Terms real =
      f.terms(SVDOp::create(f, Value(results[0].re.narrow(-2, 0, n)), false)
                  .getResults());
  Term u = real[0].padTo(-2, m).padTo(-1, isFull ? m : n);
  auto [i, j] = Grid(f, u);
  return {Reflections{results[1], results[2]}.times(
              f, where(equal(i, j) & (j >= f.number(n)), 1, u)),
          real[1],
          Reflections{results[3], results[4]}
              .times(f, real[2].transposed())
              .adjoint()};
}
