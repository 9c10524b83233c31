#include "NestEmitter.h"

using namespace mlir;
using namespace mlir::rlx;

static constexpr int64_t kSide = 32;

std::optional<Transposition> Transposition::find(const NestEmitter &loops) {
  const KernelNest &nest = loops.nest;
  linalg::GenericOp op = nest.op;
  auto isLong = [&](int64_t loop) {
    return nest.loopSizes[loop].getStaticOr(kSide) >= kSide / 2;
  };
  if (!loops.reductionLoops.empty() || loops.parallelLoops.empty() ||
      !isLong(loops.parallelLoops.back()))
    return std::nullopt;
  int64_t writeLoop = loops.parallelLoops.back();
  for (auto [input, tensor] : llvm::enumerate(op.getInputs())) {
    const Shape &strides = nest.getAccesses()[input].strides;
    if (strides[writeLoop].is(0) || strides[writeLoop].is(1) ||
        llvm::count(op.getInputs(), tensor) != 1)
      continue;
    for (int64_t loop : loops.parallelLoops)
      if (strides[loop].is(1) && isLong(loop))
        return Transposition{static_cast<unsigned>(input), loop, writeLoop};
  }
  return std::nullopt;
}

void Transposition::launch(GPUBuilder &b, NestEmitter &loops) const {
  KernelNest &nest = loops.nest;
  const View &source = nest.getAccesses()[input];
  Shape grid = nest.loopSizes;
  for (int64_t loop : {readLoop, writeLoop})
    grid[loop] = ceilDiv(grid[loop], kSide);
  b.launch(product(grid), [&](Index block) {
    // With one more bank in a line, a column is in different ones.
    int64_t padding =
        std::max<int64_t>(4 / exec::getElementSize(source.elementType), 1);
    View square =
        b.allocateShared(source.elementType, {kSide, kSide}, kSide + padding);
    Shape corner = b.delinearize(block, grid);
    // Neighbouring threads go along `fast`.
    auto sweep = [&](int64_t fast, int64_t slow,
                     function_ref<void(const Shape &, const View &)> body) {
      b.loop(0, kSide * kSide, b.getBlockThreads(), [&](Index first) {
        Index item = first + b.getThread(), along = item % kSide,
              across = item / kSide;
        Shape position = corner;
        position[fast] = corner[fast] * kSide + along;
        position[slow] = corner[slow] * kSide + across;
        b.ifLess(position[fast], nest.loopSizes[fast], [&] {
          b.ifLess(position[slow], nest.loopSizes[slow], [&] {
            body(position, fast == readLoop ? square.at({across, along})
                                            : square.at({along, across}));
          });
        });
      });
    };
    sweep(readLoop, writeLoop, [&](const Shape &position, const View &cell) {
      b.store(b.load(source.at(position)), cell);
    });
    b.barrier();
    sweep(writeLoop, readLoop, [&](const Shape &position, const View &cell) {
      KernelNest::Point point{position};
      nest.storeResults(
          point, nest.evaluate(point, nest.getInitialValues(point),
                               {nest.op.getInputs()[input], b.load(cell)}));
    });
  });
}
