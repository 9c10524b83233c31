#include "Taps.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

namespace {

using Scales = SmallVector<std::optional<double>>;

/// How `upsample` was called.
struct Resize {
  /// How far apart in the input two pixels of the result are.
  Term getStep(Call &b, size_t i, Index from, Index to, Type type) const;
  Taps getTaps(Call &b, size_t i, Index from, Index to,
               Term mayIgnoreScale) const;
  Term apply(Call &b, Term x, ArrayRef<Index> sizes, bool isGradient) const;

  Mode mode;
  bool alignsCorners = false;
  /// By axis. PyTorch goes by these, where given, and not by the sizes.
  Scales scales;
};

} // namespace

Term Resize::getStep(Call &b, size_t i, Index from, Index to, Type type) const {
  if (alignsCorners)
    return b.number(from - 1, type) / b.number(max(to - 1, 1), type);
  return i < scales.size() && scales[i] > 0
             ? b.term(b.scalar(type, 1 / *scales[i]))
             : b.number(from, type) / b.number(to, type);
}

Taps Resize::getTaps(Call &b, size_t i, Index from, Index to,
                     Term mayIgnoreScale) const {
  // The same roundings as PyTorch's, since they decide which element is
  // nearest.
  Type type = b.getElementType().isF64() && mode >= Mode::Linear
                  ? b.getF64Type()
                  : b.getF32Type();
  Term places = b.range(to, type), last = b.number(from - 1, type);
  Term step = getStep(b, i, from, to, type);
  Taps taps;
  if (mode >= Mode::Linear) {
    // An axis that keeps its size is copied.
    step = mode == Mode::Linear
               ? where(equal(b.number(from), b.number(to)), 1, step)
               : step;
    places = alignsCorners ? places * step : (places + 0.5) * step - 0.5;
    taps = interpolate(mode, mode == Mode::Linear ? max(places, 0) : places);
  } else {
    if (mayIgnoreScale)
      step =
          where(mayIgnoreScale & equal(b.number(from), b.number(to)), 1,
                where(mayIgnoreScale & equal(b.number(from * 2), b.number(to)),
                      0.5, step));
    taps.push_back(
        {floor((mode == Mode::Nearest ? places : places + 0.5) * step), {}});
  }
  for (Tap &tap : taps)
    tap.position = min(max(tap.position, 0), last).cast(b.getI64Type());
  return taps;
}

Term Resize::apply(Call &b, Term x, ArrayRef<Index> sizes,
                   bool isGradient) const {
  if (!b.require(
          x.rank() == std::ssize(sizes) + 2 &&
              (mode < Mode::Linear || isa<FloatType>(x.getElementType())),
          "expected floats, with a batch, channels and an axis for each size"))
    return {};
  // PyTorch's kernel for small images, and its gradients, go by the sizes along
  // an axis that keeps or doubles its size.
  constexpr int64_t maxHeightAndWidth = 128;
  Term mayIgnoreScale;
  if (mode == Mode::Nearest && (isGradient || sizes.size() == 2))
    mayIgnoreScale =
        b.number(isGradient ? 0 : sizes[0] + sizes[1]) <= maxHeightAndWidth;
  for (auto [i, size] : llvm::enumerate(sizes)) {
    int64_t axis = i + 2;
    Term sum;
    for (Tap tap : isGradient
                       ? getTaps(b, i, size, x.extent(axis), mayIgnoreScale)
                       : getTaps(b, i, x.extent(axis), size, mayIgnoreScale)) {
      auto weigh = [&](Term y) {
        return tap.weight ? b(y) * tap.weight.along(axis, y) : y;
      };
      Term part = isGradient ? weigh(b(x)).scatterAdd(tap.position, axis, size)
                             : weigh(x.gather(tap.position, axis));
      sum = sum ? sum + part : part;
    }
    x = sum;
  }
  return x;
}

/// Reads the operands from `first` on: `align_corners` if the mode has it, and
/// the scales, each by itself or as a list.
static Resize readResize(Call &b, Mode mode, size_t first) {
  Resize resize{mode};
  ArrayRef<Datum> rest = b.getOperands().drop_front(first);
  if (mode >= Mode::Linear)
    b.require(!rest.empty() &&
                  !read(b, rest.consume_front(), resize.alignsCorners),
              "expected whether to align the corners");
  for (const Datum &scale : rest.size() == 1 && rest[0].is(Datum::Kind::List)
                                ? ArrayRef(rest[0].items)
                                : rest)
    b.require(!read(b, scale, resize.scales.emplace_back()),
              "expected constant scales");
  return resize;
}

static Term upsample(Call &b, const Resize &resize, Term x,
                     const std::optional<Sizes> &given) {
  Shape sizes = given.value_or(Sizes()), shape = x.shape();
  for (auto [extent, scale] :
       llvm::zip(llvm::drop_begin(shape, 2), resize.scales)) {
    if (given ||
        !b.require(scale > 0 && scale < 0x1p24, "expected sizes or scales"))
      break;
    sizes.push_back(
        extent.isStatic()
            ? Index(std::min<double>(extent.getStatic() * *scale, kMaxElements))
            : getScalarAsIndex(b, (b.number(extent, b.getF64Type()) * *scale)
                                      .cast(b.getI64Type())));
  }
  return resize.apply(b, x, sizes, /*isGradient=*/false);
}

/// Resizes one axis by a filter that is as wide as the step, where that is more
/// than a pixel.
static Term filter(Call &b, const Resize &resize, size_t i, Term x, Index size,
                   bool isGradient) {
  int64_t axis = i + 2;
  Index from = isGradient ? size : x.extent(axis),
        to = isGradient ? x.extent(axis) : size;
  Type type = x.getElementType(), i64 = b.getI64Type();
  Term step = resize.getStep(b, i, from, to, type);
  if (resize.alignsCorners)
    step = where(b.number(to) > 1, step, 0);
  if (!isGradient)
    step = where(equal(b.number(from), b.number(to)), 1, step);
  Term width = max(step, 1),
       reach = width * (resize.mode == Mode::Cubic ? 2 : 1);
  Term centers = ((b.range(to, type) + 0.5) * step).unsqueeze(1);
  Index count =
      getScalarAsIndex(b, reach.apply(UnaryKind::Ceil).cast(i64)) * 2 + 1;
  Term places = floor(max(centers - reach + 0.5, 0)) + b.range(count, type);
  Term isInside =
      places < min(floor(centers + reach + 0.5), b.number(from, type));
  Term distance = abs((places - centers + 0.5) / width);
  Term weights =
      resize.mode == Mode::Cubic
          ? where(distance < 1, getNearWeight(distance, -0.5),
                  where(distance < 2, getFarWeight(distance, -0.5), 0))
          : max(1 - distance, 0);
  weights = where(isInside, weights, 0);
  Term total = weights.reduceKeeping(ReduceKind::Sum, 1);
  weights = weights / where(equal(total, 0), 1, total);
  x = x.moveAxis(axis, -1);
  int64_t last = x.rank() - 1;
  Term positions = where(isInside, places, -1).cast(i64);
  if (!isGradient)
    return where(isInside, x.gather(positions, last) * weights, 0)
        .sum(-1)
        .moveAxis(-1, axis);
  return (x.unsqueeze(-1) * weights)
      .reshapeLast(2, to * count)
      .scatterAdd(positions.flatten(), last, from)
      .moveAxis(-1, axis);
}

static Results resizeSmoothly(Call &b, const Resize &resize, Term x,
                              ArrayRef<Index> sizes, bool isGradient) {
  if (!isa<FloatType>(x.getElementType()) || sizes.size() != 2)
    return b.fail("expected an image of floats");
  x = b(x);
  for (size_t i : {1, 0})
    x = filter(b, resize, i, x, sizes[i], isGradient);
  return x;
}

/// Torch-MLIR's form of `torch.nn.functional.interpolate`.
static Results interpolateByName(Call &b, Ranked<3> x,
                                 const std::optional<Sizes> &sizes,
                                 const std::optional<Scales> &scales,
                                 StringRef name, std::optional<bool> aligns,
                                 std::optional<bool> recomputes,
                                 bool antialiases) {
  auto mode = llvm::StringSwitch<std::optional<Mode>>(name)
                  .Case("nearest", Mode::Nearest)
                  .Case("nearest-exact", Mode::NearestExact)
                  .Cases({"linear", "bilinear", "trilinear"}, Mode::Linear)
                  .Case("bicubic", Mode::Cubic)
                  .Default(std::nullopt);
  if (!mode || antialiases || recomputes.value_or(false))
    return b.fail("this form of the mode '" + name + "' is not supported");
  return upsample(b, {*mode, aligns.value_or(false), scales.value_or(Scales())},
                  x, sizes);
}

void aten::populateResamplingRules(Rules &rules) {
  auto add = [&](const Twine &name, Mode mode) {
    rules.add(
        name + " " + name + ".vec",
        [mode](Call &b, Ranked<3> x, const std::optional<Sizes> &sizes, Rest) {
          return upsample(b, readResize(b, mode, 2), x, sizes);
        });
    rules.add(name + "_backward",
              [mode](Call &b, Term dy, Ignored, const Sizes &shape, Rest) {
                return readResize(b, mode, 3)
                    .apply(b, dy,
                           ArrayRef<Index>(shape).drop_front(
                               std::min<size_t>(shape.size(), 2)),
                           /*isGradient=*/true);
              });
  };
  for (int rank : {1, 2, 3}) {
    add("upsample_nearest" + Twine(rank) + "d", Mode::Nearest);
    add("_upsample_nearest_exact" + Twine(rank) + "d", Mode::NearestExact);
  }
  for (StringRef name : {"linear1d", "bilinear2d", "trilinear3d"})
    add("upsample_" + name, Mode::Linear);
  add("upsample_bicubic2d", Mode::Cubic);
  rules.add("__interpolate.size_list_scale_list", interpolateByName);
  for (auto [name, mode] : {std::pair{"_upsample_bilinear2d_aa", Mode::Linear},
                            {"_upsample_bicubic2d_aa", Mode::Cubic}}) {
    rules.add(name, [mode](Call &b, Ranked<4, 4> x, const Sizes &sizes, Rest) {
      return resizeSmoothly(b, readResize(b, mode, 2), x, sizes,
                            /*isGradient=*/false);
    });
    rules.add(
        name + Twine("_backward"),
        [mode](Call &b, Ranked<4, 4> dy, Ignored, const Sizes &shape, Rest) {
          return resizeSmoothly(b, readResize(b, mode, 3), dy,
                                ArrayRef<Index>(shape).take_back(2),
                                /*isGradient=*/true);
        });
  }
}
