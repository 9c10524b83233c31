#ifndef RLX_LIB_CODEGEN_CPU_ROUTINES_VECTORS_H
#define RLX_LIB_CODEGEN_CPU_ROUTINES_VECTORS_H

// Vectors of `RLX_VECTOR_BYTES`, and what is done to runs of elements.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

namespace routines {

template <typename T>
using Vector __attribute__((vector_size(RLX_VECTOR_BYTES))) = T;
template <typename T>
constexpr int64_t kLanes = RLX_VECTOR_BYTES / sizeof(T);
template <typename T>
constexpr T kNaN = std::numeric_limits<T>::quiet_NaN();

constexpr int64_t divideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t roundUp(int64_t a, int64_t b) { return divideUp(a, b) * b; }

inline auto magnitude(auto x) { return __builtin_elementwise_abs(x); }
inline auto squareRoot(auto x) { return __builtin_elementwise_sqrt(x); }
inline auto copySign(auto x, auto y) {
  return __builtin_elementwise_copysign(x, y);
}

/// `V` is a vector or a scalar.
template <typename V, typename T>
V loadAs(const T *from) {
  V value;
  __builtin_memcpy(&value, from, sizeof(value));
  return value;
}
template <typename T>
Vector<T> load(const T *from) {
  return loadAs<Vector<T>>(from);
}
template <typename T>
void store(T *to, auto value) {
  __builtin_memcpy(to, &value, sizeof(value));
}

/// Calls `body` with each number below `Count`, as a constant.
template <int64_t Count>
[[gnu::always_inline]] inline void unroll(auto body) {
  [&]<int64_t... I> [[gnu::always_inline]] (
      std::integer_sequence<int64_t, I...>) {
    [[clang::always_inline]] (body(std::integral_constant<int64_t, I>()), ...);
  }(std::make_integer_sequence<int64_t, Count>());
}

/// Calls `body` with each position and a zero of the type to take there: first
/// vectors, and then scalars.
template <typename T>
[[gnu::always_inline]] inline void sweep(int64_t count, auto body) {
  int64_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>)
    body(i, Vector<T>());
  for (; i < count; ++i)
    body(i, T());
}

template <typename T>
T addLanes(Vector<T> x) {
  T sums[kLanes<T>];
  store(sums, x);
  unroll<kLanes<T> - 1>([&](auto step) {
    constexpr int64_t i = kLanes<T> - 1 - step;
    sums[i - (int64_t{1} << (63 - __builtin_clzll(i)))] += sums[i];
  });
  return sums[0];
}

template <typename T>
T dot(const T *x, const T *y, int64_t count) {
  constexpr int64_t chains = 4, step = chains * kLanes<T>;
  Vector<T> sums[chains] = {};
  int64_t i = 0;
  for (; i + step <= count; i += step)
    unroll<chains>([&](int64_t k) {
      sums[k] += load(x + i + k * kLanes<T>) * load(y + i + k * kLanes<T>);
    });
  for (; i + kLanes<T> <= count; i += kLanes<T>)
    sums[0] += load(x + i) * load(y + i);
  T rest = 0;
  for (; i < count; ++i)
    rest += x[i] * y[i];
  return addLanes<T>((sums[0] + sums[1]) + (sums[2] + sums[3])) + rest;
}

/// `y += factor * x`.
template <typename T>
void addMultiple(T *y, T factor, const T *x, int64_t count) {
  sweep<T>(count, [&]<typename V>(int64_t i, V) {
    store(y + i, loadAs<V>(y + i) + factor * loadAs<V>(x + i));
  });
}

/// `y = factor * x`. They may be the same.
template <typename T>
void setMultiple(T *y, T factor, const T *x, int64_t count) {
  sweep<T>(count, [&]<typename V>(int64_t i, V) {
    store(y + i, factor * loadAs<V>(x + i));
  });
}

template <typename T>
void divide(T *x, T divisor, int64_t count) {
  sweep<T>(count, [&]<typename V>(int64_t i, V) {
    store(x + i, loadAs<V>(x + i) / divisor);
  });
}

template <typename T>
void fill(T *x, T value, int64_t count) {
  sweep<T>(count,
           [&]<typename V>(int64_t i, V zero) { store(x + i, value - zero); });
}

/// The largest magnitude. It passes over NaN.
template <typename T>
T findLargest(const T *x, int64_t count) {
  Vector<T> lanes = {};
  T largest = 0;
  int64_t i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    Vector<T> size = magnitude(load(x + i));
    lanes = size > lanes ? size : lanes;
  }
  for (; i < count; ++i)
    largest = std::max(largest, magnitude(x[i]));
  unroll<kLanes<T>>(
      [&](int64_t lane) { largest = std::max<T>(largest, lanes[lane]); });
  return largest;
}

/// A power of two that brings `size` near 1, and whose inverse exists too.
template <typename T>
T getNormalizer(T size) {
  constexpr int most = std::numeric_limits<T>::max_exponent - 2;
  int exponent = 0;
  __builtin_frexp(size, &exponent);
  return static_cast<T>(__builtin_ldexp(1, std::clamp(-exponent, -most, most)));
}

} // namespace routines

#endif // RLX_LIB_CODEGEN_CPU_ROUTINES_VECTORS_H
