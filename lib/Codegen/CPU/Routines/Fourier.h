#ifndef RLX_LIB_CODEGEN_CPU_ROUTINES_FOURIER_H
#define RLX_LIB_CODEGEN_CPU_ROUTINES_FOURIER_H

// Stockham's form of the fast Fourier transform, with a signal in each lane. So
// no step moves an element between lanes, whatever the factors of the length.

#include "Call.h"

namespace routines {

template <typename V>
struct Complex {
  Complex operator+(const Complex &z) const { return {re + z.re, im + z.im}; }
  Complex operator-(const Complex &z) const { return {re - z.re, im - z.im}; }
  template <typename T>
  Complex operator*(const Complex<T> &w) const {
    return {re * w.re - im * w.im, re * w.im + im * w.re};
  }
  Complex scaled(auto factor) const { return {re * factor, im * factor}; }
  Complex conjugate() const { return {re, -im}; }
  Complex timesI() const { return {-im, re}; }

  V re, im;
};

template <typename T>
class Transform {
public:
  using Element = Complex<Vector<T>>;
  /// Larger primes take Bluestein's method.
  static constexpr int64_t kMaxRadix = 64;

  /// `roots` has `exp(-2 pi i k / (n * spacing))` for each `k`.
  Transform(Workspace &workspace, int64_t n, const Complex<T> *roots,
            int64_t spacing)
      : n(n), spacing(spacing), roots(roots), x(workspace.take<Element>(n + 1)),
        y(workspace.take<Element>(n + 1)) {}

  /// For `count` signals, which are its columns. The others are zeros.
  Matrix<T> getPart(bool isImaginary, int64_t rows, int64_t count) const {
    return {reinterpret_cast<T *>(x) + isImaginary * kLanes<T>, rows, count,
            2 * kLanes<T>};
  }
  /// Likewise, for real signals that take both parts in turn.
  Matrix<T> getInterleaved(int64_t count) const {
    return {reinterpret_cast<T *>(x), 2 * n, count, kLanes<T>};
  }
  void clearUnless(bool isFull) const {
    if (!isFull)
      __builtin_memset(x, 0, (n + 1) * sizeof(Element));
  }

  [[gnu::noinline]] void run() {
    for (int64_t length = n, run = 1; length > 1; std::swap(x, y)) {
      int64_t radix = length % 4 == 0 ? 4 : 2;
      while (length % radix != 0)
        ++radix;
      length /= radix;
      auto pass = radix == 4   ? &Transform::pass<4>
                  : radix == 2 ? &Transform::pass<2>
                  : radix == 3 ? &Transform::pass<3>
                  : radix == 5 ? &Transform::pass<5>
                               : &Transform::pass<0>;
      (this->*pass)(radix, length, run);
      run *= radix;
    }
  }

  void scale(T re, T im) const {
    for (int64_t k = 0; k < n; ++k)
      x[k] = {x[k].re * re, x[k].im * im};
  }

  /// Multiplies the first `count` elements, and then conjugates them if asked.
  void weigh(int64_t count, bool conjugates, auto getFactor) const {
    for (int64_t k = 0; k < count; ++k) {
      Element product = x[k] * getFactor(k);
      x[k] = conjugates ? product.conjugate() : product;
    }
  }
  void clearFrom(int64_t first) const {
    __builtin_memset(x + first, 0, (n - first) * sizeof(Element));
  }

  /// From the transform of the interleaved signals, to the first `n + 1`
  /// frequencies of the real ones.
  void separate() {
    y[0] = {x[0].re + x[0].im, {}};
    y[n] = {x[0].re - x[0].im, {}};
    for (int64_t k = 1; 2 * k <= n; ++k) {
      Element own = x[k].scaled(T(0.5)),
              other = x[n - k].conjugate().scaled(T(0.5)), even = own + other,
              odd = ((own - other) * roots[k]).timesI();
      y[k] = even - odd;
      y[n - k] = (even + odd).conjugate();
    }
    std::swap(x, y);
  }

  /// The other way, but for a factor, and conjugated.
  void combine() {
    y[0] = {x[0].re + x[n].re, x[n].re - x[0].re};
    for (int64_t k = 1; 2 * k <= n; ++k) {
      Element other = x[n - k].conjugate(), even = x[k] + other,
              odd = ((x[k] - other) * roots[k].conjugate()).timesI();
      y[k] = (even + odd).conjugate();
      y[n - k] = even - odd;
    }
    std::swap(x, y);
  }

private:
  /// A loop that is unrolled if `Fixed` is not 0, and is then its count.
  template <int64_t Fixed>
  [[gnu::always_inline]] static void repeat(int64_t count, auto body) {
    if constexpr (Fixed != 0)
      unroll<Fixed>(body);
    else
      for (int64_t i = 0; i < count; ++i)
        body(i);
  }

  /// `own` are the roots of order `radix`.
  template <int64_t Radix>
  [[gnu::always_inline]] static void transformOdd(Element *a, int64_t radix,
                                                  const Complex<T> *own) {
    constexpr int64_t room = (Radix ? Radix : kMaxRadix) / 2;
    Element first = a[0], sums[room], differences[room];
    repeat<Radix / 2>(radix / 2, [&](int64_t j) {
      sums[j] = a[j + 1] + a[radix - 1 - j];
      differences[j] = a[j + 1] - a[radix - 1 - j];
      a[0] = a[0] + sums[j];
    });
    repeat<Radix / 2>(radix / 2, [&](int64_t k) {
      Element even = first, odd = {};
      int64_t power = 0;
      repeat<Radix / 2>(radix / 2, [&](int64_t j) {
        power += k + 1;
        power -= power < radix ? 0 : radix;
        even = {even.re + sums[j].re * own[power].re,
                even.im + sums[j].im * own[power].re};
        odd = {odd.re - differences[j].im * own[power].im,
               odd.im + differences[j].re * own[power].im};
      });
      a[k + 1] = even + odd;
      a[radix - 1 - k] = even - odd;
    });
  }

  /// `Radix` is 0 for any odd one. The transforms that are left then have
  /// `length`, and there are `run * radix` of them.
  template <int64_t Radix>
  void pass(int64_t given, int64_t length, int64_t run) const {
    constexpr int64_t room = Radix ? Radix : kMaxRadix;
    const int64_t radix = Radix ? Radix : given, apart = length * run;
    Complex<T> own[room], twiddles[room];
    repeat<Radix>(radix,
                  [&](int64_t r) { own[r] = roots[r * apart * spacing]; });
    for (int64_t j = 0; j < length; ++j) {
      repeat<Radix>(radix, [&](int64_t r) {
        twiddles[r] = roots[j * r * run * spacing];
      });
      const Element *from = x + j * run;
      Element *to = y + j * run * radix;
      for (int64_t q = 0; q < run; ++q) {
        Element a[room];
        repeat<Radix>(radix, [&](int64_t r) { a[r] = from[q + r * apart]; });
        if constexpr (Radix == 2) {
          a[1] = std::exchange(a[0], a[0] + a[1]) - a[1];
        } else if constexpr (Radix == 4) {
          Element evens = a[0] + a[2], odds = a[1] + a[3], across = a[0] - a[2],
                  turned = (a[1] - a[3]).timesI();
          a[0] = evens + odds;
          a[1] = across - turned;
          a[2] = evens - odds;
          a[3] = across + turned;
        } else {
          transformOdd<Radix>(a, radix, own);
        }
        if (j != 0)
          repeat<Radix>(radix, [&](int64_t r) {
            a[r] = r == 0 ? a[r] : a[r] * twiddles[r];
          });
        repeat<Radix>(radix, [&](int64_t r) { to[q + r * run] = a[r]; });
      }
    }
  }

  int64_t n, spacing;
  const Complex<T> *roots;
  /// The signals, and the room that the next pass writes.
  Element *x, *y;
};

} // namespace routines

#endif // RLX_LIB_CODEGEN_CPU_ROUTINES_FOURIER_H
