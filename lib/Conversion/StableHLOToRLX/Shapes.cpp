#include "Importer.h"

#include "rlx/Dialect/RLX/Utils/Extents.h"

using namespace mlir;
using namespace mlir::rlx;
namespace hlo = mlir::rlx::stablehlo;

Shape Importer::readExtents(Value tensor) {
  Shape extents;
  for (int64_t position : llvm::seq(getTensorType(tensor).getNumElements()))
    extents.push_back(readExtent(*this, tensor, position));
  return extents;
}

Shape Importer::readResultShape(Value tensor) {
  return conformTo(*this, readExtents(tensor), getTensorType(op->getResult(0)));
}

static LogicalResult importDimensionSize(hlo::GetDimensionSizeOp op,
                                         Importer &b) {
  if (op.getType().getElementType().isInteger(1))
    return b.decline("an extent is not a boolean");
  Index extent = b.shapeOf(op.getOperand())[op.getDimension()];
  return b.finish(b.cast(b.fromIndex(extent), op.getType().getElementType()));
}

static LogicalResult finishIota(Importer &b, ArrayRef<Index> shape,
                                int64_t axis, Type elementType) {
  if (elementType.isInteger(1))
    return b.finish(b.cast(b.iota(shape, axis, b.getI64Type()), elementType));
  return b.finish(b.iota(shape, axis, elementType));
}

static LogicalResult importIota(hlo::IotaOp op, Importer &b) {
  return finishIota(b, Shape(op.getType().getShape()), op.getIotaDimension(),
                    op.getType().getElementType());
}

static LogicalResult importDynamicIota(hlo::DynamicIotaOp op, Importer &b) {
  return finishIota(b, b.readResultShape(op.getOutputShape()),
                    op.getIotaDimension(), op.getType().getElementType());
}

LogicalResult rlx::importShapeAssertion(hlo::CustomCallOp op, Importer &b) {
  auto message = op->getAttrOfType<StringAttr>("error_message");
  auto isIntegerScalar = [](Value operand) {
    return getRank(operand) == 0 && getElementTypeOrSelf(operand).isInteger();
  };
  if (!message || op.getInputs().empty() || op.getNumResults() != 0 ||
      !llvm::all_of(op.getInputs(), isIntegerScalar))
    return b.decline("expected a condition, integer scalars and a message");

  Value condition = readFlag(b, op.getInputs().front());
  SmallVector<Value> values;
  for (Value operand : op.getInputs().drop_front())
    values.push_back(readExtent(b, operand).materialize(b));
  AssertOp::create(b, condition, message, values);
  return b.finish({});
}

void rlx::populateShapeImports(RewritePatternSet &patterns) {
  addImport(patterns, importDimensionSize);
  addImport(patterns, importDynamicIota);
  addImport(patterns, importIota);
}
