#include "Donation.h"

#include "rlx/Codegen/Common/Program.h"
#include "rlx/Dialect/RLX/IR/RLX.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::rlx;
using linalg::GenericOp;

/// Whether `use` goes through its tensor a row of the kernel at a time, with
/// the rows for its first axes.
static bool goesByRows(OpOperand &use) {
  auto op = cast<GenericOp>(use.getOwner());
  auto rows = op->getAttrOfType<DenseI64ArrayAttr>(exec::kRowLoopsAttr);
  AffineMap map = op.getMatchingIndexingMap(&use);
  return rows && map.isPermutation() &&
         llvm::all_of(llvm::seq<unsigned>(rows.size()), [&](unsigned axis) {
           return map.getDimPosition(axis) == rows[axis];
         });
}

/// Whether a kernel is done with each element of `input` when it writes that of
/// `output`. A contraction may keep its sums in the output, unless
/// `sumsAreApart`.
static bool readsBeforeWriting(BlockArgument input, BlockArgument output,
                               bool sumsAreApart) {
  auto isContraction = [](Operation &op) {
    return op.hasAttr(exec::kContractionAttr);
  };
  if (input.getType() != output.getType() || !output.hasOneUse() ||
      (!sumsAreApart && llvm::any_of(*input.getOwner(), isContraction)))
    return false;
  OpOperand &write = *output.use_begin();
  auto writer = dyn_cast<GenericOp>(write.getOwner());
  if (!writer || !writer.isAllParallelLoops())
    return false;
  return llvm::all_of(input.getUses(), [&](OpOperand &read) {
    if (read.getOwner() == writer)
      return writer.getMatchingIndexingMap(&read) ==
             writer.getMatchingIndexingMap(&write);
    return isa<GenericOp>(read.getOwner()) &&
           read.getOwner()->isBeforeInBlock(writer) && goesByRows(read) &&
           goesByRows(write);
  });
}

static bool isIn(Value value, Value storage) {
  return isa<MemRefType>(value.getType()) &&
         llvm::is_contained(getStorages(value), storage);
}

/// Whether `op` launches a kernel that may have `output` in place of `input`.
/// If so, this marks the kernel's arguments.
static bool tryInPlace(Operation *op, Value input, Value output,
                       bool sumsAreApart, SymbolTableCollection &symbols) {
  auto launch = dyn_cast<exec::LaunchOp>(op);
  if (!launch)
    return false;
  auto kernel = symbols.lookupNearestSymbolFrom<func::FuncOp>(
      launch, launch.getKernelAttr());
  for (auto [read, from] :
       llvm::zip_equal(op->getOperands(), kernel.getArguments()))
    for (auto [write, to] :
         llvm::zip_equal(op->getOperands(), kernel.getArguments()))
      if (isIn(read, input) && isIn(write, output) &&
          !readsBeforeWriting(from, to, sumsAreApart))
        return false;
  for (auto [position, operand] : llvm::enumerate(op->getOperands()))
    if (isIn(operand, input) || isIn(operand, output))
      kernel.setArgAttr(position, exec::kInPlaceAttr,
                        UnitAttr::get(kernel.getContext()));
  return true;
}

/// For each storage, the first and the last op of `block` that touch it.
static DenseMap<Value, std::pair<Operation *, Operation *>>
findLifetimes(Block &block) {
  DenseMap<Value, std::pair<Operation *, Operation *>> lifetimes;
  for (Operation &outer : block)
    outer.walk([&](Operation *op) {
      if (isa<ViewLikeOpInterface, memref::DimOp>(op))
        return;
      for (Value operand : op->getOperands())
        if (isa<MemRefType>(operand.getType()))
          for (Value storage : getStorages(operand))
            lifetimes.try_emplace(storage, &outer, nullptr)
                .first->second.second = &outer;
    });
  return lifetimes;
}

static void placeIn(memref::AllocOp alloc, BlockArgument home, int64_t result) {
  ImplicitLocOpBuilder b(home.getLoc(), alloc);
  Shape sizes = getIndices(b, alloc.getMixedSizes());
  Value needed = product(sizes).materialize(b);
  Value given =
      product(getIndices(b, memref::getMixedSizes(b, b.getLoc(), home)))
          .materialize(b);
  if (!isEqualConstantIntOrValue(needed, given))
    AssertOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, needed, given),
        "output " + std::to_string(result) +
            " has {0} elements, but the input that is donated to it has {1}",
        ValueRange{needed, given});
  alloc.replaceAllUsesWith(memref::ReinterpretCastOp::create(
                               b, alloc.getType(), home, b.getIndexAttr(0),
                               alloc.getMixedSizes(),
                               getFoldResults(b, getRowMajorStrides(sizes)))
                               .getResult());
  alloc.erase();
}

void rlx::reuseDonations(func::FuncOp function) {
  constexpr StringLiteral donated = RLXDialect::DonatedAttrHelper::getNameStr();
  Block &block = function.front();
  DenseMap<Value, std::pair<Operation *, Operation *>> lifetimes;
  SymbolTableCollection symbols;
  for (BlockArgument home : function.getArguments()) {
    auto position =
        function.getArgAttrOfType<IntegerAttr>(home.getArgNumber(), donated);
    if (!position)
      continue;
    if (lifetimes.empty())
      lifetimes = findLifetimes(block);
    int64_t result = position.getValue().getSExtValue();
    SmallVector<Value, 2> storages =
        getStorages(block.getTerminator()->getOperand(result));
    auto alloc = storages.front().getDefiningOp<memref::AllocOp>();
    if (!alloc || storages.size() > 1 ||
        alloc.getType().getElementType() != getElementTypeOrSelf(home))
      continue;
    Operation *firstWrite = lifetimes.lookup(alloc).first;
    Operation *lastRead = lifetimes.lookup(home).second;
    if (lastRead && !lastRead->isBeforeInBlock(firstWrite) &&
        (lastRead != firstWrite ||
         !tryInPlace(lastRead, home, alloc, /*sumsAreApart=*/false, symbols)))
      continue;
    placeIn(alloc, home, result);
  }
}

/// The bytes of `storage`, if it is a temporary of `block` with a static size.
static int64_t getTemporarySize(Value storage, Block &block) {
  auto alloc = storage.getDefiningOp<memref::AllocOp>();
  return alloc && alloc->getBlock() == &block &&
                 alloc.getType().hasStaticShape()
             ? exec::getByteSize(alloc.getType())
             : 0;
}

DenseMap<Value, Value> rlx::findOverwrittenInputs(func::FuncOp function) {
  // A smaller one is in the cache either way, and the kernel would only lose
  // the knowledge that its operands are apart.
  constexpr int64_t minBytes = int64_t{1} << 18;
  Block &block = function.front();
  DenseMap<Value, std::pair<Operation *, Operation *>> lifetimes =
      findLifetimes(block);
  SymbolTableCollection symbols;
  DenseMap<Value, Value> overwritten;
  for (exec::LaunchOp launch : block.getOps<exec::LaunchOp>()) {
    if (launch.getOutputs().size() != 1)
      continue;
    SmallVector<Value, 2> written = getStorages(launch.getOutputs().front());
    Value output = written.front();
    int64_t size = getTemporarySize(output, block);
    if (written.size() != 1 || size < minBytes ||
        lifetimes.lookup(output).first != launch)
      continue;
    for (Value operand : launch.getInputs()) {
      if (!isa<MemRefType>(operand.getType()))
        continue;
      Value input = getStorages(operand).front();
      if (getTemporarySize(input, block) != size ||
          lifetimes.lookup(input).second != launch ||
          !input.getDefiningOp()->isBeforeInBlock(output.getDefiningOp()))
        continue;
      if (tryInPlace(launch, input, output, /*sumsAreApart=*/true, symbols)) {
        overwritten[output] = input;
        break;
      }
    }
  }
  return overwritten;
}
