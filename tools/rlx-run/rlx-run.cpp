#include "Flags.h"
#include "MeshRun.h"
#include "Timing.h"
#include "Values.h"
#include "Verify.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/HostCpu.h"
#include "rlx/Runtime/Core/Session.h"

#include <algorithm>
#include <cmath>

using namespace rlxrt;
using namespace rlxtool;

/// The flags that choose how to compile cannot change an artifact.
static void checkArtifactFlags(const ProgramFlags &flags,
                               const ProgramInfo &info) {
  if (!flags.function.empty() && flags.function != info.function)
    throw Error("the artifact holds the function '{}', not '{}'", info.function,
                flags.function);
  if (!flags.target.empty() && flags.target != info.target)
    throw Error("the artifact was compiled for the target '{}', not '{}'",
                info.target, flags.target);
}

static void checkResultCount(const std::vector<std::string> &values,
                             std::string_view flag, size_t count) {
  if (!values.empty() && values.size() != count)
    throw Error("expected one {} for each of {} results, got {}", flag, count,
                values.size());
}

/// The values of a flag that are for one call.
static std::vector<std::string> getShare(const std::vector<std::string> &values,
                                         size_t call, size_t numCalls) {
  size_t count = values.size() / numCalls;
  std::span share = std::span(values).subspan(call * count, count);
  return {share.begin(), share.end()};
}

static std::vector<Tensor> readInputs(const std::vector<std::string> &spellings,
                                      const Program &program) {
  program.checkInputCount(spellings.size());
  std::vector<Tensor> inputs;
  for (size_t position : program.getInputPositions())
    inputs.push_back(about(fmt::format("input {}", inputs.size()), [&] {
      return readValue(spellings[inputs.size()],
                       program.getInfo().arguments[position].type);
    }));
  return inputs;
}

static void printAccesses(const AccessReport &report) {
  for (const auto &[kernel, counts] : report)
    fmt::print(
        "accesses of {}: {} sectors where {} would do, {} bank conflicts "
        "in {} passes\n",
        kernel, counts.sectors / counts.launches,
        counts.fewestSectors / counts.launches,
        counts.conflicts / counts.launches, counts.passes / counts.launches);
}

static void printProfile(Session &session, const ProgramInfo &info,
                         std::span<const TensorView> inputs,
                         const std::string &tracePath) {
  constexpr int numCalls = 5;
  Profile profile;
  for (int call = 0; call < numCalls; ++call)
    session.run(inputs, &profile);
  fmt::print("{}{}", profile.formatTable(),
             profile.formatSchedules(info.schedules));
  if (tracePath == "-")
    return;
  OutputFile trace(tracePath);
  trace.write(asBytes(profile.formatChromeTrace()));
  trace.commit();
}

/// The results are as `rlxCompilerSetMeasureQuantization` describes them.
static void printLayerErrors(std::span<const TensorView> results) {
  std::span errors(
      reinterpret_cast<const float *>(results[0].getBytes().data()),
      results[0].getBytes().size() / sizeof(float));
  const char *name = asText(results[1].getBytes()).data();
  auto isWorse = [](float a, float b) {
    return std::isnan(a) ? !std::isnan(b) : a > b;
  };
  std::multimap<float, std::string_view, decltype(isWorse)> layers;
  for (float error : errors)
    name += layers.emplace(error, name)->second.size() + 1;
  fmt::print("{:>8}  layer\n", "error");
  for (auto [error, own] : layers)
    fmt::print("{:7.2f}%  {}\n", 100 * error, own);
}

static void run(Flags &flags) {
  undoDefaultBinding();
  flags.protectFiles();
  if (!flags.train.empty())
    return runTraining(flags);
  if (flags.planRanks > 0)
    return printPlan(flags);
  if (flags.pipeline)
    return runPipeline(flags);
  const std::string &path = flags.program.path;
  std::shared_ptr<FileContents> source = FileContents::read(path),
                                file = source;
  std::ranges::for_each(flags.program.drivers, loadDeviceDriver);
  AccessReport accesses;
  Loader loader{.parameters = flags.program.loadParameters(),
                .kernels = flags.program.loadKernels(),
                .interpreter = interpret,
                .openDevice = flags.emulate ? getEmulator(flags.profile.empty()
                                                              ? nullptr
                                                              : &accesses)
                                            : openDevice,
                .gpu = flags.gpu,
                .warn = warn};
  bool isArtifact = flags.program.isArtifact(*file);
  if (isArtifact && (flags.verify || !flags.program.quantize.empty()))
    throw Error("{} needs the program as MLIR, but '{}' is an artifact",
                flags.verify ? "--verify" : "--quantize", path);
  double compileTime = 0;
  if (!isArtifact)
    compileTime = measureMilliseconds([&] {
      file = std::make_shared<FileContents>(
          compile(flags.program, file->getBytes(), loader.parameters));
      releaseCompilerMemory();
    });

  if (about(path, [&] { return hasCollectives(file->getBytes()); }))
    return runOnEveryRank(flags, source->getBytes(), file->getBytes(),
                          compileTime);

  ThreadPool pool(flags.getThreads());
  std::unique_ptr<Program> program;
  double loadTime = measureMilliseconds([&] {
    program = about(path, [&] { return loader.loadProgram(file, pool); });
  });
  const ProgramInfo &info = program->getInfo();
  if (isArtifact)
    checkArtifactFlags(flags.program, info);
  if (flags.emulate && info.device.platform.empty())
    throw Error("--emulate needs a GPU's target, like cuda:sm_90, but the "
                "program is for '{}'",
                info.target);
  size_t numResults = flags.calls * info.results.size();
  checkResultCount(flags.outputs, "--output", numResults);
  checkResultCount(flags.expectedOutputs, "--expected_output", numResults);
  flags.outputs.resize(numResults, flags.expectedOutputs.empty() ? "-" : "");
  if (flags.inputs.size() % flags.calls != 0)
    throw Error("expected as many --input for each of {} calls, got {} in all",
                flags.calls, flags.inputs.size());

  Session session(*program, pool);
  std::vector<Tensor> tensors;
  std::vector<TensorView> inputs;
  for (size_t number = 0; number < flags.calls; ++number) {
    tensors = readInputs(getShare(flags.inputs, number, flags.calls), *program);
    inputs.resize(tensors.size());
    std::ranges::transform(tensors, inputs.begin(), &Tensor::getView);
    std::optional<Verifier> verifier;
    if (flags.verify)
      verifier.emplace(flags.program, source->getBytes(), loader)
          .interpret(inputs);
    std::span<const TensorView> results = session.run(inputs);
    if (flags.program.measuresQuantization)
      return printLayerErrors(results);
    if (verifier) {
      verifier->check(results);
      verifier->conclude();
    }
    writeResults(results, getShare(flags.outputs, number, flags.calls));
    checkResults(results, getShare(flags.expectedOutputs, number, flags.calls));
  }

  auto call = [&] { session.run(inputs); };
  if (flags.benchmark || !flags.profile.empty())
    repeat(1, 200, call);
  if (!flags.profile.empty())
    printProfile(session, info, inputs, flags.profile);
  printAccesses(accesses);
  if (!flags.benchmark)
    return;
  std::vector<double> times = repeat(10, 1000, call);
  std::ranges::sort(times);
  fmt::print(
      R"({{"median_ms": {:.6g}, "min_ms": {:.6g}, "compile_ms": {:.6g}, )"
      R"("load_ms": {:.6g}, "runs": {}, "threads": {}}})"
      "\n",
      times[times.size() / 2], times.front(), compileTime, loadTime,
      times.size(), pool.size());
}

int main(int argc, char **argv) {
  CLI::App app("Runs an artifact, or compiles and runs MLIR.", "rlx-run");
  Flags flags;
  flags.addTo(app);
  return runTool(app, argc, argv, [&] { run(flags); });
}
