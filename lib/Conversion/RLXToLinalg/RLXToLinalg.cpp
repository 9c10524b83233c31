#include "ControlFlow.h"
#include "Lowerings.h"

#include "rlx/Conversion/Legalize/Driver.h"
#include "rlx/Conversion/Legalize/Patterns.h"
#include "rlx/Conversion/Passes.h"

#include "mlir/Dialect/Func/Transforms/FuncConversions.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_CONVERTRLXTOLINALGPASS
#define GEN_PASS_DEF_DECOMPOSECOMPOSITESPASS
#include "rlx/Conversion/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

/// For the ops that a target keeps, but that are compiled by decomposing them.
static constexpr int64_t kMemoryBudget = int64_t{16} << 30;

static RewritePatternSet getLowerings(MLIRContext *context,
                                      const TypeConverter &converter,
                                      bool widensAttention = true) {
  RewritePatternSet patterns(context);
  populateAttentionLowerings(patterns, converter, widensAttention);
  populateBlockLowerings(patterns, converter);
  populateContractionLowerings(patterns, converter);
  populateCustomLowerings(patterns, converter);
  populateElementwiseLowerings(patterns, converter);
  populateIndexingLowerings(patterns, converter);
  populateIntegerCodeLowerings(patterns, converter);
  populateMovementLowerings(patterns, converter);
  populateReductionLowerings(patterns, converter);
  populateRoutineLowerings(patterns, converter);
  populateSourceLowerings(patterns, converter);
  populateWindowLowerings(patterns, converter);
  return patterns;
}

static LogicalResult checkOpaqueOps(func::FuncOp function) {
  WalkResult result = function.walk([](CustomOp op) -> WalkResult {
    if (!op->hasAttrOfType<IntegerAttr>(exec::kCallAttr))
      return op.emitOpError(
          "is no call yet; run --rlx-create-entry-point first");
    return success();
  });
  return failure(result.wasInterrupted());
}

namespace {
struct DecomposeComposites final
    : rlx::impl::DecomposeCompositesPassBase<DecomposeComposites> {
  using Base::Base;

  bool has(StringRef kind) const { return llvm::is_contained(kinds, kind); }

  void runOnOperation() override {
    MLIRContext *context = &getContext();
    ConversionTarget target(*context);
    target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
    target.addIllegalDialect<RLXDialect>();
    target.addLegalOp<AssertOp, IfOp, ParamOp, ScanOp, WhileOp, YieldOp>();
    TypeConverter unused;
    RewritePatternSet lowerings = getLowerings(context, unused);
    DenseMap<OperationName, SmallVector<const Lowering *, 1>> usable;
    for (const auto &pattern : lowerings.getNativePatterns()) {
      const auto &lowering = static_cast<const Lowering &>(*pattern);
      if (lowering.kind.empty() || has(lowering.kind))
        usable[*lowering.getRootKind()].push_back(&lowering);
    }
    for (OperationName name : usable.keys())
      target.addDynamicallyLegalOp(name, [&](Operation *op) {
        return llvm::any_of(
            usable.at(op->getName()),
            [&](const Lowering *lowering) { return lowering->applies(op); });
      });

    RewritePatternSet patterns(context);
    populateDecompositions(patterns, {.memoryBudget = kMemoryBudget});
    // A back end does the casts as it multiplies.
    populateAccumulatorCasts(patterns, /*benefit=*/2);
    if (has("scatter") && has("sort"))
      populateBackEndDecompositions(patterns);
    if (has("routine"))
      populateRoutineDecompositions(patterns, {.memoryBudget = kMemoryBudget});
    SmallVector<StuckOp> stuckOps =
        rewriteToFixpoint(getOperation(), target, std::move(patterns));
    for (const StuckOp &stuck : stuckOps) {
      InFlightDiagnostic error = stuck.op->emitOpError("cannot be compiled");
      explain(stuck, error);
    }
    if (!stuckOps.empty() || failed(checkOpaqueOps(getOperation())))
      return signalPassFailure();
    convertControlFlowToSCF(getOperation());
  }
};

struct ConvertRLXToLinalg final
    : rlx::impl::ConvertRLXToLinalgPassBase<ConvertRLXToLinalg> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(lowerToLinalg(getOperation(), widenAttention)))
      signalPassFailure();
  }
};

} // namespace

LogicalResult rlx::lowerToLinalg(func::FuncOp function, bool widensAttention,
                                 PopulateLowerings *populate) {
  MLIRContext *context = function.getContext();
  TypeConverter converter;
  converter.addConversion([](Type type) { return type; });
  converter.addConversion(getLoweredType);

  ConversionTarget target(*context);
  target.addIllegalDialect<RLXDialect>();
  target.addLegalOp<AssertOp>();
  target.markUnknownOpDynamicallyLegal([&](Operation *op) {
    if (op == function)
      return converter.isSignatureLegal(function.getFunctionType());
    return !isa<func::ReturnOp>(op) || converter.isLegal(op);
  });

  RewritePatternSet patterns =
      getLowerings(context, converter, widensAttention);
  if (populate)
    populate(patterns, converter);
  populateFunctionOpInterfaceTypeConversionPattern<func::FuncOp>(patterns,
                                                                 converter);
  populateReturnOpTypeConversionPattern(patterns, converter);
  scf::populateSCFStructuralTypeConversionsAndLegality(converter, patterns,
                                                       target);
  // Rules look at the lowered producers of their operands, to find extents.
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyFullConversion(function, target, std::move(patterns), config);
}
