#ifndef RLX_LIB_CODEGEN_CPU_ROUTINES_LANES_H
#define RLX_LIB_CODEGEN_CPU_ROUTINES_LANES_H

// Factorizations of many small matrices, with one in each lane.

#include "Call.h"

namespace routines {

/// Some matrices of an operand. Each element is a vector.
template <typename T>
class Lanes {
public:
  static constexpr int64_t kMaxExtent = 16;

  Lanes(const Call &call, int64_t operand, int64_t first)
      : rows(call.operands[operand].rows),
        columns(call.operands[operand].columns), call(call), first(first),
        count(std::min(kLanes<T>, call.operands[0].batch - first)) {
    if (count < kLanes<T>)
      __builtin_memset(elements, 0, rows * columns * sizeof(Vector<T>));
  }

  Vector<T> &operator()(int64_t i, int64_t j) {
    return elements[i * columns + j];
  }
  void read(int64_t operand) { copy(getOwn(), getOperand(operand)); }
  void write(int64_t operand) { copy(getOperand(operand), getOwn()); }
  void writeIntegers(int64_t operand, int64_t position,
                     Vector<T> values) const {
    for (int64_t lane = 0; lane < count; ++lane)
      call.get<int32_t>(operand, first + lane).data[position] =
          static_cast<int32_t>(values[lane]);
  }

  const int64_t rows, columns;

private:
  Matrix<T> getOwn() {
    return {reinterpret_cast<T *>(elements), rows * columns, count, kLanes<T>};
  }
  Matrix<T> getOperand(int64_t operand) const {
    return {call.get<T>(operand, first).data, rows * columns, count, 1,
            rows * columns};
  }

  const Call &call;
  int64_t first, count;
  Vector<T> elements[kMaxExtent * kMaxExtent];
};

/// If the first `numInputs` operands are many and small, calls `body` with the
/// first matrix of each group, and returns true.
template <typename T>
bool solveInLanes(const Call &call, int64_t numInputs, auto body) {
  auto [data, batch, m, n] = call.operands[0];
  for (int64_t i = 0; i < numInputs; ++i)
    if (std::max(call.operands[i].rows, call.operands[i].columns) >
        Lanes<T>::kMaxExtent)
      return false;
  if (batch < kLanes<T>)
    return false;
  call.solveAll(divideUp(batch, kLanes<T>), m * n * (n + 4), [&](Workspace &) {
    return [&](Team, int64_t group) { body(group * kLanes<T>); };
  });
  return true;
}

template <typename T>
void factorCholesky(Lanes<T> &a) {
  // This becomes NaN with the first pivot that is not positive.
  Vector<T> check = {};
  for (int64_t j = 0; j < a.rows; ++j)
    for (int64_t i = j; i < a.rows; ++i) {
      Vector<T> x = a(i, j);
      for (int64_t k = 0; k < j; ++k)
        x -= a(i, k) * a(j, k);
      if (i == j)
        check = x > 0 ? check : kNaN<T>;
      a(i, j) = i == j ? squareRoot(x) : x / a(j, j);
    }
  for (int64_t i = 0; i < a.rows; ++i)
    for (int64_t j = 0; j < a.rows; ++j)
      a(i, j) = j > i ? Vector<T>() : a(i, j) - check;
}

template <typename T>
void solveTriangular(Lanes<T> &a, Lanes<T> &b, bool isUpper, bool isUnit) {
  for (int64_t step = 0; step < a.rows; ++step) {
    int64_t i = isUpper ? a.rows - 1 - step : step, known = isUpper ? i + 1 : 0;
    for (int64_t j = 0; j < b.columns; ++j) {
      Vector<T> x = b(i, j);
      for (int64_t k = known; k < known + step; ++k)
        x -= a(i, k) * b(k, j);
      b(i, j) = isUnit ? x : x / a(i, i);
    }
  }
}

/// The pivots go to operand `pivots`.
template <typename T>
void factorLU(Lanes<T> &a, int64_t pivots) {
  for (int64_t k = 0; k < std::min(a.rows, a.columns); ++k) {
    Vector<T> largest = Vector<T>() - 1, pivot = Vector<T>() + T(k);
    for (int64_t i = k; i < a.rows; ++i) {
      auto isLarger = magnitude(a(i, k)) > largest;
      largest = isLarger ? magnitude(a(i, k)) : largest;
      pivot = isLarger ? T(i) : pivot;
    }
    a.writeIntegers(pivots, k, pivot);
    for (int64_t j = 0; j < a.columns; ++j) {
      Vector<T> own = a(k, j), chosen = own;
      for (int64_t i = k + 1; i < a.rows; ++i) {
        chosen = pivot == T(i) ? a(i, j) : chosen;
        a(i, j) = pivot == T(i) ? own : a(i, j);
      }
      a(k, j) = chosen;
    }
    for (int64_t i = k + 1; i < a.rows; ++i) {
      Vector<T> factor = a(i, k) /= a(k, k) == 0 ? T(1) : a(k, k);
      for (int64_t j = k + 1; j < a.columns; ++j)
        a(i, j) -= factor * a(k, j);
    }
  }
}

/// Applies the reflection in column `k` to the columns after it.
template <typename T>
void reflectRest(Lanes<T> &a, int64_t k, Vector<T> tau) {
  for (int64_t j = k + 1; j < a.columns; ++j) {
    Vector<T> share = a(k, j);
    for (int64_t i = k + 1; i < a.rows; ++i)
      share += a(i, k) * a(i, j);
    a(k, j) -= share *= tau;
    for (int64_t i = k + 1; i < a.rows; ++i)
      a(i, j) -= share * a(i, k);
  }
}

template <typename T>
void factorQR(Lanes<T> &a, Lanes<T> &taus) {
  for (int64_t k = 0; k < taus.columns; ++k) {
    Vector<T> alpha = a(k, k), rest = {}, squares = {};
    for (int64_t i = k + 1; i < a.rows; ++i)
      rest = __builtin_elementwise_maximum(rest, magnitude(a(i, k)));
    Vector<T> scale = __builtin_elementwise_maximum(rest, magnitude(alpha));
    for (int64_t i = k; i < a.rows; ++i)
      squares += a(i, k) / scale * (a(i, k) / scale);
    Vector<T> beta = -copySign(squareRoot(squares) * scale, alpha);
    for (int64_t i = k + 1; i < a.rows; ++i)
      a(i, k) /= rest == 0 ? T(1) : alpha - beta;
    a(k, k) = rest == 0 ? alpha : beta;
    reflectRest<T>(a, k, taus(0, k) = rest == 0 ? T(0) : (beta - alpha) / beta);
  }
}

/// Replaces the reflections by their product.
template <typename T>
void multiplyReflections(Lanes<T> &a, Lanes<T> &taus) {
  for (int64_t k = a.columns - 1; k >= 0; --k) {
    bool isGiven = k < taus.columns;
    Vector<T> tau = isGiven ? taus(0, k) : Vector<T>();
    if (isGiven)
      reflectRest<T>(a, k, tau);
    for (int64_t i = 0; i < a.rows; ++i)
      a(i, k) = i == k             ? 1 - tau
                : i > k && isGiven ? -tau * a(i, k)
                                   : Vector<T>();
  }
}

} // namespace routines

#endif // RLX_LIB_CODEGEN_CPU_ROUTINES_LANES_H
