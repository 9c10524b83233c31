// CHLO's functions that rlx has no op for.

#include "Importer.h"

#include "rlx/Conversion/Utils/SpecialFunctions.h"

using namespace mlir;
using namespace mlir::rlx;

/// From the products of the halves, as on paper.
static LogicalResult importMulHi(chlo::MulHiOp op, Importer &b) {
  Type type = op.getType().getElementType();
  if (!type.isInteger() || type.isInteger(1))
    return b.decline(kWrongElements);
  Term x = b.term(op.getLhs()), y = b.term(op.getRhs());
  int half = type.getIntOrFloatBitWidth() / 2;
  auto low = [&](Term z) { return z & (std::ldexp(1, half) - 1); };
  Term carry = low((low(x) * low(y)) >> half);
  Term middle = (x >> half) * low(y) + carry,
       other = low(x) * (y >> half) + low(middle);
  return b.finishAs((x >> half) * (y >> half) + (middle >> half) +
                    (other >> half));
}

template <typename OpT, typename Rule>
static void addFunction(RewritePatternSet &patterns, Rule rule) {
  addImport<OpT>(patterns, [rule](OpT op, Importer &b) {
    if (op.getType().getElementType().isInteger())
      return b.decline(kWrongElements);
    return b.finishAs(rule(b, op->getOperand(0), op->getOperands().back()));
  });
}

void rlx::populateSpecialFunctionImports(RewritePatternSet &patterns) {
  // In f32 its long series would lose several bits.
  addFunction<chlo::BesselI1eOp>(patterns, [](Importer &b, Value x, Value) {
    return scaledBesselI(1, b.term(x).cast(b.getF64Type()));
  });
  addFunction<chlo::DigammaOp>(
      patterns, [](Importer &b, Value x, Value) { return digamma(b(x)); });
  addFunction<chlo::ErfInvOp>(
      patterns, [](Importer &b, Value x, Value) { return inverseErf(b(x)); });
  addFunction<chlo::LgammaOp>(
      patterns, [](Importer &b, Value x, Value) { return logGamma(b(x)); });
  addFunction<chlo::NextAfterOp>(patterns, [](Importer &b, Value x, Value y) {
    return nextAfter(b, b.term(x), b.term(y));
  });
  addFunction<chlo::PolygammaOp>(patterns, [](Importer &b, Value n, Value x) {
    return polygamma(b(n), b(x));
  });
  addFunction<chlo::ZetaOp>(
      patterns, [](Importer &b, Value s, Value q) { return zeta(b(s), b(q)); });
  addImport(patterns, importMulHi);
}
