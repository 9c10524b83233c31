#ifndef RLX_CODEGEN_CPU_PASSES_TD
#define RLX_CODEGEN_CPU_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar cpuOption = Option<"cpu", "cpu", "std::string", "\"host\"",
                          "A processor, as it follows `cpu:` in a target">;

def ChooseConvolutionsPass : Pass<"rlx-cpu-choose-convolutions", "func::FuncOp"> {
  let summary = "Marks how each convolution with its channels last is computed";
  let description = [{
    One whose weights are known at load may get `rlx_exec.winograd_tile`. Any other
    gets `rlx_exec.keeps_weights` if it would not pay to copy them in each call.
  }];
}

def LowerToLinalgPass : Pass<"rlx-cpu-lower-to-linalg", "func::FuncOp"> {
  let summary = "`convert-rlx-to-linalg`, with Winograd's method where it is marked";
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::rlx::exec::ExecDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ScheduleKernelsPass : Pass<"rlx-cpu-schedule-kernels", "ModuleOp"> {
  let summary = "Gives each kernel a [schedule](../schedules.md), or checks the one that it has";
  let options = [cpuOption];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def PackWeightsPass : Pass<"rlx-cpu-pack-weights", "ModuleOp"> {
  let summary = "Lays out weights in the panels that the matmul generator reads";
  let description = [{
    For each schedule with `packs_at_load` it adds a kernel that packs the weight,
    for `rlx-hoist-weights` to move to load time. Other operands are packed a block
    at a time, during the call.
  }];
  let options = [cpuOption];
  let dependentDialects = ["::mlir::linalg::LinalgDialect",
                           "::mlir::LLVM::LLVMDialect",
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

def OutlineTasksPass : Pass<"rlx-cpu-outline-tasks", "ModuleOp"> {
  let summary = "Makes each `rlx_exec.parallel` a call of the thread pool";
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

#endif // RLX_CODEGEN_CPU_PASSES_TD
