// A target file is either read, or refused with a diagnostic.

#include "rlx/Conversion/Legalize/Target.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  // One that is never destroyed keeps no more than a location for each column.
  static MLIRContext context(MLIRContext::Threading::DISABLED);
  StringRef text(data, size);
  // With a path, `extends` would open files of the machine.
  if (text.contains("extends") && text.find_first_of("/\\") != StringRef::npos)
    return -1;
  bool hasError = false;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    hasError = !diagnostic.str().empty();
  });
  auto file = llvm::MemoryBuffer::getMemBufferCopy(text, "absent/target.yaml");
  if (failed(rlx::TargetDescription::parse(*file, &context)) != hasError)
    std::abort();
  return 0;
}
