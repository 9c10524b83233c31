#ifndef RLX_CONVERSION_PASSES_TD
#define RLX_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ExpandStableHLOCallsPass : Pass<"rlx-expand-stablehlo-calls", "ModuleOp"> {
  let summary = "Makes plain calls of StableHLO's other uses of functions";
  let description = [{
    These are composites, and the custom calls that take a function. It runs
    before the inliner.
  }];
  let dependentDialects = ["::mlir::func::FuncDialect",
                           "::mlir::rlx::chlo::CHLODialect"];
}

def RestoreJAXGradientsPass
    : Pass<"rlx-restore-jax-gradients", "::mlir::func::FuncOp"> {
  let summary = "Gives StableHLO ops the slopes that JAX gives them";
  let description = [{
    StableHLO has no trace of JAX's conventions at a kink, nor of the custom
    derivatives of its library. This pass finds the places where they matter, and
    adds an `rlx.detach` whose surrogate has JAX's slope. No value changes.

    - `abs` has slope 1 at 0, `maximum` shares a tie even with 0, and `clamp`
      has slope 0 at a bound.
    - The functions called `relu` and `relu6` have slope 0 at their kinks.
    - The kinks inside `logaddexp`, `log_ndtr`, `xlogy`, `xlog1py` and `i0e`,
      and so inside `softplus` and `log_sigmoid`, do not show.
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def ConvertStableHLOToRLXPass : Pass<"convert-stablehlo-to-rlx", "ModuleOp"> {
  let summary = "Imports StableHLO and CHLO";
  let description = [{
    Fails naming every op that is not supported. Calls should be inlined first,
    so that computed shapes can be traced to the arguments.

    A tuple becomes its tensors, a complex tensor its two parts, and a tensor of
    numbers shorter than `f16` or `i8` its codes. In a signature `rlx.holds` then
    has the element type that the user sees.
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def InlineResourcesPass : Pass<"rlx-inline-resources", "ModuleOp"> {
  let summary = "Makes a plain literal of each `dense_resource`";
  let description = [{
    Torch-MLIR prints weights as resources. Fails if the data of one is missing,
    as it is when large constants have been elided.
  }];
}

def ConvertTorchToRLXPass : Pass<"convert-torch-to-rlx", "ModuleOp"> {
  let summary = "Imports the `torch` dialect";
  let description = [{
    Lists, strings and `none` are evaluated away. An `int`, a `float` or a `bool`
    in a signature becomes a tensor of rank 0. Calls and resources must have been
    inlined. Fails naming every op that is not supported.
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def ConvertLinalgToRLXPass : Pass<"convert-linalg-to-rlx", "ModuleOp"> {
  let summary = "Imports TOSA, and linalg on tensors";
  let description = [{
    TOSA goes through upstream's lowering to linalg. The `tensor`, `arith`,
    `math` and `scf` ops around linalg are imported too, and Torch-MLIR's
    `tm_tensor`. Fails naming every op that is not supported.
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

class TargetPass<string name> : Pass<name, "ModuleOp"> {
  let options = [
    Option<"target", "target", "std::string", "\"cpu\"",
           "The name of a shipped target, or the path of a target file">,
    Option<"verify", "verify", "bool", "false",
           "Interpret both sides of each rewrite on seeded inputs, and fail at "
           "the first that differs">,
    Option<"explain", "explain", "bool", "false",
           "Say what became what, in a remark">,
    Option<"explainGraph", "explain-graph", "std::string", "",
           "Draw the same into this Graphviz file">,
    ListOption<"kernels", "kernels", "std::string",
               "More names of custom ops that the target has kernels for">,
    ListOption<"weights", "weights", "std::string",
               "The names of the arguments that are weights">,
    ListOption<"inputs", "inputs", "std::string",
               "In place of `weights`, the names of the arguments that are not">,
    Option<"report", "report", "bool", "false",
           "Describe the regions and the host's ops, in a remark">,
    Option<"reportGraph", "report-graph", "std::string", "",
           "Draw the same into this Graphviz file">
  ];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def LegalizePass : TargetPass<"rlx-legalize"> {
  let summary = "Rewrites a program into the ops that a target has";
  let description = [{
    Decomposes the ops that are illegal for the target until none is left, and
    records the target in `rlx.target`. Fails naming every op that stays
    illegal, and why. For a target with a `fallback` it is `rlx-place`.
  }];
}

def RewritePass : TargetPass<"rlx-rewrite"> {
  let summary = "Does as much of `rlx-legalize` as it can, and leaves the rest";
}

def PlacePass : TargetPass<"rlx-place"> {
  let summary = "Legalizes a program, and splits it between a chip and the host";
  let description = [{
    The chip's ops form regions. Each is a private function that has the target's
    name in `rlx.target`, and whose first arguments, which have `rlx.weight`, are
    the same in every call. The host keeps what depends only on weights, the casts
    at the border and, if the target has a `fallback`, all that the chip cannot
    take or that is not worth sending there. See [targets](../targets.md).
  }];
}

def GuardBordersPass : Pass<"rlx-guard-borders", "ModuleOp"> {
  let summary = "Spells out what the host does at a cast with `rlx.border`";
  let description = [{
    A call then fails if an integer input does not fit the type that stands in for
    its own, and a finite mask stays finite.
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def LinkRegionsPass : Pass<"rlx-link-regions", "ModuleOp"> {
  let summary = "Makes each call of a region one of a chip's driver";
  let description = [{
    The call becomes an opaque op that holds the region's text. The host keeps a
    copy of the region, which runs only until the driver's results have once agreed
    with its own. Without a `form` there is no driver, and the regions are inlined.
  }];
  let options = [
    Option<"form", "form", "std::string", "",
           "What the driver reads: `rlx`, `stablehlo`, `tosa` or `linalg`">
  ];
  let dependentDialects = [
    "::mlir::rlx::RLXDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::rlx::stablehlo::StableHLODialect",
    "::mlir::rlx::chlo::CHLODialect",
    "::mlir::tensor::TensorDialect", "::mlir::tosa::TosaDialect"
  ];
}

def ExportStableHLOPass : Pass<"rlx-to-stablehlo", "ModuleOp"> {
  let summary = "Exports rlx ops as StableHLO";
  let description = [{
    The signature and the names of the arguments stay, and each `rlx.param` becomes
    one more argument. Extents must be static. See [exporting](../exporting.md).
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect", "::mlir::rlx::chlo::CHLODialect",
                           "::mlir::rlx::stablehlo::StableHLODialect"];
}

def ExportTosaPass : Pass<"rlx-to-tosa", "ModuleOp"> {
  let summary = "Exports rlx ops as TOSA, in the way of `rlx-to-stablehlo`";
  let dependentDialects = ["::mlir::rlx::RLXDialect", "::mlir::tosa::TosaDialect"];
}

def ExportLinalgPass : Pass<"rlx-to-linalg", "ModuleOp"> {
  let summary = "Exports rlx ops as linalg on tensors, in the way of `rlx-to-stablehlo`";
  let description = [{
    Elementwise ops and gathers become `linalg.generic`, and the others named ops.
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::math::MathDialect", "::mlir::tensor::TensorDialect"];
}

def LowerCustomPass : Pass<"rlx-lower-custom", "ModuleOp"> {
  let summary = "Replaces each `rlx.custom` that has a lowering";
  let description = [{
    `rlx-legalize` starts with this, unless the target forces `custom` native.
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def LowerCollectivesPass : Pass<"rlx-lower-collectives", "ModuleOp"> {
  let summary = "Splits collectives into ordinary ops and calls of the runtime";
  let description = [{
    The calls are opaque `rlx.custom` ops whose names start with `rlx.`. They only
    move bytes, and are legal for every target. `rlx-legalize` does the same to
    the collectives that a target does not list.
  }];
  let dependentDialects = ["::mlir::rlx::RLXDialect"];
}

def DecomposeCompositesPass : Pass<"rlx-decompose-composites", "func::FuncOp"> {
  let summary = "Decomposes the ops that have no lowering to linalg";
  let description = [{
    `if`, `while` and `scan` become `scf` ops, and what does not change from one
    trip to the next moves out of the loops.
  }];
  let options = [
    ListOption<"kinds", "kinds", "std::string",
               "The kinds of kernel that the back end has, like `attention`">
  ];
  let dependentDialects = ["::mlir::rlx::RLXDialect", "::mlir::scf::SCFDialect"];
}

def ConvertRLXToLinalgPass : Pass<"convert-rlx-to-linalg", "func::FuncOp"> {
  let summary = "Lowers rlx ops to linalg on tensors";
  let description = [{
    Integers become signless, and axes of extent 1 are dropped from every type,
    the function's included: neither changes the bytes of a buffer, and most
    reshapes vanish with those axes. Expects `rlx-resolve-extents` to have run.
  }];
  let options = [
    Option<"widenAttention", "widen-attention", "bool", "false",
           "Convert the operands of attention to `f32`">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::rlx::exec::ExecDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

#endif // RLX_CONVERSION_PASSES_TD
