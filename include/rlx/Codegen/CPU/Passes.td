#ifndef RLX_CODEGEN_CPU_PASSES_TD
#define RLX_CODEGEN_CPU_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar cpuOption = Option<"cpu", "cpu", "std::string", "\"host\"",
                          "`host`, or a processor as LLVM names it">;

def PackWeightsPass : Pass<"rlx-cpu-pack-weights", "ModuleOp"> {
  let summary = "Lays out weights in the panels that the matmul generator reads";
  let description = [{
    Adds a kernel that packs each such weight, for `rlx-hoist-weights` to move to
    load time. Other operands are packed a block at a time, during the call.
  }];
  let options = [cpuOption];
  let dependentDialects = ["::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

def GenerateKernelsPass : Pass<"rlx-cpu-generate-kernels", "ModuleOp"> {
  let summary = "Turns each kernel into threaded loops over vectors";
  let description = [{
    A generated kernel takes the runtime's context, and then a pointer and the
    dynamic extents of each buffer. It returns how many operations it did and
    how many bytes it moved.
  }];
  let options = [cpuOption];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def ExpandMathPass : Pass<"rlx-cpu-expand-math", "func::FuncOp"> {
  let summary = "Expands math functions of `f32` into vector arithmetic";
  let description = [{
    `exp`, `expm1`, `log`, `log1p`, `tanh`, `erf` and `erfc` stay within 3 ULP
    for every input.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::vector::VectorDialect"];
}

def OutlineTasksPass : Pass<"rlx-cpu-outline-tasks", "ModuleOp"> {
  let summary = "Makes each `rlx_exec.parallel` a call of the thread pool";
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def LowerToLLVMPass : Pass<"rlx-cpu-lower-to-llvm", "ModuleOp"> {
  let summary = "Lowers the host program and the kernels to the LLVM dialect";
  let options = [
    Option<"hasDevice", "has-device", "bool", "false",
           "The buffers are on a GPU, and so the runtime copies and reads them">
  ];
  let dependentDialects = ["::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::ub::UBDialect",
                           "::mlir::vector::VectorDialect"];
}

#endif // RLX_CODEGEN_CPU_PASSES_TD
