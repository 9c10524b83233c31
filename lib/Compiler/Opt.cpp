#include "rlx/Compiler/Opt.h"

#include "rlx/Compiler/Registration.h"
#include "rlx/Support/Output.h"
#include "rlx/Support/Source.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"

#include <csignal>

using namespace mlir;

int rlx::runOpt(int argc, char **argv) {
  DialectRegistry registry;
  rlx::registerDialects(registry);
  rlx::registerPasses();
  auto [inputPath, outputPath] =
      registerAndParseCLIOptions(argc, argv, "RLX's pass driver\n", registry);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(
        MlirOptMain(argc, argv, inputPath, outputPath, registry));

  llvm::InitLLVM init(argc, argv);
  // A limit on the size of files is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  auto report = [](llvm::Error error) {
    bool isError = !!error;
    llvm::logAllUnhandledErrors(std::move(error), llvm::errs());
    return isError;
  };
  std::string error, output;
  std::unique_ptr<llvm::MemoryBuffer> input = openInputFile(inputPath, &error);
  if (report(input ? rlx::checkSource(*input) : llvm::createStringError(error)))
    return EXIT_FAILURE;
  rlx::protectInput("the input", inputPath);
  if (report(rlx::checkOutput(outputPath)))
    return EXIT_FAILURE;
  SmallVector<StringRef> parts{input->getBuffer()};
  if (StringRef marker = config.inputSplitMarker(); !marker.empty())
    parts.pop_back_val().split(parts, marker);
  for (StringRef part : parts)
    if (report(rlx::findParserCrash({part, inputPath}, registry)))
      return EXIT_FAILURE;
  llvm::raw_string_ostream stream(output);
  uint64_t numPrinted = llvm::errs().tell();
  bool hasFailed = failed(
      MlirOptMain(stream, rlx::normalizeSource(*input), registry, config));
  if (hasFailed && llvm::errs().tell() == numPrinted)
    llvm::errs() << inputPath << ": " << rlx::kSilentFailure << '\n';
  // The parts of a split input that have passed are printed regardless.
  if (!hasFailed || outputPath == "-") {
    llvm::outs().flush();
    hasFailed |= report(rlx::writeFile(outputPath, output));
  }
  return hasFailed ? EXIT_FAILURE : EXIT_SUCCESS;
}
