// Eigenvalues and eigenvectors of any square matrix, by Francis's implicit QR
// method. Each matrix of a batch has its own shifts, and its own rows to work
// on.

#include "rlx/Conversion/Utils/Factorizations.h"

#include <numbers>

using namespace mlir;
using namespace mlir::rlx;

/// Gives each position of a row the entry after it, or the one before.
static Entries getNext(Entries row) {
  Index n = row.columns();
  return row.map([&](Term x) { return x.padTo(-1, n + 1).narrow(-1, 1, n); });
}
static Entries getPrevious(Entries row) {
  return getNext(row.rotated()).rotated();
}

static Term getLargest(Term a) {
  return a.reduceKeeping(ReduceKind::Max, -1)
      .reduceKeeping(ReduceKind::Max, -2);
}

static Term getPowerOfTwo(Term exponent) {
  return combine(BinaryKind::Pow, 2, exponent);
}
static Term getLog2(Term x) { return log(x) * std::numbers::log2e; }

namespace {
/// At each position of a row, the block `[[a, b], [c, d]]` that starts there on
/// the diagonal.
struct Blocks {
  Blocks(Formula &f, Entries h) : grid(f, h) {
    a = grid.getDiagonal(h);
    b = grid.getDiagonal(h.transposed(), 1);
    c = grid.getDiagonal(h, 1);
    d = getNext(a);
  }

  Entries getHalfGap() const {
    return (a - d).map([](Term x) { return x * 0.5; });
  }
  Entries getDiscriminant() const {
    return getHalfGap() * getHalfGap() + b * c;
  }
  Term isCoupled() const { return c.size() > 0; }
  /// The identity, but with `[[cosine, above], [below, cosine]]` at the blocks
  /// that are `chosen`.
  Entries getRotation(Term chosen, Term cosine, Entries above,
                      Entries below) const {
    auto [i, j] = grid;
    Term own = where(chosen, cosine, 0),
         isTurned =
             chosen | (getPrevious(chosen.cast(own.getElementType())).re > 0);
    return Entries(where(isTurned, own + getPrevious(own).re, 1))
               .keep(equal(i, j)) +
           below.keep(chosen & equal(i, j + 1)) +
           above.keep(chosen & equal(i, j + 1)).transposed();
  }

  Grid grid;
  Entries a, b, c, d;
};
} // namespace

/// The permutation that makes as much of `a` triangular as any does. Those
/// eigenvalues are then exact.
static Term isolate(Formula &f, Entries a) {
  auto [i, j] = Grid(f, a);
  Term links = ~equal(i, j) & (a.size() > 0), n = f.number(a.rows()),
       ranks = zerosLike(f, a.re, 1, a.columns()).re.cast(f.getI64Type());
  // A row with no link to those that are left goes to their end, and such a
  // column to their start.
  auto findMoves = [&](Term given) {
    Term isLeft = equal(given, 0), own = links & isLeft & isLeft.transposed(),
         isLast = isLeft & ~own.reduceKeeping(ReduceKind::Max, -1).transposed(),
         isFirst = isLeft & ~own.reduceKeeping(ReduceKind::Max, -2);
    return where(isLast, 1, -isFirst.cast(f.getI64Type()));
  };
  ranks =
      repeatWhile(
          f, {ranks, n},
          [&](ArrayRef<Entries> x) { return ~equal(findMoves(x[0].re), 0); },
          [&](ArrayRef<Entries> x) {
            return EntriesList{x[0].re + findMoves(x[0].re) * x[1].re,
                               x[1].re - 1};
          })[0]
          .re;
  Term keys = ranks * n + j, places = (keys < keys.transposed())
                                          .cast(f.getI64Type())
                                          .reduceKeeping(ReduceKind::Sum, -1);
  return equal(places, j).cast(a.re.getElementType());
}

/// Zeroes what is negligible below the diagonal. The largest entry is near 1.
static Entries deflate(Formula &f, Entries h) {
  Blocks x(f, h);
  double epsilon = getEpsilon(h.re);
  return h.keep((x.grid.i <= x.grid.j) |
                (x.c.size() > (x.a.size() + x.d.size() + epsilon) * epsilon));
}

/// The last row of the last block that needs more sweeps, or 0.
static Term findLast(const Blocks &x) {
  Term isOpen =
      x.c.im ? x.isCoupled() : x.isCoupled() & (getPrevious(x.c).size() > 0);
  return where(isOpen, x.grid.j + 1, 0).reduceKeeping(ReduceKind::Max, -1);
}

/// The first column of a block, less its shift. A real matrix takes two shifts
/// at once. Now and then one is `unusual`, which breaks any cycle.
static Entries startSweep(const Blocks &x, Term first, Term last,
                          Term unusual) {
  auto at = [&](Entries row, Term position) {
    return row.keep(equal(x.grid.j, position)).sum(-1);
  };
  Entries gap = x.getHalfGap(), square = x.getDiscriminant(),
          root = sqrt(max(square.re, 0));
  if (square.im)
    root = *apply(UnaryKind::Sqrt, {square.re, square.im});
  Entries far = where((gap.conjugate() * root).re < 0, gap - root, gap + root),
          shift = x.d - (x.b * x.c / far).keep(far.size() > 0);
  Term size = x.c.size() + getPrevious(x.c).size();
  if (!square.im)
    shift = where(square.re < 0, x.d + gap, shift);
  shift = at(where(unusual, x.d + size * 0.75, shift), last - 1);

  Entries top = at(x.a, first) - shift, c = at(x.c, first);
  if (square.im)
    return {concat({top.re, c.re}, -2), concat({top.im, c.im}, -2)};
  Entries imaginary =
      at(where(unusual, size * size * 0.4375, max(-square.re, 0)), last - 1);
  return concat({(top * top + imaginary + at(x.b, first) * c).re,
                 (c * (top + at(x.d, first) - shift)).re,
                 (c * at(x.c, first + 1)).re},
                -2);
}

static Entries update(Formula &f, Entries whole, Entries part, int64_t axis,
                      Index start) {
  Shape offsets(whole.re.rank(), 0);
  offsets[whole.re.rank() + axis] = start;
  auto put = [&](Term to, Term from) {
    return to ? f.term(f.updateSlice(to, from, offsets)) : to;
  };
  return {put(whole.re, part.re), put(whole.im, part.im)};
}

/// Chases a bulge from row `first` to row `last`.
static EntriesList sweep(Formula &f, Entries h, Entries z, Entries start,
                         Term first, Term last) {
  Index n = h.rows(), span = start.rows();
  auto widen = [&](Term x) { return x.padTo(-1, n + 2); };
  EntriesList results = scanEntries(
      f,
      {h.map(widen).map([&](Term x) { return x.padTo(-2, n + 2); }),
       z.map(widen)},
      {f.range(max(n - 1, 0))}, 0,
      [&](ArrayRef<Entries> carries, ArrayRef<Entries> slices) {
        Term k = slices[0].re, acts = (k >= first) & (k < last);
        Index at = getScalarAsIndex(f, k);
        Entries rows = carries[0].narrow(-2, at, span);
        auto [i, j] = Grid(f, rows);
        Entries bulge =
            where(equal(k, first), start, rows.take(-1, max(k - 1, 0)));
        Reflection r = Reflection::make(f, bulge.keep(acts), f.number(0)).first;
        rows = r.adjoint().times(rows).keep(~(acts & (i > 0) & (j < k)));
        EntriesList next{update(f, carries[0], rows, -2, at), carries[1]};
        for (Entries &x : next)
          x = update(f, x, r.after(x.narrow(-1, at, span)), -1, at);
        return next;
      });
  return {results[0].narrow(-1, 0, n).narrow(-2, 0, n),
          results[1].narrow(-1, 0, n)};
}

/// Splits the blocks of a real form that have real eigenvalues, and gives the
/// others equal entries on the diagonal.
static void standardize(Formula &f, Entries &t, Entries &z) {
  auto [i, j] = Grid(f, t);
  auto turn = [&](const Blocks &x, Term chosen, Term cosine, Term sine) {
    Entries g = x.getRotation(chosen, cosine, -sine, sine);
    t = matmul(g.transposed(), matmul(t, g));
    z = matmul(z, g);
  };
  Blocks x(f, t);
  Term sum = (x.b + x.c).re, gap = (x.a - x.d).re,
       length = abs(ComplexTerm{sum, gap}),
       isPair = x.isCoupled() & (x.getDiscriminant().re < 0) & ~equal(gap, 0),
       cosine = sqrt((abs(sum) / length + 1) * 0.5),
       mean = (x.a + x.d).re * 0.5;
  turn(x, isPair, cosine, where(sum < 0, gap, -gap) / (length * cosine * 2));
  Term isSecond = getPrevious(isPair.cast(mean.getElementType())).re > 0;
  t = where(equal(i, j) & (isPair | isSecond),
            where(isPair, mean, getPrevious(mean).re), t.re);

  Blocks y(f, t);
  Term square = y.getDiscriminant().re, half = y.getHalfGap().re,
       far = half + copySign(sqrt(square), half),
       splits = y.isCoupled() & (square >= 0);
  length = abs(ComplexTerm{far, y.c.re});
  turn(y, splits, far / length, y.c.re / length);
  t = t.keep(~(splits & equal(i, j + 1)));
}

Schur rlx::factorSchur(Formula &f, Entries a) {
  constexpr int maxSweepsPerValue = 300, unusualMask = 15;
  Term largest = getLargest(a.size()), isFinite = largest < HUGE_VAL,
       scale = where(isFinite & (largest > 0),
                     getPowerOfTwo(floor(getLog2(largest) - 0.5)), 1);
  scale = where(scale > 0, scale, largest);
  a = (a / scale).keep(isFinite);
  Entries order = isolate(f, a);
  auto [h, q] =
      reduceToHessenberg(f, matmul(order.transposed(), matmul(a, order)));

  Term none = zerosLike(f, a.re, 1, 1).re.cast(f.getI64Type());
  EntriesList results = repeatWhile(
      f,
      {deflate(f, h),
       matmul(order, q.times(f, identityLike(f, a, a.rows(), a.rows()))), none},
      [&](ArrayRef<Entries> x) {
        return (findLast(Blocks(f, x[0])) > 0) & (x[2].re < maxSweepsPerValue);
      },
      [&](ArrayRef<Entries> carries) {
        Blocks x(f, carries[0]);
        Term last = findLast(x), sweeps = carries[2].re,
             first = where((x.grid.j < last) & ~x.isCoupled(), x.grid.j + 1, 0)
                         .reduceKeeping(ReduceKind::Max, -1);
        EntriesList next =
            sweep(f, carries[0], carries[1],
                  startSweep(x, first, last,
                             equal(sweeps & unusualMask, unusualMask)),
                  first, last);
        next[0] = deflate(f, next[0]);
        next.push_back(
            where(equal(findLast(Blocks(f, next[0])), last), sweeps + 1, 0));
        return next;
      });
  Entries t = results[0], z = results[1];
  Term hasFailed =
      (~isFinite | (findLast(Blocks(f, t)) > 0)).at(-1, 0).at(-1, 0);
  if (a.im)
    return {t, z, Blocks(f, t).a, scale, hasFailed};
  standardize(f, t, z);
  Blocks x(f, t);
  Term height = sqrt(x.b.size()) * sqrt(x.c.size());
  return {t, z, {x.a.re, height - getPrevious(height).re}, scale, hasFailed};
}

/// Gives each row of `a` about the norm of its column, by a diagonal similarity
/// of powers of two. Returns that diagonal, as a column.
static Term balance(Formula &f, Entries &a) {
  constexpr double leastGain = 0.95;
  auto [i, j] = Grid(f, a);
  double least = getEpsilon(a.re) * getEpsilon(a.re);
  Term ones = zerosLike(f, a.re, a.rows(), 1).re + 1;
  auto step = [&](ArrayRef<Entries> carries, ArrayRef<Entries> slices) {
    Term k = slices[0].re, c = carries[0].take(-1, k).norm(-2),
         r = carries[0].take(-2, k).norm(-1),
         factor = getPowerOfTwo(-floor((getLog2(c) - getLog2(r) + 1) * 0.5)),
         total = carries[1].take(-2, k).re * factor;
    factor = where((c * factor + r / factor < (c + r) * leastGain) &
                       (total > least) & (total < 1 / least),
                   factor, 1);
    Term column = where(equal(i, k), factor, 1);
    return EntriesList{carries[0] * (column.transposed() / column),
                       carries[1] * column};
  };
  EntriesList results = repeatWhile(
      f, {a, ones, ones * 0},
      [](ArrayRef<Entries> x) { return ~equal(x[1].re, x[2].re); },
      [&](ArrayRef<Entries> x) {
        EntriesList next =
            scanEntries(f, x.take_front(2), {f.range(a.rows())}, 0, step);
        next.push_back(x[1]);
        return next;
      });
  a = results[0];
  return results[1].re;
}

/// For a complex upper triangle with the diagonal `values`, all at once.
static Entries findTriangularVectors(Formula &f, Entries t, Entries values) {
  auto [i, j] = Grid(f, t);
  double epsilon = getEpsilon(t.re);
  Term least = (values.size() + epsilon) * epsilon;
  return scanEntries(
      f, identityLike(f, t, t.rows(), t.rows()), {f.range(t.rows()).reverse(0)},
      0, [&](ArrayRef<Entries> carries, ArrayRef<Entries> slices) {
        Term k = slices[0].re;
        Entries gaps = values - values.take(-1, k),
                sums = (t.take(-2, k).transposed().keep(i > k) * carries[0])
                           .sum(-2),
                row = (sums / where(gaps.size() < least, Entries(least), gaps))
                          .keep(j > k);
        return EntriesList{(carries[0] + row.keep(equal(i, k))) /
                           max(row.size(), 1)};
      })[0];
}

Eigensystem rlx::findEigensystem(Formula &f, Entries a) {
  Term factors = balance(f, a);
  auto [t, z, values, scale, hasFailed] = factorSchur(f, a);
  if (!a.im) {
    // `(b, i * height)` is an eigenvector of a block.
    Blocks x(f, t);
    Term length = abs(ComplexTerm{x.b.re, values.im});
    Entries sine(values.im * 0, values.im / length),
        g = x.getRotation(x.isCoupled(), x.b.re / length, sine, sine);
    t = matmul(g.adjoint(), matmul(t, g));
    z = matmul(z, g);
  }
  auto finish = [&](Entries v) {
    // The largest element becomes real. A real matrix has real vectors, or
    // pairs.
    Term i = Grid(f, v).i, sizes = abs(ComplexTerm{v.re, v.im}),
         isLargest = equal(i, findLargest(sizes, i, -2, f.number(0)));
    v = v / v.keep(isLargest).sum(-2);
    v.im = where(a.im ? isLargest : isLargest | equal(values.im, 0), 0, v.im);
    if (!a.im)
      v = where(values.im < 0, getPrevious(v).conjugate(), v);
    return v / v.norm(-2);
  };
  Entries left = findTriangularVectors(f, t.adjoint().rotated(),
                                       values.conjugate().rotated())
                     .rotated();
  return {values * scale, finish(matmul(z, left) / factors),
          finish(matmul(z, findTriangularVectors(f, t, values)) * factors),
          hasFailed};
}
