// Gaussian elimination with partial pivoting.

#include "rlx/Conversion/Utils/Factorizations.h"

using namespace mlir;
using namespace mlir::rlx;

std::pair<Entries, Term> rlx::factorLU(Formula &f, Entries a) {
  auto [i, j] = Grid(f, a);
  Term pivots = zerosLike(f, a.re, 1, 1).re.cast(f.getI64Type());
  EntriesList results = scanEntries(
      f, {a, pivots}, {f.range(min(a.rows(), a.columns()))}, 1,
      [&](ArrayRef<Entries> carries, ArrayRef<Entries> slices) {
        Entries x = carries[0];
        Term k = slices[0].re,
             p = findLargest(where(i >= k, x.take(-1, k).size(), -1), i, -2, k);
        Entries row = x.keep(equal(i, p)).sum(-2), pivot = row.take(-1, k);
        x = where(equal(i, k), row, where(equal(i, p), x.take(-2, k), x));
        Entries column = x.take(-1, k);
        column = where(equal(pivot.size(), 0), column, column / pivot);
        return EntriesList{where((i > k) & (j >= k),
                                 where(j > k, x - column * row, column), x),
                           p};
      });
  return {results[0], results[1].re.at(-1, 0).at(-1, 0).moveAxis(0, -1)};
}

std::pair<Entries, Term> rlx::solveTridiagonal(Formula &f, Entries lower,
                                               Entries diagonal, Entries upper,
                                               Entries b) {
  // An equation is a row: three coefficients, and then the right sides.
  Index n = b.rows(), width = b.columns() + 3;
  upper = upper.keep(f.range(n) < f.number(n - 1));
  auto gather = [&](Term Entries::*part) {
    return concat(
               {stack({lower.*part, diagonal.*part, upper.*part}, -1), b.*part},
               -1)
        .padTo(-2, n + 1)
        .moveAxis(-2, 0)
        .unsqueeze(-2);
  };
  Entries equations(gather(&Entries::re), b.im ? gather(&Entries::im) : Term());
  auto dropFirst = [&](Entries row) {
    return row.map([&](Term x) {
      return concat(
          {x.narrow(-1, 1, 2).padTo(-1, 3), x.narrow(-1, 3, width - 3)}, -1);
    });
  };
  auto get = [](Entries row, int64_t position) {
    return row.narrow(-1, position, 1);
  };

  Entries first = dropFirst(equations.map([](Term x) { return x.at(0, 0); }));
  Entries triangle = scanEntries(
      f, {first, first}, equations.narrow(0, 1, n), 1,
      [&](ArrayRef<Entries> carries, ArrayRef<Entries> slices) {
        Term swaps = get(carries[0], 0).size() < get(slices[0], 0).size();
        Entries pivot = where(swaps, slices[0], carries[0]),
                other = where(swaps, carries[0], slices[0]);
        return EntriesList{
            dropFirst(other - pivot * (get(other, 0) / get(pivot, 0))), pivot};
      })[1];

  Entries none = zerosLike(f, b, 1, b.columns());
  Entries x = scanEntries(
      f, {none, none}, triangle.map([](Term part) { return part.reverse(0); }),
      1, [&](ArrayRef<Entries> later, ArrayRef<Entries> slices) {
        Entries row = slices[0];
        return EntriesList{later[1],
                           (row.narrow(-1, 3, width - 3) -
                            get(row, 1) * later[1] - get(row, 2) * later[0]) /
                               get(row, 0)};
      })[1];
  return {
      x.map(
          [](Term part) { return part.reverse(0).at(-2, 0).moveAxis(0, -2); }),
      equal(get(triangle, 0).size(), 0).reduce(ReduceKind::Max, {0, -2, -1})};
}
