// Teaches the compiler `example.power`, which raises its input to the whole
// number `attrs.exponent`.

#include "rlx/Dialect/RLX/IR/CustomOps.h"
#include "rlx/Dialect/RLX/Utils/Formula.h"

#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;
using namespace mlir::rlx;

static IntegerAttr getExponent(CustomOp op) {
  return op.getAttrs() ? op.getAttrs()->getAs<IntegerAttr>("exponent")
                       : nullptr;
}

static FailureOr<SmallVector<Type>> inferPower(CustomOp op) {
  if (op.getInputs().size() != 1 || !getExponent(op))
    return LogicalResult(
        op.emitOpError("expected one input and an `exponent`"));
  return SmallVector<Type>(op.getInputs().getTypes());
}

/// `op` with another exponent.
static Term withExponent(Formula &f, CustomOp op, int64_t exponent) {
  auto copy = cast<CustomOp>(f.clone(*op));
  copy.setAttrsAttr(
      f.getDictionaryAttr({{"exponent", f.getI64IntegerAttr(exponent)}}));
  return f.term(copy.getResult(0));
}

/// Halves the exponent, and leaves the rest to another op of the same name.
static FailureOr<SmallVector<Value>> lowerPower(CustomOp op,
                                                PatternRewriter &rewriter) {
  Formula f(rewriter, op);
  int64_t exponent = getExponent(op).getValue().getSExtValue();
  if (exponent < 1)
    return f.decline("the exponent is below 1");
  Term x = f.term(op.getInputs().front());
  if (exponent == 1)
    return SmallVector<Value>{x};
  Term y = square(withExponent(f, op, exponent / 2));
  return SmallVector<Value>{exponent % 2 == 0 ? y : y * x};
}

/// Without this, the lowering would be differentiated.
static FailureOr<SmallVector<Value>>
differentiatePower(CustomOp op, ValueRange gradients,
                   PatternRewriter &rewriter) {
  Formula f(rewriter, op);
  int64_t exponent = getExponent(op).getValue().getSExtValue();
  Term gradient = f.term(gradients.front()) * static_cast<double>(exponent);
  if (exponent == 1)
    return SmallVector<Value>{gradient};
  return SmallVector<Value>{gradient * withExponent(f, op, exponent - 1)};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "ExamplePlugin", "1", [] {
            registerCustomOp("example.power",
                             {inferPower, lowerPower, differentiatePower});
          }};
}
