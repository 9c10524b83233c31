#include "ProductGenerator.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;

Streams::Streams(int64_t numPanels, int64_t vectors, const CPUTarget &target) {
  // One stream is about a third slower than four.
  constexpr int64_t most = 4;
  constexpr double lonePenalty = 0.4;
  double least = HUGE_VAL;
  for (int64_t tried = 1; tried <= most; ++tried) {
    int64_t items = llvm::divideCeilSigned(numPanels, tried),
            rounds = llvm::divideCeilSigned(items, target.numCores);
    double time = static_cast<double>(rounds) *
                  (static_cast<double>(tried) + lonePenalty);
    if (time < least &&
        (tried == 1 || tried * vectors <= target.numVectorRegisters / 2)) {
      least = time;
      count = tried;
      numItems = items;
    }
  }
}

ProductGenerator::ProductGenerator(CPUBuilder &b)
    : ContractionNest(b), b(b), sumType(getElementTypeOrSelf(c.op.getType(0))),
      lanes(b.getTarget().getLanes(sumType)) {
  for (unsigned loop : c.rowLoops)
    rowSizes.push_back(nest.loopSizes[loop]);
}

Shape ProductGenerator::atRow(Shape position, Index row) {
  for (auto [loop, index] :
       llvm::zip_equal(c.rowLoops, b.delinearize(row, rowSizes)))
    position[loop] = index;
  return position;
}

Value ProductGenerator::multiplyAdd(Value x, Value y, Value sum) {
  if (sumType.isInteger())
    return arith::AddIOp::create(b, sum, arith::MulIOp::create(b, x, y));
  return vector::FMAOp::create(b, x, y, sum);
}

void ProductGenerator::claimRows(const Shape &position, Index firstRow,
                                 Index numRows, int64_t numColumns) {
  const View &result = epilogue.getAccess();
  if (!result.strides[c.columnLoop].is(1))
    return;
  int64_t bytes = numColumns * exec::getElementSize(result.elementType);
  b.loop(0, numRows, 1, [&](Index i) {
    View row = result.at(atRow(position, firstRow + i));
    for (int64_t done = 0; done < bytes; done += b.getTarget().cacheLineBytes)
      b.prefetch(row, done, /*isWrite=*/true);
  });
}

/// The sums are still in the first-level cache. As a loop over that copy, the
/// epilogue is compiled once, and not for each of two dozen registers.
void ProductGenerator::finishRows(const Shape &start, Index firstRow,
                                  Index numRows, Index numColumns,
                                  const View &sums, int64_t width) {
  auto emitRows = [&](Index length, int64_t registers) {
    b.loop(0, numRows, 1, [&](Index i) {
      Shape position = atRow(start, firstRow + i);
      b.forEachVector(
          0, length, registers * lanes, [&](Index column, Lanes active) {
            position[c.columnLoop] = start[c.columnLoop] + column;
            epilogue.finish(position, c.columnLoop, active,
                            b.load(sums.advancedBy(i * width + column), 1,
                                   registers == 1 ? Lanes{lanes} : active));
          });
    });
  };
  int64_t registers = std::min<int64_t>(
      epilogue.getNest() ? b.getInterleaving(*epilogue.getNest()) : 1,
      llvm::PowerOf2Ceil(width / lanes));
  if (registers == 1 || numColumns.isStatic())
    return emitRows(numColumns, registers);
  // The mask of a whole panel is a constant, and so costs nothing.
  b.ifLess(
      numColumns, width, [&] { emitRows(numColumns, 1); },
      [&] { emitRows(width, registers); });
}
