#include "Rules.h"

#include "rlx/Dialect/RLX/Utils/Logarithm.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

static bool isBool(Term x) { return x.getElementType().isInteger(1); }
static bool isFloat(Term x) { return isa<FloatType>(x.getElementType()); }

/// Adds the forms whose second operand is a tensor and a number.
template <typename Function>
static void addBoth(Rules &rules, StringRef name, Function function) {
  rules.add(name + " " + name + ".Tensor " + name + ".Scalar", function);
}

static Term truncate(Term x) {
  return isFloat(x) ? where(x < 0, x.apply(UnaryKind::Ceil), floor(x)) : x;
}

/// PyTorch raises an error where rlx would give 0.
static Term checkDivisor(Call &b, const Operand &divisor) {
  Term y = b.promote(divisor);
  if (!isFloat(y) && divisor.getConstant().value_or(0) == 0)
    b.assertAll(
        ~equal(y, 0) |
            equal(b.number(product(b.getOperands().front().term.shape())), 0),
        "integer division by zero");
  return y;
}

/// Whether truncating the quotient has rounded it up.
static Term isRoundedUp(Term rest, Term y) {
  return ~equal(rest, 0) & ((rest < 0) ^ (y < 0));
}

static Term floorDivide(Call &b, const Operand &lhs, const Operand &rhs) {
  Term x = b.promote(lhs), y = checkDivisor(b, rhs);
  Term rest = combine(BinaryKind::Mod, x, y);
  Term excess = isRoundedUp(rest, y).cast(x.getElementType());
  if (!isFloat(x))
    return x / y - excess;
  // As in Python, from the exact remainder: `x / y` may round to an integer.
  Term quotient = (x - rest) / y - excess, whole = floor(quotient);
  whole = where(quotient - whole > 0.5, whole + 1, whole);
  return where(equal(y, 0), x / y,
               where(equal(quotient, 0), copySign(quotient, x / y), whole));
}

static Results divide(Call &b, const Operand &x, const Operand &y,
                      std::optional<StringRef> mode) {
  if (mode == "floor")
    return floorDivide(b, x, y);
  if (mode && mode != "trunc")
    return b.fail("there is no rounding mode '" + *mode + "'");
  Term dividend = b.promote(x), quotient = dividend / checkDivisor(b, y);
  return mode ? truncate(quotient) : quotient;
}

static Term power(Call &b, const Operand &base, const Operand &exponent) {
  Term x = b.promote(base);
  std::optional<double> n =
      exponent.is(Datum::Kind::Number) ? exponent.getConstant() : std::nullopt;
  if (isBool(x))
    return x | ~b.promote(exponent);
  // PyTorch has these cases too, and so their results for -0 and -inf.
  if (n == 1 || n == 2 || n == 3)
    return n == 1 ? x : n == 2 ? x * x : x * x * x;
  if (isFloat(x) && (n == 0.5 || n == -0.5 || n == -1 || n == -2))
    return n == 0.5    ? sqrt(x)
           : n == -0.5 ? rsqrt(x)
                       : 1 / (n == -1 ? x : x * x);
  return combine(BinaryKind::Pow, x, b.promote(exponent));
}

static Term add(Call &b, const Operand &lhs, const Operand &rhs,
                const Operand &alpha) {
  Term x = b.promote(lhs), y = b.scale(b.promote(rhs), alpha);
  return isBool(x) ? x | y : x + y;
}

static Term subtract(Call &b, const Operand &lhs, const Operand &rhs,
                     const Operand &alpha) {
  Term x = b.promote(lhs);
  return x - b.scale(b.promote(rhs), alpha);
}

/// A bound in the result's type. One outside an integer type is moved to the
/// type's end, where a cast would wrap it.
static Term readBound(Call &b, const Operand &bound) {
  Type type = b.getElementType();
  if (!bound.is(Datum::Kind::Number) || isFloat(bound.term) ||
      isBool(bound.term) || !type.isInteger() || type.isInteger(1) ||
      type.isInteger(64))
    return b.asResult(bound);
  auto getEnd = [&](ReduceKind kind) {
    return b.term(b.scalar(getReductionIdentity(kind, type)))
        .cast(bound.term.getElementType());
  };
  return min(max(bound.term, getEnd(ReduceKind::Max)), getEnd(ReduceKind::Min))
      .cast(type);
}

/// `combine`, with PyTorch's gradient: a maximum shares a tie even with 0,
/// where rlx would take it for `relu`.
static Term combineAsPyTorch(BinaryKind kind, Term x, Term y) {
  Term chosen = combine(kind, x, y);
  return kind == BinaryKind::Max && isFloat(x) ? chosen.detach(-min(-x, -y))
                                               : chosen;
}

/// At a bound that is a number the gradient is 0, and with a tensor it is
/// shared.
static Term clampBetween(Call &b, const Operand &input,
                         const std::optional<Operand> &low,
                         const std::optional<Operand> &high) {
  Term x = b.asResult(input);
  auto limit = [&](BinaryKind kind, const Operand &given) {
    Term bound = readBound(b, given);
    if (!isFloat(x) || !given.is(Datum::Kind::Number))
      return combineAsPyTorch(kind, x, bound);
    return combine(kind, x, bound)
        .detach(
            where(kind == BinaryKind::Max ? x > bound : x < bound, x, bound));
  };
  x = low ? limit(BinaryKind::Max, *low) : x;
  return high ? limit(BinaryKind::Min, *high) : x;
}

static void addArithmetic(Rules &rules) {
  addBoth(rules, "add", add);
  addBoth(rules, "sub", subtract);
  addBoth(rules, "rsub",
          [](Call &b, const Operand &x, const Operand &y,
             const Operand &alpha) { return subtract(b, y, x, alpha); });
  addBoth(rules, "mul", [](Call &b, const Operand &x, const Operand &y) {
    Term product = b.promote(x);
    return y.is(Datum::Kind::Number) ? b.scale(product, y)
           : isBool(product)         ? product & b.promote(y)
                                     : product * b.promote(y);
  });
  addBoth(rules, "div", [](Call &b, const Operand &x, const Operand &y) {
    return divide(b, x, y, std::nullopt);
  });
  rules.add("div.Tensor_mode div.Scalar_mode", divide);
  addBoth(rules, "floor_divide", floorDivide);
  addBoth(rules, "fmod", [](Call &b, const Operand &x, const Operand &y) {
    Term dividend = b.promote(x);
    return combine(BinaryKind::Mod, dividend, checkDivisor(b, y));
  });
  auto remainder = [](Call &b, const Operand &lhs, const Operand &rhs) {
    Term y = checkDivisor(b, rhs),
         rest = combine(BinaryKind::Mod, b.promote(lhs), y);
    return where(isRoundedUp(rest, y), rest + y, rest);
  };
  addBoth(rules, "remainder", remainder);
  rules.add("remainder.Scalar_Tensor", remainder);
  rules.add("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar", power);
  rules.add("square", [](Call &b, Term x) { return square(b.promote(x)); });
  rules.add(
      "addcmul", [](Call &b, Term x, Term y, Term z, const Operand &factor) {
        return b.promote(x) + b.scale(b.promote(y), factor) * b.promote(z);
      });
  rules.add(
      "addcdiv", [](Call &b, Term x, Term y, Term z, const Operand &factor) {
        return b.promote(x) + b.scale(b.promote(y), factor) / b.promote(z);
      });
  addBoth(rules, "lerp",
          [](Call &b, Term from, Term to, const Operand &weight) {
            Term x = b.promote(from), y = b.promote(to), w = b.promote(weight);
            return where(abs(w) < 0.5, x + w * (y - x), y - (y - x) * (1 - w));
          });
  addBoth(rules, "copysign", [](Call &b, Term x, const Operand &y) {
    return copySign(b.promote(x), b.promote(y));
  });
  rules.add("hypot", [](Call &b, Term x, Term y) {
    return abs(ComplexTerm{b.promote(x), b.promote(y)});
  });
  rules.add("atan2", [](Call &b, Term y, Term x) {
    return combine(BinaryKind::Atan2, b.promote(y), b.promote(x));
  });
}

static void addFunctions(Rules &rules) {
  using enum UnaryKind;
  for (UnaryKind kind :
       {Acos,    Acosh, Asin,  Asinh, Atan,  Atanh, Cos, Cosh, Erf,
        Erfc,    Exp,   Expm1, Log,   Log1p, Mish,  Neg, Relu, Rsqrt,
        Sigmoid, Silu,  Sin,   Sinh,  Sqrt,  Tan,   Tanh})
    rules.add(stringifyEnum(kind),
              [kind](Call &b, Term x) { return b.promote(x).apply(kind); });
  for (UnaryKind kind : {Ceil, Floor, Round})
    rules.add(stringifyEnum(kind), [kind](Call &, Term x) {
      return isFloat(x) ? x.apply(kind) : x;
    });
  for (UnaryKind kind : {Abs, Sign})
    rules.add(stringifyEnum(kind),
              [kind](Call &, Term x) { return isBool(x) ? x : x.apply(kind); });
  rules.add("trunc", [](Call &, Term x) { return truncate(x); });
  rules.add("round.decimals", [](Call &b, Term x, int64_t decimals) {
    double unit = std::pow(10.0, std::abs(decimals));
    x = b.promote(x);
    return decimals < 0 ? (x / unit).apply(Round) * unit
                        : (x * unit).apply(Round) / unit;
  });
  rules.add("reciprocal", [](Call &b, Term x) { return 1 / b.promote(x); });
  for (int base : {2, 10})
    rules.add("log" + Twine(base), [base](Call &b, Term x) {
      return logarithm(b, b.asResult(x), base);
    });
  rules.add("exp2", [](Call &b, Term x) {
    return combine(BinaryKind::Pow, 2, b.promote(x));
  });

  rules.add("isnan", [](Call &, Term x) { return isNaN(x); });
  rules.add("isinf", [](Call &, Term x) {
    return isFloat(x) ? isInfinite(x) : isNaN(x);
  });
  rules.add("isfinite", [](Call &, Term x) {
    return isFloat(x) ? abs(x) < HUGE_VAL : ~isNaN(x);
  });
  rules.add("signbit",
            [](Call &, Term x) { return isFloat(x) ? hasSignBit(x) : x < 0; });
}

static void addLogic(Rules &rules) {
  using enum CompareKind;
  for (CompareKind kind : {Eq, Ne, Lt, Le, Gt, Ge})
    addBoth(rules, stringifyEnum(kind),
            [kind](Call &, const Operand &x, const Operand &y) {
              Type type = getCommonType(x, y);
              Term lhs = x.term.cast(type);
              return compare(kind, lhs, y.term.cast(type));
            });
  auto addBinary = [&](const Twine &name, BinaryKind kind) {
    auto rule = [kind](Call &b, const Operand &x, const Operand &y) {
      Term lhs = b.asResult(x);
      return combineAsPyTorch(kind, lhs, b.asResult(y));
    };
    addBoth(rules, name.str(), rule);
    rules.add(name + ".Scalar_Tensor " + name + ".Tensor_Scalar", rule);
  };
  for (BinaryKind kind : {BinaryKind::And, BinaryKind::Or, BinaryKind::Xor}) {
    addBinary("bitwise_" + stringifyEnum(kind), kind);
    addBinary("logical_" + stringifyEnum(kind), kind);
    addBinary("__" + stringifyEnum(kind) + "__", kind);
  }
  for (StringRef name : {"bitwise_left_shift", "__lshift__"})
    addBinary(name, BinaryKind::Shl);
  for (StringRef name : {"bitwise_right_shift", "__rshift__"})
    addBinary(name, BinaryKind::Shr);
  addBinary("maximum", BinaryKind::Max);
  addBinary("minimum", BinaryKind::Min);
  rules.add("bitwise_not logical_not",
            [](Call &b, Term x) { return ~b.asResult(x); });
  for (BinaryKind kind : {BinaryKind::Max, BinaryKind::Min})
    rules.add("f" + stringifyEnum(kind), [kind](Call &b, Term lhs, Term rhs) {
      Term x = b.asResult(lhs), y = b.asResult(rhs);
      return where(isNaN(x), y, where(isNaN(y), x, combine(kind, x, y)));
    });

  rules.add("clamp clamp.Tensor hardtanh", clampBetween);
  addBoth(rules, "clamp_min",
          [](Call &b, const Operand &x, const Operand &low) {
            return clampBetween(b, x, low, std::nullopt);
          });
  addBoth(rules, "clamp_max",
          [](Call &b, const Operand &x, const Operand &high) {
            return clampBetween(b, x, std::nullopt, high);
          });
  rules.add("where.self where.Scalar where.ScalarOther where.ScalarSelf",
            [](Call &b, Term condition, const Operand &x, const Operand &y) {
              Term onTrue = b.asResult(x), onFalse = b.asResult(y);
              return where(condition.cast(b.getI1Type()), onTrue, onFalse);
            });
  addBoth(rules, "masked_fill",
          [](Call &b, Term x, Term mask, const Operand &value) {
            return where(mask, b.asResult(value), x);
          });
}

void aten::populateElementwiseRules(Rules &rules) {
  addArithmetic(rules);
  addFunctions(rules);
  addLogic(rules);
}
