#include "TileLoader.h"

using namespace mlir;
using namespace mlir::rlx;
using Values = GPUBuilder::Values;

static Index dot(ArrayRef<Index> position, ArrayRef<Index> strides) {
  Index offset = 0;
  for (auto [index, stride] : llvm::zip_equal(position, strides))
    offset = offset + index * stride;
  return offset;
}

Factor Factor::get(const View &view, int64_t lineAxis, int64_t depthAxis,
                   Index firstLine) {
  return {view,
          {view.sizes[lineAxis]},
          {view.strides[lineAxis]},
          {view.sizes[depthAxis]},
          {view.strides[depthAxis]},
          firstLine};
}

TileRuns::TileRuns(GPUBuilder &b, Factor given, Type type, int64_t numLines,
                   int64_t tileDepth, int64_t maxStretch)
    : b(b), factor(std::move(given)), tileDepth(tileDepth),
      steps(factor.depthSizes) {
  steps.back() = ceilDiv(steps.back(), tileDepth);
  bool alongDepth = factor.runsAlongDepth();
  // A run is wholly inside the factor or wholly outside.
  int64_t share = numLines * tileDepth / b.getBlockThreads(),
          size = exec::getElementSize(type);
  width = std::min(share, kAccessBytes / size);
  if (!alongDepth)
    width = getKnownDivisor(factor.lineSizes.back(), width);
  else
    width = factor.depthStrides.back().is(1)
                ? getKnownDivisor(factor.depthSizes.back(), width)
                : 1;

  int64_t stretch =
      (alongDepth ? tileDepth : std::min(numLines, maxStretch / size)) / width;
  auto getPlace = [&](Index item) -> std::pair<Index, Index> {
    Index along = item % stretch * width, other = item / stretch;
    if (alongDepth)
      return {other, along};
    return {other / tileDepth * (stretch * width) + along, other % tileDepth};
  };
  // All the counts are powers of two, and so the places add up.
  auto [ownLine, ownDepth] = getPlace(b.getThread());
  Index lastLine = product(factor.lineSizes) - (alongDepth ? 1 : width);
  for (int64_t i : llvm::seq(share / width)) {
    auto [line, depth] = getPlace(i * b.getBlockThreads());
    line = ownLine + line;
    Shape position =
        b.delinearize(min(factor.firstLine + line, lastLine), factor.lineSizes);
    runs.push_back({line, ownDepth + depth,
                    factor.view.advancedBy(dot(position, factor.lineStrides))});
  }
}

SmallVector<TileRuns::Run, 0> TileRuns::locate(Index step) const {
  Shape position = b.delinearize(step, steps);
  Index first = position.back() * tileDepth, depth = factor.depthSizes.back();
  bool isEven = getKnownDivisor(depth, tileDepth) == tileDepth;
  SmallVector<Run, 0> located = runs;
  for (Run &run : located) {
    Index k = first + run.depth;
    if (!isEven) {
      run.isInside = b.isLess(k, depth);
      k = min(k, depth - (factor.runsAlongDepth() ? width : 1));
    }
    position.back() = k;
    run.source = run.source.advancedBy(dot(position, factor.depthStrides));
  }
  return located;
}

TileLoader::TileLoader(GPUBuilder &b, const MatrixUnit &unit, Factor factor,
                       int64_t numLines, int64_t maxStretch)
    : TileRuns(b, std::move(factor), unit.layout.factorType, numLines,
               unit.layout.tileDepth, maxStretch) {}

Values TileLoader::fetch(Index step) {
  return llvm::map_to_vector(locate(step), [&](const Run &run) -> Value {
    if (factor.compute)
      return factor.compute(run.line, step * tileDepth + run.depth, width);
    Value elements = b.load(run.source, 1, {width});
    if (!run.isInside)
      return elements;
    return arith::SelectOp::create(b, run.isInside, elements,
                                   b.getZero(factor.view.elementType, width));
  });
}

void TileLoader::put(ValueRange fetched, const View &tile) {
  for (auto [elements, run] : llvm::zip_equal(fetched, runs))
    b.store(factor.convert ? factor.convert(elements, width) : elements,
            tile.at({run.line, run.depth}),
            tile.strides[factor.runsAlongDepth() ? 1 : 0], {width});
}
