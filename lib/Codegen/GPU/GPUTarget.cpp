#include "Kernels/Generators.h"

#include "rlx/Codegen/Common/Passes.h"
#include "rlx/Codegen/GPU/Passes.h"
#include "rlx/Codegen/LLVM/Link.h"
#include "rlx/Codegen/LLVM/Machine.h"
#include "rlx/Codegen/LLVM/Passes.h"
#include "rlx/Conversion/Passes.h"
#include "rlx/Dialect/RLX/Transforms/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace mlir::rlx;

std::unique_ptr<GPUTarget> GPUTarget::get(StringRef name, Location loc) {
  const auto *backend = dynamic_cast<const GPUBackend *>(findBackend(name));
  if (!backend) {
    emitError(loc) << "expected a GPU, like cuda:sm_90, got '" << name.str()
                   << "'";
    return nullptr;
  }
  return std::unique_ptr<GPUTarget>(
      static_cast<GPUTarget *>(backend->createTarget(name, loc).release()));
}

void GPUTarget::buildPrepare(OpPassManager &pm) const {
  OpPassManager &functions = pm.nest<func::FuncOp>();
  // It looks at the ops that make the codes, which are decomposed next.
  functions.addPass(createFitQuantizedPass({/*isSigned=*/true}));
  // Decompose first, since that makes more convolutions and transposes.
  functions.addPass(
      createDecomposeCompositesPass({getGPUKernels().getNames()}));
  functions.addPass(createSinkTransposesPass());
  // The new ops have asked for extents too, which the lowering cannot give.
  functions.addPass(createResolveExtentsPass());
  functions.addPass(createConvertRLXToLinalgPass());
}

void GPUTarget::buildSchedule(OpPassManager &pm) const {
  pm.addPass(createScheduleGPUKernelsPass({platform + ":" + chip}));
}

void GPUTarget::buildGenerate(OpPassManager &pm) const {
  std::string name = platform + ":" + chip;
  pm.addPass(createGenerateGPUKernelsPass({name}));
  // RLX's functions are more accurate than the vendors', and alike on all.
  pm.addNestedPass<func::FuncOp>(createExpandMathPass({.hasLibrary = true}));
  pm.addPass(createLowerAffinePass());
  // Outline first: CSE would have kernels capture values of any type.
  pm.addPass(createOutlineGPUKernelsPass());
  pm.addPass(createCSEPass());
  // The host's ops may return early, which structured control flow cannot.
  pm.addPass(createSCFToControlFlowPass());
  // The kernels go first, or they would get the host's math functions.
  pm.addPass(createLowerGPUKernelsPass({name}));
  pm.addPass(createLowerToLLVMPass({.hasDevice = true}));
  pm.addPass(createReconcileUnrealizedCastsPass());
}

FailureOr<std::string> GPUTarget::serialize(Operation *kernels, Attribute chip,
                                            StringRef toolkit, bool asText) {
  using gpu::CompilationTarget;
  std::shared_lock lock(getLLVMOptionsMutex());
  std::optional<SmallVector<char, 0>> object =
      cast<gpu::TargetAttrInterface>(chip).serializeToObject(
          kernels,
          {toolkit,
           {},
           {},
           {},
           asText ? CompilationTarget::Assembly : CompilationTarget::Fatbin});
  if (!object)
    return LogicalResult(emitError(kernels->getLoc())
                         << "cannot assemble the kernels");
  return std::string(object->begin(), object->end());
}

/// As LLVM bitcode, with nothing linked in or optimized.
static FailureOr<std::string> writeLoweredKernels(Operation *kernels) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module =
      translateModuleToLLVMIR(kernels, context, kKernelModuleName);
  if (!module)
    return failure();
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*module, stream);
  return bitcode;
}

FailureOr<ProgramCode> GPUTarget::emit(ModuleOp module) const {
  Operation *kernels = module.lookupSymbol(kKernelModuleName);
  FailureOr<std::string> lowered = writeLoweredKernels(kernels),
                         binary = assemble(kernels, /*asText=*/false);
  if (failed(lowered) || failed(binary))
    return failure();
  kernels->erase();
  FailureOr<ProgramCode> code = emitHostProgram(module, Machine::getAnyHost());
  if (failed(code))
    return failure();
  code->device = std::move(*binary);
  code->chip = chip;
  code->emulated = std::move(*lowered);
  code->warpSize = warpSize;
  return code;
}
