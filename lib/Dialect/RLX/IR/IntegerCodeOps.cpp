#include "Windows.h"

using namespace mlir;
using namespace mlir::rlx;

static void checkBlocks(ShapeInference &shapes, Value tensor, StringRef name,
                        Shape shape) {
  Shape own = shapes.shapeOf(tensor);
  for (auto [count, extent] :
       llvm::zip(llvm::reverse(own), llvm::reverse(shape)))
    if (count.getStaticOr(0) > 1 && extent.getStaticOr(0) > count.getStatic() &&
        (extent % count).is(0))
      extent = count;
  shapes.expectBroadcastTo(tensor, name, shape);
}

/// The shape of the codes in `tensor`, whose bytes have two each if it
/// `isPacked`.
static Shape getCodeShape(ShapeInference &shapes, Value tensor, StringRef name,
                          bool isPacked) {
  Shape shape = shapes.ofRankAtLeast(tensor, name, isPacked);
  if (isPacked) {
    shapes.check(getElementTypeOrSelf(tensor).isUnsignedInteger(8),
                 "expected packed codes in ui8");
    shape.back() = shape.back() * 2;
  }
  return shape;
}

LogicalResult QuantizeOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  shapes.commonElementType({op.getInput(), op.getScale()});
  Shape shape = shapes.ofRankAtLeast(op.getInput(), "input", op.getPacked());
  checkBlocks(shapes, op.getScale(), "scale", shape);
  checkBlocks(shapes, op.getZero(), "zero", shape);
  Type type = getElementTypeOrSelf(op.getZero());
  if (op.getPairedAxis()) {
    FailureOr<int64_t> axis = shapes.axis(*op.getPairedAxis(), shape.size());
    shapes.check(succeeded(axis) && (shape[*axis] % 2).is(0) &&
                     type.isSignlessInteger(8),
                 "pairs need codes of i8, and a static and even extent");
  }
  if (op.getPacked()) {
    shapes.check((shape.back() % 2).is(0) && type.isInteger(8) &&
                     !op.getPairedAxis(),
                 "packing needs a static and even last extent, a `zero` of 8 "
                 "bits, and no pairs");
    shape.back() = shape.back() / 2;
    type = IntegerType::get(type.getContext(), 8, IntegerType::Unsigned);
  }
  return shapes.addResult(shape, type);
}

LogicalResult DequantizeOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  if (op.getPacked())
    shapes.check(getElementTypeOrSelf(op.getZero()).isInteger(8),
                 "expected a `zero` of 8 bits");
  else
    shapes.commonElementType({op.getInput(), op.getZero()});
  Shape shape = getCodeShape(shapes, op.getInput(), "input", op.getPacked());
  checkBlocks(shapes, op.getScale(), "scale", shape);
  checkBlocks(shapes, op.getZero(), "zero", shape);
  return shapes.addResult(shape, getElementTypeOrSelf(op.getScale()));
}

static void checkSigned(ShapeInference &shapes, Value weights) {
  shapes.check(getElementTypeOrSelf(weights).isSignlessInteger(8),
               "expected `weights` of i8");
}

/// `rows` is the shape that the input's scale broadcasts to.
template <typename Adaptor>
static LogicalResult addProduct(ShapeInference &shapes, Adaptor op,
                                ArrayRef<Index> rows, ArrayRef<Index> weights,
                                ArrayRef<Index> result) {
  shapes.atMost(product(weights.drop_front()), kMaxQuantizedDepth,
                "a sum has {0} products; the limit is {1}");
  shapes.expectBroadcastTo(op.getInputScale(), "input_scale", rows);
  shapes.expectBroadcastTo(op.getInputZero(), "input_zero", rows);
  shapes.commonElementType({op.getInput(), op.getInputZero()});
  return shapes.addResult(
      result,
      shapes.commonElementType({op.getInputScale(), op.getWeightScale()}));
}

LogicalResult QuantizedMatmulOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  Shape rows = shapes.ofRankAtLeast(op.getInput(), "input", 1), result = rows;
  shapes.ofRank(op.getWeights(), "weights", 2);
  Shape w = getCodeShape(shapes, op.getWeights(), "weights", op.getPacked());
  w.resize(2, 1);
  shapes.equal(w[1], rows.back(),
               "`weights` has {0} codes in a row, but the input {1}");
  if (!op.getPacked())
    checkSigned(shapes, op.getWeights());
  if (getRank(op.getWeightScale()) == 2)
    checkBlocks(shapes, op.getWeightScale(), "weight_scale", w);
  else
    shapes.expectBroadcastTo(op.getWeightScale(), "weight_scale", w[0]);
  shapes.check(getElementTypeOrSelf(op.getInput()).isInteger(8) ||
                   getRank(op.getWeightScale()) == 2,
               "an input of 16 bits needs a `weight_scale` of rank 2");
  rows.back() = 1;
  result.back() = w[0];
  return addProduct(shapes, op, rows, w, result);
}

LogicalResult QuantizedConvOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  Shape x = shapes.ofRank(op.getInput(), "input", 4);
  Shape w = shapes.ofRank(op.getWeights(), "weights", 4);
  checkSigned(shapes, op.getWeights());
  shapes.expectBroadcastTo(op.getWeightScale(), "weight_scale", w[0]);
  return addProduct(shapes, op, {x[0], 1, 1, 1}, w,
                    getConvShape(shapes, op, x, w));
}
