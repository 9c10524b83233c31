// `torch.special`. The series and approximations are evaluated in `f64`, since
// in `f32` they would lose several bits.

#include "Rules.h"

#include "rlx/Conversion/Utils/SpecialFunctions.h"

#include <numbers>

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

using std::numbers::pi;
using std::numbers::sqrt2;

static Term widen(Call &b, const Datum &x) {
  return b.asResult(x).cast(b.getF64Type());
}

static Term digammaWithPole(Term x) {
  return where(equal(x, 0), -1 / x, digamma(x));
}

/// Below 0, the terms up to the first positive one are a difference of two
/// sums.
static Term zetaOfAny(Term s, Term q) {
  Term fraction = q - floor(q);
  Term before = zeta(s, 1 - fraction) - zeta(s, 1 - min(q, 0));
  Term sum = zeta(s, where(q < 0, fraction, q)) +
             where(q < 0, where(isWhole(s / 2), before, -before), 0);
  sum = where(equal(s, 1), HUGE_VAL, sum);
  return where((q <= 0) & (s > 1),
               where(isWhole(q), HUGE_VAL, where(isWhole(s), sum, NAN)), sum);
}

static Results polygammaOf(Call &b, int64_t order, Term x) {
  if (order < 0)
    return b.fail("the order is negative");
  x = widen(b, x);
  if (order == 0)
    return digammaWithPole(x);
  auto n = static_cast<double>(order);
  return zetaOfAny(b.term(b.scalarLike(x, n + 1)), x) *
         (order % 2 == 0 ? -std::tgamma(n + 1) : std::tgamma(n + 1));
}

static Term scaledErfc(Term x) {
  Term series = 1, inverse = 0.5 / (x * x);
  for (int k = 8; k > 0; --k)
    series = 1 - series * inverse * (2 * k - 1);
  return where(x > 25, series / (x * std::sqrt(pi)),
               exp(x * x) * x.apply(UnaryKind::Erfc));
}

/// In the tails `2 * p - 1` would have no digits left. There Newton's method
/// solves for the logarithm, which is nearly a parabola.
static Term inverseNormal(Term p) {
  Term tail = min(p, 1 - p), wanted = log(tail * 2), y = sqrt(-wanted);
  for (int step = 0; step < 6; ++step) {
    Term scaled = scaledErfc(y);
    y = y + (log(scaled) - y * y - wanted) * scaled * (std::sqrt(pi) / 2);
  }
  y = where(equal(tail, 0), HUGE_VAL, y);
  return sqrt2 *
         where(tail > 0.1, inverseErf(2 * p - 1), where(p < 0.5, -y, y));
}

static Results splitExponent(Call &b, Term input) {
  Term x = widen(b, input), isTiny = abs(x) < 0x1p-1000;
  Term bits = where(isTiny, x * 0x1p64, x).bitcast(b.getI64Type());
  Term exponent = ((bits >> 52) & 2047) - 1022;
  Term isPlain = (abs(x) > 0) & (abs(x) < HUGE_VAL);
  return {where(isPlain, (bits - (exponent << 52)).bitcast(b.getF64Type()), x),
          where(isPlain, where(isTiny, exponent - 64, exponent), 0)};
}

static Term accumulateLogarithms(Call &b, Sequence input, Axis axis) {
  // The running value is in f64, as in PyTorch.
  Term x = b.promote(input).cast(b.getF64Type()).moveAxis(axis, 0);
  Term none = b.term(b.scalarLike(x, -HUGE_VAL))
                  .expand(ArrayRef<Index>(x.shape()).drop_front());
  auto add = [](ArrayRef<Term> sums, ArrayRef<Term> next) {
    Term high = max(sums[0], next[0]), low = min(sums[0], next[0]);
    return Terms{where(isInfinite(high), high, high + log1p(exp(low - high)))};
  };
  return b.scan(none, x, x.extent(0), true, add)[1].moveAxis(0, axis);
}

namespace {
/// A family of orthogonal polynomials, of which that of degree 0 is 1.
struct Recurrence {
  std::function<Term(Term x)> first;
  /// That of degree `k + 1`, from those of `k - 1` and `k`.
  std::function<Term(Term x, Term k, Term p, Term q)> next;
};
} // namespace

static void addPolynomials(Rules &rules, const Twine &stem,
                           const Recurrence &family, bool isShifted = false) {
  std::string name = ("special_" + stem).str();
  rules.add(
      name + " " + name + ".x_scalar " + name + ".n_scalar",
      [=](Call &b, const Operand &argument, const Operand &degree) {
        constexpr double maxDegree = 1 << 24;
        Term n = b.promote(degree).cast(b.getI64Type()),
             x = b.promote(argument);
        b.assertAll(n <= maxDegree, "the degree of a polynomial is over 2^24");
        Shape shape = b.broadcastShapes({x, n});
        x = (isShifted ? x + x - 1 : x).expand(shape);
        Index most =
            getScalarAsIndex(b, max(n.flatten().reduce(ReduceKind::Max, 0), 0));
        Terms last = b.scan(
            {b.number(1, x.getElementType()).expand(shape), family.first(x)},
            b.range(most) + 1, most, {false, false},
            [&](ArrayRef<Term> p, ArrayRef<Term> k) {
              Term next =
                  family.next(x, k[0].cast(x.getElementType()), p[0], p[1]);
              return Terms{where(k[0] <= n, p[1], p[0]), next};
            });
        return where(n < 0, 0, last[0]);
      });
}

static void addAllPolynomials(Rules &rules) {
  auto chebyshev = [](Term x, Term, Term p, Term q) { return (x + x) * q - p; };
  for (auto [kind, slope, offset] :
       {std::tuple{"t", 1, 0}, {"u", 2, 0}, {"v", 2, -1}, {"w", 2, 1}}) {
    Recurrence family{[slope, offset](Term x) { return x * slope + offset; },
                      chebyshev};
    addPolynomials(rules, "chebyshev_polynomial_" + Twine(kind), family);
    addPolynomials(rules, "shifted_chebyshev_polynomial_" + Twine(kind), family,
                   /*isShifted=*/true);
  }
  for (auto [kind, scale] : {std::pair{"h", 2}, {"he", 1}})
    addPolynomials(rules, "hermite_polynomial_" + Twine(kind),
                   {[scale](Term x) { return x * scale; },
                    [scale](Term x, Term k, Term p, Term q) {
                      return (x * q - k * p) * scale;
                    }});
  addPolynomials(rules, "laguerre_polynomial_l",
                 {[](Term x) { return 1 - x; },
                  [](Term x, Term k, Term p, Term q) {
                    return ((k + k + (1 - x)) * q - k * p) / (k + 1);
                  }});
  addPolynomials(rules, "legendre_polynomial_p",
                 {[](Term x) { return x; },
                  [](Term x, Term k, Term p, Term q) {
                    return ((k + k + 1) * x * q - k * p) / (k + 1);
                  }});
}

void aten::populateSpecialFunctionRules(Rules &rules) {
  auto add = [&](StringRef names, const std::function<Term(Term)> &function) {
    rules.add(names, [=](Call &b, Term x) { return function(widen(b, x)); });
  };
  add("lgamma", logGamma);
  add("digamma", digammaWithPole);
  add("special_erfcx", scaledErfc);
  add("special_ndtri", inverseNormal);
  add("special_i0e", [](Term x) { return scaledBesselI(0, x); });
  add("special_i1e", [](Term x) { return scaledBesselI(1, x); });
  add("i0 special_modified_bessel_i0",
      [](Term x) { return scaledBesselI(0, x) * exp(abs(x)); });
  add("special_i1 special_modified_bessel_i1",
      [](Term x) { return scaledBesselI(1, x) * exp(abs(x)); });
  add("special_spherical_bessel_j0", [](Term x) {
    return where(equal(x, 0), 1, where(isInfinite(x), 0, sin(x) / x));
  });
  rules.add("erfinv", [](Call &b, Term x) { return inverseErf(b.promote(x)); });
  rules.add("polygamma", polygammaOf);
  rules.add("special_zeta special_zeta.self_scalar special_zeta.other_scalar",
            [](Call &b, const Operand &s, const Operand &q) {
              Term exponent = widen(b, s);
              return zetaOfAny(exponent, widen(b, q));
            });
  rules.add("nextafter", [](Call &b, Term x, Term y) -> Results {
    if (!isa<FloatType>(b.getElementType()))
      return b.fail("expected floats");
    x = b.asResult(x);
    return nextAfter(b, x, b.asResult(y));
  });
  rules.add("frexp.Tensor", splitExponent);
  rules.add("angle", [](Call &b, Term x) {
    x = b.promote(x);
    return where(isNaN(x), x, (x < 0).cast(x.getElementType()) * pi);
  });
  rules.add("logcumsumexp _logcumsumexp", accumulateLogarithms);
  addAllPolynomials(rules);
}
