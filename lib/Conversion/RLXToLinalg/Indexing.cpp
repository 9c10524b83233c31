#include "Lowerings.h"
#include "rlx/Conversion/RLXToLinalg/Scalars.h"

using namespace mlir;
using namespace mlir::rlx;

static void lowerGather(GatherOp op, LinalgBuilder &b) {
  LoweredTensor input = b.get(op.getInput()), indices = b.get(op.getIndices());
  int64_t axis = normalizeAxis(op.getAxis(), input.type.getRank());
  int64_t end = axis + indices.type.getRank();
  Index last = b.shapeOf(input)[axis] - 1;

  LoopNest nest = b.getResultLoops();
  nest.read(indices, llvm::to_vector(llvm::seq(axis, end)));
  b.finish(b.build(nest, [&](ValueRange x) {
    Shape position;
    for (int64_t loop : llvm::seq(axis))
      position.push_back(b.getPosition(loop));
    Index index(b, scalar::toIndex(b, indices.type.getElementType(), x[0]));
    position.push_back(clampTo(index, last));
    for (int64_t loop : llvm::seq(end, getRank(op)))
      position.push_back(b.getPosition(loop));
    return b.extract(input, position);
  }));
}

static void lowerUpdateSlice(UpdateSliceOp op, LinalgBuilder &b) {
  b.finish(
      b.insert(b.get(op.getUpdate()), b.get(op.getInput()),
               getMixedIndices(b, op.getStaticOffsets(), op.getOffsets())));
}

static void lowerKVAppend(KVAppendOp op, LinalgBuilder &b) {
  LoweredTensor cache = b.get(op.getCache());
  int64_t axis = normalizeAxis(op.getAxis(), cache.type.getRank());
  Shape sizes = b.shapeOf(cache), offsets(sizes.size(), 0);
  Value given = scalar::toIndex(b, getElementTypeOrSelf(op.getPosition()),
                                b.extract(b.get(op.getPosition()), {}));
  LoweredTensor row = b.get(op.getRow());
  Index count = b.shapeOf(row)[axis];
  offsets[axis] = clampTo(Index(b, given), sizes[axis] - count);
  sizes[axis] = offsets[axis] + count;
  if (int64_t length = op.getPrefix().getType().getDimSize(axis);
      ShapedType::isStatic(length)) {
    offsets[axis] = length - count;
    sizes[axis] = length;
  }
  LoweredTensor updated = b.insert(row, cache, offsets);
  offsets[axis] = 0;
  b.finish({updated, b.slice(updated, offsets, sizes, axis, 1)});
}

void rlx::populateIndexingLowerings(RewritePatternSet &patterns,
                                    const TypeConverter &converter) {
  addLowering(patterns, converter, lowerGather);
  addLowering(patterns, converter, lowerKVAppend);
  addLowering(patterns, converter, lowerUpdateSlice);
}
