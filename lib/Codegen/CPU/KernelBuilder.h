#ifndef RLX_LIB_CODEGEN_CPU_KERNELBUILDER_H
#define RLX_LIB_CODEGEN_CPU_KERNELBUILDER_H

#include "rlx/Codegen/CPU/CPUTarget.h"
#include "rlx/Dialect/Exec/Exec.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

namespace mlir::rlx {

/// Strided elements in memory. Offsets and strides count elements.
struct View {
  /// Row-major elements at `base`.
  static View dense(Value base, Type elementType, ArrayRef<Index> sizes);
  /// The view from `position` on.
  View at(ArrayRef<Index> position) const;
  View advancedBy(Index elements) const;

  /// Null for the scratch memory of the current task, from `scratchOffset` on.
  Value base;
  Index scratchOffset;
  Type elementType;
  Index offset;
  Shape sizes, strides;
};

/// The lanes of one vector step. A single lane is a scalar, not a vector.
struct Lanes {
  int64_t count = 1;
  /// Which lanes are active; null if all are.
  Value mask;
};

/// Builds the loops and memory accesses of one CPU kernel.
class KernelBuilder : public ImplicitLocOpBuilder {
public:
  using Values = SmallVector<Value>;

  /// Starts a function that does what the kernel on tensors `source` describes,
  /// and finds where in memory each of its tensors is.
  KernelBuilder(func::FuncOp source, const CPUTarget &target);

  func::FuncOp getSource() const { return source; }
  const CPUTarget &getTarget() const { return target; }
  /// Completes the function, which is not yet in any module.
  func::FuncOp finish(Index flops, Index bytes);

  /// Where a tensor of the source is. One that is computed and used within the
  /// kernel is in scratch memory, at a place that the generator has to choose.
  View &getView(Value tensor) { return views.find(tensor)->second; }
  /// The counterpart of a scalar of the source.
  Value getScalar(Value scalar) const { return scalars.lookup(scalar); }
  Index wrap(Value index) { return {*this, index}; }

  // Control flow. What is static is decided here, and costs no branch.

  Values loop(Index begin, Index end, int64_t step, ValueRange initial,
              function_ref<Values(Index, ValueRange)> body);
  void loop(Index begin, Index end, int64_t step,
            function_ref<void(Index)> body);
  /// Runs one of two bodies, by whether `a < b`.
  Values ifLess(Index a, Index b, TypeRange types, function_ref<Values()> then,
                function_ref<Values()> otherwise);
  void ifLess(Index a, Index b, function_ref<void()> then,
              function_ref<void()> otherwise = nullptr);
  /// Covers `length` positions from `begin` with full vectors and a masked one.
  Values forEachVector(Index begin, Index length, int64_t lanes,
                       ValueRange initial,
                       function_ref<Values(Index, Lanes, ValueRange)> body);
  void forEachVector(Index begin, Index length, int64_t lanes,
                     function_ref<void(Index, Lanes)> body);
  /// Runs `count` independent items on the threads, so many to a task that it
  /// is worth starting. An item takes about `cycles`.
  void parallelFor(Index count, Index cycles, Index scratchBytes,
                   function_ref<void(Index)> body);
  /// The position that `index` counts to in a row-major grid.
  Shape delinearize(Index index, ArrayRef<Index> sizes);

  // Vectors and memory. An inactive lane is never accessed, and reads as zero.

  /// bf16 is kept as its bits: LLVM would call a library just to move it.
  Type getVectorType(Type elementType, int64_t lanes);
  Value getZero(Type elementType, int64_t lanes);
  /// The scalar op `op`, on `operands` with so many lanes.
  Value cloneForLanes(Operation *op, ValueRange operands, int64_t lanes);
  Value broadcast(Value scalar, int64_t lanes);
  /// Adds integers or floats.
  Value add(Value x, Value y);
  /// `first, first + stride, ...`, as a vector of `index`.
  Value getRamp(Index first, Index stride, int64_t lanes);
  /// The first `active` of `count` lanes.
  Lanes getFirstLanes(Index active, int64_t count);
  /// The mask of `lanes`, even if all are active.
  Value getMask(Lanes lanes);

  /// Accesses the view's first element and those `stride` apart from it. With a
  /// static stride of 0 that element is read whatever the mask.
  Value load(const View &view, Index stride = 1, Lanes lanes = {});
  void store(Value value, const View &view, Index stride = 1, Lanes lanes = {});
  /// Loads the elements at a vector of `offsets` from the view's first.
  Value gather(const View &view, Value offsets, Lanes lanes);
  /// Asks for a line in the second-level cache. It need not exist.
  void prefetch(const View &view, Index bytesAhead, bool isWrite = false);
  /// For before a loop that needs all of them. LLVM would hoist the constants
  /// of later code over it, and then spill the loop's sums in their place.
  void freeVectorRegisters();

private:
  void bindArguments();
  void describe(Operation &op);
  Shape getMixed(ArrayRef<OpFoldResult> indices);
  View slice(const View &view, OffsetSizeAndStrideOpInterface op,
             const llvm::SmallBitVector &dropped);
  Value advance(Value pointer, Type elementType, Value offsets);
  Value getAddress(const View &view);

  Value fromStorage(Value value, Type elementType);

  func::FuncOp source, function;
  const CPUTarget &target;
  DenseMap<Value, View> views;
  IRMapping scalars;
  Value scratch;
};

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_CPU_KERNELBUILDER_H
