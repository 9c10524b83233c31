#include "rlx/Conversion/Utils/Convolution.h"

#include <numeric>

using namespace mlir;
using namespace mlir::rlx;

/// Makes one axis of `axis` and the next.
static Shape merge(Shape shape, int64_t axis) {
  shape[axis] = shape[axis] * shape[axis + 1];
  shape.erase(shape.begin() + axis + 1);
  return shape;
}

static Term split(Term x, int64_t axis, Index outer, Index inner) {
  Shape shape = x.shape();
  shape[axis] = inner;
  shape.insert(shape.begin() + axis, outer);
  return x.reshape(shape);
}

Convolution::Convolution(Formula &f, ConvOp op) : f(f), groups(op.getGroups()) {
  accumulator = op.getType().getElementType();
  Shape w = f.shapeOf(op.getWeights());
  for (auto [size, along] :
       llvm::zip_equal(llvm::drop_begin(w, 2), op.getSpatialAxes()))
    window.push_back(
        {size, along.stride, along.dilation, {along.low, along.high}});
}

template <typename OpT, typename... Operands>
Term Convolution::build(const Operands &...operands) const {
  SmallVector<int64_t> strides, dilations, padding, ends;
  for (const WindowAxis &along : window) {
    strides.push_back(along.stride);
    dilations.push_back(along.dilation);
    padding.push_back(along.padding.low.getStatic());
    ends.push_back(along.padding.high.getStatic());
  }
  if (ends != padding)
    padding.append(ends);
  return f.term(OpT::create(f, operands..., ArrayRef(strides),
                            ArrayRef(padding), ArrayRef(dilations), groups));
}

Convolution Convolution::getNext() const {
  Convolution next = *this;
  if (window.size() < 2)
    next.window.insert(next.window.begin(), WindowAxis());
  else
    next.window.erase(next.window.begin());
  return next;
}

Term Convolution::stepInput(Term x) const {
  if (window.size() < 2)
    return x.unsqueeze(2);
  x = unfold(f, x, 2, window.front()).moveAxis(3, 1);
  return x.reshape(merge(merge(x.shape(), 2), 0));
}

Shape Convolution::stepWeights(ArrayRef<Index> shape) const {
  Shape next(shape);
  if (window.size() > 2)
    return merge(next, 1);
  next.insert(next.begin() + 2, 1);
  return next;
}

Term Convolution::stepResult(Term y) const {
  if (window.size() < 2)
    return y.unsqueeze(2);
  y = y.moveAxis(2, 1);
  return y.reshape(merge(y.shape(), 0));
}

Term Convolution::apply(Term x, Term w) const {
  Term y = build<ConvOp>(x, w);
  if (accumulator)
    Value(y).setType(getTensorType(y).clone(accumulator));
  return y;
}

bool Convolution::hasPhases(Term w) const {
  constexpr int64_t maxPhases = 64, maxReach = 1 << 16;
  Index phases = 1;
  for (const WindowAxis &along : window) {
    auto [low, high, interior] = along.padding;
    if (!interior.isStatic() || (!interior.is(0) && along.stride != 1))
      return false;
    for (Index size : {low, high, interior, along.getSpan()})
      if (size.getStaticOr(-1) < 0 || size.getStatic() > maxReach)
        return false;
    phases = min(phases * (interior + 1), maxPhases + 1);
  }
  return getTensorType(w).hasStaticShape() && !phases.is(1) &&
         phases.getStatic() <= maxPhases;
}

/// Every `period`th result along `axis`, from `phase` on. There are `gain` more
/// of them than of the input's positions.
Term Convolution::applyPhase(Term x, Term w, int64_t axis, int64_t phase,
                             int64_t gain) const {
  Convolution next = *this;
  WindowAxis &along = next.window[axis];
  int64_t period = along.padding.interior.getStatic() + 1,
          size = along.size.getStatic(),
          step = period / std::gcd(period, along.dilation), first = 0;
  auto getOffset = [&] {
    return phase + first * along.dilation - along.padding.low.getStatic();
  };
  while (first < std::min(size, step) && getOffset() % period != 0)
    ++first;
  bool meetsTaps = first < std::min(size, step);
  int64_t count = meetsTaps ? llvm::divideCeilSigned(size - first, step) : 1,
          dilation = along.dilation * step / period,
          low = meetsTaps ? -getOffset() / period : 0,
          high = gain + (count - 1) * dilation - low;
  along = {count,
           1,
           dilation,
           {std::max<int64_t>(low, 0), std::max<int64_t>(high, 0)}};
  Term y = next.applyByPhases(
      x, f.term(f.slice(w, 2 + axis, meetsTaps ? first : 0, count, step)));
  y = y.narrow(2 + axis, std::max<int64_t>(-low, 0), x.extent(2 + axis) + gain);
  return meetsTaps ? y : f.zeros(y.shape(), y.getElementType());
}

Term Convolution::applyByPhases(Term x, Term w) const {
  const WindowAxis *along = llvm::find_if(
      window, [](const WindowAxis &a) { return !a.padding.interior.is(0); });
  if (along == window.end())
    return apply(x, w);
  int64_t axis = along - window.begin(),
          period = along->padding.interior.getStatic() + 1,
          beyond =
              (along->padding.low + along->padding.high + 2 - along->getSpan())
                  .getStatic();
  // With the channels last, they are joined as whole vectors.
  Terms phases;
  for (int64_t phase : llvm::seq(period))
    phases.push_back(applyPhase(x, w, axis, phase,
                                llvm::divideCeilSigned(beyond, period) - 1)
                         .moveAxis(1, -1));
  Term y = stack(phases, 2 + axis);
  return y.reshape(merge(y.shape(), 1 + axis))
      .narrow(1 + axis, 0, (x.extent(2 + axis) - 1) * period + beyond)
      .moveAxis(-1, 1);
}

Term Convolution::applyPlanar(Term x, Term w) const {
  // Where unfolding would take much memory, each tap is a convolution of its
  // own.
  constexpr int64_t manyElements = 1 << 23, maxSummedTaps = 64;
  if (WindowAxis along = window.empty() ? WindowAxis() : window.front();
      window.size() > 2 && along.size.getStaticOr(INT64_MAX) <= maxSummedTaps &&
      along.size.getStatic() > along.stride &&
      product(x.shape()).getStaticOr(0) * along.size.getStatic() >
          manyElements) {
    Convolution one = *this;
    one.window.front() = {};
    one.accumulator =
        getAccumulatorType(accumulator ? accumulator : x.getElementType());
    Index count = along.count(x.extent(2));
    Shape low(x.rank(), 0), high = low;
    low[2] = along.padding.low;
    high[2] = along.padding.high;
    x = f.term(f.pad(x, low, high, f.getZeroAttr(x.getElementType())));
    Term sum;
    for (int64_t tap : llvm::seq(along.size.getStatic())) {
      Term y = one.applyPlanar(
          f.term(f.slice(x, 2, tap * along.dilation, count, along.stride)),
          w.narrow(2, tap, 1));
      sum = sum ? sum + y : y;
    }
    return sum;
  }
  if (window.size() != 2) {
    Term input = stepInput(x);
    Term y = getNext().applyPlanar(input, w.reshape(stepWeights(w.shape())));
    return window.size() < 2
               ? y.at(2, 0)
               : split(y, 0, x.extent(0), window.front().count(x.extent(2)))
                     .moveAxis(1, 2);
  }
  Convolution even = *this;
  Shape low(4, 0), high = low;
  for (auto [i, along] : llvm::enumerate(even.window))
    if (!along.padding.low.isSameAs(along.padding.high)) {
      low[2 + i] = std::exchange(along.padding.low, 0);
      high[2 + i] = std::exchange(along.padding.high, 0);
    }
  return even.apply(
      f.term(f.pad(x, low, high, f.getZeroAttr(x.getElementType()))), w);
}

Term Convolution::differentiateInput(Term dy, Term w,
                                     ArrayRef<Index> extents) const {
  if (window.size() == 2)
    return build<Conv2dBackwardInputOp>(dy, w, getDynamics(extents),
                                        getStatics(extents));
  Shape next(extents);
  if (window.size() < 2)
    next.insert(next.begin(), 1);
  else
    next.erase(next.begin());
  // The planes' sums are added up below, and must not be rounded before that.
  Type type = dy.getElementType();
  if (window.size() > 2) {
    dy = f(dy);
    w = f(w);
  }
  Term gradient = stepResult(dy);
  Term dx = getNext().differentiateInput(
      gradient, w.reshape(stepWeights(w.shape())), next);
  if (window.size() < 2)
    return dx.at(2, 0);
  dx = split(split(dx, 1, w.extent(1) * groups, w.extent(2)), 0, dy.extent(0),
             dy.extent(2));
  const WindowAxis &along = window.front();
  return spreadInside(dx.moveAxis(1, 3),
                      along.getPositions(f, along.count(extents.front())), 2,
                      extents.front())
      .cast(type);
}

Term Convolution::differentiateWeights(Term x, Term dy,
                                       ArrayRef<Index> shape) const {
  if (window.size() == 2)
    return build<Conv2dBackwardWeightOp>(x, dy, getStatics(shape.take_back(2)))
        .reshape(shape);
  Term input = stepInput(x);
  return getNext()
      .differentiateWeights(input, stepResult(dy), stepWeights(shape))
      .reshape(shape);
}
