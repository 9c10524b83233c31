#ifndef RLX_RUNTIME_CORE_LOADER_H
#define RLX_RUNTIME_CORE_LOADER_H

#include "rlx/Runtime/Core/Program.h"

namespace rlxrt {

/// An artifact that is loaded with what it would prepare from its weights.
struct PreparedArtifact {
  std::string bytes;
  /// Those that calls read, and then those that were prepared.
  std::vector<std::string> names;
  std::vector<SharedTensor> weights;
};

/// All that a program is loaded with. The tools and the C API both load by
/// this.
struct Loader {
  std::unique_ptr<Program>
  loadProgram(const std::shared_ptr<FileContents> &file,
              ThreadPool &pool) const;
  /// Loads `artifact`, which must be for this host's processor. The result is
  /// tied to its weights, and to the first values among the parameters.
  PreparedArtifact prepare(Bytes artifact, ThreadPool &pool) const;

  Parameters parameters;
  /// A file that was found beside the artifact, and not asked for.
  std::string ownWeightsFile;
  /// Of the programs with which it may share packed weights.
  std::vector<std::weak_ptr<const Prepared>> siblings;
  Kernels kernels;
  Program::Interpreter interpreter;
  DeviceOpener openDevice;
  std::optional<int> gpu;
  /// Is told of what is suspect but allowed. It may throw, or be null.
  std::function<void(const std::string &)> warn;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_LOADER_H
