// These give each rank the gradient of the sum of all ranks' losses.

#include "Rules.h"

using namespace mlir;
using namespace mlir::rlx;

static bool isLinear(ReduceKind kind) {
  return kind == ReduceKind::Sum || kind == ReduceKind::Mean;
}

static void pullBackAllGather(AllGatherOp op, Pullback &p) {
  p.add(op.getInput(), ReduceScatterOp::create(
                           p, Value(p.of(op)), ReduceKind::Sum, op.getAxis(),
                           op.getRanks(), op.getGroupSize()));
}

static LogicalResult pullBackAllReduce(AllReduceOp op, Pullback &p) {
  if (isLinear(op.getKind())) {
    p.add(op.getInput(), p.createLike<AllReduceOp>(Value(p.of(op))));
    return success();
  }
  return p.through([&]() -> Terms {
    Value own = p.term(op.getInput()).unsqueeze(0);
    return {
        p.term(AllGatherOp::create(p, own, 0, op.getRanks(), op.getGroupSize()))
            .reduce(op.getKind(), 0)};
  });
}

static LogicalResult pullBackReduceScatter(ReduceScatterOp op, Pullback &p) {
  return p.through([&]() -> Terms {
    Term x = p.term(op.getInput());
    return {p.term(AllToAllOp::create(p, Value(x.unsqueeze(0)),
                                      normalizeAxis(op.getAxis(), x.rank()) + 1,
                                      0, op.getRanks(), op.getGroupSize()))
                .reduce(op.getKind(), 0)};
  });
}

static void pullBackAllToAll(AllToAllOp op, Pullback &p) {
  p.add(op.getInput(), AllToAllOp::create(p, Value(p.of(op)),
                                          op.getConcatAxis(), op.getSplitAxis(),
                                          op.getRanks(), op.getGroupSize()));
}

/// A rank that has sent to several gets theirs back one at a time.
static void pullBackPermute(PermuteOp op, Pullback &p) {
  SmallVector<int64_t> left(op.getSources());
  while (llvm::any_of(left, [](int64_t source) { return source >= 0; })) {
    SmallVector<int64_t> back(left.size(), -1);
    for (auto [rank, source] : llvm::enumerate(left))
      if (source >= 0 && back[source] < 0)
        back[std::exchange(source, -1)] = static_cast<int64_t>(rank);
    p.add(op.getInput(), PermuteOp::create(p, Value(p.of(op)), back));
  }
}

void rlx::addCollectiveGradients(MLIRContext &context) {
  addGradients<pullBackAllGather, pullBackAllReduce, pullBackAllToAll,
               pullBackPermute, pullBackReduceScatter>(context);
}
