#ifndef RLX_TOOLS_COMMON_TOOL_H
#define RLX_TOOLS_COMMON_TOOL_H

// What rlx-compile and rlx-run share.

#include "Library.h"

#include "rlx-c/Compiler.h"
#include "rlx/Runtime/ABI.h"
#include "rlx/Runtime/Core/FileKind.h"
#include "rlx/Runtime/Core/Loader.h"
#include "rlx/Runtime/Devices/Devices.h"

#include <CLI/CLI.hpp>

#include <functional>

namespace rlxtool {

struct ProgramFlags {
  void addTo(CLI::App &app, const std::string &programDescription);
  rlxrt::Parameters loadParameters() const;
  rlxrt::Kernels loadKernels() const;
  bool isArtifact(const rlxrt::FileContents &program) const;
  /// Throws if one of `outputs` is a file that these flags name, or one of
  /// `others`.
  void protectFiles(std::vector<rlxrt::NamedFile> others = {}) const;

  std::string path, target, function, lastStage, quantize;
  bool measuresQuantization = false;
  std::vector<std::string> parameterFiles, kernelLibraries, plugins, drivers,
      keepFloat;
  /// All that the run writes.
  std::vector<rlxrt::NamedFile> outputs;
};

// These load the compiler library, if it is not loaded yet.

/// The arguments that `parameters` has become weights.
Owned<RlxCompiler> makeCompiler(const ProgramFlags &flags,
                                const rlxrt::Parameters &parameters);
/// `ownKernel` names one that the tool itself will give the program.
std::string compile(const ProgramFlags &flags, rlxrt::Bytes source,
                    const rlxrt::Parameters &parameters, bool verify = false,
                    std::string_view ownKernel = {});
void interpret(const void *code, size_t size, RlxContext *context,
               const RlxBuffer *buffers);
/// The emulator adds to `report`, if there is one.
rlxrt::DeviceOpener getEmulator(rlxrt::AccessReport *report);

/// An empty message is none.
void warn(const std::string &message);

/// A failure that another rank prints.
struct ReportedElsewhere : std::exception {};

/// Parses the command line, runs `body` and reports its errors. Returns the
/// exit status: 1 for a refused input, 2 for a wrong call.
int runTool(CLI::App &app, int argc, char **argv,
            const std::function<void()> &body);

} // namespace rlxtool

#endif // RLX_TOOLS_COMMON_TOOL_H
