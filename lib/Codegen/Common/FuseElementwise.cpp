#include "InPlace.h"

#include "rlx/Codegen/Common/Kernel.h"
#include "rlx/Codegen/Common/Passes.h"
#include "rlx/Codegen/Common/Program.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_FUSEELEMENTWISEPASS
#include "rlx/Codegen/Common/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

using linalg::GenericOp;

// Each fusion copies a body, and LLVM's time grows faster than a loop's size.
static constexpr size_t kMaxBodyOps = 256;
static constexpr size_t kMaxOperands = 32;

static size_t countOps(GenericOp op) {
  return op.getBody()->getOperations().size() - 1;
}

/// Whether `op` only moves the elements of one tensor, and perhaps widens them.
static bool onlyMoves(GenericOp op) {
  if (op.getNumDpsInputs() != 1 || countOps(op) > 1 ||
      exec::getElementSize(op.getInputs()[0].getType()) >
          exec::getElementSize(op.getType(0)))
    return false;
  Value element = op.getBody()->getTerminator()->getOperand(0);
  if (auto cast = element.getDefiningOp<CastOpInterface>())
    element = cast->getOperand(0);
  return element == op.getBody()->getArgument(0);
}

/// Widens each slice in place of the whole, so that its reader can take that
/// in.
static void sliceBeforeWidening(RewriterBase &rewriter, GenericOp op) {
  if (op.getNumResults() != 1 || !onlyMoves(op) || countOps(op) == 0 ||
      !llvm::all_of(op.getIndexingMapsArray(),
                    std::mem_fn(&AffineMap::isIdentity)) ||
      !llvm::all_of(op->getUsers(), [&](Operation *user) {
        return isa<tensor::ExtractSliceOp>(user) &&
               user->getBlock() == op->getBlock();
      }))
    return;
  Value whole = op.getInputs()[0];
  for (Operation *user : llvm::make_early_inc_range(op->getUsers())) {
    auto slice = cast<tensor::ExtractSliceOp>(user);
    RankedTensorType type = slice.getType();
    ImplicitLocOpBuilder b(slice.getLoc(), slice);
    Value part = tensor::ExtractSliceOp::create(
        b, type.clone(getElementTypeOrSelf(whole)), whole,
        slice.getMixedOffsets(), slice.getMixedSizes(),
        slice.getMixedStrides());
    Value empty = tensor::EmptyOp::create(b, type, slice.getSizes());
    AffineMap identity = b.getMultiDimIdentityMap(type.getRank());
    auto widened = GenericOp::create(
        b, type, part, empty, ArrayRef{identity, identity},
        SmallVector(type.getRank(), utils::IteratorType::parallel));
    IRMapping mapping;
    op.getRegion().cloneInto(&widened.getRegion(), mapping);
    rewriter.replaceOp(slice, widened);
  }
  rewriter.eraseOp(op);
}

/// Whether reading the result of `op` takes less than reading its inputs.
static bool shrinks(GenericOp op) {
  auto getBytes = [](Value tensor) {
    auto type = dyn_cast<RankedTensorType>(tensor.getType());
    return type && type.hasStaticShape() ? exec::getByteSize(type) : 0;
  };
  int64_t own = getBytes(op.getResult(0));
  return own > 0 && llvm::count_if(op.getInputs(), [&](Value input) {
                      return getBytes(input) >= own;
                    }) > 1;
}

static bool shouldFuse(OpOperand &operand, const LoadTimeValues &loadTime) {
  auto producer = operand.get().getDefiningOp<GenericOp>();
  auto consumer = cast<GenericOp>(operand.getOwner());
  if (!producer || producer.getNumResults() != 1 ||
      !linalg::areElementwiseOpsFusable(&operand) ||
      countOps(producer) + countOps(consumer) > kMaxBodyOps ||
      producer->getNumOperands() + consumer->getNumOperands() > kMaxOperands ||
      mustPrecede(producer, consumer))
    return false;
  if (onlyMoves(producer))
    return true;
  if (isContraction(consumer))
    return false;
  // In another block it might be computed again on each trip of a loop.
  if (!producer->hasOneUse() || producer->getBlock() != consumer->getBlock())
    return producer.getInputs().empty() && isCheap(producer);
  bool isReadOnce = consumer.getMatchingIndexingMap(&operand).isPermutation();
  bool isBetterHoisted =
      loadTime.contains(producer.getOperation()) && shrinks(producer);
  return isReadOnce || (isCheap(producer) && !isBetterHoisted);
}

/// Fuses the producer of `operand`, and returns what became of the consumer.
static FailureOr<GenericOp> fuse(RewriterBase &rewriter, OpOperand &operand) {
  auto consumer = cast<GenericOp>(operand.getOwner());
  Value original = operand.get();
  // Given a producer with other users, upstream would compute it here for them.
  rewriter.setInsertionPoint(consumer);
  auto copy = cast<GenericOp>(rewriter.clone(*original.getDefiningOp()));
  operand.set(copy.getResult(0));
  FailureOr<linalg::ElementwiseOpFusionResult> fusion = failure();
  if (linalg::getPreservedProducerResults(copy, consumer, &operand).empty())
    fusion = linalg::fuseElementwiseOps(rewriter, &operand);
  operand.set(original);
  rewriter.eraseOp(copy);
  if (failed(fusion))
    return failure();

  auto fused = cast<GenericOp>(fusion->fusedOp);
  rewriter.replaceOp(consumer, fused);
  if (original.use_empty())
    rewriter.eraseOp(original.getDefiningOp());
  return fused;
}

static GenericOp mergeEqualInputs(RewriterBase &rewriter, GenericOp op) {
  rewriter.setInsertionPoint(op);
  return linalg::deduplicateOperandsAndRemoveDeadResults(
             rewriter, op, /*removeOutputs=*/false)
      .value_or(op);
}

/// Goes from the last op to the first, each taking in all that it can. By the
/// time a value used twice is reached, both uses are often in one op.
static void fuseProducers(RewriterBase &rewriter, Block &block,
                          const LoadTimeValues &loadTime) {
  for (Operation *op = &block.back(); op; op = op->getPrevNode()) {
    if (isa<scf::IfOp, scf::WhileOp>(op))
      for (Region &region : op->getRegions())
        for (Block &nested : region)
          fuseProducers(rewriter, nested, loadTime);
    auto consumer = dyn_cast<GenericOp>(op);
    for (bool changed = true; consumer && changed;) {
      op = consumer = mergeEqualInputs(rewriter, consumer);
      changed =
          llvm::any_of(consumer.getDpsInputOperands(), [&](OpOperand *in) {
            if (!shouldFuse(*in, loadTime))
              return false;
            FailureOr<GenericOp> fused = fuse(rewriter, *in);
            consumer = fused.value_or(consumer);
            return succeeded(fused);
          });
    }
  }
}

/// Whether to move the reshape at `operand` away, by giving more loops to the
/// op on its flatter side. That pays if the two ops can then share a kernel.
static bool shouldMoveReshape(OpOperand *operand) {
  auto expand = dyn_cast<tensor::ExpandShapeOp>(operand->getOwner());
  Operation *reshape = expand ? expand : operand->get().getDefiningOp();
  if (!isView(reshape) || !reshape->hasOneUse())
    return false;
  auto producer = reshape->getOperand(0).getDefiningOp<GenericOp>();
  auto consumer = dyn_cast<GenericOp>(*reshape->user_begin());
  if (!producer || !consumer || !producer->hasOneUse() ||
      producer->getBlock() != consumer->getBlock() || isContraction(consumer))
    return false;
  GenericOp expanded = expand ? producer : consumer;
  if (expanded.hasDynamicShape() || expanded.hasIndexSemantics() ||
      (!expanded.isAllParallelLoops() && !isContraction(expanded)))
    return false;
  // Cutting a contraction's columns into short runs would waste its tiles.
  constexpr int64_t tileWidth = 64;
  return !expand || !isContraction(producer) ||
         expand.getReassociationIndices().back().size() == 1 ||
         expand.getResultType().getShape().back() % tileWidth == 0;
}

/// A contraction can write its result in any axis order. This picks the one in
/// which its users' loops run, so that they read it contiguously.
static void layOutForUsers(RewriterBase &rewriter, GenericOp op) {
  Value result = op.getResult(0);
  auto getMap = [](OpOperand &use) {
    return cast<GenericOp>(use.getOwner()).getMatchingIndexingMap(&use);
  };
  if (result.use_empty() ||
      !llvm::all_of(result.getUses(), [&](OpOperand &use) {
        auto user = dyn_cast<GenericOp>(use.getOwner());
        return user && user.isDpsInput(&use) && !isContraction(user) &&
               getMap(use).isPermutation();
      }))
    return;
  AffineMap reorder = inversePermutation(getMap(*result.use_begin()));
  if (reorder.isIdentity())
    return;

  auto reorderAccess = [&](OpOperand &operand) {
    auto owner = cast<GenericOp>(operand.getOwner());
    SmallVector<AffineMap> maps = owner.getIndexingMapsArray();
    maps[operand.getOperandNumber()] = reorder.compose(getMap(operand));
    owner.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(maps));
  };
  llvm::for_each(result.getUses(), reorderAccess);
  OpOperand &init = *op.getDpsInitOperand(0);
  reorderAccess(init);
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Shape shape = exec::getTensorSizes(b, init.get());
  Value empty = exec::createEmpty(b, applyPermutationMap<Index>(reorder, shape),
                                  getElementTypeOrSelf(result));
  Value zero = init.get().getDefiningOp<linalg::FillOp>().value();
  init.set(linalg::FillOp::create(b, zero, empty).getResult(0));
  result.setType(empty.getType());
}

/// Upstream's CSE hashes no regions, and so would compare all pairs of the ops
/// that differ only in their bodies, as splats do. It does hash attributes.
static void mergeEqualOps(RewriterBase &rewriter, func::FuncOp function) {
  StringAttr name = rewriter.getStringAttr("rlx_exec.body_hash");
  function.walk([&](GenericOp op) {
    // Of the set of its constants, which merging ops in the body does not
    // change.
    llvm::SmallDenseSet<Attribute> constants;
    size_t hash = 0;
    for (Operation &nested : *op.getBody())
      for (Value operand : nested.getOperands())
        if (Attribute value; matchPattern(operand, m_Constant(&value)) &&
                             constants.insert(value).second)
          hash += hash_value(value);
    op->setDiscardableAttr(
        name, rewriter.getI64IntegerAttr(static_cast<int64_t>(hash)));
  });
  DominanceInfo dominance(function);
  eliminateCommonSubExpressions(rewriter, dominance, function);
  function.walk([&](GenericOp op) { op->removeDiscardableAttr(name); });
}

namespace {

struct FuseElementwise final
    : rlx::impl::FuseElementwisePassBase<FuseElementwise> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    MLIRContext *context = &getContext();
    if (function.isExternal())
      return;
    RewritePatternSet patterns(context);
    linalg::populateFoldReshapeOpsByExpansionPatterns(patterns,
                                                      shouldMoveReshape);
    tensor::populateFoldTensorEmptyPatterns(patterns);
    linalg::FillOp::getCanonicalizationPatterns(patterns, context);
    FrozenRewritePatternSet moveReshapes(std::move(patterns));

    IRRewriter rewriter(context);
    SmallVector<GenericOp> ops;
    function.walk([&](GenericOp op) { ops.push_back(op); });
    for (GenericOp op : ops)
      sliceBeforeWidening(rewriter, op);
    copySlicesBeforeUpdates(function);
    // A moved reshape may land between two more ops, and so on for a while.
    constexpr int maxRounds = 4;
    bool changed = true;
    for (int round = 0; round < maxRounds && (changed || round < 2); ++round) {
      mergeEqualOps(rewriter, function);
      fuseProducers(rewriter, function.front(), LoadTimeValues(function));
      (void)applyPatternsGreedily(function, moveReshapes, {}, &changed);
    }
    function.walk([&](GenericOp op) {
      if (isContraction(op))
        layOutForUsers(rewriter, op);
    });
  }
};

} // namespace
