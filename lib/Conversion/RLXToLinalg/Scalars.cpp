#include "rlx/Conversion/RLXToLinalg/Scalars.h"

#include "Lowerings.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;
using namespace mlir::rlx;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace {

/// Arithmetic on scalars of one type.
struct Arithmetic {
  template <typename OpT, typename... Operands>
  Value op(Operands... operands) {
    return OpT::create(b, operands...);
  }
  Value select(Value condition, Value x, Value y) {
    return op<arith::SelectOp>(condition, x, y);
  }

  ImplicitLocOpBuilder &b;
  /// With its sign.
  Type type;
};

/// On f32 and f64.
struct Floats : Arithmetic {
  Value of(double value) {
    return scalar::constant(b, b.getFloatAttr(type, value));
  }
  Value add(Value x, Value y) { return op<arith::AddFOp>(x, y); }
  Value mul(Value x, Value y) { return op<arith::MulFOp>(x, y); }
  Value div(Value x, Value y) { return op<arith::DivFOp>(x, y); }
  Value neg(Value x) { return op<arith::NegFOp>(x); }
  Value abs(Value x) { return op<math::AbsFOp>(x); }
  Value less(Value x, Value y) {
    return op<arith::CmpFOp>(CmpFPredicate::OLT, x, y);
  }
  Value relu(Value x) { return select(less(x, of(0)), of(0), x); }

  // These exponentiate -|x|, which neither overflows nor loses a small result.
  Value sigmoid(Value x) {
    Value e = op<math::ExpOp>(neg(abs(x)));
    return div(select(less(x, of(0)), e, of(1)), add(of(1), e));
  }
  Value softplus(Value x) {
    return add(relu(x), op<math::Log1pOp>(op<math::ExpOp>(neg(abs(x)))));
  }

  Value hardSigmoid(Value x) {
    Value ramp = relu(add(x, of(3)));
    // A division would take longer than all the rest. The product is 1 at 6.
    return mul(select(less(of(6), ramp), of(6), ramp), of(1.0 / 6));
  }

  Value unary(UnaryKind kind, Value x);
  Value binary(BinaryKind kind, Value x, Value y);
};

struct Integers : Arithmetic {
  unsigned width() { return type.getIntOrFloatBitWidth(); }
  Value of(const APInt &value) {
    return scalar::constant(b, b.getIntegerAttr(getSignless(type), value));
  }
  Value of(int64_t value) {
    return of(APInt(64, value, /*isSigned=*/true).trunc(width()));
  }
  Value test(CmpIPredicate predicate, Value x, int64_t y) {
    return op<arith::CmpIOp>(predicate, x, of(y));
  }
  template <typename Signed, typename Unsigned>
  Value bySign(Value x, Value y) {
    return isUnsigned(type) ? op<Unsigned>(x, y) : op<Signed>(x, y);
  }

  Value divide(bool wantsQuotient, Value x, Value y);
  Value power(Value x, Value y);
  Value unary(UnaryKind kind, Value x);
  Value binary(BinaryKind kind, Value x, Value y);
};

} // namespace

Value Floats::unary(UnaryKind kind, Value x) {
  using enum UnaryKind;
  switch (kind) {
  case Abs:
    return abs(x);
  case Acos:
    return op<math::AcosOp>(x);
  case Acosh:
    return op<math::AcoshOp>(x);
  case Asin:
    return op<math::AsinOp>(x);
  case Asinh:
    return op<math::AsinhOp>(x);
  case Atan:
    return op<math::AtanOp>(x);
  case Atanh:
    return op<math::AtanhOp>(x);
  case Cbrt:
    return op<math::CbrtOp>(x);
  case Ceil:
    return op<math::CeilOp>(x);
  case Cos:
    return op<math::CosOp>(x);
  case Cosh:
    return op<math::CoshOp>(x);
  case Erf:
    return op<math::ErfOp>(x);
  case Erfc:
    return op<math::ErfcOp>(x);
  case Exp:
    return op<math::ExpOp>(x);
  case Expm1:
    return op<math::ExpM1Op>(x);
  case Floor:
    return op<math::FloorOp>(x);
  case Log:
    return op<math::LogOp>(x);
  case Log1p:
    return op<math::Log1pOp>(x);
  case Neg:
    return neg(x);
  case Recip:
    return div(of(1), x);
  case Round:
    return op<math::RoundEvenOp>(x);
  case RoundAway:
    return op<math::RoundOp>(x);
  case Rsqrt:
    return op<math::RsqrtOp>(x);
  case Sin:
    return op<math::SinOp>(x);
  case Sinh:
    return op<math::SinhOp>(x);
  case Sqrt:
    return op<math::SqrtOp>(x);
  case Tan:
    return op<math::TanOp>(x);
  case Tanh:
    return op<math::TanhOp>(x);
  case Sign:
    return select(less(of(0), x), of(1), select(less(x, of(0)), of(-1), of(0)));
  case Relu:
    return relu(x);
  case Sigmoid:
    return sigmoid(x);
  case Silu:
    return mul(x, sigmoid(x));
  case Gelu:
    // 1 + erf(z) would cancel for negative z, where erfc(-z) does not.
    return mul(mul(x, of(0.5)),
               op<math::ErfcOp>(mul(x, of(-1 / std::numbers::sqrt2))));
  case GeluApprox: {
    // (1 + tanh(z)) / 2 is sigmoid(2z).
    double scale = 2 * std::sqrt(2 / std::numbers::pi);
    Value slope = add(mul(mul(x, x), of(0.044715 * scale)), of(scale));
    return mul(x, sigmoid(mul(x, slope)));
  }
  case Elu:
    return select(less(of(0), x), x, op<math::ExpM1Op>(x));
  case Softplus:
    return softplus(x);
  case LogSigmoid:
    return neg(softplus(neg(x)));
  case Mish:
    return mul(x, op<math::TanhOp>(softplus(x)));
  case Softsign:
    return div(x, add(of(1), abs(x)));
  case HardSigmoid:
    return hardSigmoid(x);
  case HardSwish:
    return mul(x, hardSigmoid(x));
  case Clz:
  case Not:
  case Popcount:
    break;
  }
  llvm_unreachable("not a function of floats");
}

Value Floats::binary(BinaryKind kind, Value x, Value y) {
  using enum BinaryKind;
  switch (kind) {
  case Add:
    return add(x, y);
  case Sub:
    return op<arith::SubFOp>(x, y);
  case Mul:
    return mul(x, y);
  case Div:
    return div(x, y);
  case Max:
    return op<arith::MaximumFOp>(x, y);
  case Min:
    return op<arith::MinimumFOp>(x, y);
  case Pow:
    return op<math::PowFOp>(x, y);
  case Mod:
    return op<arith::RemFOp>(x, y);
  case Atan2:
    return op<math::Atan2Op>(x, y);
  default:
    llvm_unreachable("not a function of floats");
  }
}

Value Integers::unary(UnaryKind kind, Value x) {
  using enum UnaryKind;
  switch (kind) {
  case Neg:
    return op<arith::SubIOp>(of(0), x);
  case Abs:
    return isUnsigned(type) ? x : op<math::AbsIOp>(x);
  case Relu:
    return binary(BinaryKind::Max, x, of(0));
  case Sign: {
    Value capped = binary(BinaryKind::Min, x, of(1));
    return isUnsigned(type) ? capped : op<arith::MaxSIOp>(capped, of(-1));
  }
  case Not:
    return op<arith::XOrIOp>(x, of(-1));
  case Popcount:
    return op<math::CtPopOp>(x);
  case Clz:
    return op<math::CountLeadingZerosOp>(x);
  default:
    llvm_unreachable("not a function of integers");
  }
}

/// Dividing by 0 traps, and so does dividing the lowest value by -1. Both
/// divide by 1 instead, which is right for the remainder as it is.
Value Integers::divide(bool wantsQuotient, Value x, Value y) {
  Value byZero = test(CmpIPredicate::eq, y, 0), traps = byZero;
  if (!isUnsigned(type)) {
    Value isLowest = op<arith::CmpIOp>(CmpIPredicate::eq, x,
                                       of(APInt::getSignedMinValue(width())));
    traps = op<arith::OrIOp>(
        byZero, op<arith::AndIOp>(isLowest, test(CmpIPredicate::eq, y, -1)));
  }
  y = select(traps, of(1), y);
  if (!wantsQuotient)
    return bySign<arith::RemSIOp, arith::RemUIOp>(x, y);
  return select(byZero, of(0), bySign<arith::DivSIOp, arith::DivUIOp>(x, y));
}

/// Squares and multiplies for each bit of `y`, without branches.
Value Integers::power(Value x, Value y) {
  Value result = of(1), square = x;
  for (unsigned bit : llvm::seq(width())) {
    Value masked = op<arith::AndIOp>(y, of(APInt::getOneBitSet(width(), bit)));
    result = select(test(CmpIPredicate::eq, masked, 0), result,
                    op<arith::MulIOp>(result, square));
    square = op<arith::MulIOp>(square, square);
  }
  if (isUnsigned(type))
    return result;
  // A negative power truncates to 0, unless it is of 1 or -1.
  Value isFraction =
      op<arith::AndIOp>(test(CmpIPredicate::slt, y, 0),
                        test(CmpIPredicate::ne, op<math::AbsIOp>(x), 1));
  return select(isFraction, of(0), result);
}

Value Integers::binary(BinaryKind kind, Value x, Value y) {
  using enum BinaryKind;
  switch (kind) {
  case Add:
    return op<arith::AddIOp>(x, y);
  case Sub:
    return op<arith::SubIOp>(x, y);
  case Mul:
    return op<arith::MulIOp>(x, y);
  case Div:
  case Mod:
    return divide(kind == Div, x, y);
  case Max:
    return bySign<arith::MaxSIOp, arith::MaxUIOp>(x, y);
  case Min:
    return bySign<arith::MinSIOp, arith::MinUIOp>(x, y);
  case Pow:
    return power(x, y);
  case And:
    return op<arith::AndIOp>(x, y);
  case Or:
    return op<arith::OrIOp>(x, y);
  case Xor:
    return op<arith::XOrIOp>(x, y);
  case Shl:
  case Shr: {
    // A shift by the width or more would be poison.
    Value count = op<arith::MinUIOp>(y, of(width() - 1));
    if (kind == Shr && !isUnsigned(type))
      return op<arith::ShRSIOp>(x, count);
    Value shifted = kind == Shl ? op<arith::ShLIOp>(x, count)
                                : op<arith::ShRUIOp>(x, count);
    return select(test(CmpIPredicate::ult, y, width()), shifted, of(0));
  }
  case Atan2:
    break;
  }
  llvm_unreachable("not a function of integers");
}

Value scalar::constant(ImplicitLocOpBuilder &b, TypedAttr value) {
  if (auto integer = dyn_cast<IntegerAttr>(value))
    value = b.getIntegerAttr(getSignless(value.getType()), integer.getValue());
  return arith::ConstantOp::create(b, value);
}

// f16 and bf16 are computed in f32, and rounded after each op.

Value scalar::unary(ImplicitLocOpBuilder &b, UnaryKind kind, Type type,
                    Value x) {
  if (type.isInteger())
    return Integers{{b, type}}.unary(kind, x);
  Type wide = getAccumulatorType(type);
  x = convert(b, type, wide, x);
  return convert(b, wide, type, Floats{{b, wide}}.unary(kind, x));
}

Value scalar::binary(ImplicitLocOpBuilder &b, BinaryKind kind, Type type,
                     Value x, Value y) {
  if (type.isInteger())
    return Integers{{b, type}}.binary(kind, x, y);
  Type wide = getAccumulatorType(type);
  x = convert(b, type, wide, x);
  y = convert(b, type, wide, y);
  return convert(b, wide, type, Floats{{b, wide}}.binary(kind, x, y));
}

Value scalar::compare(ImplicitLocOpBuilder &b, CompareKind kind, Type type,
                      Value x, Value y) {
  // These are in the order of CompareKind.
  using enum CmpFPredicate;
  using enum CmpIPredicate;
  constexpr std::array ofFloats = {OEQ, UNE, OLT, OLE, OGT, OGE};
  constexpr std::array ofSigned = {eq, ne, slt, sle, sgt, sge};
  constexpr std::array ofUnsigned = {eq, ne, ult, ule, ugt, uge};
  auto index = static_cast<size_t>(kind);
  if (type.isInteger())
    return arith::CmpIOp::create(
        b, (isUnsigned(type) ? ofUnsigned : ofSigned)[index], x, y);
  Type wide = getAccumulatorType(type);
  x = convert(b, type, wide, x);
  y = convert(b, type, wide, y);
  return arith::CmpFOp::create(b, ofFloats[index], x, y);
}

//===----------------------------------------------------------------------===//
// Conversions
//===----------------------------------------------------------------------===//

/// Narrows f64 to f32, rounding to odd. Rounding that again, to f16 or bf16,
/// gives the same as rounding once.
static Value narrowToOdd(ImplicitLocOpBuilder &b, Value x) {
  Floats f{{b, b.getF64Type()}};
  Integers i{{b, b.getI32Type()}};
  Value nearest = f.op<arith::TruncFOp>(b.getF32Type(), x);
  Value back = f.op<arith::ExtFOp>(f.type, nearest);
  Value bits = i.op<arith::BitcastOp>(i.type, nearest);
  Value towardZero = i.select(f.less(f.abs(x), f.abs(back)),
                              i.op<arith::SubIOp>(bits, i.of(1)), bits);
  bits = i.select(f.op<arith::CmpFOp>(CmpFPredicate::ONE, back, x),
                  i.op<arith::OrIOp>(towardZero, i.of(1)), bits);
  return f.op<arith::BitcastOp>(b.getF32Type(), bits);
}

static Value floatToFloat(ImplicitLocOpBuilder &b, Type from, Type to,
                          Value x) {
  Type f32 = b.getF32Type();
  if (from.getIntOrFloatBitWidth() < 32)
    return scalar::convert(b, f32, to, arith::ExtFOp::create(b, f32, x));
  if (to.isF64())
    return arith::ExtFOp::create(b, to, x);
  if (from.isF64() && !to.isF32())
    x = narrowToOdd(b, x);
  return arith::TruncFOp::create(b, to, x);
}

static Value floatToInteger(ImplicitLocOpBuilder &b, Type from, Type to,
                            Value x) {
  Floats f{{b, getAccumulatorType(from)}};
  Integers i{{b, to}};
  x = scalar::convert(b, from, f.type, x);
  if (to.isInteger(1))
    return f.op<arith::CmpFOp>(CmpFPredicate::UNE, x, f.of(0));

  // Both bounds are powers of two or 0, so they are exact as floats.
  bool hasSign = !isUnsigned(to);
  double end = std::ldexp(1.0, static_cast<int>(i.width()) - hasSign);
  Value lowest = f.of(hasSign ? -end : 0);
  auto truncate = [&](Value inRange) {
    return hasSign ? i.op<arith::FPToSIOp>(getSignless(to), inRange)
                   : i.op<arith::FPToUIOp>(getSignless(to), inRange);
  };
  // Here the greatest integer is exact too, and each bound is one instruction.
  if (i.width() <= 16) {
    Value highest = f.of(end - 1), y = f.select(f.less(lowest, x), x, lowest);
    y = f.select(f.less(y, highest), y, highest);
    Value isNaN = f.op<arith::CmpFOp>(CmpFPredicate::UNO, x, x);
    return truncate(hasSign ? f.select(isNaN, f.of(0), y) : y);
  }
  Value isBelowEnd = f.less(x, f.of(end));
  // NaN is not below the end, and so becomes 0 here.
  Value safe =
      f.select(isBelowEnd, f.select(f.less(x, lowest), lowest, x), f.of(0));
  Value result = truncate(safe);
  return i.select(
      f.op<arith::CmpFOp>(CmpFPredicate::OGE, x, f.of(end)),
      scalar::constant(b, getReductionIdentity(ReduceKind::Min, to)), result);
}

static Value integerToFloat(ImplicitLocOpBuilder &b, Type from, Type to,
                            Value x) {
  // f32 is exact for whatever is finite in f16, but not for bf16.
  Integers i{{b, from}};
  Type via =
      to.isBF16() && i.width() > 16 ? b.getF64Type() : getAccumulatorType(to);
  if (to.isBF16() && i.width() == 64) {
    // Fold the bits that f64 would round away into the lowest one it keeps.
    constexpr int64_t low = 0x7ff;
    Value carry =
        i.op<arith::AddIOp>(i.op<arith::AndIOp>(x, i.of(low)), i.of(low));
    Value odd = i.op<arith::AndIOp>(i.op<arith::OrIOp>(x, carry), i.of(~low));
    Value isExact = i.test(CmpIPredicate::ult, i.unary(UnaryKind::Abs, x),
                           int64_t{1} << 53);
    x = i.select(isExact, x, odd);
  }
  x = isUnsigned(from) ? i.op<arith::UIToFPOp>(via, x)
                       : i.op<arith::SIToFPOp>(via, x);
  return scalar::convert(b, via, to, x);
}

Value scalar::convert(ImplicitLocOpBuilder &b, Type from, Type to, Value x) {
  if (getSignless(from) == getSignless(to))
    return x;
  if (!from.isInteger())
    return (to.isInteger() ? floatToInteger : floatToFloat)(b, from, to, x);
  if (!to.isInteger())
    return integerToFloat(b, from, to, x);

  Integers i{{b, from}};
  if (to.isInteger(1))
    return i.test(CmpIPredicate::ne, x, 0);
  if (to.getIntOrFloatBitWidth() < i.width())
    return i.op<arith::TruncIOp>(getSignless(to), x);
  return isUnsigned(from) ? i.op<arith::ExtUIOp>(getSignless(to), x)
                          : i.op<arith::ExtSIOp>(getSignless(to), x);
}

Value scalar::toIndex(ImplicitLocOpBuilder &b, Type type, Value x) {
  Integers i{{b, b.getI64Type()}};
  x = convert(b, type, i.type, x);
  if (type.isUnsignedInteger(64))
    x = i.op<arith::MinUIOp>(x, i.of(std::numeric_limits<int64_t>::max()));
  return arith::IndexCastOp::create(b, b.getIndexType(), x);
}

Value scalar::fromIndex(ImplicitLocOpBuilder &b, Type type, Index index) {
  Value x = arith::IndexCastOp::create(b, b.getI64Type(), index.materialize(b));
  return convert(b, b.getI64Type(), type, x);
}
