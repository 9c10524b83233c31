#ifndef RLX_DIALECT_RLX_UTILS_FUNCTIONS_H
#define RLX_DIALECT_RLX_UTILS_FUNCTIONS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::rlx {

/// The function called `function`, or if that is empty `main` or the only
/// public one.
FailureOr<func::FuncOp> chooseFunction(ModuleOp module, StringRef function);

/// What a parameter file may call an argument.
struct ArgumentName {
  /// `arg3` if it was given none.
  std::string name;
  /// `arg3` too, unless something else has that name.
  std::string alias;
};

SmallVector<ArgumentName> nameArguments(func::FuncOp function);

/// Writes the names that arguments have only by their locations into
/// `rlx.name`, since printed IR has no locations.
void recordArgumentNames(ModuleOp module);

/// The values of a function that are the same in every call.
class WeightValues {
public:
  /// `names` are those of the arguments that are weights.
  WeightValues(func::FuncOp function, ArrayRef<std::string> names);

  bool contains(Value value) const { return values.contains(value); }
  bool contains(Operation *op) const {
    return op->getNumResults() != 0 && contains(op->getResult(0));
  }

private:
  DenseSet<Value> values;
};

/// The target whose region `function` is; null if it is none.
StringAttr getRegionTarget(func::FuncOp function);

/// Makes each state a plain argument, for a pass that changes the results.
void forgetStates(func::FuncOp function);

} // namespace mlir::rlx

#endif // RLX_DIALECT_RLX_UTILS_FUNCTIONS_H
