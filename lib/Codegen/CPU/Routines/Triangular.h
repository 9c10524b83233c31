#ifndef RLX_LIB_CODEGEN_CPU_ROUTINES_TRIANGULAR_H
#define RLX_LIB_CODEGEN_CPU_ROUTINES_TRIANGULAR_H

// Triangular systems, and the factorizations by elimination. Each halves its
// matrix until that is small, so that nearly all the work is in products.

#include "Product.h"

namespace routines {

constexpr int64_t kSmall = 16;
constexpr int64_t getHalf(int64_t n) { return roundUp(n / 2, kSmall); }

/// Solves for `Count` of `V` in each row of `b`.
template <typename V, int64_t Count, typename T>
void substitute(const Matrix<T> &l, const Matrix<T> &b, bool isUnit) {
  constexpr int64_t step = std::is_same_v<V, T> ? 1 : kLanes<T>;
  for (int64_t i = 0; i < l.rows; ++i) {
    V x[Count];
    unroll<Count>([&](int64_t k) { x[k] = loadAs<V>(b.row(i) + k * step); });
    for (int64_t j = 0; j < i; ++j)
      unroll<Count>(
          [&](int64_t k) { x[k] -= l(i, j) * loadAs<V>(b.row(j) + k * step); });
    if (!isUnit)
      unroll<Count>([&](int64_t k) { x[k] /= l(i, i); });
    unroll<Count>([&](int64_t k) { store(b.row(i) + k * step, x[k]); });
  }
}

/// Replaces `b` by the `x` with `l * x = b`. It reads the lower triangle.
template <typename T>
[[gnu::noinline]] void solveLower(Team team, Matrix<T> l, Matrix<T> b,
                                  bool isUnit) {
  constexpr int64_t strip = 4 * kLanes<T>;
  int64_t n = l.rows;
  if (n > kSmall) {
    int64_t half = getHalf(n);
    Matrix<T> top = b.block(0, 0, half, b.columns), rest = b.from(half, 0);
    solveLower(team, l.block(0, 0, half, half), top, isUnit);
    addProduct<T>(team, rest, -1, l.block(half, 0, n - half, half), top);
    return solveLower(team, l.from(half, half), rest, isUnit);
  }
  int64_t j = 0;
  for (; j + strip <= b.columns; j += strip)
    substitute<Vector<T>, 4>(l, b.from(0, j), isUnit);
  for (; j + kLanes<T> <= b.columns; j += kLanes<T>)
    substitute<Vector<T>, 1>(l, b.from(0, j), isUnit);
  for (; j < b.columns; ++j)
    substitute<T, 1>(l, b.from(0, j), isUnit);
}

/// Likewise. Where there are columns enough, each thread has its own.
template <typename T>
void solveLowerByColumns(Team team, Matrix<T> l, Matrix<T> b, bool isUnit) {
  constexpr int64_t width = 8 * kLanes<T>;
  if (b.columns < 2 * width)
    return solveLower(team, l, b, isUnit);
  team.forEach(divideUp(b.columns, width),
               l.rows * l.rows * b.columns / kLanes<T>, [&](int64_t item) {
                 int64_t left = item * width;
                 if (!team.isStopped())
                   solveLower(Team(), l,
                              b.block(0, left, b.rows,
                                      std::min(width, b.columns - left)),
                              isUnit);
               });
}

/// Reads the upper triangle, and leaves the factor in both. Returns whether the
/// matrix is positive definite.
template <typename T>
[[gnu::noinline]] bool factorCholesky(Team team, Matrix<T> a) {
  int64_t n = a.rows;
  if (n > kSmall) {
    int64_t half = getHalf(n);
    Matrix<T> corner = a.block(0, 0, half, half),
              right = a.block(0, half, half, n - half),
              below = a.block(half, 0, n - half, half);
    if (!factorCholesky(team, corner))
      return false;
    solveLowerByColumns(team, corner, right, /*isUnit=*/false);
    copy(below, right.transposed());
    addProduct<T>(team, a.from(half, half), -1, below, right, /*isUpper=*/true);
    return factorCholesky(team, a.from(half, half));
  }
  for (int64_t j = 0; j < n; ++j) {
    if (!(a(j, j) > 0))
      return false;
    T root = a(j, j) = squareRoot(a(j, j));
    divide(&a(j, j + 1), root, n - j - 1);
    for (int64_t i = j + 1; i < n; ++i) {
      a(i, j) = a(j, i);
      addMultiple(&a(i, i), -a(j, i), &a(j, i), n - i);
    }
  }
  return true;
}

template <typename T>
class Elimination {
public:
  Elimination(Workspace &workspace, int64_t rows)
      : panel(workspace.takeMatrix<T>(kSmall, rows)) {}

  void factor(Team team, Matrix<T> a, int32_t *pivots) {
    int64_t count = std::min(a.rows, a.columns);
    factorColumns(team, a, pivots, 0, count);
    solveLowerByColumns(team, a.block(0, 0, count, count),
                        a.block(0, count, count, a.columns - count),
                        /*isUnit=*/true);
  }

private:
  [[gnu::noinline]] void factorColumns(Team team, Matrix<T> a, int32_t *pivots,
                                       int64_t first, int64_t count) {
    if (count <= kSmall)
      return factorPanel(a, pivots, first, count);
    int64_t half = getHalf(count), middle = first + half;
    factorColumns(team, a, pivots, first, half);
    Matrix<T> right = a.block(first, middle, half, count - half);
    solveLowerByColumns(team, a.block(first, first, half, half), right,
                        /*isUnit=*/true);
    addProduct<T>(team, a.block(middle, middle, a.rows - middle, count - half),
                  -1, a.block(middle, first, a.rows - middle, half), right);
    factorColumns(team, a, pivots, middle, count - half);
  }

  /// The first element of the largest magnitude. A NaN comes last.
  static int64_t findPivot(const T *column, int64_t length) {
    T largest = findLargest(column, length);
    for (int64_t i = 0; i < length; ++i)
      if (magnitude(column[i]) == largest)
        return i;
    return 0;
  }

  /// In the copy, the columns are contiguous.
  void factorPanel(Matrix<T> a, int32_t *pivots, int64_t first, int64_t count) {
    int64_t height = a.rows - first;
    Matrix<T> own = a.block(first, first, height, count),
              columns = panel.block(0, 0, count, height);
    copy(columns, own.transposed());
    for (int64_t j = 0; j < count; ++j) {
      T *column = columns.row(j);
      int64_t p = j + findPivot(column + j, height - j), rest = height - j - 1;
      pivots[first + j] = static_cast<int32_t>(first + p);
      for (int64_t k = 0; k < count; ++k)
        std::swap(columns(k, j), columns(k, p));
      T *upper = a.row(first + j), *lower = a.row(first + p);
      sweep<T>(p == j || count == a.columns ? 0 : a.columns,
               [&]<typename V>(int64_t i, V) {
                 V moved = loadAs<V>(upper + i);
                 store(upper + i, loadAs<V>(lower + i));
                 store(lower + i, moved);
               });
      if (column[j] != 0)
        divide(column + j + 1, column[j], rest);
      for (int64_t k = j + 1; k < count; ++k)
        addMultiple(&columns(k, j + 1), -columns(k, j), column + j + 1, rest);
    }
    copy(own, columns.transposed());
  }

  Matrix<T> panel;
};

} // namespace routines

#endif // RLX_LIB_CODEGEN_CPU_ROUTINES_TRIANGULAR_H
