// A linalg op's body is computed for all points of its loops at once, on
// tensors that have an axis for each loop and broadcast along those they
// ignore.

#include "Reader.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::rlx;

using Axes = SmallVector<int64_t>;

static Term evaluate(Reader &b, AffineExpr expr, ArrayRef<Term> positions) {
  if (auto loop = dyn_cast<AffineDimExpr>(expr))
    return positions[loop.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return b.number(constant.getValue());
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Term x = evaluate(b, binary.getLHS(), positions),
       y = evaluate(b, binary.getRHS(), positions);
  auto modulo = [&](Term z) {
    return combine(BinaryKind::Mod, combine(BinaryKind::Mod, z, y) + y, y);
  };
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return x + y;
  case AffineExprKind::Mul:
    return x * y;
  case AffineExprKind::Mod:
    return modulo(x);
  case AffineExprKind::FloorDiv:
    return (x - modulo(x)) / y;
  default:
    return (x + modulo(-x)) / y;
  }
}

/// The loop along each axis of `operand`, and -1 for a fixed axis of extent 1.
/// Nothing if its map is more than that.
static std::optional<Axes> getLoops(linalg::LinalgOp op, OpOperand &operand) {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  Axes loops;
  for (auto [expr, extent] :
       llvm::zip_equal(map.getResults(), op.getShape(&operand))) {
    auto loop = dyn_cast<AffineDimExpr>(expr);
    if (loop ? llvm::is_contained(loops, loop.getPosition())
             : expr != 0 || extent != 1)
      return std::nullopt;
    loops.push_back(loop ? int64_t{loop.getPosition()} : -1);
  }
  return loops;
}

/// The axes in the order of their `loops`.
static Axes sortByLoop(ArrayRef<int64_t> loops) {
  Axes order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(loops)));
  llvm::sort(order, [&](int64_t i, int64_t j) {
    return std::pair(loops[i], i) < std::pair(loops[j], j);
  });
  return order;
}

namespace {

class StructuredImporter {
public:
  StructuredImporter(linalg::LinalgOp op, Reader &b);

  LogicalResult run();

private:
  Term spread(Term x, ArrayRef<int64_t> loops);
  Terms readOperands(ArrayRef<Term> positions, bool areWhole);
  Term reduce(Term yielded, Term init, Value argument);
  Term contract(Term lhs, Term rhs);
  FailureOr<Terms> reduceInOrder(ArrayRef<Term> inits);

  linalg::LinalgOp op;
  Reader &b;
  /// Of all loops, and with 1 for those that reduce.
  Shape sizes, kept;
  Axes reduced;
};

} // namespace

StructuredImporter::StructuredImporter(linalg::LinalgOp op, Reader &b)
    : op(op), b(b), sizes(op.getNumLoops(), Index::getUnknown()) {
  for (OpOperand &operand : op->getOpOperands())
    for (auto [expr, extent] :
         llvm::zip_equal(op.getMatchingIndexingMap(&operand).getResults(),
                         b.read(operand.get()).shape()))
      if (auto loop = dyn_cast<AffineDimExpr>(expr);
          loop && !sizes[loop.getPosition()].isStatic())
        sizes[loop.getPosition()] = extent;
  kept = sizes;
  for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray()))
    if (iterator == utils::IteratorType::reduction) {
      reduced.push_back(loop);
      kept[loop] = 1;
    }
}

Term StructuredImporter::spread(Term x, ArrayRef<int64_t> loops) {
  Shape shape(sizes.size(), 1);
  for (int64_t loop : loops)
    if (loop >= 0)
      shape[loop] = sizes[loop];
  return loops.empty() ? x : x.transpose(sortByLoop(loops)).reshape(shape);
}

/// If the loops `areWhole`, a plain map needs no gather.
Terms StructuredImporter::readOperands(ArrayRef<Term> positions,
                                       bool areWhole) {
  Terms arguments;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    Term x = b.read(operand->get());
    std::optional<Axes> loops = getLoops(op, *operand);
    auto indices = llvm::map_to_vector(
        op.getMatchingIndexingMap(operand).getResults(),
        [&](AffineExpr expr) { return evaluate(b, expr, positions); });
    arguments.push_back(loops && areWhole ? spread(x, *loops)
                                          : b.extract(x, indices));
  }
  return arguments;
}

/// The sum of products over the loops that reduce, with the axes of `kept`.
Term StructuredImporter::contract(Term lhs, Term rhs) {
  auto varies = [&](Term x, int64_t loop) {
    int64_t axis = loop - (std::ssize(sizes) - x.rank());
    return axis >= 0 && !x.extent(axis).is(1);
  };
  Axes batch, rows, columns;
  for (int64_t loop : getOtherAxes(reduced, std::ssize(sizes)))
    if (varies(lhs, loop) || varies(rhs, loop))
      (!varies(rhs, loop)  ? rows
       : varies(lhs, loop) ? batch
                           : columns)
          .push_back(loop);
  // Each side keeps just its own loops, in their order.
  auto squeeze = [&](Term &x, ArrayRef<int64_t> free) {
    Axes loops = llvm::to_vector_of<int64_t>(
        llvm::concat<const int64_t>(batch, free, reduced));
    Shape shape(sizes.size(), 1);
    for (int64_t loop : loops)
      shape[loop] = sizes[loop];
    Axes axes = invertPermutationVector(sortByLoop(loops));
    llvm::sort(loops);
    x = x.expand(shape).reshape(pick(sizes, loops));
    return axes;
  };
  Axes left = squeeze(lhs, rows), right = squeeze(rhs, columns);
  Value sums =
      DotGeneralOp::create(b, lhs, rhs, ArrayRef(left).take_front(batch.size()),
                           ArrayRef(right).take_front(batch.size()),
                           ArrayRef(left).take_back(reduced.size()),
                           ArrayRef(right).take_back(reduced.size()));
  return spread(b.term(sums),
                llvm::to_vector(llvm::concat<int64_t>(batch, rows, columns)));
}

/// The whole reduction, if `yielded` is one step of a kind that rlx has.
Term StructuredImporter::reduce(Term yielded, Term init, Value argument) {
  auto step = Value(yielded).getDefiningOp<BinaryOp>();
  if (!step || !argument.hasOneUse() ||
      !llvm::is_contained(step->getOperands(), Value(init)) ||
      step.getLhs() == step.getRhs())
    return {};
  Term x = b.term(step->getOperand(step.getLhs() == Value(init) ? 1 : 0));
  BinaryKind kind = step.getKind();
  if (x.getElementType().isInteger(1))
    kind = kind == BinaryKind::Or    ? BinaryKind::Max
           : kind == BinaryKind::And ? BinaryKind::Min
                                     : kind;
  auto product = Value(x).getDefiningOp<BinaryOp>();
  if (kind == BinaryKind::Add && product &&
      product.getKind() == BinaryKind::Mul)
    return init + contract(b.term(product.getLhs()), b.term(product.getRhs()));
  using enum ReduceKind;
  for (ReduceKind reduction : {Sum, Prod, Max, Min})
    if (getCombiner(reduction) == kind)
      return combine(kind, init,
                     b.term(b.reduce(reduction, x.expand(sizes), reduced,
                                     /*keepDim=*/true)));
  return {};
}

FailureOr<Terms> StructuredImporter::reduceInOrder(ArrayRef<Term> inits) {
  Shape extents = pick(sizes, reduced), strides = getRowMajorStrides(extents);
  Index count = product(extents);
  bool hasFailed = false;
  Terms results = b.scan(
      llvm::map_to_vector(inits, [&](Term init) { return init.expand(kept); }),
      b.range(count), count, {},
      [&](ArrayRef<Term> carries, ArrayRef<Term> slices) {
        Terms positions = b.getPositions(kept);
        for (auto [loop, extent, stride] :
             llvm::zip_equal(reduced, extents, strides))
          positions[loop] = combine(
              BinaryKind::Mod, slices[0] / b.number(stride), b.number(extent));
        Terms arguments = readOperands(positions, /*areWhole=*/false);
        llvm::copy(carries, arguments.end() - carries.size());
        FailureOr<Terms> next = b.mapBody(*op.getBlock(), arguments, positions);
        hasFailed = failed(next);
        return llvm::map_to_vector(next.value_or(Terms(carries)),
                                   [&](Term y) { return y.expand(kept); });
      });
  return hasFailed ? FailureOr<Terms>() : results;
}

LogicalResult StructuredImporter::run() {
  for (OpOperand &init : op.getDpsInitsMutable()) {
    std::optional<Axes> loops = getLoops(op, init);
    if (!loops ||
        llvm::any_of(llvm::seq<int64_t>(std::ssize(sizes)), [&](int64_t loop) {
          return llvm::is_contained(*loops, loop) ==
                 llvm::is_contained(reduced, loop);
        }))
      return b.decline("a result must have one axis for each parallel loop");
  }
  if (product(sizes).is(0))
    return b.finish(b.readAll(op.getDpsInits()));

  Terms positions = b.getPositions(sizes),
        arguments = readOperands(positions, /*areWhole=*/true);
  FailureOr<Terms> results = b.mapBody(*op.getBlock(), arguments, positions);
  if (succeeded(results) && !reduced.empty()) {
    ArrayRef<Term> inits = ArrayRef(arguments).take_back(results->size());
    for (auto [y, init, argument] :
         llvm::zip_equal(*results, inits, op.getRegionOutputArgs()))
      y = reduce(y, init, argument);
    if (!llvm::all_of(*results, [](Term y) { return static_cast<bool>(y); }))
      results = reduceInOrder(inits);
  }
  if (failed(results))
    return failure();

  for (auto [y, init] : llvm::zip_equal(*results, op.getDpsInitsMutable())) {
    Axes loops = *getLoops(op, init), order = sortByLoop(loops);
    Shape shape = llvm::map_to_vector<4>(order, [&](int64_t axis) {
      return loops[axis] < 0 ? 1 : sizes[loops[axis]];
    });
    y = y.expand(kept).reshape(shape).transpose(invertPermutationVector(order));
  }
  return b.finish(*results);
}

LogicalResult rlx::importStructured(Operation *op, Reader &b) {
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op))
    return b.finish(b.term(
        SoftmaxOp::create(b, softmax.getInput(), softmax.getDimension())));
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return structured ? StructuredImporter(structured, b).run() : failure();
}
