#ifndef RLX_RUNTIME_CORE_ARTIFACT_H
#define RLX_RUNTIME_CORE_ARTIFACT_H

// The `.rlx` file. docs/formats.md describes the format.

#include "rlx/Runtime/Core/TensorType.h"

#include <map>

namespace rlxrt {

/// The latest. An artifact has the earliest version that can hold it.
constexpr uint32_t kArtifactVersion = 4;

/// The architecture of an artifact whose code is rlx IR, for the interpreter.
constexpr std::string_view kInterpreterArchitecture = "interpreter";

struct Argument {
  /// The name that a parameter file binds it by; `arg3` if it was given none.
  std::string name;
  /// `arg3` too, unless that is another argument's name. It may be empty.
  std::string alias;
  TensorType type;
  /// A weight is bound when the program is loaded, anything else at each call.
  bool isWeight = false;
  /// A call may overwrite it, and leave a result in it.
  bool isDonated = false;
};

/// An argument whose value in the next call is one of the results.
struct StateInfo {
  size_t argument = 0, result = 0;
  /// It starts as zeros, unless the parameters have a first value for it.
  bool isZero = false;
};

/// An opaque custom op.
struct KernelCall {
  std::string name;
  /// A JSON object.
  std::string attributes;
  /// Of its operands, and then of its results.
  std::vector<TensorType> types;
  size_t numOperands = 0;
};

/// The device that a program's kernels are for.
struct DeviceInfo {
  /// Its driver, such as `cuda`; empty if the program runs on the host alone.
  std::string platform;
  std::string chip;
  int64_t warpSize = 0;
  /// The source locations at which a call waits for the GPU, to copy to the
  /// host.
  std::vector<std::string> hostCopies;
};

/// Everything about a compiled program but its code and constants.
struct ProgramInfo {
  /// The entry of `resultHomes`, even if that is empty.
  int64_t getHome(size_t result) const {
    return result < resultHomes.size() ? resultHomes[result] : -1;
  }

  std::string function;
  /// As the user spelled it.
  std::string target;
  std::string architecture;
  std::vector<std::string> hostFeatures;
  DeviceInfo device;

  /// The function's arguments, and then its `rlx.param` ops.
  std::vector<Argument> arguments;

  std::vector<TensorType> results;
  /// For each result, the donated argument that it is left in, or -1. It may be
  /// empty if there are none.
  std::vector<int64_t> resultHomes;
  std::vector<KernelCall> kernelCalls;

  /// The sizes in bytes of the results of `rlx_init`.
  std::vector<int64_t> preparedSizes;
  int64_t initArenaSize = 0;
  int64_t mainArenaSize = 0;

  // An artifact may lack these.

  /// The positions of the weights, and after the arguments of the constants,
  /// that no call reads.
  std::vector<int64_t> loadOnlyBuffers;
  /// Of the weights that it was written with; see Weights.h.
  std::string weightsDigest;
  /// For profiles: that of each kernel that has one, by its name.
  std::map<std::string, std::string> schedules;
  std::vector<StateInfo> states;
  /// If this is not empty, the results of `rlx_init` are stored with the
  /// weights, each under this and its number. They replace what no call reads.
  std::string preparedPrefix;
};

/// A program for one target. The bytes are borrowed.
struct Artifact {
  /// The one that `ArtifactFile::choose` gives.
  static Artifact parse(Bytes file);
  std::string serialize() const;

  ProgramInfo info;
  /// An ELF shared object, or for the interpreter MLIR bytecode.
  Bytes code;
  /// For a device: what its driver loads, and the same kernels for the
  /// emulator.
  Bytes deviceCode, loweredKernels;
  std::vector<Bytes> constants;
};

/// All that is in a file: one function, for one processor or several, and
/// perhaps its weights. The bytes are borrowed.
struct ArtifactFile {
  /// Throws unless `file` is a whole, undamaged artifact that this build reads.
  static ArtifactFile parse(Bytes file);
  std::string serialize() const;

  /// Of those that this host can run, the one that uses the most of its
  /// features. If it can run none, the one that it is nearest to.
  const Artifact &choose() const;

  /// There is at least one.
  std::vector<Artifact> programs;
  std::map<std::string, TensorView> weights;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_ARTIFACT_H
