#include "rlx/Dialect/RLX/Transforms/Passes.h"
#include "rlx/Dialect/RLX/Utils/Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_STRETCHEXTENTSPASS
#include "rlx/Dialect/RLX/Transforms/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

static Value isEqual(TensorBuilder &b, Index x, Index y) {
  Value lhs = x.materialize(b);
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, lhs,
                                       y.materialize(b));
}

namespace {

/// Visits ops in program order, and follows their extents, so that those which
/// are sure to be equal are left alone.
class Stretcher {
public:
  Stretcher(TensorBuilder &b, ValueRange arguments) : b(b) {
    for (Value argument : arguments)
      if (isa<RankedTensorType>(argument.getType()))
        shapes[argument] = b.shapeOf(argument);
  }

  void visit(Operation *op);
  Shape shapeOf(Value tensor) {
    Shape known = shapes.lookup(tensor);
    return known.empty() ? b.shapeOf(tensor) : known;
  }

  bool hasStretched = false;

private:
  Index resolve(Index extent);
  void stretch(OpOperand &operand, int64_t axis, Index extent);
  void broadcastOperands(Operation *op, int64_t numInnerAxes);

  TensorBuilder &b;
  DenseMap<Value, Shape> shapes;
};

} // namespace

Index Stretcher::resolve(Index extent) {
  auto dim =
      extent.isStatic() ? nullptr : extent.getDynamic().getDefiningOp<DimOp>();
  if (!dim || !shapes.contains(dim.getInput()))
    return extent;
  return shapes[dim.getInput()]
               [normalizeAxis(dim.getAxis(), getRank(dim.getInput()))];
}

void Stretcher::stretch(OpOperand &operand, int64_t axis, Index extent) {
  Shape shape = shapeOf(operand.get());
  Index given = std::exchange(shape[axis], extent);
  if (given.isStatic() || given.isSameAs(extent))
    return;
  Value isOne = isEqual(b, given, 1), isWhole = isEqual(b, given, extent);
  AssertOp::create(b, arith::OrIOp::create(b, isOne, isWhole),
                   (operand.getOwner()->getName().getStringRef() +
                    ": extents {0} and {1} do not broadcast")
                       .str(),
                   ValueRange{given.getDynamic(), extent.materialize(b)});
  // A gather clamps, and so reads a single element for every index.
  operand.set(b.gather(operand.get(), b.arange(extent), axis));
  shapes[operand.get()] = shape;
  hasStretched = true;
}

void Stretcher::broadcastOperands(Operation *op, int64_t numInnerAxes) {
  for (int64_t back = numInnerAxes + 1; back <= getRank(op->getResult(0));
       ++back) {
    Index extent = 1;
    for (Value operand : op->getOperands()) {
      Index next = getRank(operand) < back ? 1 : shapeOf(operand).end()[-back];
      if (next.is(1) || next.isSameAs(extent))
        continue;
      if (extent.is(1) || next.isStatic())
        extent = next;
      else if (!extent.isStatic())
        extent = {b, b.createOrFold<arith::SelectOp>(isEqual(b, extent, 1),
                                                     next.getDynamic(),
                                                     extent.getDynamic())};
    }
    for (OpOperand &operand : op->getOpOperands())
      if (getRank(operand.get()) >= back)
        stretch(operand, getRank(operand.get()) - back, extent);
  }
}

void Stretcher::visit(Operation *op) {
  b.setInsertionPoint(op);
  b.setLoc(op->getLoc());
  if (isa<BinaryOp, CompareOp, MatmulOp, WhereOp>(op))
    broadcastOperands(op, isa<MatmulOp>(op) ? 2 : 0);
  if (!isa<ShapeRuleOpInterface>(op))
    return;
  for (OpResult result : op->getResults())
    shapes[result] =
        llvm::map_to_vector<4>(getResultShape(b, op, result.getResultNumber()),
                               [&](Index extent) { return resolve(extent); });
  if (auto expand = dyn_cast<ExpandOp>(op))
    for (int64_t rank = getRank(expand.getInput());
         int64_t axis : llvm::seq(rank))
      stretch(expand.getInputMutable(), axis,
              shapeOf(expand).end()[axis - rank]);
}

namespace {

struct StretchExtents final
    : rlx::impl::StretchExtentsPassBase<StretchExtents> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!function.getBody().hasOneBlock() ||
        !llvm::all_of(function.getResultTypes(), isSupportedTensorType))
      return;
    Block &body = function.front();
    Operation *first = &body.front(), *end = body.getTerminator();
    OpBuilder atStart(first);
    TensorBuilder b(atStart, function);
    Stretcher stretcher(b, body.getArguments());
    Value hasOne = b.createOrFold<arith::ConstantIntOp>(0, 1);
    for (Value argument : body.getArguments())
      if (isa<RankedTensorType>(argument.getType()))
        for (Index extent : stretcher.shapeOf(argument))
          if (!extent.isStatic())
            hasOne =
                b.createOrFold<arith::OrIOp>(hasOne, isEqual(b, extent, 1));

    auto versions =
        IfOp::create(b, function.getResultTypes(), fromFlag(b, hasOne));
    auto original = llvm::make_range(first->getIterator(), end->getIterator());
    b.createBlock(&versions.getThenRegion());
    IRMapping copies;
    for (Operation &op : original)
      b.clone(op, copies);
    YieldOp::create(b, llvm::map_to_vector(end->getOperands(), [&](Value x) {
                      return copies.lookupOrDefault(x);
                    }));
    versions.getThenRegion().walk([&](Operation *op) { stretcher.visit(op); });
    if (!stretcher.hasStretched)
      return versions.erase();

    Block *plain = b.createBlock(&versions.getElseRegion());
    plain->getOperations().splice(plain->end(), body.getOperations(),
                                  original.begin(), original.end());
    YieldOp::create(b, end->getOperands());
    end->setOperands(versions.getResults());
  }
};

} // namespace
