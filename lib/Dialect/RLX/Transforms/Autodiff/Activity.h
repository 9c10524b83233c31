#ifndef RLX_LIB_DIALECT_RLX_TRANSFORMS_AUTODIFF_ACTIVITY_H
#define RLX_LIB_DIALECT_RLX_TRANSFORMS_AUTODIFF_ACTIVITY_H

#include "rlx/Dialect/RLX/IR/RLX.h"

namespace mlir::rlx {

/// Which values depend smoothly on the inputs. Integers do not, unless they
/// hold the bits of floats that do: no gradient may be lost on that way
/// unnoticed.
class Activity {
public:
  bool isVaried(Value value) const { return varied.contains(value); }
  void mark(Value value) { varied.insert(value); }
  /// Marks the results of `op`, whose operands have been seen.
  void visit(Operation *op);
  /// Call it before `op` is erased.
  void forget(Operation *op);

private:
  void visit(Block &block);
  void visitLoop(Operation *loop, Block &body, ValueRange arguments);

  DenseSet<Value> varied;
};

} // namespace mlir::rlx

#endif // RLX_LIB_DIALECT_RLX_TRANSFORMS_AUTODIFF_ACTIVITY_H
