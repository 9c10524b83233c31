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
               "The names of the arguments that are weights too">,
    Option<"target", "target", "std::string", "",
           "The target that the later stages compile for, if not the default">
  ];
  let dependentDialects = ["::mlir::rlx::exec::ExecDialect",
                           "::mlir::rlx::RLXDialect"];
}

def RunStagesPass : Pass<"rlx-run-stages", "ModuleOp"> {
  let summary = "Compiles an entry point through one of the stages";
  let description = [{
    It runs the stages that the module has not been through yet, for the target
    that the module names. `--rlx-prepare`, `--rlx-fuse`, `--rlx-schedule`,
    `--rlx-hoist`, `--rlx-plan` and `--rlx-generate` are short for it.
  }];
  let options = [
    Option<"through", "through", "std::string", "\"generate\"", "The last stage to run">
  ];
}

def FinishStagePass : Pass<"rlx-finish-stage", "ModuleOp"> {
  let summary = "Checks what a stage has left, and records it in `rlx_exec.stage`";
  let options = [Option<"stage", "stage", "std::string", "", "The name of the stage">];
}

def FitQuantizedPass : Pass<"rlx-fit-quantized", "func::FuncOp"> {
  let summary = "Brings quantized products into the form that instructions on bytes want";
  let description = [{
    The input becomes unsigned or signed, and the summed axis a multiple of four. An op
    whose weights come from a `quantize` that pairs them along that axis gets
    `rlx_exec.pairs_fit`.
  }];
  let options = [
    Option<"isSigned", "signed", "bool", "false", "Whether the input is to be signed">
  ];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def SinkTransposesPass : Pass<"rlx-sink-transposes", "func::FuncOp"> {
  let summary = "Keeps the channels last from one convolution to the next";
  let description = [{
    Marks the convolutions and pools that are to be lowered with their channels
    last. It makes the transpose back explicit, and moves that past elementwise
    ops, reductions, slices, pads and concatenations, until it meets one that
    undoes it.
  }];
  let options = [
    Option<"minChannels", "min-channels", "int64_t", "8",
           "Fewer channels would leave most lanes idle">,
    Option<"maxTaps", "max-taps", "int64_t", "81",
           "The largest window of one channel, which is unrolled">
  ];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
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
    A kernel is a contraction or an attention with the elementwise op that follows
    it, or another op of `rlx_exec`, or ops that can run one row at a time, like
    the steps of a softmax. Rows that end in bytes may also write what they find on
    the way, such as a norm and its scale. Slices are not
    copied but become strided views in the kernels that read or write them.
    Literals become arguments, so that they stay out of the generated code.
  }];
  let options = [
    Option<"prologues", "prologues", "bool", "false",
           "Let a contraction also take the cheap elementwise op that makes its columns">
  ];
  let dependentDialects = ["::mlir::linalg::LinalgDialect",
                           "::mlir::rlx::exec::ExecDialect",
                           "::mlir::tensor::TensorDialect"];
}

def MergeKernelsPass : Pass<"rlx-merge-kernels", "ModuleOp"> {
  let summary = "Keeps one of each set of equal kernels, and none that is not launched";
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
    An output takes the buffer of its old contents if nothing reads those later,
    and otherwise a copy of them. A loop's carry that is not updated in place takes turns between two buffers
    if its shape is static and not tiny, and is copied back otherwise.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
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
           "Whether kernels can reach the host's stack">,
    Option<"overwrite", "overwrite", "bool", "false",
           "Whether a large result may take the memory of an input that dies">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::rlx::exec::ExecDialect"];
}

#endif // RLX_CODEGEN_COMMON_PASSES_TD
