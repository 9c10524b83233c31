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

/// Each row of `x` times the matrix of its group, and zeros past the last.
static Term multiplyGroups(Call &b, Term x, Term weights, Term ends) {
  Term rows = b.range(x.extent(0)).unsqueeze(1);
  Term groups = (rows >= ends.cast(b.getI64Type())).cast(b.getI64Type()).sum(1);
  return where((groups < b.number(ends.extent(0))).unsqueeze(1),
               b.make<GroupedMatmulOp>(x, weights, groups), 0);
}

/// For each group of the rows of both, `transpose(x) @ y`.
static Term contractGroups(Call &b, Term x, Term y, Term given) {
  Term ends = min(max(given.cast(b.getI64Type()), 0), b.number(x.extent(0)));
  auto takeGroup = [&](ArrayRef<Term> last, ArrayRef<Term> own) {
    Term end = max(last[0], own[0]);
    Index start = getScalarAsIndex(b, last[0]),
          count = getScalarAsIndex(b, end - last[0]);
    return Terms{end, matmul(x.narrow(0, start, count).transposed(),
                             y.narrow(0, start, count))};
  };
  return b.scan(
      {b.number(0), b.zeros({x.extent(1), y.extent(1)}, x.getElementType())},
      ends, ends.extent(0), {false, true}, takeGroup)[2];
}

static void addGroups(Rules &rules) {
  rules.add("_grouped_mm",
            [](Call &b, Ranked<2, 2> x, Ranked<2, 3> y, Ranked<1, 1> ends,
               std::optional<Term> bias, Ignored) -> Results {
              if (bias)
                return b.fail("a bias is not supported");
              return y.rank() == 3 ? multiplyGroups(b, x, y, ends)
                                   : contractGroups(b, x.transposed(), y, ends);
            });
  // What every mixture of experts of that library calls in its place on the
  // host.
  rules.add(
      "transformers.grouped_mm_fallback",
      [](Call &b, Ranked<2, 2> x, Ranked<3, 3> weights, Ranked<1, 1> ends) {
        return multiplyGroups(b, x, weights, ends);
      });
  rules.add("transformers.grouped_mm_fallback_backward",
            [](Call &b, Ranked<2, 2> x, Ranked<3, 3> weights, Ranked<1, 1> ends,
               Ranked<2, 2> dy) -> Results {
              return {multiplyGroups(b, dy, weights.transposed(), ends),
                      contractGroups(b, x, dy, ends)};
            });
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
  addGroups(rules);
}
