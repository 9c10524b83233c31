#ifndef RLX_SUPPORT_INLINER_H
#define RLX_SUPPORT_INLINER_H

#include "mlir/Transforms/InliningUtils.h"

namespace mlir::rlx {

/// For a dialect all of whose ops may be inlined anywhere.
struct PermissiveInliner final : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

} // namespace mlir::rlx

#endif // RLX_SUPPORT_INLINER_H
