#include "rlx/Dialect/RLX/IR/RLX.h"
#include "rlx/Runtime/Limits.h"

using namespace mlir;
using namespace mlir::rlx;

/// `image`, with the number of windows in place of its height and width.
static Shape slide(ShapeInference &shapes, Shape image, ArrayRef<Index> kernel,
                   ArrayRef<int64_t> stride, ArrayRef<int64_t> padding,
                   ArrayRef<int64_t> dilation) {
  for (int i : {0, 1}) {
    shapes.atMost(1, kernel[i], "the kernel is empty");
    Index padded = image[2 + i] + 2 * padding[i];
    Index span = (kernel[i] - 1) * dilation[i] + 1;
    shapes.atMost(span, padded,
                  "the kernel spans {0}, but the padded image only {1}");
    image[2 + i] = (padded - span) / stride[i] + 1;
  }
  return image;
}

template <typename Adaptor>
static Shape getConvShape(ShapeInference &shapes, Adaptor op, const Shape &x,
                          ArrayRef<Index> w) {
  shapes.equal(x[1], w[1] * op.getGroups(),
               "the input has {0} channels, but the groups take {1}");
  shapes.divide(w[0], op.getGroups(),
                "`groups` does not divide the output channels");
  Shape y = slide(shapes, x, w.drop_front(2), op.getStride(), op.getPadding(),
                  op.getDilation());
  y[1] = w[0];
  return y;
}

LogicalResult ConvOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  Type type = shapes.commonElementType(op.getOperands());
  Shape x = shapes.ofRank(op.getInput(), "input", 4);
  Shape w = shapes.ofRank(op.getWeights(), "weights", 4);
  return shapes.addResult(getConvShape(shapes, op, x, w), type);
}

LogicalResult Conv2dBackwardInputOp::shapeRule(ShapeInference &shapes,
                                               Adaptor op) {
  Type type = shapes.commonElementType({op.getDy(), op.getWeights()});
  Shape w = shapes.ofRank(op.getWeights(), "weights", 4);
  Shape x{shapes.ofRank(op.getDy(), "dy", 4)[0], w[1] * op.getGroups()};
  FailureOr<Shape> size =
      shapes.sizes("size", op.getStaticSize(), op.getSize(), 2);
  if (failed(size))
    return failure();
  x.append(*size);
  shapes.expect(op.getDy(), "dy", getConvShape(shapes, op, x, w));
  return shapes.addResult(x, type);
}

LogicalResult Conv2dBackwardWeightOp::shapeRule(ShapeInference &shapes,
                                                Adaptor op) {
  Type type = shapes.commonElementType(op.getOperands());
  Shape x = shapes.ofRank(op.getInput(), "input", 4);
  Shape w{shapes.ofRank(op.getDy(), "dy", 4)[1], x[1] / op.getGroups(),
          op.getKernel()[0], op.getKernel()[1]};
  shapes.expect(op.getDy(), "dy", getConvShape(shapes, op, x, w));
  return shapes.addResult(w, type);
}

template <typename Adaptor>
static Shape getPoolShape(ShapeInference &shapes, Adaptor op) {
  for (auto [pad, size] : llvm::zip_equal(op.getPadding(), op.getKernel()))
    shapes.atMost(pad, size / 2, "the padding is {0}; the limit is {1}");
  return slide(shapes, shapes.ofRank(op.getInput(), "input", 4),
               Shape(op.getKernel()), op.getStride(), op.getPadding(), {1, 1});
}

LogicalResult PoolOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  Type type = getElementTypeOrSelf(op.getInput());
  shapes.check(op.getKind() == PoolKind::Max || isa<FloatType>(type),
               "`mean` takes only floats");
  return shapes.addResult(getPoolShape(shapes, op), type);
}

LogicalResult MaxPool2dBackwardOp::shapeRule(ShapeInference &shapes,
                                             Adaptor op) {
  shapes.commonElementType(op.getOperands());
  shapes.expect(op.getDy(), "dy", getPoolShape(shapes, op));
  return shapes.addResultLike(op.getInput());
}

LogicalResult ReduceWindowOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  Type type = getElementTypeOrSelf(op.getInput());
  shapes.checkReduces(op.getKind(), type);
  Shape shape = shapes.shapeOf(op.getInput());
  auto fits = [](int64_t n) { return n >= 1 && n <= rlxrt::kMaxWindow; };
  for (ArrayRef<int64_t> list :
       {op.getWindow(), op.getStride(), op.getDilation()})
    if (list.size() != shape.size() || !llvm::all_of(list, fits))
      return shapes.emitError() << "expected a window, a stride and a dilation "
                                   "from 1 to 2^24 for each axis";
  for (auto [extent, window, stride, dilation] :
       llvm::zip_equal(shape, op.getWindow(), op.getStride(), op.getDilation()))
    if (window != 1 || stride != 1)
      extent = ceilDiv(max(extent - (window - 1) * dilation, 0), stride);
  return shapes.addResult(shape, type);
}
