// A process of StableHLO's grid is a rank, in the order of its flattened ids.

#include "Reducers.h"

#include "rlx/Dialect/StableHLO/Sharding.h"

using namespace mlir;
using namespace mlir::rlx;
namespace hlo = mlir::rlx::stablehlo;

constexpr StringLiteral kReplicas = "mhlo.num_replicas",
                        kPartitions = "mhlo.num_partitions";
constexpr int64_t kMaxCount = 1 << 16;

namespace {

/// What the ids of an op count.
enum class Scope { Replicas, Partitions, ReplicasWithPartitions, Processes };

struct Grid {
  explicit Grid(Operation *op)
      : replicas(read(op, kReplicas)), partitions(read(op, kPartitions)) {}

  static int64_t read(Operation *op, StringRef name) {
    auto count =
        op->getParentOfType<ModuleOp>()->getAttrOfType<IntegerAttr>(name);
    return count ? static_cast<int64_t>(
                       count.getValue().getLimitedValue(kMaxCount + 1))
                 : 1;
  }
  int64_t size() const { return replicas * partitions; }
  int64_t countIds(Scope scope) const {
    return scope == Scope::Processes    ? size()
           : scope == Scope::Partitions ? partitions
                                        : replicas;
  }

  int64_t replicas, partitions;
};

/// Runs of `size` ranks.
struct Groups {
  SmallVector<int64_t> ranks;
  int64_t size;
};

} // namespace

static Scope getScope(Operation *op) {
  // It is `channel_handle<handle = 1, type = 0>`.
  auto handle = op->getAttrOfType<OpaqueAttr>("channel_handle");
  int64_t channel = 0;
  if (handle)
    handle.getAttrData().split('=').second.ltrim().consumeInteger(10, channel);
  if (op->hasAttr("use_global_device_ids"))
    return Scope::Processes;
  if (channel <= 0)
    return Scope::Replicas;
  return isa<hlo::AllGatherOp, hlo::AllReduceOp, hlo::ReduceScatterOp>(op)
             ? Scope::ReplicasWithPartitions
             : Scope::Partitions;
}

static DenseIntElementsAttr getIds(Operation *op) {
  if (!isa_and_present<hlo::StableHLODialect>(op->getDialect()) ||
      !op->isRegistered())
    return nullptr;
  return op->getAttrOfType<DenseIntElementsAttr>(
      isa<hlo::CollectivePermuteOp>(op) ? "source_target_pairs"
                                        : "replica_groups");
}

void rlx::prepareCollectives(ModuleOp module) {
  module.walk(sdy::inlineMeshes);
  if (module->hasAttr(kReplicas) || module->hasAttr(kPartitions))
    return;
  llvm::SmallDenseMap<StringRef, int64_t> counts;
  module.walk([&](Operation *op) {
    DenseIntElementsAttr ids = getIds(op);
    if (!ids || ids.size() > kMaxCount)
      return;
    Scope scope = getScope(op);
    int64_t &count =
        counts[scope == Scope::Partitions || scope == Scope::Processes
                   ? kPartitions
                   : kReplicas];
    for (int64_t id : ids.getValues<int64_t>())
      count = std::max(count, std::min(id, kMaxCount) + 1);
  });
  for (auto [name, count] : counts)
    module->setAttr(
        name, Builder(module).getI64IntegerAttr(std::max<int64_t>(count, 1)));
}

static LogicalResult checkGrid(const Grid &grid, Importer &b) {
  if (grid.size() >= 1 && grid.size() <= kMaxCount)
    return success();
  return b.decline("expected from 1 to " + Twine(kMaxCount) + " processes");
}

/// The rows of the op's ids, as ranks.
static FailureOr<Groups> readGroups(Operation *op, Importer &b) {
  Grid grid(op);
  Scope scope = getScope(op);
  DenseIntElementsAttr given = getIds(op);
  if (failed(checkGrid(grid, b)))
    return failure();
  if (given.getType().getRank() != 2 || given.size() > 2 * kMaxCount)
    return b.decline("expected its ids in a matrix");
  auto ids = llvm::to_vector(given.getValues<int64_t>());
  int64_t size = given.getType().getDimSize(1), limit = grid.countIds(scope);
  if (ids.empty() && !isa<hlo::CollectivePermuteOp>(op)) {
    llvm::append_range(ids, llvm::seq(limit));
    size = limit;
  }
  for (int64_t id : ids)
    if (id < 0 || id >= limit)
      return b.decline("expected groups of one size, with ids below " +
                       Twine(limit) + ", but got " + Twine(id));
  if (scope == Scope::Processes)
    return Groups{ids, size};

  // An id stands for one rank at each position along the grid's other axis.
  Groups groups{{}, size};
  bool isPartition = scope == Scope::Partitions;
  for (ArrayRef<int64_t> rest = ids; !rest.empty();
       rest = rest.drop_front(size))
    for (int64_t other : llvm::seq(grid.size() / limit))
      for (int64_t id : rest.take_front(size))
        groups.ranks.push_back(isPartition ? other * grid.partitions + id
                                           : id * grid.partitions + other);
  if (scope == Scope::ReplicasWithPartitions)
    groups.size *= grid.partitions;
  return groups;
}

static bool hasRepeats(SmallVector<int64_t> ranks) {
  llvm::sort(ranks);
  return llvm::adjacent_find(ranks) != ranks.end();
}

/// Imports each operand in turn, for an op whose groups have all ranks. `cut`
/// is an axis that the size of a group must divide.
static LogicalResult
importEach(Operation *op, Importer &b, ArrayRef<int64_t> axes,
           std::optional<int64_t> cut,
           function_ref<Value(Value, const Groups &)> build) {
  FailureOr<Groups> groups = readGroups(op, b);
  if (failed(groups))
    return failure();
  if (std::ssize(groups->ranks) != Grid(op).size() || hasRepeats(groups->ranks))
    return b.decline("its groups must have each of the " +
                     Twine(Grid(op).size()) + " processes once");
  for (Value x : op->getOperands()) {
    for (int64_t axis : axes)
      if (axis < 0 || axis >= getRank(x))
        return b.decline("an operand has no axis " + Twine(axis));
    if (cut && Index(getTensorType(x).getDimSize(*cut)).getStaticOr(0) %
                       groups->size !=
                   0)
      return b.decline("axis " + Twine(*cut) + " cannot be split in " +
                       Twine(groups->size));
  }
  return b.finish(llvm::map_to_vector(
      op->getOperands(), [&](Value x) { return build(x, *groups); }));
}

static LogicalResult importAllGather(hlo::AllGatherOp op, Importer &b) {
  int64_t axis = op.getAllGatherDim();
  return importEach(op, b, axis, {}, [&](Value x, const Groups &groups) {
    return AllGatherOp::create(b, x, axis, groups.ranks, groups.size);
  });
}

static LogicalResult importAllToAll(hlo::AllToAllOp op, Importer &b) {
  int64_t split = op.getSplitDimension(), join = op.getConcatDimension();
  return importEach(
      op, b, {split, join}, split, [&](Value x, const Groups &groups) {
        return AllToAllOp::create(b, x, split, join, groups.ranks, groups.size);
      });
}

/// For `all_reduce`, and with an `axis` for `reduce_scatter`.
static LogicalResult importReduction(Operation *op, Importer &b,
                                     std::optional<int64_t> axis) {
  Region &body = op->getRegion(0);
  if (body.front().empty() || body.getNumArguments() != 2 ||
      body.front().back().getNumOperands() != 1 ||
      !llvm::all_equal({body.getArgument(0).getType(),
                        body.getArgument(1).getType(),
                        body.front().back().getOperand(0).getType()}) ||
      !isSupportedTensorType(body.getArgument(0).getType()) ||
      getRank(body.getArgument(0)) != 0)
    return b.decline("expected its region to combine two scalars");
  if (failed(b.checkRegions()))
    return failure();
  std::optional<SmallVector<ReduceKind>> kinds = getReduceKinds(body);
  auto build = [&](Value x, const Groups &groups) -> Value {
    x = b.cast(x, getElementTypeOrSelf(body.getArgument(0)));
    const auto &[ranks, size] = groups;
    if (kinds && axis)
      return ReduceScatterOp::create(b, x, kinds->front(), *axis, ranks, size);
    if (kinds)
      return AllReduceOp::create(b, x, kinds->front(), ranks, size);
    Value stacked = b.term(x).unsqueeze(0);
    Term all = b.term(
        axis ? Value(AllToAllOp::create(b, stacked, *axis + 1, 0, ranks, size))
             : AllGatherOp::create(b, stacked, 0, ranks, size));
    Term result = all.at(0, 0);
    for (int64_t member : llvm::seq<int64_t>(1, size))
      result = combineAll(b, body, result, all.at(0, member)).front();
    return result;
  };
  return importEach(op, b, axis ? ArrayRef(*axis) : ArrayRef<int64_t>(), axis,
                    build);
}

/// In each row the first rank sends to the rest, and for a broadcast to itself.
static LogicalResult importSends(Operation *op, Importer &b) {
  FailureOr<Groups> groups = readGroups(op, b);
  if (failed(groups))
    return failure();
  const auto &[ranks, size] = *groups;
  bool isBroadcast = isa<hlo::CollectiveBroadcastOp>(op);
  if (!isBroadcast && !ranks.empty() && size != 2)
    return b.decline("expected pairs of a source and a target");
  SmallVector<int64_t> sources(Grid(op).size(), -1);
  for (int64_t i : llvm::seq(std::ssize(ranks)))
    if ((isBroadcast || i % size != 0) &&
        std::exchange(sources[ranks[i]], ranks[i - i % size]) != -1)
      return b.decline("process " + Twine(ranks[i]) + " has two sources");
  return b.finish(llvm::map_to_vector(op->getOperands(), [&](Value x) -> Value {
    if (isBroadcast && groups->ranks.size() == sources.size())
      return BroadcastOp::create(b, x, groups->ranks, groups->size);
    return PermuteOp::create(b, x, sources);
  }));
}

/// The entry of `table` for this rank.
static Term lookUpByRank(Importer &b, ArrayRef<int64_t> table) {
  Value rank = RankOp::create(b, RankedTensorType::get({}, b.getI32Type()),
                              table.size());
  return b.term(b.indexVector(table)).gather(b.term(rank), 0);
}

static LogicalResult importId(Operation *op, Importer &b) {
  Grid grid(op);
  if (failed(checkGrid(grid, b)))
    return failure();
  auto ids = llvm::map_to_vector(llvm::seq(grid.size()), [&](int64_t rank) {
    return isa<hlo::ReplicaIdOp>(op) ? rank / grid.partitions
                                     : rank % grid.partitions;
  });
  return b.finishAs(lookUpByRank(b, ids));
}

using Splits = SmallVector<sdy::AxisSplit>;

/// Also checks that the splits take the `global` types to the `local` ones.
static FailureOr<SmallVector<Splits>>
readAllSplits(sdy::ManualComputationOp op, Importer &b, Attribute shardings,
              TypeRange global, TypeRange local) {
  SmallVector<Splits> all;
  for (auto [text, whole, part] :
       llvm::zip_equal(sdy::splitShardings(shardings), global, local)) {
    auto type = cast<RankedTensorType>(whole);
    FailureOr<Splits> splits =
        sdy::readSplits(text, op.getManualAxes(), type.getRank());
    if (failed(splits))
      return b.decline("the sharding " + text + " is not supported");
    auto shape = llvm::to_vector(type.getShape());
    bool fits = true;
    for (const sdy::AxisSplit &split : *splits)
      if (int64_t &extent = shape[split.axis]; ShapedType::isStatic(extent)) {
        fits &= extent % split.numParts == 0;
        extent /= split.numParts;
      }
    if (!fits || failed(verifyCompatibleShape(type.clone(shape), part)) ||
        getElementTypeOrSelf(part) != type.getElementType())
      return b.decline("the sharding " + text +
                       " does not give its body's type");
    all.push_back(std::move(*splits));
  }
  return all;
}

/// Every rank has the whole operands, and gets the whole results. A part is
/// taken by a gather, so that of a weight is taken once, at load.
static LogicalResult importManualComputation(sdy::ManualComputationOp op,
                                             Importer &b) {
  Region &body = op.getBody();
  auto inputs = readAllSplits(op, b, op.getInShardings(), op.getOperandTypes(),
                              body.getArgumentTypes());
  if (failed(inputs))
    return failure();
  auto outputs = readAllSplits(op, b, op.getOutShardings(), op.getResultTypes(),
                               getYielded(body).getTypes());
  if (failed(outputs))
    return failure();
  Terms arguments = b.terms(op.getTensors());
  for (auto [x, splits, type] :
       llvm::zip_equal(arguments, *inputs, body.getArgumentTypes())) {
    for (const sdy::AxisSplit &split : splits) {
      Shape shape = x.shape();
      shape[split.axis] = shape[split.axis] / split.numParts;
      shape.insert(&shape[split.axis], split.numParts);
      x = x.reshape(shape).gather(lookUpByRank(b, split.parts), split.axis);
    }
    x = b.term(b.conform(x, type));
  }
  auto results = llvm::to_vector_of<Value>(b.inlineRegion(body, arguments));
  for (auto [x, splits] : llvm::zip_equal(results, *outputs))
    for (const sdy::AxisSplit &split : splits)
      x = AllGatherOp::create(b, x, split.axis, split.groups, split.numParts);
  return b.finish(results);
}

void rlx::populateCollectiveImports(RewritePatternSet &patterns) {
  addImport(patterns, importAllGather);
  addImport(patterns, importAllToAll);
  addImport<hlo::AllReduceOp>(patterns, [](Operation *op, Importer &b) {
    return importReduction(op, b, {});
  });
  addImport<hlo::ReduceScatterOp>(
      patterns, [](hlo::ReduceScatterOp op, Importer &b) {
        return importReduction(op, b, op.getScatterDimension());
      });
  addImport<hlo::CollectiveBroadcastOp>(patterns, importSends);
  addImport<hlo::CollectivePermuteOp>(patterns, importSends);
  addImport<hlo::PartitionIdOp>(patterns, importId);
  addImport<hlo::ReplicaIdOp>(patterns, importId);
  addImport(patterns, importManualComputation);
}
