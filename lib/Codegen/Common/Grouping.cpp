// An op joins a group only if all its users are in it, or run after it. That
// cannot make a cycle, so one pass from the last op to the first finds all
// groups.

#include "Grouping.h"

#include "InPlace.h"

#include "rlx/Codegen/Common/Kernel.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::rlx;
using linalg::GenericOp;

/// For each row dimension of a group, the loop of one op that runs along it.
using RowLoops = SmallVector<int64_t>;
static constexpr int64_t kNoLoop = -1;

/// A row's intermediate values should stay in the second-level cache.
static constexpr int64_t kMaxRowElements = int64_t{1} << 16;
static constexpr size_t kMaxGroupSize = 16;

namespace {

class Grouper {
public:
  Grouper(func::FuncOp function, bool takesPrologues)
      : loadTime(function), takesPrologues(takesPrologues) {}

  void visit(Operation *op);
  SmallVector<Group> finish();

private:
  struct State {
    Group ops;
    /// Which of the root's parallel loops all the ops can share.
    llvm::SmallBitVector rows;
    bool isClosed = false;
  };

  void startGroup(Operation *op);
  void join(Operation *op, size_t group);
  std::optional<size_t> getGroupOfUsers(Operation *op,
                                        bool skipsReturns = false);
  bool isReturnedCopy(OpOperand &use);
  bool canJoin(Operation *op, const State &state);
  bool tryTakeEpilogue(Operation *op);
  bool tryJoinAsPrologue(GenericOp op, size_t group);
  bool tryJoinInPassing(GenericOp op);
  bool runsAfter(Operation *user, size_t group);
  bool tryJoinQuantizing(GenericOp op);
  bool needsGenerator(GenericOp op);
  bool tryJoinRows(GenericOp op, State &state);

  LoadTimeValues loadTime;
  bool takesPrologues;
  SmallVector<State> groups;
  DenseMap<Operation *, size_t> groupOf;
  DenseMap<Operation *, RowLoops> rowLoops;
};

} // namespace

/// A product of a vector and a matrix reads each element once, which plain
/// loops do well enough. Packing pays only if it can be done at load.
bool Grouper::needsGenerator(GenericOp op) {
  if (!isContraction(op))
    return false;
  bool isLhsVector = getFreeLoops(op, 0).empty();
  if (!isLhsVector && !getFreeLoops(op, 1).empty())
    return true;
  return loadTime.contains(op.getInputs()[isLhsVector ? 1 : 0]);
}

void Grouper::join(Operation *op, size_t group) {
  groups[group].ops.push_back(op);
  groupOf[op] = group;
  auto generic = dyn_cast<GenericOp>(op);
  if (!generic) {
    groups[group].isClosed = !isa<tensor::InsertSliceOp>(op);
  } else if (needsGenerator(generic)) {
    op->setAttr(exec::kContractionAttr, UnitAttr::get(op->getContext()));
    groups[group].isClosed = true;
  } else if (!rowLoops.contains(op)) {
    SmallVector<unsigned> parallel;
    generic.getParallelDims(parallel);
    rowLoops[op] = RowLoops(parallel.begin(), parallel.end());
    groups[group].rows.resize(parallel.size(), true);
  }
}

void Grouper::startGroup(Operation *op) {
  groups.emplace_back();
  join(op, groups.size() - 1);
}

static bool isOnlyReturned(OpOperand &use) {
  Operation *user = use.getOwner();
  return isa<func::ReturnOp>(user) ||
         (isView(user) && !isa<tensor::ExtractSliceOp>(user) &&
          llvm::all_of(user->getUses(), isOnlyReturned));
}

/// Whether `use` is by a lone function of each element, like a cast, that is
/// only returned.
bool Grouper::isReturnedCopy(OpOperand &use) {
  auto user = dyn_cast<GenericOp>(use.getOwner());
  if (!user || user->getNumOperands() != 2 || !user.isDpsInput(&use) ||
      !groupOf.contains(user) || groups[groupOf[user]].ops.size() != 1)
    return false;
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(user.getRegion(), captured);
  return user.isAllParallelLoops() &&
         llvm::all_of(captured,
                      [](Value v) { return matchPattern(v, m_Constant()); }) &&
         llvm::all_of(user.getIndexingMapsArray(),
                      std::mem_fn(&AffineMap::isIdentity)) &&
         llvm::all_of(user->getUses(), isOnlyReturned);
}

/// The one group that reads the result of `op`, as inputs of its linalg ops.
std::optional<size_t> Grouper::getGroupOfUsers(Operation *op,
                                               bool skipsReturns) {
  std::optional<size_t> group;
  for (OpOperand &use : op->getUses()) {
    if (skipsReturns && (isOnlyReturned(use) || isReturnedCopy(use)))
      continue;
    auto user = dyn_cast<GenericOp>(use.getOwner());
    auto found = groupOf.find(user);
    if (!user || !user.isDpsInput(&use) || found == groupOf.end() ||
        user->getBlock() != op->getBlock() ||
        group.value_or(found->second) != found->second)
      return std::nullopt;
    group = found->second;
  }
  return group;
}

/// The loop of `op` that writes what `use` reads along its loop `userLoop`.
static int64_t getProducingLoop(GenericOp op, OpOperand &use,
                                int64_t userLoop) {
  AffineMap read = cast<GenericOp>(use.getOwner()).getMatchingIndexingMap(&use);
  if (userLoop == kNoLoop)
    return kNoLoop;
  std::optional<unsigned> axis =
      read.getResultPosition(getAffineDimExpr(userLoop, op.getContext()));
  return axis ? op.getIndexingMapsArray().back().getDimPosition(*axis)
              : kNoLoop;
}

/// Whether `loop` is the contiguous one of an operand that all of the op's
/// loops run along. Fixing it would leave only strided accesses.
static bool isContiguousLoop(GenericOp op, int64_t loop) {
  return llvm::any_of(op.getIndexingMapsArray(), [&](AffineMap map) {
    return map.isPermutation() &&
           map.getDimPosition(map.getNumResults() - 1) == loop;
  });
}

/// Removes the rows that would keep `op` from being vectorized, unless it is
/// just a scalar for each row.
static void dropContiguousRows(GenericOp op, const RowLoops &loops,
                               llvm::SmallBitVector &rows) {
  if (op.getNumLoops() == rows.count())
    return;
  for (auto [row, loop] : llvm::enumerate(loops))
    if (isContiguousLoop(op, loop))
      rows.reset(row);
}

/// Whether the work of `op` on one row is small enough.
static bool fitsInRow(GenericOp op, const RowLoops &loops,
                      const llvm::SmallBitVector &rows) {
  auto sizes = llvm::to_vector_of<Index>(op.getStaticLoopRanges());
  for (int row : rows.set_bits())
    sizes[loops[row]] = 1;
  // Without any rows there is one thread, which is a risk at an unknown size.
  return product(sizes).getStaticOr(rows.any() ? 0 : kMaxRowElements + 1) <=
         kMaxRowElements;
}

bool Grouper::tryJoinRows(GenericOp op, State &state) {
  // A sum of windows has its lanes along its result, which rows would take.
  if (op.getNumReductionLoops() != 0 &&
      !op.getBody()->getOps<tensor::ExtractOp>().empty() &&
      op.getNumDpsInputs() == 1 &&
      op.getNumLoops() > op.getRank(op.getDpsInputOperand(0)) + 1)
    return false;
  llvm::SmallBitVector rows = state.rows;
  RowLoops loops;
  for (OpOperand &use : op->getUses()) {
    if (!llvm::is_contained(state.ops, use.getOwner()))
      continue;
    RowLoops viaUse =
        llvm::map_to_vector(rowLoops[use.getOwner()], [&](int64_t loop) {
          return getProducingLoop(op, use, loop);
        });
    if (loops.empty())
      loops = viaUse;
    for (auto [row, loop] : llvm::enumerate(viaUse))
      if (loop == kNoLoop || loop != loops[row])
        rows.reset(row);
  }

  SmallVector<std::pair<GenericOp, const RowLoops *>> members{{op, &loops}};
  for (Operation *member : state.ops)
    if (auto generic = dyn_cast<GenericOp>(member))
      members.emplace_back(generic, &rowLoops[member]);
  for (size_t count = rows.size() + 1; count != rows.count();) {
    count = rows.count();
    for (auto [member, memberLoops] : members)
      dropContiguousRows(member, *memberLoops, rows);
  }
  // Rows that are established are worth more than one more op.
  if (members.size() > 2 && rows.none() && state.rows.any())
    return false;
  for (auto [member, memberLoops] : members)
    if (!fitsInRow(member, *memberLoops, rows))
      return false;
  state.rows = rows;
  rowLoops[op] = loops;
  return true;
}

bool Grouper::canJoin(Operation *op, const State &state) {
  // What can be computed at load should not be dragged into each call.
  return op->getNumResults() == 1 && !state.isClosed &&
         state.ops.size() < kMaxGroupSize &&
         loadTime.contains(op) == loadTime.contains(state.ops.front()) &&
         !mustPrecede(op, state.ops.front());
}

/// Moves the reshapes by which `op` is returned to the end of its block.
static void sinkReturnedViews(Operation *op) {
  for (Operation *user : op->getUsers())
    if (isView(user)) {
      user->moveBefore(op->getBlock()->getTerminator());
      sinkReturnedViews(user);
    }
}

/// Whether `op` reads a product, as whose epilogue it costs the least.
static bool followsProduct(GenericOp op) {
  return llvm::any_of(op.getInputs(), [](Value value) {
    auto generic = value.getDefiningOp<GenericOp>();
    auto kind = value.getDefiningOp<exec::KernelOpInterface>();
    return generic ? isContraction(generic) : kind && kind.takesEpilogue();
  });
}

/// A value that is returned, perhaps rounded, is written by the rows that go on
/// to use it. So the sum of a residual is not read again for its norm.
bool Grouper::tryJoinInPassing(GenericOp op) {
  std::optional<size_t> group = getGroupOfUsers(op, /*skipsReturns=*/true);
  if (!group || isContraction(op) || followsProduct(op) ||
      !isa<GenericOp>(groups[*group].ops.front()) ||
      !canJoin(op, groups[*group]) || !tryJoinRows(op, groups[*group]))
    return false;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  AffineMap written = op.getIndexingMapsArray().back();
  for (OpOperand &use : op->getUses()) {
    if (groupOf.lookup_or(use.getOwner(), *group) == *group)
      continue;
    auto copy = cast<GenericOp>(use.getOwner());
    copy.getDpsInitOperand(0)->set(
        exec::createEmpty(b, exec::getTensorSizes(b, op.getDpsInits()[0]),
                          getElementTypeOrSelf(copy.getResult(0))));
    copy->moveAfter(op);
    sinkReturnedViews(copy);
    groups[groupOf[copy]].ops.clear();
    rowLoops[copy] = llvm::map_to_vector(rowLoops[op], [&](int64_t loop) {
      return loop == kNoLoop ? kNoLoop
                             : static_cast<int64_t>(*written.getResultPosition(
                                   b.getAffineDimExpr(loop)));
    });
    join(copy, *group);
  }
  sinkReturnedViews(op);
  join(op, *group);
  return true;
}

/// Groups are numbered from the last to run. A view can be put off until then.
bool Grouper::runsAfter(Operation *user, size_t group) {
  if (isView(user))
    return llvm::all_of(user->getUsers(), [&](Operation *next) {
      return runsAfter(next, group);
    });
  return isa<func::ReturnOp>(user) || groupOf.lookup_or(user, group) < group;
}

/// Moves the views of `op` that come before `root` behind it.
static void sinkViews(Operation *op, Operation *root) {
  for (Operation *user : op->getUsers())
    if (isView(user) && user->getBlock() == root->getBlock() &&
        user->isBeforeInBlock(root)) {
      sinkViews(user, root);
      user->moveAfter(root);
    }
}

/// The rows that make codes also write their scales, and the floats if a later
/// kernel needs those. So a row is quantized while it is in the cache.
bool Grouper::tryJoinQuantizing(GenericOp op) {
  size_t group = 0;
  for (Operation *user : op->getUsers())
    group = std::max(group, groupOf.lookup(user));
  if (groups.empty() || groups[group].ops.empty())
    return false;
  auto root = dyn_cast<GenericOp>(groups[group].ops.front());
  auto isInside = [&](OpOperand &use) {
    auto user = dyn_cast<GenericOp>(use.getOwner());
    return user && user.isDpsInput(&use) &&
           llvm::is_contained(groups[group].ops, user);
  };
  if (!root || !getElementTypeOrSelf(root.getType(0)).isInteger(8) ||
      root.getNumLoops() < op.getNumLoops() ||
      root->getBlock() != op->getBlock() || isContraction(op) ||
      followsProduct(op) || !canJoin(op, groups[group]) ||
      llvm::none_of(op->getUses(), isInside) ||
      !llvm::all_of(op->getUses(),
                    [&](OpOperand &use) {
                      return isInside(use) || runsAfter(use.getOwner(), group);
                    }) ||
      !tryJoinRows(op, groups[group]))
    return false;
  sinkViews(op, root);
  join(op, group);
  return true;
}

/// Whether `use` is by an elementwise op that reads each element once.
static bool isEpilogueUse(OpOperand &use) {
  auto user = cast<GenericOp>(use.getOwner());
  return user.isAllParallelLoops() && user.getNumResults() == 1 &&
         user.getMatchingIndexingMap(&use).isPermutation();
}

/// Puts `op` in the group of its user, if that is a lone elementwise op.
bool Grouper::tryTakeEpilogue(Operation *op) {
  std::optional<size_t> group = getGroupOfUsers(op);
  if (!group || !canJoin(op, groups[*group]) || !op->hasOneUse() ||
      !isEpilogueUse(*op->use_begin()) ||
      llvm::count_if(groups[*group].ops, llvm::IsaPred<GenericOp>) != 1)
    return false;
  join(op, *group);
  return true;
}

/// A contraction reads its columns again for each block of rows. So what makes
/// them, such as scales on narrow weights, must be cheap, and must read no more
/// memory than its result would take.
bool Grouper::tryJoinAsPrologue(GenericOp op, size_t group) {
  Group &ops = groups[group].ops;
  OpOperand *full = getFullInput(op);
  if (!takesPrologues || !ops.back()->hasAttr(exec::kContractionAttr) ||
      !op->hasOneUse() || op.getNumResults() != 1 || !op.isAllParallelLoops() ||
      !op.getIndexingMapsArray().back().isPermutation() ||
      op.payloadUsesValueFromOperand(op.getDpsInitOperand(0)) || !isCheap(op) ||
      !isVectorizable(op) || !full ||
      exec::getElementSize(full->get().getType()) >
          exec::getElementSize(op.getType(0)) ||
      loadTime.contains(op) != loadTime.contains(ops.front()) ||
      mustPrecede(op, ops.front()))
    return false;
  auto epilogue =
      dyn_cast_if_present<GenericOp>(ops.size() > 1 ? ops.end()[-2] : nullptr);
  Contraction c = Contraction::get(cast<GenericOp>(ops.back()), epilogue);
  if (&c.getColumnInput() != &*op->use_begin() || !c.tapLoops.empty())
    return false;
  ops.push_back(op);
  groupOf[op] = group;
  return true;
}

void Grouper::visit(Operation *op) {
  auto kind = dyn_cast<exec::KernelOpInterface>(op);
  if (kind && kind.takesEpilogue() && tryTakeEpilogue(op))
    return;
  if (kind || isa<tensor::InsertSliceOp>(op))
    return startGroup(op);
  auto generic = dyn_cast<GenericOp>(op);
  if (!generic)
    return;
  if (op->hasOneUse()) {
    auto insert = dyn_cast<tensor::InsertSliceOp>(*op->user_begin());
    if (insert && insert.getSource() == op->getResult(0))
      return join(op, groupOf[insert]);
  }

  std::optional<size_t> group = getGroupOfUsers(op);
  if (!group && (tryJoinInPassing(generic) || tryJoinQuantizing(generic)))
    return;
  if (group && tryJoinAsPrologue(generic, *group))
    return;
  if (needsGenerator(generic)) {
    if (!tryTakeEpilogue(op))
      startGroup(op);
  } else if (group && canJoin(op, groups[*group]) &&
             tryJoinRows(generic, groups[*group])) {
    join(op, *group);
  } else {
    startGroup(op);
  }
}

SmallVector<Group> Grouper::finish() {
  llvm::erase_if(groups, [](const State &state) { return state.ops.empty(); });
  for (State &state : groups) {
    if (state.isClosed ||
        llvm::count_if(state.ops, llvm::IsaPred<GenericOp>) < 2)
      continue;
    for (Operation *op :
         llvm::make_filter_range(state.ops, llvm::IsaPred<GenericOp>)) {
      RowLoops shared;
      for (int row : state.rows.set_bits())
        shared.push_back(rowLoops[op][row]);
      op->setAttr(exec::kRowLoopsAttr,
                  DenseI64ArrayAttr::get(op->getContext(), shared));
    }
  }
  return llvm::map_to_vector(groups, [](State &state) { return state.ops; });
}

SmallVector<Group> rlx::groupIntoKernels(func::FuncOp function,
                                         bool takesPrologues) {
  Grouper grouper(function, takesPrologues);
  visitBackwards(function.front(), [&](Operation *op) { grouper.visit(op); });
  return grouper.finish();
}
