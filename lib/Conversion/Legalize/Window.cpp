// For the gradients of convolution and pooling, a table has the offset of each
// tap of each window in the padded plane: gathering by it unfolds an image, and
// scattering by it folds one back, whatever the stride, dilation and overlap.

#include "Families.h"

#include "rlx/Conversion/Utils/Convolution.h"
#include "rlx/Conversion/Utils/Sliding.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rlx;

namespace {
class Windows {
public:
  /// The shapes are the forward op's, and end in a height and a width.
  Windows(Formula &f, ArrayRef<Index> input, ArrayRef<Index> kernel,
          ArrayRef<Index> output, ArrayRef<int64_t> stride,
          ArrayRef<int64_t> padding, ArrayRef<int64_t> dilation)
      : f(f), image(input), margins{0, 0, padding[0], padding[1]},
        height(input[2] + 2 * padding[0]), width(input[3] + 2 * padding[1]) {
    auto grid = [&](ArrayRef<Index> sizes, ArrayRef<int64_t> steps) {
      Term rows = f.range(sizes[0]) * f.number(width * steps[0]);
      Term columns = f.range(sizes[1]) * f.number(steps[1]);
      return (rows.unsqueeze(1) + columns).flatten();
    };
    Term taps = grid(kernel.take_back(2), dilation).unsqueeze(1);
    offsets = taps + grid(output.take_back(2), stride);
  }

  Index getNumTaps() const { return offsets.extent(0); }
  Index getNumWindows() const { return offsets.extent(1); }

  /// From `[N, C, H, W]` to `[N, C, taps, windows]`.
  Term unfold(Term x, TypedAttr padding) const {
    return f.term(f.pad(x, margins, margins, padding))
        .reshape({x.extent(0), x.extent(1), height * width})
        .gather(offsets, 2);
  }

  /// Back again, summing where windows overlap.
  Term fold(Term unfolded) const {
    Term flat = offsets.flatten();
    return unfolded.reshape({image[0] * image[1], flat.extent(0)})
        .scatterAdd(flat, 1, height * width)
        .reshape({image[0], image[1], height, width})
        .narrow(2, margins[2], image[2])
        .narrow(3, margins[3], image[3]);
  }

private:
  Formula &f;
  Shape image, margins;
  Index height, width;
  Term offsets;
};
} // namespace

static LogicalResult decomposeConv(ConvOp op, Formula &f) {
  if (op.isPlanar())
    return f.decline("a planar convolution is a primitive");
  return f.define(Convolution(f, op).applyPlanar(f.term(op.getInput()),
                                                 f.term(op.getWeights())));
}

static LogicalResult decomposeConvBackwardInput(Conv2dBackwardInputOp op,
                                                Formula &f) {
  Term dy = f(op.getDy()), w = f(op.getWeights());
  Windows windows(f, getResultShape(f, op), w.shape(), dy.shape(),
                  op.getStride(), op.getPadding(), op.getDilation());
  Index groups = op.getGroups(), outputs = w.extent(0) / groups;
  w = w.reshape({groups, outputs, w.extent(1) * windows.getNumTaps()});
  dy = dy.reshape({dy.extent(0), groups, outputs, windows.getNumWindows()});
  return f.define(windows.fold(matmul(w.transposed(), dy)));
}

static LogicalResult decomposeConvBackwardWeight(Conv2dBackwardWeightOp op,
                                                 Formula &f) {
  Term x = f(op.getInput()), dy = f(op.getDy());
  Shape w = getResultShape(f, op);
  Windows windows(f, x.shape(), w, dy.shape(), op.getStride(), op.getPadding(),
                  op.getDilation());
  // The batch goes next to the windows, so that one matmul sums over both.
  Index groups = op.getGroups(), depth = x.extent(0) * windows.getNumWindows();
  x = windows.unfold(x, f.getZeroAttr(x.getElementType()))
          .moveAxis(0, 2)
          .reshape({groups, w[1] * windows.getNumTaps(), depth});
  dy = dy.moveAxis(0, 1).reshape({groups, w[0] / groups, depth});
  return f.define(matmul(dy, x.transposed()).reshape(w));
}

/// Where windows lie side by side, a reshape unfolds and folds the image.
static Term pullBackTiles(Formula &f, Term x, Term dy,
                          ArrayRef<int64_t> kernel) {
  Shape shape = x.shape();
  Index height = dy.extent(2) * kernel[0], width = dy.extent(3) * kernel[1];
  Term tiles = x.narrow(2, 0, height)
                   .narrow(3, 0, width)
                   .reshape({shape[0], shape[1], dy.extent(2), kernel[0],
                             dy.extent(3), kernel[1]});
  Term best, chosen = f.number(0, f.getI32Type());
  for (int64_t tap : llvm::seq(kernel[0] * kernel[1])) {
    Term value =
        tiles.narrow(3, tap / kernel[1], 1).narrow(5, tap % kernel[1], 1);
    if (tap == 0) {
      best = value;
      continue;
    }
    Term isBetter = (value > best) | isNaN(value);
    chosen = where(isBetter, static_cast<double>(tap), chosen);
    best = where(isBetter, value, best);
  }
  Term taps = f.range(kernel[0] * kernel[1], f.getI32Type())
                  .reshape({kernel[0], 1, kernel[1]});
  return where(equal(taps, chosen), dy.reshape(best.shape()), 0)
      .reshape({shape[0], shape[1], height, width})
      .padTo(2, shape[2])
      .padTo(3, shape[3]);
}

static LogicalResult decomposeMaxPoolBackward(MaxPool2dBackwardOp op,
                                              Formula &f) {
  constexpr int64_t maxTileTaps = 16;
  Term x = f.term(op.getInput()), dy = f.term(op.getDy());
  if (op.getKernel() == op.getStride() && op.getPadding()[0] == 0 &&
      op.getPadding()[1] == 0 &&
      product(Shape(op.getKernel())).getStatic() <= maxTileTaps)
    return f.define(pullBackTiles(f, x, dy, op.getKernel()));
  Windows windows(f, x.shape(), Shape(op.getKernel()), dy.shape(),
                  op.getStride(), op.getPadding(), {1, 1});
  Term values = windows.unfold(
      x, getReductionIdentity(ReduceKind::Max, x.getElementType()));
  Value inside = f.full({1, 1, x.extent(2), x.extent(3)}, f.getBoolAttr(true));
  Term isLargest = windows.unfold(f.term(inside), f.getBoolAttr(false)) &
                   equal(values, values.reduceKeeping(ReduceKind::Max, 2));

  Term taps = f.range(windows.getNumTaps()).unsqueeze(1);
  Term first = where(isLargest, taps, f.number(windows.getNumTaps()))
                   .reduceKeeping(ReduceKind::Min, 2);
  Term lastNaN =
      where(isNaN(values), taps, -1).reduceKeeping(ReduceKind::Max, 2);
  Term isChosen = equal(taps, where(lastNaN < 0, first, lastNaN));
  dy = dy.reshape({dy.extent(0), dy.extent(1), 1, windows.getNumWindows()});
  return f.define(windows.fold(where(isChosen, dy, 0)));
}

/// Few taps are strided slices, which fuse. Many go an axis at a time. They are
/// gathered, unless their windows overlap much.
static LogicalResult decomposeReduceWindow(ReduceWindowOp op, Formula &f) {
  constexpr int64_t maxSlices = 32, maxOverlap = 2;
  if (succeeded(defineIfEmpty(op, f)))
    return success();
  Term x = f(op.getInput());
  Shape shape = getResultShape(f, op);
  Index numTaps = product(Shape(op.getWindow()));
  bool isSliced = numTaps.getStatic() <= maxSlices;
  Terms taps{x};
  for (auto [axis, count, window, stride, dilation] : llvm::enumerate(
           shape, op.getWindow(), op.getStride(), op.getDilation())) {
    if (window == 1 && stride == 1)
      continue;
    if (!isSliced && window > maxOverlap * stride) {
      taps =
          slide(f, taps, axis, {window, stride, dilation},
                [&](ArrayRef<Term> a, ArrayRef<Term> b) {
                  return Terms{combine(getCombiner(op.getKind()), a[0], b[0])};
                });
      if (op.getKind() == ReduceKind::Mean)
        taps[0] = taps[0] / static_cast<double>(window);
      continue;
    }
    if (!isSliced) {
      Term offsets = f.range(window).unsqueeze(1) * f.number(dilation) +
                     f.range(count) * f.number(stride);
      taps[0] = taps[0].gather(offsets, axis).reduce(op.getKind(), axis);
      continue;
    }
    for (Term tap : std::exchange(taps, {}))
      for (int64_t k : llvm::seq(window))
        taps.push_back(f.term(f.slice(
            tap, axis, min(k * dilation, x.extent(axis)), count, stride)));
  }
  Term y = taps.front();
  for (Term tap : llvm::drop_begin(taps))
    y = combine(getCombiner(op.getKind()), y, tap);
  if (isSliced && op.getKind() == ReduceKind::Mean)
    y = y / f.number(numTaps, y.getElementType());
  return f.define(y);
}

/// An axis of `length` zeros, with the elements of `x` at `start` and from
/// there `stride` apart. Those that lie outside it are dropped.
static Term spread(Formula &f, Term x, int64_t axis, int64_t stride,
                   int64_t start, Index length) {
  Shape shape = x.shape();
  shape[axis] = shape[axis] * stride;
  x = x.unsqueeze(axis + 1).padTo(axis + 1, stride).reshape(shape);
  Shape low(x.rank(), 0), high = low;
  low[axis] = std::max<int64_t>(start, 0);
  high[axis] = max(length - start - shape[axis], 0);
  return f.term(f.pad(x, low, high, f.getZeroAttr(x.getElementType())))
      .narrow(axis, low[axis] - start, length);
}

/// It is a convolution too, by the flipped weights. With a stride that needs
/// zeros between the pixels, and so is done only if it `maySpread` them. If it
/// also `mayInterleave`, a convolution for each phase does without them.
static LogicalResult convolveBackwards(Conv2dBackwardInputOp op, Formula &f,
                                       bool maySpread, bool mayInterleave) {
  Term dy = f.term(op.getDy()), w = f.term(op.getWeights());
  if (!getTensorType(w).hasStaticShape() ||
      getTensorType(w).getNumElements() == 0 ||
      llvm::is_contained(op.getType().getShape(), 0))
    return f.decline("its weights are dynamic, or it is empty");
  Shape image = getResultShape(f, op);
  Index groups = op.getGroups(), outputs = w.extent(0) / groups;
  auto flip = [&] {
    return w.reshape({groups, outputs, w.extent(1), w.extent(2), w.extent(3)})
        .moveAxis(2, 1)
        .reshape({groups * w.extent(1), outputs, w.extent(2), w.extent(3)})
        .reverse(2)
        .reverse(3);
  };
  Window window;
  for (int64_t i : {0, 1}) {
    WindowAxis &along = window.emplace_back(
        WindowAxis{w.extent(2 + i), 1, op.getDilation()[i]});
    along.padding = {along.getSpan() - 1 - op.getPadding()[i],
                     image[2 + i] + op.getPadding()[i] -
                         (dy.extent(2 + i) - 1) * op.getStride()[i] - 1,
                     op.getStride()[i] - 1};
  }
  if (Convolution phases(f, window, op.getGroups());
      maySpread && mayInterleave && phases.hasPhases(w))
    return f.define(phases.applyByPhases(dy, flip()));
  SmallVector<int64_t> padding;
  for (int64_t i : {0, 1}) {
    int64_t reach = (w.extent(2 + i).getStatic() - 1) * op.getDilation()[i],
            stride = op.getStride()[i];
    padding.push_back(reach - op.getPadding()[i]);
    if (stride == 1 && padding.back() >= 0)
      continue;
    if (!maySpread)
      return f.decline("it has a stride, or cuts the image");
    dy = spread(f, dy, 2 + i, stride, std::exchange(padding.back(), 0),
                image[2 + i] + reach);
  }
  return f.define(f.term(ConvOp::create(f, Value(dy), Value(flip()),
                                        ArrayRef<int64_t>{1, 1}, padding,
                                        op.getDilation(), op.getGroups())));
}

/// Whether the unfolded `image` would be large, and several times as large as
/// that and the `windows` are together. A dynamic extent counts as a usual one.
static bool unfoldsDearly(Value image, Value windows,
                          ArrayRef<int64_t> kernel) {
  constexpr double maxGrowth = 3, slack = 1 << 22;
  auto count = [](ArrayRef<int64_t> extents) {
    double total = 1;
    for (int64_t extent : extents)
      total *= ShapedType::isDynamic(extent) ? 32 : static_cast<double>(extent);
    return total;
  };
  ArrayRef<int64_t> x = getTensorType(image).getShape(),
                    y = getTensorType(windows).getShape();
  return count(x.take_front(2)) * count(kernel.take_back(2)) *
             count(y.take_back(2)) >
         maxGrowth * (count(x) + count(y)) + slack;
}

/// With the batch for channels, the gradient is the image's convolution by
/// `dy`.
static LogicalResult convolveByGradient(Conv2dBackwardWeightOp op, Formula &f) {
  if (!unfoldsDearly(op.getInput(), op.getDy(), op.getType().getShape()) ||
      !op.getDy().getType().hasStaticShape())
    return f.decline("unfolding is cheap, or its extents are dynamic");
  Term x = f.term(op.getInput()), dy = f.term(op.getDy());
  Shape w = getResultShape(f, op), image = x.shape();
  Index groups = op.getGroups();
  x = x.reshape({image[0], groups, w[1], image[2], image[3]})
          .transpose({2, 1, 0, 3, 4})
          .reshape({w[1], groups * image[0], image[2], image[3]});
  Term dw = f.term(ConvOp::create(f, Value(x), Value(dy.moveAxis(0, 1)),
                                  op.getDilation(), op.getPadding(),
                                  op.getStride(), op.getGroups()));
  return f.define(dw.narrow(2, 0, w[2]).narrow(3, 0, w[3]).moveAxis(0, 1));
}

static LogicalResult convolveGradient(Conv2dBackwardInputOp op, Formula &f) {
  return convolveBackwards(
      op, f,
      unfoldsDearly(op, op.getDy(), op.getWeights().getType().getShape()),
      /*mayInterleave=*/true);
}

/// Finds the offset of each window's maximum, a tap at a time.
static LogicalResult scatterToLargest(MaxPool2dBackwardOp op, Formula &f) {
  if (!unfoldsDearly(op.getInput(), op.getDy(), op.getKernel()))
    return f.decline("unfolding is cheap");
  Term x = f.term(op.getInput());
  Shape shape = x.shape(),
        margins{0, 0, op.getPadding()[0], op.getPadding()[1]};
  Window window(2);
  for (int i : {0, 1})
    window.push_back({op.getKernel()[i], op.getStride()[i]});
  Terms padded{
      f.term(f.pad(x, margins, margins, f.getZeroAttr(x.getElementType()))),
      f.term(f.pad(f.range(product(shape)).reshape(shape), margins, margins,
                   f.getI64IntegerAttr(-1)))};
  Term offsets =
      foldTaps(f, padded, window, [](ArrayRef<Term> best, ArrayRef<Term> next) {
        Term wins = (next[1] >= 0) &
                    ((best[1] < 0) | (next[0] > best[0]) | isNaN(next[0]));
        return Terms{where(wins, next[0], best[0]),
                     where(wins, next[1], best[1])};
      })[1];
  return f.define(f(op.getDy())
                      .flatten()
                      .scatterAdd(offsets.flatten(), 0, product(shape))
                      .reshape(shape));
}

template <typename OpT>
static void prefer(RewritePatternSet &patterns, StringRef name,
                   LogicalResult (*rule)(OpT, Formula &)) {
  addDecomposition(patterns, OpT::getOperationName(), name, bindFormula(rule),
                   /*benefit=*/2);
}

void rlx::populateBackEndWindows(RewritePatternSet &patterns) {
  prefer(patterns, "conv-backward-input-to-conv", convolveGradient);
  prefer(patterns, "conv-backward-weight-to-conv", convolveByGradient);
  prefer(patterns, "max-pool-backward-to-scatter", scatterToLargest);
}

void rlx::populateWindowDecompositions(RewritePatternSet &patterns,
                                       DecompositionLimits limits) {
  addFormula(patterns, "conv-to-planar", decomposeConv);
  addFormula(patterns, "conv-backward-input-to-fold",
             decomposeConvBackwardInput);
  addFormula(patterns, "conv-backward-weight-to-unfold",
             decomposeConvBackwardWeight);
  addFormula(patterns, "max-pool-backward-to-fold", decomposeMaxPoolBackward);
  addFormula(patterns, "reduce-window-to-taps", decomposeReduceWindow);
}

//===----------------------------------------------------------------------===//
// Alternatives
//===----------------------------------------------------------------------===//

/// The axes that have a window go last, and the others become the channels.
static LogicalResult poolWindows(ReduceWindowOp op, Formula &f) {
  using enum ReduceKind;
  Term x = f.term(op.getInput());
  auto axes = llvm::filter_to_vector(llvm::seq(x.rank()), [&](int64_t axis) {
    return op.getWindow()[axis] != 1 || op.getStride()[axis] != 1;
  });
  ReduceKind kind = op.getKind();
  bool isFloat = isa<FloatType>(x.getElementType());
  if (axes.empty() || axes.size() > 2 || kind == Prod ||
      x.getElementType().isInteger(1) || (kind != Max && !isFloat) ||
      !op.getType().hasStaticShape() || op.getType().getNumElements() == 0 ||
      llvm::any_of(op.getDilation(), [](int64_t step) { return step != 1; }))
    return failure();

  SmallVector<int64_t> perm = getOtherAxes(axes, x.rank());
  Shape planes = pick(x.shape(), perm);
  if (planes.size() != 2)
    planes = {1, product(planes)};
  SmallVector<int64_t> kernel(2 - axes.size(), 1), stride = kernel;
  planes.append(kernel.size(), 1);
  for (int64_t axis : axes) {
    planes.push_back(x.extent(axis));
    kernel.push_back(op.getWindow()[axis]);
    stride.push_back(op.getStride()[axis]);
  }
  perm.append(axes);
  x = x.transpose(perm).reshape(planes);
  Term y = f.term(PoolOp::create(f, Value(kind == Min ? -x : x),
                                 kind == Max || kind == Min ? PoolKind::Max
                                                            : PoolKind::Mean,
                                 kernel, stride, ArrayRef<int64_t>{0, 0}));
  y = kind == Min   ? -y
      : kind == Sum ? y * static_cast<double>(kernel[0] * kernel[1])
                    : y;
  return f.define(y.reshape(pick(getResultShape(f, op), perm))
                      .transpose(invertPermutationVector(perm)));
}

static LogicalResult reduceToPool(PoolOp op, Formula &f) {
  bool isMax = op.getKind() == PoolKind::Max;
  Type type = op.getType().getElementType();
  Shape margins{0, 0, op.getPadding()[0], op.getPadding()[1]};
  Value x = f.pad(
      op.getInput(), margins, margins,
      getReductionIdentity(isMax ? ReduceKind::Max : ReduceKind::Sum, type));
  // A maximum needs fewer taps one axis at a time. A mean would be rounded
  // twice.
  SmallVector<SmallVector<int64_t>> steps{{0, 1}};
  if (isMax)
    steps = {{0}, {1}};
  for (ArrayRef<int64_t> axes : steps) {
    SmallVector<int64_t> ones(4, 1), window = ones, stride = ones;
    for (int64_t axis : axes) {
      window[2 + axis] = op.getKernel()[axis];
      stride[2 + axis] = op.getStride()[axis];
    }
    x = ReduceWindowOp::create(f, x, isMax ? ReduceKind::Max : ReduceKind::Mean,
                               window, stride, ones);
  }
  return f.define(f.term(x));
}

/// Each tap is a strided slice, and side by side they are one operand of a
/// matmul.
static LogicalResult multiplyToConvolve(ConvOp op, Formula &f) {
  constexpr int64_t maxTaps = 256;
  Term x = f.term(op.getInput()), w = f.term(op.getWeights());
  if (!op.isPlanar() || !op.getType().hasStaticShape() ||
      !getTensorType(x).hasStaticShape() ||
      !getTensorType(w).hasStaticShape() || product(w.shape()).is(0) ||
      (w.extent(2) * w.extent(3)).getStatic() > maxTaps)
    return failure();
  Shape shape = getResultShape(f, op);
  Shape margins{0, 0, op.getPadding()[0], op.getPadding()[1]};
  x = f.term(f.pad(x, margins, margins, f.getZeroAttr(x.getElementType())));
  Index groups = op.getGroups(), positions = shape[2] * shape[3];
  auto take = [&](Term image, int64_t axis, int64_t tap) {
    return f.term(f.slice(image, 2 + axis, tap * op.getDilation()[axis],
                          shape[2 + axis], op.getStride()[axis]));
  };
  Terms taps;
  for (int64_t i : llvm::seq(w.extent(2).getStatic())) {
    Term rows = take(x, 0, i);
    for (int64_t j : llvm::seq(w.extent(3).getStatic()))
      taps.push_back(
          take(rows, 1, j).reshape({shape[0], x.extent(1), 1, positions}));
  }
  Index depth = w.extent(1) * std::ssize(taps);
  Value y =
      matmul(w.reshape({groups, shape[1] / groups, depth}),
             concat(taps, 2).reshape({shape[0], groups, depth, positions}));
  y.setType(getTensorType(y).clone(op.getType().getElementType()));
  return f.define(f.term(y).reshape(shape));
}

void rlx::populateWindowAlternatives(RewritePatternSet &patterns,
                                     DecompositionLimits limits) {
  addFormula(patterns, "reduce-window-to-pool", poolWindows);
  addFormula(patterns, "pool-to-reduce-window", reduceToPool);
  addFormula(patterns, "conv-to-matmul", multiplyToConvolve);
  addFormula(patterns, "conv-backward-input-to-conv", convolveBackwards,
             /*maySpread=*/true, /*mayInterleave=*/false);
}
