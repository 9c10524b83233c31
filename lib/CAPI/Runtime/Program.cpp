#include "rlx/CAPI/Handles.h"
#include "rlx/Runtime/Core/FileKind.h"
#include "rlx/Runtime/Core/Interruption.h"
#include "rlx/Runtime/Core/State.h"
#include "rlx/Runtime/Devices/Devices.h"

#include <map>

using namespace rlxc;
using namespace rlxrt;

struct RlxProgram {
  std::shared_ptr<const Executor> executor;
};

struct RlxState {
  std::unique_ptr<State> state;
};

std::unique_ptr<Executor>
RlxLoader::load(const std::shared_ptr<FileContents> &file) const {
  ThreadPool &pool = ThreadPool::getShared(threads);
  return std::make_unique<Executor>(loadProgram(file, pool), pool);
}

static bool isInterpreted(Bytes artifact) try {
  return Artifact::parse(artifact).info.architecture ==
         kInterpreterArchitecture;
} catch (const std::exception &) {
  // Loading it says what is wrong.
  return false;
}

RlxProgramKind rlxIdentifyProgram(const char *name, const void *data,
                                  size_t size) {
  Bytes file(static_cast<const std::byte *>(data), data ? size : 0);
  switch (identifyProgram(asText(file), name ? name : "")) {
  case ProgramKind::Artifact:
    return isInterpreted(file) ? RLX_INTERPRETED_ARTIFACT : RLX_NATIVE_ARTIFACT;
  case ProgramKind::PortableStableHLO:
    return RLX_PORTABLE_STABLEHLO;
  case ProgramKind::JaxExport:
    return RLX_JAX_EXPORT;
  case ProgramKind::MLIR:
    break;
  }
  return RLX_MLIR;
}

RlxError *rlxLoadDeviceDriver(const char *path) {
  return captureErrors(__func__,
                       [&] { loadDeviceDriver(&require(path, "the path")); });
}

const char *rlxGetGpuChip(RlxPlace place) try {
  static const auto chips = [] {
    std::map<RlxPlace, std::string> found;
    for (const std::string &platform : findGpuPlatforms())
      found[platform == "cuda" ? RLX_CUDA : RLX_ROCM] = findGpu(platform).chip;
    return found;
  }();
  return chips.contains(place) ? chips.at(place).c_str() : nullptr;
} catch (const std::exception &) {
  return nullptr;
}

RlxLoader *rlxLoaderCreate() { return new (std::nothrow) RlxLoader; }

void rlxLoaderDestroy(RlxLoader *loader) { delete loader; }

RlxError *rlxLoaderAddParameterFile(RlxLoader *loader, const char *path) {
  return captureErrors(__func__, [&] {
    require(loader, "the loader").parameters.load(&require(path, "the path"));
  });
}

RlxError *rlxLoaderSetOwnWeightsFile(RlxLoader *loader, const char *path) {
  return captureErrors(__func__, [&] {
    require(loader, "the loader").ownWeightsFile = &require(path, "the path");
  });
}

static RlxError *addParameter(const char *operation, RlxLoader *loader,
                              const char *name, const RlxArray *array,
                              bool mayChange) {
  return captureErrors(operation, [&] {
    require(loader, "the loader")
        .parameters.add(
            &require(name, "the name"),
            require(array, "the array").getTensor(/*mayBeOnGpu=*/true),
            mayChange);
  });
}

RlxError *rlxLoaderAddParameter(RlxLoader *loader, const char *name,
                                const RlxArray *array) {
  return addParameter(__func__, loader, name, array, /*mayChange=*/true);
}

RlxError *rlxLoaderAddFrozenParameter(RlxLoader *loader, const char *name,
                                      const RlxArray *array) {
  return addParameter(__func__, loader, name, array, /*mayChange=*/false);
}

RlxError *rlxLoaderShareWeights(RlxLoader *loader, const RlxProgram *other) {
  return captureErrors(__func__, [&] {
    require(loader, "the loader")
        .siblings.push_back(
            require(other, "the program").executor->getProgram().getPrepared());
  });
}

void rlxLoaderSetWarningHandler(RlxLoader *loader, RlxWarningHandler handler,
                                void *payload) {
  if (!loader)
    return;
  loader->warn = [=](const std::string &message) {
    if (const char *reason =
            handler ? handler(message.c_str(), payload) : nullptr)
      throw Error("{}", reason);
  };
}

RlxError *rlxLoaderAddKernelLibrary(RlxLoader *loader, const char *path) {
  return captureErrors(__func__, [&] {
    require(loader, "the loader").kernels.load(&require(path, "the path"));
  });
}

RlxError *rlxLoaderSetThreads(RlxLoader *loader, int count) {
  return captureErrors(__func__, [&] {
    require(loader, "the loader").threads = ThreadPool::getShared(count).size();
  });
}

void rlxLoaderSetGpu(RlxLoader *loader, int gpu) {
  if (loader)
    loader->gpu = gpu;
}

void rlxLoaderSetInterpreter(RlxLoader *loader, RlxInterpreter interpreter) {
  if (loader)
    loader->interpreter = interpreter;
}

static RlxProgram load(const RlxLoader *loader,
                       const std::shared_ptr<FileContents> &file) {
  return {loader ? loader->load(file) : RlxLoader().load(file)};
}

RlxError *rlxProgramLoad(const RlxLoader *loader, const char *path,
                         RlxProgram **out) {
  return createHandle(__func__, out, [&] {
    auto file = FileContents::read(&require(path, "the path"));
    return about(path, [&] { return load(loader, file); });
  });
}

RlxError *rlxProgramLoadBytes(const RlxLoader *loader, const void *data,
                              size_t size, RlxProgram **out) {
  return createHandle(__func__, out, [&] {
    const char *bytes = &require(static_cast<const char *>(data), "the data");
    return load(loader,
                std::make_shared<FileContents>(std::string(bytes, size)));
  });
}

void rlxProgramDestroy(RlxProgram *program) { delete program; }

size_t rlxProgramGetNumInputs(const RlxProgram *program) {
  return program ? program->executor->getProgram().getInputPositions().size()
                 : 0;
}

static const Argument *findInput(const RlxProgram *program, size_t index) {
  return index < rlxProgramGetNumInputs(program)
             ? &program->executor->getProgram().getInput(index)
             : nullptr;
}

const char *rlxProgramGetInputName(const RlxProgram *program, size_t index) {
  const Argument *input = findInput(program, index);
  return input ? input->name.c_str() : nullptr;
}

RlxType rlxProgramGetInputType(const RlxProgram *program, size_t index) {
  const Argument *input = findInput(program, index);
  return input ? wrap(input->type) : RlxType{};
}

int rlxProgramIsInputDonated(const RlxProgram *program, size_t index) {
  const Argument *input = findInput(program, index);
  return input && input->isDonated;
}

size_t rlxProgramGetNumResults(const RlxProgram *program) {
  return program ? program->executor->getProgram().getInfo().results.size() : 0;
}

RlxType rlxProgramGetResultType(const RlxProgram *program, size_t index) {
  return index < rlxProgramGetNumResults(program)
             ? wrap(program->executor->getProgram().getInfo().results[index])
             : RlxType{};
}

RlxError *rlxProgramRun(const RlxProgram *program, const RlxVector *inputs,
                        RlxVector **out) {
  return createHandle(__func__, out, [&] {
    return makeVector(
        require(program, "the program")
            .executor->run(getTensors(inputs, /*mayBeOnGpu=*/true)));
  });
}

RlxError *rlxProgramRunInto(const RlxProgram *program, const RlxVector *inputs,
                            RlxArray *const *homes, size_t count,
                            RlxVector **out) {
  return createHandle(__func__, out, [&] {
    std::vector<SharedTensor> given;
    for (const RlxArray *home : requireList(homes, count, "the list of homes"))
      given.push_back(home ? home->getTensor() : SharedTensor());
    return makeVector(
        require(program, "the program")
            .executor->run(getTensors(inputs, /*mayBeOnGpu=*/true), given));
  });
}

int64_t rlxProgramGetNextValue(const RlxProgram *program, size_t index) {
  if (program)
    for (const auto &slot : program->executor->getProgram().getStates())
      if (slot.input == index)
        return static_cast<int64_t>(slot.result);
  return -1;
}

RlxError *rlxStateCreate(const RlxProgram *program, RlxState **out) {
  return createHandle(__func__, out, [&] {
    return RlxState{
        std::make_unique<State>(require(program, "the program").executor)};
  });
}

void rlxStateDestroy(RlxState *state) { delete state; }

RlxError *rlxStateReset(RlxState *state) {
  return captureErrors(__func__,
                       [&] { require(state, "the state").state->reset(); });
}

RlxError *rlxStateRun(RlxState *state, const RlxVector *inputs,
                      RlxVector **out) {
  return createHandle(__func__, out, [&] {
    return makeVector(require(state, "the state")
                          .state->run(getTensors(inputs, /*mayBeOnGpu=*/true)));
  });
}

RlxThread *rlxGetThread() {
  return reinterpret_cast<RlxThread *>(&Interruption::ofThisThread());
}

void rlxThreadSetInterrupted(RlxThread *thread, int isInterrupted) {
  if (thread)
    reinterpret_cast<Interruption *>(thread)->set(isInterrupted != 0);
}

PartitionRequest rlxc::readPartition(const RlxPartition &given) {
  auto cuts = requireList(given.cuts, given.numCuts, "the list of cuts"),
       stages =
           requireList(given.stageOfOp, given.numOps, "the list of stages");
  return {.source = requireList(static_cast<const std::byte *>(given.source),
                                given.size, "the source"),
          .sourceName = &require(given.sourceName, "the source's name"),
          .cuts = {cuts.begin(), cuts.end()},
          .stageOfOp = {stages.begin(), stages.end()}};
}
