// Cooley and Tukey's method, down to transforms so short that they are matmuls.
// A long prime length becomes a convolution, by Bluestein's.

#include "Families.h"

#include "rlx/Conversion/Utils/Fourier.h"

using namespace mlir;
using namespace mlir::rlx;

static constexpr int64_t kMaxRadix = 32, kMaxDirectPrime = 128;

/// `exp(-2 pi i * numerator(k) / n)` at each row-major position `k` of `shape`.
static ComplexTerm getRoots(Formula &f, Type type, ArrayRef<int64_t> shape,
                            int64_t n,
                            function_ref<int64_t(int64_t)> numerator) {
  SmallVector<double> cosines, sines;
  for (int64_t k : llvm::seq(ShapedType::getNumElements(shape))) {
    std::complex<double> root = getRootOfUnity(numerator(k), n);
    cosines.push_back(root.real());
    sines.push_back(root.imag());
  }
  return {f.table(cosines, shape, type), f.table(sines, shape, type)};
}

/// The roots of order `n` to the power of `row * column`.
static ComplexTerm getRootTable(Formula &f, Type type, int64_t rows,
                                int64_t columns, int64_t n) {
  return getRoots(f, type, {rows, columns}, n,
                  [&](int64_t k) { return (k / columns) * (k % columns); });
}

/// A small factor of `n` if it has one, else its smallest.
static int64_t chooseRadix(int64_t n) {
  for (int64_t radix = std::min(kMaxRadix, n); radix > 1; --radix)
    if (n % radix == 0)
      return radix;
  for (int64_t radix = kMaxRadix; radix * radix <= n; ++radix)
    if (n % radix == 0)
      return radix;
  return n;
}

/// Transforms the rows of the matrix `x`, which are `n` long.
using Method = ComplexTerm(Formula &f, ComplexTerm x, int64_t n);

/// By way of transforms of length `m`, which is at least `2 * n - 1`.
static ComplexTerm transformByChirp(Formula &f, ComplexTerm x, int64_t n,
                                    int64_t m, Method *transform) {
  Type type = x.re.getElementType();
  ComplexTerm chirp =
      getRoots(f, type, n, 2 * n, [](int64_t k) { return k * k; });
  ComplexTerm filter = conj(getRoots(f, type, {1, m}, 2 * n, [&](int64_t k) {
    int64_t distance = std::min(k, m - k);
    return distance * distance;
  }));
  x = (x * chirp).map([&](Term part) { return part.padTo(1, m); });
  x = transform(f, conj(transform(f, x, m) * transform(f, filter, m)), m);
  return chirp * conj(x).map([&](Term part) {
    return part.narrow(1, 0, n) / static_cast<double>(m);
  });
}

static ComplexTerm transform(Formula &f, ComplexTerm x, int64_t n) {
  Type type = x.re.getElementType();
  int64_t radix = chooseRadix(n), rest = n / radix;
  if (rest == 1 && n > kMaxDirectPrime)
    return transformByChirp(f, x, n,
                            static_cast<int64_t>(llvm::PowerOf2Ceil(2 * n - 1)),
                            transform);
  if (rest == 1)
    return multiply(x, getRootTable(f, type, n, n, n), matmul);

  Index batch = x.re.extent(0);
  // Each row is read as a matrix whose own rows are `columns` long, transposed.
  auto regroup = [&](ComplexTerm z, int64_t columns, ArrayRef<Index> shape) {
    return z.map([&](Term part) {
      return part.reshape({batch, n / columns, columns})
          .transposed()
          .reshape(shape);
    });
  };
  x = transform(f, regroup(x, rest, {batch * rest, radix}), radix);
  x = x.map([&](Term part) { return part.reshape({batch, rest, radix}); });
  x = x * getRootTable(f, type, rest, radix, n);
  x = transform(f, regroup(x, radix, {batch * radix, rest}), rest);
  return regroup(x, rest, {batch, n});
}

static ComplexTerm transformByOp(Formula &f, ComplexTerm x, int64_t) {
  return buildFFT(f, x, {-1}, /*isInverse=*/false);
}

/// A row is read as a matrix that is nearly square, whose columns and then rows
/// are transformed. So even one signal fills the lanes of a routine.
static ComplexTerm transformByShorter(Formula &f, ComplexTerm x, int64_t n) {
  if (!isSmooth(n, kMaxRoutineRadix))
    return transformByChirp(f, x, n, getChirpLength(n), transformByOp);
  auto rows = static_cast<int64_t>(std::sqrt(n));
  while (n % rows != 0)
    --rows;
  Shape shape = x.re.shape();
  x = x.map([&](Term part) { return part.reshapeLast(1, {rows, n / rows}); });
  x = buildFFT(f, x, {1}, /*isInverse=*/false) *
      getRootTable(f, x.re.getElementType(), rows, n / rows, n);
  return transformByOp(f, x, n / rows).map([&](Term part) {
    return part.transposed().reshape(shape);
  });
}

static LogicalResult decomposeFFT(FFTOp op, Formula &f,
                                  DecompositionLimits limits,
                                  Method *transform) {
  ComplexTerm x{f(op.getReal()), f(op.getImag())};
  Shape shape = x.re.shape();
  int64_t n = shape.back().getStatic();
  if (n <= 1)
    return f.define({x.re, x.im});
  if (failed(checkMemory(f, limits, {2, n}, f.getF64Type(), "its roots")))
    return failure();

  // Swapping the parts before and after gives the inverse, but for its scale.
  if (op.getInverse())
    std::swap(x.re, x.im);
  Index batch = product(ArrayRef(shape).drop_back());
  x = x.map([&](Term part) { return part.reshape({batch, n}); });
  x = transform(f, x, n).map([&](Term part) { return part.reshape(shape); });
  auto scale = static_cast<double>(n);
  return op.getInverse() ? f.define({x.im / scale, x.re / scale})
                         : f.define({x.re, x.im});
}

static LogicalResult decomposeRFFT(RFFTOp op, Formula &f) {
  Term x = f(op.getInput());
  ComplexTerm z = buildFFT(f, {x, f.zeros(x.shape(), x.getElementType())}, {-1},
                           /*isInverse=*/false);
  int64_t count = op.getResultReal().getType().getShape().back();
  return f.define({z.re.narrow(-1, 0, count), z.im.narrow(-1, 0, count)});
}

/// The second half of a real signal's spectrum is the first, conjugated.
static LogicalResult decomposeIRFFT(IRFFTOp op, Formula &f) {
  Term k = f.range(op.getLength()), opposite = f.number(op.getLength()) - k;
  ComplexTerm z = ComplexTerm{f(op.getReal()), f(op.getImag())}.map(
      [&](Term part) { return part.gather(min(k, opposite), -1); });
  z.im = where(equal(k, 0) | equal(k, opposite), 0,
               where(opposite < k, -z.im, z.im));
  return f.define(buildFFT(f, z, {-1}, /*isInverse=*/true).re);
}

void rlx::populateFourierDecompositions(RewritePatternSet &patterns,
                                        DecompositionLimits limits) {
  addFormula(patterns, "fft-to-matmuls", decomposeFFT, limits, &transform);
  addFormula(patterns, "irfft-to-fft", decomposeIRFFT);
  addFormula(patterns, "rfft-to-fft", decomposeRFFT);
}

void rlx::populateBackEndTransforms(RewritePatternSet &patterns,
                                    DecompositionLimits limits) {
  addDecomposition(
      patterns, FFTOp::getOperationName(), "fft-to-shorter",
      [limits](Operation *op, PatternRewriter &rewriter) {
        Formula f(rewriter, op);
        if (succeeded(defineIfEmpty(op, f)))
          return success();
        return decomposeFFT(cast<FFTOp>(op), f, limits, transformByShorter);
      },
      /*benefit=*/2);
}
