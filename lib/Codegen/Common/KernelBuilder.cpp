// The control flow, vectors and memory accesses of KernelBuilder.

#include "rlx/Codegen/Common/KernelBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = KernelBuilder::Values;

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

Values KernelBuilder::loop(Index begin, Index end, int64_t step,
                           ValueRange initial,
                           function_ref<Values(Index, ValueRange)> body) {
  if (begin.isStatic() && end.isStatic() &&
      end.getStatic() <= begin.getStatic() + step)
    return end.getStatic() > begin.getStatic() ? body(begin, initial)
                                               : Values(initial);
  Value lower = begin.materialize(*this), upper = end.materialize(*this);
  auto op = scf::ForOp::create(
      *this, lower, upper, Index(step).materialize(*this), initial,
      [&](OpBuilder &nested, Location, Value index, ValueRange carried) {
        InsertionGuard guard(*this);
        setInsertionPointToEnd(nested.getInsertionBlock());
        scf::YieldOp::create(*this, body(wrap(index), carried));
      });
  return op.getResults();
}

void KernelBuilder::loop(Index begin, Index end, int64_t step,
                         function_ref<void(Index)> body) {
  loop(begin, end, step, {}, [&](Index index, ValueRange) {
    body(index);
    return Values();
  });
}

Values KernelBuilder::ifLess(Index a, Index b, TypeRange types,
                             function_ref<Values()> then,
                             function_ref<Values()> otherwise) {
  if (a.isStatic() && b.isStatic())
    return a.getStatic() < b.getStatic() ? then() : otherwise();
  Value lhs = a.materialize(*this), rhs = b.materialize(*this);
  Value isLess =
      arith::CmpIOp::create(*this, arith::CmpIPredicate::slt, lhs, rhs);
  auto op = scf::IfOp::create(*this, types, isLess, /*addThenBlock=*/true,
                              /*addElseBlock=*/true);
  InsertionGuard guard(*this);
  for (auto [block, body] :
       {std::pair(op.thenBlock(), then), {op.elseBlock(), otherwise}}) {
    setInsertionPointToEnd(block);
    scf::YieldOp::create(*this, body());
  }
  return op.getResults();
}

void KernelBuilder::ifLess(Index a, Index b, function_ref<void()> then,
                           function_ref<void()> otherwise) {
  auto run = [](function_ref<void()> body) {
    return [=] {
      if (body)
        body();
      return Values();
    };
  };
  ifLess(a, b, TypeRange(), run(then), run(otherwise));
}

Shape KernelBuilder::delinearize(Index index, ArrayRef<Index> sizes) {
  Shape position(sizes.size(), 0);
  for (size_t axis = sizes.size(); axis-- > 0;) {
    // Code for an empty grid never runs, but must not divide by a static 0.
    if (sizes[axis].is(1) || sizes[axis].is(0))
      continue;
    if (llvm::all_of(sizes.take_front(axis),
                     [](Index size) { return size.is(1); })) {
      position[axis] = index;
      break;
    }
    position[axis] = index % sizes[axis];
    index = index / sizes[axis];
  }
  return position;
}

//===----------------------------------------------------------------------===//
// Vectors
//===----------------------------------------------------------------------===//

Type KernelBuilder::getVectorType(Type elementType, int64_t lanes) {
  if (elementType.isBF16())
    elementType = getI16Type();
  return lanes == 1 ? elementType : VectorType::get(lanes, elementType);
}

Value KernelBuilder::broadcast(Value scalar, int64_t lanes) {
  if (lanes == 1 || isa<VectorType>(scalar.getType()))
    return scalar;
  return createOrFold<vector::BroadcastOp>(
      getVectorType(scalar.getType(), lanes), scalar);
}

Value KernelBuilder::getZero(Type elementType, int64_t lanes) {
  return arith::ConstantOp::create(
      *this, getZeroAttr(getVectorType(elementType, lanes)));
}

static Value getWords(KernelBuilder &b, int32_t value, int64_t lanes) {
  return b.broadcast(arith::ConstantOp::create(b, b.getI32IntegerAttr(value)),
                     lanes);
}

Value KernelBuilder::roundToBF16(Value x, int64_t lanes) {
  auto splat = [&](int32_t value) { return getWords(*this, value, lanes); };
  Value wide =
      arith::BitcastOp::create(*this, getVectorType(getI32Type(), lanes), x);
  Value kept = arith::ShRUIOp::create(*this, wide, splat(16));
  Value isOdd = arith::AndIOp::create(*this, kept, splat(1));
  wide = add(add(wide, isOdd), splat(0x7fff));
  Value isNaN = arith::CmpFOp::create(*this, arith::CmpFPredicate::UNO, x, x);
  wide = arith::SelectOp::create(*this, isNaN, splat(0x7fc00000), wide);
  wide = arith::ShRUIOp::create(*this, wide, splat(16));
  return arith::TruncIOp::create(*this, getVectorType(getI16Type(), lanes),
                                 wide);
}

Value KernelBuilder::widen(Value floats, Type type) {
  auto vector = dyn_cast<VectorType>(floats.getType());
  int64_t lanes = vector ? vector.getNumElements() : 1;
  Type wide = getVectorType(getF32Type(), lanes);
  if (!type.isBF16())
    return type.isF32() ? floats : arith::ExtFOp::create(*this, wide, floats);
  // bf16 is the upper half of f32, which is all that it is converted with.
  Value bits =
      arith::ExtUIOp::create(*this, getVectorType(getI32Type(), lanes), floats);
  bits = arith::ShLIOp::create(*this, bits, getWords(*this, 16, lanes));
  return arith::BitcastOp::create(*this, wide, bits);
}

Value KernelBuilder::cloneForLanes(Operation *op, ValueRange operands,
                                   int64_t lanes) {
  Type type = op->getResult(0).getType();
  if (FloatAttr value; type.isBF16() && matchPattern(op, m_Constant(&value)))
    return arith::ConstantOp::create(
        *this, getIntegerAttr(getI16Type(), value.getValue().bitcastToAPInt()));

  if (isa<arith::ExtFOp>(op) && op->getOperand(0).getType().isBF16())
    return widen(operands[0], getBF16Type());
  if (isa<arith::TruncFOp>(op) && type.isBF16())
    return roundToBF16(operands[0], lanes);

  Operation *copy = clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(getVectorType(type, lanes));
  return copy->getResult(0);
}

Value KernelBuilder::evaluate(Block &block, ValueRange arguments,
                              int64_t lanes) {
  IRMapping values;
  values.map(block.getArguments(), arguments);
  for (Operation &step : block.without_terminator()) {
    auto operands = llvm::map_to_vector(
        step.getOperands(), [&](Value x) { return values.lookup(x); });
    values.map(step.getResult(0), cloneForLanes(&step, operands, lanes));
  }
  return values.lookup(block.getTerminator()->getOperand(0));
}

Value KernelBuilder::applyCasts(BlockArgument argument, Value value,
                                int64_t lanes) {
  Value scalar = argument;
  while (auto cast = dyn_cast<CastOpInterface>(*scalar.user_begin())) {
    value = cloneForLanes(cast, value, lanes);
    scalar = cast->getResult(0);
  }
  return value;
}

Value KernelBuilder::add(Value x, Value y) {
  if (getElementTypeOrSelf(x).isInteger())
    return arith::AddIOp::create(*this, x, y);
  return arith::AddFOp::create(*this, x, y);
}

Value KernelBuilder::getRamp(Index first, Index stride, int64_t lanes) {
  Value steps = arith::ConstantOp::create(
      *this, getIndexVectorAttr(llvm::to_vector(llvm::seq(lanes))));
  steps = createOrFold<arith::MulIOp>(
      steps, broadcast(stride.materialize(*this), lanes));
  return createOrFold<arith::AddIOp>(
      steps, broadcast(first.materialize(*this), lanes));
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Type KernelBuilder::getStorageType(Type elementType, int64_t lanes) {
  return getVectorType(elementType.isInteger(1) ? getI8Type() : elementType,
                       lanes);
}

static Type withElements(Type type, Type elementType) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(elementType) : elementType;
}

Value KernelBuilder::advance(Value pointer, Type elementType, Value offsets) {
  offsets = createOrFold<arith::IndexCastOp>(
      withElements(offsets.getType(), getI64Type()), offsets);
  return LLVM::GEPOp::create(*this,
                             withElements(offsets.getType(), pointer.getType()),
                             getStorageType(elementType, 1), pointer, offsets);
}

Value KernelBuilder::getAddress(const View &view) {
  Value base = view.base ? view.base
                         : advance(scratch, getI8Type(),
                                   view.scratchOffset.materialize(*this));
  return view.offset.is(0)
             ? base
             : advance(base, view.elementType, view.offset.materialize(*this));
}

Value KernelBuilder::fromStorage(Value value, Type elementType) {
  if (!elementType.isInteger(1))
    return value;
  Value zero = arith::ConstantOp::create(*this, getZeroAttr(value.getType()));
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::ne, value, zero);
}

Value KernelBuilder::toStorage(Value value) {
  if (!getElementTypeOrSelf(value).isInteger(1))
    return value;
  return arith::ExtUIOp::create(
      *this, withElements(value.getType(), getI8Type()), value);
}
