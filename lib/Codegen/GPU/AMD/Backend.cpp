#include "../Kernels/MatrixUnit.h"

#include "rlx/Codegen/GPU/GPUTarget.h"
#include "rlx/Codegen/LLVM/Link.h"

#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Target/LLVM/ROCDL/Target.h"
#include "mlir/Target/LLVM/ROCDL/Utils.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace mlir::rlx;
namespace fs = llvm::sys::fs;

namespace {

/// 16 rows by 16 columns on a wave: MFMA if that has 64 lanes, and WMMA if 32.
struct MatrixCore final : MatrixUnit {
  MatrixCore(Type type, bool isMFMA, int64_t depth)
      : MatrixUnit({.factorType = type,
                    .sumType = getSumType(type),
                    .rows = 16,
                    .columns = 16,
                    .depth = depth,
                    .run = isMFMA ? depth / 4 : depth,
                    .tileDepth = 2 * depth,
                    .pitch = 2 * depth + 16 / exec::getElementSize(type)}),
        isMFMA(isMFMA) {}

  /// For WMMA both halves of the wave give the whole of both factors.
  Share getShare(Index lane) const override {
    Index line = lane % 16, part = lane / 16;
    Share share{{line}, line, isMFMA ? part * layout.run : 0};
    for (int64_t i : llvm::seq<int64_t>(isMFMA ? 4 : 8))
      share.sums.emplace_back(isMFMA ? part * 4 + i : part + 2 * i, line);
    return share;
  }

  Values multiply(KernelBuilder &b, ValueRange rows, Value column,
                  ValueRange sums) const override {
    Type type = b.getVectorType(layout.sumType, std::ssize(sums));
    Values operands{rows[0], column,
                    vector::FromElementsOp::create(b, type, sums)};
    bool isBytes = layout.factorType.isInteger();
    Type words = isMFMA ? b.getIntegerType(8 * layout.run)
                        : b.getVectorType(b.getI32Type(), layout.run / 4);
    for (Value &factor : MutableArrayRef(operands).take_front(isBytes ? 2 : 0))
      factor = LLVM::BitcastOp::create(b, words, factor);
    // No broadcast between blocks or lanes.
    if (isMFMA)
      operands.append(3, LLVM::ConstantOp::create(b, b.getI32IntegerAttr(0)));
    OperationState state(b.getLoc(), getInstruction(), operands, type);
    if (isBytes && !isMFMA)
      for (StringRef sign : {"signA", "signB"})
        state.addAttribute(sign, b.getBoolAttr(true));
    Value all = static_cast<OpBuilder &>(b).create(state)->getResult(0);
    return llvm::map_to_vector(llvm::seq<int64_t>(sums.size()),
                               [&](int64_t i) -> Value {
                                 return vector::ExtractOp::create(b, all, i);
                               });
  }

  StringRef getInstruction() const {
    using namespace ROCDL;
    if (layout.factorType.isInteger())
      return !isMFMA              ? wmma_i32_16x16x16_iu8::getOperationName()
             : layout.depth == 16 ? mfma_i32_16x16x16i8::getOperationName()
                                  : mfma_i32_16x16x32_i8::getOperationName();
    if (layout.factorType.isF16())
      return isMFMA ? mfma_f32_16x16x16f16::getOperationName()
                    : wmma_f32_16x16x16_f16::getOperationName();
    return isMFMA ? mfma_f32_16x16x16bf16_1k::getOperationName()
                  : wmma_f32_16x16x16_bf16::getOperationName();
  }

  bool isMFMA;
};

struct AMDTarget final : GPUTarget {
  std::unique_ptr<MatrixUnit> getMatrixUnit(Type type) const override {
    // Its matrix cores take subnormal factors for 0, and in `f16` that is every
    // number below 6e-5.
    if (chip == "gfx90a" && type.isF16())
      return MatrixUnit::getScalar(type, warpSize);
    return std::make_unique<MatrixCore>(
        type, warpSize == 64, chip == "gfx942" && type.isInteger() ? 32 : 16);
  }

  void addLowering(OpPassManager &pm) const override {
    pm.addPass(createConvertGpuOpsToROCDLOps(
        {.chipset = chip,
         .runtime = gpu::amd::Runtime::HIP,
         .allowedDialects = getKernelDialects()}));
  }

  FailureOr<std::string> assemble(Operation *kernels,
                                  bool asText) const override;
};

} // namespace

/// The folder that has `amdgcn/bitcode` in it.
static std::optional<std::string> findDeviceLibraries() {
  const char *chosen = std::getenv("ROCM_PATH");
  for (const char *folder :
       chosen && *chosen
           ? SmallVector{chosen}
           : SmallVector<const char *>{"/opt/rocm", RLX_SYSTEM_LIBRARY_DIR})
    if (fs::exists(Twine(folder) + "/amdgcn/bitcode/ocml.bc"))
      return folder;
  return std::nullopt;
}

/// LLVM 22 crashes on a sum of products of bytes that it has vectorized. This
/// attribute is the one way to keep its vectorizers out of a function.
static void protectByteProducts(Operation *kernels) {
  kernels->walk([](LLVM::MulOp product) {
    if (!getElementTypeOrSelf(product).isInteger(8))
      return;
    Builder b(product.getContext());
    product->getParentOfType<LLVM::LLVMFuncOp>().setPassthroughAttr(
        b.getStrArrayAttr({"noimplicitfloat"}));
  });
}

FailureOr<std::string> AMDTarget::assemble(Operation *kernels,
                                           bool asText) const {
  MLIRContext *context = kernels->getContext();
  std::optional<std::string> libraries = findDeviceLibraries();
  if (!libraries)
    return LogicalResult(
        emitError(UnknownLoc::get(context))
        << "the ROCm target is off, since there is no amdgcn/bitcode/ocml.bc; "
           "install rocm-device-libs, or set ROCM_PATH");
  protectByteProducts(kernels);
  Builder b(context);
  auto flags = b.getDictionaryAttr(
      warpSize == 64
          ? SmallVector<NamedAttribute>()
          : SmallVector<NamedAttribute>{{"no_wave64", b.getUnitAttr()}});
  // Version 5 of the code object is the latest that ROCm 5 loads.
  auto target = ROCDL::ROCDLTargetAttr::get(context, 3, "amdgcn-amd-amdhsa",
                                            chip, "", "500", flags);
  // For a binary, upstream would start a linker from AMD's toolkit.
  FailureOr<std::string> text =
      serialize(kernels, target, *libraries, /*asText=*/true);
  if (asText || failed(text))
    return text;
  std::shared_lock lock(getLLVMOptionsMutex());
  FailureOr<SmallVector<char, 0>> object = ROCDL::assembleIsa(
      StringRef(*text).rtrim('\0'), target.getTriple(), chip,
      target.getFeatures(), [&] { return emitError(kernels->getLoc()); });
  lock.unlock();
  if (failed(object))
    return failure();
  return linkObjects(SmallString<0>(object->begin(), object->end()), "amdgcn",
                     kernels->getLoc());
}

namespace {

struct ROCmBackend final : GPUBackend {
  StringRef getDevice() const override { return "rocm"; }

  SmallVector<StringRef> getChips() const override {
    return {"gfx90a", "gfx942", "gfx1100"};
  }

  std::unique_ptr<GPUTarget> createChip(StringRef chip) const override {
    auto target = std::make_unique<AMDTarget>();
    target->warpSize = chip.starts_with("gfx9") ? 64 : 32;
    return target;
  }

  void addDialects(DialectRegistry &registry) const override {
    GPUBackend::addDialects(registry);
    registry.insert<amdgpu::AMDGPUDialect>();
    registerROCDLDialectTranslation(registry);
    ROCDL::registerROCDLTargetInterfaceExternalModels(registry);
  }
};

} // namespace

std::unique_ptr<Backend> rlx::createROCmBackend() {
  return std::make_unique<ROCmBackend>();
}
