#include "rlx/Compiler/Compiler.h"

#include "ArtifactWriter.h"
#include "Cache.h"
#include "Progress.h"
#include "Source.h"

#include "rlx/Codegen/Common/Passes.h"
#include "rlx/Codegen/Common/Program.h"
#include "rlx/Compiler/Pipelines.h"
#include "rlx/Conversion/Legalize/Target.h"
#include "rlx/Conversion/Passes.h"
#include "rlx/Runtime/Devices/Devices.h"

#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Support/BLAKE3.h"

using namespace mlir;
using namespace mlir::rlx;

/// The hashes of the plugins that are loaded.
static std::string pluginHashes;

namespace {

/// An op set is legalized for, and what is left runs on the host. The back ends
/// all compile the ops of `cpu`.
struct TargetChoice {
  explicit TargetChoice(StringRef target) {
    if (target.consume_front("cpu:"))
      processor = target;
    else if (GPUTarget::isGPU(target))
      gpu = target;
    else
      opSet = target;
  }

  std::string opSet = "cpu", processor = "host", gpu;
};

} // namespace

/// The chip `native` is that of this host's GPU.
static std::unique_ptr<GPUTarget> getGPU(StringRef name, Location loc) {
  auto [platform, chip] = name.split(':');
  if (chip != "native")
    return GPUTarget::get(name, loc);
  rlxrt::FoundGpu found = rlxrt::findGpu(platform);
  if (found.error.empty())
    return GPUTarget::get(GPUTarget::getNameFor(platform, found.chip), loc);
  emitError(loc) << "cannot compile for '" << name.str()
                 << "': " << found.error;
  return nullptr;
}

static FailureOr<std::string> compileForCPU(ModuleOp module,
                                            StringRef processor,
                                            ArtifactWriter &writer,
                                            Progress &progress) {
  progress.setStage("fusing");
  FailureOr<CPUTarget> target =
      CPUTarget::get(processor, UnknownLoc::get(module.getContext()));
  if (failed(target) || failed(runPasses(module, [&](PassManager &pm) {
        buildFusePipeline(pm, processor);
      })))
    return failure();
  writer.readNativeData(module, *target);
  progress.setStage("planning memory");
  if (failed(runPasses(module, buildPlanPipeline)))
    return failure();
  writer.readMemoryPlan(module);
  progress.setStage("generating kernels");
  if (failed(runPasses(module, [&](PassManager &pm) {
        buildCPUGeneratePipeline(pm, processor);
      })))
    return failure();
  progress.setStage("optimizing machine code");
  return emitSharedObject(module, *target);
}

static FailureOr<std::string> compileForGPU(ModuleOp module, StringRef name,
                                            ArtifactWriter &writer,
                                            Progress &progress) {
  progress.setStage("fusing");
  Location loc = UnknownLoc::get(module.getContext());
  std::unique_ptr<GPUTarget> target = getGPU(name, loc);
  FailureOr<CPUTarget> host = CPUTarget::get("host", loc);
  if (!target || failed(host) ||
      failed(runPasses(module, buildGPUFusePipeline)))
    return failure();
  // The host only launches, and so any with this architecture will do.
  host->features.clear();
  writer.readNativeData(module, *host);
  progress.setStage("planning memory");
  if (failed(runPasses(module, buildGPUPlanPipeline)))
    return failure();
  writer.readMemoryPlan(module);
  writer.readHostCopies(module);
  progress.setStage("generating kernels");
  if (failed(runPasses(module, [&](PassManager &pm) {
        buildGPUGeneratePipeline(pm, target->platform + ":" + target->chip);
      })))
    return failure();

  progress.setStage("assembling kernels");
  Operation *kernels = module.lookupSymbol(kKernelModuleName);
  FailureOr<std::string> lowered = writeLoweredKernels(kernels),
                         code = target->assemble(kernels, /*asText=*/false);
  if (failed(lowered) || failed(code))
    return failure();
  writer.setKernels(*target, std::move(*code), std::move(*lowered));
  kernels->erase();
  return emitSharedObject(module, *host);
}

static FailureOr<std::string> compileModule(ModuleOp module,
                                            const CompileOptions &options,
                                            Progress &progress) {
  progress.setStage("importing and legalizing");
  auto [opSet, processor, gpu] = TargetChoice(options.target);
  bool interprets = options.verify || opSet == "interpreter";
  if (failed(runPasses(module, [&](PassManager &pm) {
        pm.addPass(createSelectFunctionPass({options.function}));
        buildImportPipeline(pm);
        pm.addPass(createLowerCollectivesPass());
        if (!interprets)
          pm.addPass(createLegalizePass(
              {.target = opSet, .kernels = llvm::to_vector(options.kernels)}));
        pm.addPass(createLowerCustomPass());
        pm.addPass(
            createCreateEntryPointPass({llvm::to_vector(options.weights)}));
      })))
    return failure();
  if (options.verify && opSet != "interpreter")
    (*getEntryPoint(module))
        ->setAttr(exec::kVerifyAttr,
                  StringAttr::get(module.getContext(), opSet));

  ArtifactWriter writer(options.target);
  writer.readSignature(module);
  FailureOr<std::string> code =
      interprets    ? writeBytecode(module)
      : gpu.empty() ? compileForCPU(module, processor, writer, progress)
                    : compileForGPU(module, gpu, writer, progress);
  if (failed(code))
    return failure();
  return writer.write(*code);
}

/// Spells out what the options stand for on this machine, for the cache.
static FailureOr<std::string> describeOptions(const CompileOptions &options,
                                              MLIRContext *context) {
  std::string text;
  auto add = [&](const auto &list) {
    for (StringRef item : list)
      text += (Twine(item.size()) + ":" + item).str();
    text += ';';
  };
  add(std::array<StringRef, 4>{options.target, options.function,
                               options.verify ? "verify" : "", pluginHashes});
  add(options.weights);
  add(options.kernels);
  auto [opSet, processor, gpu] = TargetChoice(options.target);
  if (opSet == "interpreter")
    return text;
  if (!gpu.empty()) {
    std::unique_ptr<GPUTarget> target = getGPU(gpu, UnknownLoc::get(context));
    if (!target)
      return failure();
    text += target->chip;
  }
  FailureOr<TargetDescription> ops = TargetDescription::load(opSet, context);
  FailureOr<CPUTarget> cpu =
      CPUTarget::get(processor, UnknownLoc::get(context));
  if (failed(ops) || failed(cpu))
    return failure();
  add(std::array{
      ops->source, cpu->triple, cpu->processor, std::to_string(cpu->l2Bytes),
      std::to_string(cpu->cacheLineBytes), std::to_string(cpu->numCores)});
  add(cpu->features);
  return text;
}

llvm::Expected<std::string> rlx::retargetKernels(StringRef lowered) {
  Source none({"", "kernels"});
  FailureOr<std::string> code =
      retargetToHost(lowered, UnknownLoc::get(none.getContext()));
  if (failed(code))
    return none.getError();
  return std::move(*code);
}

llvm::Error rlx::loadPlugin(StringRef path) {
  // Without a slash the dynamic linker would search its own folders.
  llvm::Expected<PassPlugin> plugin =
      PassPlugin::load((path.contains('/') ? "" : "./") + path.str());
  if (!plugin)
    return plugin.takeError();
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return llvm::createFileError(path, file.getError());
  pluginHashes += llvm::toHex(
      llvm::BLAKE3::hash(llvm::arrayRefFromStringRef((*file)->getBuffer())));
  plugin->registerPassRegistryCallbacks();
  return llvm::Error::success();
}

llvm::Expected<std::string> rlx::compile(llvm::MemoryBufferRef source,
                                         const CompileOptions &options) {
  Source program(source);
  FailureOr<std::string> settings =
      describeOptions(options, program.getContext());
  if (failed(settings))
    return program.getError();
  // The source's name is in the artifact's messages.
  llvm::Expected<CacheEntry> entry = CacheEntry::get(
      {source.getBuffer(), source.getBufferIdentifier(), *settings});
  if (!entry)
    return entry.takeError();
  if (std::optional<std::string> artifact = entry->read())
    return std::move(*artifact);

  Progress progress(source.getBufferIdentifier().str(), options.showProgress);
  OwningOpRef<ModuleOp> module = program.parse();
  FailureOr<std::string> artifact =
      module ? compileModule(*module, options, progress)
             : FailureOr<std::string>();
  if (failed(artifact))
    return program.getError();
  entry->write(*artifact);
  return std::move(*artifact);
}
