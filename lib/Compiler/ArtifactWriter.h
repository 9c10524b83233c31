#ifndef RLX_LIB_COMPILER_ARTIFACTWRITER_H
#define RLX_LIB_COMPILER_ARTIFACTWRITER_H

#include "rlx/Codegen/CPU/CPUTarget.h"
#include "rlx/Codegen/GPU/GPUTarget.h"
#include "rlx/Runtime/Core/Artifact.h"

#include <deque>

namespace mlir::rlx {

/// Collects what an artifact says of a program, as the stages make it known.
class ArtifactWriter {
public:
  /// The artifact is for the interpreter, unless `readNativeData` is called.
  explicit ArtifactWriter(StringRef targetName);

  /// From the module after `rlx-create-entry-point`.
  void readSignature(ModuleOp module);
  /// From the module after `rlx-fuse`.
  void readNativeData(ModuleOp module, const CPUTarget &target);
  /// From the module after `rlx-plan`.
  void readMemoryPlan(ModuleOp module);

  /// From the module after `rlx-gpu-plan`.
  void readHostCopies(ModuleOp module);
  void setKernels(const GPUTarget &target, std::string code,
                  std::string lowered);

  /// The module's context must still be alive; it holds the constants.
  std::string write(StringRef code);

private:
  rlxrt::Bytes getBytes(DenseElementsAttr constant);

  rlxrt::Artifact artifact;
  /// The kernels, and the constants that MLIR does not store element by
  /// element.
  std::deque<std::string> unpacked;
};

} // namespace mlir::rlx

#endif // RLX_LIB_COMPILER_ARTIFACTWRITER_H
