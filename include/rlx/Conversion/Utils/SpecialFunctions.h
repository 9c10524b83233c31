#ifndef RLX_CONVERSION_UTILS_SPECIALFUNCTIONS_H
#define RLX_CONVERSION_UTILS_SPECIALFUNCTIONS_H

// The functions that front ends have, and rlx has no op for.

#include "rlx/Dialect/RLX/Utils/Formula.h"

namespace mlir::rlx {

inline Term isWhole(Term x) { return equal(x, floor(x)); }

/// The logarithm of the magnitude of the gamma function.
Term logGamma(Term x);
/// NaN at its poles.
Term digamma(Term x);
Term polygamma(Term n, Term x);
/// Hurwitz's. It loses its digits as `q` goes below 0.
Term zeta(Term s, Term q);
Term inverseErf(Term x);
/// The modified Bessel function of the first kind and of `order` 0 or 1, times
/// `exp(-abs(x))`.
Term scaledBesselI(int order, Term x);
Term nextAfter(Formula &b, Term x, Term y);

} // namespace mlir::rlx

#endif // RLX_CONVERSION_UTILS_SPECIALFUNCTIONS_H
