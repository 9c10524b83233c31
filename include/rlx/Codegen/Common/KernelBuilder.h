#ifndef RLX_CODEGEN_COMMON_KERNELBUILDER_H
#define RLX_CODEGEN_COMMON_KERNELBUILDER_H

// What every back end builds a kernel with: where its tensors are in memory,
// loops, and scalar ops on any number of lanes.

#include "rlx/Codegen/Common/Kernel.h"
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

/// Builds the loops and memory accesses of one kernel. A back end says how
/// memory is accessed, and how the work is divided.
class KernelBuilder : public ImplicitLocOpBuilder {
public:
  using Values = SmallVector<Value>;

  /// Starts a function that does what the kernel on tensors `source` describes,
  /// and finds where in memory each of its tensors is.
  explicit KernelBuilder(func::FuncOp source);
  KernelBuilder(const KernelBuilder &) = delete;
  KernelBuilder &operator=(const KernelBuilder &) = delete;
  /// Drops the function, unless that has replaced the source.
  virtual ~KernelBuilder();

  const Kernel &getKernel() const { return kernel; }

  /// Emits the function's body, and puts the function in the source's place.
  LogicalResult replaceSource(function_ref<LogicalResult()> emitBody);
  /// Emits the body of a kernel of `rlx_exec.external`.
  void callExternal();
  /// For a back end with a device: memory there for this function's launches.
  /// It may be asked for once.
  Value allocateOnDevice(Index bytes);

  /// Where a tensor of the source is. One that is computed and used within the
  /// kernel is in scratch memory, at a place that the generator has to choose.
  View &getView(Value tensor) { return views.find(tensor)->second; }
  /// The operands of `op`, each with the axes batch, head, position and
  /// channel.
  SmallVector<View, 0> getViews(exec::AttentionOp op);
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
  /// The position that `index` counts to in a row-major grid.
  Shape delinearize(Index index, ArrayRef<Index> sizes);

  // Vectors and memory. An inactive lane is never accessed, and reads as zero.

  /// bf16 is kept as its bits: LLVM would call a library just to move it.
  Type getVectorType(Type elementType, int64_t lanes);
  Value getZero(Type elementType, int64_t lanes);
  /// The scalar op `op`, on `operands` with so many lanes.
  Value cloneForLanes(Operation *op, ValueRange operands, int64_t lanes);
  /// Likewise, what a block of scalar ops yields.
  Value evaluate(Block &block, ValueRange arguments, int64_t lanes);
  /// Converts `value` as a contraction's body converts `argument` to a factor.
  Value applyCasts(BlockArgument argument, Value value, int64_t lanes);
  /// Floats of `type` as `f32`.
  Value widen(Value floats, Type type);
  Value broadcast(Value scalar, int64_t lanes);
  /// Adds integers or floats.
  Value add(Value x, Value y);
  /// `first, first + stride, ...`, as a vector of `index`.
  Value getRamp(Index first, Index stride, int64_t lanes);

  /// Accesses the view's first element and those `stride` apart from it. With a
  /// static stride of 0 that element is read whatever the mask.
  virtual Value load(const View &view, Index stride = 1, Lanes lanes = {}) = 0;
  virtual void store(Value value, const View &view, Index stride = 1,
                     Lanes lanes = {}) = 0;
  Value loadWide(const View &view, Index stride = 1, Lanes lanes = {}) {
    return widen(load(view, stride, lanes), view.elementType);
  }
  /// Loads the elements at a vector of `offsets` from the view's first.
  virtual Value gather(const View &view, Value offsets, Lanes lanes) = 0;

protected:
  /// The bits of the nearest `bf16` to each `f32`.
  virtual Value roundToBF16(Value floats, int64_t lanes);

  Value advance(Value pointer, Type elementType, Value offsets);
  Value getAddress(const View &view);
  /// An `i1` is stored as a byte: a vector of them would be packed into bits.
  Type getStorageType(Type elementType, int64_t lanes);
  Value fromStorage(Value value, Type elementType);
  Value toStorage(Value value);

  func::FuncOp function;
  /// The memory of the views that have no base.
  Value scratch;

private:
  void bindArguments();
  void describe(Operation &op);
  Shape getMixed(ArrayRef<OpFoldResult> indices);
  View slice(const View &view, OffsetSizeAndStrideOpInterface op,
             const llvm::SmallBitVector &dropped);

  Kernel kernel;
  DenseMap<Value, View> views;
  IRMapping scalars;
};

} // namespace mlir::rlx

#endif // RLX_CODEGEN_COMMON_KERNELBUILDER_H
