#ifndef RLX_LIB_CODEGEN_CPU_ROUTINES_REFLECTIONS_H
#define RLX_LIB_CODEGEN_CPU_ROUTINES_REFLECTIONS_H

// Householder's reflections `I - tau * outer(v, v)`. All matrices here are
// transposed, so that a vector is a row. Row `j` of a list has `v` after its
// position `j`, where that is 1.

#include "Product.h"

namespace routines {

/// Makes `x` the reflection that leaves only its first element, and that
/// element. Returns `tau`.
template <typename T>
[[gnu::noinline]] T makeReflection(T *x, int64_t length) {
  using Limits = std::numeric_limits<T>;
  T squares = dot(x + 1, x + 1, length - 1), scale = 1;
  if (squares < Limits::min() / Limits::epsilon() ||
      squares + x[0] * x[0] > Limits::max()) {
    T largest = findLargest(x + 1, length - 1);
    if (largest == 0)
      return 0;
    scale = getNormalizer(std::max(largest, magnitude(x[0])));
    setMultiple(x, scale, x, length);
    squares = dot(x + 1, x + 1, length - 1);
  }
  T alpha = x[0], beta = -copySign(squareRoot(squares + alpha * alpha), alpha);
  divide(x + 1, alpha - beta, length - 1);
  x[0] = beta / scale;
  return (beta - alpha) / beta;
}

/// Applies one to each row of `a`.
template <typename T>
[[gnu::noinline]] void reflect(Matrix<T> a, const T *v, T tau) {
  for (int64_t i = 0; i < a.rows; ++i) {
    T *x = a.row(i), share = -tau * (x[0] + dot(v + 1, x + 1, a.columns - 1));
    x[0] += share;
    addMultiple(x + 1, share, v + 1, a.columns - 1);
  }
}

/// Applies many a block at a time, as `I - V * T * transpose(V)`.
template <typename T>
class Reflections {
public:
  /// For vectors of up to `length`.
  Reflections(Workspace &workspace, int64_t length)
      : asRows(workspace.takeMatrix<T>(kBlock, length)),
        asColumns(workspace.takeMatrix<T>(length, kBlock)) {}

  /// Like LAPACK's `geqrf`, of the transpose.
  [[gnu::noinline]] void factor(Team team, Matrix<T> a, T *taus) {
    int64_t count = std::min(a.rows, a.columns);
    for (int64_t first = 0; first < count && !team.isStopped();
         first += kBlock) {
      int64_t end = std::min(first + kBlock, count);
      for (int64_t j = first; j < end; ++j) {
        taus[j] = makeReflection(&a(j, j), a.columns - j);
        reflect(a.block(j + 1, j, end - j - 1, a.columns - j), &a(j, j),
                taus[j]);
      }
      applyBlock(team, a.from(end, first), &a(first, first), a.rowStride,
                 taus + first, end - first, /*isForward=*/true);
    }
  }

  /// Multiplies each row of `a` by the product of the rows of `list`. If `a`
  /// `isIdentity`, that saves work.
  [[gnu::noinline]] void apply(Team team, Matrix<T> a, Matrix<T> list,
                               const T *taus, bool isIdentity) {
    for (int64_t first = roundUp(list.rows, kBlock) - kBlock;
         first >= 0 && !team.isStopped(); first -= kBlock)
      applyBlock(team, a.from(isIdentity ? first : 0, first),
                 &list(first, first), list.rowStride, taus + first,
                 std::min(kBlock, list.rows - first),
                 /*isForward=*/false);
  }

private:
  static constexpr int64_t kBlock = std::max<int64_t>(16, kTileWidth<T>),
                           kMaxRows = 96;

  [[gnu::noinline]] void applyBlock(Team team, Matrix<T> a, T *data,
                                    int64_t stride, const T *taus,
                                    int64_t count, bool isForward) {
    Matrix<T> list{data, count, a.columns, stride};
    if (a.rows < kBlock) {
      for (int64_t step = 0; step < count; ++step) {
        int64_t j = isForward ? step : count - 1 - step;
        reflect(a.from(0, j), &list(j, j), taus[j]);
      }
      return;
    }
    Matrix<T> v = asRows.block(0, 0, count, a.columns),
              vt = asColumns.block(0, 0, a.columns, count);
    copy(v, list);
    for (int64_t j = 0; j < count; ++j) {
      fill<T>(v.row(j), 0, j);
      v(j, j) = 1;
    }
    copy(vt, v.transposed());
    T gram[kBlock][kBlock] = {}, triangle[kBlock][kBlock] = {};
    addProduct<T>(Team(), {gram[0], count, count, kBlock}, 1, v, vt);
    Matrix<T> t{triangle[0], count, count, isForward ? kBlock : 1,
                isForward ? 1 : kBlock};
    for (int64_t j = 0; j < count; ++j) {
      for (int64_t i = 0; i < j; ++i) {
        T sum = 0;
        for (int64_t k = i; k < j; ++k)
          sum += t(i, k) * gram[j][k];
        t(i, j) = -taus[j] * sum;
      }
      t(j, j) = taus[j];
    }

    int64_t items = roundUp(divideUp(a.rows, kMaxRows), 2),
            height = roundUp(divideUp(a.rows, items), kTileRows);
    team.forEach(divideUp(a.rows, height), a.rows * a.columns,
                 [&](int64_t item) {
                   int64_t rows = std::min(height, a.rows - item * height);
                   T shares[2][kMaxRows * kBlock];
                   Matrix<T> own = a.block(item * height, 0, rows, a.columns),
                             raw{shares[0], rows, count, kBlock},
                             mixed{shares[1], rows, count, kBlock};
                   fill<T>(raw, 0);
                   fill<T>(mixed, 0);
                   addProduct<T>(Team(), raw, 1, own, vt);
                   addProduct<T>(Team(), mixed, 1, raw,
                                 {triangle[0], count, count, kBlock});
                   addProduct<T>(Team(), own, -1, mixed, v);
                 });
  }

  Matrix<T> asRows, asColumns;
};

} // namespace routines

#endif // RLX_LIB_CODEGEN_CPU_ROUTINES_REFLECTIONS_H
