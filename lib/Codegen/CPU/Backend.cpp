#include "Kernels/Generators.h"
#include "MicroKernels/DepthGroup.h"

#include "rlx/Codegen/CPU/Passes.h"
#include "rlx/Codegen/Common/Passes.h"
#include "rlx/Codegen/LLVM/Passes.h"
#include "rlx/Conversion/Passes.h"
#include "rlx/Dialect/RLX/Transforms/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::rlx;

namespace {

class Processor final : public BackendTarget {
public:
  Processor(StringRef name, CPUTarget target)
      : name(name), target(std::move(target)) {}

  std::string describe() const override {
    return llvm::formatv("{0} {1} {2} {3} {4} {5} {6}", target.triple,
                         target.processor, llvm::join(target.features, ","),
                         target.l1Bytes, target.l2Bytes, target.cacheLineBytes,
                         target.numCores);
  }

  bool takesPrologues() const override { return true; }
  bool overwritesInputs() const override { return true; }

  bool prefersPairedWeights() const override {
    return multipliesPairs(target) && !multipliesQuads(target);
  }

  void buildPrepare(OpPassManager &pm) const override {
    SmallVector<std::string> kinds = getCPUKernels().getNames();
    if (!multipliesWords(target))
      llvm::erase(kinds, CPUKernels::getKind<exec::BlockMatmulOp>());
    OpPassManager &functions = pm.nest<func::FuncOp>();
    // It looks at the ops that make the codes, which are decomposed next.
    functions.addPass(createFitQuantizedPass({prefersSignedBytes(target)}));
    // Decompose first, since that makes more convolutions and transposes.
    functions.addPass(createDecomposeCompositesPass({kinds}));
    functions.addPass(createSinkTransposesPass());
    functions.addPass(createChooseConvolutionsPass());
    // The new ops have asked for extents too, which the lowering cannot give.
    functions.addPass(createResolveExtentsPass());
    functions.addPass(createLowerToLinalgPass());
  }

  void buildSchedule(OpPassManager &pm) const override {
    pm.addPass(createScheduleKernelsPass({name}));
  }

  void buildPacking(OpPassManager &pm) const override {
    pm.addPass(createPackWeightsPass({name}));
  }

  void buildGenerate(OpPassManager &pm) const override {
    pm.addPass(createGenerateKernelsPass({name}));
    // Outline first: CSE would have tasks capture values of any type.
    pm.addPass(createOutlineTasksPass());
    OpPassManager &functions = pm.nest<func::FuncOp>();
    functions.addPass(createExpandMathPass());
    functions.addPass(createLowerAffinePass());
    functions.addPass(createCSEPass());
    // The host's ops may return early, which structured control flow cannot.
    functions.addPass(createSCFToControlFlowPass());
    pm.addPass(createLowerToLLVMPass());
    pm.addPass(createReconcileUnrealizedCastsPass());
  }

  FailureOr<ProgramCode> emit(ModuleOp module) const override {
    return emitHostProgram(module, target, getRoutines(target));
  }

private:
  std::string name;
  CPUTarget target;
};

struct CPUBackend final : Backend {
  bool owns(StringRef name) const override {
    return name == "cpu" || name.starts_with("cpu:");
  }

  /// What follows the list of processors is for each of them.
  SmallVector<std::string> splitTargets(StringRef name) const override {
    StringRef rest = name.split(':').second, list = rest.split(':').first;
    return llvm::to_vector_of<std::string>(
        llvm::map_range(llvm::split(list, ','), [&](StringRef processor) {
          return ("cpu:" + processor.trim() + rest.substr(list.size())).str();
        }));
  }

  std::unique_ptr<BackendTarget> createTarget(StringRef name,
                                              Location loc) const override {
    StringRef processor = name == "cpu" ? "host" : name.split(':').second;
    FailureOr<CPUTarget> target = CPUTarget::get(processor, loc);
    return failed(target) ? nullptr
                          : std::make_unique<Processor>(processor, *target);
  }

  void registerPasses() const override { registerRLXCodegenCPUPasses(); }
};

} // namespace

std::unique_ptr<Backend> rlx::createCPUBackend() {
  return std::make_unique<CPUBackend>();
}
