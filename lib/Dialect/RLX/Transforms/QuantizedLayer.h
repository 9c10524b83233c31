#ifndef RLX_LIB_DIALECT_RLX_TRANSFORMS_QUANTIZEDLAYER_H
#define RLX_LIB_DIALECT_RLX_TRANSFORMS_QUANTIZEDLAYER_H

// How one layer is computed in integers.

#include "Layer.h"

#include "rlx/Dialect/RLX/Utils/Functions.h"

namespace mlir::rlx {

struct LayerFormat {
  /// Weights that can have four bits get those.
  bool prefersNibbles;
  /// Those of eight bits get a `paired_axis`.
  bool inPairs;
  /// Some layer quantizes each pixel of the input. One with a stride then picks
  /// from those codes, and makes none of its own.
  bool hasPixelCodes;
};

/// A product of an input and a weight.
std::optional<Layer> findLayer(Operation *op, const WeightValues &known);
bool quantizesEachPixel(const Layer &layer);
/// With few channels, making the codes takes longer than the products save.
bool isWorthwhile(const Layer &layer);
/// What the layer's op gives, but in `f32` and by way of codes.
Term quantizeLayer(Formula &f, const Layer &layer, LayerFormat format);

} // namespace mlir::rlx

#endif // RLX_LIB_DIALECT_RLX_TRANSFORMS_QUANTIZEDLAYER_H
