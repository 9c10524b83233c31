#ifndef RLX_COMPILER_COMPILER_H
#define RLX_COMPILER_COMPILER_H

#include "rlx/Runtime/ABI.h"
#include "rlx/Runtime/Core/Stage.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

#include <string>
#include <vector>

namespace mlir::rlx {

struct CompileOptions {
  /// `cpu`, `cpu:<processor>`, `cuda:<chip>`, `rocm:<chip>`, `interpreter`, a
  /// shipped target or a target file.
  std::string target = "cpu";
  /// Empty for `main`, or the only public function.
  std::string function;
  /// The names of the arguments that are bound at load.
  std::vector<std::string> weights;
  /// The names of the opaque custom ops that the runtime will have kernels for.
  std::vector<std::string> kernels;
  /// Compile for the interpreter, which also checks the target's rewrites.
  bool verify = false;
  /// Only on a terminal.
  bool showProgress = false;
};

/// Compiles MLIR text or bytecode to the bytes of an artifact, unless the cache
/// has them. An error holds all the diagnostics, formatted.
llvm::Expected<std::string> compile(llvm::MemoryBufferRef source,
                                    const CompileOptions &options);

/// Imports a program and splits it into the stages of a pipeline. Of `options`
/// only the function matters.
llvm::Expected<rlxrt::Plan> planStages(const rlxrt::PartitionRequest &request,
                                       const CompileOptions &options);

llvm::Expected<rlxrt::TrainingStep>
makeTrainingStep(const rlxrt::TrainingRequest &request);

/// Compiles an artifact's lowered GPU kernels to a shared object for the
/// emulator.
llvm::Expected<std::string> retargetKernels(llvm::StringRef lowered);

/// Loads an MLIR pass plugin, which may register custom ops and decompositions.
llvm::Error loadPlugin(llvm::StringRef path);

/// Runs the code of an artifact for the interpreter, as an `RlxEntryPoint`
/// would.
void interpret(llvm::StringRef code, RlxContext &runtime,
               const RlxBuffer *buffers);

} // namespace mlir::rlx

#endif // RLX_COMPILER_COMPILER_H
