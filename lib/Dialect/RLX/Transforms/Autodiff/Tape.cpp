#include "Tape.h"

using namespace mlir;
using namespace mlir::rlx;

#include "rlx/Dialect/RLX/Transforms/GradientInterface.cpp.inc"

static Value makeZeros(TensorBuilder &b, Value like, ArrayRef<Index> shape) {
  return b.full(shape, b.getZeroAttr(getElementTypeOrSelf(like)));
}

void Tape::add(TensorBuilder &b, Value value, Value gradient) {
  Value &whole = sums[value].whole;
  gradient = b.conform(gradient, value.getType());
  whole = whole ? b.add(whole, gradient) : gradient;
}

void Tape::addPart(TensorBuilder &b, Value value, int64_t axis, Index start,
                   Value gradient) {
  Index length = b.shapeOf(gradient)[axis];
  if (start.isStatic() && length.isStatic())
    return sums[value].parts.push_back({axis, start.getStatic(),
                                        length.getStatic(),
                                        sums[value].parts.size(), gradient});
  // In a loop this updates a carry in place, and so costs only the part.
  bool isFirst = !has(value);
  Value whole = get(b, value);
  Shape offsets(getRank(value), 0);
  offsets[axis] = start;
  if (!isFirst)
    gradient = b.add(b.narrow(whole, axis, start, length), gradient);
  sums[value].whole = b.updateSlice(whole, gradient, offsets);
}

Value Tape::get(TensorBuilder &b, Value value) {
  SmallVector<Part, 0> parts = std::exchange(sums[value].parts, {});
  llvm::sort(parts, [](const Part &x, const Part &y) {
    return std::pair(x.start, x.order) < std::pair(y.start, y.order);
  });
  Shape shape = b.shapeOf(value);
  while (!parts.empty()) {
    int64_t axis = parts.front().axis;
    Index end = 0;
    SmallVector<Value> pieces;
    auto fillTo = [&](Index position) {
      Shape gap = shape;
      gap[axis] = position - end;
      if (!gap[axis].is(0))
        pieces.push_back(makeZeros(b, value, gap));
    };
    for (const Part &part : std::exchange(parts, {})) {
      if (part.axis != axis || part.start < end.getStatic()) {
        parts.push_back(part);
        continue;
      }
      fillTo(part.start);
      pieces.push_back(part.gradient);
      end = part.start + part.length;
    }
    fillTo(shape[axis]);
    add(b, value, b.concat(pieces, axis));
  }
  if (!sums[value].whole)
    add(b, value, makeZeros(b, value, shape));
  return sums[value].whole;
}

LogicalResult Tape::run(TensorBuilder &b, ArrayRef<Operation *> ops,
                        ValueRange outputs, ValueRange gradients) {
  for (Operation *op : ops)
    shared.activity.visit(op);
  for (auto [output, gradient] : llvm::zip_equal(outputs, gradients))
    if (gradient && shared.activity.isVaried(output))
      add(b, output, b.cast(gradient, getElementTypeOrSelf(output)));
  PatternRewriter rewriter(b.getContext());
  rewriter.restoreInsertionPoint(b.saveInsertionPoint());
  for (Operation *op : llvm::reverse(ops)) {
    if (llvm::none_of(op->getResults(),
                      [&](Value result) { return has(result); }))
      continue;
    Pullback pullback(*this, rewriter, op);
    auto known = dyn_cast<GradientOpInterface>(op);
    if (failed(known ? known.pullBack(pullback)
                     : pullback.throughDecomposition()))
      return failure();
  }
  return success();
}

FailureOr<SmallVector<Value>>
rlx::differentiate(OpBuilder &builder, Value loss, ValueRange inputs,
                   const FrozenRewritePatternSet &decompositions,
                   SmallVectorImpl<Operation *> &superseded) {
  Block *block = builder.getInsertionBlock();
  TensorBuilder b(builder, block->getParentOp());
  b.setLoc(loss.getLoc());
  auto type = dyn_cast<RankedTensorType>(loss.getType());
  if (!type || !type.hasStaticShape() || type.getNumElements() != 1 ||
      !isa<FloatType>(type.getElementType()))
    return b.emitError()
           << "only a scalar of floats has a gradient, but the result is "
           << loss.getType();
  Tape::Shared shared{decompositions, superseded, {}};
  DenseSet<Operation *> sources;
  for (Value input : inputs) {
    if (!isa<FloatType>(getElementTypeOrSelf(input)) ||
        !isa<RankedTensorType>(input.getType()))
      return emitError(input.getLoc())
             << "there is no gradient with respect to " << input.getType();
    shared.activity.mark(input);
    sources.insert(input.getDefiningOp());
  }
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::make_range(block->begin(), b.getInsertionPoint()))
    if (!sources.contains(&op))
      ops.push_back(&op);
  Tape tape(shared);
  if (failed(tape.run(b, ops, loss,
                      b.expand(b.scalarLike(loss, 1), b.shapeOf(loss)))))
    return failure();
  return llvm::map_to_vector(inputs,
                             [&](Value input) { return tape.get(b, input); });
}
