// A program of static shapes writes its new keys and values into caches of a
// fixed capacity, attends to all of those, and masks what lies beyond its
// position. With `kv_append` a step takes time only for the positions so far.

#include "Band.h"

using namespace mlir;
using namespace mlir::rlx;

namespace {
/// The keys or the values of an attention.
struct Cache {
  /// It has an update only if that covers all of each axis but `axis`.
  Cache(Value operand, int64_t axis);

  UpdateSliceOp update;
  /// The scalar from which that starts.
  Value position;
};

struct Match {
  static std::optional<Match> find(AttentionOp op);

  AttentionOp op;
  int64_t axis;
  std::array<Cache, 2> caches;
  std::optional<int64_t> window;
};
} // namespace

Cache::Cache(Value operand, int64_t axis) {
  Value narrow = matchWidened(operand);
  auto op = (narrow ? narrow : operand).getDefiningOp<UpdateSliceOp>();
  if (!op || !op.getType().hasStaticShape() || op.getOffsets().size() != 1 ||
      ShapedType::isStatic(op.getStaticOffsets()[axis]))
    return;
  for (int64_t other : getOtherAxes(axis, getRank(op)))
    if (op.getUpdate().getType().getDimSize(other) !=
        op.getType().getDimSize(other))
      return;
  if (auto offset = op.getOffsets().front().getDefiningOp<ToIndexOp>()) {
    update = op;
    position = offset.getInput();
  }
}

std::optional<Match> Match::find(AttentionOp op) {
  int64_t axis = op.getLayout() == HeadLayout::Bshd ? 1 : 2;
  Match match{op, axis, {Cache(op.getK(), axis), Cache(op.getV(), axis)}};
  Value position = match.caches[0].position, mask = op.getMask();
  bool isBias = op.getMaskKind() == MaskKind::Bias;
  if (!position || position != match.caches[1].position ||
      (!isBias && op.getMaskKind() != MaskKind::Boolean) || getRank(mask) < 2 ||
      (op.getFill() && !(op.getFill()->convertToDouble() <= Band::kDropped)))
    return std::nullopt;
  int64_t rank = getRank(mask);
  SmallVector<int64_t> axes = getOperandAxes(mask, mask, {rank - 2, rank - 1});
  if (axes[1] == kNoAxis ||
      (axes[0] == kNoAxis && op.getQ().getType().getDimSize(axis) != 1))
    return std::nullopt;
  std::optional<Band> band = isBias ? Band::matchBias(mask, axes, position)
                                    : Band::match(mask, axes, position);
  if (!band || band->highest != 0 || band->lowest > 0)
    return std::nullopt;
  if (-band->lowest < op.getK().getType().getDimSize(axis) - 1)
    match.window = -band->lowest;
  return match;
}

/// `appends` has those that other attentions have made.
static void rewrite(Match match, DenseMap<Operation *, KVAppendOp> &appends) {
  AttentionOp op = match.op;
  OpBuilder builder(op);
  for (auto [operand, cache] :
       llvm::zip(op->getOpOperands().drop_front(), match.caches)) {
    KVAppendOp &append = appends[cache.update];
    if (!append) {
      builder.setInsertionPoint(cache.update);
      append = KVAppendOp::create(
          builder, cache.update.getLoc(), cache.update.getInput(),
          cache.update.getUpdate(), cache.position, match.axis);
      cache.update.replaceAllUsesWith(append.getUpdated());
    }
    builder.setInsertionPoint(op);
    operand.set(TensorBuilder(builder, op)
                    .cast(append.getPrefix(), op.getType().getElementType()));
  }
  op.getMaskMutable().clear();
  op.removeFillAttr();
  op.setMaskKind(match.window ? MaskKind::SlidingWindow : MaskKind::Causal);
  op.setWindow(match.window);
}

void rlx::raiseCaches(func::FuncOp function) {
  auto findAll = [&] {
    SmallVector<Match, 0> matches;
    function.walk([&](AttentionOp op) {
      if (std::optional<Match> match = Match::find(op))
        matches.push_back(*match);
    });
    return matches;
  };
  if (findAll().empty())
    return;
  // This also leaves the assertions that each update fits.
  resolveExtents(function, [&](const Extents &extents) {
    DenseMap<Operation *, KVAppendOp> appends;
    SmallVector<Match, 0> matches = findAll();
    // The last query must be that of the last new key.
    llvm::erase_if(matches, [&](Match &match) {
      return !llvm::all_of(match.caches, [&](Cache &cache) {
        return haveSameExtent(extents, {match.op.getQ(), match.axis},
                              {cache.update.getUpdate(), match.axis});
      });
    });
    for (const Match &match : matches)
      rewrite(match, appends);
  });
  resolveExtents(function);
}
