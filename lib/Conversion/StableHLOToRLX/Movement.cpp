#include "Importer.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rlx;
namespace hlo = mlir::rlx::stablehlo;

static Value broadcastInDim(Importer &b, Value x, ArrayRef<int64_t> dims,
                            ArrayRef<Index> shape) {
  auto perm = llvm::to_vector(llvm::seq(getRank(x)));
  llvm::sort(perm, [&](int64_t i, int64_t j) { return dims[i] < dims[j]; });
  x = b.transpose(x, perm);

  // `expand` adds only leading axes; a reshape adds those in between.
  auto rank = std::ssize(shape);
  int64_t first = dims.empty() ? rank : dims[perm.front()];
  if (rank - first != getRank(x)) {
    Shape spread(rank - first, 1);
    for (auto [axis, extent] : llvm::zip_equal(perm, b.shapeOf(x)))
      spread[dims[axis] - first] = extent;
    x = b.reshape(x, spread);
  }
  return b.expand(x, shape);
}

/// Whether `op` gives a tensor of data its axes of extent 1, as JAX does after
/// a matmul with a batch of one. A vector, or what is broadcast further, is
/// rather a scale or a mask.
static bool onlyAddsAxes(hlo::BroadcastInDimOp op) {
  auto type = cast<RankedTensorType>(op.getOperand().getType());
  return type.getRank() > 1 && type.hasStaticShape() &&
         type.getNumElements() == op.getType().getNumElements() &&
         llvm::is_sorted(op.getBroadcastDimensions()) &&
         llvm::none_of(op->getUsers(),
                       llvm::IsaPred<hlo::BroadcastInDimOp,
                                     hlo::DynamicBroadcastInDimOp>);
}

static LogicalResult importBroadcast(hlo::BroadcastInDimOp op, Importer &b) {
  // An expand would be absorbed by only some of its users. Raising would then
  // not see that they all read one tensor.
  if (onlyAddsAxes(op))
    return b.finish(b.reshape(op.getOperand(), Shape(op.getType().getShape())));
  return b.finish(broadcastInDim(b, op.getOperand(),
                                 op.getBroadcastDimensions(),
                                 Shape(op.getType().getShape())));
}

static LogicalResult importDynamicBroadcast(hlo::DynamicBroadcastInDimOp op,
                                            Importer &b) {
  return b.finish(broadcastInDim(b, op.getOperand(),
                                 op.getBroadcastDimensions(),
                                 b.readResultShape(op.getOutputDimensions())));
}

static LogicalResult importReshape(hlo::ReshapeOp op, Importer &b) {
  return b.finish(b.reshape(op.getOperand(), Shape(op.getType().getShape())));
}

static LogicalResult importDynamicReshape(hlo::DynamicReshapeOp op,
                                          Importer &b) {
  return b.finish(
      b.reshape(op.getOperand(), b.readResultShape(op.getOutputShape())));
}

static LogicalResult importTranspose(hlo::TransposeOp op, Importer &b) {
  return b.finish(b.transpose(op.getOperand(), op.getPermutation()));
}

static LogicalResult importReverse(hlo::ReverseOp op, Importer &b) {
  return b.finish(b.reverse(op.getOperand(), op.getDimensions()));
}

static LogicalResult importConcatenate(hlo::ConcatenateOp op, Importer &b) {
  return b.finish(
      b.concat(llvm::to_vector_of<Value>(op.getInputs()), op.getDimension()));
}

static Value sliceRanges(Importer &b, Value x, ArrayRef<Index> starts,
                         ArrayRef<Index> limits, ArrayRef<int64_t> strides) {
  for (auto [axis, start, limit, stride] :
       llvm::enumerate(starts, limits, strides))
    x = b.slice(x, axis, start, ceilDiv(limit - start, stride), stride);
  return x;
}

static LogicalResult importSlice(hlo::SliceOp op, Importer &b) {
  return b.finish(sliceRanges(b, op.getOperand(), Shape(op.getStartIndices()),
                              Shape(op.getLimitIndices()), op.getStrides()));
}

static LogicalResult importRealDynamicSlice(hlo::RealDynamicSliceOp op,
                                            Importer &b) {
  SmallVector<int64_t> strides = getStatics(b.readExtents(op.getStrides()));
  if (llvm::any_of(strides, [](int64_t stride) { return stride <= 0; }))
    return b.decline("the strides must be positive constants");
  Shape starts = b.readExtents(op.getStartIndices());
  Shape limits = b.readExtents(op.getLimitIndices());
  return b.finish(sliceRanges(b, op.getOperand(), starts, limits, strides));
}

/// Pads with a scalar tensor, which need not be a constant.
static Value padWith(Importer &b, Value x, Value value, int64_t axis, Index low,
                     Index high) {
  if (SplatElementsAttr constant; matchPattern(value, m_Constant(&constant))) {
    Shape lows(getRank(x), 0), highs = lows;
    lows[axis] = low;
    highs[axis] = high;
    return b.pad(x, lows, highs, constant.getSplatValue<TypedAttr>());
  }
  auto fill = [&](Index count) {
    Shape shape = b.shapeOf(x);
    shape[axis] = count;
    return b.expand(value, shape);
  };
  return b.concat({fill(low), x, fill(high)}, axis);
}

/// Puts `count` copies of `value` between each two elements along `axis`.
static Value dilate(Importer &b, Value x, Value value, int64_t axis,
                    Index count) {
  Shape shape = b.shapeOf(x), paired = shape;
  paired.insert(paired.begin() + axis + 1, 1);
  x = padWith(b, b.reshape(x, paired), value, axis + 1, 0, count);
  shape[axis] = shape[axis] * (count + 1);
  return b.narrow(b.reshape(x, shape), axis, 0, max(shape[axis] - count, 0));
}

Term rlx::pad(Importer &b, Value x, Value value, ArrayRef<Padding> paddings) {
  for (auto [axis, padding] : llvm::enumerate(paddings)) {
    auto [low, high, interior] = padding;
    if (!interior.is(0))
      x = dilate(b, x, value, axis, interior);
    Index length = b.shapeOf(x)[axis] + low + high;
    if (low.getStaticOr(1) > 0 || high.getStaticOr(1) > 0)
      x = padWith(b, x, value, axis, max(low, 0), max(high, 0));
    // Negative padding cuts, possibly into the padding of the other side.
    if (low.getStaticOr(-1) < 0 || high.getStaticOr(-1) < 0)
      x = b.narrow(x, axis, min(max(0 - low, 0), b.shapeOf(x)[axis]),
                   max(length, 0));
  }
  return b.term(x);
}

template <typename OpT>
static LogicalResult importPad(OpT op, Importer &b) {
  auto read = [&](auto list) {
    if constexpr (std::is_same_v<OpT, hlo::PadOp>)
      return Shape(list);
    else
      return b.readExtents(list);
  };
  Paddings paddings;
  for (auto [low, high, interior] : llvm::zip_equal(
           read(op.getEdgePaddingLow()), read(op.getEdgePaddingHigh()),
           read(op.getInteriorPadding())))
    paddings.push_back({low, high, interior});
  return b.finishAs(pad(b, op.getOperand(), op.getPaddingValue(), paddings));
}

static LogicalResult importLeadingBroadcast(hlo::BroadcastOp op, Importer &b) {
  Shape shape(op.getBroadcastSizes());
  shape.append(b.shapeOf(op.getOperand()));
  return b.finish(b.expand(op.getOperand(), shape));
}

void rlx::populateMovementImports(RewritePatternSet &patterns) {
  addImport(patterns, importBroadcast);
  addImport(patterns, importConcatenate);
  addImport(patterns, importDynamicBroadcast);
  addImport(patterns, importDynamicReshape);
  addImport(patterns, importLeadingBroadcast);
  addImport(patterns, importPad<hlo::DynamicPadOp>);
  addImport(patterns, importPad<hlo::PadOp>);
  addImport(patterns, importRealDynamicSlice);
  addImport(patterns, importReshape);
  addImport(patterns, importReverse);
  addImport(patterns, importSlice);
  addImport(patterns, importTranspose);
}
