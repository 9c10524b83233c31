#include "Families.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::rlx;

static LogicalResult scatterAlongFirstAxis(ScatterAddOp op,
                                           PatternRewriter &rewriter) {
  int64_t axis = normalizeAxis(op.getAxis(), getRank(op));
  if (axis == 0)
    return rewriter.notifyMatchFailure(
        op, "along axis 0 it is a primitive, which has no decomposition");
  TensorBuilder b(rewriter, op);
  Index size = getMixedIndices(b, op.getStaticSize(), op.getSize()).front();
  Value sums = b.scatterAdd(b.moveAxis(op.getUpdates(), axis, 0),
                            op.getIndices(), 0, size);
  return b.replace(rewriter, op, b.moveAxis(sums, 0, axis));
}

/// `x` with `piece` in place of its elements from `start` on along `axis`.
/// The two agree in every other extent.
static Value replaceRange(TensorBuilder &b, Value x, Value piece, int64_t axis,
                          Index start) {
  Index extent = b.shapeOf(x)[axis], length = b.shapeOf(piece)[axis];
  if (length.is(0))
    return x;
  Index end = start + length;
  if (start.isStatic() || !length.isStatic())
    return b.concat({b.narrow(x, axis, 0, start), piece,
                     b.narrow(x, axis, end, extent - end)},
                    axis);

  // Selecting keeps static shapes static, where narrowing would not.
  int64_t rank = getRank(x);
  Value index = b.arange(extent), first = b.fromIndex(start);
  if (length.is(1))
    return b.where(
        b.alongAxis(b.compare(CompareKind::Eq, index, first), axis, rank),
        piece, x);
  Value inside =
      b.binary(BinaryKind::And, b.compare(CompareKind::Ge, index, first),
               b.compare(CompareKind::Lt, index, b.fromIndex(end)));
  return b.where(b.alongAxis(inside, axis, rank),
                 b.gather(piece, b.sub(index, first), axis), x);
}

/// Grows the update to the input's shape, one axis at a time.
static LogicalResult decomposeUpdateSlice(UpdateSliceOp op,
                                          PatternRewriter &rewriter) {
  TensorBuilder b(rewriter, op);
  Shape offsets = getMixedIndices(b, op.getStaticOffsets(), op.getOffsets());
  Shape sizes = b.shapeOf(op.getUpdate());
  // surroundings[i] is the input, cut to the block along the axes before i.
  SmallVector<Value> surroundings{op.getInput()};
  int64_t rank = getRank(op);
  for (int64_t axis = 0; axis + 1 < rank; ++axis)
    surroundings.push_back(
        b.narrow(surroundings.back(), axis, offsets[axis], sizes[axis]));
  Value result = op.getUpdate();
  for (int64_t axis : llvm::reverse(llvm::seq(rank)))
    result = replaceRange(b, surroundings[axis], result, axis, offsets[axis]);
  return b.replace(rewriter, op, result);
}

/// The first round takes `prefix` away from the op and leaves `updated`, which
/// a target may well have in any layout. The second, if needed, takes the rest.
static LogicalResult decomposeKVAppend(KVAppendOp op,
                                       PatternRewriter &rewriter) {
  TensorBuilder b(rewriter, op);
  Value cache = op.getCache(), row = op.getRow();
  int64_t axis = normalizeAxis(op.getAxis(), getRank(cache));
  Index position = getScalarAsIndex(b, op.getPosition()),
        count = b.shapeOf(row)[axis];
  if (!position.isStatic())
    position = clampTo(position, b.shapeOf(cache)[axis] - count);

  if (!op.getPrefix().use_empty()) {
    // Where the cache is updated anyway, a part of it needs no copy.
    if (!op.getUpdated().use_empty()) {
      Value updated = b.clone(*op)->getResult(0);
      return b.replace(rewriter, op,
                       {updated, b.narrow(updated, axis, 0, position + count)});
    }
    Value prefix = b.concat({b.narrow(cache, axis, 0, position), row}, axis);
    rewriter.replaceAllUsesWith(op.getPrefix(),
                                b.conform(prefix, op.getPrefix().getType()));
    return success();
  }
  return b.replace(rewriter, op,
                   {replaceRange(b, cache, row, axis, position), nullptr});
}

static LogicalResult decomposeGatherBackward(GatherBackwardOp op, Formula &f) {
  Shape shape = getResultShape(f, op);
  int64_t axis = normalizeAxis(op.getAxis(), getRank(op));
  Term indices = f.term(op.getIndices()).flatten();
  Index size = std::exchange(shape[axis], indices.extent(0));
  indices = f.term(f.clampIndices(indices, max(size - 1, 0)));
  return f.define(
      f.term(op.getDy()).reshape(shape).scatterAdd(indices, axis, size));
}

/// Each slice of the input looks through all the updates for its own.
static LogicalResult decomposeScatter(ScatterOp op, Formula &f,
                                      DecompositionLimits limits) {
  int64_t axis = op.getAxis();
  Term x = f.term(op.getInput()), updates = f.term(op.getUpdates());
  Term indices = f.term(op.getIndices()).cast(f.getI64Type());
  Index size = x.extent(axis), count = indices.extent(0);
  if (count.is(0))
    return f.define(x);
  if (op.getKind() == ScatterKind::Add)
    return f.define(f(x) + f(updates).scatterAdd(indices, axis, size));
  Shape pairs = op.getCombiner() ? x.shape() : Shape{size};
  pairs.push_back(count);
  if (failed(checkMemory(f, limits, pairs, x.getElementType(),
                         "matching each index with each slice")))
    return failure();

  Term isTarget = equal(f.range(size).unsqueeze(1), indices);
  if (!op.getCombiner()) {
    Term last = where(isTarget, f.range(count), -1).reduce(ReduceKind::Max, 1);
    if (!count.isStatic())
      updates = updates.padTo(axis, count + 1);
    return f.define(
        where((last < 0).along(axis, x), x, updates.gather(last, axis)));
  }
  ReduceKind kind = symbolizeReduceKind(stringifyEnum(op.getKind()))
                        .value_or(ReduceKind::Prod);
  updates = f(updates).moveAxis(axis, -1).unsqueeze(-2);
  Value identity =
      f.scalar(getReductionIdentity(kind, updates.getElementType()));
  Term merged = where(isTarget, updates, f.term(identity)).reduce(kind, -1);
  return f.define(combine(*op.getCombiner(), f(x), merged.moveAxis(-1, axis)));
}

void rlx::populateIndexingDecompositions(RewritePatternSet &patterns,
                                         DecompositionLimits limits) {
  addDecomposition(patterns, "scatter-add-to-first-axis",
                   scatterAlongFirstAxis);
  addDecomposition(patterns, "update-slice-to-concat-or-where",
                   decomposeUpdateSlice);
  addDecomposition(patterns, "kv-append-to-concat-or-where", decomposeKVAppend);
  addFormula(patterns, "gather-backward-to-scatter-add",
             decomposeGatherBackward);
  addFormula(patterns, "scatter-to-reduce", decomposeScatter, limits);
}

/// A sum of short floats stalls once its steps are below half of its spacing.
static LogicalResult widenScatter(ScatterOp op, PatternRewriter &rewriter) {
  Formula f(rewriter, op);
  if (!needsWiderSums(op))
    return f.decline("it combines no short floats");
  int64_t axis = op.getAxis();
  Term x = f.term(op.getInput()), updates = f(op.getUpdates());
  Term indices = f.term(op.getIndices()).cast(f.getI64Type());
  auto scatter = [&](Term into, Term at, Term values, ScatterKind kind,
                     int64_t along) {
    return f.term(ScatterOp::create(f, Value(into), Value(at), Value(values),
                                    kind, along));
  };
  Index size = x.extent(axis), count = indices.extent(0);
  if (!size.isStatic() || !count.isStatic() ||
      count.getStatic() >= size.getStatic())
    return f.define(scatter(f(x), indices, updates, op.getKind(), axis));

  // A large table is still updated in place. Only the slices that are named get
  // widened, and all updates of one slice go to the copy for the last of them.
  Term last = scatter(f.zeros(size, f.getI64Type()), indices, f.range(count),
                      ScatterKind::Set, 0)
                  .gather(indices, 0);
  Term isInside = (indices >= 0) & (indices < f.number(size));
  Term sums = scatter(f(x.gather(indices, axis)), where(isInside, last, -1),
                      updates, op.getKind(), axis);
  return f.define(scatter(x, indices,
                          sums.gather(last, axis).cast(x.getElementType()),
                          ScatterKind::Set, axis));
}

bool rlx::needsWiderSums(ScatterOp op) {
  Type type = op.getType().getElementType();
  return (op.getKind() == ScatterKind::Add ||
          op.getKind() == ScatterKind::Mul) &&
         getAccumulatorType(type) != type &&
         op.getIndices().getType().getDimSize(0) != 1;
}

void rlx::populateBackEndScatters(RewritePatternSet &patterns) {
  addDecomposition(patterns, "scatter-to-wider-scatter", widenScatter,
                   /*benefit=*/2);
}

//===----------------------------------------------------------------------===//
// Alternatives
//===----------------------------------------------------------------------===//

/// Each run of consecutive constant indices is one `narrow`.
static LogicalResult narrowToGather(GatherOp op, Formula &f) {
  constexpr size_t maxRuns = 64;
  DenseIntElementsAttr indices;
  Term x = f.term(op.getInput());
  int64_t extent = x.extent(op.getAxis()).getStaticOr(0);
  if (!matchPattern(op.getIndices(), m_Constant(&indices)) || extent == 0 ||
      indices.empty())
    return failure();
  SmallVector<std::pair<int64_t, int64_t>> runs;
  for (const APInt &bits : indices) {
    bool isNegative =
        !isUnsigned(indices.getElementType()) && bits.isNegative();
    auto index =
        static_cast<int64_t>(isNegative ? 0 : bits.getLimitedValue(extent - 1));
    if (!runs.empty() && runs.back().first + runs.back().second == index)
      ++runs.back().second;
    else if (runs.size() == maxRuns)
      return failure();
    else
      runs.emplace_back(index, 1);
  }
  Terms pieces;
  for (auto [start, length] : runs)
    pieces.push_back(x.narrow(op.getAxis(), start, length));
  return f.define(concat(pieces, op.getAxis()).reshape(getResultShape(f, op)));
}

/// Multiplies the slices of `x` along `axis` by the booleans `isChosen`, which
/// have a row for each slice of the result.
static Term selectByMatmul(Term isChosen, Term x, int64_t axis) {
  x = x.moveAxis(axis, 0);
  Shape shape = x.shape();
  x = x.reshape({shape[0], product(ArrayRef(shape).drop_front())});
  shape[0] = isChosen.extent(0);
  return matmul(isChosen.cast(x.getElementType()), x)
      .reshape(shape)
      .moveAxis(0, axis);
}

/// A product with 0 makes NaN of an infinity, which then spoils its whole
/// column.
static LogicalResult checkOneHot(Formula &f, DecompositionLimits limits, Term x,
                                 Index rows, Index columns) {
  DenseFPElementsAttr table;
  if (!limits.assumesFinite || x.getElementType().isInteger(1) ||
      (matchPattern(Value(x), m_Constant(&table)) &&
       !llvm::all_of(table, std::mem_fn(&APFloat::isFinite))))
    return failure();
  return checkMemory(f, limits, {rows, columns}, x.getElementType(),
                     "a one-hot matrix");
}

static LogicalResult multiplyToGather(GatherOp op, Formula &f,
                                      DecompositionLimits limits) {
  Term x = f.term(op.getInput()), indices = f.term(op.getIndices());
  Index size = x.extent(op.getAxis()), count = product(indices.shape());
  if (size.is(0) || failed(checkOneHot(f, limits, x, count, size)))
    return failure();
  indices = f.term(f.clampIndices(indices.reshape({count, 1}), size - 1));
  return f.define(selectByMatmul(equal(indices, f.range(size)), x, op.getAxis())
                      .reshape(getResultShape(f, op)));
}

static LogicalResult multiplyToScatter(ScatterAddOp op, Formula &f,
                                       DecompositionLimits limits) {
  Term updates = f.term(op.getUpdates()), indices = f.term(op.getIndices());
  Index size = getMixedIndices(f, op.getStaticSize(), op.getSize()).front();
  if (failed(checkOneHot(f, limits, updates, size, indices.extent(0))))
    return failure();
  Term isChosen =
      equal(f.range(size).unsqueeze(1), indices.cast(f.getI64Type()));
  return f.define(selectByMatmul(isChosen, updates, op.getAxis()));
}

static LogicalResult gatherMatrices(GroupedMatmulOp op, Formula &f,
                                    DecompositionLimits limits) {
  Term x = f.term(op.getInput()), w = f.term(op.getWeights());
  if (failed(checkMemory(f, limits, {x.extent(0), w.extent(1), w.extent(2)},
                         w.getElementType(), "a matrix for each row")))
    return failure();
  return f.define(
      matmul(x.unsqueeze(1), w.gather(f.term(op.getExperts()), 0)).at(1, 0));
}

void rlx::populateIndexingAlternatives(RewritePatternSet &patterns,
                                       DecompositionLimits limits) {
  addFormula(patterns, "gather-to-narrow", narrowToGather);
  addFormula(patterns, "grouped-matmul-to-gather", gatherMatrices, limits);
  addLastResort(patterns, "gather-to-one-hot", multiplyToGather, limits);
  addLastResort(patterns, "scatter-add-to-one-hot", multiplyToScatter, limits);
}
