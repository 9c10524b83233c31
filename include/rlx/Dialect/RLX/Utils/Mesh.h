#ifndef RLX_DIALECT_RLX_UTILS_MESH_H
#define RLX_DIALECT_RLX_UTILS_MESH_H

// What marks a program as one for several ranks.

#include "rlx/Dialect/RLX/IR/RLX.h"

namespace mlir::rlx {

inline bool isCollective(Operation *op) {
  return isa<AllGatherOp, AllReduceOp, AllToAllOp, BroadcastOp, PermuteOp,
             RankOp, ReduceScatterOp>(op);
}

/// Whether `op` is what is left of a collective once that has been lowered.
inline bool isRuntimeCall(Operation *op) {
  auto custom = dyn_cast<CustomOp>(op);
  return custom && !custom.getLowering() &&
         custom.getName().starts_with("rlx.");
}

/// A function's `rlx.stage_id` or plain `stage_id`; null if it has neither.
inline StringAttr getStageId(Operation *function) {
  auto id = function->getAttrOfType<StringAttr>(
      RLXDialect::StageIdAttrHelper::getNameStr());
  return id ? id : function->getAttrOfType<StringAttr>("stage_id");
}

} // namespace mlir::rlx

#endif // RLX_DIALECT_RLX_UTILS_MESH_H
