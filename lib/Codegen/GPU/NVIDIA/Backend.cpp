#include "../Kernels/MatrixUnit.h"

#include "rlx/Codegen/GPU/GPUTarget.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Target/LLVM/NVVM/Target.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace mlir;
using namespace mlir::rlx;

namespace {

/// `mma.sync.m16n8k16`, or for bytes `m16n8k32`. It wants a lane's two words
/// half the depth apart. The order of a sum is free if both factors agree on
/// it, so they are one run here.
struct TensorCore final : MatrixUnit {
  TensorCore(Type type, int64_t perWord)
      : MatrixUnit({.factorType = type,
                    .sumType = getSumType(type),
                    .rows = 16,
                    .columns = 8,
                    .depth = 8 * perWord,
                    .run = 2 * perWord,
                    .tileDepth = 16 * perWord,
                    .pitch = 24 * perWord}) {}

  Share getShare(Index lane) const override {
    Index group = lane / 4, member = lane % 4;
    Share share{{group, group + 8}, group, member * layout.run};
    for (Index row : share.rows)
      for (int64_t i : {0, 1})
        share.sums.emplace_back(row, member * 2 + i);
    return share;
  }

  Values multiply(KernelBuilder &b, ValueRange rows, Value column,
                  ValueRange sums) const override {
    bool isF16 = layout.factorType.isF16();
    auto getPair = [&](Value run, int64_t pair) -> Value {
      Value words =
          LLVM::BitcastOp::create(b, b.getVectorType(b.getI32Type(), 2), run);
      Value word = vector::ExtractOp::create(b, words, pair);
      return isF16 ? LLVM::BitcastOp::create(
                         b, b.getVectorType(layout.factorType, 2), word)
                   : word;
    };
    Values lhs, rhs;
    for (int64_t pair : {0, 1}) {
      lhs.append({getPair(rows[0], pair), getPair(rows[1], pair)});
      rhs.push_back(getPair(column, pair));
    }
    NVVM::MMATypes type = isF16 ? NVVM::MMATypes::f16 : NVVM::MMATypes::bf16;
    std::optional<NVVM::MMAIntOverflow> overflow;
    if (layout.factorType.isInteger()) {
      type = NVVM::MMATypes::s8;
      overflow = NVVM::MMAIntOverflow::wrapped;
    }
    Value all = NVVM::MmaOp::create(
        b,
        LLVM::LLVMStructType::getLiteral(b.getContext(),
                                         llvm::to_vector(sums.getTypes())),
        lhs, rhs, sums, {layout.rows, layout.columns, layout.depth},
        std::nullopt, overflow, std::array{type, type},
        std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
    return llvm::map_to_vector(llvm::seq<int64_t>(sums.size()),
                               [&](int64_t i) -> Value {
                                 return LLVM::ExtractValueOp::create(b, all, i);
                               });
  }
};

struct NVIDIATarget final : GPUTarget {
  std::unique_ptr<MatrixUnit> getMatrixUnit(Type type) const override {
    return std::make_unique<TensorCore>(type, 4 / exec::getElementSize(type));
  }

  void addLowering(OpPassManager &pm) const override {
    pm.addPass(
        createConvertGpuOpsToNVVMOps({.allowedDialects = getKernelDialects()}));
  }

  FailureOr<std::string> assemble(Operation *kernels,
                                  bool asText) const override;
};

} // namespace

static std::string findToolkit() {
  if (const char *home = std::getenv("CUDA_HOME"); home && *home)
    return home;
  SmallString<128> nvcc;
  if (auto found = llvm::sys::findProgramByName("nvcc");
      found && !llvm::sys::fs::real_path(*found, nvcc))
    return llvm::sys::path::parent_path(llvm::sys::path::parent_path(nvcc))
        .str();
  return "/usr/local/cuda";
}

/// The binary is a fat one, of a cubin and of PTX for later chips.
FailureOr<std::string> NVIDIATarget::assemble(Operation *kernels,
                                              bool asText) const {
  std::string toolkit = findToolkit();
  for (const char *part :
       {"bin/ptxas", "bin/fatbinary", "nvvm/libdevice/libdevice.10.bc"})
    if (!llvm::sys::fs::exists(toolkit + "/" + part))
      return LogicalResult(
          emitError(UnknownLoc::get(kernels->getContext()))
          << "the CUDA target is off, since there is no " << part << " in "
          << toolkit << "; install NVIDIA's toolkit, or set CUDA_HOME to it");
  return serialize(kernels,
                   NVVM::NVVMTargetAttr::get(kernels->getContext(), 3,
                                             "nvptx64-nvidia-cuda", chip,
                                             "+ptx80"),
                   toolkit, asText);
}

namespace {

struct CUDABackend final : GPUBackend {
  StringRef getDevice() const override { return "cuda"; }

  SmallVector<StringRef> getChips() const override {
    return {"sm_80", "sm_86", "sm_89", "sm_90", "sm_90a"};
  }

  /// PTX runs on every later chip. A target that ends in `a` is for its own
  /// chip alone.
  StringRef getChipFor(StringRef chip) const override {
    SmallVector<StringRef> chips = getChips();
    for (StringRef known : llvm::reverse(chips))
      if (known.ends_with("a") ? known.drop_back() == chip
                               : known.compare_numeric(chip) <= 0)
        return known;
    return chip;
  }

  std::unique_ptr<GPUTarget> createChip(StringRef chip) const override {
    auto target = std::make_unique<NVIDIATarget>();
    target->hasWarpGroups = chip == "sm_90a";
    return target;
  }

  void addDialects(DialectRegistry &registry) const override {
    GPUBackend::addDialects(registry);
    registerNVVMDialectTranslation(registry);
    NVVM::registerNVVMTargetInterfaceExternalModels(registry);
  }
};

} // namespace

std::unique_ptr<Backend> rlx::createCUDABackend() {
  return std::make_unique<CUDABackend>();
}
