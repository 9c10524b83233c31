// LAPACK, as JAX calls it. Most routines end their results with a status.

#include "LinearAlgebra.h"

using namespace mlir;
using namespace mlir::rlx;
namespace hlo = mlir::rlx::stablehlo;

namespace {
struct Routine {
  /// The letter that LAPACK would be passed for an option, or 0.
  char get(StringRef option) const {
    auto letter = options ? options.getAs<IntegerAttr>(option) : nullptr;
    return letter ? static_cast<char>(letter.getValue().getLimitedValue(127))
                  : '\0';
  }
  Term orient(Term x) const { return get("uplo") == 'U' ? x.transposed() : x; }
  /// 1 for each matrix that has a NaN among its `values`.
  static Term hasFailed(Term values) {
    return isNaN(values).reduce(ReduceKind::Max, -1);
  }

  Importer &b;
  DictionaryAttr options;
  Term a, other;
};
} // namespace

static Terms potrf(const Routine &r) {
  Term a = r.orient(r.a), l = r.b.term(CholeskyOp::create(r.b, a));
  Term i = r.b.range(a.extent(-1));
  return {r.orient(where(i.unsqueeze(1) < i, a, l)),
          isNaN(l).reduce(ReduceKind::Max, {-2, -1})};
}

static Terms trsm(const Routine &r) {
  TriangularSystem system{r.get("side") == 'L', r.get("uplo") == 'L',
                          r.get("trans_x") != 'N', r.get("diag") == 'U'};
  return {solveTriangular(r.b, system, {r.a, {}}, {r.other, {}}).re};
}

static Terms getrf(const Routine &r) {
  auto lu = LUOp::create(r.b, r.a);
  Term factors = r.b.term(lu.getFactors());
  return {factors, r.b.term(lu.getPivots()) + 1, findZeroPivot(r.b, factors)};
}

static Terms geqrf(const Routine &r) {
  return r.b.terms(QROp::create(r.b, r.a).getResults());
}

static Terms orgqr(const Routine &r) {
  return {r.b.term(HouseholderProductOp::create(r.b, r.a, r.other))};
}

static Terms syevd(const Routine &r) {
  Terms results = r.b.terms(EighOp::create(r.b, r.orient(r.a)).getResults());
  return {results[1], results[0], Routine::hasFailed(results[0])};
}

static Terms gesdd(const Routine &r) {
  Terms results =
      r.b.terms(SVDOp::create(r.b, r.a, r.get("mode") != 'S').getResults());
  return {r.a, results[1], results[0], results[2],
          Routine::hasFailed(results[1])};
}

std::optional<LogicalResult> rlx::importLAPACK(hlo::CustomCallOp op,
                                               Importer &b, ValueRange inputs) {
  StringRef name = op.getCallTargetName();
  if (!(name.consume_front("lapack_s") || name.consume_front("lapack_d")) ||
      !name.consume_back("_ffi"))
    return std::nullopt;
  auto *rule = llvm::StringSwitch<Terms (*)(const Routine &)>(name)
                   .Case("potrf", potrf)
                   .Case("trsm", trsm)
                   .Case("getrf", getrf)
                   .Case("geqrf", geqrf)
                   .Case("orgqr", orgqr)
                   .Case("syevd", syevd)
                   .Cases({"gesdd", "gesvd"}, gesdd)
                   .Default(nullptr);
  if (!rule)
    return std::nullopt;

  // Some releases pass `trsm` a factor, which is always 1.
  size_t count = rule == trsm || rule == orgqr ? 2 : 1;
  if (inputs.size() < count || getRank(inputs[0]) < 2 ||
      getRank(inputs[count - 1]) != getRank(inputs[0]) - (rule == orgqr) ||
      llvm::any_of(inputs,
                   [](Value x) { return getElementTypeOrSelf(x).isInteger(); }))
    return b.decline("these are not the operands of " + name);
  if (std::string other = findOtherLayout(op, getRank(inputs[0]));
      !other.empty())
    return b.decline("the layout of " + other +
                     " is not LAPACK's, whose matrices are column-major");
  Terms results =
      rule({b, dyn_cast_if_present<DictionaryAttr>(getBackendConfig(op)),
            b.term(inputs[0]), b.term(inputs[count - 1])});
  // Vectors that were not asked for may be declared with any shape.
  for (auto [result, declared] : llvm::zip(results, op.getResults()))
    if (declared.use_empty())
      result = b.zeros(
          conformTo(b, Shape(getRank(declared), 0), getTensorType(declared)),
          getElementTypeOrSelf(declared));
  if (rule == trsm && inputs.size() == 3)
    results[0] = results[0] * b.term(inputs[2]);
  return b.finishAs(results);
}
