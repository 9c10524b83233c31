#include "Rules.h"

#include "mlir/IR/Matchers.h"
#include "rlx/Conversion/Utils/Codes.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

namespace {
/// Python's `start:end:step` on one axis.
struct Interval {
  Interval(Call &b, Index extent, std::optional<Index> first,
           std::optional<Index> last, int64_t stride)
      : step(b.require(stride > 0, "the step must be positive") ? stride : 1) {
    auto place = [&](Index position) {
      // Leaves an extent as it is, so that whole slices can be told.
      if (position.is(0) || position.isSameAs(extent))
        return position;
      return position.getStaticOr(0) > kMaxElements
                 ? extent
                 : clampTo(b.wrapAround(position, extent), extent);
    };
    start = place(first.value_or(0));
    Index end = place(last.value_or(extent));
    length = ceilDiv(start.is(0) ? end : max(end - start, 0),
                     std::min(step, kMaxElements));
  }

  int64_t step;
  Index start, length;
};
} // namespace

static Term view(Call &b, Term x, Shape sizes) {
  Index *open = llvm::find_if(sizes, [](Index size) { return size.is(-1); });
  if (open != sizes.end()) {
    *open = 1;
    *open = product(x.shape()) / max(product(sizes), 1);
    // The front end has cancelled the dynamic extents, and the reshape checks.
    if (RankedTensorType type = b.getResultType();
        !open->isStatic() && type && type.getRank() == std::ssize(sizes) &&
        !type.isDynamicDim(open - sizes.begin()))
      *open = type.getDimSize(open - sizes.begin());
  }
  return x.reshape(sizes);
}

static Results expand(Call &b, Term x, Shape sizes, Rest) {
  if (std::ssize(sizes) < x.rank())
    return b.fail("there are fewer sizes than axes");
  Shape shape = x.shape();
  for (auto [size, extent] :
       llvm::zip(llvm::reverse(sizes), llvm::reverse(shape)))
    if (size.is(-1))
      size = extent;
  return x.expand(sizes);
}

/// PyTorch takes no dynamic extent for 1.
static Term squeeze(Term x, ArrayRef<int64_t> axes) {
  Shape kept;
  for (auto [axis, extent] : llvm::enumerate(x.shape()))
    if (!extent.is(1) || !llvm::is_contained(axes, axis))
      kept.push_back(extent);
  return x.reshape(kept);
}

static Term swapAxes(Term x, int64_t a, int64_t b) {
  auto order = llvm::to_vector(llvm::seq(x.rank()));
  std::swap(order[a], order[b]);
  return x.transpose(order);
}

static Results flatten(Call &b, Sequence x, Axis first, Axis last) {
  if (first > last)
    return b.fail("the first axis is after the last");
  Shape shape = x.shape();
  shape[first] = product(ArrayRef(shape).slice(first, last - first + 1));
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  return x.reshape(shape);
}

static Results join(Call &b, Terms pieces, int64_t axis) {
  // An empty vector goes with any shape.
  auto isVoid = [](Term x) { return x.rank() == 1 && x.extent(0).is(0); };
  if (!llvm::all_of(pieces, isVoid))
    llvm::erase_if(pieces, isVoid);
  if (pieces.empty() || !llvm::all_equal(llvm::map_range(
                            pieces, [](Term x) { return x.rank(); })))
    return b.fail("expected tensors of one rank");
  axis = b.normalize(axis, pieces.front().rank());
  for (Term &piece : pieces)
    piece = b.asResult(piece);
  return b.getFailure().empty() ? concat(pieces, axis) : Term();
}

static Datum split(Term x, ArrayRef<Index> sizes, int64_t axis) {
  std::vector<Datum> pieces;
  Index start = 0;
  for (Index size : sizes) {
    pieces.emplace_back(x.narrow(axis, start, size));
    start = start + size;
  }
  return Datum::makeList(pieces);
}

static Results splitEvenly(Call &b, Ranked<1> x, Index size, Axis axis) {
  Index extent = x.extent(axis), count = max(ceilDiv(extent, max(size, 1)), 1);
  if (!count.isStatic())
    count = b.getNumUnpacked();
  if (count.getStaticOr(0) < 1 || count.getStatic() > 1 << 20)
    return b.fail("the number of pieces must be known, and at most 2^20");
  Shape sizes(count.getStatic(), size);
  sizes.back() = extent - size * (count - 1);
  return split(x, sizes, axis);
}

static Results pad(Call &b, Term x, const Shape &amounts, StringRef modeName,
                   Term value) {
  std::optional<PadMode> mode = symbolizePadMode(modeName);
  if (!mode || amounts.size() % 2 != 0 || std::ssize(amounts) > 2 * x.rank())
    return b.fail("expected a mode, and two amounts for each of the last axes");
  Shape low(x.rank(), 0), high = low, extents = x.shape();
  for (size_t i = 0; i < amounts.size(); i += 2) {
    low.rbegin()[i / 2] = amounts[i];
    high.rbegin()[i / 2] = amounts[i + 1];
  }
  auto positive = [](const Shape &list) {
    return llvm::map_to_vector<4>(list, [](Index n) { return max(n, 0); });
  };
  auto apply = [&](Term y, TypedAttr constant) {
    Shape before = positive(low), after = positive(high);
    y = b.make<PadOp>(*mode, y, getDynamics(before), getStatics(before),
                      getDynamics(after), getStatics(after), constant);
    // A negative amount cuts.
    for (auto [axis, first, last, extent] : llvm::enumerate(low, high, extents))
      if (first.getStaticOr(-1) < 0 || last.getStaticOr(-1) < 0)
        y = y.narrow(axis, max(0 - first, 0), extent + first + last);
    return y;
  };
  if (!value)
    return apply(x, nullptr);
  Value fill = b.createOrFold<CastOp>(
      getTensorType(value).clone(x.getElementType()), value);
  if (SplatElementsAttr constant; matchPattern(fill, m_Constant(&constant)))
    return apply(x, constant.getSplatValue<TypedAttr>());
  Term isInside = apply(b.term(b.full(extents, b.getBoolAttr(true))), nullptr);
  return where(isInside, apply(x, nullptr), b.term(fill));
}

static Term overwrite(Call &b, Term x, Term source, int64_t axis,
                      const Interval &range) {
  source = b.asResult(source);
  if (range.step != 1)
    return b.make<ScatterOp>(
        x, b.range(range.length) * b.number(range.step) + b.number(range.start),
        source, ScatterKind::Set, axis);
  Shape offsets(x.rank(), 0), sizes = x.shape();
  offsets[axis] = range.start;
  sizes[axis] = range.length;
  return b.term(b.updateSlice(x, source.expand(sizes), offsets));
}

/// The offsets of a view into row-major elements.
static Term getOffsets(Call &b, ArrayRef<Index> sizes, ArrayRef<Index> strides,
                       Index first) {
  Term offsets = b.number(first);
  for (auto [size, stride] : llvm::zip(sizes, strides))
    offsets = offsets.unsqueeze(-1) + b.range(size) * b.number(stride);
  return offsets;
}

static Term replaceAt(Call &b, Term x, Term offsets, Term source) {
  return b
      .make<ScatterOp>(x.flatten(), offsets.flatten(),
                       b.asResult(source).flatten(), ScatterKind::Set, 0)
      .reshape(x.shape());
}

/// The offsets of `diagonal` in the flattened `x`.
static Term findDiagonal(Call &b, Term x, int64_t offset, int64_t rows,
                         int64_t columns) {
  b.require(rows != columns, "the two axes are the same");
  Shape shape = x.shape(), strides = getRowMajorStrides(shape);
  Index down = max(0 - Index(offset), 0), right = max(Index(offset), 0);
  SmallVector<int64_t> others = getOtherAxes({rows, columns}, x.rank());
  Shape sizes = pick(shape, others), steps = pick(strides, others);
  sizes.push_back(max(min(shape[rows] - down, shape[columns] - right), 0));
  steps.push_back(strides[rows] + strides[columns]);
  return getOffsets(b, sizes, steps,
                    down * strides[rows] + right * strides[columns]);
}

static Results repeat(Call &b, Term x, const Sizes &counts) {
  if (std::ssize(counts) < x.rank())
    return b.fail("there are fewer counts than axes");
  Shape shape = x.shape(), spaced, repeated, merged;
  shape.insert(shape.begin(), counts.size() - shape.size(), 1);
  for (auto [extent, count] : llvm::zip_equal(shape, counts)) {
    spaced.append({1, extent});
    repeated.append({count, extent});
    merged.push_back(count * extent);
  }
  return x.reshape(spaced).expand(repeated).reshape(merged);
}

static Results roll(Call &b, Term x, const Shape &shifts,
                    const SmallVector<Axis> &axes) {
  if (shifts.size() != std::max<size_t>(axes.size(), 1))
    return b.fail("expected one shift for each axis");
  Term y = axes.empty() || x.rank() == 0 ? x.flatten() : x;
  for (auto [i, shift] : llvm::enumerate(shifts)) {
    int64_t axis = axes.empty() ? 0 : axes[i];
    if (shift.isStatic()) {
      y = b.make<RollOp>(y, ArrayRef{shift.getStatic()}, ArrayRef{axis});
      continue;
    }
    Term size = b.number(y.extent(axis));
    Term from = combine(BinaryKind::Mod,
                        b.range(y.extent(axis)) - b.number(shift), size);
    y = y.gather(where(from < 0, from + size, from), axis);
  }
  return y.reshape(x.shape());
}

static Results reinterpret(Call &b, Term x, Ignored) {
  Type type = b.getElementType();
  int64_t have = x.getElementType().getIntOrFloatBitWidth(),
          want = type.getIntOrFloatBitWidth();
  if (have == want)
    return x.bitcast(type);
  if (have == 1 || want == 1 || x.rank() == 0)
    return b.fail("expected numbers, and an axis to regroup");
  Index length = x.extent(-1) * have / want;
  return (have > want ? splitBits(b, x, have, want).reshapeLast(2, length)
                      : joinBits(b, x.reshapeLast(1, {length, want / have}),
                                 have, want))
      .bitcast(type);
}

static void addViews(Rules &rules) {
  rules.addLinear(
      "alias alias_copy clone contiguous lift_fresh lift_fresh_copy "
      "resolve_conj resolve_neg",
      [](Call &, Term x, Rest) { return x; });
  rules.addLinear("detach detach_copy", [](Call &, Term x) {
    return isa<FloatType>(x.getElementType()) ? x.detach() : x;
  });
  rules.add("_to_copy to.device to.dtype to.dtype_layout to.other type_as "
            "prims.convert_element_type",
            [](Call &b, Term x, Rest) {
              // PyTorch goes through a wide integer, and so wraps where rlx
              // saturates.
              Type type = b.getElementType();
              bool wraps = isa<FloatType>(x.getElementType()) &&
                           type.isInteger() && !type.isInteger(1) &&
                           type.getIntOrFloatBitWidth() < 32;
              return wraps ? x.cast(b.getI32Type()) : x;
            });
  rules.add("view.dtype", reinterpret);
  rules.addLinear("copy", [](Call &, Term x, Term source, Rest) {
    return source.expand(x.shape());
  });
  rules.addLinear("view view_copy reshape _unsafe_view", view);
  rules.addLinear("_reshape_alias", [](Call &b, Term x, const Shape &sizes,
                                       Ignored) { return view(b, x, sizes); });
  rules.addLinear("flatten.using_ints prims.collapse", flatten);
  rules.addLinear("unflatten.int", [](Call &b, Ranked<1> x, Axis axis,
                                      const Shape &sizes) {
    Shape shape = x.shape();
    shape.insert(shape.erase(shape.begin() + axis), sizes.begin(), sizes.end());
    return view(b, x, shape);
  });
  rules.addLinear("prims.split_dim",
                  [](Call &b, Ranked<1> x, Axis axis, Index outer) {
                    Shape shape = x.shape();
                    shape[axis] = shape[axis] / max(outer, 1);
                    shape.insert(shape.begin() + axis, outer);
                    return x.reshape(shape);
                  });
  rules.addLinear("unsqueeze", [](Call &b, Term x, int64_t axis) {
    return x.unsqueeze(b.normalize(axis, x.rank() + 1));
  });
  rules.addLinear("squeeze", [](Call &, Term x) {
    return squeeze(x, getOtherAxes({}, x.rank()));
  });
  rules.addLinear("squeeze.dim", [](Call &, Term x, Axis axis) {
    return squeeze(x, axis.value);
  });
  rules.addLinear(
      "squeeze.dims prims.squeeze",
      [](Call &, Term x, const Axes &axes) { return squeeze(x, axes); });
  rules.addLinear("expand expand_copy broadcast_to", expand);
  rules.addLinear("expand_as", [](Call &, Term x, Term other) {
    return x.expand(other.shape());
  });

  rules.addLinear("permute permute_copy prims.transpose",
                  [](Call &b, Term x, const Axes &order) -> Results {
                    if (std::ssize(order) != x.rank())
                      return b.fail("expected each axis once");
                    return x.transpose(order);
                  });
  rules.addLinear("transpose.int", [](Call &, Sequence x, Axis a, Axis b) {
    return swapAxes(x, a, b);
  });
  rules.addLinear("t", [](Call &, Ranked<0, 2> x) {
    return x.rank() == 2 ? x.transposed() : x;
  });
  rules.addLinear("as_strided", [](Call &b, Term x, const Sizes &sizes,
                                   const Shape &strides,
                                   std::optional<Index> first) {
    b.require(sizes.size() == strides.size(),
              "expected one stride for each size");
    Term offsets = getOffsets(b, sizes, strides, first.value_or(0));
    return x.flatten().gather(b.checkIndices(offsets, product(x.shape())), 0);
  });
  rules.addLinear(
      "diagonal diagonal_copy",
      [](Call &b, Ranked<2> x, int64_t offset, Axis rows, Axis columns) {
        return x.flatten().gather(findDiagonal(b, x, offset, rows, columns), 0);
      });
  rules.addLinear(
      "unfold", [](Call &b, Sequence x, Axis axis, Index size, int64_t step) {
        b.require(step > 0, "the step must be positive");
        Index count =
            max(x.extent(axis) - size, 0) / std::max<int64_t>(step, 1) + 1;
        Term y = x.gather(getOffsets(b, {count, size}, {step, 1}, 0), axis)
                     .moveAxis(axis + 1, -1);
        return b.getOperands().front().term.rank() == 0 ? y.flatten() : y;
      });
}

static void addSlices(Rules &rules) {
  using Bound = std::optional<Index>;
  rules.addLinear("slice.Tensor slice_copy.Tensor", [](Call &b, Ranked<1> x,
                                                       Axis axis, Bound start,
                                                       Bound end,
                                                       int64_t step) {
    Interval range(b, x.extent(axis), start, end, step);
    return b.term(b.slice(x, axis, range.start, range.length, range.step));
  });
  rules.addLinear(
      "narrow", [](Call &b, Ranked<1> x, Axis axis, Index start, Index length) {
        return x.narrow(axis, b.wrapAround(start, x.extent(axis)), length);
      });
  rules.addLinear("select.int select_copy.int",
                  [](Call &b, Ranked<1> x, Axis axis, Index position) {
                    return x.at(axis, b.wrapAround(position, x.extent(axis)));
                  });
  rules.addLinear("split_with_sizes split.sizes",
                  [](Call &, Ranked<1> x, const Shape &sizes, Axis axis) {
                    return split(x, sizes, axis);
                  });
  rules.addLinear("split.Tensor", splitEvenly);
  rules.addLinear("chunk", [](Call &b, Ranked<1> x, int64_t count, Axis axis) {
    return splitEvenly(b, x, ceilDiv(x.extent(axis), max(Index(count), 1)),
                       axis);
  });
  rules.addLinear("unbind.int", [](Call &b, Ranked<1> x, Axis axis) {
    Results results =
        x.extent(axis).is(0) ? Datum::makeList({}) : splitEvenly(b, x, 1, axis);
    for (Datum &list : results)
      for (Datum &piece : list.items)
        piece = piece.term.reshape(
            pick(x.shape(), getOtherAxes(axis.value, x.rank())));
    return results;
  });

  rules.addLinear("slice_scatter", [](Call &b, Ranked<1> x, Term source,
                                      Axis axis, Bound start, Bound end,
                                      int64_t step) {
    return overwrite(b, x, source, axis,
                     Interval(b, x.extent(axis), start, end, step));
  });
  rules.addLinear("select_scatter",
                  [](Call &b, Ranked<1> x, Term source, Axis axis,
                     Index position) -> Results {
                    if (source.rank() != x.rank() - 1)
                      return b.fail("expected a source of one axis fewer");
                    Shape offsets(x.rank(), 0);
                    offsets[axis] = b.wrapAround(position, x.extent(axis));
                    return b.term(b.updateSlice(
                        x, b.asResult(source).unsqueeze(axis), offsets));
                  });
  rules.addLinear("as_strided_scatter", [](Call &b, Term x, Term source,
                                           const Sizes &sizes,
                                           const Shape &strides,
                                           std::optional<Index> first) {
    b.require(sizes.size() == strides.size(),
              "expected one stride for each size");
    Term offsets = getOffsets(b, sizes, strides, first.value_or(0));
    return replaceAt(b, x, b.checkIndices(offsets, product(x.shape())), source);
  });
  rules.addLinear("diagonal_scatter", [](Call &b, Ranked<2> x, Term source,
                                         int64_t offset, Axis rows,
                                         Axis columns) {
    return replaceAt(b, x, findDiagonal(b, x, offset, rows, columns), source);
  });
}

void aten::populateMovementRules(Rules &rules) {
  addViews(rules);
  addSlices(rules);
  rules.addLinear("cat", join);
  rules.addLinear("stack", [](Call &b, Terms pieces, int64_t axis) {
    for (Term &piece : pieces)
      piece = piece.unsqueeze(b.normalize(axis, piece.rank() + 1));
    return join(b, pieces, axis);
  });
  rules.addLinear("repeat", repeat);
  rules.addLinear("roll", roll);
  rules.addLinear("flip", [](Call &b, Sequence x, const Axes &axes) {
    return b.term(b.reverse(x, axes));
  });
  for (bool isUpper : {false, true})
    rules.addLinear(isUpper ? "triu" : "tril", [isUpper](Call &b, Ranked<2> x,
                                                         Index diagonal) {
      if (diagonal.isStatic())
        return b.make<TriluOp>(x, isUpper, diagonal.getStatic());
      Term limit = b.range(x.extent(-2)).unsqueeze(1) + b.number(diagonal);
      Term columns = b.range(x.extent(-1));
      return where(isUpper ? columns >= limit : columns <= limit, x, 0);
    });

  rules.add("constant_pad_nd",
            [](Call &b, Term x, const Shape &amounts, const Operand &value) {
              return pad(b, x, amounts, "constant", value.term);
            });
  rules.addComplex(
      "constant_pad_nd",
      [](Call &b, ComplexTerm z, const Shape &amounts, ComplexTerm value) {
        Results re = pad(b, z.re, amounts, "constant", value.re);
        Results im = pad(b, z.im, amounts, "constant", value.im);
        return re.empty() ? re : ComplexTerm{re[0].term, im[0].term};
      });
  rules.add("pad", [](Call &b, Term x, const Shape &amounts, StringRef mode,
                      const std::optional<Operand> &value) {
    return pad(b, x, amounts, mode,
               value && mode == "constant" ? value->term : Term());
  });
  for (int rank : {1, 2, 3})
    for (auto [name, mode] :
         {std::pair{"reflection", "reflect"}, {"replication", "replicate"}})
      rules.addLinear(name + ("_pad" + Twine(rank)) + "d",
                      [mode](Call &b, Term x, const Shape &amounts) {
                        return pad(b, x, amounts, mode, {});
                      });
}
