#ifndef RLX_DIALECT_EXEC_EXECOPS_TD
#define RLX_DIALECT_EXEC_EXECOPS_TD

include "rlx/Dialect/Exec/ExecInterfaces.td"
include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Exec_Dialect : Dialect {
  let name = "rlx_exec";
  let cppNamespace = "::mlir::rlx::exec";
  let summary = "Kernels, launches and buffers, between linalg and a back end";
  let description = [{
    This dialect is internal to code generation, and may change in any release.
  }];
}

def Exec_Number : ConfinedAttr<I64Attr, [IntNonNegative]>;

class Exec_Op<string mnemonic, list<Trait> traits = []>
    : Op<Exec_Dialect, mnemonic, traits>;

//===----------------------------------------------------------------------===//
// Computations that linalg cannot express
//===----------------------------------------------------------------------===//

// An op along the middle axis of `[outer, axis, inner]` tensors.
class Exec_AxisOp<string mnemonic, list<Trait> traits = []>
    : Exec_Op<mnemonic, traits # [
    Pure, DestinationStyleOpInterface, KernelOpInterface,
    AllTypesMatch<["init", "result"]>,
    AllElementTypesMatch<["input", "result"]>]> {
  let results = (outs 3DTensorOf<[AnyType]>:$result);
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getInitMutable(); }
  }];
}

def Exec_PrefixOp : Exec_AxisOp<"prefix"> {
  let summary = "`rlx.cumsum`, `rlx.cumprod` or `rlx.cummax` along axis 1";
  let arguments = (ins AtomicRMWKindAttr:$kind, 3DTensorOf<[AnyType]>:$input,
                       AnyRankedTensor:$init, UnitAttr:$exclusive);
  let assemblyFormat = [{
    $kind $input `outs` `(` $init `)` (`exclusive` $exclusive^)? attr-dict `:`
    type($input) `->` type($result)
  }];
}

def Exec_ScatterAddOp : Exec_AxisOp<"scatter_add"> {
  let summary = "`rlx.scatter_add` along axis 1";
  let arguments = (ins 3DTensorOf<[AnyType]>:$input, 1DTensorOf<[I64]>:$indices,
                       AnyRankedTensor:$init);
  let assemblyFormat = [{
    $input `,` $indices `outs` `(` $init `)` attr-dict `:` type($input) `,`
    type($indices) `->` type($result)
  }];
}

def Exec_ScatterOp : Exec_AxisOp<"scatter", [SingleBlock]> {
  let summary = "`rlx.scatter` along axis 1, in place";
  let description = "The block takes an old element and its update.";
  let arguments = (ins 3DTensorOf<[AnyType]>:$input, 1DTensorOf<[I64]>:$indices,
                       AnyRankedTensor:$init);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $input `,` $indices `outs` `(` $init `)` attr-dict `:` type($input) `,`
    type($indices) `->` type($result) $region
  }];
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getInitMutable(); }
    bool takesSlices() { return false; }
    bool updatesDestination() { return true; }
  }];
}

def Exec_YieldOp : Exec_Op<"yield", [Pure, Terminator, HasParent<"ScatterOp">]> {
  let summary = "Gives the new element";
  let arguments = (ins AnyType:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Exec_SortOp : Exec_AxisOp<"sort"> {
  let summary = "Sorts signed integers along axis 1";
  let arguments = (ins 3DTensorOf<[I64]>:$input, AnyRankedTensor:$init);
  let assemblyFormat = [{
    $input `outs` `(` $init `)` attr-dict `:` type($input) `->` type($result)
  }];
}

def Exec_AttentionOp : Exec_Op<"attention", [
    AllTypesMatch<["init", "result"]>, DestinationStyleOpInterface,
    DeclareOpInterfaceMethods<KernelOpInterface, ["countFlops", "takesEpilogue"]>,
    Pure]> {
  let summary = "`rlx.attention`, on operands with axes in any order";
  let description = [{
    The inputs are the queries, the keys, the values, and perhaps a mask of
    booleans or a bias. `axes` has four entries for each operand: which of its
    axes are the batch, the heads, the positions and the channels, or -1 for
    none. For the mask the last two are the queries and the keys.
  }];
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs, AnyRankedTensor:$init,
                       DenseI64ArrayAttr:$axes, F32Attr:$scale,
                       OptionalAttr<F64Attr>:$softcap,
                       OptionalAttr<F64Attr>:$fill, UnitAttr:$causal,
                       OptionalAttr<I64Attr>:$window);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    `(` $inputs `)` `outs` `(` $init `)` attr-dict `:` type($inputs) `->`
    type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getInitMutable(); }
    /// The four entries of `axes` for an operand.
    ArrayRef<int64_t> getAxesOf(size_t operand) {
      return getAxes().slice(4 * operand, 4);
    }
    ArrayRef<int64_t> getResultAxes() { return getAxes().take_back(4); }
  }];
}

def Exec_BlockMatmulOp : Exec_Op<"block_matmul", [
    AllTypesMatch<["init", "result"]>, DestinationStyleOpInterface,
    DeclareOpInterfaceMethods<KernelOpInterface, ["countFlops"]>, Pure]> {
  let summary = "Integers of 16 bits times weights of 8 or 4, with a scale for each block";
  let description = [{
    `input` is `[..., K]` and the result `[..., N]`. The columns are in panels of 16.
    `weights` is `[panels, K / (2 * C), 16, 2]`, where each word has `C` signed codes, two or
    four. Code `i` of word `j`, counted from its low bits, is at `2 * i + j` among that
    pair's `2 * C` depths. `scales` is `[panels, blocks, 16]`, and a block is a multiple of 32 deep.
  }];
  let arguments = (ins RankedTensorOf<[I16]>:$input, StaticShapeTensorOf<[I16]>:$weights,
                       StaticShapeTensorOf<[BF16, F32]>:$scales, AnyRankedTensor:$init);
  let results = (outs RankedTensorOf<[F32]>:$result);
  let assemblyFormat = [{
    $input `,` $weights `,` $scales `outs` `(` $init `)` attr-dict `:` type($input) `,`
    type($weights) `,` type($scales) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The columns of a panel, and the products that are summed as integers.
    static constexpr int64_t kWidth = 16, kDepth = 32;

    int64_t getCodesPerWord() {
      return getInput().getType().getShape().back() /
             (2 * getWeights().getType().getDimSize(1));
    }
    MutableOperandRange getDpsInitsMutable() { return getInitMutable(); }
    bool takesEpilogue() { return true; }
    bool takesSlices() { return false; }
  }];
}

def Exec_TileTransformOp : Exec_Op<"tile_transform", [
    AllTypesMatch<["init", "result"]>, DestinationStyleOpInterface,
    KernelOpInterface, Pure]> {
  let summary = "A step of Winograd's convolution: `M * tile * transpose(M)`";
  let description = [{
    An image is `[N, H, W, C]`, and its transformed tiles are
    `[size, size, N, rows, columns, C]`. The op goes from either to the other.
    A tile starts every `step` positions, the first at `-padding`. What lies
    outside the image reads as 0, and is not written.

    The method gives each result of a tile an error in proportion to the tile's
    largest pixel. So the step back to an image has three `direct` operands: the
    convolution's own image, its weights as `[3, 3, C, O]`, and a size for each
    pixel as `[N, H, W]`. A tile whose sizes are far apart, or not finite, is
    computed from those by the plain formula. `padding` is then of that image.
  }];
  let arguments = (ins AnyRankedTensor:$input, Variadic<AnyRankedTensor>:$direct,
                       AnyRankedTensor:$init,
                       FloatElementsAttr<32>:$matrix, I64Attr:$step,
                       DenseI64ArrayAttr:$padding);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $input (`direct` `(` $direct^ `:` type($direct) `)`)? `outs` `(` $init `)`
    attr-dict `:` type($input) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getInitMutable(); }
  }];
}

def Exec_RoutineOp : Exec_Op<"routine", [
    AttrSizedOperandSegments, DestinationStyleOpInterface, KernelOpInterface,
    Pure]> {
  let summary = "Calls a back end's own function for a factorization or a Fourier transform";
  let description = [{
    `name` is that of the rlx op. Each operand is a batch of matrices, or for a transform
    `[outer, signal, inner]`.
  }];
  let arguments = (ins StrAttr:$name, Variadic<3DTensorOf<[F32, F64]>>:$inputs,
      Variadic<3DTensorOf<[F32, F64, I32]>>:$inits,
      DenseI64ArrayAttr:$options);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $name $options `(` $inputs `)` `outs` `(` $inits `)` attr-dict `:`
    functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getInitsMutable(); }
    bool takesSlices() { return false; }
  }];
}

def Exec_ExternalOp : Exec_Op<"external", [
    AttrSizedOperandSegments, DestinationStyleOpInterface, KernelOpInterface,
    Pure]> {
  let summary = "Calls the runtime's kernel for an opaque `rlx.custom`";
  let arguments = (ins Exec_Number:$call, Variadic<AnyRankedTensor>:$inputs,
                       Variadic<AnyRankedTensor>:$inits);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $call `(` $inputs `)` `outs` `(` $inits `)` attr-dict `:`
    functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getInitsMutable(); }
    bool takesSlices() { return false; }
  }];
}

//===----------------------------------------------------------------------===//
// The host program
//===----------------------------------------------------------------------===//

def Exec_LaunchOp : Exec_Op<"launch", [
    AttrSizedOperandSegments, DestinationStyleOpInterface,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel";
  let description = [{
    The kernel is a function of the inputs and then the outputs. On tensors it
    returns the new contents of each output; on memrefs it writes them. Every
    operand is row-major and contiguous.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel,
      Variadic<AnyTypeOf<[AnyRankedTensor, AnyMemRef, Index]>>:$inputs,
      Variadic<AnyTypeOf<[AnyRankedTensor, AnyMemRef]>>:$outputs);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $kernel (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $outputs `:` type($outputs) `)` attr-dict
    (`->` type($results)^)?
  }];
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getOutputsMutable(); }
  }];
}

def Exec_BufferOp : Exec_Op<"buffer", [Pure]> {
  let summary = "An argument, a constant or a prepared weight";
  let arguments = (ins Exec_Number:$index);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$index attr-dict `:` type($result)";
}

def Exec_ReleaseOp : Exec_Op<"release"> {
  let summary = "Says that a `buffer` has been read for the last time";
  let arguments = (ins Exec_Number:$index);
  let assemblyFormat = "$index attr-dict";
}

def Exec_ArenaOp : Exec_Op<"arena"> {
  let summary = "A temporary of static size, at a byte offset in the arena";
  let arguments = (ins Exec_Number:$offset);
  let results = (outs AnyStaticShapeMemRef:$result);
  let assemblyFormat = "$offset attr-dict `:` type($result)";
}

// Memory that the runtime sizes during the call.
class Exec_AllocationOp<string mnemonic> : Exec_Op<mnemonic> {
  let arguments = (ins Exec_Number:$index, Variadic<Index>:$dynamic_sizes);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat =
      "$index (`(` $dynamic_sizes^ `)`)? attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Exec_TemporaryOp : Exec_AllocationOp<"temporary"> {
  let summary = "A temporary of dynamic size, in a slot that it shares in time";
}

def Exec_ResultOp : Exec_AllocationOp<"result"> {
  let summary = "The memory of one of the program's results";
}

def Exec_ResultExtentsOp : Exec_Op<"result_extents"> {
  let summary = "Tells the runtime the dynamic extents of a result";
  let arguments = (ins Exec_Number:$index, Variadic<Index>:$extents);
  let assemblyFormat = "$index `(` $extents `)` attr-dict";
}

//===----------------------------------------------------------------------===//
// Generated kernels
//===----------------------------------------------------------------------===//

def Exec_ParallelOp : Exec_Op<"parallel", [SingleBlock, NoTerminator]> {
  let summary = "Runs independent tasks";
  let description = [{
    The body takes the task's index and a pointer to `scratch_bytes` of memory
    that no other running task uses. On a device a task is a block of `threads`
    threads, all of which run the body, and that is its shared memory.
  }];
  let arguments = (ins Index:$count, Index:$scratch_bytes,
      DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$threads);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$count `scratch` $scratch_bytes $region attr-dict";
  let hasVerifier = 1;
}

#endif // RLX_DIALECT_EXEC_EXECOPS_TD
