#include "Families.h"

using namespace mlir;
using namespace mlir::rlx;

static LogicalResult decomposeIota(IotaOp op, PatternRewriter &rewriter) {
  TensorBuilder b(rewriter, op);
  Shape shape = getMixedIndices(b, op.getStaticSizes(), op.getSizes());
  int64_t axis = normalizeAxis(op.getAxis(), getRank(op));
  Type type = op.getType().getElementType();

  constexpr int64_t maxConstant = 1 << 20;
  Value line;
  if (shape[axis].isStatic() && shape[axis].getStatic() <= maxConstant) {
    SmallVector<Attribute> values;
    for (int64_t i : llvm::seq(shape[axis].getStatic())) {
      if (isa<FloatType>(type))
        values.push_back(b.getFloatAttr(type, static_cast<double>(i)));
      else
        values.push_back(b.getIntegerAttr(
            type, APInt(64, i).trunc(type.getIntOrFloatBitWidth())));
    }
    auto lineType = RankedTensorType::get(shape[axis].getStatic(), type);
    line = ConstantOp::create(b, DenseElementsAttr::get(lineType, values));
  } else {
    Value ones = b.full(shape[axis], b.getI64IntegerAttr(1));
    line = b.cast(CumsumOp::create(b, ones, 0, /*exclusive=*/true), type);
  }
  return b.replace(rewriter, op,
                   b.expand(b.alongAxis(line, axis, getRank(op)), shape));
}

void rlx::populateSourceDecompositions(RewritePatternSet &patterns,
                                       DecompositionLimits limits) {
  addDecomposition(patterns, "iota-to-constant", decomposeIota);
}
