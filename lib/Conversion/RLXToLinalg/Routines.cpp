// Factorizations and Fourier transforms, for a back end that has a function of
// its own for each.

#include "Lowerings.h"

#include "rlx/Conversion/Utils/Fourier.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rlx;

namespace {
/// Collects the operands of one `rlx_exec.routine`.
class Routine {
public:
  Routine(LinalgBuilder &b, Operation *op) : b(b), op(op) {}

  /// The product of `shape` is its number of elements.
  void addInput(const LoweredTensor &tensor, ArrayRef<Index> shape) {
    Type wide = getAccumulatorType(tensor.type.getElementType());
    inputs.push_back(b.reshape(b.cast(tensor, wide).value, shape));
  }
  /// The op's next result has the extents `own`, and the routine's `shape`.
  void addOutput(ArrayRef<Index> own, ArrayRef<Index> shape) {
    Type type = getElementTypeOrSelf(op->getResult(inits.size()));
    inits.push_back(exec::createEmpty(
        b, shape,
        isa<FloatType>(type) ? getAccumulatorType(type) : b.getI32Type()));
    shapes.emplace_back(own);
  }
  /// By default it has the name of the op.
  SmallVector<LoweredTensor> call(ArrayRef<int64_t> options,
                                  StringRef name = {});

private:
  LinalgBuilder &b;
  Operation *op;
  SmallVector<Value> inputs, inits;
  SmallVector<Shape> shapes;
};
} // namespace

SmallVector<LoweredTensor> Routine::call(ArrayRef<int64_t> options,
                                         StringRef name) {
  auto routine = exec::RoutineOp::create(
      b, ValueRange(inits).getTypes(),
      name.empty() ? op->getName().stripDialect() : name, inputs, inits,
      options);
  SmallVector<LoweredTensor> results;
  for (auto [value, shape, declared] :
       llvm::zip_equal(routine.getResults(), shapes, op->getResults())) {
    LoweredTensor result{
        nullptr,
        RankedTensorType::get(getStatics(shape), getElementTypeOrSelf(value))};
    result.value = b.reshape(value, result.squeeze<Index>(shape));
    results.push_back(b.cast(result, getElementTypeOrSelf(declared)));
  }
  return results;
}

template <typename OpT>
static bool hasElements(OpT op) {
  return llvm::none_of(
      llvm::concat<Value>(op->getOperands(), op->getResults()), [](Value x) {
        return llvm::is_contained(getTensorType(x).getShape(), 0);
      });
}

//===----------------------------------------------------------------------===//
// Factorizations
//===----------------------------------------------------------------------===//

static SmallVector<int64_t> getOptions(Operation *op) {
  if (auto solve = dyn_cast<TriangularSolveOp>(op))
    return {solve.getUpper(), solve.getUnitDiagonal()};
  // Whether any vectors are wanted.
  if (auto eigh = dyn_cast<EighOp>(op))
    return {!eigh.getVectors().use_empty()};
  if (auto svd = dyn_cast<SVDOp>(op))
    return {!svd.getU().use_empty() || !svd.getVh().use_empty()};
  return {};
}

/// A vector is a matrix of one row.
template <typename OpT>
static void lowerFactorization(OpT op, LinalgBuilder &b) {
  int64_t batchRank = getRank(op->getOperand(0)) - 2;
  auto asMatrices = [&](ArrayRef<Index> shape) {
    return Shape{product(shape.take_front(batchRank)),
                 product(shape.drop_front(batchRank).drop_back()),
                 shape.back()};
  };
  Routine routine(b, op);
  for (Value operand : op->getOperands())
    routine.addInput(b.get(operand), asMatrices(b.shapeOf(b.get(operand))));
  for (unsigned result : llvm::seq(op->getNumResults())) {
    Shape shape = getResultShape(b, op, result);
    routine.addOutput(shape, asMatrices(shape));
  }
  b.finish(routine.call(getOptions(op)));
}

//===----------------------------------------------------------------------===//
// Fourier transforms
//===----------------------------------------------------------------------===//

/// The length of the signals, in time.
static int64_t getLength(Operation *op) {
  return getTensorType(isa<IRFFTOp>(op) ? Value(op->getResult(0))
                                        : op->getOperand(0))
      .getShape()
      .back();
}

/// That of the transforms which the routine computes. For a length with a large
/// prime factor it is a longer one, by Bluestein's method.
static int64_t getInnerLength(Operation *op) {
  int64_t n = getLength(op);
  return isa<FFTOp>(op) && n > 1 && !isSmooth(n, kMaxRoutineRadix)
             ? getChirpLength(n)
             : n;
}

template <typename OpT>
static bool hasTransform(OpT op) {
  // A real signal is taken as a complex one of half its length.
  return hasElements(op) && (isa<FFTOp>(*op) || getLength(op) % 2 == 0) &&
         isDirectTransform(
             getTensorType(op->getOperand(0)).getShape().drop_back(),
             getInnerLength(op));
}

static LoweredTensor getTable(LinalgBuilder &b, ArrayRef<int64_t> shape,
                              Type type,
                              function_ref<double(int64_t)> getElement) {
  auto table = RankedTensorType::get(shape, type);
  auto elements = llvm::map_to_vector(
      llvm::seq(table.getNumElements()), [&](int64_t i) -> Attribute {
        return b.getFloatAttr(type, getElement(i));
      });
  return {arith::ConstantOp::create(b, DenseElementsAttr::get(table, elements)),
          table};
}

static double getPart(std::complex<double> z, int64_t part) {
  return part == 0 ? z.real() : z.imag();
}

/// The chirp for length `n`, and the transform of its conjugate by `roots`.
static void addChirp(LinalgBuilder &b, Routine &routine, int64_t n,
                     const LoweredTensor &roots) {
  Type type = roots.type.getElementType();
  int64_t m = roots.type.getDimSize(0);
  auto getChirp = [&](int64_t k) {
    return k < n ? getRootOfUnity(k * k, 2 * n) : 0;
  };
  routine.addInput(
      getTable(b, {n, 2}, type,
               [&](int64_t i) { return getPart(getChirp(i / 2), i % 2); }),
      {1, n, 2});
  SmallVector<Value> inputs{b.reshape(roots.value, {1, m, 2})}, inits;
  for (int64_t part : {0, 1}) {
    inputs.push_back(getTable(b, {1, m, 1}, type, [&](int64_t k) {
                       return getPart(std::conj(getChirp(std::min(k, m - k))),
                                      part);
                     }).value);
    inits.push_back(exec::createEmpty(b, {1, m, 1}, type));
  }
  auto filter = exec::RoutineOp::create(b, ValueRange(inits).getTypes(), "fft",
                                        inputs, inits, ArrayRef<int64_t>());
  for (Value part : filter.getResults())
    routine.addInput({part, getTensorType(part)}, {1, m, 1});
}

/// The routine takes signals along any axis, so a transposed operand stays
/// where it is.
template <typename OpT>
static void lowerTransform(OpT op, LinalgBuilder &b) {
  SmallVector<PermutedTensor> operands = llvm::map_to_vector(
      op->getOperands(), [&](Value x) { return b.findSource(b.get(x)); });
  // Axes of extent 1 are gone from a source. They count as its outermost.
  SmallVector<int64_t> axes = operands.front().axes;
  int64_t numUnits = llvm::count(axes, -1), nextUnit = 0;
  for (int64_t &axis : axes)
    axis = axis < 0 ? nextUnit++ : axis + numUnits;
  if (operands.front().axes != operands.back().axes) {
    axes = llvm::to_vector(llvm::seq(std::ssize(axes)));
    for (auto [operand, given] : llvm::zip_equal(operands, op->getOperands()))
      operand.source = b.get(given);
  }
  SmallVector<int64_t> order = invertPermutationVector(axes);
  auto asSignals = [&](ArrayRef<Index> shape) {
    return Shape{product(shape.take_front(axes.back())), shape[axes.back()],
                 product(shape.drop_front(axes.back() + 1))};
  };

  Routine routine(b, op);
  int64_t n = getLength(op), m = getInnerLength(op);
  LoweredTensor roots = getTable(
      b, {m, 2}, getAccumulatorType(getElementTypeOrSelf(op->getResult(0))),
      [&](int64_t i) { return getPart(getRootOfUnity(i / 2, m), i % 2); });
  routine.addInput(roots, {1, m, 2});
  Shape given = pick(b.shapeOf(b.get(op->getOperand(0))), order),
        shape = pick(b.getResultShape(), order);
  for (const PermutedTensor &operand : operands)
    routine.addInput(operand.source, asSignals(given));
  if (m != n)
    addChirp(b, routine, n, roots);
  for (size_t left = op->getNumResults(); left > 0; --left)
    routine.addOutput(shape, asSignals(shape));
  auto complex = dyn_cast<FFTOp>(*op);
  b.finish(llvm::map_to_vector(
      routine.call(complex && complex.getInverse(), m == n ? "" : "chirp"),
      [&](const LoweredTensor &y) { return b.transpose(y, axes); }));
}

/// Many complex numbers, from their parts. A map would store them one by one.
static bool makesPairs(ConcatOp op) {
  constexpr int64_t minElements = 4096;
  RankedTensorType type = op.getType();
  return isa<Float32Type, Float64Type>(type.getElementType()) &&
         op.getInputs().size() == 2 &&
         normalizeAxis(op.getAxis(), type.getRank()) == type.getRank() - 1 &&
         llvm::all_of(
             op.getInputs(),
             [](Value x) { return getTensorType(x).getShape().back() == 1; }) &&
         product(Shape(type.getShape())).getStaticOr(0) >= minElements;
}

static void lowerPairs(ConcatOp op, LinalgBuilder &b) {
  Routine routine(b, op);
  Shape shape = b.getResultShape();
  for (Value part : op.getInputs())
    routine.addInput(b.get(part), {1, 1, product(shape) / 2});
  routine.addOutput(shape, {1, 1, product(shape)});
  b.finish(routine.call({}));
}

void rlx::populateRoutineLowerings(RewritePatternSet &patterns,
                                   const TypeConverter &converter) {
  auto addFactorizations = [&]<typename... OpT> {
    (addLowering(patterns, converter, lowerFactorization<OpT>,
                 {.applies = hasElements<OpT>, .kind = "routine"}),
     ...);
  };
  auto addTransforms = [&]<typename... OpT> {
    (addLowering(patterns, converter, lowerTransform<OpT>,
                 {.applies = hasTransform<OpT>, .kind = "routine"}),
     ...);
  };
  addFactorizations.operator()<CholeskyOp, EighOp, HouseholderProductOp, LUOp,
                               QROp, SVDOp, TriangularSolveOp>();
  addTransforms.operator()<FFTOp, IRFFTOp, RFFTOp>();
}

void rlx::populateOptionalRoutineLowerings(RewritePatternSet &patterns,
                                           const TypeConverter &converter) {
  addLowering(patterns, converter, lowerPairs,
              {.applies = makesPairs, .kind = "routine", .benefit = 2});
}
