#include "Indices.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;

Term aten::getFlatOffsets(Call &b, Term x, int64_t axis, Term index) {
  if (!b.require(index.rank() == x.rank(),
                 "expected indices of the input's rank"))
    return {};
  Shape strides = getRowMajorStrides(x.shape());
  Term offsets =
      b.checkIndices(index, x.extent(axis)) * b.number(strides[axis]);
  for (int64_t other : getOtherAxes(axis, x.rank()))
    offsets =
        offsets + (b.range(index.extent(other)) * b.number(strides[other]))
                      .along(other, x);
  return offsets;
}

Term aten::findTrue(Call &b, Term mask) {
  Term ones = mask.cast(b.getI64Type());
  Term places = where(mask, b.make<CumsumOp>(ones, 0, /*exclusive=*/true), -1);
  return b.range(mask.extent(0))
      .scatterAdd(places, 0, getScalarAsIndex(b, ones.sum(0)));
}

static bool isMask(Term index) {
  return index.getElementType().isInteger(1) ||
         index.getElementType().isUnsignedInteger(8);
}

std::optional<Selection> Selection::get(Call &b, Term x,
                                        ArrayRef<std::optional<Term>> indices) {
  Selection selection;
  Ints indexed;
  Shape shape = x.shape();
  int64_t next = 0;
  for (std::optional<Term> index : indices) {
    int64_t count = index && isMask(*index) ? index->rank() : 1;
    if (!b.require(count > 0 && next + count <= x.rank(),
                   "the indices do not suit the input's rank"))
      return std::nullopt;
    if (index) {
      ArrayRef<Index> extents = ArrayRef(shape).slice(next, count);
      Term positions =
          isMask(*index)
              ? findTrue(b,
                         index->cast(b.getI1Type()).reshape(extents).flatten())
              : b.checkIndices(*index, extents.front(), /*wraps=*/true);
      Term &offsets = selection.offsets;
      offsets = offsets ? offsets * b.number(product(extents)) + positions
                        : positions;
      llvm::append_range(indexed, llvm::seq(next, next + count));
    }
    next += count;
  }
  if (!b.require(!indexed.empty(), "expected at least one index"))
    return std::nullopt;

  // Indexed axes that are not neighbours go to the front.
  bool areAdjacent =
      indexed.back() - indexed.front() + 1 == std::ssize(indexed);
  selection.axis = areAdjacent ? indexed.front() : 0;
  selection.order = getOtherAxes(indexed, x.rank());
  Shape merged = pick(shape, selection.order);
  merged.insert(merged.begin() + selection.axis, product(pick(shape, indexed)));
  selection.order.insert(selection.order.begin() + selection.axis,
                         indexed.begin(), indexed.end());
  selection.gathered = pick(shape, selection.order);
  selection.merged = x.transpose(selection.order).reshape(merged);
  return selection;
}

Term Selection::restore(Term y) const {
  return y.reshape(gathered).transpose(invertPermutationVector(order));
}

static Results findNonZero(Call &b, Term x) {
  Term rest = findTrue(b, x.cast(b.getI1Type()).flatten());
  if (x.rank() == 0)
    return b.zeros({rest.extent(0), 0}, b.getI64Type());
  Terms columns(x.rank());
  for (int64_t axis : llvm::reverse(llvm::seq(x.rank()))) {
    columns[axis] = combine(BinaryKind::Mod, rest, b.number(x.extent(axis)));
    rest = rest / b.number(x.extent(axis));
  }
  return stack(columns, 1);
}

/// The bags, and then what only PyTorch's own gradient reads.
static Results embedBags(Call &b, Ranked<2, 2> table, Ranked<1, 1> indices,
                         Ranked<1, 1> starts, Ignored, int64_t mode, Ignored,
                         std::optional<Ranked<1, 1>> weights, bool hasEnd,
                         std::optional<int64_t> padding) {
  constexpr int64_t mean = 1, maximum = 2;
  if (b.isUsed(1) || b.isUsed(2) || b.isUsed(3))
    return b.fail("only its first result is supported");
  Index count = indices.extent(0), numBags = max(starts.extent(0) - hasEnd, 0);
  Term rows = b.checkIndices(indices, table.extent(0));
  Term begun = b.number(1).expand(starts.shape()).scatterAdd(starts, 0, count);
  Term bags = where(equal(rows, b.number(padding.value_or(-1))), -1,
                    b.make<CumsumOp>(begun, 0, /*exclusive=*/false) - 1);
  Term values = b(table.gather(rows, 0));
  if (weights)
    values = values * b(*weights).unsqueeze(1);
  Term sizes = b.number(1, values.getElementType())
                   .expand({count, 1})
                   .scatterAdd(bags, 0, numBags);
  Term result = values.scatterAdd(bags, 0, numBags);
  if (mode == mean)
    result = result / max(sizes, 1);
  if (mode == maximum) {
    Term lowest =
        b.term(b.scalarLike(values, -HUGE_VAL)).expand(result.shape());
    result =
        where(sizes > 0,
              b.make<ScatterOp>(lowest, bags, values, ScatterKind::Max, 0), 0);
  }
  return {result, Datum(), Datum(), Datum()};
}

void aten::populateIndexingRules(Rules &rules) {
  rules.add("embedding", [](Call &b, Ranked<2, 2> table, Term indices, Rest) {
    return table.gather(b.checkIndices(indices, table.extent(0)), 0);
  });
  rules.add("index_select", [](Call &b, Sequence x, Axis axis,
                               Ranked<0, 1> indices) {
    return x.gather(b.checkIndices(indices.flatten(), x.extent(axis)), axis);
  });
  rules.add("gather",
            [](Call &b, Sequence x, Axis axis, Sequence index, Ignored) {
              Term offsets = getFlatOffsets(b, x, axis, index);
              return offsets ? x.flatten().gather(offsets, 0) : offsets;
            });
  rules.add(
      "index.Tensor index.Tensor_hacked_twin _unsafe_index.Tensor",
      [](Call &b, Term x, const SmallVector<std::optional<Term>> &indices) {
        std::optional<Selection> chosen = Selection::get(b, x, indices);
        return chosen ? chosen->merged.gather(chosen->offsets, chosen->axis)
                      : Term();
      });
  rules.add("nonzero", findNonZero);
  rules.add("masked_select", [](Call &b, Term x, Term mask) {
    Shape shape = b.broadcastShapes({x, mask});
    return x.expand(shape).flatten().gather(
        findTrue(b, mask.expand(shape).flatten()), 0);
  });
  rules.add(
      "_embedding_bag _embedding_bag_forward_only embedding_bag.padding_idx",
      embedBags);
}
