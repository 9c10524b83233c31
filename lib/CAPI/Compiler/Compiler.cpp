#include "Compiler.h"

#include "rlx/Codegen/GPU/GPUTarget.h"
#include "rlx/Codegen/Interpreter/Backend.h"
#include "rlx/Compiler/Registration.h"
#include "rlx/Conversion/TorchToRLX/TorchToRLX.h"
#include "rlx/Runtime/Core/Weights.h"
#include "rlx/Support/Output.h"

using namespace rlxc;
using mlir::rlx::CompileOptions;

struct RlxArtifact {
  std::string bytes;
  std::vector<std::string> weightNames;
};

void RlxCompiler::addLoader(const RlxLoader &loader) {
  llvm::append_range(options.weights, loader.parameters.getNames());
  llvm::append_range(options.kernels, loader.kernels.getNames());
}

int rlxImportsTorchOp(const char *name) {
  return name && mlir::rlx::importsTorchOp(name);
}

RlxError *rlxLoadPlugin(const char *path) {
  return captureErrors(__func__, [&] {
    if (llvm::Error error = mlir::rlx::loadPlugin(&require(path, "the path")))
      throw rlxrt::Error("{}", llvm::toString(std::move(error)));
  });
}

RlxCompiler *rlxCompilerCreate() { return new (std::nothrow) RlxCompiler; }

void rlxCompilerDestroy(RlxCompiler *compiler) { delete compiler; }

void rlxCompilerSetTarget(RlxCompiler *compiler, const char *target) {
  if (compiler)
    compiler->options.target = target ? target : CompileOptions().target;
}

void rlxCompilerSetFunction(RlxCompiler *compiler, const char *name) {
  if (compiler)
    compiler->options.function = name ? name : "";
}

void rlxCompilerAddWeight(RlxCompiler *compiler, const char *name) {
  if (compiler && name)
    compiler->options.weights.emplace_back(name);
}

void rlxCompilerSetQuantize(RlxCompiler *compiler, const char *mode) {
  if (compiler)
    compiler->options.quantize = mode ? mode : "";
}

void rlxCompilerKeepFloat(RlxCompiler *compiler, const char *name) {
  if (compiler && name)
    compiler->options.keepFloat.emplace_back(name);
}

void rlxCompilerSetMeasureQuantization(RlxCompiler *compiler, int measure) {
  if (compiler)
    compiler->options.measuresQuantization = measure != 0;
}

void rlxCompilerAddKernel(RlxCompiler *compiler, const char *name) {
  if (compiler && name)
    compiler->options.kernels.emplace_back(name);
}

void rlxCompilerAddLoader(RlxCompiler *compiler, const RlxLoader *loader) {
  if (compiler && loader)
    compiler->addLoader(*loader);
}

void rlxCompilerSetShowProgress(RlxCompiler *compiler, int show) {
  if (compiler)
    compiler->options.showProgress = show != 0;
}

void rlxCompilerSetLastStage(RlxCompiler *compiler, const char *name) {
  if (compiler)
    compiler->options.lastStage = name ? name : "";
}

void rlxCompilerSetVerify(RlxCompiler *compiler, int verify) {
  if (compiler)
    compiler->options.verify = verify != 0;
}

RlxError *rlxCompilerCompile(const RlxCompiler *compiler,
                             const char *sourceName, const void *source,
                             size_t size, RlxArtifact **outArtifact) {
  return createHandle(__func__, outArtifact, [&] {
    const auto *text = static_cast<const char *>(source);
    return RlxArtifact{unwrap(mlir::rlx::compile(
        {{size == 0 ? "" : &require(text, "the source"), size},
         &require(sourceName, "the source's name")},
        require(compiler, "the compiler").options))};
  });
}

RlxError *rlxArtifactTieWeights(RlxArtifact *artifact,
                                const RlxLoader *loader) {
  return captureErrors(__func__, [&] {
    std::string &bytes = require(artifact, "the artifact").bytes;
    bytes = rlxrt::tieWeights(rlxrt::asBytes(bytes),
                              require(loader, "the loader").parameters);
  });
}

RlxError *rlxArtifactEmbedWeights(RlxArtifact *artifact,
                                  const RlxLoader *loader) {
  return captureErrors(__func__, [&] {
    std::string &bytes = require(artifact, "the artifact").bytes;
    bytes = rlxrt::embedWeights(rlxrt::asBytes(bytes),
                                require(loader, "the loader").parameters);
  });
}

RlxError *rlxArtifactPrepareWeights(RlxArtifact *artifact,
                                    const RlxLoader *loader,
                                    RlxVector **outWeights) {
  return createHandle(__func__, outWeights, [&] {
    const RlxLoader &given = require(loader, "the loader");
    rlxrt::PreparedArtifact prepared =
        given.prepare(rlxrt::asBytes(require(artifact, "the artifact").bytes),
                      rlxrt::ThreadPool::getShared(given.threads));
    *artifact = {std::move(prepared.bytes), std::move(prepared.names)};
    return makeVector(std::move(prepared.weights));
  });
}

const char *rlxArtifactGetWeightName(const RlxArtifact *artifact,
                                     size_t index) {
  return artifact && index < artifact->weightNames.size()
             ? artifact->weightNames[index].c_str()
             : nullptr;
}

RlxError *rlxCheckOutputPath(const char *path) {
  return captureErrors(__func__, [&] {
    if (llvm::Error error = mlir::rlx::checkOutput(&require(path, "the path")))
      throw rlxrt::Error("{}", llvm::toString(std::move(error)));
  });
}

const void *rlxArtifactGetData(const RlxArtifact *artifact) {
  return artifact ? artifact->bytes.data() : nullptr;
}

size_t rlxArtifactGetSize(const RlxArtifact *artifact) {
  return artifact ? artifact->bytes.size() : 0;
}

void rlxArtifactDestroy(RlxArtifact *artifact) { delete artifact; }

RlxError *rlxRetargetKernels(const void *lowered, size_t size,
                             RlxArtifact **out) {
  return createHandle(__func__, out, [&] {
    return RlxArtifact{unwrap(mlir::rlx::retargetToHost(
        {&require(static_cast<const char *>(lowered), "the kernels"), size}))};
  });
}

void rlxLoaderEmulateGpu(RlxLoader *loader) {
  if (loader)
    loader->openDevice = [](const rlxrt::Artifact &artifact,
                            std::optional<int>) {
      std::string kernels = unwrap(
          mlir::rlx::retargetToHost(rlxrt::asText(artifact.loweredKernels)));
      return rlxrt::loadEmulator(rlxrt::asBytes(kernels), artifact.info.device);
    };
}

void rlxInterpret(const void *code, size_t size, RlxContext *context,
                  const RlxBuffer *buffers) {
  mlir::DialectRegistry registry;
  mlir::rlx::registerDialects(registry);
  mlir::rlx::interpret({static_cast<const char *>(code), size}, registry,
                       *context, buffers);
}
