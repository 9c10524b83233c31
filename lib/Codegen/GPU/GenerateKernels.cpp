#include "Generators.h"

#include "rlx/Codegen/Common/Program.h"
#include "rlx/Codegen/GPU/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_GENERATEGPUKERNELSPASS
#include "rlx/Codegen/GPU/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

void GPUBuilder::generate(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](exec::AttentionOp attention) {
        generateAttention(*this, attention);
      })
      .Case([&](exec::PrefixOp prefix) { generatePrefix(*this, prefix); })
      .Case([&](exec::ScatterOp scatter) { generateScatter(*this, scatter); })
      .Case([&](exec::ScatterAddOp sums) { generateScatterAdd(*this, sums); })
      .Case([&](exec::SortOp sort) { generateSort(*this, sort); });
}

void GPUBuilder::generate(ArrayRef<linalg::GenericOp> ops) {
  generateLoops(*this, ops);
}

void GPUBuilder::generate(const Contraction &contraction) {
  generateMatmul(*this, contraction);
}

namespace {

struct GenerateGPUKernels final
    : rlx::impl::GenerateGPUKernelsPassBase<GenerateGPUKernels> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    std::unique_ptr<GPUTarget> target =
        GPUTarget::get(targetName, module.getLoc());
    WalkResult check = module.walk([](Operation *op) -> WalkResult {
      if (isa<exec::TileTransformOp, linalg::PackOp, linalg::UnPackOp,
              memref::AllocaOp>(op))
        return op->emitOpError(
            "is for a CPU; run --rlx-gpu-fuse and --rlx-gpu-plan instead");
      return success();
    });
    if (!target || check.wasInterrupted())
      return signalPassFailure();
    for (func::FuncOp kernel : getKernels(module))
      GPUBuilder(kernel, *target).replaceSource();
  }
};

} // namespace
