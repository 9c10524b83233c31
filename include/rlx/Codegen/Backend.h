#ifndef RLX_CODEGEN_BACKEND_H
#define RLX_CODEGEN_BACKEND_H

// What a back end is, and the registry of them. The compiler knows a back end
// only through these classes. docs/backends.md is the guide to writing one.

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::rlx {

/// The target when none is asked for. It also runs what a target file leaves.
constexpr StringLiteral kDefaultTarget = "cpu";
/// The target that can check rewrites while it runs a program.
constexpr StringLiteral kReferenceTarget = "interpreter";

/// What a back end puts into an artifact.
struct ProgramCode {
  /// A shared object with the entry points of `ABI.h`, and what the host must
  /// be to load it.
  std::string host, architecture;
  std::vector<std::string> features;

  // The rest is for a back end with a device.

  /// What the device's driver is given.
  std::string device, chip;
  /// The same kernels for the emulator, if it can run them.
  std::string emulated;
  int64_t warpSize = 0;
};

/// One processor or chip of a back end. Each `build` method adds the back end's
/// own passes to one of the stages in `Common/Stages.h`.
class BackendTarget {
public:
  virtual ~BackendTarget() = default;

  /// All that its code depends on besides the program and the target's name.
  /// This is part of the key in the cache.
  virtual std::string describe() const { return ""; }

  /// The target file whose ops it keeps, or nothing if it keeps every op.
  virtual StringRef getOpSet() const { return kDefaultTarget; }
  /// If not, it skips the stages, and `emit` gets the rlx ops.
  virtual bool generatesCode() const { return true; }
  /// Whether its generator of contractions can apply a `Prologue`.
  virtual bool takesPrologues() const { return false; }
  /// Whether a large output had better be in the memory of an input, and its
  /// contractions write nothing there but finished elements.
  virtual bool overwritesInputs() const { return false; }
  /// Whether it multiplies bytes faster if the weights have a `paired_axis`.
  virtual bool prefersPairedWeights() const { return false; }

  /// Lowers the rlx ops to linalg and to the kinds of kernel that it has.
  virtual void buildPrepare(OpPassManager &pm) const {}
  /// Gives each kernel its `rlx_exec.schedule`.
  virtual void buildSchedule(OpPassManager &pm) const {}
  /// Adds kernels that lay out weights as the schedules want them.
  virtual void buildPacking(OpPassManager &pm) const {}
  /// Generates the kernels, and lowers the host program to the LLVM dialect.
  virtual void buildGenerate(OpPassManager &pm) const {}

  /// For the reference target: has each run of `module` check the rewrites for
  /// the target file `opSet`. `kernels` are the names of those that the runtime
  /// will have.
  virtual LogicalResult verifyWhenRun(ModuleOp module, StringRef opSet,
                                      ArrayRef<std::string> kernels) const {
    return success();
  }

  /// Makes machine code of what the last stage has left.
  virtual FailureOr<ProgramCode> emit(ModuleOp module) const = 0;
};

/// A family of targets. Any thread may call its methods.
class Backend {
public:
  virtual ~Backend() = default;

  /// Whether the name of a target is meant for it, be that name valid or not.
  virtual bool owns(StringRef name) const = 0;
  /// The targets that a name stands for, if an artifact is to hold the code of
  /// several. The runtime takes the best that its host can run.
  virtual SmallVector<std::string> splitTargets(StringRef name) const {
    return {name.str()};
  }
  /// Reports a name that is not valid at `loc`, and is then null.
  virtual std::unique_ptr<BackendTarget> createTarget(StringRef name,
                                                      Location loc) const = 0;

  /// The name of the driver that the runtime needs for its programs, whose
  /// buffers are then all on that device. It is empty if they are on the host.
  virtual StringRef getDevice() const { return ""; }

  /// Adds the dialects that its passes build, with the interfaces they need.
  virtual void addDialects(DialectRegistry &registry) const {}
  /// Makes its passes options of `rlx-opt`.
  virtual void registerPasses() const {}
};

/// Adds a back end, which wins over the earlier ones. This is for a plugin to
/// call as it is loaded; it is not thread-safe.
void registerBackend(std::unique_ptr<Backend> backend);
ArrayRef<std::unique_ptr<Backend>> getBackends();
/// The back end that owns the target `name`; null for a target file.
const Backend *findBackend(StringRef name);

/// What the name of a target stands for.
struct ChosenTarget {
  /// Reports a name that is not valid at `loc`.
  static FailureOr<ChosenTarget> get(StringRef name, Location loc);

  std::unique_ptr<BackendTarget> code;
  /// The target file to legalize for; empty if there is no need.
  std::string opSet;
  /// As `Backend::getDevice`.
  StringRef device;
};

} // namespace mlir::rlx

#endif // RLX_CODEGEN_BACKEND_H
