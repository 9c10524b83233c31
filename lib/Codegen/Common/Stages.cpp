#include "rlx/Codegen/Common/Stages.h"

#include "rlx/Codegen/Common/Passes.h"
#include "rlx/Dialect/Exec/Exec.h"

#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace mlir::rlx;

static constexpr StringLiteral kStageNames[] = {
    "import", "prepare", "fuse", "schedule", "hoist", "plan", "generate"};

StringLiteral rlx::getStageName(CompileStage stage) {
  return kStageNames[llvm::to_underlying(stage)];
}

FailureOr<CompileStage> rlx::findStage(StringRef name, Location loc) {
  const StringLiteral *found = llvm::find(kStageNames, name);
  if (found == std::end(kStageNames))
    return LogicalResult(emitError(loc)
                         << "unknown stage '" << name.str()
                         << "'; expected one of "
                         << llvm::join(std::begin(kStageNames),
                                       std::end(kStageNames), ", "));
  return static_cast<CompileStage>(found - std::begin(kStageNames));
}

FailureOr<CompileStage> rlx::getLastStage(ModuleOp module) {
  auto name = module->getAttrOfType<StringAttr>(exec::kStageAttr);
  return name ? findStage(name, module.getLoc()) : CompileStage::Import;
}

SmallVector<CompileStage> rlx::getStagesAfter(CompileStage done,
                                              CompileStage last) {
  SmallVector<CompileStage> stages;
  for (int i = llvm::to_underlying(done); i < llvm::to_underlying(last); ++i)
    stages.push_back(static_cast<CompileStage>(i + 1));
  return stages;
}

StringRef rlx::getTargetName(ModuleOp module) {
  auto name = module->getAttrOfType<StringAttr>(exec::kTargetAttr);
  return name ? name.getValue() : StringRef(kDefaultTarget);
}

void rlx::buildStage(OpPassManager &pm, CompileStage stage,
                     const ChosenTarget &target) {
  switch (stage) {
  case CompileStage::Import:
    break;
  case CompileStage::Prepare:
    target.code->buildPrepare(pm);
    break;
  case CompileStage::Fuse:
    // Fuse first: once an op is in a kernel, nothing can join its loops.
    pm.addNestedPass<func::FuncOp>(createFuseElementwisePass());
    pm.addPass(createFormKernelsPass({target.code->takesPrologues()}));
    // Equal layers then have one schedule, which is chosen or edited once.
    pm.addPass(createMergeKernelsPass());
    break;
  case CompileStage::Schedule:
    target.code->buildSchedule(pm);
    break;
  case CompileStage::Hoist:
    // Packing comes after the schedules, which say how wide a panel is.
    target.code->buildPacking(pm);
    // Merge before hoisting, which packs a weight once if its kernels are one.
    pm.addPass(createMergeKernelsPass());
    pm.addPass(createHoistWeightsPass());
    break;
  case CompileStage::Plan:
    // Bufferize last of the passes that move ops: it fixes their order.
    pm.addPass(createBufferizePass());
    pm.addPass(
        createPlanMemoryPass({.useStack = target.device.empty(),
                              .overwrite = target.code->overwritesInputs()}));
    break;
  case CompileStage::Generate:
    target.code->buildGenerate(pm);
    break;
  }
  pm.addPass(createFinishStagePass({getStageName(stage).str()}));
}

void rlx::registerStagePipelines() {
  for (CompileStage stage :
       getStagesAfter(CompileStage::Import, CompileStage::Generate)) {
    // The registry keeps these by reference.
    static llvm::BumpPtrAllocator memory;
    llvm::StringSaver strings(memory);
    StringRef name = getStageName(stage);
    PassPipelineRegistration<>(
        strings.save("rlx-" + name),
        strings.save("Compiles an entry point through the stage `" + name +
                     "`"),
        [name](OpPassManager &pm) {
          pm.addPass(createRunStagesPass({name.str()}));
        });
  }
}
