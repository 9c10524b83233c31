#include "rlx/Codegen/LLVM/Machine.h"

#include "rlx/Runtime/Core/HostCpu.h"

#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace mlir::rlx;

Machine Machine::getAnyHost() {
  return {.triple = llvm::sys::getProcessTriple(),
          .processor = llvm::sys::getHostCPUName().str(),
          .architecture = std::string(rlxrt::getHostArchitecture())};
}

Machine Machine::getHost() {
  Machine machine = getAnyHost();
  machine.features = rlxrt::getHostFeatures();
  return machine;
}

FailureOr<ProgramCode> rlx::emitHostProgram(ModuleOp module,
                                            const Machine &target,
                                            StringRef library) {
  FailureOr<std::string> object = emitSharedObject(module, target, library);
  if (failed(object))
    return failure();
  return ProgramCode{std::move(*object), target.architecture, target.features};
}
