#include "Reader.h"

#include "rlx/Conversion/Legalize/Driver.h"
#include "rlx/Conversion/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Conversion/TosaToSCF/TosaToSCF.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_CONVERTLINALGTORLXPASS
#include "rlx/Conversion/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

static bool isOf(Operation *op, ArrayRef<StringRef> dialects) {
  return llvm::is_contained(dialects, op->getName().getDialectNamespace());
}

static bool hasOpOf(ModuleOp module, StringRef dialect) {
  return module
      .walk([&](Operation *op) {
        return isOf(op, dialect) ? WalkResult::interrupt()
                                 : WalkResult::advance();
      })
      .wasInterrupted();
}

static bool needsImport(Operation *op) {
  // A body of scalars, and a terminator, go with the op that holds them.
  Operation *parent = op->getParentOp();
  if (!parent || isOf(parent, {"linalg", "tensor", "tm_tensor"}) ||
      (isOf(op, {"scf"}) && op->hasTrait<OpTrait::IsTerminator>()))
    return false;
  auto isExtent = [](Type type) { return type.isIntOrIndex(); };
  if (isOf(op, {"arith"}))
    return !llvm::all_of(op->getOperandTypes(), isExtent) ||
           !llvm::all_of(op->getResultTypes(), isExtent);
  // TOSA's lowering changes the sign of integers with these.
  if (isa<UnrealizedConversionCastOp>(op))
    return op->getNumOperands() == 1 && op->getNumResults() == 1 &&
           isSupportedTensorType(op->getOperand(0).getType()) &&
           isSupportedTensorType(op->getResult(0).getType());
  return isOf(op,
              {"cf", "linalg", "math", "scf", "tensor", "tm_tensor", "tosa"});
}

static bool isImportable(Type type) {
  return (type.isIntOrIndexOrFloat() || isa<RankedTensorType>(type)) &&
         isSupportedTensorType(getImportedType(type));
}

namespace {

struct ImportOp final : RewritePattern {
  explicit ImportOp(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), 1, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    SmallVector<Type> types(op->getOperandTypes());
    llvm::append_range(types, op->getResultTypes());
    for (Type type : types)
      if (!isImportable(type))
        return rewriter.notifyMatchFailure(op, [&](Diagnostic &reason) {
          reason << "the type " << type << " is not supported here";
        });
    Reader b(rewriter, op);
    if (isOf(op, {"linalg"}))
      return importStructured(op, b);
    if (isOf(op, {"tensor"}))
      return importTensorOp(op, b);
    if (isOf(op, {"tm_tensor"}))
      return importTMTensorOp(op, b);
    if (isOf(op, {"cf", "scf"}))
      return importControlFlow(op, b);
    Term result = b.computeElementwise(op, b.readAll(op->getOperands()));
    return result ? b.finish(result) : failure();
  }
};

} // namespace

static void buildTosaPipeline(OpPassManager &pm) {
  OpPassManager &functions = pm.nest<func::FuncOp>();
  functions.addPass(createTosaToSCFPass());
  tosa::addTosaToLinalgPasses(pm, {}, {}, /*validationOptions=*/std::nullopt);
  pm.addNestedPass<func::FuncOp>(
      createTosaToArithPass({.includeApplyRescale = true}));
  pm.addNestedPass<func::FuncOp>(createTosaToTensorPass());
}

namespace {

struct ConvertLinalgToRLX final
    : rlx::impl::ConvertLinalgToRLXPassBase<ConvertLinalgToRLX> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    OpPassManager pm(ModuleOp::getOperationName());
    buildTosaPipeline(pm);
    pm.addPass(createLowerAffinePass());
    pm.getDependentDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    OpPassManager pm(ModuleOp::getOperationName());
    if (hasOpOf(module, "tosa"))
      buildTosaPipeline(pm);
    if (!pm.empty() || hasOpOf(module, "affine"))
      pm.addPass(createLowerAffinePass());
    if (failed(runPipeline(pm, module)))
      return signalPassFailure();

    ConversionTarget target(getContext());
    target.markUnknownOpDynamicallyLegal(
        [](Operation *op) { return !needsImport(op); });
    RewritePatternSet patterns(&getContext());
    patterns.add<ImportOp>(&getContext());
    if (failed(reportUnimported(
            rewriteToFixpoint(module, target, std::move(patterns)))))
      return signalPassFailure();
    SmallVector<UnrealizedConversionCastOp> casts;
    module.walk([&](UnrealizedConversionCastOp op) { casts.push_back(op); });
    reconcileUnrealizedCasts(casts);
  }
};

} // namespace
