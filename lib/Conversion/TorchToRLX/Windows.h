#ifndef RLX_LIB_CONVERSION_TORCHTORLX_WINDOWS_H
#define RLX_LIB_CONVERSION_TORCHTORLX_WINDOWS_H

// The geometry of convolutions and pools.

#include "Rules.h"

namespace mlir::rlx::aten {

struct WindowAxis {
  Index getSpan() const { return (size - 1) * dilation + 1; }
  /// How many windows there are. With `roundsUp` the last may pass the end, if
  /// it starts before the padding there.
  Index count(Index extent, bool roundsUp = false) const;
  /// `[tap, window]`. A position in the padding lies outside the axis.
  Term getPositions(Call &b, Index count) const;

  Index size = 1;
  int64_t stride = 1, padding = 0, dilation = 1;
};
using Window = SmallVector<WindowAxis, 3>;

/// A list has one entry for each of `rank` axes, or one for all. Empty strides
/// are the sizes. Fails, and gives a plain window, for any other numbers.
Window getWindow(Call &b, size_t rank, ArrayRef<Index> sizes,
                 ArrayRef<int64_t> strides, ArrayRef<int64_t> paddings,
                 ArrayRef<int64_t> dilations);

/// Puts the axes of `positions` in the place of `axis`, with 0 for a position
/// outside it.
Term takeInside(Call &b, Term x, Term positions, int64_t axis);
/// The transpose of that: sums them into an axis of `extent`.
Term spreadInside(Term x, Term positions, int64_t axis, Index extent);

} // namespace mlir::rlx::aten

#endif // RLX_LIB_CONVERSION_TORCHTORLX_WINDOWS_H
