#include "Windows.h"
#include "Reducers.h"
#include "rlx/Conversion/Utils/Sliding.h"
#include "rlx/Runtime/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::rlx;
namespace hlo = mlir::rlx::stablehlo;

Window rlx::getWindow(ArrayRef<Index> sizes,
                      std::optional<ArrayRef<int64_t>> strides,
                      std::optional<ArrayRef<int64_t>> dilations,
                      std::optional<ArrayRef<int64_t>> baseDilations,
                      ArrayRef<Index> padding) {
  Window window;
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    auto entry = [&](std::optional<ArrayRef<int64_t>> list) {
      return list ? (*list)[axis] : 1;
    };
    auto side = [&](size_t end) {
      return padding.empty() ? 0 : padding[2 * axis + end];
    };
    window.push_back({size,
                      entry(strides),
                      entry(dilations),
                      {side(0), side(1), entry(baseDilations) - 1}});
  }
  return window;
}

static Term pad(Importer &b, Term x, Value value, const Window &window) {
  return rlx::pad(b, x, value,
                  llvm::map_to_vector(
                      window, [](const WindowAxis &a) { return a.padding; }));
}

/// `[taps, windows...]`, with the taps in row-major order.
static Term unfoldAll(Importer &b, Term x, Value padding,
                      const Window &window) {
  x = pad(b, x, padding, window);
  Shape taps;
  for (auto [axis, along] : llvm::enumerate(window)) {
    if (along.size.is(1) && along.stride == 1)
      continue;
    int64_t place = std::ssize(taps);
    x = unfold(b, x, place + axis, {along.size, along.stride, along.dilation})
            .moveAxis(place + axis, place);
    taps.push_back(along.size);
  }
  Shape shape{product(taps)};
  llvm::append_range(shape, ArrayRef<Index>(x.shape()).drop_front(taps.size()));
  return x.reshape(shape);
}

/// Whether `a` is known to be `b - 1`.
static bool isOneLess(Index a, Index b) {
  if (a.isStatic() || b.isStatic())
    return a.isStatic() && b.is(a.getStatic() + 1);
  auto sum = a.getDynamic().getDefiningOp<arith::AddIOp>();
  return sum && ((sum.getLhs() == b.getDynamic() &&
                  getConstantIntValue(sum.getRhs()) == -1) ||
                 (sum.getRhs() == b.getDynamic() &&
                  getConstantIntValue(sum.getLhs()) == -1));
}

namespace {
/// JAX writes a cumulative op as a window over the whole axis, padded on one
/// side.
struct Cumulation {
  /// Nothing for any other window.
  static std::optional<Cumulation> find(Importer &b, Term x,
                                        const Window &window);

  Term orient(Term x) const { return isReversed ? x.reverse(axis) : x; }

  int64_t axis;
  bool isReversed;
};
} // namespace

std::optional<Cumulation> Cumulation::find(Importer &b, Term x,
                                           const Window &window) {
  auto matters = [](const WindowAxis &along) { return !along.isNone(); };
  if (llvm::count_if(window, matters) != 1)
    return std::nullopt;
  int64_t axis = llvm::find_if(window, matters) - window.begin();
  auto [size, stride, dilation, padding] = window[axis];
  bool isReversed = padding.low.is(0);
  if (stride != 1 || dilation != 1 || !padding.interior.is(0) ||
      !(isReversed || padding.high.is(0)) ||
      !isOneLess(isReversed ? padding.high : padding.low, size) ||
      (size.isStatic() && !size.isSameAs(x.extent(axis))))
    return std::nullopt;
  if (!size.isStatic())
    AssertOp::create(
        b,
        arith::CmpIOp::create(b, arith::CmpIPredicate::sge, size.getDynamic(),
                              x.extent(axis).materialize(b)),
        "a cumulative window of dynamic size must span its axis", ValueRange());
  return Cumulation{axis, isReversed};
}

/// The axis is cut into blocks. One scan goes through all of them at once, and
/// another from block to block.
static Terms accumulateBy(Importer &b, Region &body, Terms xs,
                          ArrayRef<Term> inits, Cumulation along) {
  Shape shape = along.orient(xs.front()).moveAxis(along.axis, 0).shape(),
        split = shape;
  Index length = shape.front();
  auto size = static_cast<int64_t>(std::sqrt(length.getStaticOr(1 << 16)));
  Index count = split.front() = max(ceilDiv(length, size), 1);
  split.insert(split.begin() + 1, size);
  for (Term &x : xs)
    x = along.orient(x)
            .moveAxis(along.axis, 0)
            .padTo(0, count * size)
            .reshape(split)
            .moveAxis(1, 0);
  auto join = [&](ArrayRef<Term> before, ArrayRef<Term> next) {
    return along.isReversed ? combineAll(b, body, next, before)
                            : combineAll(b, body, before, next);
  };
  // Each gives `starts`, and then what `items` make of those in turn.
  auto runOn = [&](Terms starts, Terms items) {
    Terms all = b.scan(starts, items, items.front().extent(0),
                       SmallVector<bool>(items.size(), true), join);
    for (auto [start, stacked] :
         llvm::zip(starts, ArrayRef(all).drop_front(starts.size())))
      start = concat({start.unsqueeze(0), stacked}, 0);
    return starts;
  };
  auto map = [](Terms terms, function_ref<Term(Term)> apply) {
    return Terms(llvm::map_range(terms, apply));
  };
  Terms within =
      runOn(map(xs, [](Term x) { return x.at(0, 0); }),
            map(xs, [&](Term x) { return x.narrow(0, 1, size - 1); }));
  Terms before = runOn(
      map(Terms(inits),
          [&](Term init) { return init.expand(ArrayRef(shape).drop_front()); }),
      map(within,
          [&](Term x) { return x.at(0, size - 1).narrow(0, 0, count - 1); }));
  Shape padded = shape;
  padded.front() = count * size;
  before =
      map(before, [&](Term x) { return x.expand(within.front().shape()); });
  return map(join(before, within), [&](Term y) {
    return along.orient(y.moveAxis(0, 1)
                            .reshape(padded)
                            .narrow(0, 0, length)
                            .moveAxis(0, along.axis));
  });
}

/// Returns nothing unless the window is a cumulative one.
static Term accumulate(Importer &b, Term x, ReduceKind kind,
                       const Window &window) {
  std::optional<Cumulation> along = x.getElementType().isInteger(1)
                                        ? std::nullopt
                                        : Cumulation::find(b, x, window);
  if (!along)
    return {};
  auto flip = [&](Term y) {
    return kind != ReduceKind::Min          ? y
           : y.getElementType().isInteger() ? ~y
                                            : -y;
  };
  x = flip(along->orient(x));
  int64_t axis = along->axis;
  Value y = kind == ReduceKind::Sum ? Value(CumsumOp::create(b, x, axis, false))
            : kind == ReduceKind::Prod
                ? Value(CumprodOp::create(b, x, axis, false))
                : Value(CummaxOp::create(b, x, axis, false));
  return along->orient(flip(b.term(y)));
}

static Term reduceWindows(Importer &b, Term x, Term init, ReduceKind kind,
                          const Window &window) {
  if (Term y = isIdentity(init, kind) ? accumulate(b, x, kind, window) : Term())
    return y;
  SmallVector<int64_t> sizes, strides, dilations;
  for (const WindowAxis &along : window) {
    sizes.push_back(along.size.getStatic());
    strides.push_back(along.stride);
    dilations.push_back(along.dilation);
  }
  // As in XLA, the padding takes no part, and `init` takes part once.
  Value identity = b.scalar(getReductionIdentity(kind, x.getElementType()));
  Term y = ShapedType::isStaticShape(sizes)
               ? b.term(ReduceWindowOp::create(b, pad(b, x, identity, window),
                                               kind, sizes, strides, dilations))
               : unfoldAll(b, x, identity, window).reduce(kind, 0);
  return startFrom(init, kind, y);
}

/// The last axis goes first, so that the taps stay in row-major order.
static Terms slideBy(Importer &b, Region &body, Terms xs, ArrayRef<Term> inits,
                     const Window &window) {
  auto join = [&](ArrayRef<Term> before, ArrayRef<Term> next) {
    return combineAll(b, body, before, next);
  };
  for (auto [x, init] : llvm::zip_equal(xs, inits))
    x = pad(b, x, init, window);
  for (int64_t axis : llvm::reverse(llvm::seq(std::ssize(window))))
    xs = slide(b, xs, axis, window[axis], join);
  return join(inits, xs);
}

static Index countTaps(const Window &window) {
  return product(
      llvm::map_to_vector(window, [](const WindowAxis &a) { return a.size; }));
}

/// A short sum of `f16` or `bf16` loses little by rounding each step, as the
/// program says and XLA does. A long one is better off in `f32`. So is the pool
/// of an image, which then stays one op that a target may have.
static bool roundsEachStep(Term init, ReduceKind kind, const Window &window) {
  bool isPool =
      window.size() > 2 &&
      llvm::any_of(window, [](const WindowAxis &a) { return a.size.is(1); });
  return !isPool && kind == ReduceKind::Sum && isIdentity(init, kind) &&
         getAccumulatorType(init.getElementType()) != init.getElementType() &&
         countTaps(window).getStaticOr(kMaxInOrder + 1) <= kMaxInOrder;
}

template <typename OpT>
static LogicalResult finishReduceWindow(OpT op, Importer &b,
                                        const Window &window) {
  for (auto [along, extent] :
       llvm::zip(window, getTensorType(op.getInputs().front()).getShape()))
    if (std::max(along.stride, along.dilation) > rlxrt::kMaxWindow ||
        along.size.getStaticOr(0) > std::max(extent, rlxrt::kMaxWindow))
      return b.decline(
          "expected a window, a stride and a dilation of up to 2^24");
  Terms results = castToResults(b, op, op.getInputs());
  Terms inits = castToResults(b, op, op.getInitValues());
  auto kinds = getReduceKinds(op.getBody());
  if (kinds && roundsEachStep(inits.front(), kinds->front(), window))
    kinds.reset();
  bool isLong = llvm::any_of(window, [](const WindowAxis &along) {
    return along.size.getStaticOr(kMaxInOrder + 1) > kMaxInOrder;
  });
  if (auto along = !kinds && isLong
                       ? Cumulation::find(b, results.front(), window)
                       : std::nullopt)
    return b.finishAs(accumulateBy(b, op.getBody(), results, inits, *along));
  if (!kinds && countTaps(window).getStaticOr(0) > kMaxInOrder)
    return b.finishAs(slideBy(b, op.getBody(), results, inits, window));
  for (auto [i, x, init] : llvm::enumerate(results, inits))
    x = kinds ? reduceWindows(b, x, init, (*kinds)[i], window)
              : unfoldAll(b, x, init, window);
  return b.finishAs(kinds ? results
                          : reduceFirstAxis(b, op.getBody(), results, inits));
}

static LogicalResult importReduceWindow(hlo::ReduceWindowOp op, Importer &b) {
  if (failed(b.checkRegions()))
    return failure();
  return finishReduceWindow(
      op, b,
      getWindow(Shape(op.getWindowDimensions()), op.getWindowStrides(),
                op.getWindowDilations(), op.getBaseDilations(),
                readPadding(b, op.getPadding())));
}

static LogicalResult importDynamicReduceWindow(hlo::DynamicReduceWindowOp op,
                                               Importer &b) {
  if (failed(b.checkRegions()))
    return failure();
  SmallVector<SmallVector<int64_t>> steps;
  for (Value list :
       {op.getWindowStrides(), op.getWindowDilations(), op.getBaseDilations()})
    if (llvm::any_of(steps.emplace_back(getStatics(b.readExtents(list))),
                     [](int64_t step) { return step <= 0; }))
      return b.decline(
          "the strides and the dilations must be positive constants");
  return finishReduceWindow(op, b,
                            getWindow(b.readExtents(op.getWindowDimensions()),
                                      steps[0], steps[1], steps[2],
                                      readPadding(b, op.getPadding())));
}

static LogicalResult importSelectAndScatter(hlo::SelectAndScatterOp op,
                                            Importer &b) {
  if (failed(b.checkRegions()))
    return failure();
  Term x = b.term(op.getOperand());
  Shape shape = x.shape();
  Index total = product(shape);
  Type type = op.getType().getElementType();
  Term result = b.term(op.getInitValue()).cast(type).expand(total);
  if (total.is(0))
    return b.finishAs(result.reshape(shape));

  Window window =
      getWindow(op.getWindowDimensions() ? Shape(*op.getWindowDimensions())
                                         : Shape(shape.size(), 1),
                op.getWindowStrides(), std::nullopt, std::nullopt,
                readPadding(b, op.getPadding()));
  // The padding has the offset -1, and is never selected.
  Type offset =
      b.getIntegerType(total.getStaticOr(INT64_MAX) <= INT32_MAX ? 32 : 64);
  Terms padded{pad(b, x, b.scalarLike(x, 0), window),
               pad(b, b.range(total, offset).reshape(shape),
                   b.number(-1, offset), window)};
  auto select = [&](ArrayRef<Term> best, ArrayRef<Term> next) {
    Term stays = b.mapRegion(op.getSelect(), {best[0], next[0]}).front();
    stays = (next[1] < 0) | (stays & (best[1] >= 0));
    return Terms{where(stays, best[0], next[0]),
                 where(stays, best[1], next[1])};
  };
  Term offsets = foldTaps(b, padded, window, select)[1];
  Term source = b.term(op.getSource()).cast(type).flatten();
  return b.finishAs(
      scatter(b, op.getScatter(), {result}, offsets.flatten(), source, 0)[0]
          .reshape(shape));
}

void rlx::populateWindowImports(RewritePatternSet &patterns) {
  addImport(patterns, importDynamicReduceWindow);
  addImport(patterns, importReduceWindow);
  addImport(patterns, importSelectAndScatter);
}
