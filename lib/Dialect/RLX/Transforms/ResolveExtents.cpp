#include "RaisePatterns.h"
#include "rlx/Dialect/RLX/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_RESOLVEEXTENTSPASS
#include "rlx/Dialect/RLX/Transforms/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

static bool involvesDynamicExtents(Operation *op) {
  auto isDynamic = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return !tensor || !tensor.hasStaticShape();
  };
  return llvm::any_of(op->getOperandTypes(), isDynamic) ||
         llvm::any_of(op->getResultTypes(), isDynamic);
}

/// Whether two extents are computed alike, within a few steps.
static bool isSameExtent(Value a, Value b, int depth = 4) {
  Operation *x = a.getDefiningOp(), *y = b.getDefiningOp();
  return a == b || (x && y && depth > 0 && a.getType().isIndex() &&
                    x->getName() == y->getName() && x->getNumResults() == 1 &&
                    x->getAttrDictionary() == y->getAttrDictionary() &&
                    llvm::all_of_zip(x->getOperands(), y->getOperands(),
                                     [&](Value p, Value q) {
                                       return isSameExtent(p, q, depth - 1);
                                     }));
}

static bool hasExtent(const Extents &extents, Value tensor, int64_t axis,
                      Value size) {
  if (Value known = extents.lookup({tensor, axis}))
    return isSameExtent(known, size);
  auto dim = size.getDefiningOp<DimOp>();
  return dim && dim.getInput() == tensor && dim.getAxis() == axis;
}

bool rlx::haveSameExtent(const Extents &extents, std::pair<Value, int64_t> a,
                         std::pair<Value, int64_t> b) {
  if (int64_t size = getTensorType(a.first).getDimSize(a.second);
      ShapedType::isStatic(size))
    return size == getTensorType(b.first).getDimSize(b.second);
  if (!extents.contains(b))
    std::swap(a, b);
  return a == b || (extents.contains(b) &&
                    hasExtent(extents, a.first, a.second, extents.at(b)));
}

/// Whether `op` is a narrow to all of an axis, or a reshape that is given the
/// dynamic extents of its input in order. The types alone do not tell.
static bool keepsExtents(const Extents &extents, Operation *op) {
  if (auto narrow = dyn_cast<NarrowOp>(op))
    return narrow.getStaticWindow().front() == 0 &&
           narrow.getWindow().size() == 1 &&
           hasExtent(extents, narrow.getInput(),
                     normalizeAxis(narrow.getAxis(), getRank(narrow)),
                     narrow.getWindow().front());
  auto reshape = dyn_cast<ReshapeOp>(op);
  if (!reshape || reshape.getSizes().size() < 2)
    return false;
  Value input = reshape.getInput();
  auto axes =
      llvm::filter_to_vector(llvm::seq(getRank(input)), [&](int64_t axis) {
        return getTensorType(input).isDynamicDim(axis);
      });
  return llvm::all_of_zip(axes, reshape.getSizes(),
                          [&](int64_t axis, Value size) {
                            return hasExtent(extents, input, axis, size);
                          });
}

/// Applies every shape rule, in program order, so that each `rlx.dim` is
/// resolved in one step. Returns whether there was anything dynamic.
static bool applyShapeRules(func::FuncOp function, Extents &extents) {
  function.walk([&](ShapeRuleOpInterface op) {
    if (!involvesDynamicExtents(op))
      return;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    ShapeInference shapes(op, &b, /*emitAssertions=*/true);
    // The verifier has run this rule, so it holds.
    (void)op.applyShapeRule(shapes);
    for (auto [result, shape] :
         llvm::zip_equal(op->getResults(), shapes.getResultShapes()))
      for (auto [axis, extent] : llvm::enumerate(shape))
        if (getTensorType(result).isDynamicDim(axis))
          extents[{result, axis}] = extent.materialize(b);
  });

  bool isDynamic = !extents.empty();
  function.walk([&](Operation *op) {
    isDynamic |= isa<AssertOp>(op);
    auto dim = dyn_cast<DimOp>(op);
    if (!dim)
      return;
    Value input = dim.getInput();
    auto axis = normalizeAxis(dim.getAxis(), getRank(input));
    Value extent = extents.lookup({input, axis});
    if (!extent)
      return;
    // An extent may itself be an earlier `rlx.dim`, resolved by now.
    if (auto earlier = extent.getDefiningOp<DimOp>())
      if (Value resolved =
              extents.lookup({earlier.getInput(), earlier.getAxis()}))
        extent = resolved;
    extents[{input, axis}] = extent;
    dim.replaceAllUsesWith(extent);
  });
  for (Value &extent : llvm::make_second_range(extents))
    if (auto dim = extent.getDefiningOp<DimOp>())
      extent = extents.lookup_or({dim.getInput(), dim.getAxis()}, extent);
  return isDynamic;
}

/// Takes out what `jax.export` leaves in the way of recognising composite ops.
static void dropRedundantOps(func::FuncOp function, const Extents &extents) {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (keepsExtents(extents, op))
      ops.push_back(op);
  });
  function.walk([](DimOp dim) {
    if (dim.use_empty())
      dim.erase();
  });
  IRRewriter rewriter(function.getContext());
  for (Operation *op : ops) {
    rewriter.setInsertionPoint(op);
    if (op->getOperand(0).getType() == op->getResult(0).getType())
      rewriter.replaceOp(op, op->getOperand(0));
    else if (auto reshape = dyn_cast<ReshapeOp>(op))
      (void)mergeIntoReduce(reshape, rewriter);
  }
}

/// Erases the assertions that always hold or repeat one in their block.
static void eraseRedundantAssertions(func::FuncOp function) {
  DenseSet<std::pair<Block *, Value>> asserted;
  function.walk([&](AssertOp op) {
    if (matchPattern(op.getCondition(), m_One()) ||
        !asserted.insert({op->getBlock(), op.getCondition()}).second)
      op.erase();
  });
}

namespace {

/// An op that is given the very extents that its input has does nothing.
template <typename OpT>
struct DropSameShape final : OpRewritePattern<OpT> {
  using OpRewritePattern<OpT>::OpRewritePattern;

  LogicalResult matchAndRewrite(OpT op,
                                PatternRewriter &rewriter) const override {
    if (op.getInput().getType() != op.getType())
      return failure();
    // With several dynamic extents a reshape could be trading one for another.
    if (isa<ReshapeOp>(op) && op.getSizes().size() > 1)
      return failure();
    rewriter.replaceOp(op, op.getInput());
    return success();
  }
};

struct ResolveExtents final
    : rlx::impl::ResolveExtentsPassBase<ResolveExtents> {
  void runOnOperation() override { resolveExtents(getOperation()); }
};

} // namespace

void rlx::resolveExtents(func::FuncOp function,
                         function_ref<void(const Extents &)> inspect) {
  MLIRContext *context = function.getContext();
  Extents extents;
  bool isDynamic = applyShapeRules(function, extents);
  if (inspect)
    inspect(extents);
  if (!isDynamic)
    return;
  dropRedundantOps(function, extents);

  RewritePatternSet patterns(context);
  patterns.add<DropSameShape<ExpandOp>, DropSameShape<ReshapeOp>>(context);
  FrozenRewritePatternSet frozen(std::move(patterns));
  // Folding and merging feed each other: `a == a` folds only once both sides
  // are one value, and folded sizes merge.
  IRRewriter rewriter(context);
  for (bool changed = true; changed;) {
    (void)applyPatternsGreedily(function, frozen);
    DominanceInfo dominance(function);
    eliminateCommonSubExpressions(rewriter, dominance, function, &changed);
  }
  eraseRedundantAssertions(function);
}
