#ifndef RLX_DIALECT_RLX_TRANSFORMS_GRADIENTINTERFACE_TD
#define RLX_DIALECT_RLX_TRANSFORMS_GRADIENTINTERFACE_TD

include "mlir/IR/Interfaces.td"

def RLX_GradientOpInterface : OpInterface<"GradientOpInterface"> {
  let description = [{
    An op that knows its vector-Jacobian product. One that does not is
    differentiated through its decomposition.
  }];
  let cppNamespace = "::mlir::rlx";
  let methods = [
    InterfaceMethod<[{
      Adds to the gradients of what the op uses, from those of its results. It
      fails only by `Pullback::refuse`.
    }], "::llvm::LogicalResult", "pullBack", (ins "::mlir::rlx::Pullback &":$pullback)>
  ];
}

#endif // RLX_DIALECT_RLX_TRANSFORMS_GRADIENTINTERFACE_TD
