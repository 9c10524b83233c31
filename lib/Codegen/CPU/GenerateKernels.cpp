#include "Generators.h"
#include "MatmulTile.h"
#include "Stage.h"

#include "rlx/Codegen/CPU/Passes.h"
#include "rlx/Codegen/Common/Program.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_GENERATEKERNELSPASS
#include "rlx/Codegen/CPU/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

namespace {

/// What a kernel does, for profiles. A value that it reads again counts once.
struct Work {
  void add(KernelBuilder &b, Operation *op);

  Index flops = 0, bytes = 0;
};

} // namespace

void Work::add(KernelBuilder &b, Operation *op) {
  for (Value tensor :
       llvm::concat<Value>(cast<DestinationStyleOpInterface>(op).getDpsInputs(),
                           op->getResults())) {
    if (!isa<TensorType>(tensor.getType()))
      continue;
    if (auto unpack = tensor.getDefiningOp<linalg::UnPackOp>())
      tensor = unpack.getSource();
    if (const View &view = b.getView(tensor); view.base)
      bytes =
          bytes + product(view.sizes) * exec::getElementSize(view.elementType);
  }
  if (auto attention = dyn_cast<exec::AttentionOp>(op)) {
    // Each channel of a query or a result meets each key.
    int64_t keyAxis = attention.getAxes()[6];
    Index keys = keyAxis < 0 ? 1 : b.getView(op->getOperand(1)).sizes[keyAxis];
    for (Value tensor : {op->getOperand(0), op->getOperands().back()})
      flops = flops + product(b.getView(tensor).sizes) * keys * 2;
  }
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return;
  int64_t numFlops = 0, numBytes = 0;
  for (Operation &nested : generic.getBody()->without_terminator()) {
    Type type = nested.getResult(0).getType();
    if (isa<tensor::ExtractOp>(nested))
      numBytes += exec::getElementSize(type);
    else if (isa<FloatType>(type) &&
             !isa<arith::ConstantOp, CastOpInterface>(nested))
      ++numFlops;
  }
  Index steps = product(Stage(b, generic).loopSizes);
  flops = flops + steps * numFlops;
  bytes = bytes + steps * numBytes;
}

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

static func::FuncOp generate(func::FuncOp kernel, const CPUTarget &target) {
  KernelBuilder b(kernel, target);
  SmallVector<linalg::GenericOp> generics(kernel.getOps<linalg::GenericOp>());
  if (std::optional<Contraction> contraction = Contraction::find(kernel))
    generateMatmul(b, *contraction);
  else if (!generics.empty())
    generateLoops(b, generics);

  Work work;
  for (Operation &op : kernel.front()) {
    if (auto pack = dyn_cast<linalg::PackOp>(op))
      generatePack(b, pack);
    else if (auto attention = dyn_cast<exec::AttentionOp>(op))
      generateAttention(b, attention);
    else if (auto transform = dyn_cast<exec::TileTransformOp>(op))
      generateTileTransform(b, transform);
    else if (auto external = dyn_cast<exec::ExternalOp>(op))
      generateExternalCall(b, external);
    else if (auto prefix = dyn_cast<exec::PrefixOp>(op))
      generatePrefix(b, prefix);
    else if (auto scatter = dyn_cast<exec::ScatterOp>(op))
      generateScatter(b, scatter);
    else if (auto sums = dyn_cast<exec::ScatterAddOp>(op))
      generateScatterAdd(b, sums);
    else if (auto sort = dyn_cast<exec::SortOp>(op))
      generateSort(b, sort);
    else if (!isa<linalg::GenericOp>(op))
      continue;
    work.add(b, &op);
  }
  return b.finish(work.flops, work.bytes);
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
      OpBuilder(kernel).insert(generate(kernel, *target));
      kernel.erase();
    }
  }
};

} // namespace
