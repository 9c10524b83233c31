#include "Rules.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rlx;

/// For each element, the product of the others along `axis`.
static Term multiplyOthers(Pullback &p, Term x, int64_t axis) {
  auto before = [&](Term factors) {
    return p.term(
        CumprodOp::create(p, Value(factors), axis, /*exclusive=*/true));
  };
  return before(x) * before(x.reverse(axis)).reverse(axis);
}

static void pullBackReduce(ReduceOp op, Pullback &p) {
  Term x = p(op.getInput());
  SmallVector<int64_t> axes = normalizeAxes(op.getAxes(), x.rank());
  Shape shape = x.shape(), kept = shape;
  for (int64_t axis : axes)
    kept[axis] = 1;
  Term g = p(p.of(op)).reshape(kept);
  if (op.getKind() == ReduceKind::Mean) {
    g = g / p.number(product(pick(shape, axes)), g.getElementType());
  } else if (op.getKind() == ReduceKind::Prod) {
    for (int64_t axis : axes) {
      g = g * multiplyOthers(p, x, axis);
      x = x.reduceKeeping(ReduceKind::Prod, axis);
    }
  } else if (op.getKind() != ReduceKind::Sum) {
    // Ties share it evenly.
    Term isExtreme = equal(x, p(op).reshape(kept));
    g = where(isExtreme,
              g / isExtreme.cast(g.getElementType()).sum(axes).reshape(kept),
              0);
  }
  p.add(op.getInput(), g.expand(shape));
}

static void pullBackCumsum(CumsumOp op, Pullback &p) {
  p.add(op.getInput(),
        CumsumBackwardOp::create(p, Value(p.of(op)), op.getAxis(),
                                 op.getExclusive()));
}

static void pullBackSoftmax(SoftmaxOp op, Pullback &p) {
  Term y = p(op), g = p(p.of(op));
  p.add(op.getInput(),
        y * (g - (g * y).reduceKeeping(ReduceKind::Sum, op.getAxis())));
}

/// For the maxima of images, whose two axes may be anywhere among four.
static LogicalResult pullBackAsPool(ReduceWindowOp op, Pullback &p) {
  SmallVector<int64_t> plane =
      llvm::filter_to_vector(llvm::seq(getRank(op)), [&](int64_t axis) {
        return op.getWindow()[axis] != 1 || op.getStride()[axis] != 1;
      });
  // A pool takes no image that is smaller than its window.
  if (op.getKind() != ReduceKind::Max || getRank(op) != 4 ||
      plane.size() != 2 || llvm::any_of(plane, [&](int64_t axis) {
        return op.getDilation()[axis] != 1 || op.getType().getDimSize(axis) < 1;
      }))
    return failure();
  SmallVector<int64_t> perm = getOtherAxes(plane, 4);
  perm.append(plane);
  auto pair = [&](ArrayRef<int64_t> list) {
    return SmallVector{list[plane[0]], list[plane[1]]};
  };
  Term dx = p.term(MaxPool2dBackwardOp::create(
      p, p.transpose(op.getInput(), perm), p.transpose(p.of(op), perm),
      pair(op.getWindow()), pair(op.getStride()), ArrayRef<int64_t>{0, 0}));
  p.add(op.getInput(), dx.transpose(invertPermutationVector(perm)));
  return success();
}

/// The first extreme of a window, in row-major order, gets all of its gradient.
static LogicalResult pullBackReduceWindow(ReduceWindowOp op, Pullback &p) {
  if (op.getKind() != ReduceKind::Max && op.getKind() != ReduceKind::Min)
    return p.throughDecomposition();
  if (succeeded(pullBackAsPool(op, p)))
    return success();
  return p.through([&]() -> Terms {
    Term x = p.term(op.getInput());
    Shape counts = p.shapeOf(op);
    for (int64_t axis : llvm::reverse(llvm::seq(x.rank()))) {
      int64_t window = op.getWindow()[axis], stride = op.getStride()[axis];
      if (window == 1 && stride == 1)
        continue;
      Term taps = p.range(window).unsqueeze(1);
      Term all = x.gather(taps * p.number(op.getDilation()[axis]) +
                              p.range(counts[axis]) * p.number(stride),
                          axis);
      Term order = p.range(window).along(axis, all);
      Term first = where(equal(all, all.reduceKeeping(op.getKind(), axis)),
                         order, p.number(window))
                       .reduceKeeping(ReduceKind::Min, axis);
      x = where(equal(order, first), all, 0).sum(axis);
    }
    return {x};
  });
}

static void pullBackPool(PoolOp op, Pullback &p) {
  Term x = p.term(op.getInput()), g = p.of(op);
  if (op.getKind() == PoolKind::Max)
    return p.add(x, p.createLike<MaxPool2dBackwardOp>({x, g}));
  // A mean is a convolution of each plane by itself.
  ArrayRef<int64_t> kernel = op.getKernel();
  Shape shape = x.shape(), plane{shape[2], shape[3]};
  Term weights =
      p.term(p.scalarLike(g, 1.0 / static_cast<double>(kernel[0] * kernel[1])))
          .expand({1, 1, kernel[0], kernel[1]});
  SmallVector<Value> operands{
      g.reshape({shape[0] * shape[1], 1, g.extent(2), g.extent(3)}), weights};
  operands.append(getDynamics(plane));
  p.add(x, p.term(p.createLike<Conv2dBackwardInputOp>(
                      operands, {{"static_size",
                                  p.getDenseI64ArrayAttr(getStatics(plane))}}))
               .reshape(shape));
}

void rlx::addReductionGradients(MLIRContext &context) {
  addGradients<pullBackCumsum, pullBackPool, pullBackReduce,
               pullBackReduceWindow, pullBackSoftmax>(context);
}
