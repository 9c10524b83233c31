#include "Families.h"

using namespace mlir;
using namespace mlir::rlx;

/// `order` has the axis last, and the position that each result comes from.
static Terms reorder(SortOp op, Formula &f, Term order) {
  return llvm::map_to_vector(op.getInputs(), [&](Value input) {
    Term rows = f.term(input).moveAxis(op.getAxis(), -1);
    return rows.takeAlongLast(order).moveAxis(-1, op.getAxis());
  });
}

/// An element's rank is the count of those ahead of it.
static LogicalResult decomposeSort(SortOp op, Formula &f,
                                   DecompositionLimits limits) {
  Term keys = f.term(op.getInputs().front());
  Index length = keys.extent(op.getAxis()), total = product(keys.shape());
  if (failed(checkMemory(f, limits, {total, length}, f.getI1Type(),
                         "comparing all pairs")))
    return failure();

  keys = keys.moveAxis(op.getAxis(), -1);
  Term mine = keys.unsqueeze(-1), theirs = keys.unsqueeze(-2);
  Term positions = f.range(length);
  Term isEarlier = positions < positions.unsqueeze(1);
  Term isAhead = where(isEarlier, theirs <= mine, theirs < mine);
  if (isa<FloatType>(keys.getElementType()))
    isAhead = where(isNaN(mine), isEarlier | equal(theirs, theirs), isAhead);
  return f.define(
      reorder(op, f, f.orderByRanks(isAhead.cast(f.getI64Type()).sum(-1))));
}

bool rlx::isPlainSort(SortOp op) {
  Value keys = op.getInputs().front();
  return op.getNumResults() == 1 &&
         getElementTypeOrSelf(keys).isSignlessInteger(64) &&
         normalizeAxis(op.getAxis(), getRank(keys)) == getRank(keys) - 1;
}

/// Signed digits of 32 bits that are ordered as `keys` are, the lowest first.
static Terms getDigits(Formula &f, Term keys) {
  constexpr double half = 0x1p31;
  if (isa<FloatType>(keys.getElementType()))
    keys = where(isNaN(keys), NAN, f(keys) + 0).totalOrder();
  Type type = keys.getElementType(), i64 = f.getI64Type();
  auto toSigned = [&](Term digit) {
    return digit.cast(i64) - (isUnsigned(type) ? half : 0);
  };
  if (!type.isInteger(64))
    return {toSigned(keys)};
  return {(keys.cast(i64) & 0xffffffff) - half, toSigned(keys >> 32)};
}

/// With its position below it no two digits are equal, so any sort is stable.
static LogicalResult sortByDigits(SortOp op, PatternRewriter &rewriter) {
  Formula f(rewriter, op);
  Term keys = f.term(op.getInputs().front()).moveAxis(op.getAxis(), -1), order;
  Term positions = f.range(keys.extent(-1));
  for (Term digit : getDigits(f, keys)) {
    Value packed =
        ((order ? digit.takeAlongLast(order) : digit) << 32) | positions;
    Term moves =
        f.term(SortOp::create(f, packed, -1).getResult(0)) & 0xffffffff;
    order = order ? order.takeAlongLast(moves) : moves;
  }
  return f.define(reorder(op, f, order));
}

/// How many of the first elements are used, if that is static.
static Index countUsed(SortOp op) {
  int64_t rank = getRank(op.getResult(0));
  Index count = 0;
  for (Operation *user : op->getUsers()) {
    auto narrow = dyn_cast<NarrowOp>(user);
    if (!narrow || !narrow.getWindow().empty() ||
        normalizeAxis(narrow.getAxis(), rank) !=
            normalizeAxis(op.getAxis(), rank))
      return Index::getUnknown();
    count = max(count, llvm::sum_of(narrow.getStaticWindow()));
  }
  return count;
}

static LogicalResult selectFirst(SortOp op, PatternRewriter &rewriter) {
  int64_t count = countUsed(op).getStaticOr(0);
  if (count == 0 || count > Formula::kMaxLeast)
    return rewriter.notifyMatchFailure(op, "more than a few elements are used");
  if (getElementTypeOrSelf(op.getResult(0)).getIntOrFloatBitWidth() > 32)
    return rewriter.notifyMatchFailure(op, "the keys have several digits");
  Formula f(rewriter, op);
  Term keys = f.term(op.getInputs().front()).moveAxis(op.getAxis(), -1);
  Terms firsts = reorder(op, f, f.findLeast(getDigits(f, keys).front(), count));
  // The users are windows of these.
  rewriter.replaceOp(op, llvm::to_vector_of<Value>(firsts));
  return success();
}

void rlx::populateSortDecompositions(RewritePatternSet &patterns,
                                     DecompositionLimits limits) {
  addFormula(patterns, "sort-to-ranks", decomposeSort, limits);
}

void rlx::populateBackEndSorts(RewritePatternSet &patterns) {
  addDecomposition(patterns, "sort-to-plain-sorts", sortByDigits,
                   /*benefit=*/2);
  addDecomposition(patterns, "sort-to-selection", selectFirst, /*benefit=*/3);
}
