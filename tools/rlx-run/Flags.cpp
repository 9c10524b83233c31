#include "Flags.h"

#include "Values.h"

#include "rlx/Runtime/Core/HostCpu.h"
#include "rlx/Runtime/Core/ThreadPool.h"

#include <charconv>

using namespace rlxrt;

namespace rlxtool {

void Flags::addTo(CLI::App &app) {
  program.addTo(app, "An artifact or MLIR, or - for the standard input");
  // One value per flag, so that CLI11 does not split it at commas.
  auto addRepeated = [&](const std::string &name,
                         std::vector<std::string> &values,
                         const std::string &help) {
    return app.add_option(name, values, help)->allow_extra_args(false);
  };
  addRepeated("--input", inputs,
              "One per argument, in order: @x.npy or \"2x2xf32=1 2 3 4\"");
  addRepeated("--output", outputs,
              "One per result: @y.npy, @y.bin, or - to print it (the default)")
      ->check(checkOutputSpelling);
  addRepeated("--expected_output", expectedOutputs,
              "One per result, spelled like an input; a mismatch is an error");
  addRepeated("--device", program.drivers,
              "A shared library that drives the device of a back end");
  app.add_option("--threads", threads,
                 "Default: the cores that this process may use")
      ->check(CLI::Range(1, ThreadPool::kMaxThreads));
  app.add_option("--gpu", gpu,
                 "Default: 0, or under mpirun by the rank on its host")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--calls", calls,
                 "Make so many calls, each with its own --input and --output")
      ->check(CLI::Range(1, 1 << 16));
  app.add_flag("--verify", verify,
               "Check each rewrite, and the results, against the interpreter");
  app.add_flag("--emulate", emulate,
               "Run a GPU target's lowered kernels on the CPU");
  app.add_flag("--benchmark", benchmark,
               "Warm up, repeat, and end with one line of JSON");
  app.add_flag("--profile{-}", profile,
               "Print a table of kernels; --profile=FILE also writes a Chrome "
               "trace");

  addMeshFlags(app);
  app.add_flag("--layer-errors", program.measuresQuantization,
               "Only print the error that quantizing adds to each layer")
      ->group("OPTIONS")
      ->needs("--quantize")
      ->excludes("--pipeline", "--plan", "--output", "--expected_output",
                 "--verify", "--benchmark", "--profile");
  app.get_option("--calls")->excludes("--verify", "--train", "--layer-errors");
  app.get_option("--train")->excludes("--quantize");
  app.get_option("--pipeline")->excludes("--quantize");
}

void Flags::addMeshFlags(CLI::App &app) {
  app.option_defaults()->group("Under mpirun");
  app.add_flag(
         "--pipeline", pipeline,
         "Split the program over the ranks; --input and --output may then be "
         "given for several calls")
      ->excludes("--profile");
  app.add_option("--train", train,
                 "Run this training job, on one rank or many, and no program")
      ->excludes("program", "--pipeline", "--function", "--input", "--output",
                 "--expected_output", "--verify", "--benchmark", "--profile");
  app.get_option("program")->required(false);
  app.add_option("--cuts", cuts, "The ops that stages start at, like 12,40")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option(
         "--board", boards,
         "A board's driver, for this rank or as RANK:DRIVER for that one")
      ->allow_extra_args(false);
  app.add_option("--transport", transport, "How activations travel")
      ->check(CLI::IsMember({"messages", "direct"}));
  app.add_option("--timeout", timeout,
                 "The seconds that any one wait may take; 120 by default")
      ->check(CLI::Range(1e-3, 1e7));
  app.add_option(
         "--plan", planRanks,
         "Only print the stages that so many ranks would get; needs no MPI")
      ->check(CLI::Range(1, 1 << 16));
  app.add_flag("--list-ops", listOps, "With --plan, also number the ops")
      ->needs("--plan");
  app.final_callback([this] {
    if (train.empty() && program.path.empty())
      throw CLI::RequiredError("program");
    if (!pipeline && planRanks == 0 &&
        !(cuts.empty() && (boards.empty() || !train.empty())))
      throw CLI::RequiresError(cuts.empty() ? "--board" : "--cuts",
                               "--pipeline");
  });
}

int Flags::getThreads() const {
  return threads > 0 ? threads : getAvailableCores();
}

void Flags::protectFiles() {
  std::vector<NamedFile> read;
  auto add = [](std::vector<NamedFile> &files, const char *flag,
                const std::vector<std::string> &spellings) {
    for (const std::string &spelling : spellings)
      if (std::optional<std::string> path = findPath(spelling))
        files.push_back({flag, *path});
  };
  add(read, "--input", inputs);
  add(read, "--expected_output", expectedOutputs);
  for (const std::string &board : boards)
    read.push_back({"--board", BoardFlag(board).path});
  add(program.outputs, "--output", outputs);
  if (!profile.empty() && profile != "-")
    program.outputs.push_back({"--profile", profile});
  program.protectFiles(std::move(read));
}

BoardFlag::BoardFlag(const std::string &text) : path(text) {
  int number = 0;
  const char *end =
      std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  if (end != text.data() && *end == ':') {
    rank = number;
    path = end + 1;
  }
}

} // namespace rlxtool
