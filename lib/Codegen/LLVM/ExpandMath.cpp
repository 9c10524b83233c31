#include "Arithmetic.h"

#include "rlx/Codegen/LLVM/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <numbers>

namespace mlir::rlx {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "rlx/Codegen/LLVM/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

// Upstream's approximations lose subnormal results, and miss 3 ULP by far in
// the tails of tanh, erf and erfc.
//
// Each polynomial here is a minimax fit for the relative error of the function,
// on the interval given, with its coefficients rounded to f32 one at a time
// from the lowest. bench/math_accuracy.py measures the result on every f32.

using arith::CmpFPredicate;

static constexpr float kInfinity = std::numeric_limits<float>::infinity();
/// ln 2 in two parts. The first has few bits, so small multiples are exact.
static constexpr float kLn2High = 0.693359375F, kLn2Low = -2.12194440e-4F;

namespace {

/// The functions of f32 that networks use.
class Expander : Arithmetic {
public:
  using Arithmetic::Arithmetic;

  Value exp(Value x);
  Value expm1(Value x);
  Value log(Value x);
  Value log1p(Value x);
  Value tanh(Value x);
  Value sigmoid(Value x);
  Value erf(Value x);
  Value erfc(Value x);

private:
  /// `e^x` as `2^n * (1 + fraction)`.
  struct Exponential {
    /// A float whose low bits hold `n` as an integer.
    Value shifted;
    Value fraction;
  };

  std::pair<Value, Value> reduce(Value x, Value y, float bias);
  Exponential exponentiate(Value x, Value y);
  Value getPowerOfTwo(const Exponential &e, int32_t offset);
  Value scale(Value x, const Exponential &e, Value isZero);
  Value erfcOfMagnitude(Value a);
};

} // namespace

/// With `x * y = n * ln 2 + r`: a float whose low bits hold `n + bias`, and
/// `r`. The product is not rounded first. `y` may be null.
std::pair<Value, Value> Expander::reduce(Value x, Value y, float bias) {
  // Adding this rounds to an integer, and leaves that in the low bits.
  float shift = 0x1.8p23F + bias;
  Value shifted = fma(y ? mul(x, y) : x, std::numbers::log2e_v<float>, shift);
  Value n = sub(shifted, shift);
  Value r = y ? fma(x, y, mul(n, -kLn2High)) : fma(n, -kLn2High, x);
  return {shifted, fma(n, -kLn2Low, r)};
}

/// `e^(x * y)`, or `e^x` if `y` is null.
Expander::Exponential Expander::exponentiate(Value x, Value y) {
  auto [shifted, r] = reduce(x, y, 0);
  // (e^r - 1 - r) / r^2 for |r| <= ln 2 / 2.
  Value tail = polynomial(r, {0.5F, 0.166666657F, 0.0416664928F, 0.00833354518F,
                              0.00139323273F, 0.00019762486F});
  return {shifted, fma(mul(r, r), tail, r)};
}

/// `2^(n + offset)`, which must be a normal number.
Value Expander::getPowerOfTwo(const Exponential &e, int32_t offset) {
  return fromBits(op<arith::ShLIOp>(
      op<arith::AddIOp>(toBits(e.shifted), 127 + offset), 23));
}

/// `x * 2^n`, for any `n` that leaves something of it. It takes two steps, of
/// which only the second rounds.
Value Expander::scale(Value x, const Exponential &e, Value isZero) {
  Value exponent = op<arith::ShLIOp>(toBits(e.shifted), 22);
  Value half = op<arith::AndIOp>(exponent, -(1 << 23));
  Value rest =
      op<arith::SubIOp>(op<arith::ShLIOp>(toBits(e.shifted), 23), half);
  auto toPower = [&](Value bits) {
    return fromBits(op<arith::AddIOp>(bits, 127 << 23));
  };
  // An exact zero is far faster than an underflow on some processors, and is
  // what every masked score of a softmax comes to.
  return mul(mul(x, toPower(half)), select(isZero, 0.0F, toPower(rest)));
}

Value Expander::exp(Value x) {
  constexpr float lowest = -104, highest = 89;
  Exponential e = exponentiate(atLeast(atMost(x, highest), lowest), nullptr);
  return scale(add(e.fraction, 1.0F), e, less(x, lowest));
}

Value Expander::expm1(Value x) {
  // Computed at half scale, since 2^128 does not exist.
  Exponential e = exponentiate(atLeast(atMost(x, 89), -20), nullptr);
  Value half = getPowerOfTwo(e, -1);
  Value result = mul(fma(e.fraction, half, sub(half, 0.5F)), 2.0F);
  return select(less(op<math::AbsFOp>(x), 0x1p-25F), x, result);
}

Value Expander::tanh(Value x) {
  // With m = e^(2|x|) - 1 it is m / (m + 2), in which nothing cancels.
  Value a = atMost(op<math::AbsFOp>(x), 10);
  Exponential e = exponentiate(add(a, a), nullptr);
  Value power = getPowerOfTwo(e, 0);
  Value m = fma(e.fraction, power, sub(power, 1.0F));
  return op<math::CopySignOp>(div(m, add(m, 2.0F)), x);
}

Value Expander::sigmoid(Value x) {
  // 1 / (1 + e^-x), with both parts scaled so that e^-x does not overflow while
  // the result is subnormal.
  constexpr float one = 0x1p-32F;
  auto [shifted, r] = reduce(atLeast(atMost(op<arith::NegFOp>(x), 105), -32),
                             nullptr, 127 - 32);
  Value power = fromBits(op<arith::ShLIOp>(toBits(shifted), 23));
  // The tail of `exponentiate`, in Estrin's form. What limits a run of sigmoids
  // is the length of each one's chain of steps.
  Value square = mul(r, r);
  Value high =
      fma(square, 0.00138209446F, fma(r, 0.00836868398F, 0.0416682661F));
  Value tail = fma(square, high, fma(r, 0.166665211F, 0.49999994F));
  return div(one, fma(fma(square, tail, r), power, add(power, one)));
}

Value Expander::log(Value x) {
  Value isSubnormal = less(x, std::numeric_limits<float>::min());
  Value bits = toBits(select(isSubnormal, mul(x, 0x1p23F), x));
  // x = 2^n * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  constexpr int32_t sqrtHalfBits = 0x3f3504f3;
  Value exponent =
      op<arith::ShRSIOp>(op<arith::SubIOp>(bits, sqrtHalfBits), 23);
  Value f = sub(
      fromBits(op<arith::SubIOp>(bits, op<arith::ShLIOp>(exponent, 23))), 1.0F);
  Value n = arith::SIToFPOp::create(b, floats, exponent);
  n = select(isSubnormal, sub(n, 23.0F), n);
  // (log(1 + f) - f) / f^2.
  Value tail = polynomial(f, {-0.5F, 0.333333313F, -0.250008196F, 0.200012416F,
                              -0.166234076F, 0.14201577F, -0.131596297F,
                              0.127622634F, -0.0763644502F});
  Value result =
      fma(n, kLn2High, add(fma(mul(f, f), tail, mul(n, kLn2Low)), f));

  result = select(less(x, kInfinity), result, x);
  result =
      select(less(x, 0.0F), std::numeric_limits<float>::quiet_NaN(), result);
  return select(compare(CmpFPredicate::OEQ, x, 0.0F), -kInfinity, result);
}

Value Expander::log1p(Value x) {
  // The second term puts back what rounding 1 + x lost.
  Value u = add(x, 1.0F), plain = log(u);
  Value corrected = add(plain, div(sub(x, sub(u, 1.0F)), u));
  Value result =
      select(less(op<math::AbsFOp>(plain), kInfinity), corrected, plain);
  return select(compare(CmpFPredicate::OEQ, u, 1.0F), x, result);
}

/// erfc(a) = e^(-a^2) * (1 + p) / (1 + 2a), where p is small and smooth.
Value Expander::erfcOfMagnitude(Value a) {
  constexpr float highest = 10.1F;
  Value isZero = less(highest, a);
  a = atMost(a, highest);
  // One division gives both u = 1 / (1 + 2a) and s = a / (a + 2).
  Value d1 = fma(a, 2.0F, 1.0F), d2 = add(a, 2.0F);
  Value reciprocal = div(1.0F, mul(d1, d2));
  Value u = mul(reciprocal, d2), s = mul(mul(reciprocal, d1), a);
  Value errorOfU = sub(fma(mul(a, -2.0F), u, 1.0F), u);
  // p / s for a <= 10.1.
  Value q = polynomial(s, {1.74324238F, -3.28379059F, 1.67063677F, 0.544005692F,
                           -0.444718212F, -0.084707655F, -0.420138955F,
                           0.609096229F, -0.205336943F});
  Value p = fma(q, s, fma(errorOfU, mul(q, s), errorOfU));
  // u * (1 + p) * (1 + fraction), with only the small terms rounded on the way.
  Exponential e = exponentiate(a, op<arith::NegFOp>(a));
  return scale(fma(u, add(fma(p, e.fraction, e.fraction), p), u), e, isZero);
}

Value Expander::erfc(Value x) {
  Value tail = erfcOfMagnitude(op<math::AbsFOp>(x));
  return select(less(x, 0.0F), sub(2.0F, tail), tail);
}

Value Expander::erf(Value x) {
  // erf(a) / a - 1, in a^2, for a <= 1.
  Value a = op<math::AbsFOp>(x);
  Value p = polynomial(mul(a, a), {0.128379166F, -0.37612626F, 0.112835787F,
                                   -0.0268533472F, 0.0051871622F,
                                   -0.00079978531F, 7.80690316e-05F});
  // log(erfc(a)) for 1 <= a <= 4.
  Exponential e = exponentiate(
      polynomial(atMost(a, 4),
                 {-0.00061687408F, -1.12593365F, -0.640129805F, -0.1013221F,
                  0.0209531914F, -0.00271846005F, 0.000162170065F}),
      nullptr);
  Value power = getPowerOfTwo(e, 0);
  Value large = sub(1.0F, fma(e.fraction, power, power));
  return op<math::CopySignOp>(select(less(a, 1.0F), fma(a, p, a), large), x);
}

template <typename OpT, Value (Expander::*Function)(Value)>
static LogicalResult expand(OpT op, PatternRewriter &rewriter) {
  if (!getElementTypeOrSelf(op.getType()).isF32())
    return rewriter.notifyMatchFailure(op, "only f32 is expanded");
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  rewriter.replaceOp(op,
                     (Expander(b, op.getType()).*Function)(op.getOperand()));
  return success();
}

/// The math dialect has no sigmoid, so this takes `scalar::unary`'s formula:
/// `(x < 0 ? e : 1) / (e + 1)` with `e = exp(-|x|)`.
static LogicalResult expandSigmoid(arith::DivFOp op,
                                   PatternRewriter &rewriter) {
  using matchers::m_Any;
  using matchers::m_Val;
  Value x, e, test;
  bool isSigmoid =
      getElementTypeOrSelf(op.getType()).isF32() &&
      matchPattern(op.getLhs(), m_Op<arith::SelectOp>(m_Any(&test), m_Any(&e),
                                                      m_OneFloat())) &&
      matchPattern(op.getRhs(), m_Op<arith::AddFOp>(m_Val(e), m_OneFloat())) &&
      matchPattern(e, m_Op<math::ExpOp>(m_Op<arith::NegFOp>(
                          m_Op<math::AbsFOp>(m_Any(&x))))) &&
      matchPattern(test, m_Op<arith::CmpFOp>(m_Val(x), m_AnyZeroFloat())) &&
      test.getDefiningOp<arith::CmpFOp>().getPredicate() == CmpFPredicate::OLT;
  if (!isSigmoid)
    return rewriter.notifyMatchFailure(op, "not a sigmoid of f32");
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  rewriter.replaceOp(op, Expander(b, op.getType()).sigmoid(x));
  return success();
}

namespace {

struct ExpandMath final : rlx::impl::ExpandMathPassBase<ExpandMath> {
  using Base::Base;

  void runOnOperation() override {
    // Sigmoids go first, while their exponentials are whole.
    RewritePatternSet sigmoids(&getContext()), patterns(&getContext());
    sigmoids.add(expandSigmoid);
    patterns.add(expand<math::ErfOp, &Expander::erf>)
        .add(expand<math::ErfcOp, &Expander::erfc>)
        .add(expand<math::ExpM1Op, &Expander::expm1>)
        .add(expand<math::ExpOp, &Expander::exp>)
        .add(expand<math::Log1pOp, &Expander::log1p>)
        .add(expand<math::LogOp, &Expander::log>)
        .add(expand<math::TanhOp, &Expander::tanh>);
    if (!hasLibrary)
      populateSeriesExpansions(patterns);
    if (failed(applyPatternsGreedily(getOperation(), std::move(sigmoids))) ||
        failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace
