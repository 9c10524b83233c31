#include "Tool.h"

#include "rlx/Runtime/Core/Error.h"
#include "rlx/Runtime/Core/Weights.h"

using namespace rlxrt;

int main(int argc, char **argv) {
  CLI::App app("Compiles MLIR to an artifact.", "rlx-compile");
  rlxtool::ProgramFlags flags;
  flags.addTo(app, "StableHLO or rlx IR, or - for the standard input");
  std::string outputPath;
  app.add_option("-o", outputPath,
                 "The artifact to write, or - for the standard output")
      ->required();
  app.add_option("--stop-after", flags.lastStage,
                 "Write the IR after this stage: import, prepare, fuse, "
                 "schedule, hoist, plan or generate");
  bool embeds = false;
  app.add_flag(
         "--embed-weights", embeds,
         "Put the weights into the artifact, which then needs no other file")
      ->excludes("--stop-after");

  return rlxtool::runTool(app, argc, argv, [&] {
    std::shared_ptr<FileContents> source = FileContents::read(flags.path);
    if (flags.isArtifact(*source))
      throw Error("'{}' is an artifact already", flags.path);
    flags.outputs = {{"-o", outputPath}};
    flags.protectFiles();
    Parameters parameters = flags.loadParameters();
    std::string artifact =
        rlxtool::compile(flags, source->getBytes(), parameters);
    if (flags.lastStage.empty()) {
      rlxtool::warn(checkLeftovers(
          parameters, Artifact::parse(asBytes(artifact)).info.arguments));
      artifact =
          (embeds ? embedWeights : tieWeights)(asBytes(artifact), parameters);
    }
    OutputFile output(outputPath);
    output.write(asBytes(artifact));
    output.commit();
  });
}
