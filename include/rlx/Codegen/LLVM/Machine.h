#ifndef RLX_CODEGEN_LLVM_MACHINE_H
#define RLX_CODEGEN_LLVM_MACHINE_H

// The last step of every back end: LLVM makes a shared object of the host
// program.

#include "rlx/Codegen/Backend.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::rlx {

/// What LLVM needs to know of a processor.
struct Machine {
  static Machine getHost();
  /// Any processor of this host's architecture. That will do for a host program
  /// that only launches the kernels of a device.
  static Machine getAnyHost();

  std::string triple;
  /// The processor that the code is scheduled for.
  std::string processor;
  /// All that the code may use beyond the architecture's baseline.
  std::vector<std::string> features;
  /// As an artifact names it.
  std::string architecture;
};

/// Compiles a module of the LLVM dialect, and links it as a shared object. It
/// gets what it calls of the functions in the bitcode `library`.
FailureOr<std::string> emitSharedObject(ModuleOp module, const Machine &target,
                                        StringRef library = {});
FailureOr<std::string> emitSharedObject(llvm::Module &program,
                                        const Machine &target, Location loc);

/// Likewise, as the host's part of an artifact.
FailureOr<ProgramCode> emitHostProgram(ModuleOp module, const Machine &target,
                                       StringRef library = {});

} // namespace mlir::rlx

#endif // RLX_CODEGEN_LLVM_MACHINE_H
