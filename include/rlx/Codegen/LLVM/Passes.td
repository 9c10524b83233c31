#ifndef RLX_CODEGEN_LLVM_PASSES_TD
#define RLX_CODEGEN_LLVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def ExpandMathPass : Pass<"rlx-expand-math", "func::FuncOp"> {
  let summary = "Expands math functions into vector arithmetic";
  let description = [{
    Those that [Numerics](../numerics.md#math-functions) lists stay within 3 ULP.
  }];
  let options = [
    Option<"hasLibrary", "has-library", "bool", "false",
           "The target's own functions are fast in each lane, so only those that networks use are expanded">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def LowerToLLVMPass : Pass<"rlx-lower-to-llvm", "ModuleOp"> {
  let summary = "Lowers the host program and the kernels to the LLVM dialect";
  let options = [
    Option<"hasDevice", "has-device", "bool", "false",
           "The buffers are on a device, and so the runtime copies and reads them">
  ];
  let dependentDialects = ["::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::ub::UBDialect",
                           "::mlir::vector::VectorDialect"];
}

#endif // RLX_CODEGEN_LLVM_PASSES_TD
