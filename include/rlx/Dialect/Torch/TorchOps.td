#ifndef RLX_DIALECT_TORCH_TORCHOPS_TD
#define RLX_DIALECT_TORCH_TORCHOPS_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Torch_Dialect : Dialect {
  let name = "torch";
  let cppNamespace = "::mlir::rlx::torch";
  let summary = "What Torch-MLIR and `rlx.torch` print, for reading only";
  let description = [{
    The hundreds of `aten` and `prims` ops share one syntax, and are parsed
    without a definition. The importer's rule for each checks its operands.
    Lists, tuples and the other types that have no definition are opaque.
  }];
  let extraClassDeclaration = [{
    std::optional<ParseOpHook>
    getParseOperationHook(::llvm::StringRef name) const override;
    ::mlir::Type parseType(::mlir::DialectAsmParser &parser) const override;
    void printType(::mlir::Type type,
                   ::mlir::DialectAsmPrinter &printer) const override;
  }];
}

class Torch_Type<string name, string spelling> : TypeDef<Torch_Dialect, name> {
  let mnemonic = spelling;
}
def Torch_Bool : Torch_Type<"Bool", "bool">;
def Torch_Device : Torch_Type<"Device", "Device">;
def Torch_Int : Torch_Type<"Int", "int">;
def Torch_None : Torch_Type<"Nothing", "none">;
def Torch_Number : Torch_Type<"Number", "number">;
def Torch_Real : Torch_Type<"Real", "float">;
def Torch_String : Torch_Type<"String", "str">;

def Torch_ValueTensor : Torch_Type<"ValueTensor", "vtensor"> {
  let summary = "tensor of a known rank and element type";
  let parameters = (ins "::mlir::RankedTensorType":$tensor);
  let hasCustomAssemblyFormat = 1;
}

class Torch_Op<string mnemonic, list<Trait> traits = []>
    : Op<Torch_Dialect, mnemonic, traits>;

class Torch_Constant<string name, Attr attr, Type type>
    : Torch_Op<"constant." # name, [Pure]> {
  let arguments = (ins attr:$value);
  let results = (outs type:$result);
  let assemblyFormat = "$value attr-dict";
}
def Torch_ConstantBoolOp : Torch_Constant<"bool", BoolAttr, Torch_Bool>;
def Torch_ConstantDeviceOp : Torch_Constant<"device", StrAttr, Torch_Device>;
def Torch_ConstantFloatOp : Torch_Constant<"float", F64Attr, Torch_Real>;
def Torch_ConstantIntOp : Torch_Constant<"int", I64Attr, Torch_Int>;
def Torch_ConstantNumberOp : Torch_Constant<"number",
    AnyAttrOf<[F64Attr, I64Attr, SI64Attr]>, Torch_Number>;
def Torch_ConstantStrOp : Torch_Constant<"str", StrAttr, Torch_String>;

def Torch_ConstantNoneOp : Torch_Op<"constant.none", [Pure]> {
  let results = (outs Torch_None:$result);
  let assemblyFormat = "attr-dict";
}

def Torch_LiteralOp : Torch_Op<"vtensor.literal", [Pure]> {
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Torch_ValueTensor:$result);
  let assemblyFormat = "`(` $value `)` attr-dict `:` qualified(type($result))";
}

def Torch_ListConstructOp : Torch_Op<"prim.ListConstruct", [Pure]> {
  let arguments = (ins Variadic<AnyType>:$elements);
  let results = (outs AnyType:$result);
  let assemblyFormat =
      "$elements attr-dict `:` functional-type(operands, results)";
}

def Torch_OperatorOp : Torch_Op<"operator"> {
  let summary = "An op that Torch-MLIR has no definition of, by its name";
  let arguments = (ins StrAttr:$name, Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    $name `(` $inputs `)` attr-dict `:` functional-type($inputs, $results)
  }];
}

def Torch_IfOp : Torch_Op<"prim.If", [NoRegionArguments, SingleBlock]> {
  let arguments = (ins Torch_Bool:$condition);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$then_region,
                        SizedRegion<1>:$else_region);
  let assemblyFormat = [{
    $condition `->` ` ` `(` type($results) `)` $then_region `else` $else_region
    attr-dict
  }];
}

def Torch_IfYieldOp : Torch_Op<"prim.If.yield", [
    Terminator, HasParent<"IfOp">]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Torch_RuntimeAssertOp : Torch_Op<"runtime.assert"> {
  let arguments = (ins Torch_Bool:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict";
}

def Torch_SymbolicIntOp : Torch_Op<"symbolic_int", [Pure]> {
  let summary = "Names a dynamic extent, and may give its range";
  let arguments = (ins StrAttr:$symbol_name);
  let results = (outs Torch_Int:$result);
  let assemblyFormat = "$symbol_name attr-dict `:` qualified(type($result))";
}

def Torch_BindSymbolicShapeOp : Torch_Op<"bind_symbolic_shape"> {
  let summary = "Gives a tensor's extents in terms of those names";
  let arguments = (ins Torch_ValueTensor:$operand, Variadic<Torch_Int>:$symbols,
                       AffineMapAttr:$shape_expressions);
  let assemblyFormat = [{
    $operand `,` `[` $symbols `]` `,` $shape_expressions attr-dict `:`
    qualified(type($operand))
  }];
}

#endif // RLX_DIALECT_TORCH_TORCHOPS_TD
