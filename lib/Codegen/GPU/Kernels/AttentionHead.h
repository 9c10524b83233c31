#ifndef RLX_LIB_CODEGEN_GPU_KERNELS_ATTENTIONHEAD_H
#define RLX_LIB_CODEGEN_GPU_KERNELS_ATTENTIONHEAD_H

// The rules of attention that all of the GPU's attention kernels follow.

#include "GPUBuilder.h"

namespace mlir::rlx {

/// One head of an attention, and its rules, however the work is divided.
class AttentionHead {
public:
  /// `operands` are those of all batches and heads.
  AttentionHead(GPUBuilder &b, exec::AttentionOp op, ArrayRef<View> operands,
                Index batch, Index head);

protected:
  Value constant(double value);
  Value select(Value condition, Value x, Value y);
  Value multiply(Value x, Value y);
  /// A NaN in `x` is passed over, and comes through `weigh`.
  Value getHigher(Value top, Value x);
  Value weigh(Value score, Value shift);
  /// From `f32` to the type of the operands.
  Value narrow(Value x, int64_t lanes);

  /// Whether a dropped key weighs nothing beside one that is kept.
  bool dropsWholly();
  /// The tiles of `tileKeys` keys that matter to `count` queries.
  std::pair<Index, Index> findKeyTiles(Index firstQuery, int64_t count,
                                       int64_t tileKeys);
  /// Scales and caps a product of a query and a key.
  Value getScore(Value product);
  /// A key past the last is dropped too.
  Value applyMask(Value score, Index query, Index key);
  /// What is subtracted from the scores of a query whose highest is `top`.
  Value getShift(Value top);
  /// What a query's sums are multiplied by, if its weights add up to `total`.
  Value getNormalizer(Value total);

  /// Stores the results of a query for `lanes` channels from `channel` on.
  void storeResult(Value results, Index query, Index channel, int64_t lanes);

  GPUBuilder &b;
  exec::AttentionOp op;
  View q, k, v, result;
  std::optional<View> mask;
  Index numQueries, numKeys;

private:
  Value equals(Value x, double y);

  Index batch, head;
};

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_GPU_KERNELS_ATTENTIONHEAD_H
