// A product of one row by weights that were packed at load, as in a step of
// decoding. Each weight is used once, so this takes as long as reading them.

#include "ProductGenerator.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = KernelBuilder::Values;

namespace {

class RowGenerator : ProductGenerator {
public:
  RowGenerator(CPUBuilder &b, const MatmulSchedule &schedule)
      : ProductGenerator(b), tile(schedule.tile), width(tile.getWidth()),
        maxDepth(schedule.depthBlock),
        depth(nest.loopSizes[c.depthLoop] / tile.getStep()),
        unpack(c.getColumnInput().get().getDefiningOp<linalg::UnPackOp>()) {
    // Looking for subnormals would take as long as the products.
    if (tile.group && tile.group->flushesSubnormals())
      tile.group = tile.group->getFallback();
  }

  bool applies() {
    return unpack && c.batchLoops.empty() && c.tapLoops.empty();
  }
  Index getNumRows() const { return product(rowSizes); }
  void generate();

private:
  Values emitStep(ArrayRef<View> panels, Index k, ValueRange before);
  Values emitSums(ArrayRef<View> panels);

  MatmulTile tile;
  int64_t width, maxDepth;
  Index depth;
  linalg::UnPackOp unpack;
};

} // namespace

Values RowGenerator::emitStep(ArrayRef<View> panels, Index k,
                              ValueRange before) {
  const std::optional<DepthGroup> &group = tile.group;
  const View &row = getRowAccess();
  Values after;
  if (group) {
    View words = b.viewAsWords(row, group->getWordType(b)).advancedBy(k);
    size_t count = before.size() / panels.size();
    for (const View &panel : panels)
      after.append(group->takeStep(b, words, panel.advancedBy(k * width), width,
                                   before.slice(after.size(), count)));
    return after;
  }
  Value factor = applyCasts(
      b.load(row.advancedBy(k * row.strides[c.depthLoop]), 0, {lanes}),
      1 - c.columnInput);
  for (const View &panel : panels)
    for (int64_t column = 0; column < width; column += lanes) {
      Value vector = b.load(panel.advancedBy(k * width + column), 1, {lanes});
      after.push_back(multiplyAdd(factor, applyCasts(vector, c.columnInput),
                                  before[after.size()]));
    }
  return after;
}

Values RowGenerator::emitSums(ArrayRef<View> panels) {
  int64_t stepBytes = width * exec::getElementSize(panels.front().elementType),
          line = b.getTarget().cacheLineBytes,
          unroll = std::max<int64_t>(line / stepBytes, 1);
  auto takeStep = [&](Index k, ValueRange before) {
    return emitStep(panels, k, before);
  };
  auto takeLine = [&](Index k, ValueRange before) {
    for (const View &panel : panels)
      for (int64_t bytes = 0; bytes < stepBytes; bytes += line)
        b.prefetch(panel.advancedBy(k * width), Streams::kBytesAhead + bytes);
    Values sums(before);
    for (int64_t i : llvm::seq(unroll))
      sums = takeStep(k + i, sums);
    return sums;
  };
  // Each block of the depth is summed from zero, which limits rounding error.
  Blocks blocks = Blocks::divide(depth, ceilDiv(depth, maxDepth),
                                 std::max(unroll, kMatmulUnroll));
  Values zeros = getZeros(tile.group, 1, std::ssize(panels) * tile.vectors);
  Values all =
      b.loop(0, blocks.count, 1, zeros, [&](Index block, ValueRange before) {
        Index first = block * blocks.size, length = blocks.getLength(block),
              whole =
                  (depth % unroll).is(0) ? length : length - length % unroll;
        b.freeVectorRegisters();
        Values sums = b.loop(first, first + whole, unroll, zeros, takeLine);
        if (!(depth % unroll).is(0))
          sums = b.loop(first + whole, first + length, 1, sums, takeStep);
        for (auto [sum, earlier] : llvm::zip_equal(sums, before))
          sum = b.add(earlier, sum);
        return sums;
      });
  return tile.group ? tile.group->arrange(b, all, 1) : all;
}

void RowGenerator::generate() {
  View packed = b.getView(unpack.getSource()),
       sums = View::dense(nullptr, sumType, {});
  if (tile.group)
    packed = b.viewAsWords(packed, tile.group->getWordType(b));
  Blocks columns(nest.loopSizes[c.columnLoop], width);
  Streams streams(columns.count.getStatic(),
                  std::ssize(getZeros(tile.group, 1, tile.vectors)),
                  b.getTarget());
  b.parallelFor(streams.numItems, depth * streams.count * tile.vectors * 2,
                streams.count * width * exec::getElementSize(sumType),
                [&](Index item) {
                  SmallVector<View, 0> panels;
                  for (int64_t stream : llvm::seq(streams.count))
                    panels.push_back(packed.advancedBy(
                        min(streams.getPanel(item, stream), columns.count - 1) *
                        depth * width));
                  for (auto [i, sum] : llvm::enumerate(emitSums(panels)))
                    b.store(sum, sums.advancedBy(i * lanes), 1, {lanes});
                  b.loop(0, streams.count, 1, [&](Index stream) {
                    Index panel = streams.getPanel(item, stream);
                    Shape position(nest.loopSizes.size(), 0);
                    position[c.columnLoop] = panel * width;
                    b.ifLess(panel, columns.count, [&] {
                      finishRows(position, 0, 1, columns.getLength(panel),
                                 sums.advancedBy(stream * width), width);
                    });
                  });
                });
}

void rlx::generateRowOr(CPUBuilder &b, const MatmulSchedule &schedule,
                        function_ref<void()> otherwise) {
  RowGenerator row(b, schedule);
  if (!row.applies())
    return otherwise();
  Index others = row.getNumRows() - 1;
  b.ifLess(0, max(others, 0 - others), otherwise, [&] { row.generate(); });
}
