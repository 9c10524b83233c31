#include "Source.h"

#include "rlx/Compiler/Registration.h"
#include "rlx/Support/Source.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace mlir::rlx;

Source::Source(llvm::MemoryBufferRef bytes)
    : bytes(bytes), diagnostics(&context, sources) {
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  sources.AddNewSourceBuffer(normalizeSource(bytes), SMLoc());
}

LogicalResult Source::checkFormat() {
  Location loc = UnknownLoc::get(&context);
  StringRef text = bytes.getBuffer();
  if (isBytecode(bytes)) {
    if (!text.take_front(64).contains("StableHLO"))
      return success();
    return emitError(loc) << "this is portable StableHLO bytecode (VHLO); "
                             "convert it to text with "
                             "jaxlib.mlir.dialects.stablehlo.deserialize_"
                             "portable_artifact_str";
  }
  if (text.contains('\0'))
    return emitError(loc) << "this is neither an RLX artifact, nor MLIR text "
                             "in UTF-8, nor MLIR bytecode";
  return success();
}

OwningOpRef<ModuleOp> Source::parse() {
  return parseSourceFile<ModuleOp>(sources, &context);
}

LogicalResult rlx::runPasses(ModuleOp module,
                             function_ref<void(PassManager &)> build) {
  PassManager pm(module.getContext());
  build(pm);
  return pm.run(module);
}

FailureOr<std::string> rlx::writeBytecode(ModuleOp module) {
  std::string bytecode;
  llvm::raw_string_ostream stream(bytecode);
  if (failed(writeBytecodeToFile(module, stream)))
    return failure();
  return bytecode;
}
