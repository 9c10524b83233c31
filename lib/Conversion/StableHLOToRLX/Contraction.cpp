#include "Windows.h"
#include "rlx/Conversion/Utils/Convolution.h"
#include "rlx/Runtime/Limits.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rlx;
namespace hlo = mlir::rlx::stablehlo;

/// Casts the two operands to a type that holds them and the result, so that
/// bf16 x bf16 -> f32 does not round in between, nor f32 x f32 -> bf16 before.
static std::pair<Term, Term> getFactors(Operation *op, Importer &b) {
  Type type = getElementTypeOrSelf(op->getResult(0));
  for (Value operand : op->getOperands().take_front(2)) {
    Type given = getElementTypeOrSelf(operand);
    if (given == type || !isa<FloatType>(given))
      continue;
    unsigned width = given.getIntOrFloatBitWidth();
    if (!isa<FloatType>(type) || width > type.getIntOrFloatBitWidth())
      type = given;
    else if (width == type.getIntOrFloatBitWidth())
      type = b.getF32Type();
  }
  if (type.isInteger(1))
    type = b.getI64Type();
  return {b.term(op->getOperand(0)).cast(type),
          b.term(op->getOperand(1)).cast(type)};
}

static LogicalResult importDotGeneral(hlo::DotGeneralOp op, Importer &b) {
  hlo::DotDimensionNumbersAttr dims = op.getDotDimensionNumbers();
  auto [lhs, rhs] = getFactors(op, b);
  return b.finishAs(b.term(DotGeneralOp::create(
      b, lhs, rhs, dims.getLhsBatchingDimensions(),
      dims.getRhsBatchingDimensions(), dims.getLhsContractingDimensions(),
      dims.getRhsContractingDimensions())));
}

static LogicalResult importDot(hlo::DotOp op, Importer &b) {
  auto [lhs, rhs] = getFactors(op, b);
  ArrayRef<int64_t> none;
  return b.finishAs(b.term(DotGeneralOp::create(
      b, lhs, rhs, none, none, ArrayRef<int64_t>{lhs.rank() - 1},
      ArrayRef<int64_t>{0})));
}

template <typename OpT>
static LogicalResult importConvolution(OpT op, Importer &b) {
  hlo::ConvDimensionNumbersAttr dims = op.getDimensionNumbers();
  auto [x, w] = getFactors(op, b);
  x = x.transpose(dims.getInput());
  w = w.transpose(dims.getKernel());
  RankedTensorType type = op.getType();
  if (type.hasStaticShape() &&
      (type.getNumElements() == 0 || product(w.shape()).is(0)))
    return b.finishAs(b.zeros(Shape(type.getShape()), type.getElementType()));

  int64_t groups = op.getFeatureGroupCount();
  if (op.getBatchGroupCount() != 1) {
    groups = op.getBatchGroupCount();
    Shape shape = x.shape(), split = shape;
    split[0] = shape[0] = shape[0] / groups;
    split.insert(split.begin(), groups);
    shape[1] = shape[1] * groups;
    x = x.reshape(split).moveAxis(0, 1).reshape(shape);
  }
  for (auto [axis, isReversed] :
       llvm::enumerate(op.getWindowReversal().value_or(ArrayRef<bool>())))
    if (isReversed)
      w = w.reverse(2 + axis);

  Window window =
      getWindow(ArrayRef<Index>(w.shape()).drop_front(2), op.getWindowStrides(),
                op.getRhsDilation(), op.getLhsDilation(),
                readPadding(b, op.getPadding()));
  SmallVector<int64_t> order = invertPermutationVector(dims.getOutput());
  if (Convolution whole(b, window, groups);
      type.hasStaticShape() && product(x.shape()).getStaticOr(0) > 0 &&
      whole.hasPhases(w))
    return b.finishAs(whole.applyByPhases(x, w).transpose(order));
  // What `rlx.conv` cannot pad by itself is padded first.
  Paddings first(2);
  auto fits = [](Index zeros) {
    return zeros.getStaticOr(-1) >= 0 && zeros.getStatic() <= rlxrt::kMaxWindow;
  };
  for (WindowAxis &along : window) {
    Padding &padding = along.padding;
    first.push_back(fits(padding.low) && fits(padding.high)
                        ? Padding{0, 0, std::exchange(padding.interior, 0)}
                        : std::exchange(padding, {}));
  }
  x = pad(b, x, b.scalarLike(x, 0), first);
  // An input that is shorter than the window has no results, which `rlx.conv`
  // refuses. It is lengthened, and that one result dropped.
  Shape counts;
  for (auto [axis, along] : llvm::enumerate(window)) {
    Index extent = x.extent(2 + axis),
          least = along.getSpan() - along.padding.low - along.padding.high;
    counts.push_back(along.count(extent));
    if (!counts.back().isStatic() && least.getStaticOr(2) > 1)
      x = x.padTo(2 + axis, max(extent, least));
  }
  Term y = Convolution(b, window, groups).apply(x, w);
  for (auto [axis, count] : llvm::enumerate(counts))
    if (!count.isStatic())
      y = y.narrow(2 + axis, 0, count);
  return b.finishAs(y.transpose(order));
}

void rlx::populateContractionImports(RewritePatternSet &patterns) {
  addImport(patterns, importConvolution<hlo::ConvolutionOp>);
  addImport(patterns, importConvolution<hlo::DynamicConvOp>);
  addImport(patterns, importDot);
  addImport(patterns, importDotGeneral);
}
