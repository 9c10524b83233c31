#include "rlx/Codegen/GPU/GPUTarget.h"
#include "rlx/Codegen/GPU/Passes.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_LOWERGPUKERNELSPASS
#define GEN_PASS_DEF_PRINTGPUASSEMBLYPASS
#include "rlx/Codegen/GPU/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

/// Calls `action` with the target and the module's kernels, if there are both.
static LogicalResult
withKernels(ModuleOp module, StringRef targetName,
            function_ref<LogicalResult(GPUTarget &, Operation *)> action) {
  auto kernels = module.lookupSymbol<gpu::GPUModuleOp>(kKernelModuleName);
  if (!kernels)
    return emitError(module.getLoc())
           << "expected a gpu.module; run --rlx-gpu-outline-kernels first";
  std::unique_ptr<GPUTarget> target =
      GPUTarget::get(targetName, module.getLoc());
  return target ? action(*target, kernels) : failure();
}

/// NVIDIA's library takes an approximate root unless its own compiler says
/// otherwise. LLVM's is correctly rounded, on both vendors' chips.
static void useExactRoots(Operation *kernels) {
  IRRewriter rewriter(kernels->getContext());
  kernels->walk([&](math::SqrtOp op) {
    rewriter.setInsertionPoint(op);
    // The lowerings declare `llvm.intr.sqrt` illegal.
    rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(
        op, op.getType(), rewriter.getStringAttr("llvm.sqrt"), op.getOperand());
  });
}

namespace {

struct LowerGPUKernels final
    : rlx::impl::LowerGPUKernelsPassBase<LowerGPUKernels> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(withKernels(getOperation(), targetName,
                           [&](GPUTarget &target, Operation *kernels) {
                             useExactRoots(kernels);
                             OpPassManager pm(kernels->getName());
                             target.addLowering(pm);
                             pm.addPass(createReconcileUnrealizedCastsPass());
                             return runPipeline(pm, kernels);
                           })))
      signalPassFailure();
  }
};

struct PrintGPUAssembly final
    : rlx::impl::PrintGPUAssemblyPassBase<PrintGPUAssembly> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(withKernels(getOperation(), targetName,
                           [](GPUTarget &target, Operation *kernels) {
                             FailureOr<std::string> text =
                                 target.assemble(kernels, /*asText=*/true);
                             llvm::outs()
                                 << StringRef(text.value_or("")).rtrim('\0');
                             return LogicalResult(text);
                           })))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
