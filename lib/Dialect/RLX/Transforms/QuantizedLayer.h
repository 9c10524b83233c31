#ifndef RLX_LIB_DIALECT_RLX_TRANSFORMS_QUANTIZEDLAYER_H
#define RLX_LIB_DIALECT_RLX_TRANSFORMS_QUANTIZEDLAYER_H

// How one layer is computed in integers.

#include "Layer.h"

#include "rlx/Dialect/RLX/Utils/Functions.h"

namespace mlir::rlx {

struct LayerFormat {
  /// The bits of the weights that can have a scale for each block, or 0 if none
  /// is to.
  int64_t blockBits;
  /// The others get a `paired_axis`.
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
/// The matrix whose rows are the output channels of a product, before any cast.
/// Null if the program has none.
Value findRows(const Layer &layer);
/// Whether the layer's weights get a scale for each block, if any do.
bool hasBlocks(const Layer &layer);
/// What `op` gives, by way of the codes of 8 bits in blocks that a layer makes
/// of the same table.
Term lookUpInCodes(Formula &f, GatherOp op);
/// What the layer's op gives, but in `f32` and by way of codes.
Term quantizeLayer(Formula &f, const Layer &layer, LayerFormat format);

} // namespace mlir::rlx

#endif // RLX_LIB_DIALECT_RLX_TRANSFORMS_QUANTIZEDLAYER_H
