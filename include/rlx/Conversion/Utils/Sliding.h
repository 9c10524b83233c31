#ifndef RLX_CONVERSION_UTILS_SLIDING_H
#define RLX_CONVERSION_UTILS_SLIDING_H

// Goes through windows without unfolding them, so that their size costs no
// memory. The operands are padded already, and the windows' sizes are static.

#include "rlx/Conversion/Utils/Windows.h"

namespace mlir::rlx {

/// Takes two lists of tensors of one shape, and gives a third.
using Join = function_ref<Terms(ArrayRef<Term> before, ArrayRef<Term> next)>;

/// Reduces each window along `axis` by an associative `join`, which need not
/// commute. Windows of twice the size are made from those before, so the work
/// grows with the logarithm of the size.
Terms slide(Formula &f, Terms xs, int64_t axis, const WindowAxis &along,
            Join join);

/// Joins the taps of each window one by one, in row-major order. `window` has
/// an entry for each axis.
Terms foldTaps(Formula &f, ArrayRef<Term> xs, const Window &window, Join join);

} // namespace mlir::rlx

#endif // RLX_CONVERSION_UTILS_SLIDING_H
