#include "rlx/Conversion/Utils/Codes.h"

using namespace mlir;
using namespace mlir::rlx;

static Type getByte(Builder &b) {
  return b.getIntegerType(8, /*isSigned=*/false);
}

Type rlx::getDecodedType(Builder &b, Type type) {
  if (type.isInteger())
    return isUnsigned(type) ? b.getIntegerType(32, /*isSigned=*/false)
                            : b.getI32Type();
  return b.getF32Type();
}

Term rlx::decode(Formula &b, Term codes, Type type) {
  int width = type.getIntOrFloatBitWidth();
  if (type.isInteger())
    return codes.cast(getDecodedType(b, type)) << (32 - width) >> (32 - width);
  SmallVector<double> values;
  for (unsigned code : llvm::seq(256U)) {
    APFloat value(cast<FloatType>(type).getFloatSemantics(),
                  APInt(8, code).trunc(width));
    values.push_back(value.isNaN()
                         ? std::copysign(NAN, value.isNegative() ? -1 : 1)
                         : value.convertToDouble());
  }
  return b.table(values, 256, b.getF32Type()).gather(codes, 0);
}

static Term encodeInteger(Formula &b, Term x, Type type) {
  double count = std::ldexp(1, type.getIntOrFloatBitWidth());
  double lowest = isUnsigned(type) ? 0 : -count / 2;
  if (!x.getElementType().isInteger())
    x = min(max(x.cast(b.getI32Type()), lowest), lowest + count - 1);
  return x.cast(getByte(b)) & (count - 1);
}

Term rlx::encode(Formula &b, Term values, Type type) {
  if (type.isInteger())
    return encodeInteger(b, values, type);
  const llvm::fltSemantics &format = cast<FloatType>(type).getFloatSemantics();
  auto getCode = [](const APFloat &value) {
    return static_cast<double>(value.bitcastToAPInt().getZExtValue());
  };
  int mantissaBits = APFloat::semanticsPrecision(format) - 1;
  bool hasZero = APFloat::semanticsHasZero(format);
  double largest = getCode(APFloat::getLargest(format));
  double nan = APFloat::semanticsHasNaN(format)
                   ? getCode(APFloat::getNaN(format))
                   : largest;
  double overflow =
      APFloat::semanticsHasInf(format) ? getCode(APFloat::getInf(format)) : nan;

  // The source's own exponent says in which binade the steps are counted.
  Type source = values.getElementType();
  bool isWide = source.isF64() ||
                (source.isInteger() && source.getIntOrFloatBitWidth() > 16);
  Type real = isWide ? b.getF64Type() : b.getF32Type();
  Type integer = b.getIntegerType(real.getIntOrFloatBitWidth());
  int shift = isWide ? 52 : 23, bias = isWide ? 1023 : 127;
  int lowest = std::max(APFloat::semanticsMinExponent(format) + bias, 1);
  Term x = values.cast(real);
  Term exponent = max(abs(x).bitcast(integer) >> shift, lowest);
  Term steps =
      (abs(x) / (exponent << shift).bitcast(real) * (1 << mantissaBits))
          .apply(UnaryKind::Round)
          .cast(integer);
  int binade = APFloat::semanticsMinExponent(format) + bias + !hasZero;
  Term code = ((exponent - binade) << mantissaBits) + steps;
  code = where((code > largest) | isInfinite(x), overflow, code);
  if (!hasZero)
    return where(x > 0, code, nan).cast(getByte(b));

  double signBit = std::ldexp(1, type.getIntOrFloatBitWidth() - 1);
  code = where(isNaN(x), nan, code);
  Term isNegative = nan == signBit ? hasSignBit(x) & (code > 0) : hasSignBit(x);
  return where(isNegative, code | signBit, code).cast(getByte(b));
}

static Type getBits(Formula &b, int64_t width) {
  return b.getIntegerType(std::max<int64_t>(width, 8), /*isSigned=*/false);
}

Term rlx::splitBits(Formula &b, Term x, int64_t have, int64_t want) {
  x = x.bitcast(getBits(b, have)).unsqueeze(-1) >>
      b.range(have / want, getBits(b, have)) * want;
  return (x & (std::ldexp(1, want) - 1)).cast(getBits(b, want));
}

Term rlx::joinBits(Formula &b, Term x, int64_t have, int64_t want) {
  x = x.bitcast(getBits(b, have)).cast(getBits(b, want));
  return (x << b.range(want / have, getBits(b, want)) * have).sum(-1);
}
