#include "MatmulSchedule.h"

using namespace mlir;
using namespace mlir::rlx;

/// All the taps, if those of one channel are next to each other, as they are in
/// PyTorch's weights. One transposition then packs them all.
int64_t rlx::countInnerTaps(const ContractionNest &product) {
  const Shape &strides = product.getColumnAccess().strides;
  Index stride = 1;
  for (unsigned loop : llvm::reverse(product.c.tapLoops)) {
    if (!stride.isStatic() || !strides[loop].isSameAs(stride))
      return 1;
    stride = stride * product.nest.loopSizes[loop];
  }
  return strides[product.c.depthLoop].isSameAs(stride)
             ? std::max<int64_t>(stride.getStaticOr(1), 1)
             : 1;
}

/// Whether the column input is a weight, or a view of one that is known at
/// load.
static bool isStaticWeight(Contraction &c) {
  Value matrix = c.getColumnInput().get();
  BlockArgument source = c.findSource(c.columnInput);
  if (!source || !cast<ShapedType>(matrix.getType()).hasStaticShape() ||
      !c.op->getParentOfType<func::FuncOp>().getArgAttr(source.getArgNumber(),
                                                        exec::kWeightAttr))
    return false;
  for (; matrix != source; matrix = matrix.getDefiningOp()->getOperand(0))
    if (matrix.getDefiningOp()->getNumOperands() > 1)
      return false;
  return true;
}

std::optional<SmallVector<int64_t>> rlx::getPackedOrder(Contraction c) {
  if (!isStaticWeight(c))
    return std::nullopt;
  SmallVector<unsigned> loops = c.batchLoops;
  loops.push_back(c.columnLoop);
  loops.append(c.tapLoops);
  loops.push_back(c.depthLoop);
  AffineMap map = c.op.getMatchingIndexingMap(&c.getColumnInput());
  SmallVector<int64_t> axes;
  for (unsigned loop : loops) {
    std::optional<unsigned> axis =
        map.getResultPosition(getAffineDimExpr(loop, map.getContext()));
    if (!axis)
      return std::nullopt;
    axes.push_back(*axis);
  }
  return axes;
}

static bool suitsDots(ContractionNest &product, int64_t lanes) {
  // Adding up the lanes costs as much as about three steps along the depth.
  constexpr int64_t minSteps = 8;
  Contraction &c = product.c;
  return isa<FloatType>(getElementTypeOrSelf(c.op.getType(0))) &&
         c.tapLoops.empty() &&
         product.getRowAccess().strides[c.depthLoop].is(1) &&
         product.getColumnAccess().strides[c.depthLoop].is(1) &&
         product.nest.loopSizes[c.depthLoop].getStaticOr(0) >= minSteps * lanes;
}

/// The most rows for which dot products are faster than packing. All the rows
/// are read again for each group of columns, and so should stay in the cache.
static int64_t chooseDotRows(ContractionNest &product, const CPUTarget &target,
                             int64_t lanes) {
  // A prologue runs again for every three rows.
  constexpr int64_t fewest = 3;
  int64_t most = product.c.prologue ? 2 * fewest : 48;
  int64_t depth = product.nest.loopSizes[product.c.depthLoop].getStatic();
  int64_t rowBytes =
      depth * exec::getElementSize(product.getRowAccess().elementType);
  return std::min(
      {most, depth / lanes * 2, std::max(target.l2Bytes / rowBytes, fewest)});
}

MatmulSchedule MatmulSchedule::choose(CPUBuilder &b) {
  // Packing the column operand for so many rows costs a few percent.
  constexpr int64_t mostRows = 256;
  const CPUTarget &target = b.getTarget();
  ContractionNest product(b);
  const View &columns = product.getColumnAccess();
  bool isPacked = getPackedOrder(product.c).has_value();
  bool copiesRows = !isPacked && columns.strides[product.c.columnLoop].is(1);
  std::optional<DepthGroup> group = DepthGroup::find(product, target);
  // A small weight had better be packed for each program's own tile.
  constexpr int64_t minKeptBytes = int64_t{1} << 18;
  bool isKept = isPacked && exec::getByteSize(cast<ShapedType>(
                                product.c.getColumnInput().get().getType())) >=
                                minKeptBytes;
  MatmulSchedule schedule{.packsAtLoad = isPacked,
                          .tile =
                              MatmulTile::choose(product.c, target, mostRows,
                                                 copiesRows, group, isKept),
                          .rowBlock = mostRows,
                          .cores = isPacked ? target.numCores : 1};
  int64_t lanes = schedule.tile.lanes;
  if (!isPacked && suitsDots(product, lanes))
    schedule.dotRows = chooseDotRows(product, target, lanes);

  int64_t taps = isPacked || group ? 1 : countInnerTaps(product);
  int64_t rowBytes =
      schedule.tile.getWidth() * schedule.tile.getStep() *
      exec::getElementSize(product.c.getColumnInput().get().getType());
  // The cache also holds the block that is being fetched, and the rows.
  schedule.depthBlock = std::max(
      target.l2Bytes / (taps == 1 ? 8 : 4) / taps / rowBytes, kMatmulUnroll);
  // A block that is packed in the call had better be written and read in the
  // first-level cache. But the sums are stored after each, so it must not be
  // too shallow.
  constexpr int64_t minPackedDepth = 96;
  if (int64_t inL1 = llvm::alignDown(target.l1Bytes / 2 / rowBytes, lanes);
      !isPacked && taps == 1 && inL1 >= minPackedDepth &&
      inL1 < schedule.depthBlock)
    schedule.blocksPerFetch = std::exchange(schedule.depthBlock, inL1) / inL1;
  // The rows of a matrix are often whole pages apart, and then share a few sets
  // of the cache. Those cannot hold more than the next block.
  if (copiesRows)
    schedule.blocksPerFetch = 1;
  return schedule;
}

void MatmulSchedule::describe(ScheduleFields &fields, CPUBuilder &b) {
  constexpr int64_t maxBlock = 1 << 24, maxCores = 1024;
  ContractionNest product(b);
  tile.lanes =
      b.getTarget().getLanes(getElementTypeOrSelf(product.c.op.getType(0)));
  tile.group = DepthGroup::find(product, b.getTarget());
  fields.add("packs_at_load", packsAtLoad);
  fields.add("dot_rows", dotRows, 0, maxBlock);
  fields.add("tile_rows", tile.rows, 1, MatmulTile::kMaxRows);
  fields.add("tile_vectors", tile.vectors, 1, MatmulTile::kMaxVectors);
  fields.add("row_block", rowBlock, 1, maxBlock);
  fields.add("cores", cores, 1, maxCores);
  fields.add("depth_block", depthBlock, kMatmulUnroll, maxBlock);
  fields.add("blocks_per_fetch", blocksPerFetch, 1, maxBlock);

  fields.require(tile.countRegisters(b.getTarget()) <=
                     b.getTarget().numVectorRegisters,
                 "the tile needs " + Twine(tile.countRegisters(b.getTarget())) +
                     " vector registers, but the processor has " +
                     Twine(b.getTarget().numVectorRegisters));
  fields.require(dotRows == 0 ||
                     (!packsAtLoad && suitsDots(product, tile.lanes)),
                 "`dot_rows` must be 0, unless both operands are floats that "
                 "are read along a long depth");
  if (auto unpack =
          product.c.getColumnInput().get().getDefiningOp<linalg::UnPackOp>()) {
    int64_t width = unpack.getStaticInnerTiles().front();
    fields.require(packsAtLoad && width == tile.getWidth(),
                   "its weights have been packed already, for tiles of " +
                       Twine(width) + " columns");
  } else {
    fields.require(!packsAtLoad || getPackedOrder(product.c),
                   "it has `packs_at_load`, but its columns are no weight");
  }
}
