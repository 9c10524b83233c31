#ifndef RLX_LIB_CODEGEN_CPU_ROUTINES_ROTATIONS_H
#define RLX_LIB_CODEGEN_CPU_ROUTINES_ROTATIONS_H

// The implicit QR method, on tridiagonal and bidiagonal matrices whose largest
// elements are near 1. Their two diagonals `d` and `e` are always `double`.

#include "Call.h"

namespace routines {

struct Rotation {
  /// The one that takes `(x, y)` to `(r, 0)`.
  Rotation(double x, double y) : r(squareRoot(x * x + y * y)) {
    constexpr double tiny = 0x1p-480;
    if (r < tiny) {
      x /= tiny;
      y /= tiny;
      double length = squareRoot(x * x + y * y);
      r = length * tiny;
      c = length == 0 ? 1 : x / length;
      s = length == 0 ? 0 : y / length;
      return;
    }
    c = x / r;
    s = y / r;
  }

  double r, c, s;
};

/// Turns neighbouring rows of a matrix. It collects many sweeps first, so that
/// a strip of columns stays in the cache for all of them.
template <typename T>
class Turner {
public:
  Turner(Workspace &workspace, int64_t n)
      : capacity(kMaxSweeps / 2 * n), pairs(workspace.take<T>(2 * capacity)) {}

  /// The rows have room for whole vectors. Without any, nothing is done.
  void start(Team given, Matrix<T> rows) {
    team = given;
    matrix = rows;
    int64_t padding = roundUp(rows.columns, kLanes<T>) - rows.columns;
    fill<T>(rows.block(0, rows.columns, rows.rows, padding), 0);
  }

  /// Rotations of rows `i` and `i + 1` follow, for each `i` from `first` to
  /// before `last`.
  void beginSweep(int64_t first, int64_t last) {
    if (numSweeps == kMaxSweeps || numPairs + last - first > capacity)
      flush();
    sweeps[numSweeps++] = {first, last};
  }
  void add(const Rotation &rotation) {
    pairs[2 * numPairs] = static_cast<T>(rotation.c);
    pairs[2 * numPairs++ + 1] = static_cast<T>(rotation.s);
  }

  [[gnu::noinline]] void flush() {
    int64_t vectors = divideUp(matrix.columns, kLanes<T>);
    team.forEach(divideUp(vectors, kStrip), 2 * numPairs * vectors,
                 [&](int64_t item) {
                   int64_t vector = item * kStrip;
                   if (vector + kStrip <= vectors)
                     return turn<kStrip>(vector);
                   for (; vector + 2 <= vectors; vector += 2)
                     turn<2>(vector);
                   if (vector < vectors)
                     turn<1>(vector);
                 });
    numSweeps = numPairs = 0;
  }

private:
  static constexpr int64_t kMaxSweeps = 64, kStrip = 4;

  template <int64_t Count>
  void turn(int64_t vector) const {
    const T *pair = pairs;
    int64_t stride = matrix.rowStride;
    for (int64_t sweep = 0; sweep < numSweeps; ++sweep) {
      auto [first, last] = sweeps[sweep];
      T *row = matrix.row(first) + vector * kLanes<T>;
      Vector<T> carried[Count];
      unroll<Count>([&](int64_t k) { carried[k] = load(row + k * kLanes<T>); });
      for (int64_t i = first; i < last; ++i, row += stride, pair += 2) {
        T c = pair[0], s = pair[1];
        unroll<Count>([&](int64_t k) {
          Vector<T> next = load(row + stride + k * kLanes<T>), own = c * next;
          store(row + k * kLanes<T>, c * carried[k] + s * next);
          carried[k] = own - s * carried[k];
        });
      }
      unroll<Count>([&](int64_t k) { store(row + k * kLanes<T>, carried[k]); });
    }
  }

  Team team;
  Matrix<T> matrix;
  int64_t capacity, numPairs = 0, numSweeps = 0;
  T *pairs;
  struct {
    int64_t first, last;
  } sweeps[kMaxSweeps];
};

/// The eigenvalue of `[[a, b], [b, g]]` that is nearer to `g`.
inline double getShift(double a, double b, double g) {
  double half = (a - g) / 2;
  return b == 0 ? g
                : g - b * (b / (half + copySign(Rotation(half, b).r, half)));
}

/// Calls `sweep` with the ends of the last block that is not diagonal, until
/// there is none. Returns whether it got there.
template <typename T>
bool iterate(const double *d, double *e, int64_t n, double floor, auto sweep) {
  constexpr int64_t maxSweepsPerValue = 60;
  auto isNegligible = [&](int64_t i) {
    constexpr double epsilon = std::numeric_limits<T>::epsilon() / 4;
    if (magnitude(e[i]) >
        epsilon * (magnitude(d[i]) + magnitude(d[i + 1])) + floor)
      return false;
    e[i] = 0;
    return true;
  };
  for (int64_t last = n - 1, left = maxSweepsPerValue * n; left > 0; --left) {
    while (last > 0 && isNegligible(last - 1))
      --last;
    if (last <= 0)
      return true;
    int64_t first = last - 1;
    while (first > 0 && !isNegligible(first - 1))
      --first;
    sweep(first, last);
  }
  return false;
}

template <typename T>
bool diagonalizeTridiagonal(double *d, double *e, int64_t n,
                            Turner<T> &turner) {
  bool isDone = iterate<T>(d, e, n, 0x1p-104, [&](int64_t first, int64_t last) {
    turner.beginSweep(first, last);
    double x = d[first] - getShift(d[last - 1], e[last - 1], d[last]),
           bulge = e[first], a = d[first], b = e[first];
    for (int64_t k = first; k < last; ++k) {
      Rotation g(x, bulge);
      turner.add(g);
      if (k > first)
        e[k - 1] = g.r;
      double t = (d[k + 1] - a) * g.s + 2 * g.c * b,
             next = k + 1 < last ? e[k + 1] : 0;
      d[k] = a + g.s * t;
      a = d[k + 1] - g.s * t;
      x = g.c * t - b;
      bulge = g.s * next;
      b = g.c * next;
    }
    d[last] = a;
    e[last - 1] = x;
  });
  turner.flush();
  return isDone;
}

/// Without a shift, a zero on the diagonal leaves at the end in one sweep.
template <typename T>
void sweepWithoutShift(double *d, double *e, int64_t first, int64_t last,
                       Turner<T> &left, Turner<T> &right) {
  Rotation g(1, 0), h(1, 0);
  for (int64_t k = first; k < last; ++k) {
    right.add(g = Rotation(d[k] * g.c, e[k]));
    if (k > first)
      e[k - 1] = h.s * g.r;
    left.add(h = Rotation(h.c * g.r, d[k + 1] * g.s));
    d[k] = h.r;
  }
  e[last - 1] = d[last] * g.c * h.s;
  d[last] *= g.c * h.c;
}

/// `e` is above the diagonal.
template <typename T>
bool diagonalizeBidiagonal(double *d, double *e, int64_t n, Turner<T> &left,
                           Turner<T> &right) {
  constexpr double floor = 0x1p-57;
  bool isDone = iterate<T>(d, e, n, floor, [&](int64_t first, int64_t last) {
    left.beginSweep(first, last);
    right.beginSweep(first, last);
    bool isSingular = false;
    for (int64_t k = first; k <= last; ++k)
      if (magnitude(d[k]) <= floor) {
        d[k] = 0;
        isSingular = true;
      }
    if (isSingular)
      return sweepWithoutShift(d, e, first, last, left, right);

    double above = last - 1 > first ? e[last - 2] : 0,
           shift = getShift(d[last - 1] * d[last - 1] + above * above,
                            d[last - 1] * e[last - 1],
                            d[last] * d[last] + e[last - 1] * e[last - 1]);
    double x = d[first] * d[first] - shift, bulge = d[first] * e[first];
    for (int64_t k = first; k < last; ++k) {
      Rotation g(x, bulge), h(g.c * d[k] + g.s * e[k], g.s * d[k + 1]);
      right.add(g);
      left.add(h);
      if (k > first)
        e[k - 1] = g.r;
      double beside = g.c * e[k] - g.s * d[k], below = g.c * d[k + 1];
      d[k] = h.r;
      x = h.c * beside + h.s * below;
      d[k + 1] = h.c * below - h.s * beside;
      if (k + 1 < last) {
        bulge = h.s * e[k + 1];
        e[k + 1] *= h.c;
      }
    }
    e[last - 1] = x;
  });
  left.flush();
  right.flush();
  return isDone;
}

} // namespace routines

#endif // RLX_LIB_CODEGEN_CPU_ROUTINES_ROTATIONS_H
