#include "Check.h"
#include "rlx/Runtime/Limits.h"

using namespace mlir;
using namespace mlir::rlx::stablehlo;

LogicalResult ReduceOp::verify() {
  Check check(*this);
  if (!check.variadic(0) || !check.reducer())
    return failure();
  for (auto [input, init, result] :
       llvm::zip_equal(getInputs(), getInitValues(), getResults()))
    if (!check.sameElements({input, init}) ||
        !check.shape("an input", shapeOf(input), shapeOf(getInputs()[0])) ||
        !check.dims("dimensions", getDimensions(), rankOf(input)) ||
        !check.shape("a result", shapeOf(result),
                     omit(shapeOf(input), getDimensions())))
      return failure();
  return success();
}

/// A list that is given has an entry for each of `rank` dimensions.
static bool checkSteps(Check &check, StringRef name,
                       std::optional<ArrayRef<int64_t>> list, int64_t rank) {
  auto fits = [](int64_t n) { return n >= 1 && n <= rlxrt::kMaxWindow; };
  return !list || (check.count(name, list->size(), rank) &&
                   check.that(llvm::all_of(*list, fits),
                              "`" + name + "` to be from 1 to 2^24"));
}

static bool checkPadding(Check &check, DenseIntElementsAttr padding,
                         int64_t rank) {
  constexpr int64_t limit = int64_t{1} << 48;
  return !padding ||
         (check.shape("padding", padding.getType().getShape(), {rank, 2}) &&
          check.that(
              llvm::all_of(padding.getValues<int64_t>(),
                           [](int64_t n) { return -limit <= n && n <= limit; }),
              "padding of at most 2^48"));
}

static bool checkPadding(Check &check, Value padding, int64_t rank) {
  return check.that(shapeOf(padding) == ArrayRef<int64_t>{rank, 2},
                    "two entries of padding for each dimension");
}

template <typename OpT>
static bool checkWindowInputs(Check &check, OpT op, unsigned numOther) {
  return check.variadic(numOther) && check.reducer() &&
         llvm::all_of(op.getInputs(), [&](Value input) {
           return check.shape("an input", shapeOf(input),
                              shapeOf(op.getInputs()[0]));
         });
}

LogicalResult ReduceWindowOp::verify() {
  Check check(*this);
  if (!checkWindowInputs(check, *this, 0))
    return failure();
  int64_t rank = rankOf(getInputs().front());
  return success(
      check.count("window_dimensions", getWindowDimensions().size(), rank) &&
      check.that(
          llvm::all_of(getWindowDimensions(), [](int64_t n) { return n > 0; }),
          "windows that are not empty") &&
      checkSteps(check, "window_strides", getWindowStrides(), rank) &&
      checkSteps(check, "base_dilations", getBaseDilations(), rank) &&
      checkSteps(check, "window_dilations", getWindowDilations(), rank) &&
      checkPadding(check, getPaddingAttr(), rank));
}

LogicalResult DynamicReduceWindowOp::verify() {
  Check check(*this);
  if (!checkWindowInputs(check, *this, 5))
    return failure();
  int64_t rank = rankOf(getInputs().front());
  return success(
      checkPadding(check, getPadding(), rank) &&
      llvm::all_of(getOperands().take_back(5).drop_back(), [&](Value list) {
        return check.count("a list of the window", shapeOf(list)[0], rank);
      }));
}

LogicalResult SelectAndScatterOp::verify() {
  Check check(*this);
  int64_t rank = rankOf(getOperand());
  return success(
      check.reducer() && check.comparator(getSelect(), getOperand()) &&
      check.count("the source's shape", rankOf(getSource()), rank) &&
      checkSteps(check, "window_dimensions", getWindowDimensions(), rank) &&
      checkSteps(check, "window_strides", getWindowStrides(), rank) &&
      checkPadding(check, getPaddingAttr(), rank));
}

template <typename OpT>
static bool checkConvolution(Check &check, OpT op) {
  ConvDimensionNumbersAttr dims = op.getDimensionNumbers();
  int64_t rank = std::ssize(dims.getInput());
  int64_t features = op.getFeatureGroupCount(),
          batches = op.getBatchGroupCount();
  return check.count("the input's shape", rankOf(op.getLhs()), rank) &&
         check.count("the kernel's shape", rankOf(op.getRhs()), rank) &&
         check.count("the result's shape", rankOf(op), rank) &&
         checkSteps(check, "window_strides", op.getWindowStrides(), rank - 2) &&
         checkSteps(check, "lhs_dilation", op.getLhsDilation(), rank - 2) &&
         checkSteps(check, "rhs_dilation", op.getRhsDilation(), rank - 2) &&
         (!op.getWindowReversal() ||
          check.count("window_reversal", op.getWindowReversal()->size(),
                      rank - 2)) &&
         check.that(std::min(features, batches) == 1,
                    "positive group counts, of which one is 1");
}

LogicalResult ConvolutionOp::verify() {
  Check check(*this);
  return success(checkConvolution(check, *this) &&
                 checkPadding(check, getPaddingAttr(), rankOf(*this) - 2));
}

LogicalResult DynamicConvOp::verify() {
  Check check(*this);
  return success(checkConvolution(check, *this) &&
                 checkPadding(check, getPadding(), rankOf(*this) - 2));
}

LogicalResult DotOp::verify() {
  return success(Check(*this).that(
      llvm::all_of(getOperands(),
                   [](Value x) { return rankOf(x) == 1 || rankOf(x) == 2; }),
      "vectors or matrices"));
}

LogicalResult DotGeneralOp::verify() {
  Check check(*this);
  DotDimensionNumbersAttr dims = getDotDimensionNumbers();
  ArrayRef<int64_t> lhs = shapeOf(getLhs()), rhs = shapeOf(getRhs());
  ArrayRef<int64_t> batch = dims.getLhsBatchingDimensions();
  Dims lhsDims = join(batch, dims.getLhsContractingDimensions());
  Dims rhsDims =
      join(dims.getRhsBatchingDimensions(), dims.getRhsContractingDimensions());
  auto resultShape = [&](ArrayRef<int64_t> batchShape) {
    return join(join(batchShape, omit(lhs, lhsDims)), omit(rhs, rhsDims));
  };
  return success(
      check.count("rhs_batching_dimensions",
                  dims.getRhsBatchingDimensions().size(), batch.size()) &&
      check.dims("the lhs dimensions", lhsDims, lhs.size()) &&
      check.dims("the rhs dimensions", rhsDims, rhs.size()) &&
      check.shape("rhs batching and contracting dimensions",
                  getEntries(rhs, rhsDims), getEntries(lhs, lhsDims)) &&
      check.shape("a result", shapeOf(*this),
                  resultShape(getEntries(lhs, batch))) &&
      check.shape(
          "a result", shapeOf(*this),
          resultShape(getEntries(rhs, dims.getRhsBatchingDimensions()))));
}

template <typename OpT>
static LogicalResult verifyBatchNorm(OpT op) {
  Check check(op);
  ArrayRef<int64_t> shape = shapeOf(op.getOperand());
  bool endsInFull = isa<BatchNormGradOp>(op);
  return success(
      check.dims("feature_index", op.getFeatureIndex(), shape.size()) &&
      (!endsInFull ||
       check.shape("a gradient", shapeOf(op->getOperands().back()), shape)) &&
      llvm::all_of(op->getOperands().drop_front().drop_back(endsInFull),
                   [&](Value x) {
                     return check.shape("a vector", shapeOf(x),
                                        shape[op.getFeatureIndex()]);
                   }));
}

LogicalResult BatchNormInferenceOp::verify() { return verifyBatchNorm(*this); }
LogicalResult BatchNormTrainingOp::verify() { return verifyBatchNorm(*this); }
LogicalResult BatchNormGradOp::verify() { return verifyBatchNorm(*this); }

LogicalResult FftOp::verify() {
  Check check(*this);
  auto isComplex = [](Value x) {
    return isa<ComplexType>(getElementTypeOrSelf(x));
  };
  ArrayRef<int64_t> length = getFftLength();
  bool isToReal = getFftType() == FftType::IRFFT;
  if (!check.that(isComplex(getOperand()) == (getFftType() != FftType::RFFT) &&
                      isComplex(*this) != isToReal,
                  "elements that suit `fft_type`") ||
      !check.that(!length.empty() &&
                      std::ssize(length) <= rankOf(getOperand()) &&
                      *llvm::min_element(length) >= 0,
                  "one or more lengths, and no more than there are dimensions"))
    return failure();
  Dims expected(length);
  if (isToReal && length.back() != 0)
    expected.back() = length.back() / 2 + 1;
  return success(check.shape("last dimensions",
                             shapeOf(getOperand()).take_back(length.size()),
                             expected));
}

static bool checkSquares(Check &check, Value a) {
  return check.that(rankOf(a) >= 2, "matrices") &&
         check.shape("rows", shapeOf(a).end()[-2], shapeOf(a).back());
}

LogicalResult CholeskyOp::verify() {
  Check check(*this);
  return success(checkSquares(check, getA()) &&
                 check.result(shapeOf(getA()), getA()));
}

LogicalResult TriangularSolveOp::verify() {
  Check check(*this);
  if (!checkSquares(check, getA()) || !check.sameElements(getOperands()))
    return failure();
  Dims expected(shapeOf(getA()));
  expected.end()[getLeftSide() ? -1 : -2] = ShapedType::kDynamic;
  return success(check.shape("`b`", shapeOf(getB()), expected) &&
                 check.result(shapeOf(getB()), getB()));
}
