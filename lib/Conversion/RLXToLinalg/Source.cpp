#include "Lowerings.h"
#include "rlx/Conversion/RLXToLinalg/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::rlx;

static void lowerConstant(ConstantOp op, LinalgBuilder &b) {
  auto value = cast<DenseElementsAttr>(op.getValue());
  // As a loop, a splat is fused into its users like any other broadcast.
  if (value.isSplat())
    return b.finish(b.build(b.getResultLoops(), [&](ValueRange) {
      return scalar::constant(b, value.getSplatValue<TypedAttr>());
    }));
  RankedTensorType type = getLoweredType(op.getType());
  value = value.bitcast(type.getElementType()).reshape(type);
  b.finish(LoweredTensor{arith::ConstantOp::create(b, value), op.getType()});
}

static void lowerIota(IotaOp op, LinalgBuilder &b) {
  int64_t axis = normalizeAxis(op.getAxis(), getRank(op));
  Type type = op.getType().getElementType();
  // Many processors convert only vectors of 32-bit integers to floats.
  bool isShort = isa<FloatType>(type) && !op.getType().isDynamicDim(axis) &&
                 llvm::isInt<32>(op.getType().getDimSize(axis));
  Type counter = isShort ? b.getI32Type() : type;
  b.finish(b.build(b.getResultLoops(), [&](ValueRange) {
    return scalar::convert(b, counter, type,
                           scalar::fromIndex(b, counter, b.getPosition(axis)));
  }));
}

static void lowerDim(DimOp op, LinalgBuilder &b) {
  int64_t axis = normalizeAxis(op.getAxis(), getRank(op.getInput()));
  b.finish(b.shapeOf(b.get(op.getInput()))[axis].materialize(b));
}

static void lowerToIndex(ToIndexOp op, LinalgBuilder &b) {
  b.finish(scalar::toIndex(b, getElementTypeOrSelf(op.getInput()),
                           b.extract(b.get(op.getInput()), {})));
}

static void lowerFromIndex(FromIndexOp op, LinalgBuilder &b) {
  b.finish(b.build(b.getResultLoops(), [&](ValueRange) {
    return scalar::fromIndex(b, getElementTypeOrSelf(op.getType()),
                             Index(b, op.getInput()));
  }));
}

void rlx::populateSourceLowerings(RewritePatternSet &patterns,
                                  const TypeConverter &converter) {
  addLowering(patterns, converter, lowerConstant);
  addLowering(patterns, converter, lowerDim);
  addLowering(patterns, converter, lowerFromIndex);
  addLowering(patterns, converter, lowerIota);
  addLowering(patterns, converter, lowerToIndex);
}
