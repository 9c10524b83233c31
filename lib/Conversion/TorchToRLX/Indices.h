#ifndef RLX_LIB_CONVERSION_TORCHTORLX_INDICES_H
#define RLX_LIB_CONVERSION_TORCHTORLX_INDICES_H

// What reading and writing by indices have in common.

#include "Rules.h"

namespace mlir::rlx::aten {

/// For `gather` and `scatter`: where each of `index` is in the flattened `x`.
/// Nothing if their ranks differ.
Term getFlatOffsets(Call &b, Term x, int64_t axis, Term index);

/// The positions at which the vector `mask` holds, in order.
Term findTrue(Call &b, Term mask);

/// NumPy's indexing by a list of tensors, as indexing of one axis.
class Selection {
public:
  /// Nothing if the list does not suit `x`.
  static std::optional<Selection> get(Call &b, Term x,
                                      ArrayRef<std::optional<Term>> indices);

  /// Undoes what made `merged` of `x`.
  Term restore(Term y) const;

  /// `x`, with its indexed axes as `axis`.
  Term merged;
  int64_t axis = 0;
  Term offsets;

private:
  Shape gathered;
  Ints order;
};

} // namespace mlir::rlx::aten

#endif // RLX_LIB_CONVERSION_TORCHTORLX_INDICES_H
