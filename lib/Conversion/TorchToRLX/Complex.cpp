#include "Rules.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

static ComplexTerm promote(Call &b, ComplexTerm z) {
  return z.map([&](Term part) { return b.promote(part); });
}

/// Gives both parts one shape.
static ComplexTerm join(Call &b, Term re, Term im) {
  Shape shape = b.broadcastShapes({re, im});
  return {re.expand(shape), im.expand(shape)};
}

/// `normalization` is PyTorch's: none, by the root of the length, or by it.
static ComplexTerm transform(Call &b, ComplexTerm z, ArrayRef<int64_t> axes,
                             int64_t normalization, bool isInverse) {
  for (int64_t axis : axes) {
    Index length = z.re.extent(axis);
    if (!b.require(length.isStatic(),
                   "the length of a Fourier transform must be static"))
      break;
    // The inverse is the transform with the parts swapped, before and after.
    z = z.map([&](Term part) { return part.moveAxis(axis, -1); });
    auto fft = FFTOp::create(b, isInverse ? z.im : z.re,
                             isInverse ? z.re : z.im, /*inverse=*/false);
    z = ComplexTerm{b.term(fft.getResult(isInverse)),
                    b.term(fft.getResult(!isInverse))}
            .map([&](Term part) {
              part = part.moveAxis(-1, axis);
              return normalization == 0 ? part
                                        : part / std::pow(length.getStatic(),
                                                          normalization / 2.0);
            });
  }
  return z;
}

static Results fromReal(Call &b, Ranked<1> x, const Axes &axes,
                        int64_t normalization, bool isHalved) {
  if (axes.empty())
    return b.fail("expected an axis");
  ComplexTerm z{x, b.zeros(x.shape(), x.getElementType())};
  z = transform(b, z, axes.back(), normalization, /*isInverse=*/false)
          .map([&](Term part) {
            return isHalved ? part.narrow(axes.back(), 0,
                                          x.extent(axes.back()) / 2 + 1)
                            : part;
          });
  return transform(b, z, ArrayRef<int64_t>(axes).drop_back(), normalization,
                   /*isInverse=*/false);
}

static Results toReal(Call &b, ComplexTerm z, const Axes &axes,
                      int64_t normalization, int64_t length) {
  if (axes.empty() || z.re.rank() == 0 || length < 1)
    return b.fail("expected an axis, and a length of 1 or more");
  int64_t last = axes.back();
  z = transform(b, z, ArrayRef<int64_t>(axes).drop_back(), normalization,
                /*isInverse=*/true);
  auto mirror = [&](Term part, Term image) {
    return concat({part.narrow(last, 0, length / 2 + 1),
                   image.narrow(last, 1, (length - 1) / 2).reverse(last)},
                  last);
  };
  return transform(b, {mirror(z.re, z.re), mirror(z.im, -z.im)}, last,
                   normalization, /*isInverse=*/true)
      .re;
}

static void addArithmetic(Rules &rules) {
  rules.addComplex("add.Tensor add.Scalar", [](Call &b, ComplexTerm x,
                                               ComplexTerm y,
                                               const Operand &alpha) {
    return promote(b, x) +
           promote(b, y).map([&](Term part) { return b.scale(part, alpha); });
  });
  rules.addComplex("sub.Tensor sub.Scalar", [](Call &b, ComplexTerm x,
                                               ComplexTerm y,
                                               const Operand &alpha) {
    return promote(b, x) +
           promote(b, y).map([&](Term part) { return -b.scale(part, alpha); });
  });
  rules.addComplex("mul.Tensor mul.Scalar",
                   [](Call &b, ComplexTerm x, ComplexTerm y) {
                     return promote(b, x) * promote(b, y);
                   });
  rules.addComplex("div.Tensor div.Scalar",
                   [](Call &b, ComplexTerm x, ComplexTerm y) {
                     return promote(b, x) / promote(b, y);
                   });
  rules.addComplex(
      "mm bmm", [](Call &b, ComplexTerm x, ComplexTerm y) -> Results {
        if (x.re.rank() < 2 || y.re.rank() < 2)
          return b.fail("expected matrices");
        return multiply(x, y, [](Term p, Term q) { return matmul(p, q); });
      });
  using enum UnaryKind;
  for (UnaryKind kind : {Cos, Exp, Log, Neg, Sin, Sqrt})
    rules.addComplex(stringifyEnum(kind), [kind](Call &b, ComplexTerm z) {
      return *apply(kind, promote(b, z));
    });
  rules.addComplex("abs",
                   [](Call &b, ComplexTerm z) { return abs(promote(b, z)); });
  rules.addComplex("angle", [](Call &, ComplexTerm z) {
    return combine(BinaryKind::Atan2, z.im, z.re);
  });
  rules.addComplex("_conj _conj_physical conj_physical",
                   [](Call &, ComplexTerm z) { return conj(z); });
}

void aten::populateComplexRules(Rules &rules) {
  addArithmetic(rules);
  rules.addComplex("view_as_complex", [](Call &, Ranked<1> x) {
    return ComplexTerm{x.at(-1, 0), x.at(-1, 1)};
  });
  rules.addComplex("view_as_real", [](Call &, ComplexTerm z) {
    return stack({z.re, z.im}, -1);
  });
  rules.addComplex("real", [](Call &, ComplexTerm z) { return z.re; });
  rules.addComplex("imag", [](Call &, ComplexTerm z) { return z.im; });
  rules.addComplex("complex", join);
  rules.addComplex(
      "new_zeros", [](Call &b, Ignored, const Sizes &sizes, Rest) -> Results {
        Term zeros = b.zeros(sizes, b.getElementType());
        return b.hasComplexResult() ? Results(ComplexTerm{zeros, zeros})
                                    : zeros;
      });
  rules.addComplex("scalar_tensor",
                   [](Call &, ComplexTerm z, Rest) { return z; });
  rules.addComplex("where.self", [](Call &b, Term condition, ComplexTerm x,
                                    ComplexTerm y) {
    x = promote(b, x);
    y = promote(b, y);
    return join(b, where(condition, x.re, y.re), where(condition, x.im, y.im));
  });
  rules.addComplex("polar", [](Call &b, Term radius, Term angle) {
    return ComplexTerm{radius * cos(angle), radius * sin(angle)};
  });
  rules.addComplex("_to_copy to.dtype prims.convert_element_type",
                   [](Call &b, ComplexTerm z, Rest) -> Results {
                     if (b.hasComplexResult())
                       return z;
                     return b.getElementType().isInteger(1)
                                ? ~(equal(z.re, 0) & equal(z.im, 0))
                                : z.re;
                   });

  rules.addComplex("_fft_r2c", fromReal);
  rules.addComplex("_fft_c2r", toReal);
  rules.addComplex("_fft_c2c", [](Call &b, ComplexTerm z, const Axes &axes,
                                  int64_t normalization, bool isForward) {
    b.require(z.re.rank() > 0, "expected an axis");
    return z.re.rank() > 0 ? transform(b, z, axes, normalization, !isForward)
                           : z;
  });
}
