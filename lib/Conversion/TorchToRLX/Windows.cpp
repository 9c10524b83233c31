#include "Windows.h"
#include "rlx/Runtime/Limits.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

Index WindowAxis::count(Index extent, bool roundsUp) const {
  Index room = max(extent + 2 * padding - getSpan() +
                       (roundsUp ? 2 * stride - 1 : stride),
                   0);
  return roundsUp ? min(room / stride, ceilDiv(extent + padding, stride))
                  : room / stride;
}

Term WindowAxis::getPositions(Call &b, Index count) const {
  return (b.range(size) * b.number(dilation) - b.number(padding)).unsqueeze(1) +
         b.range(count) * b.number(stride);
}

Window aten::getWindow(Call &b, size_t rank, ArrayRef<Index> sizes,
                       ArrayRef<int64_t> strides, ArrayRef<int64_t> paddings,
                       ArrayRef<int64_t> dilations) {
  Window window(rank);
  auto read = [&](ArrayRef<int64_t> list, size_t axis, int64_t lowest) {
    int64_t value = list.size() == rank ? list[axis]
                    : list.size() == 1  ? list[0]
                                        : -1;
    return b.require(lowest <= value && value <= rlxrt::kMaxWindow,
                     "expected sizes, strides, paddings and dilations up to "
                     "2^24, for " +
                         Twine(rank) + " axes")
               ? value
               : lowest;
  };
  Ints statics = getStatics(sizes);
  for (auto [axis, along] : llvm::enumerate(window))
    along = {read(statics, axis, 1),
             read(strides.empty() ? statics : strides, axis, 1),
             read(paddings, axis, 0), read(dilations, axis, 1)};
  return window;
}

Term aten::takeInside(Call &b, Term x, Term positions, int64_t axis) {
  Term isInside = (positions >= 0) & (positions < b.number(x.extent(axis)));
  Shape shape = isInside.shape();
  shape.append(x.rank() - axis - 1, 1);
  return where(isInside.reshape(shape), x.gather(positions, axis), 0);
}

Term aten::spreadInside(Term x, Term positions, int64_t axis, Index extent) {
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis + 1,
              shape.begin() + axis + positions.rank());
  shape[axis] = product(positions.shape());
  return x.reshape(shape).scatterAdd(positions.flatten(), axis, extent);
}
