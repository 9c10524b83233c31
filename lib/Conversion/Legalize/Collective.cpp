// The runtime only moves bytes between ranks, along a tensor's first axis. The
// rest of a collective is ordinary ops, which are compiled and fused as any
// are.

#include "Families.h"

#include "rlx/Conversion/Legalize/Driver.h"
#include "rlx/Conversion/Passes.h"
#include "rlx/Dialect/RLX/Utils/Mesh.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_LOWERCOLLECTIVESPASS
#include "rlx/Conversion/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

/// Calls the runtime's kernel for `OpT`, with the attributes that say who
/// talks.
template <typename OpT>
static Term callRuntime(Formula &f, Operation *op, ValueRange inputs,
                        ArrayRef<Index> shape) {
  NamedAttrList attributes;
  for (StringRef name : {"count", "group_size", "ranks", "sources"})
    if (Attribute value = op->getAttr(name))
      attributes.set(name, value);
  Type type = RankedTensorType::get(
      getStatics(shape),
      getElementTypeOrSelf(inputs.empty() ? op->getResult(0) : inputs.front()));
  return f.term(
      CustomOp::create(f, type, f.getStringAttr(OpT::getOperationName()),
                       inputs, getDynamics(shape),
                       attributes.getDictionary(f.getContext()), nullptr)
          .getResult(0));
}

/// The `x` of each member of the group, along a new first axis.
template <typename OpT>
static Term stackMembers(Formula &f, OpT op, Term x) {
  if (op.getGroupSize() == 1)
    return x.unsqueeze(0);
  Shape shape = x.shape();
  shape.insert(shape.begin(), op.getGroupSize());
  return callRuntime<AllGatherOp>(f, op, Value(x), shape);
}

/// This rank's part along `axis` of the `x` of each member, likewise.
template <typename OpT>
static Term tradeParts(Formula &f, OpT op, Term x, int64_t axis) {
  axis = normalizeAxis(axis, x.rank());
  Shape shape = x.shape();
  shape[axis] = shape[axis] / op.getGroupSize();
  shape.insert(&shape[axis], op.getGroupSize());
  Term parts = x.reshape(shape).moveAxis(axis, 0);
  return op.getGroupSize() == 1
             ? parts
             : callRuntime<AllToAllOp>(f, op, Value(parts), parts.shape());
}

/// Concatenates the slices of `stacked` along their `axis`.
static Term join(Term stacked, int64_t axis) {
  Shape shape = stacked.shape();
  Index count = shape.front();
  shape.erase(shape.begin());
  axis = normalizeAxis(axis, std::ssize(shape));
  shape[axis] = shape[axis] * count;
  return stacked.moveAxis(0, axis).reshape(shape);
}

static LogicalResult lowerRank(RankOp op, Formula &f) {
  return f.define(op.getCount() == 1 ? f.number(0)
                                     : callRuntime<RankOp>(f, op, {}, {}));
}

static LogicalResult lowerAllGather(AllGatherOp op, Formula &f) {
  return f.define(
      join(stackMembers(f, op, f.term(op.getInput())), op.getAxis()));
}

static LogicalResult lowerAllToAll(AllToAllOp op, Formula &f) {
  return f.define(
      join(tradeParts(f, op, f.term(op.getInput()), op.getSplitAxis()),
           op.getConcatAxis()));
}

static LogicalResult lowerReduceScatter(ReduceScatterOp op, Formula &f) {
  return f.define(tradeParts(f, op, f.term(op.getInput()), op.getAxis())
                      .reduce(op.getKind(), 0));
}

/// Among more than two, each element is reduced on one rank only. That moves
/// fewer bytes, and gives all the same bits even on different processors.
static LogicalResult lowerAllReduce(AllReduceOp op, Formula &f) {
  Term x = f.term(op.getInput());
  int64_t size = op.getGroupSize();
  if (size <= 2)
    return f.define(stackMembers(f, op, x).reduce(op.getKind(), 0));
  Index count = product(x.shape());
  Term padded = x.flatten().padTo(0, ceilDiv(count, size) * size);
  Term part = tradeParts(f, op, padded, 0).reduce(op.getKind(), 0);
  return f.define(stackMembers(f, op, part)
                      .flatten()
                      .narrow(0, 0, count)
                      .reshape(x.shape()));
}

static LogicalResult lowerBroadcast(BroadcastOp op, Formula &f) {
  ArrayRef<int64_t> ranks = op.getRanks();
  SmallVector<int64_t> sources(ranks.size());
  for (auto [position, rank] : llvm::enumerate(ranks))
    sources[rank] = ranks[position - position % op.getGroupSize()];
  return f.define(f.term(PermuteOp::create(f, op.getInput(), sources)));
}

static LogicalResult lowerPermute(PermuteOp op, Formula &f) {
  Term x = f.term(op.getInput());
  if (op.getSources().size() > 1)
    return f.define(callRuntime<PermuteOp>(f, op, Value(x), x.shape()));
  return f.define(op.getSources().front() == 0
                      ? x
                      : f.zeros(x.shape(), x.getElementType()));
}

void rlx::populateCollectiveDecompositions(RewritePatternSet &patterns,
                                           DecompositionLimits) {
  addFormula(patterns, "rank-to-runtime", lowerRank);
  addFormula(patterns, "all-gather-to-runtime", lowerAllGather);
  addFormula(patterns, "all-to-all-to-runtime", lowerAllToAll);
  addFormula(patterns, "reduce-scatter-to-runtime", lowerReduceScatter);
  addFormula(patterns, "all-reduce-to-runtime", lowerAllReduce);
  addFormula(patterns, "broadcast-to-permute", lowerBroadcast);
  addFormula(patterns, "permute-to-runtime", lowerPermute);
}

namespace {
struct LowerCollectives final
    : rlx::impl::LowerCollectivesPassBase<LowerCollectives> {
  void runOnOperation() override {
    ConversionTarget target(getContext());
    target.markUnknownOpDynamicallyLegal(
        [](Operation *op) { return !isCollective(op); });
    RewritePatternSet patterns(&getContext());
    populateCollectiveDecompositions(patterns, {});
    rewriteToFixpoint(getOperation(), target, std::move(patterns));
  }
};
} // namespace
