#include "Rules.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

/// `torch.matmul`, in which a vector stands for a row or a column.
static Term multiply(Term x, Term y) {
  Term product = matmul(x.rank() == 1 ? x.unsqueeze(0) : x,
                        y.rank() == 1 ? y.unsqueeze(1) : y);
  Shape shape = product.shape();
  if (x.rank() == 1)
    shape.erase(shape.end() - 2);
  if (y.rank() == 1)
    shape.pop_back();
  return x.rank() == 1 || y.rank() == 1 ? product.reshape(shape) : product;
}

static Term multiplyMatrices(Call &b, Ranked<1> lhs, Ranked<1> rhs) {
  Term x = b.asResult(lhs);
  return multiply(x, b.asResult(rhs));
}

/// A product that is scaled or added to before it is rounded. A back end does
/// the casts as it multiplies.
static Term multiplyWidely(Call &b, Term lhs, Term rhs) {
  Term x = b.promote(lhs);
  return multiply(x, b.promote(rhs));
}

/// `x @ weights + bias`, as one op where there is one.
static Term addProduct(Call &b, Term bias, Ranked<1> x, Ranked<1> weights) {
  if (x.rank() >= 2 && weights.rank() == 2 && bias.rank() == 1 &&
      bias.extent(0).isSameAs(weights.extent(1)) &&
      isa<FloatType>(x.getElementType()))
    return b.make<FusedMatmulBiasActOp>(x, weights, bias, nullptr);
  Term product = multiplyWidely(b, x, weights);
  return product + b.promote(bias);
}

static Term addScaledProduct(Call &b, Term bias, Ranked<1> x, Ranked<1> y,
                             const Operand &beta, const Operand &alpha) {
  if (beta.getConstant() == 1 && alpha.getConstant() == 1)
    return addProduct(b, bias, x, y);
  Term product = b.scale(multiplyWidely(b, x, y), alpha);
  // Then not even a NaN of the bias counts.
  if (beta.getConstant() == 0)
    return product;
  Term added = b.scale(b.promote(bias), beta);
  return product +
         (beta.getConstant() ? added : where(equal(beta.term, 0), 0, added));
}

static Results multiplyGroups(Call &b, Ranked<2, 2> x, Ranked<3, 3> weights,
                              Ranked<1, 1> ends, std::optional<Term> bias,
                              Ignored) {
  if (bias)
    return b.fail("a bias is not supported");
  Term isPast = b.range(x.extent(0)).unsqueeze(1) >= ends.cast(b.getI64Type());
  return b.make<GroupedMatmulOp>(x, weights,
                                 isPast.cast(b.getI64Type()).sum(1));
}

void aten::populateContractionRules(Rules &rules) {
  rules.add("_int_mm bmm dot matmul mm mv", multiplyMatrices);
  rules.add("addmm addmv baddbmm", addScaledProduct);
  rules.add("addbmm", [](Call &b, Term bias, Ranked<3, 3> x, Ranked<3, 3> y,
                         const Operand &beta, const Operand &alpha) {
    Index depth = x.extent(0) * x.extent(2);
    return addScaledProduct(b, bias,
                            {x.moveAxis(0, 1).reshape({x.extent(1), depth})},
                            {y.reshape({depth, y.extent(2)})}, beta, alpha);
  });
  rules.add("linear", [](Call &b, Ranked<1> x, Ranked<1, 2> weights,
                         std::optional<Term> bias) {
    Ranked<1> columns{weights.rank() == 2 ? weights.transposed() : weights};
    return bias ? addProduct(b, *bias, x, columns)
                : multiplyMatrices(b, x, columns);
  });
  rules.add("outer", [](Call &b, Ranked<1, 1> x, Ranked<1, 1> y) {
    return b.promote(x).unsqueeze(1) * b.promote(y);
  });
  rules.add("_grouped_mm", multiplyGroups);
  // What every mixture of experts of that library calls in its place on the
  // host.
  rules.add("transformers.grouped_mm_fallback", [](Call &b, Ranked<2, 2> x,
                                                   Ranked<3, 3> weights,
                                                   Ranked<1, 1> ends) {
    Term used = ends.cast(b.getI64Type()).reduce(ReduceKind::Max, 0);
    return where(b.range(x.extent(0)).unsqueeze(1) < used,
                 multiplyGroups(b, x, weights, ends, {}, {}).front().term, 0);
  });
}
