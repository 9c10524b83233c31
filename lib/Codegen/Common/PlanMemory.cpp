#include "Carries.h"
#include "Donation.h"

#include "rlx/Codegen/Common/Passes.h"
#include "rlx/Codegen/Common/Program.h"
#include "rlx/Runtime/ABI.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <map>

namespace mlir::rlx {
#define GEN_PASS_DEF_PLANMEMORYPASS
#include "rlx/Codegen/Common/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

static constexpr int64_t kAlignment = 64;

static void replaceAlloc(memref::AllocOp alloc, Value placed) {
  alloc.replaceAllUsesWith(placed);
  alloc.erase();
}

/// Has each result written to the memory that the runtime gives for it, unless
/// it is in a donated argument.
static void placeResults(func::FuncOp function) {
  Operation *terminator = function.front().getTerminator();
  SmallVector<int64_t> homes(terminator->getNumOperands(), -1);
  for (OpOperand &operand : terminator->getOpOperands()) {
    unsigned index = operand.getOperandNumber();
    ImplicitLocOpBuilder b(terminator->getLoc(), terminator);
    auto type = cast<MemRefType>(operand.get().getType());
    SmallVector<Value> sizes;
    for (unsigned axis : llvm::seq<unsigned>(type.getRank()))
      if (type.isDynamicDim(axis))
        sizes.push_back(memref::DimOp::create(b, operand.get(), axis));
    if (!sizes.empty())
      exec::ResultExtentsOp::create(b, index, sizes);

    SmallVector<Value, 2> storages = getStorages(operand.get());
    if (storages.size() == 1 && isDonated(storages.front())) {
      int64_t home = cast<BlockArgument>(storages.front()).getArgNumber();
      if (!llvm::is_contained(homes, home)) {
        homes[index] = home;
        continue;
      }
    }
    auto alloc = storages.front().getDefiningOp<memref::AllocOp>();
    if (!alloc || storages.size() > 1) {
      // It is an argument, an earlier result, or one of several buffers.
      memref::CopyOp::create(b, operand.get(),
                             exec::ResultOp::create(b, type, index, sizes));
      continue;
    }
    b.setInsertionPoint(alloc);
    replaceAlloc(alloc, exec::ResultOp::create(b, alloc.getType(), index,
                                               alloc.getDynamicSizes()));
  }
  terminator->setOperands({});
  if (llvm::any_of(homes, [](int64_t home) { return home >= 0; }))
    function->setAttr(exec::kResultHomesAttr,
                      Builder(function).getDenseI64ArrayAttr(homes));
}

namespace {

/// Hands out offsets, each from the smallest gap that is large enough.
class Arena {
public:
  int64_t allocate(int64_t size) {
    auto best = gaps.end();
    for (auto gap = gaps.begin(); gap != gaps.end(); ++gap)
      if (gap->second >= size &&
          (best == gaps.end() || gap->second < best->second))
        best = gap;
    if (best == gaps.end()) {
      // Grow the arena, from the start of a gap if it ends in one.
      if (gaps.empty() || gaps.rbegin()->first + gaps.rbegin()->second != end)
        gaps[end] = 0;
      best = std::prev(gaps.end());
      best->second = size;
      end = best->first + size;
    }
    auto [offset, available] = *best;
    gaps.erase(best);
    if (available > size)
      gaps[offset + size] = available - size;
    return offset;
  }

  void free(int64_t offset, int64_t size) {
    if (auto after = gaps.extract(offset + size))
      size += after.mapped();
    auto next = gaps.lower_bound(offset);
    if (next != gaps.begin() &&
        std::prev(next)->first + std::prev(next)->second == offset)
      std::prev(next)->second += size;
    else
      gaps[offset] = size;
  }

  int64_t size() const { return end; }

private:
  /// Sizes by offset.
  std::map<int64_t, int64_t> gaps;
  int64_t end = 0;
};

} // namespace

static int64_t getPaddedSize(Value buffer) {
  int64_t size = exec::getByteSize(cast<MemRefType>(buffer.getType()));
  return llvm::alignTo(std::max<int64_t>(size, 1), kAlignment);
}

/// For each op, the storage that it is the last to touch. A use inside control
/// flow counts for the whole of that, unless the storage is from there too.
static DenseMap<Operation *, SmallVector<Value>> findLastUses(Block &block) {
  DenseMap<Operation *, SmallVector<Value>> lastUses;
  DenseSet<Value> usedLater;
  visitBackwards(block, [&](Operation *op) {
    if (isa<ViewLikeOpInterface, memref::DimOp>(op))
      return;
    for (Value operand : op->getOperands()) {
      if (!isa<MemRefType>(operand.getType()))
        continue;
      for (Value storage : getStorages(operand)) {
        if (!usedLater.insert(storage).second)
          continue;
        Operation *home = storage.getParentBlock()->getParentOp(), *user = op;
        while (!user->getParentOp()->isAncestor(home))
          user = user->getParentOp();
        lastUses[user].push_back(storage);
      }
    }
  });
  return lastUses;
}

/// On the stack, the scalars of a loop are known to be apart from all else.
static void placeOnStack(func::FuncOp function) {
  constexpr int64_t maxBuffers = 512;
  int64_t count = 0;
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  function.walk([&](memref::AllocOp alloc) {
    if (!fitsInRegisters(alloc.getType()) || count == maxBuffers ||
        llvm::none_of(alloc->getUsers(), [](Operation *user) {
          return user->getParentOfType<scf::WhileOp>() != nullptr;
        }))
      return;
    b.setInsertionPointToStart(&function.front());
    replaceAlloc(alloc, memref::AllocaOp::create(b, alloc.getType()));
    ++count;
  });
}

static void placeTemporaries(func::FuncOp function,
                             const DenseMap<Value, Value> &overwritten) {
  Block &block = function.front();
  DenseMap<Operation *, SmallVector<Value>> lastUses = findLastUses(block);
  Arena arena, slots;
  DenseMap<Value, int64_t> places;
  SmallVector<std::pair<memref::AllocOp, Value>> placed;
  block.walk([&](Operation *op) {
    ImplicitLocOpBuilder b(op->getLoc(), op);
    if (auto alloc = dyn_cast<memref::AllocOp>(op)) {
      MemRefType type = alloc.getType();
      if (type.hasStaticShape()) {
        Value input = overwritten.lookup(alloc);
        int64_t place =
            input ? places.lookup(input) : arena.allocate(getPaddedSize(alloc));
        places.erase(input);
        places[alloc] = place;
        placed.emplace_back(alloc,
                            exec::ArenaOp::create(b, type, places[alloc]));
      } else {
        places[alloc] = slots.allocate(1);
        placed.emplace_back(alloc,
                            exec::TemporaryOp::create(b, type, places[alloc],
                                                      alloc.getDynamicSizes()));
      }
    }
    b.setInsertionPointAfter(op);
    for (Value storage : lastUses.lookup(op)) {
      auto argument = dyn_cast<BlockArgument>(storage);
      if (argument && function.getName() == RLX_INIT_SYMBOL)
        exec::ReleaseOp::create(b, argument.getArgNumber());
      if (!places.contains(storage))
        continue;
      if (cast<MemRefType>(storage.getType()).hasStaticShape())
        arena.free(places[storage], getPaddedSize(storage));
      else
        slots.free(places[storage], 1);
    }
  });
  for (auto [alloc, buffer] : placed)
    replaceAlloc(alloc, buffer);
  function->setAttr(exec::kArenaSizeAttr,
                    Builder(function).getI64IntegerAttr(arena.size()));
}

/// Fetches each argument from the runtime's table, just before it is needed.
static void placeArguments(func::FuncOp function) {
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      auto argument = dyn_cast<BlockArgument>(use.get());
      if (!argument || argument.getOwner() != &function.front())
        continue;
      ImplicitLocOpBuilder b(op->getLoc(), op);
      use.set(exec::BufferOp::create(b, argument.getType(),
                                     argument.getArgNumber()));
    }
  });
  function.front().eraseArguments(0, function.getNumArguments());
  function.setType(FunctionType::get(function.getContext(), {}, {}));
  function.removeArgAttrsAttr();
}

namespace {

struct PlanMemory final : rlx::impl::PlanMemoryPassBase<PlanMemory> {
  using Base::Base;

  void runOnOperation() override {
    for (func::FuncOp function : getHostFunctions(getOperation())) {
      if (!llvm::all_of(function.getResultTypes(), llvm::IsaPred<MemRefType>)) {
        emitError(function.getLoc())
            << "expected memrefs; run --rlx-bufferize first";
        return signalPassFailure();
      }
      reuseDonations(function);
      if (useStack)
        placeOnStack(function);
      placeResults(function);
      placeTemporaries(function, overwrite ? findOverwrittenInputs(function)
                                           : DenseMap<Value, Value>());
      placeArguments(function);
    }
  }
};

} // namespace
