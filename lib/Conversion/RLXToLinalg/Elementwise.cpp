#include "Lowerings.h"
#include "rlx/Conversion/RLXToLinalg/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::rlx;

/// Lowers an op that broadcasts all its operands to its result.
static void lowerMap(Operation *op, LinalgBuilder &b,
                     function_ref<Value(ValueRange)> body) {
  LoopNest nest = b.getResultLoops();
  for (Value operand : op->getOperands())
    nest.read(b.get(operand));
  b.finish(b.build(nest, body));
}

static void lowerUnary(UnaryOp op, LinalgBuilder &b) {
  lowerMap(op, b, [&](ValueRange x) {
    return scalar::unary(b, op.getKind(), op.getType().getElementType(), x[0]);
  });
}

static void lowerBinary(BinaryOp op, LinalgBuilder &b) {
  lowerMap(op, b, [&](ValueRange x) {
    return scalar::binary(b, op.getKind(), op.getType().getElementType(), x[0],
                          x[1]);
  });
}

static void lowerCompare(CompareOp op, LinalgBuilder &b) {
  Type type = getElementTypeOrSelf(op.getLhs());
  lowerMap(op, b, [&](ValueRange x) {
    return scalar::compare(b, op.getKind(), type, x[0], x[1]);
  });
}

static void lowerWhere(WhereOp op, LinalgBuilder &b) {
  lowerMap(op, b, [&](ValueRange x) -> Value {
    return arith::SelectOp::create(b, x[0], x[1], x[2]);
  });
}

static void lowerCast(CastOp op, LinalgBuilder &b) {
  b.finish(b.cast(b.get(op.getInput()), op.getType().getElementType()));
}

static void lowerBitcast(BitcastOp op, LinalgBuilder &b) {
  lowerMap(op, b, [&](ValueRange x) -> Value {
    return arith::BitcastOp::create(
        b, getSignless(op.getType().getElementType()), x[0]);
  });
}

static void lowerFma(FmaOp op, LinalgBuilder &b) {
  lowerMap(op, b, [&](ValueRange x) -> Value {
    return math::FmaOp::create(b, x[0], x[1], x[2]);
  });
}

LoweredTensor rlx::findNarrow(const LoweredTensor &tensor) {
  auto op = tensor.value.getDefiningOp<linalg::GenericOp>();
  if (!op || op.getNumDpsInputs() != 1 ||
      !llvm::all_of(op.getIndexingMapsArray(),
                    [](AffineMap map) { return map.isIdentity(); }))
    return tensor;
  Block &body = *op.getBody();
  auto widen = body.back().getOperand(0).getDefiningOp<arith::ExtFOp>();
  if (!widen || widen.getIn() != body.getArgument(0))
    return tensor;
  return {
      op.getInputs().front(),
      RankedTensorType::get(tensor.type.getShape(), widen.getIn().getType())};
}

void rlx::populateElementwiseLowerings(RewritePatternSet &patterns,
                                       const TypeConverter &converter) {
  addLowering(patterns, converter, lowerBinary);
  addLowering(patterns, converter, lowerBitcast);
  addLowering(patterns, converter, lowerCast);
  addLowering(patterns, converter, lowerCompare);
  addLowering(patterns, converter, lowerUnary);
  addLowering(patterns, converter, lowerWhere);
  // Going through f32 would round twice.
  addLowering(patterns, converter, lowerFma, {.applies = [](FmaOp op) {
                return op.getType().getElementTypeBitWidth() >= 32;
              }});
}
