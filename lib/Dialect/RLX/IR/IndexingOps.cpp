#include "rlx/Dialect/RLX/IR/RLX.h"

using namespace mlir;
using namespace mlir::rlx;

LogicalResult GatherOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  Shape shape = shapes.shapeOf(op.getInput());
  FailureOr<int64_t> axis = shapes.axis(op.getAxis(), shape.size());
  if (failed(axis))
    return failure();
  Index extent = shape[*axis];
  Shape indices = shapes.shapeOf(op.getIndices());
  shape.insert(shape.erase(shape.begin() + *axis), indices.begin(),
               indices.end());
  if (extent.getStaticOr(0) == 0)
    shapes.atMost(1, extent, "cannot gather from an empty axis",
                  product(shape));
  return shapes.addResult(shape, getElementTypeOrSelf(op.getInput()));
}

LogicalResult ScatterAddOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  Shape shape = shapes.shapeOf(op.getUpdates());
  FailureOr<int64_t> axis = shapes.axis(op.getAxis(), shape.size());
  FailureOr<Shape> size =
      shapes.sizes("size", op.getStaticSize(), op.getSize(), 1);
  if (failed(axis) || failed(size))
    return failure();
  Shape indices = shapes.shapeOf(op.getIndices());
  if (indices.size() != 1)
    return shapes.emitError()
           << "expected indices of rank 1, got rank " << indices.size();
  shapes.equal(shape[*axis], indices[0], "has {0} updates but {1} indices");
  shape[*axis] = size->front();
  return shapes.addResult(shape, getElementTypeOrSelf(op.getUpdates()));
}

LogicalResult ScatterOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  Type type = shapes.commonElementType({op.getInput(), op.getUpdates()});
  shapes.check(!type.isInteger(1) || (op.getKind() != ScatterKind::Add &&
                                      op.getKind() != ScatterKind::Mul),
               "`" + stringifyEnum(op.getKind()) + "` does not take booleans");
  Shape shape = shapes.shapeOf(op.getInput());
  FailureOr<int64_t> axis = shapes.axis(op.getAxis(), shape.size());
  if (failed(axis))
    return failure();
  shape[*axis] = shapes.ofRank(op.getIndices(), "indices", 1).front();
  shapes.expect(op.getUpdates(), "updates", shape);
  return shapes.addResultLike(op.getInput());
}

std::optional<BinaryKind> ScatterOp::getCombiner() {
  return symbolizeBinaryKind(stringifyEnum(getKind()));
}

LogicalResult UpdateSliceOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  shapes.commonElementType({op.getInput(), op.getUpdate()});
  Shape shape = shapes.shapeOf(op.getInput());
  Shape block = shapes.shapeOf(op.getUpdate());
  if (block.size() != shape.size())
    return shapes.emitError() << "expected an update of rank " << shape.size()
                              << ", got rank " << block.size();
  FailureOr<Shape> offsets = shapes.sizes("offsets", op.getStaticOffsets(),
                                          op.getOffsets(), shape.size());
  if (failed(offsets))
    return failure();
  for (auto [extent, size, offset] : llvm::zip_equal(shape, block, *offsets)) {
    shapes.atMost(size, extent, "the update's extent {0} exceeds {1}");
    shapes.atMost(offset, extent - size,
                  "the update starts at {0}, but fits only up to {1}");
  }
  return shapes.addResultLike(op.getInput());
}

LogicalResult KVAppendOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  Type type = shapes.commonElementType({op.getCache(), op.getRow()});
  Shape shape = shapes.shapeOf(op.getCache());
  Shape row = shapes.shapeOf(op.getRow());
  FailureOr<int64_t> axis = shapes.axis(op.getAxis(), shape.size());
  if (failed(axis))
    return failure();
  if (row.size() != shape.size())
    return shapes.emitError() << "expected a row of rank " << shape.size()
                              << ", got rank " << row.size();
  Index count = row[*axis], capacity = std::exchange(shape[*axis], count);
  for (auto [i, expected, given] : llvm::enumerate(shape, row))
    shapes.equal(expected, given,
                 "expected a row of extent {0} on axis " + Twine(i) +
                     ", got {1}");

  shapes.atMost(count, capacity,
                "needs a capacity of {0}, but the cache has {1}");
  Index position = shapes.valueOf(op.getPosition());
  if (getConstantIndex(op.getPosition())) {
    shapes.atMost(0, position, "position {1} is negative");
    shapes.atMost(position + count, capacity,
                  "needs a capacity of {0}, but the cache has {1}");
  } else {
    position = clampTo(position, capacity - count);
  }
  shape[*axis] = position + count;
  // The type of the prefix may know more than that of the row.
  if (Index declared = shapes.getDeclaredExtent(1, *axis);
      declared.isStatic() && getConstantIndex(op.getPosition()) &&
      getTensorType(op.getRow()).isDynamicDim(*axis)) {
    shapes.equal(declared, shape[*axis],
                 "expected a prefix of extent {0}, got {1}");
    shape[*axis] = declared;
  }
  (void)shapes.addResultLike(op.getCache());
  return shapes.addResult(shape, type);
}

bool KVAppendOp::isCompatibleReturnTypes(TypeRange inferred,
                                         TypeRange declared) {
  if (inferred.size() != 2 || declared.size() != 2 ||
      inferred[0] != declared[0])
    return false;
  auto cache = cast<RankedTensorType>(inferred[0]);
  auto exact = cast<RankedTensorType>(inferred[1]);
  auto given = dyn_cast<RankedTensorType>(declared[1]);
  if (!given || given.getElementType() != cache.getElementType() ||
      given.getRank() != cache.getRank())
    return false;
  return llvm::all_of_zip(exact.getShape(), given.getShape(),
                          [](int64_t want, int64_t got) {
                            return got == want || ShapedType::isDynamic(got);
                          });
}

bool KVAppendOp::isPrefixAliasable() {
  ArrayRef<int64_t> shape = getCache().getType().getShape();
  return llvm::all_of(
      shape.take_front(normalizeAxis(getAxis(), getRank(getCache()))),
      [](int64_t extent) { return extent == 1; });
}

LogicalResult GatherBackwardOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  Shape indices = shapes.shapeOf(op.getIndices());
  Shape shape = shapes.ofRankAtLeast(op.getDy(), "dy", indices.size());
  FailureOr<int64_t> axis =
      shapes.axis(op.getAxis(), shape.size() - indices.size() + 1);
  FailureOr<Shape> size =
      shapes.sizes("size", op.getStaticSize(), op.getSize(), 1);
  if (failed(axis) || failed(size))
    return failure();
  Index *first = shape.begin() + *axis;
  shapes.expect(op.getIndices(), "indices", ArrayRef(first, indices.size()));
  shape.insert(shape.erase(first, first + indices.size()), size->front());
  return shapes.addResult(shape, getElementTypeOrSelf(op.getDy()));
}

LogicalResult SortOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  if (op.getInputs().empty())
    return shapes.emitError() << "expected at least one input";
  Shape shape = shapes.shapeOf(op.getInputs().front());
  LogicalResult result = shapes.axis(op.getAxis(), shape.size());
  for (Value input : op.getInputs()) {
    shapes.expect(input, "inputs", shape);
    result = shapes.addResultLike(input);
  }
  return result;
}
