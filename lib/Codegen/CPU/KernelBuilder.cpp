// The control flow, vectors and memory accesses of KernelBuilder.

#include "KernelBuilder.h"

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

Values KernelBuilder::forEachVector(
    Index begin, Index length, int64_t lanes, ValueRange initial,
    function_ref<Values(Index, Lanes, ValueRange)> body) {
  Index rest = length % lanes, full = length - rest;
  Values carried =
      loop(0, full, lanes, initial, [&](Index done, ValueRange values) {
        return body(begin + done, Lanes{lanes}, values);
      });
  return ifLess(
      0, rest, TypeRange(initial),
      [&] { return body(begin + full, getFirstLanes(rest, lanes), carried); },
      [&] { return carried; });
}

void KernelBuilder::forEachVector(Index begin, Index length, int64_t lanes,
                                  function_ref<void(Index, Lanes)> body) {
  forEachVector(begin, length, lanes, {},
                [&](Index index, Lanes active, ValueRange) {
                  body(index, active);
                  return Values();
                });
}

void KernelBuilder::parallelFor(Index count, Index cycles, Index scratchBytes,
                                function_ref<void(Index)> body) {
  // A few times what it takes to hand a task to another core.
  constexpr int64_t minTaskCycles = 4096;
  Index itemsPerTask = ceilDiv(minTaskCycles, max(cycles, 1));
  Index numTasks = ceilDiv(count, itemsPerTask);
  if (numTasks.getStaticOr(2) <= 1 && scratchBytes.is(0))
    return loop(0, count, 1, body);

  // In a hot loop of small kernels, even a call of the runtime would show.
  constexpr int64_t maxStackBytes = 4096;
  if (numTasks.getStaticOr(2) <= 1 &&
      scratchBytes.getStaticOr(maxStackBytes + 1) <= maxStackBytes) {
    OpBuilder atEntry = OpBuilder::atBlockBegin(&function.front());
    Value size = arith::ConstantIntOp::create(atEntry, getLoc(),
                                              scratchBytes.getStatic(), 64);
    scratch = LLVM::AllocaOp::create(atEntry, getLoc(),
                                     getType<LLVM::LLVMPointerType>(),
                                     getI8Type(), size, target.cacheLineBytes);
    loop(0, count, 1, body);
    scratch = nullptr;
    return;
  }

  Value tasks = numTasks.materialize(*this);
  auto op =
      exec::ParallelOp::create(*this, tasks, scratchBytes.materialize(*this));
  InsertionGuard guard(*this);
  Block *block = createBlock(&op.getRegion(), {},
                             {getIndexType(), getType<LLVM::LLVMPointerType>()},
                             {getLoc(), getLoc()});
  scratch = block->getArgument(1);
  Index first = wrap(block->getArgument(0)) * itemsPerTask;
  if (itemsPerTask.is(1))
    body(first);
  else
    loop(first, min(first + itemsPerTask, count), 1, body);
  scratch = nullptr;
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

Value KernelBuilder::cloneForLanes(Operation *op, ValueRange operands,
                                   int64_t lanes) {
  Type type = op->getResult(0).getType();
  Type bits = getVectorType(getI32Type(), lanes);
  auto splat = [&](int32_t value) {
    return broadcast(arith::ConstantOp::create(*this, getI32IntegerAttr(value)),
                     lanes);
  };
  if (FloatAttr value; type.isBF16() && matchPattern(op, m_Constant(&value)))
    return arith::ConstantOp::create(
        *this, getIntegerAttr(getI16Type(), value.getValue().bitcastToAPInt()));

  // bf16 is the upper half of f32, which is all that it is converted with.
  if (isa<arith::ExtFOp>(op) && op->getOperand(0).getType().isBF16()) {
    Value wide = arith::ExtUIOp::create(*this, bits, operands[0]);
    wide = arith::ShLIOp::create(*this, wide, splat(16));
    return arith::BitcastOp::create(*this, getVectorType(type, lanes), wide);
  }
  if (isa<arith::TruncFOp>(op) && type.isBF16()) {
    Value x = operands[0], wide = arith::BitcastOp::create(*this, bits, x);
    Value kept = arith::ShRUIOp::create(*this, wide, splat(16));
    Value isOdd = arith::AndIOp::create(*this, kept, splat(1));
    wide = add(add(wide, isOdd), splat(0x7fff));
    Value isNaN = arith::CmpFOp::create(*this, arith::CmpFPredicate::UNO, x, x);
    wide = arith::SelectOp::create(*this, isNaN, splat(0x7fc00000), wide);
    wide = arith::ShRUIOp::create(*this, wide, splat(16));
    return arith::TruncIOp::create(*this, getVectorType(type, lanes), wide);
  }

  Operation *copy = clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(getVectorType(type, lanes));
  return copy->getResult(0);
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

Lanes KernelBuilder::getFirstLanes(Index active, int64_t count) {
  if (active.getStaticOr(0) >= count)
    return {count};
  Value steps = arith::ConstantOp::create(
      *this, getI32VectorAttr(llvm::to_vector(llvm::seq<int32_t>(count))));
  Value limit =
      createOrFold<arith::IndexCastOp>(getI32Type(), active.materialize(*this));
  return {count, createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, steps,
                                             broadcast(limit, count))};
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

// A mapped weight may be at any address.
static constexpr unsigned kAlignment = 1;

/// A vector of `i1` would be packed into bits.
static Type getMemoryType(Type elementType) {
  return elementType.isInteger(1)
             ? IntegerType::get(elementType.getContext(), 8)
             : elementType;
}

static Type withElements(Type type, Type elementType) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(elementType) : elementType;
}

Value KernelBuilder::advance(Value pointer, Type elementType, Value offsets) {
  offsets = createOrFold<arith::IndexCastOp>(
      withElements(offsets.getType(), getI64Type()), offsets);
  return LLVM::GEPOp::create(
      *this, withElements(offsets.getType(), pointer.getType()),
      getVectorType(getMemoryType(elementType), 1), pointer, offsets);
}

Value KernelBuilder::getAddress(const View &view) {
  Value base = view.base ? view.base
                         : advance(scratch, getI8Type(),
                                   view.scratchOffset.materialize(*this));
  return view.offset.is(0)
             ? base
             : advance(base, view.elementType, view.offset.materialize(*this));
}

Value KernelBuilder::getMask(Lanes lanes) {
  return lanes.mask
             ? lanes.mask
             : broadcast(arith::ConstantOp::create(*this, getBoolAttr(true)),
                         lanes.count);
}

Value KernelBuilder::fromStorage(Value value, Type elementType) {
  if (!elementType.isInteger(1))
    return value;
  Value zero = arith::ConstantOp::create(*this, getZeroAttr(value.getType()));
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::ne, value, zero);
}

Value KernelBuilder::gather(const View &view, Value offsets, Lanes lanes) {
  Type type = getVectorType(getMemoryType(view.elementType), lanes.count);
  Value addresses = advance(getAddress(view), view.elementType, offsets);
  Value zero = arith::ConstantOp::create(*this, getZeroAttr(type));
  return fromStorage(LLVM::masked_gather::create(*this, type, addresses,
                                                 getMask(lanes), zero,
                                                 kAlignment),
                     view.elementType);
}

namespace {

/// Lanes a small stride apart, as part of a run of contiguous elements. A
/// masked access of the run and a shuffle are much faster than a gather or
/// scatter.
struct Run {
  static std::optional<Run> get(Index stride, int64_t lanes) {
    constexpr int64_t maxStride = 4;
    int64_t step = stride.getStaticOr(0);
    if (lanes == 1 || step == 0 || step == 1 || std::abs(step) > maxStride)
      return std::nullopt;
    Run run;
    run.start = step < 0 ? step * (lanes - 1) : 0;
    run.laneOfElement.assign(lanes * std::abs(step), lanes);
    for (int64_t lane : llvm::seq(lanes))
      run.laneOfElement[run.elementOfLane.emplace_back(lane * step -
                                                       run.start)] = lane;
    return run;
  }

  /// Puts each lane of `vector` at its element, with zeros in between.
  Value spread(KernelBuilder &b, Value vector) const {
    Value zero = arith::ConstantOp::create(b, b.getZeroAttr(vector.getType()));
    return vector::ShuffleOp::create(b, vector, zero, laneOfElement);
  }
  Lanes getLanes(KernelBuilder &b, Value mask) const {
    return {std::ssize(laneOfElement), spread(b, mask)};
  }

  /// Where the run starts, from the first lane.
  int64_t start = 0;
  SmallVector<int64_t> elementOfLane, laneOfElement;
};

} // namespace

Value KernelBuilder::load(const View &view, Index stride, Lanes lanes) {
  if (lanes.count > 1 && stride.is(0))
    return broadcast(load(view), lanes.count);
  if (std::optional<Run> run = Run::get(stride, lanes.count)) {
    Value all = load(view.advancedBy(run->start), 1,
                     run->getLanes(*this, getMask(lanes)));
    return vector::ShuffleOp::create(*this, all, all, run->elementOfLane);
  }
  if (lanes.count > 1 && !stride.is(1))
    return gather(view, getRamp(0, stride, lanes.count), lanes);

  Type type = getVectorType(getMemoryType(view.elementType), lanes.count);
  Value address = getAddress(view);
  if (!lanes.mask)
    return fromStorage(LLVM::LoadOp::create(*this, type, address, kAlignment),
                       view.elementType);
  Value zero = arith::ConstantOp::create(*this, getZeroAttr(type));
  return fromStorage(LLVM::MaskedLoadOp::create(*this, type, address,
                                                lanes.mask, zero, kAlignment),
                     view.elementType);
}

void KernelBuilder::store(Value value, const View &view, Index stride,
                          Lanes lanes) {
  if (std::optional<Run> run = Run::get(stride, lanes.count)) {
    Value all = run->spread(*this, value);
    return store(all, view.advancedBy(run->start), 1,
                 run->getLanes(*this, getMask(lanes)));
  }
  if (view.elementType.isInteger(1))
    value = arith::ExtUIOp::create(
        *this, withElements(value.getType(), getI8Type()), value);
  Value address = getAddress(view);
  if (lanes.count > 1 && !stride.is(1)) {
    Value addresses =
        advance(address, view.elementType, getRamp(0, stride, lanes.count));
    LLVM::masked_scatter::create(*this, value, addresses, getMask(lanes),
                                 kAlignment);
  } else if (lanes.mask) {
    LLVM::MaskedStoreOp::create(*this, value, address, lanes.mask, kAlignment);
  } else {
    LLVM::StoreOp::create(*this, value, address, kAlignment);
  }
}

void KernelBuilder::freeVectorRegisters() {
  StringRef prefix = target.architecture == "x86_64" ? "xmm" : "v";
  auto clobbers =
      llvm::map_to_vector(llvm::seq(target.numVectorRegisters), [&](int64_t i) {
        return ("~{" + prefix + Twine(i) + "}").str();
      });
  LLVM::InlineAsmOp::create(*this, TypeRange(), ValueRange(), "",
                            llvm::join(clobbers, ","),
                            /*has_side_effects=*/true, /*is_align_stack=*/false,
                            LLVM::TailCallKind::None, nullptr, nullptr);
}

void KernelBuilder::prefetch(const View &view, Index bytesAhead, bool isWrite) {
  Value address =
      advance(getAddress(view), getI8Type(), bytesAhead.materialize(*this));
  LLVM::Prefetch::create(*this, address, isWrite, /*hint=*/2, /*cache=*/1);
}
