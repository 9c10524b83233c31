#include "Indices.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

static Term scatter(Call &b, Term x, Term offsets, Term updates,
                    ScatterKind kind, int64_t axis) {
  if (x.getElementType().isInteger(1) &&
      (kind == ScatterKind::Add || kind == ScatterKind::Mul))
    kind = kind == ScatterKind::Add ? ScatterKind::Max : ScatterKind::Min;
  return b.make<ScatterOp>(x, offsets, updates.cast(x.getElementType()), kind,
                           axis);
}

/// `reduction` is PyTorch's name for it. Without `includesInput`, what is
/// updated is first forgotten.
static Term scatterAndReduce(Call &b, Term x, Term offsets, Term updates,
                             int64_t axis, StringRef reduction,
                             bool includesInput) {
  if (reduction == "set")
    return scatter(b, x, offsets, updates, ScatterKind::Set, axis);
  std::optional<ReduceKind> kind =
      llvm::StringSwitch<std::optional<ReduceKind>>(reduction)
          .Cases({"add", "mean", "sum"}, ReduceKind::Sum)
          .Cases({"multiply", "prod"}, ReduceKind::Prod)
          .Cases({"amax", "max"}, ReduceKind::Max)
          .Cases({"amin", "min"}, ReduceKind::Min)
          .Default(std::nullopt);
  if (!b.require(kind.has_value(), "there is no reduction '" + reduction + "'"))
    return {};
  // A sum is rounded only once it has been divided.
  if (reduction == "mean")
    x = b(x);
  Term counts = b.number(1)
                    .expand(offsets.shape())
                    .scatterAdd(offsets, 0, x.extent(axis))
                    .along(axis, x);
  if (!includesInput)
    x = where(counts > 0,
              b.term(b.scalar(getReductionIdentity(*kind, x.getElementType()))),
              x);
  x = scatter(b, x, offsets, updates,
              *symbolizeScatterKind(stringifyEnum(getCombiner(*kind))), axis);
  if (reduction != "mean")
    return x;
  Term divisor =
      (includesInput ? counts + 1 : max(counts, 1)).cast(x.getElementType());
  if (isa<FloatType>(x.getElementType()))
    return x / divisor;
  return x / divisor -
         (combine(BinaryKind::Mod, x, divisor) < 0).cast(x.getElementType());
}

static Term scatterElements(Call &b, Sequence x, Axis axis, Sequence index,
                            const Operand &source, StringRef reduction,
                            bool includesInput) {
  if (product(index.shape()).is(0))
    return x;
  Term offsets = getFlatOffsets(b, x, axis, index), updates = source.term;
  if (!offsets || !b.require(updates.rank() == 0 || updates.rank() == x.rank(),
                             "expected a source of the input's rank"))
    return {};
  for (int64_t i : llvm::seq(updates.rank()))
    updates = updates.narrow(i, 0, index.extent(i));
  Term y = scatterAndReduce(b, x.flatten(), offsets.flatten(),
                            updates.expand(index.shape()).flatten(), 0,
                            reduction, includesInput);
  return y ? y.reshape(x.shape()) : y;
}

static Term scatterSlices(Call &b, Sequence x, Axis axis, Ranked<0, 1> index,
                          Sequence source, StringRef reduction,
                          bool includesInput) {
  return scatterAndReduce(b, x, b.checkIndices(index.flatten(), x.extent(axis)),
                          source, axis, reduction, includesInput);
}

/// The scalar `s`, if `indices` are `s, s + 1, ...` and it is no constant.
static Value matchRun(Value indices) {
  auto add = indices.getDefiningOp<BinaryOp>();
  if (!add || add.getKind() != BinaryKind::Add || getRank(add) != 1 ||
      !getElementTypeOrSelf(indices).isSignlessInteger(64))
    return nullptr;
  for (unsigned side : {0, 1})
    if (Value start = add.getOperand(1 - side);
        add.getOperand(side).getDefiningOp<IotaOp>() && getRank(start) == 0 &&
        !getConstantIndex(start))
      return start;
  return nullptr;
}

/// This is how a cache of keys or values is updated.
static Term copySlices(Call &b, Sequence x, Axis axis, Ranked<0, 1> index,
                       Sequence source) {
  Value start = matchRun(index);
  if (!start || source.rank() != x.rank())
    return scatterSlices(b, x, axis, index, source, "set",
                         /*includesInput=*/true);
  Shape shape = x.shape(), offsets(shape.size(), 0);
  shape[axis] = index.extent(0);
  offsets[axis] = getScalarAsIndex(b, start);
  for (auto [wanted, given] : llvm::zip_equal(shape, source.shape())) {
    Value expected = wanted.materialize(b), got = given.materialize(b);
    AssertOp::create(
        b,
        b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, expected, got),
        "expected a source of extent {0}, got {1}", ValueRange{expected, got});
  }
  return b.make<UpdateSliceOp>(x, source.cast(x.getElementType()),
                               getDynamics(offsets), getStatics(offsets));
}

static Term putAtIndices(Call &b, Term x,
                         const SmallVector<std::optional<Term>> &indices,
                         Term values, bool accumulates, Rest) {
  // `x[mask] = number` needs no positions, whose count would be dynamic.
  if (indices.size() == 1 && indices[0] &&
      indices[0]->getElementType().isInteger(1) &&
      indices[0]->rank() <= x.rank() && product(values.shape()).is(1) &&
      !accumulates) {
    Shape shape = indices[0]->shape();
    shape.resize(x.rank(), 1);
    return where(indices[0]->reshape(shape), b.asResult(values).reshape({}), x);
  }
  std::optional<Selection> chosen = Selection::get(b, x, indices);
  if (!chosen)
    return {};
  Shape flat = chosen->merged.shape(), spread = flat,
        inner = chosen->offsets.shape();
  flat[chosen->axis] = product(inner);
  spread.insert(spread.erase(spread.begin() + chosen->axis), inner.begin(),
                inner.end());
  // Leading axes of extent 1 are allowed.
  if (values.rank() > std::ssize(spread))
    values = values.reshape(
        ArrayRef<Index>(values.shape()).take_back(spread.size()));
  return chosen->restore(
      scatter(b, chosen->merged, chosen->offsets.flatten(),
              values.expand(spread).reshape(flat),
              accumulates ? ScatterKind::Add : ScatterKind::Set, chosen->axis));
}

static Term scatterByMask(Call &b, Term x, Term given, Term source) {
  Shape shape = b.broadcastShapes({x, given});
  Term mask = given.expand(shape), ones = mask.flatten().cast(b.getI64Type());
  Index size = product(source.shape());
  b.assertAll(ones.sum(0) <= b.number(size),
              "the mask has more elements than the source");
  Term places = b.make<CumsumOp>(ones, 0, /*exclusive=*/true).reshape(shape);
  return where(mask, source.flatten().padTo(0, max(size, 1)).gather(places, 0),
               x);
}

static Term embeddingBackward(Call &b, Ranked<1> gradient, Term indices,
                              Index size, Index padding, bool dividesByCount) {
  Term rows = indices.flatten().cast(b.getI64Type());
  Term dy = b(gradient).reshape({rows.extent(0), gradient.extent(-1)});
  rows = where(equal(rows, b.number(padding)), -1, rows);
  Term sums = dy.scatterAdd(rows, 0, size);
  if (!dividesByCount)
    return sums;
  return sums / max(b.number(1, dy.getElementType())
                        .expand({rows.extent(0), 1})
                        .scatterAdd(rows, 0, size),
                    1);
}

void aten::populateScatterRules(Rules &rules) {
  for (auto [names, reduction] :
       {std::pair{"scatter.src scatter.value", "set"}, {"scatter_add", "add"}})
    rules.add(names, [reduction](Call &b, Sequence x, Axis axis, Sequence index,
                                 const Operand &source) {
      return scatterElements(b, x, axis, index, source, reduction,
                             /*includesInput=*/true);
    });
  rules.add("scatter.reduce scatter.value_reduce",
            [](Call &b, Sequence x, Axis axis, Sequence index,
               const Operand &source, StringRef reduction) {
              return scatterElements(b, x, axis, index, source, reduction,
                                     /*includesInput=*/true);
            });
  rules.add("scatter_reduce.two", scatterElements);
  rules.add("index_reduce", scatterSlices);
  rules.add("index_copy", copySlices);
  rules.add("index_add", [](Call &b, Sequence x, Axis axis, Ranked<0, 1> index,
                            Sequence source, const Operand &alpha) {
    return scatterSlices(b, x, axis, index, {b.scale(source, alpha)}, "add",
                         /*includesInput=*/true);
  });
  rules.add("index_put index_put.hacked_twin _index_put_impl _unsafe_index_put "
            "_unsafe_index_put.hacked_twin",
            putAtIndices);
  rules.add("masked_scatter", scatterByMask);
  rules.add("embedding_dense_backward", embeddingBackward);
}
