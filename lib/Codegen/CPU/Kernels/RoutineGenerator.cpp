// A kernel that calls a function of ../Routines.

#include "../Routines/Interface.h"
#include "Generators.h"

#include "rlx/Codegen/Common/RuntimeCalls.h"

#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::rlx;

#define RLX_EMBED(name)                                                        \
  asm(".pushsection .rodata; .balign 16;" #name                                \
      "Start: .incbin \"" RLX_BITCODE_DIR "/" #name ".bc\";" #name             \
      "End: .popsection");                                                     \
  extern "C" [[gnu::visibility("hidden")]] const char name##Start[], name##End[]

// NOLINTBEGIN(readability-identifier-naming): these are named for the files.
RLX_EMBED(Routines16);
RLX_EMBED(Routines32);
RLX_EMBED(Routines64);
// NOLINTEND(readability-identifier-naming)

StringRef rlx::getRoutines(const CPUTarget &target) {
  auto between = [](const char *start, const char *end) {
    return StringRef(start, end - start);
  };
  return target.vectorBits == 512   ? between(Routines64Start, Routines64End)
         : target.vectorBits == 256 ? between(Routines32Start, Routines32End)
                                    : between(Routines16Start, Routines16End);
}

static int64_t findFreeSlot(ModuleOp module) {
  uint64_t slot = 0;
  for (func::FuncOp function : getHostFunctions(module))
    function.walk([&](exec::TemporaryOp op) {
      slot = std::max(slot, op.getIndex() + 1);
    });
  return static_cast<int64_t>(slot);
}

static void generateRoutine(CPUBuilder &b, exec::RoutineOp op) {
  auto module = op->getParentOfType<ModuleOp>();
  auto toWord = [&](Index index) -> Value {
    return arith::IndexCastOp::create(b, b.getI64Type(), index.materialize(b));
  };
  Value slot = toWord(findFreeSlot(module));
  RuntimeBuilder runtime(b, slot.getDefiningOp());
  SmallVector<Value> operands;
  for (Value tensor : op.getOperands()) {
    const View &view = b.getView(tensor);
    operands.push_back(view.base);
    llvm::append_range(operands, llvm::map_range(view.sizes, toWord));
  }
  SmallVector<Value> call{slot.getParentBlock()->getArgument(0),
                          runtime.spill(operands), slot};
  llvm::append_range(call, llvm::map_range(op.getOptions(), toWord));
  call.resize(sizeof(RlxRoutineCall) / sizeof(int64_t), toWord(0));

  std::string name =
      RLX_ROUTINE_PREFIX + op.getName().str() +
      (getElementTypeOrSelf(op.getOperand(0)).isF64() ? "_f64" : "_f32");
  OpBuilder inModule(module);
  // Only a kernel of that name could be in the way, and none is so named.
  LLVM::LLVMFuncOp callee =
      LLVM::lookupOrCreateFn(inModule, module, name, runtime.getPointerType(),
                             b.getType<LLVM::LLVMVoidType>())
          .value();
  LLVM::CallOp::create(b, callee, runtime.spill(call));
}

void rlx::addRoutineKernel(CPUKernels &kinds) { kinds.addOp(generateRoutine); }
