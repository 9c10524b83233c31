#include "Rules.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

/// An empty list stands for all axes.
static Ints orAll(ArrayRef<int64_t> axes, Term x) {
  return axes.empty() ? getOtherAxes({}, x.rank()) : Ints(axes);
}

static Term reduce(Call &b, ReduceKind kind, Term x, ArrayRef<int64_t> axes,
                   bool keepsAxes) {
  if (x.getElementType().isInteger(1) &&
      (kind == ReduceKind::Sum || kind == ReduceKind::Prod))
    kind = kind == ReduceKind::Sum ? ReduceKind::Max : ReduceKind::Min;
  return b.term(b.reduce(kind, x, axes, keepsAxes));
}

/// The extremum along `axis` and its first position. NaN wins.
static Results findExtremum(Call &b, ReduceKind kind, Term x, int64_t axis,
                            bool keepsAxis) {
  Term best = x.reduceKeeping(kind, axis);
  Term positions =
      where(equal(x, best) | isNaN(x), b.range(x.extent(axis)).along(axis, x),
            b.number(x.extent(axis)));
  Term first = reduce(b, ReduceKind::Min, positions, axis, keepsAxis);
  // PyTorch gives all of the gradient to that position.
  if (isa<FloatType>(x.getElementType()))
    best = best.detach(where(equal(b.range(x.extent(axis)).along(axis, x),
                                   first.reshape(best.shape())),
                             x, 0)
                           .reduceKeeping(ReduceKind::Sum, axis));
  return {best.reshape(first.shape()), first};
}

/// `sqrt(x)`, with slope 0 at 0 as PyTorch's norms and deviations have.
static Term takeRoot(Term x) { return where(equal(x, 0), 0, sqrt(x)); }

/// A power of two that keeps the squares of `x` inside the range of `f32`,
/// since PyTorch sums them in `f64`. It keeps the reduced axes.
static Term chooseScale(Call &b, Term x, ArrayRef<int64_t> axes) {
  Term one = b.term(b.scalarLike(x, 1));
  if (!x.getElementType().isF32())
    return one;
  Term largest = reduce(b, ReduceKind::Max, abs(x), axes, /*keepsAxes=*/true);
  return where(largest > 0x1p48, 0x1p-80,
               where(largest < 0x1p-32, 0x1p80, one));
}

static Results computeMoments(Call &b, Term input, ArrayRef<int64_t> given,
                              Term correction, bool keepsAxes, bool takesRoot) {
  Term x = b.promote(input);
  Ints axes = orAll(given, x);
  Term scale = chooseScale(b, x, axes);
  x = x * scale;
  Term count = b.number(product(pick(x.shape(), axes)), x.getElementType());
  Term variance =
      reduce(b, ReduceKind::Sum, square(x.center(axes)), axes, keepsAxes) /
      max(count - (correction ? correction.cast(x.getElementType()) : Term(1)),
          0);
  if (scale.rank() != 0)
    scale = scale.reshape(variance.shape());
  return {takesRoot ? takeRoot(variance) / scale : variance / scale / scale,
          reduce(b, ReduceKind::Mean, x, axes, keepsAxes) / scale};
}

static Term norm(Call &b, Sequence input, double order, const Axes &given,
                 bool keepsAxes, Rest) {
  Term x = abs(b.promote(input));
  auto along = [&](ReduceKind kind, Term y) {
    return reduce(b, kind, y, orAll(given, x), keepsAxes);
  };
  if (std::isinf(order))
    return along(order > 0 ? ReduceKind::Max : ReduceKind::Min, x);
  if (order == 0 || order == 1)
    return along(ReduceKind::Sum,
                 order == 1 ? x : (~equal(x, 0)).cast(x.getElementType()));
  if (order == 2)
    return takeRoot(along(ReduceKind::Sum, x * x));
  return combine(BinaryKind::Pow,
                 along(ReduceKind::Sum, combine(BinaryKind::Pow, x, order)),
                 1 / order);
}

/// The `order`-norms of the differences of all rows of `x` from all of `y`.
static Term measureDistances(Call &b, Term x, Term y, double order) {
  Term differences = x.unsqueeze(-2) - y.unsqueeze(-3);
  Axes last;
  last.push_back(differences.rank() - 1);
  return norm(b, {differences}, order, last, /*keepsAxes=*/false, {});
}

/// Stable. Both orders take NaN for the largest.
static Results sort(Call &b, Term x, int64_t axis, bool descends) {
  auto orient = [&](Term y) { return descends ? y.reverse(axis) : y; };
  Term positions = b.term(b.iota(x.shape(), axis, b.getI64Type()));
  auto sorted =
      SortOp::create(b, ValueRange{orient(x), orient(positions)}, axis);
  return {orient(b.term(sorted.getResult(0))),
          orient(b.term(sorted.getResult(1)))};
}

/// The element at `place` of the sorted axis, and where it was.
static Results takeSorted(Call &b, Term x, int64_t axis, Term place,
                          bool keepsAxis) {
  Results sorted =
      sort(b, x.moveAxis(axis, -1), x.rank() - 1, /*descends=*/false);
  for (Datum &result : sorted) {
    Term y = result.term.takeAlongLast(place);
    result = keepsAxis ? y.moveAxis(-1, axis) : y.at(-1, 0);
  }
  return sorted;
}

/// The lower of two middle elements; or the first NaN, which sorts last.
static Results findMedian(Call &b, Sequence x, Axis axis, bool keepsAxis) {
  Term size = b.number(x.extent(axis));
  Term numNaNs = isNaN(x)
                     .moveAxis(axis, -1)
                     .cast(b.getI64Type())
                     .reduceKeeping(ReduceKind::Sum, -1);
  return takeSorted(b, x, axis,
                    where(numNaNs > 0, size - numNaNs, (size - 1) / 2),
                    keepsAxis);
}

static Results findMedianOfNumbers(Call &b, Sequence x, Axis axis,
                                   bool keepsAxis) {
  Term count = (~isNaN(x))
                   .moveAxis(axis, -1)
                   .cast(b.getI64Type())
                   .reduceKeeping(ReduceKind::Sum, -1);
  return takeSorted(b, x, axis, max(count - 1, 0) / 2, keepsAxis);
}

/// The running maxima or minima, and the last position of each.
static Results accumulateExtremum(Call &b, bool isMinimum, Term input,
                                  int64_t axis) {
  auto orient = [&](Term y) {
    return !isMinimum ? y : y.getElementType().isInteger() ? ~y : -y;
  };
  Term x = orient(
      input.getElementType().isInteger(1) ? input.cast(b.getI8Type()) : input);
  Term best = b.make<CummaxOp>(x, axis, /*exclusive=*/false);
  Term marks = where(equal(x, best) | isNaN(x),
                     b.range(x.extent(axis)).along(axis, x), 0);
  return {orient(best), b.make<CummaxOp>(marks, axis, /*exclusive=*/false)};
}

/// How many of the sorted `bounds` lie below each of `values`, by halving.
static Results search(Call &b, Term bounds, const Datum &values,
                      bool countsEqual) {
  if (bounds.rank() != 1 && bounds.rank() != values.term.rank())
    return b.fail("expected one sequence, or one for each row");
  Type type = getCommonType(bounds, values);
  Term x = values.term.cast(type), size = b.number(bounds.extent(-1));
  Term count = b.zeros(x.shape(), b.getI64Type());
  bounds = bounds.cast(type);
  for (int64_t step =
           llvm::bit_floor<uint64_t>(bounds.extent(-1).getStaticOr(1LL << 32));
       step > 0; step /= 2) {
    Term next = count + b.number(step), place = min(next, size) - 1;
    Term bound = bounds.rank() == 1 ? bounds.gather(place, 0)
                                    : bounds.takeAlongLast(place);
    count = where((next <= size) & ~(countsEqual ? bound > x : bound >= x),
                  next, count);
  }
  return count;
}

static Results histogram(Call &b, Term input, int64_t bins, double low,
                         double high) {
  if (!(low < high) || bins < 1)
    return b.fail("expected at least one bin, and bounds that are given");
  Term x = input.flatten().cast(getAccumulatorType(
      input.getElementType().isInteger() ? b.getF64Type()
                                         : input.getElementType()));
  Term last = b.number(bins - 1);
  Term bin = min(((x - low) * static_cast<double>(bins) / (high - low))
                     .cast(b.getI64Type()),
                 last);
  return b.number(1).expand(x.shape()).scatterAdd(
      where((x >= low) & (x <= high), bin, -1), 0, bins);
}

static void addReductions(Rules &rules) {
  auto addKind = [&](ReduceKind kind, StringRef ofAll, StringRef ofOne,
                     StringRef ofSeveral) {
    auto add = [&](StringRef names, auto rule) {
      if (kind == ReduceKind::Sum || kind == ReduceKind::Mean)
        rules.addLinear(names, rule);
      else
        rules.add(names, rule);
    };
    add(ofAll, [kind](Call &b, Term x, Rest) {
      return reduce(b, kind, b.asResult(x), orAll({}, x), /*keepsAxes=*/false);
    });
    add(ofOne, [kind](Call &b, Sequence x, Axis axis, bool keepsAxis, Rest) {
      return reduce(b, kind, b.asResult(x), axis.value, keepsAxis);
    });
    add(ofSeveral,
        [kind](Call &b, Sequence x, const Axes &axes, bool keepsAxes, Rest) {
          return reduce(b, kind, b.asResult(x), orAll(axes, x), keepsAxes);
        });
  };
  addKind(ReduceKind::Sum, "sum", "", "sum.dim_IntList");
  addKind(ReduceKind::Mean, "mean", "", "mean.dim");
  addKind(ReduceKind::Prod, "prod", "prod.dim_int", "");
  addKind(ReduceKind::Max, "max", "", "amax");
  addKind(ReduceKind::Min, "min", "", "amin");
  rules.add("prims.sum", [](Call &b, Sequence x, const Axes &axes, Rest) {
    return reduce(b, ReduceKind::Sum, b.asResult(x), axes, /*keepsAxes=*/false);
  });

  for (auto [name, kind] :
       {std::pair{"any", ReduceKind::Max}, {"all", ReduceKind::Min}}) {
    rules.add(name, [kind](Call &b, Term x) {
      return x.cast(b.getI1Type()).flatten().reduce(kind, 0);
    });
    rules.add(name + Twine(".dim"), [kind](Call &b, Sequence x, Axis axis,
                                           bool keepsAxis) {
      return reduce(b, kind, x.cast(b.getI1Type()), axis.value, keepsAxis);
    });
    // Here an empty list stands for no axis.
    rules.add(name + Twine(".dims"),
              [kind](Call &b, Sequence x, const std::optional<Axes> &axes,
                     bool keepsAxes) {
                return reduce(b, kind, x.cast(b.getI1Type()),
                              axes ? Ints(*axes) : orAll({}, x), keepsAxes);
              });
  }

  for (ReduceKind kind : {ReduceKind::Max, ReduceKind::Min}) {
    rules.add(stringifyEnum(kind) + ".dim",
              [kind](Call &b, Sequence x, Axis axis, bool keepsAxis) {
                return findExtremum(b, kind, x, axis, keepsAxis);
              });
    rules.add("arg" + stringifyEnum(kind), [kind](Call &b, Sequence x,
                                                  std::optional<Axis> axis,
                                                  bool keepsAxis) {
      if (axis)
        return findExtremum(b, kind, x, *axis, keepsAxis)[1].term;
      return findExtremum(b, kind, x.flatten(), 0, keepsAxis)[1].term.reshape(
          Shape(keepsAxis ? x.rank() : 0, 1));
    });
  }
}

static void addStatistics(Rules &rules) {
  for (bool takesRoot : {false, true}) {
    auto list = [&](StringRef overload) {
      return llvm::formatv("{0}{1} {0}_mean{1}", takesRoot ? "std" : "var",
                           overload)
          .str();
    };
    rules.add(list(""), [=](Call &b, Term x, const Operand &isUnbiased) {
      return computeMoments(b, x, {}, isUnbiased.term, /*keepsAxes=*/false,
                            takesRoot);
    });
    rules.add(list(".dim") + " " + list(".correction"),
              [=](Call &b, Sequence x, const Axes &axes,
                  const std::optional<Operand> &correction, bool keepsAxes) {
                return computeMoments(b, x, axes,
                                      correction ? correction->term : Term(),
                                      keepsAxes, takesRoot);
              });
  }
  rules.add("prims.var", [](Call &b, Sequence x, const Axes &axes,
                            const std::optional<Operand> &correction, Rest) {
    return computeMoments(b, x, axes, correction ? correction->term : Term(),
                          /*keepsAxes=*/false,
                          /*takesRoot=*/false);
  });
  rules.add("linalg_vector_norm", norm);
  rules.add("_cdist_forward",
            [](Call &b, Ranked<2> x, Ranked<2> y, double order, Ignored) {
              return measureDistances(b, x, y, order);
            });
  rules.add("_pdist_forward", [](Call &b, Ranked<2, 2> x, double order) {
    Index count = x.extent(0), pairs = count * max(count - 1, 0) / 2;
    Term j = b.range(count), i = j.unsqueeze(1), n = b.number(count);
    Term places = where(i < j, i * n - i * (i + 1) / 2 + j - i - 1, -1);
    return measureDistances(b, x, x, order)
        .flatten()
        .scatterAdd(places.flatten(), 0, pairs);
  });
  rules.add("histc", histogram);
}

void aten::populateReductionRules(Rules &rules) {
  addReductions(rules);
  addStatistics(rules);
  rules.add("cumsum", [](Call &b, Sequence x, Axis axis, Ignored) {
    return b.make<CumsumOp>(b.asResult(x), axis.value, /*exclusive=*/false);
  });
  rules.add("cumprod", [](Call &b, Sequence x, Axis axis, Ignored) {
    return b.make<CumprodOp>(b.asResult(x), axis.value, /*exclusive=*/false);
  });

  for (bool isMinimum : {false, true})
    rules.add(isMinimum ? "cummin" : "cummax",
              [isMinimum](Call &b, Sequence x, Axis axis) {
                return accumulateExtremum(b, isMinimum, x, axis);
              });
  rules.add("repeat_interleave.Tensor",
            [](Call &b, Ranked<1, 1> counts, std::optional<Index> size) {
              Term wide = counts.cast(b.getI64Type()), total = wide.sum(0);
              b.assertAll(wide >= 0, "a count of repeats is negative");
              if (size)
                b.assertAll(equal(total, b.number(*size)),
                            "the repeats do not add up to `output_size`");
              return search(b, b.make<CumsumOp>(wide, 0, /*exclusive=*/false),
                            b.range(size ? *size : getScalarAsIndex(b, total)),
                            /*countsEqual=*/true);
            });

  rules.add("median.dim", findMedian);
  rules.add("median", [](Call &b, Term x) {
    return findMedian(b, {x.flatten()}, {0}, /*keepsAxis=*/false);
  });
  rules.add("nanmedian.dim", findMedianOfNumbers);
  rules.add("nanmedian", [](Call &b, Term x) -> Results {
    if (!x.flatten().extent(0).isStatic() || x.flatten().extent(0).is(0))
      return b.fail("expected a static shape with some elements");
    return findMedianOfNumbers(b, {x.flatten()}, {0}, /*keepsAxis=*/false);
  });
  rules.add("kthvalue", [](Call &b, Sequence x, Index k, Axis axis,
                           bool keepsAxis) {
    return takeSorted(
        b, x, axis, b.checkIndices(b.number(k - 1), x.extent(axis)), keepsAxis);
  });
  rules.add("sort", [](Call &b, Sequence x, Axis axis, bool descends) {
    return sort(b, x, axis, descends);
  });
  rules.add("sort.stable",
            [](Call &b, Sequence x, Ignored, Axis axis, bool descends) {
              return sort(b, x, axis, descends);
            });
  rules.add("argsort", [](Call &b, Sequence x, Axis axis, bool descends) {
    return sort(b, x, axis, descends)[1];
  });
  rules.add("topk", [](Call &b, Sequence x, Index count, Axis axis,
                       bool isLargest, Ignored) {
    Results sorted = sort(b, x, axis, isLargest);
    for (Datum &result : sorted)
      result = result.term.narrow(axis, 0, count);
    return sorted;
  });
  rules.add("bucketize.Tensor bucketize.Scalar",
            [](Call &b, const Operand &x, Ranked<1, 1> bounds, Ignored,
               bool isRight) { return search(b, bounds, x, isRight); });
  rules.add("searchsorted.Tensor searchsorted.Scalar",
            [](Call &b, Ranked<1> bounds, const Operand &x, Ignored,
               bool isRight, std::optional<StringRef> side,
               std::optional<Term> order) {
              if (order && order->rank() != bounds.rank())
                return b.fail("expected a sorter like the sequence");
              return search(b, order ? bounds.takeAlongLast(*order) : bounds, x,
                            isRight || side == "right");
            });
}
