#include "Rules.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rlx;

static void pullBackReshape(ReshapeOp op, Pullback &p) {
  p.add(op.getInput(), p.of(op).reshape(p.shapeOf(op.getInput())));
}

static void pullBackExpand(ExpandOp op, Pullback &p) {
  p.add(op.getInput(), p.of(op));
}

static void pullBackTranspose(TransposeOp op, Pullback &p) {
  p.add(op.getInput(), p.of(op).transpose(invertPermutationVector(
                           normalizeAxes(op.getPerm(), getRank(op)))));
}

static void pullBackNarrow(NarrowOp op, Pullback &p) {
  p.addPart(op.getInput(), op.getAxis(),
            getMixedIndices(p, op.getStaticWindow(), op.getWindow()).front(),
            p.of(op));
}

/// Puts zeros between the elements, which costs less than a scatter.
static LogicalResult pullBackSlice(SliceOp op, Pullback &p) {
  Shape window = getMixedIndices(p, op.getStaticWindow(), op.getWindow());
  Index start = window[0], length = window[1];
  int64_t axis = normalizeAxis(op.getAxis(), getRank(op)), step = op.getStep();
  if (!length.isStatic())
    return p.throughDecomposition();
  if (length.is(0))
    return success();
  Term g = p.of(op);
  if (length.is(1))
    step = 1;
  if (step < 0) {
    g = g.reverse(axis);
    start = start + (length - 1) * step;
    step = -step;
  }
  Shape shape = g.shape();
  shape[axis] = length * step;
  g = g.unsqueeze(axis + 1).padTo(axis + 1, step).reshape(shape);
  p.addPart(op.getInput(), axis, start,
            g.narrow(axis, 0, shape[axis] - (step - 1)));
  return success();
}

static void pullBackConcat(ConcatOp op, Pullback &p) {
  Index start = 0;
  for (Term piece : p.terms(op.getInputs())) {
    Index length = piece.extent(op.getAxis());
    p.add(piece, p.of(op).narrow(op.getAxis(), start, length));
    start = start + length;
  }
}

static void pullBackReverse(ReverseOp op, Pullback &p) {
  p.add(op.getInput(),
        p.reverse(p.of(op), normalizeAxes(op.getAxes(), getRank(op))));
}

static Term cutBlock(Term x, ArrayRef<Index> offsets, ArrayRef<Index> sizes) {
  for (auto [axis, offset, size] : llvm::enumerate(offsets, sizes))
    x = x.narrow(static_cast<int64_t>(axis), offset, size);
  return x;
}

static LogicalResult pullBackPad(PadOp op, Pullback &p) {
  if (op.getMode() != PadMode::Constant)
    return p.throughDecomposition();
  p.add(op.getInput(),
        cutBlock(p.of(op), getMixedIndices(p, op.getStaticLow(), op.getLow()),
                 p.shapeOf(op.getInput())));
  return success();
}

static void pullBackUpdateSlice(UpdateSliceOp op, Pullback &p) {
  Shape offsets = getMixedIndices(p, op.getStaticOffsets(), op.getOffsets()),
        sizes = p.shapeOf(op.getUpdate());
  Term g = p.of(op);
  p.add(op.getUpdate(), cutBlock(g, offsets, sizes));
  p.add(op.getInput(),
        p.updateSlice(g, p.zeros(sizes, g.getElementType()), offsets));
}

void rlx::addMovementGradients(MLIRContext &context) {
  addGradients<pullBackConcat, pullBackExpand, pullBackNarrow, pullBackPad,
               pullBackReshape, pullBackReverse, pullBackSlice,
               pullBackTranspose, pullBackUpdateSlice>(context);
}
