#ifndef RLX_INTERPRETER_INTERPRETER_H
#define RLX_INTERPRETER_INTERPRETER_H

// The reference semantics of rlx ops: each straight from its formula, computed
// in f64 and rounded once. Nothing here is shared with the decompositions or
// the code generator, which it is there to check.

#include "rlx/Dialect/RLX/IR/RLX.h"
#include "rlx/Interpreter/Array.h"

namespace mlir::rlx {

class Evaluation;

/// Holds the values of one run, and computes more of them.
class Interpreter final : public KnownValues {
public:
  using Rule = std::function<void(Operation *, Evaluation &)>;
  using Rules = DenseMap<TypeID, Rule>;

  Interpreter();

  /// An `index`, or an integer outside a tensor, is an array of rank 0.
  void set(Value value, Array array) { values[value] = std::move(array); }
  const Array &get(Value value) const { return values.find(value)->second; }

  bool has(Value value) const { return values.contains(value); }
  /// Drops the values of the results of `op`, and of its regions' arguments.
  void forget(Operation *op);

  /// Computes the results of `op`, whose operands must have values. A failure
  /// is reported as a diagnostic.
  LogicalResult execute(Operation *op);
  /// Executes all of `block` but its terminator. Unless it `keepsValues`, only
  /// the terminator's operands have theirs afterwards.
  LogicalResult execute(Block &block, bool keepsValues);

  ArrayRef<int64_t> getShape(Value tensor) const override {
    return get(tensor).getShape();
  }
  int64_t getIndex(Value scalar) const override;

  /// Computes the results of an opaque op, which have the given shapes.
  std::function<FailureOr<SmallVector<Array, 1>>(
      CustomOp, ArrayRef<Array> inputs, ArrayRef<SmallVector<int64_t>> shapes)>
      callKernel;
  /// If it returns true, the run fails with no diagnostic.
  std::function<bool()> isInterrupted = [] { return false; };
  /// A `while` without a cap fails when it has run this often.
  int64_t maxUncappedTrips = std::numeric_limits<int64_t>::max();

private:
  LogicalResult executeArith(Operation *op);
  LogicalResult executeAssert(AssertOp op) const;

  Rules rules;
  DenseMap<Value, Array> values;
};

} // namespace mlir::rlx

#endif // RLX_INTERPRETER_INTERPRETER_H
