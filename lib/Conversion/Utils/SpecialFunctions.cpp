#include "rlx/Conversion/Utils/SpecialFunctions.h"

#include <numbers>

using namespace mlir;
using namespace mlir::rlx;

using std::numbers::pi;

/// The coefficients are from the highest power down.
static Term evaluatePolynomial(ArrayRef<double> coefficients, Term x) {
  Term sum = coefficients.front();
  for (double coefficient : coefficients.drop_front())
    sum = sum * x + coefficient;
  return sum;
}

namespace {
/// Lanczos's approximation of the gamma function, with g = 7, at `x` or, below
/// one half, at `1 - x`.
struct Lanczos {
  static constexpr double kShift = 7.5;

  explicit Lanczos(Term x)
      : z(where(x < 0.5, -x, x - 1)), t(z + kShift),
        logT(log1p(z / kShift) + std::log(kShift)) {
    double pole = 0;
    for (double residue :
         {676.5203681218851, -1259.1392167224028, 771.32342877765313,
          -176.61502916214059, 12.507343278686905, -0.13857109526572012,
          9.9843695780195716e-6, 1.5056327351493116e-7}) {
      Term distance = z + ++pole;
      series = series + residue / distance;
      slope = slope - residue / square(distance);
    }
  }

  Term z, t, logT, series = 0.99999999999980993, slope = 0;
};
} // namespace

Term rlx::logGamma(Term x) {
  Lanczos l(x);
  Term y = std::log(2 * pi) / 2 + (l.z + 0.5 - l.t / l.logT) * l.logT +
           log(l.series);
  Term fraction = abs(x) - floor(abs(x));
  Term logSine = log(sin(min(fraction, 1 - fraction) * pi));
  Term reflected =
      where(isInfinite(logSine), HUGE_VAL, std::log(pi) - logSine - y);
  return where(isInfinite(x), HUGE_VAL, where(x < 0.5, reflected, y));
}

Term rlx::digamma(Term x) {
  Lanczos l(x);
  Term y = l.logT + l.slope / l.series - 7 / l.t;
  Term angle = (x - floor(x + 0.5)) * pi;
  return where((x <= 0) & isWhole(x), NAN,
               where(x < 0.5, y - pi * cos(angle) / sin(angle), y));
}

/// Hurwitz's: ten terms of the sum, and the rest by Euler and Maclaurin.
Term rlx::zeta(Term s, Term q) {
  // The Bernoulli numbers B(2k), over (2k)!.
  constexpr double weights[] = {1 / 12.0,          -1 / 720.0,
                                1 / 30240.0,       -1 / 1209600.0,
                                1 / 47900160.0,    -691 / 1307674368000.0,
                                1 / 74724249600.0, -3617 / 10670622842880000.0};
  auto power = [&](double k) { return combine(BinaryKind::Pow, q + k, -s); };
  Term a = q + 10, tail = weights[7];
  for (int k = 7; k > 0; --k)
    tail = weights[k - 1] + tail * ((s + (2 * k - 1)) / a * ((s + 2 * k) / a));
  Term first = power(10);
  Term sum =
      where(equal(first, 0), 0, first * (a / (s - 1) + 0.5 + s / a * tail));
  for (int k = 9; k >= 0; --k)
    sum = sum + power(k);
  sum = where((q <= 0) & isWhole(q), where(isWhole(s / 2), HUGE_VAL, sum * NAN),
              sum);
  return where(equal(s, 1), HUGE_VAL,
               where((s < 1) | ((q <= 0) & ~isWhole(s)), NAN, sum));
}

Term rlx::polygamma(Term n, Term x) {
  Term size = exp(logGamma(n + 1)) * zeta(n + 1, x);
  Term y = where(equal(n, 0), digamma(x), where(isWhole(n / 2), -size, size));
  return where((n >= 0) & isWhole(n), y, NAN);
}

/// The polynomials are from Giles, "Approximating the erfinv function". They
/// suffice for f32, and for f64 are where Halley's method starts.
Term rlx::inverseErf(Term x) {
  Term size = abs(x), w = -log1p(-x * x);
  Term y =
      size *
      where(w < 5,
            evaluatePolynomial({2.81022636e-08, 3.43273939e-07, -3.5233877e-06,
                                -4.39150654e-06, 0.00021858087, -0.00125372503,
                                -0.00417768164, 0.246640727, 1.50140941},
                               w - 2.5),
            evaluatePolynomial({-0.000200214257, 0.000100950558, 0.00134934322,
                                -0.00367342844, 0.00573950773, -0.0076224613,
                                0.00943887047, 1.00167406, 2.83297682},
                               sqrt(w) - 3));
  if (x.getElementType().isF64()) {
    Term tail = -log1p(-size);
    y = where(w < 16, y, sqrt(tail - log(tail * pi) / 2));
    for (int step = 0; step < 3; ++step) {
      Term error = where(size < 0.5, y.apply(UnaryKind::Erf) - size,
                         1 - size - y.apply(UnaryKind::Erfc));
      Term newton = error * exp(y * y) * (std::sqrt(pi) / 2);
      y = y - newton / (1 + y * newton);
    }
  }
  y = copySign(where(equal(size, 1), HUGE_VAL, y), x);
  return where(equal(x, 0), x * (std::sqrt(pi) / 2), y);
}

/// The power series, and past 19 the asymptotic one.
Term rlx::scaledBesselI(int order, Term x) {
  Term size = abs(x), quarter = x * x / 4, inverse = 1 / size, near = 1,
       far = 1;
  for (int k = 36; k > 0; --k) {
    near = 1 + near * (quarter / (k * (k + order)));
    far = 1 + far * (inverse *
                     (((2 * k - 1) * (2 * k - 1) - 4 * order) / (8.0 * k)));
  }
  far = far / sqrt(size * (2 * pi));
  return order == 0
             ? where(size <= 19, near * exp(-size), far)
             : where(size <= 19, x / 2 * near * exp(-size), copySign(far, x));
}

Term rlx::nextAfter(Formula &b, Term x, Term y) {
  Type type = x.getElementType(),
       integer = b.getIntegerType(type.getIntOrFloatBitWidth());
  Term bits = x.bitcast(integer);
  Term next = where(equal(x < y, x > 0), bits + 1, bits - 1).bitcast(type);
  Term smallest = b.number(1, integer).bitcast(type);
  next = where(equal(x, 0), copySign(smallest, y), next);
  return where(isNaN(x) | isNaN(y), NAN, where(equal(x, y), y, next));
}
