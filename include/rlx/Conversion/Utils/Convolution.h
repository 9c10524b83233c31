#ifndef RLX_CONVERSION_UTILS_CONVOLUTION_H
#define RLX_CONVERSION_UTILS_CONVOLUTION_H

#include "rlx/Conversion/Utils/Windows.h"

namespace mlir::rlx {

/// Builds a convolution of any rank, and its gradients. The window's padding is
/// static, and its sizes are the weights'.
class Convolution {
public:
  Convolution(Formula &f, Window window, int64_t groups)
      : f(f), window(std::move(window)), groups(groups) {}
  Convolution(Formula &f, ConvOp op);

  /// One `rlx.conv`.
  Term apply(Term x, Term w) const;
  /// Whether `applyByPhases` takes these weights.
  bool hasPhases(Term w) const;
  /// For a window with interior padding, and no stride there. Each phase of the
  /// result meets only some of the taps, and is a convolution of its own. So no
  /// inserted zero is multiplied.
  Term applyByPhases(Term x, Term w) const;
  /// The same as `apply`, from a planar one. A missing axis gets the extent 1.
  /// The windows of an extra axis go to the batch, and its taps to the
  /// channels.
  Term applyPlanar(Term x, Term w) const;

  // The gradients are built in that way too. They need the last two axes to be
  // padded alike at both ends.

  /// `extents` are the input's spatial ones.
  Term differentiateInput(Term dy, Term w, ArrayRef<Index> extents) const;
  /// `shape` is that of the weights, whose last two extents are static.
  Term differentiateWeights(Term x, Term dy, ArrayRef<Index> shape) const;

private:
  template <typename OpT, typename... Operands>
  Term build(const Operands &...operands) const;

  Term applyPhase(Term x, Term w, int64_t axis, int64_t phase,
                  int64_t gain) const;

  // These go one step towards two spatial axes.
  Convolution getNext() const;
  Term stepInput(Term x) const;
  Shape stepWeights(ArrayRef<Index> shape) const;
  Term stepResult(Term y) const;

  Formula &f;
  Window window;
  int64_t groups;
  /// The element type of the result, if it is not that of the operands.
  Type accumulator;
};

} // namespace mlir::rlx

#endif // RLX_CONVERSION_UTILS_CONVOLUTION_H
