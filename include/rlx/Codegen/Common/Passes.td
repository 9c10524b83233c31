#ifndef RLX_CODEGEN_COMMON_PASSES_TD
#define RLX_CODEGEN_COMMON_PASSES_TD

include "mlir/Pass/PassBase.td"

def SelectFunctionPass : Pass<"rlx-select-function", "ModuleOp"> {
  let summary = "Makes one function the only public one";
  let options = [
    Option<"function", "function", "std::string", "",
           "Default: `main`, or the only public function">
  ];
}

def CreateEntryPointPass : Pass<"rlx-create-entry-point", "ModuleOp"> {
  let summary = "Turns the module's one function into the program's entry point";
  let description = [{
    Records the function's name and signature, names each argument, and turns
    each `rlx.param` into a further argument that is a weight. Numbers the
    opaque custom ops, for the artifact to list.
  }];
  let options = [
    ListOption<"weights", "weights", "std::string",
               "The names of the arguments that are weights too">
  ];
  let dependentDialects = ["::mlir::rlx::exec::ExecDialect",
                           "::mlir::rlx::RLXDialect"];
}

def FuseElementwisePass : Pass<"rlx-fuse-elementwise", "func::FuncOp"> {
  let summary = "Computes elementwise ops inside the loops of their users";
  let description = [{
    A producer is fused unless that would repeat costly work. A contraction
    takes in only transposes, broadcasts and widening casts, which its generator
    does for free. Reshapes between two ops are moved out of the way.
  }];
  let dependentDialects = ["::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

def FormKernelsPass : Pass<"rlx-form-kernels", "ModuleOp"> {
  let summary = "Outlines the computation into kernels";
  let description = [{
    A kernel is a contraction with the elementwise op that follows it, or ops
    that can run one row at a time, like the steps of a softmax. Slices are not
    copied but become strided views in the kernels that read or write them.
    Literals become arguments, so that they stay out of the generated code.
  }];
  let dependentDialects = ["::mlir::linalg::LinalgDialect",
                           "::mlir::rlx::exec::ExecDialect",
                           "::mlir::tensor::TensorDialect"];
}

def MergeKernelsPass : Pass<"rlx-merge-kernels", "ModuleOp"> {
  let summary = "Keeps one of each set of equal kernels";
}

def HoistWeightsPass : Pass<"rlx-hoist-weights", "ModuleOp"> {
  let summary = "Moves what depends only on weights to load time";
  let description = [{
    Those launches move to `rlx_init`, whose results become further arguments of
    `rlx_main`.
  }];
}

def BufferizePass : Pass<"rlx-bufferize", "ModuleOp"> {
  let summary = "Gives the host program's tensors buffers, in place where it can";
  let description = [{
    A loop's carry that is not updated in place takes turns between two buffers
    if its shape is static and not tiny, and is copied back otherwise.
  }];
  let dependentDialects = ["::mlir::bufferization::BufferizationDialect",
                           "::mlir::rlx::exec::ExecDialect",
                           "::mlir::memref::MemRefDialect"];
}

def PlanMemoryPass : Pass<"rlx-plan-memory", "ModuleOp"> {
  let summary = "Places the host program's buffers";
  let description = [{
    Static temporaries share one arena, and dynamic ones a few slots, by when
    they are live. The smallest that loops use are on the stack. A result is
    computed straight into its own memory, or left in a donated argument. One
    that an argument is donated to is computed there, if nothing needs the old
    elements any more.
  }];
  let options = [
    Option<"useStack", "use-stack", "bool", "true",
           "Whether kernels can reach the host's stack">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::rlx::exec::ExecDialect"];
}

#endif // RLX_CODEGEN_COMMON_PASSES_TD
