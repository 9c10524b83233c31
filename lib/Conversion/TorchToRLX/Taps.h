#ifndef RLX_LIB_CONVERSION_TORCHTORLX_TAPS_H
#define RLX_LIB_CONVERSION_TORCHTORLX_TAPS_H

// What resizing an image and sampling it on a grid have in common.

#include "Rules.h"

namespace mlir::rlx::aten {

enum class Mode { Nearest, NearestExact, Linear, Cubic };

/// A position that is read, and its weight, which is absent if it is 1.
struct Tap {
  Term position, weight;
};
using Taps = SmallVector<Tap, 4>;

/// The parameter of PyTorch's cubic kernel, but for antialiasing.
constexpr double kCubicSlope = -0.75;

// The cubic kernel at a distance of up to 1, and of 1 to 2.
inline Term getNearWeight(Term d, double a = kCubicSlope) {
  return ((a + 2) * d - (a + 3)) * d * d + 1;
}
inline Term getFarWeight(Term d, double a = kCubicSlope) {
  return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

/// The taps around `place`, which are floats and may lie outside the axis.
inline Taps interpolate(Mode mode, Term place) {
  Term low = floor(place), t = place - low;
  if (mode == Mode::Linear)
    return {{low, 1 - t}, {low + 1, t}};
  return {{low - 1, getFarWeight(t + 1)},
          {low, getNearWeight(t)},
          {low + 1, getNearWeight(1 - t)},
          {low + 2, getFarWeight(2 - t)}};
}

} // namespace mlir::rlx::aten

#endif // RLX_LIB_CONVERSION_TORCHTORLX_TAPS_H
