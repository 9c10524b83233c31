#include "Importer.h"

using namespace mlir;
using namespace mlir::rlx;
namespace hlo = mlir::rlx::stablehlo;

namespace {

/// Finds the keys in a comparator of the form `a0 < b0 | (a0 == b0 & rest)`,
/// where each side is the same function of one of the two elements.
class KeyFinder {
public:
  struct Key {
    /// Of the first element.
    Value value;
    bool descends;
  };

  explicit KeyFinder(Region &comparator) : comparator(comparator) {}

  bool match(Value result);

  SmallVector<Key> keys;

private:
  bool corresponds(Value a, Value b, unsigned distance);
  bool matchOrder(Value result);

  Region &comparator;
  DenseSet<std::tuple<Value, Value, unsigned>> proven;
};

} // namespace

/// Whether `a` is a function of the first element, and `b` the same of the
/// first or, with a `distance` of 1, of the second.
bool KeyFinder::corresponds(Value a, Value b, unsigned distance) {
  if (a.getParentRegion() != &comparator || b.getParentRegion() != &comparator)
    return a == b;
  if (auto first = dyn_cast<BlockArgument>(a))
    return first.getArgNumber() % 2 == 0 &&
           b == comparator.getArgument(first.getArgNumber() + distance);
  Operation *x = a.getDefiningOp(), *y = b.getDefiningOp();
  if (proven.contains({a, b, distance}))
    return true;
  if (!y || x->getName() != y->getName() || a.getType() != b.getType() ||
      x->getNumResults() != 1 ||
      x->getAttrDictionary() != y->getAttrDictionary() ||
      !llvm::all_of_zip(
          x->getOperands(), y->getOperands(),
          [&](Value p, Value q) { return corresponds(p, q, distance); }))
    return false;
  proven.insert({a, b, distance});
  return true;
}

bool KeyFinder::matchOrder(Value result) {
  using enum CompareKind;
  auto order = result.getDefiningOp<CompareOp>();
  if (!order || order.getKind() == Eq || order.getKind() == Ne)
    return false;
  bool descends = order.getKind() == Gt || order.getKind() == Ge;
  if (corresponds(order.getLhs(), order.getRhs(), 1))
    keys.push_back({order.getLhs(), descends});
  else if (corresponds(order.getRhs(), order.getLhs(), 1))
    keys.push_back({order.getRhs(), !descends});
  else
    return false;
  return true;
}

bool KeyFinder::match(Value result) {
  auto either = result.getDefiningOp<BinaryOp>();
  if (!either)
    return matchOrder(result);
  auto both = either.getRhs().getDefiningOp<BinaryOp>();
  auto ties = both ? both.getLhs().getDefiningOp<CompareOp>() : nullptr;
  return ties && either.getKind() == BinaryKind::Or &&
         both.getKind() == BinaryKind::And &&
         ties.getKind() == CompareKind::Eq && matchOrder(either.getLhs()) &&
         corresponds(keys.back().value, ties.getLhs(), 0) &&
         corresponds(keys.back().value, ties.getRhs(), 1) &&
         match(both.getRhs());
}

static Term negateOrder(Term key) {
  return key.getElementType().isInteger() ? ~key : -key;
}

static Terms sortBy(Importer &b, Term key, ArrayRef<Term> inputs,
                    int64_t axis) {
  SmallVector<Value> operands{key};
  llvm::append_range(operands, inputs);
  return b.terms(SortOp::create(b, operands, axis).getResults().drop_front());
}

/// With no keys to go by, an element's rank is the count of those ahead of it.
static Terms sortByRanks(hlo::SortOp op, Importer &b) {
  Terms rows, arguments;
  for (Term input : b.terms(op.getInputs())) {
    Term row = rows.emplace_back(input.moveAxis(op.getDimension(), -1));
    arguments.append({row.unsqueeze(-2), row.unsqueeze(-1)});
  }
  Shape pairs = rows[0].shape();
  pairs.push_back(rows[0].extent(-1));
  Term isLess =
      b.mapRegion(op.getComparator(), arguments).front().expand(pairs);
  Term positions = b.range(pairs.back()), isMore = isLess.transposed();
  Term isAhead =
      where(equal(isLess, isMore), positions < positions.unsqueeze(1), isLess);
  // Sorting the ranks gives a permutation even if the comparator is no order.
  Terms sorted = sortBy(b, isAhead.cast(b.getI32Type()).sum(-1), rows, -1);
  for (Term &row : sorted)
    row = row.moveAxis(-1, op.getDimension());
  return sorted;
}

static LogicalResult importSort(hlo::SortOp op, Importer &b) {
  if (failed(b.checkRegions()))
    return failure();
  Region &comparator = op.getComparator();
  KeyFinder finder(comparator);
  if (!finder.match(getYielded(comparator).front()))
    return b.finishAs(sortByRanks(op, b));

  // The region computes the keys, if for a moment it returns them.
  Operation *terminator = comparator.front().getTerminator();
  Value result = terminator->getOperand(0);
  terminator->setOperands(llvm::map_to_vector(
      finder.keys, [](KeyFinder::Key key) { return key.value; }));
  Terms tensors = b.terms(op.getInputs()), arguments;
  for (Term input : tensors)
    arguments.append(2, input);
  Terms keys = b.mapRegion(comparator, arguments);
  terminator->setOperands(result);
  for (auto [key, found] : llvm::zip_equal(keys, finder.keys))
    tensors.push_back(
        (found.descends ? negateOrder(key) : key).expand(tensors[0].shape()));
  // Stable sorts, from the least significant key on.
  while (tensors.size() > op.getNumResults())
    tensors = sortBy(b, tensors.back(), ArrayRef(tensors).drop_back(),
                     op.getDimension());
  return b.finishAs(tensors);
}

Terms rlx::takeLargest(Importer &b, Term x, Index k) {
  Term key = x.getElementType().isInteger() ? x : x.totalOrder();
  if (k.getStaticOr(0) > 0 && k.getStatic() <= Formula::kMaxLeast &&
      !key.getElementType().isInteger(64)) {
    Term digits = (~key).cast(b.getI64Type()) -
                  (isUnsigned(key.getElementType()) ? 0x1p31 : 0);
    Term chosen = b.findLeast(digits, k.getStatic());
    return {x.takeAlongLast(chosen), chosen};
  }
  Term positions = b.term(b.iota(x.shape(), x.rank() - 1, b.getI32Type()));
  Terms sorted = sortBy(b, ~key, {x, positions}, -1);
  return {sorted[0].narrow(-1, 0, k), sorted[1].narrow(-1, 0, k)};
}

static LogicalResult importTopK(chlo::TopKOp op, Importer &b) {
  return b.finishAs(takeLargest(b, b.term(op.getOperand()), op.getK()));
}

void rlx::populateSortImports(RewritePatternSet &patterns) {
  addImport(patterns, importSort);
  addImport(patterns, importTopK);
}
