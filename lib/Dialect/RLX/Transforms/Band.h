#ifndef RLX_LIB_DIALECT_RLX_TRANSFORMS_BAND_H
#define RLX_LIB_DIALECT_RLX_TRANSFORMS_BAND_H

#include "RaisePatterns.h"

namespace mlir::rlx {

/// The booleans that are true where `lowest <= column - row <= highest`.
struct Band {
  /// The band that `mask` is, if it is computed from iotas. `axes` are its rows
  /// and its columns, and it must not depend on the others.
  /// If there is an `origin`, the rows count from that scalar on, and the
  /// caller knows that they stay among the columns.
  static std::optional<Band> match(Value mask, ArrayRef<int64_t> axes,
                                   Value origin = nullptr);
  /// Likewise for a bias that is 0 in the band, and drops all else.
  static std::optional<Band> matchBias(Value bias, ArrayRef<int64_t> axes,
                                       Value origin);

  /// A key with a score of at most this weighs nothing beside any other.
  static constexpr double kDropped = -1e30;

  int64_t lowest = -kMaxElements, highest = kMaxElements;
};

} // namespace mlir::rlx

#endif // RLX_LIB_DIALECT_RLX_TRANSFORMS_BAND_H
