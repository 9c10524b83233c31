#ifndef RLX_CONVERSION_UTILS_FOURIER_H
#define RLX_CONVERSION_UTILS_FOURIER_H

// Fourier transforms over any axes, from the rlx ops, which take the last. The
// extents of those axes are static, and an inverse divides by their product.

#include "rlx/Dialect/RLX/Utils/ComplexTerm.h"

#include <complex>

namespace mlir::rlx {

/// `exp(-2 pi i k / n)`, which is exact at the quarter turns.
std::complex<double> getRootOfUnity(int64_t k, int64_t n);
/// Whether `n` has no prime factor above `largest`.
bool isSmooth(int64_t n, int64_t largest);

/// The least length with small factors that Bluestein's method can take for
/// `n`.
int64_t getChirpLength(int64_t n);

/// The largest prime that a back end's routine has a step for.
constexpr int64_t kMaxRoutineRadix = 61;
/// Whether such a routine should take a `batch` of signals of length `n` whole.
/// It has one in each lane, and keeps those in the cache.
bool isDirectTransform(ArrayRef<int64_t> batch, int64_t n);

ComplexTerm buildFFT(Formula &f, ComplexTerm z, ArrayRef<int64_t> axes,
                     bool isInverse);

/// The last of `axes` keeps only the first half of its frequencies.
ComplexTerm buildRFFT(Formula &f, Term x, ArrayRef<int64_t> axes);

/// The inverse of that, to a signal whose last axis of `axes` has `length`.
Term buildIRFFT(Formula &f, ComplexTerm z, ArrayRef<int64_t> axes,
                int64_t length);

} // namespace mlir::rlx

#endif // RLX_CONVERSION_UTILS_FOURIER_H
