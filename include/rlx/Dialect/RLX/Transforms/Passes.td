#ifndef RLX_DIALECT_RLX_TRANSFORMS_PASSES_TD
#define RLX_DIALECT_RLX_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def CheckLimitsPass : Pass<"rlx-check-limits", "ModuleOp"> {
  let summary = "Refuses a program that is past the [limits](../limits.md)";
  let description = [{
    Checks the rank of each tensor, and for each function how deeply its regions
    and calls nest and how many ops it has once those are inlined. It starts
    `--rlx-import`, and takes any dialect.
  }];
}

def InlineCallsPass : Pass<"rlx-inline-calls", "ModuleOp"> {
  let summary = "Inlines the plain calls, in linear time";
  let description = [{
    MLIR's inliner moves the rest of the block for each call, which for a deep
    model takes longer than all else. This inlines each call of a function that
    has one block and is not recursive. `--inline` then has little left to do.
  }];
}

def RemoveDetachPass : Pass<"rlx-remove-detach", "ModuleOp"> {
  let summary = "Drops what only a gradient would need";
  let description = [{
    Replaces each `rlx.detach` by its input, and erases what only its surrogate
    used. A program that is not differentiated goes through this before it is
    raised, so that a `detach` inside a formula does not hide that formula.
  }];
}

def NameArgumentsPass : Pass<"rlx-name-arguments", "ModuleOp"> {
  let summary = "Keeps the names of arguments in printed IR";
  let description = [{
    JAX names an argument by its location, and locations are not printed. This
    copies each such name of a public function into `rlx.name`, so that weights
    still bind by name.
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def RaisePass : Pass<"rlx-raise", "ModuleOp"> {
  let summary = "Recognises composite ops that a front end spelled out";
  let description = [{
    Finds these, so that a target with them gets them whole:

    - In `f32` and `f64`, `sigmoid`, `silu`, `gelu` and `gelu_approx`, and `rope` by
      halves, by even and odd channels, or by "rotate half".
    - Means, and along the last axis `softmax`, `layer_norm` and `rms_norm`, also in
      Flax's forms. In half precision the op takes in the casts around it, and then
      rounds once where the program may have rounded at each step.
    - A contraction of two widened operands, as one with an accumulator.
    - In `f32`, a matmul or a convolution of two tensors that are made from codes of 8 bits,
      by `dequantize` or its formula, as `quantized_matmul` or `quantized_conv`.
    - `attention`, with its axes in any order, grouped heads, a scale, a soft cap, and a mask
      or a bias. It gets a `fill`, and so means just what the program did. A
      mask of iotas on static extents becomes `causal` or `sliding_window`.
    - An attention to two caches that `update_slice` has written from one position on, with
      such a mask from that position, as two `kv_append` and an attention to their prefixes.

    Expects canonical IR after CSE. A module that has been legalized is left
    alone.
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def QuantizePass : Pass<"rlx-quantize", "ModuleOp"> {
  let summary = "Computes the layers that have weights in integers";
  let description = [{
    Each matmul or convolution of a weight becomes a `quantized_matmul` or a
    `quantized_conv`, with a `quantize` for each operand. See
    [quantization](../quantization.md).

    With `measure`, the function instead returns each layer's relative error as a vector
    of `f32`, and the layers' names as bytes, each followed by a zero.
  }];
  let options = [
    Option<"mode", "mode", "std::string", "\"int8\"", "The weights' codes: `int8`, `int8-blocks` or `int4`">,
    ListOption<"weights", "weights", "std::string", "The arguments that are weights">,
    ListOption<"keep", "keep", "std::string", "The layers that stay as they are">,
    Option<"measure", "measure", "bool", "false", "Return the errors">,
    Option<"pairs", "pairs", "bool", "false", "Keep the sums of neighbouring weights small">
  ];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def AutodiffPass : Pass<"rlx-autodiff", "ModuleOp"> {
  let summary = "Makes a function with a scalar result return its gradients too";
  let description = [{
    The results are the loss, and then the gradient of each of `wrt`. An op that has
    no rule of its own is differentiated through its decomposition. Fails naming
    an op that the loss depends on and that has no gradient. See
    [training](../training.md).
  }];
  let options = [
    ListOption<"wrt", "wrt", "std::string",
               "Positions of arguments, or names of arguments and of `rlx.param` "
               "ops; by default all arguments of floats">,
    Option<"function", "function", "std::string", "",
           "By default `main`, or the only public one">
  ];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def BuildTrainingStepPass : Pass<"rlx-build-training-step", "ModuleOp"> {
  let summary = "Wraps a function that returns gradients in a step of an optimizer";
  let description = [{
    The new function takes the data, the parameters, the optimizer's tensors, three
    `f64` and the frozen weights. The three are the learning rate and AdamW's two
    corrections of bias. It returns the loss as an `f64`, and the next parameters
    and tensors, whose arguments are donated. On several ranks the loss and the
    gradients are the means over those.

    Each argument's position must be in one of `data`, `parameters`, `frozen` and
    `ones`.
  }];
  let options = [
    Option<"function", "function", "std::string", "",
           "By default `main`, or the only public one">,
    ListOption<"data", "data", "unsigned", "The arguments that a batch fills">,
    ListOption<"parameters", "parameters", "unsigned", "The arguments that are trained">,
    ListOption<"frozen", "frozen", "unsigned", "The weights that are not trained">,
    ListOption<"ones", "ones", "unsigned", "The arguments that are all 1">,
    Option<"loss", "loss", "unsigned", "0", "The result that is the loss">,
    Option<"firstGradient", "first-gradient", "unsigned", "1",
           "The result that the gradients of the parameters start at">,
    Option<"ranks", "ranks", "int64_t", "1", "How many ranks train together">,
    Option<"isAdamW", "adamw", "bool", "false", "AdamW, in place of SGD">,
    Option<"momentum", "momentum", "double", "0", "For SGD">,
    Option<"beta1", "beta1", "double", "0.9", "For AdamW">,
    Option<"beta2", "beta2", "double", "0.999", "For AdamW">,
    Option<"epsilon", "epsilon", "double", "1e-8", "For AdamW">,
    Option<"weightDecay", "weight-decay", "double", "0", "For both">
  ];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def PartitionPass : Pass<"rlx-partition", "ModuleOp"> {
  let summary = "Splits each public function into stages for a pipeline";
  let description = [{
    The function becomes one call for each stage, and computes what it did. The
    ops stay in their order. What depends only on weights is copied into each
    stage that needs it, and so is not numbered among the ops.

    By default the slowest stage's estimated cost is within 5% of the least that
    it can be, and within that the fewest bytes cross. That may take fewer stages
    than there are workers. A call of a function that has a `stage_id`, and has
    been kept by `no_inline`, is a stage of its own and takes no worker.
  }];
  let options = [
    Option<"workers", "workers", "int64_t", "2",
           "How many ranks can compile a stage">,
    ListOption<"cuts", "cuts", "int64_t",
               "The op that each stage but the first starts at">,
    ListOption<"stageOfOp", "stage-of-op", "int64_t",
               "The stage of each op, which must never decrease">,
    ListOption<"weights", "weights", "std::string",
               "The names of the arguments that are weights">
  ];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def ResolveExtentsPass : Pass<"rlx-resolve-extents", "func::FuncOp"> {
  let summary = "Computes dynamic extents from the arguments, and checks them";
  let description = [{
    Each constraint on dynamic extents that a verifier cannot decide becomes an
    `rlx.assert`, and each `rlx.dim` of an op's result becomes arithmetic on the
    extents of the arguments. After this pass ops may be rewritten on the
    assumption that their constraints hold.
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def StretchExtentsPass : Pass<"rlx-stretch-extents", "func::FuncOp"> {
  let summary = "Lets a dynamic extent that happens to be 1 broadcast";
  let description = [{
    This is NumPy's rule, for `binary`, `compare`, `where`, `expand` and the
    leading axes of `matmul`. It takes a gather, so the function gets a second
    version of its body, which runs only if a dynamic extent of an argument is 1.
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

#endif // RLX_DIALECT_RLX_TRANSFORMS_PASSES_TD
