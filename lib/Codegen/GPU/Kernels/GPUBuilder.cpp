#include "GPUBuilder.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;
using namespace mlir::rlx;

/// Both vendors number it so.
static constexpr unsigned kSharedAddressSpace = 3;

static int64_t getDivisor(Value value, int64_t limit) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return std::gcd(*constant % limit, limit);
  Operation *op = value.getDefiningOp();
  if (limit == 1 || !op)
    return 1;
  if (isa<arith::MulIOp>(op)) {
    int64_t right = getDivisor(op->getOperand(1), limit);
    return right * getDivisor(op->getOperand(0), limit / right);
  }
  if (isa<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp,
          arith::RemUIOp>(op))
    return getDivisor(op->getOperand(0), getDivisor(op->getOperand(1), limit));
  return 1;
}

int64_t rlx::getKnownDivisor(Index index, int64_t limit) {
  return index.isStatic() ? std::gcd(index.getStatic(), limit)
                          : getDivisor(index.getDynamic(), limit);
}

std::unique_ptr<MatrixUnit> GPUBuilder::getMatrixUnit(Type type,
                                                      Type sumType) const {
  return type != sumType ? target.getMatrixUnit(type)
                         : MatrixUnit::getScalar(type, target.warpSize);
}

/// Chips have an instruction for it, or else LLVM needs no library.
Value GPUBuilder::roundToBF16(Value floats, int64_t lanes) {
  Type type = getBF16Type();
  Value rounded = LLVM::FPTruncOp::create(
      *this, lanes == 1 ? type : VectorType::get(lanes, type), floats);
  return LLVM::BitcastOp::create(*this, getVectorType(type, lanes), rounded);
}

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

void GPUBuilder::launch(Index blocks, function_ref<void(Index)> body) {
  if (blocks.is(0))
    return;
  Value count = blocks.materialize(*this);
  auto op = exec::ParallelOp::create(*this, count, count, blockThreads);
  InsertionGuard guard(*this);
  Block *block = createBlock(
      &op.getRegion(), {},
      {getIndexType(), getType<LLVM::LLVMPointerType>(kSharedAddressSpace)},
      {getLoc(), getLoc()});
  scratch = block->getArgument(1);
  thread = wrap(gpu::ThreadIdOp::create(*this, gpu::Dimension::x,
                                        getIndexAttr(blockThreads)));
  sharedTop = sharedBytes = 0;
  body(wrap(block->getArgument(0)));
  setInsertionPoint(op);
  op.getScratchBytesMutable().set(Index(sharedBytes).materialize(*this));
}

void GPUBuilder::launchThreads(Index count, function_ref<void(Index)> body) {
  launch(ceilDiv(count, blockThreads), [&](Index block) {
    Index item = block * blockThreads + thread;
    ifLess(item, count, [&] { body(item); });
  });
}

//===----------------------------------------------------------------------===//
// Working together
//===----------------------------------------------------------------------===//

void GPUBuilder::barrier() { gpu::BarrierOp::create(*this); }

View GPUBuilder::allocateShared(Type elementType, ArrayRef<int64_t> sizes,
                                int64_t pitch) {
  Shape padded(sizes);
  padded.back() = max(padded.back(), pitch);
  View view = View::dense(nullptr, elementType, padded);
  view.sizes = Shape(sizes);
  view.scratchOffset = sharedTop;
  sharedTop += llvm::alignTo(product(padded).getStatic() *
                                 exec::getElementSize(elementType),
                             kAccessBytes);
  sharedBytes = std::max(sharedBytes, sharedTop);
  return view;
}

/// A shuffle moves 32 bits.
Value GPUBuilder::exchange(Value value, int64_t mask) {
  Type type = value.getType();
  unsigned width = type.getIntOrFloatBitWidth();
  int64_t words = llvm::divideCeil(width, 32);
  auto bitcast = [&](Value x, Type to) {
    return createOrFold<LLVM::BitcastOp>(to, x);
  };
  Value bits = bitcast(value, getIntegerType(width));
  if (width < 32)
    bits = arith::ExtUIOp::create(*this, getI32Type(), bits);
  bits = bitcast(bits, getVectorType(getI32Type(), words));
  bits = pack(words, [&](int64_t i) {
    Value word = words == 1 ? bits : vector::ExtractOp::create(*this, bits, i);
    return gpu::ShuffleOp::create(*this, word, mask, target.warpSize,
                                  gpu::ShuffleMode::XOR)
        .getShuffleResult();
  });
  if (width < 32)
    bits = arith::TruncIOp::create(*this, getIntegerType(width), bits);
  return bitcast(bits, type);
}

GPUBuilder::Values
GPUBuilder::reduceOverTeam(ValueRange given, int64_t size, int64_t stride,
                           function_ref<Value(Value, Value)> combine) {
  int64_t warp = target.warpSize, span = size * stride;
  Values values(given);
  for (int64_t mask = stride; mask < std::min(span, warp); mask *= 2)
    for (Value &value : values)
      value = combine(value, exchange(value, mask));
  if (span <= warp || size == 1)
    return values;

  // Each warp now has a value for each of so many teams.
  int64_t distinct = std::min(stride, warp), spacing = std::max(stride, warp);
  View parts =
      allocateShared(values.front().getType(),
                     {std::ssize(values), blockThreads / warp * distinct});
  auto getSlot = [&](Index member) {
    return member / warp * distinct + member % distinct;
  };
  ifLess(thread % warp, distinct, [&] {
    for (auto [i, value] : llvm::enumerate(values))
      store(value, parts.at({i, getSlot(thread)}));
  });
  barrier();
  Index first = getSlot(thread / span * span + thread % stride);
  for (auto [i, value] : llvm::enumerate(values)) {
    value = load(parts.at({i, first}));
    for (int64_t member = spacing; member < span; member += spacing)
      value = combine(value, load(parts.at({i, first + getSlot(member)})));
  }
  barrier();
  freeShared(parts);
  return values;
}

GPUBuilder::Values GPUBuilder::unpack(Value run) {
  auto type = dyn_cast<VectorType>(run.getType());
  if (!type)
    return {run};
  return llvm::map_to_vector(llvm::seq(type.getNumElements()),
                             [&](int64_t i) -> Value {
                               return vector::ExtractOp::create(*this, run, i);
                             });
}

Value GPUBuilder::addLanes(Value run) {
  Values lanes = unpack(run);
  for (Value lane : llvm::drop_begin(lanes))
    lanes.front() = add(lanes.front(), lane);
  return lanes.front();
}

Value GPUBuilder::multiplyAdd(Value x, Value y, Value sum) {
  if (getElementTypeOrSelf(sum).isInteger())
    return add(sum, arith::MulIOp::create(*this, x, y));
  return LLVM::FMAOp::create(*this, x, y, sum);
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Value GPUBuilder::isLess(Index a, Index b) {
  Value lhs = a.materialize(*this), rhs = b.materialize(*this);
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, lhs, rhs);
}

Value GPUBuilder::pack(int64_t count, function_ref<Value(int64_t)> getElement) {
  Values elements = llvm::map_to_vector(llvm::seq(count), getElement);
  if (count == 1)
    return elements[0];
  return vector::FromElementsOp::create(
      *this, getVectorType(elements[0].getType(), count), elements);
}

/// A misaligned access is a fault. LLVM splits one that may be.
static unsigned getAlignment(const View &view, int64_t lanes) {
  int64_t size = exec::getElementSize(view.elementType);
  return size *
         getKnownDivisor(view.offset, std::min(lanes, kAccessBytes / size));
}

Value GPUBuilder::load(const View &view, Index stride, Lanes lanes) {
  if (lanes.count > 1 && stride.is(0))
    return broadcast(load(view), lanes.count);
  if (lanes.count > 1 && !stride.is(1))
    return pack(lanes.count,
                [&](int64_t i) { return load(view.advancedBy(stride * i)); });
  return fromStorage(
      LLVM::LoadOp::create(*this, getStorageType(view.elementType, lanes.count),
                           getAddress(view), getAlignment(view, lanes.count)),
      view.elementType);
}

void GPUBuilder::store(Value value, const View &view, Index stride,
                       Lanes lanes) {
  if (lanes.count > 1 && !stride.is(1)) {
    for (int64_t i : llvm::seq(lanes.count))
      store(vector::ExtractOp::create(*this, value, i),
            view.advancedBy(stride * i));
    return;
  }
  value = toStorage(value);
  LLVM::StoreOp::create(*this, value, getAddress(view),
                        getAlignment(view, lanes.count));
}

Value GPUBuilder::gather(const View &view, Value offsets, Lanes lanes) {
  return pack(lanes.count, [&](int64_t i) {
    return load(
        view.advancedBy(wrap(vector::ExtractOp::create(*this, offsets, i))));
  });
}
