#include "Generators.h"
#include "MatmulTile.h"

#include "rlx/Codegen/CPU/Passes.h"
#include "rlx/Codegen/Common/Program.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_GENERATEKERNELSPASS
#include "rlx/Codegen/CPU/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

/// Weights are packed for one processor's tile, which no other may read them
/// with.
static LogicalResult checkPacking(func::FuncOp kernel,
                                  const CPUTarget &target) {
  std::optional<Contraction> contraction = Contraction::find(kernel);
  for (auto unpack : kernel.getOps<linalg::UnPackOp>())
    if (!contraction || unpack.getStaticInnerTiles().back() !=
                            MatmulTile::choose(*contraction, target).getWidth())
      return emitError(kernel.getLoc())
             << "the weights of '" << kernel.getName()
             << "' were packed for another processor";
  return success();
}

void CPUBuilder::generate(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](linalg::PackOp pack) { generatePack(*this, pack); })
      .Case([&](exec::AttentionOp attention) {
        generateAttention(*this, attention);
      })
      .Case([&](exec::TileTransformOp transform) {
        generateTileTransform(*this, transform);
      })
      .Case([&](exec::PrefixOp prefix) { generatePrefix(*this, prefix); })
      .Case([&](exec::ScatterOp scatter) { generateScatter(*this, scatter); })
      .Case([&](exec::ScatterAddOp sums) { generateScatterAdd(*this, sums); })
      .Case([&](exec::SortOp sort) { generateSort(*this, sort); });
}

void CPUBuilder::generate(ArrayRef<linalg::GenericOp> ops) {
  generateLoops(*this, ops);
}

void CPUBuilder::generate(const Contraction &contraction) {
  generateMatmul(*this, contraction);
}

namespace {

struct GenerateKernels final
    : rlx::impl::GenerateKernelsPassBase<GenerateKernels> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<CPUTarget> target = CPUTarget::get(cpu, module.getLoc());
    if (failed(target))
      return signalPassFailure();
    for (func::FuncOp kernel : getKernels(module)) {
      if (failed(checkPacking(kernel, *target)))
        return signalPassFailure();
      CPUBuilder(kernel, *target).replaceSource();
    }
  }
};

} // namespace
