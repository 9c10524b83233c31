#ifndef RLX_DIALECT_RLX_IR_CUSTOMOPS_TD
#define RLX_DIALECT_RLX_IR_CUSTOMOPS_TD

include "mlir/IR/SymbolInterfaces.td"
include "rlx/Dialect/RLX/IR/RLXBase.td"

def RLX_CustomOp : RLX_Op<"custom", [Pure, AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "An op that a user defines";
  let description = [{
    It means what its `lowering` computes, which is a function of the module.
    Without one it means what a plugin lowers its name to. Failing that it is
    opaque, and calls the kernel of that name, which is given `attrs`. `sizes`
    are the dynamic extents of the results, which an opaque op needs.

    The attribute `rlx.gradient` may name a function that takes the inputs and the
    gradients of the results, and gives the gradients of the inputs.

    - (C1) `name` is not empty, and there is a result.
    - (C2) `sizes` is empty, or has one entry per dynamic extent of the results.
    - (C3) `lowering` is a function of one block, of the op's types.
    - (C4) The result types are those that a plugin infers, if one does.

    ```mlir
    %y = rlx.custom "my.scale"(%x) attrs = {factor = 2.0} : (tensor<8xf32>) -> tensor<8xf32>
    ```
  }];
  let arguments = (ins StrAttr:$name, Variadic<RLX_Tensor>:$inputs,
                       Variadic<Index>:$sizes,
                       OptionalAttr<DictionaryAttr>:$attrs,
                       OptionalAttr<FlatSymbolRefAttr>:$lowering);
  let results = (outs Variadic<RLX_Tensor>:$results);
  let assemblyFormat = [{
    $name `(` $inputs `)` oilist(`sizes` `(` $sizes `)` | `attrs` `=` $attrs
                               | `lowering` `=` $lowering)
    attr-dict `:` functional-type($inputs, $results)
  }];
  let hasVerifier = 1;
}

#endif // RLX_DIALECT_RLX_IR_CUSTOMOPS_TD
