#include "Vendors.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Target/LLVM/NVVM/Target.h"
#include "mlir/Target/LLVM/ROCDL/Target.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"

using namespace mlir;
using namespace mlir::rlx;

static constexpr StringRef kTargets[] = {
    "cuda:sm_80",  "cuda:sm_86",  "cuda:sm_89",  "cuda:sm_90",
    "cuda:sm_90a", "rocm:gfx90a", "rocm:gfx942", "rocm:gfx1100"};

bool GPUTarget::isGPU(StringRef name) {
  return name.starts_with("cuda:") || name.starts_with("rocm:");
}

std::string GPUTarget::getNameFor(StringRef platform, StringRef chip) {
  std::string name = (platform + ":" + chip).str();
  // PTX runs on every later chip. A target that ends in `a` has to be asked
  // for.
  if (platform == "cuda")
    for (StringRef known : llvm::reverse(kTargets))
      if (known.starts_with(platform) && !known.ends_with("a") &&
          known.compare_numeric(name) <= 0)
        return known.str();
  return name;
}

std::unique_ptr<GPUTarget> GPUTarget::get(StringRef name, Location loc) {
  if (!llvm::is_contained(kTargets, name)) {
    emitError(loc) << "unknown GPU '" << name.str() << "'; expected one of "
                   << llvm::join(std::begin(kTargets), std::end(kTargets),
                                 ", ");
    return nullptr;
  }
  auto [platform, chip] = name.split(':');
  std::unique_ptr<GPUTarget> target =
      platform == "cuda" ? createNVIDIATarget(chip) : createAMDTarget(chip);
  target->platform = platform;
  target->chip = chip;
  return target;
}

FailureOr<std::string> rlx::serializeKernels(Operation *kernels, Attribute chip,
                                             StringRef toolkit, bool asText) {
  using gpu::CompilationTarget;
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

FailureOr<std::string> rlx::writeLoweredKernels(Operation *kernels) {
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

void rlx::registerGPUDialects(DialectRegistry &registry) {
  arith::registerConvertArithToLLVMInterface(registry);
  cf::registerConvertControlFlowToLLVMInterface(registry);
  registerConvertMathToLLVMInterface(registry);
  ub::registerConvertUBToLLVMInterface(registry);
  vector::registerConvertVectorToLLVMInterface(registry);
  registerGPUDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  registerROCDLDialectTranslation(registry);
  NVVM::registerNVVMTargetInterfaceExternalModels(registry);
  ROCDL::registerROCDLTargetInterfaceExternalModels(registry);
}
