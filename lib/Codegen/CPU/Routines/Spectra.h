#ifndef RLX_LIB_CODEGEN_CPU_ROUTINES_SPECTRA_H
#define RLX_LIB_CODEGEN_CPU_ROUTINES_SPECTRA_H

// Eigenvalues and singular values. Reflections reduce a matrix to two
// diagonals, and rotations those to one. Vectors are kept as rows until the
// end.

#include "Reflections.h"
#include "Rotations.h"

namespace routines {

/// Sets `order` to the positions, in the order that `precedes` gives them.
inline void sortPositions(int64_t *order, int64_t n, auto precedes) {
  for (int64_t i = 0; i < n; ++i) {
    int64_t place = i;
    for (; place > 0 && precedes(i, order[place - 1]); --place)
      order[place] = order[place - 1];
    order[place] = i;
  }
}

/// 1 or -1, by the rule of `rlx.eigh`.
template <typename T>
T getSign(const T *vector, int64_t n) {
  T limit = findLargest(vector, n) * T(0.7);
  for (int64_t i = 0; i < n; ++i)
    if (magnitude(vector[i]) > limit)
      return copySign(T(1), vector[i]);
  return 1;
}

template <typename T>
class Eigensolver {
public:
  Eigensolver(Workspace &workspace, int64_t n)
      : n(n), a(workspace.takeMatrix<T>(n, n)),
        z(workspace.takeMatrix<T>(n, n)), steps(workspace.takeMatrix<T>(4, n)),
        taus(workspace.take<T>(n)), d(workspace.take<double>(n)),
        e(workspace.take<double>(n)), order(workspace.take<int64_t>(n)),
        reflections(workspace, n), turner(workspace, n) {}

  /// `vectors` has no rows if they are not wanted.
  void solve(Team team, Matrix<T> input, T *values, Matrix<T> vectors) {
    fill<T>(a.data, 0, n * a.rowStride);
    copy(a, input.transposed());
    for (int64_t i = 0; i < n; ++i)
      __builtin_memcpy(a.row(i), input.row(i), i * sizeof(T));
    T scale = normalize(a);
    if (__builtin_isnan(scale) || !diagonalize(team, vectors.rows)) {
      fill(values, kNaN<T>, n);
      return fill(vectors, kNaN<T>);
    }
    sortPositions(order, n, [&](int64_t i, int64_t j) { return d[i] < d[j]; });
    for (int64_t i = 0; i < n; ++i)
      values[i] = static_cast<T>(d[order[i]] * scale);
    for (int64_t i = 0; i < vectors.rows; ++i)
      setMultiple(a.row(i), getSign(z.row(order[i]), n), z.row(order[i]), n);
    copy(vectors, a.transposed());
  }

private:
  bool diagonalize(Team team, int64_t numVectors) {
    tridiagonalize(team);
    if (team.isStopped())
      return false;
    if (numVectors != 0) {
      setIdentity(z);
      reflections.apply(team, z.from(1, 1), a.block(0, 1, n - 1, n - 1), taus,
                        /*isIdentity=*/true);
    }
    turner.start(team, z.block(0, 0, numVectors, numVectors));
    return diagonalizeTridiagonal(d, e, n, turner);
  }

  /// Subtracts `outer(v, w) + outer(w, v)` from some rows, and sets their
  /// elements of `p` to their products with `u`. All those are zeros before
  /// column `first`.
  template <int64_t Count>
  void update(int64_t top, int64_t first, const T *v, const T *w, const T *u,
              T *p) const {
    Vector<T> sums[Count] = {};
    T *rows[Count], vs[Count], ws[Count];
    unroll<Count>([&](int64_t i) {
      rows[i] = a.row(top + i);
      vs[i] = v[top + i];
      ws[i] = w[top + i];
    });
    for (int64_t j = first - first % kLanes<T>, end = n; j < end;
         j += kLanes<T>) {
      Vector<T> vj = load(v + j), wj = load(w + j), uj = load(u + j);
      unroll<Count>([&](int64_t i) {
        Vector<T> x = load(rows[i] + j) - vs[i] * wj - ws[i] * vj;
        store(rows[i] + j, x);
        sums[i] += x * uj;
      });
    }
    unroll<Count>([&](int64_t i) { p[top + i] = addLanes<T>(sums[i]); });
  }

  /// Each step makes one pass over the rest, in which it also finishes the step
  /// before. Both triangles are kept, so that no thread needs another's rows.
  void tridiagonalize(Team team) {
    constexpr int64_t group = 3, rowsPerItem = 8 * group;
    fill<T>(steps.data, 0, steps.rows * steps.rowStride);
    T *v = steps.row(0), *w = steps.row(1), *u = steps.row(2),
      *p = steps.row(3);
    for (int64_t k = 0; k < n && !team.isStopped(); ++k) {
      int64_t next = k + 1, rest = n - next;
      update<1>(k, k, v, w, u, p);
      d[k] = a(k, k);
      if (rest == 0)
        return;
      T tau = taus[k] = makeReflection(&a(k, next), rest);
      e[k] = a(k, next);
      __builtin_memcpy(u + next, &a(k, next), rest * sizeof(T));
      u[next] = 1;
      v[k] = w[k] = u[k] = p[k] = 0;
      if (k > 0)
        u[k - 1] = p[k - 1] = 0;
      team.forEach(divideUp(rest, rowsPerItem), 2 * rest * rest / kLanes<T>,
                   [&](int64_t item) {
                     int64_t i = next + item * rowsPerItem,
                             end = std::min(i + rowsPerItem, n);
                     for (; i + group <= end; i += group)
                       update<group>(i, next, v, w, u, p);
                     for (; i < end; ++i)
                       update<1>(i, next, v, w, u, p);
                   });
      setMultiple(p + next, tau, p + next, rest);
      addMultiple(p + next, -tau / 2 * dot(p + next, u + next, rest), u + next,
                  rest);
      std::swap(v, u);
      std::swap(w, p);
    }
  }

  int64_t n;
  Matrix<T> a, z, steps;
  T *taus;
  double *d, *e;
  int64_t *order;
  Reflections<T> reflections;
  Turner<T> turner;
};

/// For a matrix with at least as many rows as columns.
template <typename T>
class SingularSolver {
public:
  /// It gives `count` of the longer vectors, which is 0, `n` or `m`.
  SingularSolver(Workspace &workspace, int64_t m, int64_t n, int64_t count)
      : m(m), n(n), tall(workspace.takeMatrix<T>(n, m)),
        square(workspace.takeMatrix<T>(n, n)),
        rights(workspace.takeMatrix<T>(n, n)), u(workspace.takeMatrix<T>(n, n)),
        v(workspace.takeMatrix<T>(n, n)),
        longer(workspace.takeMatrix<T>(count, m)),
        taus(workspace.takeMatrix<T>(4, n)), d(workspace.take<double>(n)),
        e(workspace.take<double>(n)), order(workspace.take<int64_t>(n)),
        reflections(workspace, m), leftTurner(workspace, n),
        rightTurner(workspace, n) {}

  /// The vectors are columns. They have none if they are not wanted.
  void solve(Team team, Matrix<T> input, Matrix<T> left, T *values,
             Matrix<T> right) {
    copy(tall, input.transposed());
    T scale = normalize(tall);
    if (__builtin_isnan(scale) || !diagonalize(team, right.columns)) {
      fill(values, kNaN<T>, n);
      fill(left, kNaN<T>);
      return fill(right, kNaN<T>);
    }
    sortPositions(order, n, [&](int64_t i, int64_t j) {
      return magnitude(d[i]) > magnitude(d[j]);
    });
    for (int64_t i = 0; i < n; ++i)
      values[i] = static_cast<T>(magnitude(d[order[i]]) * scale);
    if (longer.rows == 0)
      return;

    setIdentity(longer);
    for (int64_t i = 0; i < n; ++i) {
      T sign = getSign(v.row(order[i]), n);
      setMultiple(square.row(i), sign, v.row(order[i]), n);
      setMultiple(longer.row(i), d[order[i]] < 0 ? -sign : sign,
                  u.row(order[i]), n);
    }
    copy(right, square.transposed());
    Matrix<T> own = longer.block(0, 0, n, m);
    if (m > n)
      reflections.apply(team, own, tall, taus.row(0), /*isIdentity=*/false);
    if (longer.rows > n) {
      copy(tall, own);
      reflections.factor(team, tall, taus.row(0));
      reflections.apply(team, longer.from(n, 0), tall, taus.row(0),
                        /*isIdentity=*/false);
    }
    copy(left, longer.transposed());
  }

private:
  bool diagonalize(Team team, int64_t numVectors) {
    if (m > n)
      reflections.factor(team, tall, taus.row(0));
    copy(square, tall);
    for (int64_t j = 0; m > n && j < n; ++j)
      fill<T>(&square(j, j + 1), 0, n - j - 1);
    bidiagonalize(team);
    if (team.isStopped())
      return false;
    if (numVectors != 0) {
      setIdentity(u);
      setIdentity(v);
      reflections.apply(team, u, square, taus.row(1), /*isIdentity=*/true);
      reflections.apply(team, v.from(1, 1), rights.block(0, 1, n - 1, n - 1),
                        taus.row(2), /*isIdentity=*/true);
    }
    leftTurner.start(team, u.block(0, 0, numVectors, numVectors));
    rightTurner.start(team, v.block(0, 0, numVectors, numVectors));
    return diagonalizeBidiagonal(d, e, n, leftTurner, rightTurner);
  }

  void bidiagonalize(Team team) {
    T *mixed = taus.row(3);
    for (int64_t k = 0; k < n && !team.isStopped(); ++k) {
      int64_t next = k + 1, rest = n - next;
      taus(1, k) = makeReflection(&square(k, k), n - k);
      d[k] = square(k, k);
      if (rest == 0)
        return;
      reflect(square.from(next, k), &square(k, k), taus(1, k));
      T *row = rights.row(k);
      for (int64_t j = next; j < n; ++j)
        row[j] = square(j, k);
      T tau = taus(2, k) = makeReflection(row + next, rest);
      e[k] = std::exchange(row[next], T(1));
      fill<T>(mixed, 0, rest);
      for (int64_t j = next; j < n; ++j)
        addMultiple(mixed, row[j], &square(j, next), rest);
      for (int64_t j = next; j < n; ++j)
        addMultiple(&square(j, next), -tau * row[j], mixed, rest);
    }
  }

  int64_t m, n;
  Matrix<T> tall, square, rights, u, v, longer;
  /// Those of `tall`, of `square` and of `rights`, and a row to spare.
  Matrix<T> taus;
  double *d, *e;
  int64_t *order;
  Reflections<T> reflections;
  Turner<T> leftTurner, rightTurner;
};

} // namespace routines

#endif // RLX_LIB_CODEGEN_CPU_ROUTINES_SPECTRA_H
