#include "CPUBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = KernelBuilder::Values;

// A mapped weight may be at any address.
static constexpr unsigned kAlignment = 1;

int64_t CPUBuilder::getNativeLanes(const KernelNest &nest) {
  ArrayRef<View> accesses = nest.getAccesses();
  int64_t lanes = target.getLanes(getF32Type());
  // What is the same in all lanes, like the index of a gathered row, is no
  // reason to use fewer.
  for (const View &access : accesses)
    if (access.elementType.isF64() || &access == &accesses.back())
      lanes = std::min(lanes, target.getLanes(access.elementType));
  return lanes;
}

/// A math function is one long chain of dependent steps, and a core cannot see
/// far enough ahead to overlap several of them by itself.
int64_t CPUBuilder::getInterleaving(KernelNest &nest) const {
  bool hasChain = llvm::any_of(
      *nest.op.getBody(), llvm::IsaPred<math::ErfOp, math::ErfcOp, math::ExpOp,
                                        math::LogOp, math::TanhOp>);
  // Narrowing two registers into one costs no more than narrowing one.
  bool narrows = nest.getAccesses().back().elementType.isBF16();
  return hasChain ? 4 : narrows ? 2 : 1;
}

Values
CPUBuilder::forEachVector(Index begin, Index length, int64_t lanes,
                          ValueRange initial,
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

void CPUBuilder::forEachVector(Index begin, Index length, int64_t lanes,
                               function_ref<void(Index, Lanes)> body) {
  forEachVector(begin, length, lanes, {},
                [&](Index index, Lanes active, ValueRange) {
                  body(index, active);
                  return Values();
                });
}

void CPUBuilder::parallelFor(Index count, Index cycles, Index scratchBytes,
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
    scratch = allocateOnStack(scratchBytes.getStatic());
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

Value CPUBuilder::allocateOnStack(int64_t bytes) {
  OpBuilder atEntry = OpBuilder::atBlockBegin(&function.front());
  Value size = arith::ConstantIntOp::create(atEntry, getLoc(), bytes, 64);
  return LLVM::AllocaOp::create(atEntry, getLoc(),
                                getType<LLVM::LLVMPointerType>(), getI8Type(),
                                size, target.cacheLineBytes);
}

Lanes CPUBuilder::getFirstLanes(Index active, int64_t count) {
  if (active.getStaticOr(0) >= count)
    return {count};
  Value steps = arith::ConstantOp::create(
      *this, getI32VectorAttr(llvm::to_vector(llvm::seq<int32_t>(count))));
  Value limit =
      createOrFold<arith::IndexCastOp>(getI32Type(), active.materialize(*this));
  return {count, createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, steps,
                                             broadcast(limit, count))};
}

Value CPUBuilder::getMask(Lanes lanes) {
  return lanes.mask
             ? lanes.mask
             : broadcast(arith::ConstantOp::create(*this, getBoolAttr(true)),
                         lanes.count);
}

Value CPUBuilder::gather(const View &view, Value offsets, Lanes lanes) {
  Type type = getStorageType(view.elementType, lanes.count);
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
  Value spread(CPUBuilder &b, Value vector) const {
    Value zero = arith::ConstantOp::create(b, b.getZeroAttr(vector.getType()));
    return vector::ShuffleOp::create(b, vector, zero, laneOfElement);
  }
  Lanes getLanes(CPUBuilder &b, Value mask) const {
    return {std::ssize(laneOfElement), spread(b, mask)};
  }

  /// Where the run starts, from the first lane.
  int64_t start = 0;
  SmallVector<int64_t> elementOfLane, laneOfElement;
};

} // namespace

Value CPUBuilder::load(const View &view, Index stride, Lanes lanes) {
  if (lanes.count > 1 && stride.is(0))
    return broadcast(load(view), lanes.count);
  if (std::optional<Run> run = Run::get(stride, lanes.count)) {
    Value all = load(view.advancedBy(run->start), 1,
                     run->getLanes(*this, getMask(lanes)));
    return vector::ShuffleOp::create(*this, all, all, run->elementOfLane);
  }
  if (lanes.count > 1 && !stride.is(1))
    return gather(view, getRamp(0, stride, lanes.count), lanes);

  Type type = getStorageType(view.elementType, lanes.count);
  Value address = getAddress(view);
  if (!lanes.mask)
    return fromStorage(LLVM::LoadOp::create(*this, type, address, kAlignment),
                       view.elementType);
  Value zero = arith::ConstantOp::create(*this, getZeroAttr(type));
  return fromStorage(LLVM::MaskedLoadOp::create(*this, type, address,
                                                lanes.mask, zero, kAlignment),
                     view.elementType);
}

void CPUBuilder::store(Value value, const View &view, Index stride,
                       Lanes lanes) {
  if (std::optional<Run> run = Run::get(stride, lanes.count)) {
    Value all = run->spread(*this, value);
    return store(all, view.advancedBy(run->start), 1,
                 run->getLanes(*this, getMask(lanes)));
  }
  value = toStorage(value);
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

/// Each round halves the lanes that a sum has, and so puts two vectors into
/// one. The first rounds have the most vectors, and stay within 128 bits, which
/// is the cheaper kind of shuffle.
Value CPUBuilder::addLanes(ArrayRef<Value> vectors) {
  int64_t group = std::ssize(vectors),
          lanes = cast<VectorType>(vectors.front().getType()).getNumElements();
  auto shuffle = [&](Value x, Value y, int64_t count,
                     function_ref<int64_t(int64_t)> source) -> Value {
    return vector::ShuffleOp::create(
        *this, x, y, llvm::map_to_vector(llvm::seq(count), source));
  };
  Values row(vectors);
  // After a round, bit `distance` of a lane tells which of the pair it is from.
  for (int64_t distance = 1; distance < group; distance *= 2) {
    for (size_t i : llvm::seq(row.size() / 2)) {
      auto half = [&](int64_t bit) {
        return shuffle(row[2 * i], row[2 * i + 1], lanes, [&](int64_t lane) {
          return (lane & distance ? lanes : 0) + (lane ^ bit);
        });
      };
      row[i] = add(half(0), half(distance));
    }
    row.truncate(row.size() / 2);
  }
  Value total = row.front();
  for (int64_t count = lanes / 2; count >= group; count /= 2)
    total = add(shuffle(total, total, count, [](int64_t lane) { return lane; }),
                shuffle(total, total, count,
                        [&](int64_t lane) { return lane + count; }));
  return total;
}

View CPUBuilder::viewAsWords(const View &narrow, Type wordType) {
  View words =
      View::dense(getAddress(narrow), wordType ? wordType : getI32Type(), {});
  int64_t count = exec::getElementSize(words.elementType) /
                  exec::getElementSize(narrow.elementType);
  for (Index stride : narrow.strides)
    words.strides.push_back(stride.is(1) ? 1 : stride / count);
  return words;
}

Value CPUBuilder::spreadLane(Value vector, int64_t lane, unsigned bits) {
  Type element = getElementTypeOrSelf(vector);
  int64_t perLane = bits / element.getIntOrFloatBitWidth();
  auto sources =
      llvm::map_to_vector(llvm::seq(target.getLanes(element)), [&](int64_t i) {
        return lane * perLane + i % perLane;
      });
  return vector::ShuffleOp::create(*this, vector, vector, sources);
}

void CPUBuilder::freeVectorRegisters() {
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

void CPUBuilder::prefetch(const View &view, Index bytesAhead, bool isWrite) {
  Value address =
      advance(getAddress(view), getI8Type(), bytesAhead.materialize(*this));
  LLVM::Prefetch::create(*this, address, isWrite, /*hint=*/2, /*cache=*/1);
}
