#include "rlx/Compiler/Compiler.h"

#include "ArtifactWriter.h"
#include "Cache.h"
#include "Diagnostics.h"
#include "Progress.h"

#include "rlx/Codegen/Common/Passes.h"
#include "rlx/Codegen/Common/Program.h"
#include "rlx/Compiler/Pipelines.h"
#include "rlx/Compiler/Registration.h"
#include "rlx/Conversion/Legalize/Target.h"
#include "rlx/Conversion/Passes.h"
#include "rlx/Support/Source.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Support/BLAKE3.h"

using namespace mlir;
using namespace mlir::rlx;

/// The hashes of the plugins that are loaded.
static std::string pluginHashes;

namespace {

/// Any target but `cpu` is legalized for, and what is left runs on the host.
struct TargetChoice {
  explicit TargetChoice(StringRef target) {
    if (target.consume_front("cpu:"))
      processor = target;
    else
      opSet = target;
  }

  std::string opSet = "cpu", processor = "host";
};

} // namespace

/// Says what `source` is, if it is something that people mistake for our input.
static LogicalResult checkFormat(llvm::MemoryBufferRef source, Location loc) {
  StringRef bytes = source.getBuffer();
  if (isBytecode(source)) {
    if (!bytes.take_front(64).contains("StableHLO"))
      return success();
    return emitError(loc) << "this is portable StableHLO bytecode (VHLO); "
                             "convert it to text with "
                             "jaxlib.mlir.dialects.stablehlo.deserialize_"
                             "portable_artifact_str";
  }
  if (bytes.contains('\0'))
    return emitError(loc) << "this is neither an RLX artifact, nor MLIR text "
                             "in UTF-8, nor MLIR bytecode";
  return success();
}

static LogicalResult run(ModuleOp module,
                         function_ref<void(PassManager &)> build) {
  PassManager pm(module.getContext());
  build(pm);
  return pm.run(module);
}

static FailureOr<std::string> compileForCPU(ModuleOp module,
                                            StringRef processor,
                                            ArtifactWriter &writer,
                                            Progress &progress) {
  progress.setStage("fusing");
  FailureOr<CPUTarget> target =
      CPUTarget::get(processor, UnknownLoc::get(module.getContext()));
  if (failed(target) || failed(run(module, [&](PassManager &pm) {
        buildFusePipeline(pm, processor);
      })))
    return failure();
  writer.readNativeData(module, *target);
  progress.setStage("planning memory");
  if (failed(run(module, buildPlanPipeline)))
    return failure();
  writer.readMemoryPlan(module);
  progress.setStage("generating kernels");
  if (failed(run(module, [&](PassManager &pm) {
        buildCPUGeneratePipeline(pm, processor);
      })))
    return failure();
  progress.setStage("optimizing machine code");
  return emitSharedObject(module, *target);
}

static FailureOr<std::string> compileForInterpreter(ModuleOp module) {
  std::string bytecode;
  llvm::raw_string_ostream stream(bytecode);
  if (failed(writeBytecodeToFile(module, stream)))
    return failure();
  return bytecode;
}

static FailureOr<std::string> compileModule(ModuleOp module,
                                            const CompileOptions &options,
                                            Progress &progress) {
  progress.setStage("importing and legalizing");
  auto [opSet, processor] = TargetChoice(options.target);
  bool interprets = options.verify || opSet == "interpreter";
  if (failed(run(module, [&](PassManager &pm) {
        pm.addPass(createSelectFunctionPass({options.function}));
        buildImportPipeline(pm);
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
      interprets ? compileForInterpreter(module)
                 : compileForCPU(module, processor, writer, progress);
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
  auto [opSet, processor] = TargetChoice(options.target);
  if (opSet == "interpreter")
    return text;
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
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry);

  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(normalizeSource(source), SMLoc());
  DiagnosticCollector diagnostics(&context, sources);

  FailureOr<std::string> settings = describeOptions(options, &context);
  if (failed(settings) ||
      failed(checkFormat(source, UnknownLoc::get(&context))))
    return llvm::createStringError(diagnostics.getText());
  // The source's name is in the artifact's messages.
  llvm::Expected<CacheEntry> entry = CacheEntry::get(
      {source.getBuffer(), source.getBufferIdentifier(), *settings});
  if (!entry)
    return entry.takeError();
  if (std::optional<std::string> artifact = entry->read())
    return std::move(*artifact);

  Progress progress(source.getBufferIdentifier().str(), options.showProgress);
  auto module = parseSourceFile<ModuleOp>(sources, &context);
  FailureOr<std::string> artifact =
      module ? compileModule(*module, options, progress)
             : FailureOr<std::string>();
  if (failed(artifact))
    return llvm::createStringError(diagnostics.getText());
  entry->write(*artifact);
  return std::move(*artifact);
}
