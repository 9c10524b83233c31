#include "Taps.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

namespace {

/// One axis of `grid_sample`.
struct GridAxis {
  enum Padding { Zeros, Border, Reflection };

  /// The place, and its derivative by the one that is given.
  std::pair<Term, Term> moveInside(Term place) const;
  /// Fills `taps`, and `slopes` with the derivative of each weight.
  void locate(Term coordinate, Mode mode);

  Term size;
  int64_t padding;
  bool alignsCorners;
  Taps taps;
  Terms slopes;
};

/// Visits each pixel that the points of a grid read.
class Sampler {
public:
  Sampler(Call &b, Term image, Term grid, int64_t interpolation,
          int64_t padding, bool alignsCorners);

  Results sample();
  /// The gradients of the image and of the grid.
  Results differentiate(Term dy);

private:
  struct Corner {
    /// Which tap of each axis it is.
    SmallVector<size_t> taps;
    /// In the flattened image; -1 for a pixel outside it.
    Term offsets;
  };
  /// `x` times the weights of `corner`, with the slope for that of `axis`.
  Term weigh(Term x, const Corner &corner, std::optional<size_t> axis = {});
  Term read(const Corner &corner) {
    return where(corner.offsets >= 0, image.flatten().gather(corner.offsets, 0),
                 0);
  }

  Call &b;
  Term image;
  SmallVector<GridAxis, 0> axes;
  SmallVector<Corner, 0> corners;
};

} // namespace

std::pair<Term, Term> GridAxis::moveInside(Term place) const {
  Term slope = size * 0 + 1;
  if (padding == Reflection) {
    double low = alignsCorners ? 0 : -0.5;
    Term span = alignsCorners ? size - 1 : size, distance = abs(place - low);
    Term rest = combine(BinaryKind::Mod, distance, span);
    Term isEven = equal(combine(BinaryKind::Mod, floor(distance / span), 2), 0);
    slope = where(isEven ^ (place < low), slope, -slope);
    place = where(span > 0, where(isEven, rest, span - rest) + low, 0);
  }
  if (padding == Zeros)
    return {place, slope};
  return {min(max(place, 0), size - 1),
          where((place > 0) & (place < size - 1), slope, 0)};
}

void GridAxis::locate(Term coordinate, Mode mode) {
  Term scale = (alignsCorners ? size - 1 : size) / 2;
  Term place = (coordinate + 1) * scale;
  place = alignsCorners ? place : place - 0.5;
  if (mode != Mode::Cubic) {
    auto [inside, slope] = moveInside(place);
    taps = mode == Mode::Linear ? interpolate(mode, inside)
                                : Taps{{inside.apply(UnaryKind::Round), {}}};
    slopes = {-slope * scale, slope * scale};
    return;
  }
  taps = interpolate(mode, place);
  for (Tap &tap : taps)
    tap.position = moveInside(tap.position).first;
  constexpr double a = kCubicSlope;
  auto near = [&](Term d) {
    return (3 * (a + 2) * d - 2 * (a + 3)) * d * scale;
  };
  auto far = [&](Term d) { return ((3 * a * d - 10 * a) * d + 8 * a) * scale; };
  Term t = place - floor(place);
  slopes = {far(t + 1), near(t), -near(1 - t), -far(2 - t)};
}

Sampler::Sampler(Call &b, Term given, Term grid, int64_t interpolation,
                 int64_t padding, bool alignsCorners)
    : b(b), image(b(given)) {
  int64_t rank = image.rank() - 2;
  if (!b.require(interpolation >= 0 && interpolation <= (rank == 2 ? 2 : 1) &&
                     padding >= 0 && padding <= 2,
                 "there is no such mode") ||
      !b.require(grid.rank() == image.rank() &&
                     isa<FloatType>(image.getElementType()),
                 "expected floats, and a grid of the input's rank"))
    return;
  Mode mode =
      std::array{Mode::Linear, Mode::Nearest, Mode::Cubic}[interpolation];
  Type type = image.getElementType();
  Term points = grid.cast(type).unsqueeze(1);
  Shape planes(image.rank(), 1);
  planes[0] = image.extent(0);
  planes[1] = image.extent(1);
  corners.push_back({{}, b.range(product(planes)).reshape(planes)});
  for (int64_t i : llvm::seq(rank)) {
    Index extent = image.extent(i + 2);
    axes.push_back({b.number(extent, type), padding, alignsCorners});
    // The grid has the last axis first.
    axes.back().locate(points.at(-1, rank - 1 - i), mode);
    for (const Corner &outer : std::exchange(corners, {}))
      for (auto [number, tap] : llvm::enumerate(axes.back().taps)) {
        Corner &corner = corners.emplace_back(outer);
        corner.taps.push_back(number);
        corner.offsets = where((outer.offsets >= 0) & (tap.position >= 0) &
                                   (tap.position < axes.back().size),
                               outer.offsets * b.number(extent) +
                                   tap.position.cast(b.getI64Type()),
                               -1);
      }
  }
}

Term Sampler::weigh(Term x, const Corner &corner, std::optional<size_t> axis) {
  Term all;
  for (auto [i, own, tap] : llvm::enumerate(axes, corner.taps))
    if (Term weight = i == axis ? own.slopes[tap] : own.taps[tap].weight)
      all = all ? all * weight : weight;
  return all ? x * all : x;
}

Results Sampler::sample() {
  Term sum;
  for (const Corner &corner : corners) {
    Term part = weigh(read(corner), corner);
    sum = sum ? sum + part : part;
  }
  return sum;
}

Results Sampler::differentiate(Term dy) {
  if (!b.require(dy.rank() == image.rank(),
                 "expected a gradient like the result") ||
      !b.getFailure().empty())
    return {};
  dy = b(dy);
  Terms parts, offsets,
      slopes(axes.size(), b.zeros(dy.shape(), dy.getElementType()));
  for (const Corner &corner : corners) {
    parts.push_back(weigh(dy, corner).flatten());
    offsets.push_back(corner.offsets.expand(dy.shape()).flatten());
    for (auto [i, sum] : llvm::enumerate(slopes))
      if (corners.size() > 1)
        sum = sum + weigh(read(corner) * dy, corner, i);
  }
  for (Term &sum : slopes)
    sum = sum.sum(1);
  std::ranges::reverse(slopes);
  return {concat(parts, 0)
              .scatterAdd(concat(offsets, 0), 0, product(image.shape()))
              .reshape(image.shape()),
          stack(slopes, -1)};
}

void aten::populateGridSamplingRules(Rules &rules) {
  rules.add(
      "grid_sampler grid_sampler_2d grid_sampler_3d",
      [](Call &b, Ranked<4, 5> image, Term grid, int64_t interpolation,
         int64_t padding, bool aligns) {
        return Sampler(b, image, grid, interpolation, padding, aligns).sample();
      });
  rules.add("grid_sampler_2d_backward grid_sampler_3d_backward",
            [](Call &b, Term dy, Ranked<4, 5> image, Term grid,
               int64_t interpolation, int64_t padding, bool aligns, Ignored) {
              return Sampler(b, image, grid, interpolation, padding, aligns)
                  .differentiate(dy);
            });
}
