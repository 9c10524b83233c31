#include "rlx/Conversion/Utils/Fourier.h"

#include <numbers>

using namespace mlir;
using namespace mlir::rlx;

std::complex<double> rlx::getRootOfUnity(int64_t k, int64_t n) {
  int64_t quarters = 4 * (k % n);
  double angle = std::numbers::pi / 2 * static_cast<double>(quarters % n) /
                 static_cast<double>(n);
  double c = std::cos(angle), s = -std::sin(angle);
  for (int64_t turn = 0; turn < quarters / n; ++turn)
    s = -std::exchange(c, s);
  return {c, s};
}

bool rlx::isSmooth(int64_t n, int64_t largest) {
  for (int64_t factor = 2; factor <= largest; ++factor)
    while (n > 1 && n % factor == 0)
      n /= factor;
  return n == 1;
}

int64_t rlx::getChirpLength(int64_t n) {
  // A step of radix 4 does the most for what it reads.
  int64_t m = llvm::alignTo(2 * n - 1, 64);
  while (!isSmooth(m, 5))
    m += 64;
  return m;
}

bool rlx::isDirectTransform(ArrayRef<int64_t> batch, int64_t n) {
  constexpr int64_t maxLength = 8192, maxLoneLength = 1024, fewSignals = 4;
  bool isLone = product(Shape(batch)).getStaticOr(fewSignals) < fewSignals;
  return n > 1 && n <= (isLone ? maxLoneLength : maxLength) &&
         isSmooth(n, kMaxRoutineRadix);
}

static ComplexTerm moveAxis(ComplexTerm z, int64_t from, int64_t to) {
  return z.map([&](Term part) { return part.moveAxis(from, to); });
}

static ComplexTerm getResults(Formula &f, Operation *op) {
  return {f.term(op->getResult(0)), f.term(op->getResult(1))};
}

ComplexTerm rlx::buildFFT(Formula &f, ComplexTerm z, ArrayRef<int64_t> axes,
                          bool isInverse) {
  for (int64_t axis : axes) {
    z = moveAxis(z, axis, -1);
    z = getResults(f, FFTOp::create(f, z.re, z.im, isInverse));
    z = moveAxis(z, -1, axis);
  }
  return z;
}

ComplexTerm rlx::buildRFFT(Formula &f, Term x, ArrayRef<int64_t> axes) {
  ComplexTerm z =
      getResults(f, RFFTOp::create(f, Value(x.moveAxis(axes.back(), -1))));
  return buildFFT(f, moveAxis(z, -1, axes.back()), axes.drop_back(),
                  /*isInverse=*/false);
}

Term rlx::buildIRFFT(Formula &f, ComplexTerm z, ArrayRef<int64_t> axes,
                     int64_t length) {
  z = moveAxis(buildFFT(f, z, axes.drop_back(), /*isInverse=*/true),
               axes.back(), -1);
  return f.term(IRFFTOp::create(f, z.re, z.im, length))
      .moveAxis(-1, axes.back());
}
