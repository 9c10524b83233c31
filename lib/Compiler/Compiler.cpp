#include "rlx/Compiler/Compiler.h"

#include "ArtifactWriter.h"
#include "Cache.h"
#include "Progress.h"
#include "Source.h"

#include "rlx/Codegen/Common/Passes.h"
#include "rlx/Codegen/Common/Program.h"
#include "rlx/Codegen/Common/Stages.h"
#include "rlx/Compiler/Pipelines.h"
#include "rlx/Compiler/Registration.h"
#include "rlx/Conversion/Legalize/Target.h"
#include "rlx/Conversion/Passes.h"
#include "rlx/Dialect/RLX/Transforms/Passes.h"
#include "rlx/Runtime/Core/KernelNames.h"

#include "mlir/Tools/Plugins/PassPlugin.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/BLAKE3.h"

#include <deque>

using namespace mlir;
using namespace mlir::rlx;

/// The hashes of the plugins that are loaded.
static std::string pluginHashes;

namespace {

/// Takes one module through the stages.
class Compilation {
public:
  Compilation(ModuleOp module, const CompileOptions &options,
              const ChosenTarget &target)
      : module(module), options(options), target(target) {}

  FailureOr<std::string> run(Progress &progress);

private:
  LogicalResult importAndLegalize();
  /// For a module that has been through some stages, and perhaps been edited.
  FailureOr<CompileStage> resume();
  FailureOr<std::string> verifyWhenRun();
  std::string print();

  ModuleOp module;
  const CompileOptions &options;
  const ChosenTarget &target;
};

} // namespace

/// The reference gets the integers of the default target, which it checks.
static bool prefersPairedWeights(const ChosenTarget &target, Location loc) {
  if (target.code->generatesCode())
    return target.code->prefersPairedWeights();
  return ChosenTarget::get(kDefaultTarget, loc)->code->prefersPairedWeights();
}

LogicalResult Compilation::importAndLegalize() {
  // That of the chip's driver, if there is one.
  std::string form;
  for (StringRef kernel : options.kernels)
    if (kernel.consume_front(rlxrt::kRegionKernelPrefix) && !options.verify)
      form = kernel;
  if (!form.empty() && findBackend(options.target))
    return emitError(module.getLoc()) << "a chip's driver needs that chip's "
                                         "target file, but the target is '"
                                      << options.target << "'";
  if (options.quantize.empty() && !options.keepFloat.empty())
    return emitError(module.getLoc())
           << "the layer '" << options.keepFloat.front()
           << "' is to be kept in floats, but none is to be quantized";
  return runPasses(module, [&](PassManager &pm) {
    // First, so that the functions that are not compiled need not be supported.
    pm.addPass(createSelectFunctionPass({options.function}));
    buildImportPipeline(pm);
    auto kernels = llvm::to_vector(options.kernels),
         weights = llvm::to_vector(options.weights);
    if (!options.quantize.empty()) {
      pm.addPass(createQuantizePass(
          {options.quantize, weights, llvm::to_vector(options.keepFloat),
           options.measuresQuantization,
           prefersPairedWeights(target, module.getLoc())}));
      // Layers that have one input share its codes.
      pm.addPass(createCSEPass());
    }
    // Legalization gets the ordinary ops that these become.
    pm.addPass(createLowerCollectivesPass());
    if (!form.empty())
      pm.addPass(createPlacePass(
          {.target = target.opSet, .kernels = kernels, .weights = weights}));
    else if (!options.verify && !target.opSet.empty())
      pm.addPass(createLegalizePass(
          {.target = target.opSet, .kernels = kernels, .weights = weights}));
    pm.addPass(createLinkRegionsPass({form}));
    pm.addPass(createGuardBordersPass());
    // A target may keep a custom op that no back end has code for.
    pm.addPass(createLowerCustomPass());
    pm.addPass(createCreateEntryPointPass({weights, options.target}));
    pm.addPass(
        createFinishStagePass({getStageName(CompileStage::Import).str()}));
  });
}

FailureOr<CompileStage> Compilation::resume() {
  FailureOr<CompileStage> done = getLastStage(module);
  if (failed(done))
    return failure();
  StringRef name = getStageName(*done), own = getTargetName(module);
  if (own != options.target)
    return LogicalResult(emitError(module.getLoc())
                         << "the program has been through the stage '" << name
                         << "' for the target '" << own
                         << "', and so cannot be compiled for '"
                         << options.target << "'");
  if (!options.quantize.empty())
    return LogicalResult(emitError(module.getLoc())
                         << "the program has been through the stage '" << name
                         << "', and so can no longer be quantized");
  // Planning takes the arguments away, of which the artifact needs to know.
  if (*done >= CompileStage::Plan ||
      (options.verify && *done != CompileStage::Import))
    return LogicalResult(emitError(module.getLoc())
                         << "the program cannot be "
                         << (options.verify ? "verified" : "compiled")
                         << " from the stage '" << name
                         << "'; stop after an earlier one");
  if (failed(runPasses(module, [&](PassManager &pm) {
        pm.addPass(createFinishStagePass({name.str()}));
      })))
    return failure();
  return done;
}

FailureOr<std::string> Compilation::verifyWhenRun() {
  FailureOr<ChosenTarget> reference =
      ChosenTarget::get(kReferenceTarget, module.getLoc());
  if (!target.opSet.empty() && failed(reference->code->verifyWhenRun(
                                   module, target.opSet, options.kernels)))
    return failure();
  ArtifactWriter writer(module, options.target, /*device=*/"");
  return writer.write(reference->code->emit(module));
}

std::string Compilation::print() {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream);
  return text + '\n';
}

FailureOr<std::string> Compilation::run(Progress &progress) {
  bool stops = !options.lastStage.empty();
  FailureOr<CompileStage> done = CompileStage::Import,
                          last = CompileStage::Generate;
  if (stops)
    last = findStage(options.lastStage, UnknownLoc::get(module.getContext()));
  if (failed(last))
    return failure();
  progress.setStage("import");
  if (module->hasAttr(exec::kStageAttr))
    done = resume();
  else if (failed(importAndLegalize()))
    return failure();
  if (failed(done))
    return failure();
  if (options.verify)
    return verifyWhenRun();
  if (!target.code->generatesCode())
    last = CompileStage::Import;

  ArtifactWriter writer(module, options.target, target.device);
  for (CompileStage stage : getStagesAfter(*done, *last)) {
    progress.setStage(getStageName(stage));
    if (stage == CompileStage::Plan)
      writer.readWeightsAndSchedules(module);
    else if (stage == CompileStage::Generate)
      writer.readMemoryPlan(module);
    if (failed(runPasses(
            module, [&](PassManager &pm) { buildStage(pm, stage, target); })))
      return failure();
  }
  if (stops)
    return print();
  progress.setStage("machine code");
  return writer.write(target.code->emit(module));
}

/// Spells out what the options stand for on this machine, for the cache.
static FailureOr<std::string> describeOptions(const CompileOptions &options,
                                              const ChosenTarget &target,
                                              MLIRContext *context) {
  std::string text;
  auto add = [&](const auto &list) {
    for (StringRef item : list)
      text += (Twine(item.size()) + ":" + item).str();
    text += ';';
  };
  add(std::array<StringRef, 6>{options.target, target.code->describe(),
                               options.function, options.lastStage,
                               options.verify ? "verify" : "", pluginHashes});
  add(std::array<StringRef, 3>{
      options.quantize, options.measuresQuantization ? "measure" : "",
      prefersPairedWeights(target, UnknownLoc::get(context)) ? "pairs" : ""});
  add(options.keepFloat);
  add(options.weights);
  add(options.kernels);
  if (target.opSet.empty())
    return text;
  FailureOr<TargetDescription> ops =
      TargetDescription::load(target.opSet, context);
  if (failed(ops))
    return failure();
  add(llvm::make_second_range(ops->files));
  return text;
}

/// Only the library that has LLVM and MLIR hidden inside it defines this.
extern "C" [[gnu::weak]] const bool kIsSelfContained;

llvm::Error rlx::loadPlugin(StringRef path) {
  if (&kIsSelfContained)
    return llvm::createStringError(
        "cannot load the plugin '" + path +
        "': it needs the MLIR that it was built with, and "
        "this wheel has its own; install RLX from its source");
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
  // Those of the plugin come later, and so win.
  registerOwnBackends();
  plugin->registerPassRegistryCallbacks();
  return llvm::Error::success();
}

static llvm::Expected<std::string>
compileForOne(llvm::MemoryBufferRef source, const CompileOptions &options) {
  Source program(source);
  FailureOr<ChosenTarget> target =
      ChosenTarget::get(options.target, UnknownLoc::get(program.getContext()));
  if (failed(target))
    return program.getError();
  FailureOr<std::string> settings =
      describeOptions(options, *target, program.getContext());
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
      module ? Compilation(*module, options, *target).run(progress)
             : FailureOr<std::string>();
  if (failed(artifact))
    return program.getError();
  entry->write(*artifact);
  return std::move(*artifact);
}

llvm::Expected<std::string> rlx::compile(llvm::MemoryBufferRef source,
                                         const CompileOptions &options) {
  registerOwnBackends();
  const Backend *backend = findBackend(options.target);
  SmallVector<std::string> names = backend
                                       ? backend->splitTargets(options.target)
                                       : SmallVector<std::string>();
  if (names.size() < 2)
    return compileForOne(source, options);
  if (!options.lastStage.empty())
    return llvm::createStringError("error: the compiler can stop after a stage "
                                   "only for one processor, but the "
                                   "target is '" +
                                   options.target + "'");
  std::deque<std::string> artifacts;
  rlxrt::ArtifactFile file;
  CompileOptions own = options;
  for (const std::string &name : names) {
    own.target = name;
    if (llvm::Error error =
            compileForOne(source, own).moveInto(artifacts.emplace_back()))
      return error;
    file.programs.push_back(
        rlxrt::Artifact::parse(rlxrt::asBytes(artifacts.back())));
    file.programs.back().info.target = options.target;
  }
  return file.serialize();
}
