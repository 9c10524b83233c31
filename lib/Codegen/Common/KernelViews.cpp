// How KernelBuilder finds the tensors of a kernel in memory.

#include "rlx/Codegen/Common/KernelBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rlx;

View View::dense(Value base, Type elementType, ArrayRef<Index> sizes) {
  return {base, 0, elementType, 0, Shape(sizes), getRowMajorStrides(sizes)};
}

View View::advancedBy(Index elements) const {
  View view = *this;
  view.offset = offset + elements;
  return view;
}

View View::at(ArrayRef<Index> position) const {
  View view = *this;
  for (auto [index, stride] : llvm::zip_equal(position, strides))
    view.offset = view.offset + index * stride;
  return view;
}

KernelBuilder::KernelBuilder(func::FuncOp source)
    : ImplicitLocOpBuilder(source.getLoc(), source.getContext()),
      kernel(source) {
  bindArguments();
  for (Operation &op : source.front())
    describe(op);
}

KernelBuilder::~KernelBuilder() {
  if (!function->getBlock())
    function.erase();
}

void KernelBuilder::bindArguments() {
  func::FuncOp source = kernel.function;
  function =
      func::FuncOp::create(*this, source.getName(), getFunctionType({}, {}));
  Block *block = function.addEntryBlock();
  setInsertionPointToStart(block);
  auto addArgument = [&](Type type) {
    return block->addArgument(type, getLoc());
  };
  auto pointer = getType<LLVM::LLVMPointerType>();
  addArgument(pointer);
  SmallVector<unsigned> inPlace;
  for (BlockArgument argument : source.getArguments()) {
    auto type = dyn_cast<RankedTensorType>(argument.getType());
    if (!type) {
      scalars.map(argument, addArgument(argument.getType()));
      continue;
    }
    BlockArgument base = addArgument(pointer);
    if (source.getArgAttr(argument.getArgNumber(), exec::kInPlaceAttr))
      inPlace.push_back(base.getArgNumber());
    Shape sizes(type.getShape());
    for (Index &size : sizes)
      if (!size.isStatic())
        size = wrap(addArgument(getIndexType()));
    views[argument] = View::dense(base, type.getElementType(), sizes);
  }
  function.setType(getFunctionType(block->getArgumentTypes(), {}));
  for (unsigned position : inPlace)
    function.setArgAttr(position, exec::kInPlaceAttr, getUnitAttr());
}

Shape KernelBuilder::getMixed(ArrayRef<OpFoldResult> indices) {
  return llvm::map_to_vector<4>(indices, [&](OpFoldResult index) {
    if (std::optional<int64_t> constant = getConstantIntValue(index))
      return Index(*constant);
    return wrap(getScalar(cast<Value>(index)));
  });
}

View KernelBuilder::slice(const View &view, OffsetSizeAndStrideOpInterface op,
                          const llvm::SmallBitVector &dropped) {
  View result = view.at(getMixed(op.getMixedOffsets()));
  result.sizes.clear();
  result.strides.clear();
  for (auto [axis, size, step] : llvm::enumerate(
           getMixed(op.getMixedSizes()), getMixed(op.getMixedStrides())))
    if (!dropped[axis]) {
      result.sizes.push_back(size);
      result.strides.push_back(view.strides[axis] * step);
    }
  return result;
}

void KernelBuilder::describe(Operation &op) {
  auto define = [&](View view) { views[op.getResult(0)] = std::move(view); };
  TypeSwitch<Operation *>(&op)
      .Case([&](arith::ConstantOp) {
        scalars.map(op.getResult(0), cloneForLanes(&op, {}, 1));
      })
      .Case([&](tensor::EmptyOp empty) {
        define(View::dense(nullptr, empty.getType().getElementType(),
                           getMixed(empty.getMixedSizes())));
      })
      .Case([&](tensor::CastOp cast) { define(getView(cast.getSource())); })
      .Case([&](tensor::ExtractSliceOp extract) {
        define(slice(getView(extract.getSource()), extract,
                     extract.getDroppedDims()));
      })
      .Case([&](tensor::ExpandShapeOp expand) {
        View view = getView(expand.getSrc());
        Shape outer = std::exchange(view.strides, {});
        view.sizes = getMixed(expand.getMixedOutputShape());
        for (auto [group, stride] :
             llvm::zip_equal(expand.getReassociationIndices(), outer))
          for (Index inner : getRowMajorStrides(pick(view.sizes, group)))
            view.strides.push_back(inner * stride);
        view.strides.resize(view.sizes.size(), 0);
        define(view);
      })
      .Case([&](tensor::InsertSliceOp insert) {
        // The piece is computed where it belongs.
        getView(insert.getSource()) =
            slice(getView(insert.getDest()), insert, insert.getDroppedDims());
      })
      .Case([&](DestinationStyleOpInterface computation) {
        for (OpResult result : op.getResults()) {
          View view = getView(computation.getTiedOpOperand(result)->get());
          views[result] = view;
        }
      });
}

SmallVector<View, 0> KernelBuilder::getViews(exec::AttentionOp op) {
  SmallVector<View, 0> operands;
  for (auto [index, tensor] : llvm::enumerate(op->getOperands())) {
    const View &stored = getView(tensor);
    View &view = operands.emplace_back(stored);
    view.sizes.clear();
    view.strides.clear();
    for (int64_t axis : op.getAxesOf(index)) {
      view.sizes.push_back(axis < 0 ? 1 : stored.sizes[axis]);
      view.strides.push_back(axis < 0 ? 0 : stored.strides[axis]);
    }
  }
  return operands;
}
