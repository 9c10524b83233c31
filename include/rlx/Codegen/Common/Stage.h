#ifndef RLX_CODEGEN_COMMON_STAGE_H
#define RLX_CODEGEN_COMMON_STAGE_H

#include "rlx/Codegen/Common/KernelBuilder.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::rlx {

/// One `linalg.generic` of a kernel, as loops over memory.
class Stage {
public:
  Stage(KernelBuilder &b, linalg::GenericOp op);

  /// Where the loops are, and which of them the lanes run along.
  struct Point {
    Shape position;
    /// Ignored for a single lane.
    unsigned vectorLoop = 0;
    Lanes lanes;
  };

  /// What the results start from, at `point`.
  SmallVector<Value> getInitialValues(const Point &point);
  /// Runs the body on all lanes. `running` are the results so far. A value in
  /// `given` stands for the input that it is the tensor of.
  SmallVector<Value> evaluate(const Point &point, ValueRange running,
                              std::pair<Value, Value> given = {});
  void storeResults(const Point &point, ValueRange results);

  /// The inputs and then the results, each with one stride per loop.
  ArrayRef<View> getAccesses() const { return accesses; }
  bool isReduction(unsigned loop) const { return reductions[loop]; }
  /// Whether the body is made only of ops that have a vector form.
  bool isVectorizable();
  /// About how many instructions one run of the body takes.
  int64_t getCost();
  /// The op that adds an element to the result, if elements may be regrouped.
  Operation *findCombiner();

  /// Merges loops that are contiguous in every access, which leaves the outer
  /// one with size 1. The loops in `fixed` are left alone.
  void mergeLoops(ArrayRef<int64_t> fixed);

  linalg::GenericOp op;
  Shape loopSizes;

private:
  View getAccess(Value tensor, AffineMap map);

  KernelBuilder &b;
  SmallVector<View, 0> accesses;
  llvm::SmallBitVector reductions;
};

/// The stages of the kernel of a contraction.
struct ContractionStages {
  ContractionStages(KernelBuilder &b, const Contraction &contraction);

  /// Where the result goes, with a stride for each loop of the contraction.
  View getResultAccess();

  /// Applies the epilogue to the sums that are along the columns from
  /// `position`, in the contraction's loops, and stores the result.
  void finish(const Shape &position, Lanes lanes, Value sums);

  Contraction c;
  Stage stage;
  std::optional<Stage> epilogue;
};

} // namespace mlir::rlx

#endif // RLX_CODEGEN_COMMON_STAGE_H
