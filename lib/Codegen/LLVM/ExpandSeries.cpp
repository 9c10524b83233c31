// Math functions by Taylor's series, on a reduced argument. Each has so many
// terms that the first one left out is below a tenth of the last place.

#include "Arithmetic.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numbers>

using namespace mlir;
using namespace mlir::rlx;
using std::numbers::pi;

static constexpr double kInfinity = std::numeric_limits<double>::infinity(),
                        kNaN = std::numeric_limits<double>::quiet_NaN();
/// ln 2 in two parts. The first has few bits, so small multiples are exact.
static constexpr double kLn2High = 0x1.62e42feep-1,
                        kLn2Low = 0x1.a39ef35793c76p-33;

namespace {

class Series : Arithmetic {
public:
  /// Unless it `isLong`, the results need only the digits of `f32`.
  Series(ImplicitLocOpBuilder &b, Type type, bool isLong)
      : Arithmetic(b, type), isLong(isLong) {}

  // These are for f64.
  Value exp(Value x);
  Value expm1(Value x);
  Value log(Value x);
  Value log1p(Value x);
  Value tanh(Value x);
  // These take either type.
  Value sin(Value x) { return guard<LLVM::SinOp>(x, turn(x, 0)); }
  Value cos(Value x) { return guard<LLVM::CosOp>(x, turn(x, 1)); }
  Value atan2(Value y, Value x);
  // These are for f64, and are only as exact as `f32` needs.
  Value tan(Value x);
  Value pow(Value x, Value y);

private:
  bool isDouble() const { return getElementTypeOrSelf(floats).isF64(); }
  /// Adding this rounds to an integer, and leaves that in the low bits.
  double getShifter() const { return isDouble() ? 0x1.8p52 : 0x1.8p23; }
  Value magnitude(Value x) { return op<math::AbsFOp>(x); }
  Value both(Value x, Value y) { return op<arith::AndIOp>(x, y); }
  Value hasBit(Value bits, int64_t bit) {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ne,
                                 op<arith::AndIOp>(bits, bit), of(0));
  }
  /// The sum of `getTerm(k) * x^k` for `count` terms. Its even and its odd ones
  /// are two chains, which a core can overlap.
  Value sum(Value x, int count, function_ref<double(int)> getTerm);

  std::pair<Value, Value> exponentiate(Value x);
  Value getPowerOfTwo(Value n) {
    return fromBits(op<arith::ShLIOp>(toBits(add(n, getShifter() + 1023)), 52));
  }
  struct Angle {
    /// The low bits have its number of quarter turns. The other two are of the
    /// rest.
    Value quarters, sine, cosine;
  };
  Angle reduceAngle(Value x);
  Value turn(Value x, int64_t quarters);
  template <typename OpT>
  Value guard(Value x, Value result);

  bool isLong;
};

} // namespace

static double getInverseFactorial(int n) {
  return n < 2 ? 1 : getInverseFactorial(n - 1) / n;
}
static double getSign(int k) { return k % 2 == 0 ? 1 : -1; }

Value Series::sum(Value x, int count, function_ref<double(int)> getTerm) {
  SmallVector<double> terms[2];
  for (int k = 1; k < count; ++k)
    terms[k % 2].push_back(getTerm(k));
  Value square = mul(x, x);
  return fma(fma(polynomial(square, terms[0]), x, polynomial(square, terms[1])),
             x, getTerm(0));
}

/// `n` and `fraction`, where `e^x` is `2^n * (1 + fraction)`.
std::pair<Value, Value> Series::exponentiate(Value x) {
  Value n = sub(fma(x, std::numbers::log2e, getShifter()), getShifter());
  Value r = fma(n, -kLn2Low, fma(n, -kLn2High, x));
  Value tail =
      sum(r, isLong ? 12 : 7, [](int k) { return getInverseFactorial(k + 2); });
  return {n, fma(mul(r, r), tail, r)};
}

Value Series::exp(Value x) {
  constexpr double lowest = -746, highest = 710;
  auto [n, fraction] = exponentiate(atLeast(atMost(x, highest), lowest));
  // The power takes two steps, of which only the second rounds. An exact zero
  // is far faster than an underflow on some processors.
  Value half = sub(fma(n, 0.5, getShifter()), getShifter());
  return mul(mul(add(fraction, 1.0), getPowerOfTwo(half)),
             select(less(x, lowest), 0.0, getPowerOfTwo(sub(n, half))));
}

Value Series::expm1(Value x) {
  // Computed at half scale, since 2^1024 does not exist.
  auto [n, fraction] = exponentiate(atLeast(atMost(x, 710), -40));
  Value half = getPowerOfTwo(sub(n, 1.0));
  return select(less(magnitude(x), 0x1p-54), x,
                mul(fma(fraction, half, sub(half, 0.5)), 2.0));
}

Value Series::tanh(Value x) {
  // With m = e^(2|x|) - 1 it is m / (m + 2), in which nothing cancels.
  Value a = atMost(magnitude(x), 20);
  auto [n, fraction] = exponentiate(add(a, a));
  Value power = getPowerOfTwo(n), m = fma(fraction, power, sub(power, 1.0));
  return op<math::CopySignOp>(div(m, add(m, 2.0)), x);
}

Value Series::log(Value x) {
  Value isSubnormal = less(x, std::numeric_limits<double>::min());
  // x = 2^n * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  constexpr auto lowBits = std::bit_cast<int64_t>(std::numbers::sqrt2 / 2),
                 oneBits = std::bit_cast<int64_t>(1.0);
  Value bits = op<arith::AddIOp>(toBits(select(isSubnormal, mul(x, 0x1p52), x)),
                                 oneBits - lowBits);
  Value f = sub(fromBits(op<arith::AddIOp>(
                    op<arith::AndIOp>(bits, (int64_t{1} << 52) - 1), lowBits)),
                1.0);
  Value n = sub(fromBits(op<arith::OrIOp>(op<arith::ShRUIOp>(bits, 52),
                                          std::bit_cast<int64_t>(0x1p52))),
                select(isSubnormal, 0x1p52 + 1023 + 52, 0x1p52 + 1023));
  // With s = f / (2 + f) the logarithm is 2 * atanh(s), and 2 * s is f - f * s.
  Value s = div(f, add(f, 2.0)), z = mul(s, s);
  Value tail =
      mul(z, sum(z, isLong ? 10 : 6, [](int k) { return 2.0 / (2 * k + 3); }));
  Value result =
      fma(n, kLn2High, add(fma(s, sub(tail, f), mul(n, kLn2Low)), f));

  result = select(less(x, 0.0), kNaN, select(less(x, kInfinity), result, x));
  return select(equal(x, 0.0), -kInfinity, result);
}

Value Series::log1p(Value x) {
  // The second term puts back what rounding 1 + x lost.
  Value u = add(x, 1.0), plain = log(u);
  Value corrected = add(plain, div(sub(x, sub(u, 1.0)), u));
  return select(equal(u, 1.0), x,
                select(less(magnitude(plain), kInfinity), corrected, plain));
}

Value Series::pow(Value x, Value y) {
  Value a = magnitude(x), result = exp(mul(y, log(a))), half = mul(y, 0.5);
  auto isWhole = [&](Value value) {
    return equal(op<math::RoundEvenOp>(value), value);
  };
  Value isNegative = both(less(x, 0.0), less(a, kInfinity));
  result = select(
      equal(a, 1.0),
      select(less(magnitude(y), kInfinity), 1.0, atMost(magnitude(y), 1)),
      result);
  result =
      select(isWhole(y),
             select(isWhole(half), result, op<math::CopySignOp>(result, x)),
             select(isNegative, kNaN, result));
  return select(op<arith::OrIOp>(equal(x, 1.0), equal(y, 0.0)), 1.0, result);
}

Series::Angle Series::reduceAngle(Value x) {
  // Three parts of pi / 2, each of which has what rounding the others lost.
  constexpr std::array doubles{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54,
                               -0x1.f1976b7ed8fbcp-110},
      singles{0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50};
  Value shifted = fma(x, 2 / pi, getShifter()), n = sub(shifted, getShifter()),
        r = x;
  for (double part : isDouble() ? doubles : singles)
    r = fma(n, -part, r);
  Value z = mul(r, r);
  Value odd = sum(
            z, isLong ? 8 : 4,
            [](int k) { return -getSign(k) * getInverseFactorial(2 * k + 3); }),
        even = sum(z, isLong ? 8 : 5, [](int k) {
          return -getSign(k) * getInverseFactorial(2 * k + 2);
        });
  return {toBits(shifted), select(equal(x, 0.0), x, fma(mul(r, z), odd, r)),
          fma(z, even, 1.0)};
}

/// The sine of `x` and so many more quarter turns.
Value Series::turn(Value x, int64_t quarters) {
  Angle angle = reduceAngle(x);
  Value count = op<arith::AddIOp>(angle.quarters, quarters),
        result = select(hasBit(count, 1), angle.cosine, angle.sine);
  return select(hasBit(count, 2), op<arith::NegFOp>(result), result);
}

Value Series::tan(Value x) {
  Angle angle = reduceAngle(x);
  Value isOdd = hasBit(angle.quarters, 1);
  return guard<LLVM::TanOp>(
      x, div(select(isOdd, op<arith::NegFOp>(angle.cosine), angle.sine),
             select(isOdd, angle.sine, angle.cosine)));
}

/// A huge angle needs many more digits of pi, and is left to libm.
template <typename OpT>
Value Series::guard(Value x, Value result) {
  Value isHuge = less(isDouble() ? 0x1p30 : 0x1p16, magnitude(x)), any = isHuge;
  if (isa<VectorType>(floats))
    any = vector::ReductionOp::create(b, vector::CombiningKind::OR, isHuge);
  auto branch = scf::IfOp::create(b, floats, any, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard restore(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, select(isHuge, op<OpT>(x), result));
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, result);
  return branch.getResult(0);
}

Value Series::atan2(Value y, Value x) {
  Value a = magnitude(x), c = magnitude(y), isSteep = less(a, c);
  Value low = select(isSteep, a, c), high = select(isSteep, c, a);
  // Two zeros or two infinities have no quotient, and two huge numbers no sum.
  Value isLevel = equal(low, high);
  low = select(isLevel, select(equal(low, 0.0), 0.0, 1.0), low);
  high = select(isLevel, 1.0, high);
  Value isFar = less(mul(high, 0.5), low),
        scale = select(less(1.0, high), 0.5, 1.0);
  // From 1/2 on the angle is measured from the diagonal, where the difference
  // is exact.
  Value over = select(isFar, mul(sub(low, high), scale), low),
        under = select(isFar, fma(low, scale, mul(high, scale)), high),
        t = div(over, under), z = mul(t, t);
  // What rounding the quotient lost is put back. An infinity leaves nothing.
  Value lost =
      select(equal(t, 0.0), 0.0,
             div(fma(op<arith::NegFOp>(t), under, over), fma(under, z, under)));
  // Tiny operands have no exact remainder.
  lost = select(less(1e-20, magnitude(over)), lost, 0.0);
  Value rest = add(fma(mul(t, z),
                       sum(z, isLong ? 26 : 11,
                           [](int k) { return -getSign(k) / (2 * k + 3); }),
                       lost),
                   t);

  // The whole angle is `eighths * pi / 4 + rest`.
  Value eighths = select(isFar, 1.0, 0.0),
        isBehind = less(op<math::CopySignOp>(1.0, x), 0.0);
  for (auto [mirrors, at] : {std::pair(isSteep, 2.0), {isBehind, 4.0}}) {
    eighths = select(mirrors, sub(at, eighths), eighths);
    rest = select(mirrors, op<arith::NegFOp>(rest), rest);
  }
  double piLow =
      isDouble() ? 0x1.1a62633145c07p-55 : pi / 4 - static_cast<float>(pi / 4);
  return op<math::CopySignOp>(fma(eighths, pi / 4, fma(eighths, piLow, rest)),
                              y);
}

namespace {
enum class Types {
  Double,
  Both,
  /// `f32`, which is computed in `f64`.
  Widened
};
} // namespace

template <typename OpT, auto Function, Types Taken>
static LogicalResult expand(OpT op, PatternRewriter &rewriter) {
  Type type = op.getType(), element = getElementTypeOrSelf(type);
  if (element.isF64() ? Taken == Types::Widened
                      : !element.isF32() || Taken == Types::Double)
    return rewriter.notifyMatchFailure(op, "this type is left to others");
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Type own = type;
  if (Taken == Types::Widened)
    own = isa<VectorType>(type)
              ? Type(cast<VectorType>(type).clone(b.getF64Type()))
              : b.getF64Type();
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value x) -> Value {
    return own == type ? x : arith::ExtFOp::create(b, own, x);
  });
  Series series(b, own, /*isLong=*/element.isF64());
  Value result;
  if constexpr (OpT::template hasTrait<OpTrait::OneOperand>())
    result = (series.*Function)(operands[0]);
  else
    result = (series.*Function)(operands[0], operands[1]);
  rewriter.replaceOp(op, own == type
                             ? result
                             : Value(arith::TruncFOp::create(b, type, result)));
  return success();
}

void rlx::populateSeriesExpansions(RewritePatternSet &patterns) {
  using enum Types;
  patterns.add(expand<math::Atan2Op, &Series::atan2, Both>)
      .add(expand<math::CosOp, &Series::cos, Both>)
      .add(expand<math::ExpM1Op, &Series::expm1, Double>)
      .add(expand<math::ExpOp, &Series::exp, Double>)
      .add(expand<math::Log1pOp, &Series::log1p, Double>)
      .add(expand<math::LogOp, &Series::log, Double>)
      .add(expand<math::PowFOp, &Series::pow, Widened>)
      .add(expand<math::SinOp, &Series::sin, Both>)
      .add(expand<math::TanOp, &Series::tan, Widened>)
      .add(expand<math::TanhOp, &Series::tanh, Double>);
}
