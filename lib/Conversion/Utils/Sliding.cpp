#include "rlx/Conversion/Utils/Sliding.h"

using namespace mlir;
using namespace mlir::rlx;

/// An axis that has no window may be shorter than `start`.
static Terms sliceAll(Formula &f, ArrayRef<Term> xs, int64_t axis, Index start,
                      Index count, int64_t stride) {
  return llvm::map_to_vector(xs, [&](Term x) {
    return f.term(f.slice(
        x, axis, count.getStaticOr(0) > 0 ? start : min(start, x.extent(axis)),
        count, stride));
  });
}

static Index countWindows(WindowAxis along, Index padded) {
  along.padding = {};
  return along.count(padded);
}

Terms rlx::slide(Formula &f, Terms xs, int64_t axis, const WindowAxis &along,
                 Join join) {
  Index count = countWindows(along, xs.front().extent(axis));
  int64_t size = along.size.getStatic();
  Terms total;
  // Each of `xs` stands for `taps`. The bits of `size` tell which are needed.
  for (int64_t taps = 1;; taps *= 2) {
    if ((size & taps) != 0) {
      Terms next = sliceAll(f, xs, axis, size % taps * along.dilation, count,
                            along.stride);
      total = total.empty() ? next : join(total, next);
    }
    if (2 * taps > size)
      return total;
    Index length = max(xs.front().extent(axis) - taps * along.dilation, 0);
    Terms before = sliceAll(f, xs, axis, 0, length, 1);
    xs = join(before, sliceAll(f, xs, axis, taps * along.dilation, length, 1));
  }
}

Terms rlx::foldTaps(Formula &f, ArrayRef<Term> xs, const Window &window,
                    Join join) {
  constexpr int64_t maxUnrolled = 16;
  Shape counts;
  Index numTaps = 1;
  for (auto [along, extent] : llvm::zip_equal(window, xs.front().shape())) {
    counts.push_back(countWindows(along, extent));
    numTaps = numTaps * along.size;
  }
  auto take = [&](Index tap) {
    Terms taps(xs);
    for (int64_t axis : llvm::reverse(llvm::seq(std::ssize(window)))) {
      const WindowAxis &along = window[axis];
      if (!along.size.is(1) || along.stride != 1)
        taps = sliceAll(f, taps, axis, tap % along.size * along.dilation,
                        counts[axis], along.stride);
      tap = tap / along.size;
    }
    return taps;
  };
  Terms total = take(0);
  if (numTaps.getStatic() > maxUnrolled)
    return f.scan(total, {f.range(numTaps - 1) + 1}, numTaps - 1, {},
                  [&](ArrayRef<Term> before, ArrayRef<Term> tap) {
                    return join(before, take(getScalarAsIndex(f, tap[0])));
                  });
  for (int64_t tap = 1; tap < numTaps.getStatic(); ++tap)
    total = join(total, take(tap));
  return total;
}
