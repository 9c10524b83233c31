// The computations that linalg cannot express.

#include "rlx/Dialect/Exec/Exec.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::exec;

static ArrayRef<int64_t> getDimensions(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

/// Reports two extents of `what` that are known to differ.
static LogicalResult verifyEqual(Operation *op, StringRef what, int64_t a,
                                 int64_t b) {
  if (ShapedType::isStatic(a) && ShapedType::isStatic(b) && a != b)
    return op->emitOpError()
           << "has " << what << " of extents " << a << " and " << b;
  return success();
}

//===----------------------------------------------------------------------===//
// Along an axis
//===----------------------------------------------------------------------===//

/// `length` is what the input must have along the axis.
template <typename OpT>
static LogicalResult verifyAxisOp(OpT op, int64_t length) {
  ArrayRef<int64_t> input = getDimensions(op.getInput()),
                    result = getDimensions(op.getResult());
  return success(
      succeeded(verifyEqual(op, "outer axes", input[0], result[0])) &&
      succeeded(verifyEqual(op, "middle axes", input[1], length)) &&
      succeeded(verifyEqual(op, "inner axes", input[2], result[2])));
}

LogicalResult exec::PrefixOp::verify() {
  return verifyAxisOp(*this, getDimensions(getResult())[1]);
}

LogicalResult exec::SortOp::verify() {
  return verifyAxisOp(*this, getDimensions(getResult())[1]);
}

LogicalResult exec::ScatterAddOp::verify() {
  return verifyAxisOp(*this, getDimensions(getIndices())[0]);
}

LogicalResult exec::ScatterOp::verify() {
  Type element = getElementTypeOrSelf(getResult());
  Block *body = getBody();
  auto yield = body->empty() ? nullptr : dyn_cast<exec::YieldOp>(body->back());
  if (!yield || yield.getValue().getType() != element ||
      !llvm::equal(body->getArgumentTypes(), std::array{element, element}))
    return emitOpError() << "expected a body from two of " << element
                         << " to one";
  return verifyAxisOp(*this, getDimensions(getIndices())[0]);
}

//===----------------------------------------------------------------------===//
// AttentionOp
//===----------------------------------------------------------------------===//

namespace {
enum AttentionAxis { Batch, Head, Position, Channel };
} // namespace

LogicalResult exec::AttentionOp::verify() {
  size_t count = getNumOperands();
  if (count != 4 && count != 5)
    return emitOpError() << "expected 3 or 4 inputs, got " << count - 1;
  if (getAxes().size() != 4 * count)
    return emitOpError() << "expected " << 4 * count << " axes, got "
                         << getAxes().size();
  SmallVector<SmallVector<int64_t, 4>> extents(count);
  for (auto [index, operand] : llvm::enumerate(getOperands())) {
    ArrayRef<int64_t> shape = getDimensions(operand);
    for (int64_t axis : getAxesOf(index)) {
      if (axis < -1 || axis >= std::ssize(shape))
        return emitOpError() << "operand " << index << " has no axis " << axis;
      extents[index].push_back(axis < 0 ? 1 : shape[axis]);
    }
  }
  ArrayRef<int64_t> q = extents[0], k = extents[1], v = extents[2],
                    result = extents.back();
  if (ShapedType::isDynamic(q[Channel]) ||
      ShapedType::isDynamic(result[Channel]))
    return emitOpError("expected static counts of channels");
  return success(
      succeeded(verifyEqual(*this, "queries", q[Position], result[Position])) &&
      succeeded(verifyEqual(*this, "keys", k[Position], v[Position])) &&
      succeeded(verifyEqual(*this, "channels", q[Channel], k[Channel])) &&
      succeeded(verifyEqual(*this, "channels", v[Channel], result[Channel])));
}

/// The lanes of an epilogue run along the channels.
bool exec::AttentionOp::takesEpilogue() {
  return getResultAxes()[Channel] >= 0;
}

/// Each channel of a query or a result meets each key.
Index exec::AttentionOp::countFlops(ArrayRef<Shape> shapes) {
  int64_t keyAxis = getAxesOf(1)[Position];
  Index keys = keyAxis < 0 ? 1 : shapes[1][keyAxis];
  return (product(shapes.front()) + product(shapes.back())) * keys * 2;
}

//===----------------------------------------------------------------------===//
// BlockMatmulOp
//===----------------------------------------------------------------------===//

LogicalResult exec::BlockMatmulOp::verify() {
  ArrayRef<int64_t> x = getDimensions(getInput()),
                    y = getDimensions(getResult()),
                    scales = getDimensions(getScales());
  if (x.empty() || y.empty() || x.drop_back() != y.drop_back() ||
      std::min(x.back(), y.back()) < 1)
    return emitOpError("expected equal rows, and a static depth and columns");
  int64_t panels = llvm::divideCeilSigned(y.back(), kWidth);
  ArrayRef<int64_t> weights = getDimensions(getWeights());
  if (!weights.equals({panels, x.back() / 4, kWidth, 2}) &&
      !weights.equals({panels, x.back() / 8, kWidth, 2}))
    return emitOpError() << "expected weights of " << panels
                         << " panels and a depth of " << x.back();
  if (scales.size() != 3 || scales[0] != panels || scales[2] != kWidth ||
      scales[1] == 0 || x.back() % (scales[1] * kDepth) != 0)
    return emitOpError() << "expected scales of " << panels
                         << " panels, and blocks that " << kDepth << " divides";
  return success();
}

Index exec::BlockMatmulOp::countFlops(ArrayRef<Shape> shapes) {
  return product(shapes.back()) * shapes.front().back() * 2;
}

//===----------------------------------------------------------------------===//
// TileTransformOp
//===----------------------------------------------------------------------===//

LogicalResult exec::TileTransformOp::verify() {
  ArrayRef<int64_t> image = getDimensions(getInput()),
                    tiles = getDimensions(getResult()),
                    matrix = cast<ShapedType>(getMatrix().getType()).getShape();
  bool readsImage = image.size() == 4;
  if (!readsImage)
    std::swap(image, tiles);
  if (image.size() != 4 || tiles.size() != 6)
    return emitOpError("expected an image of rank 4 and tiles of rank 6");
  if (size_t needed = readsImage ? 0 : 3; getDirect().size() != needed)
    return emitOpError() << "expected " << needed << " direct operands, got "
                         << getDirect().size();
  if (matrix.size() != 2 || getPadding().size() != 2)
    return emitOpError("expected a matrix, and a padding for two axes");
  return success(succeeded(verifyEqual(*this, "tiles", tiles[0], matrix[1])) &&
                 succeeded(verifyEqual(*this, "channels", tiles[5], image[3])));
}
