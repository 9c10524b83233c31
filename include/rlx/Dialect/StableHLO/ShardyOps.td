#ifndef RLX_DIALECT_STABLEHLO_SHARDYOPS_TD
#define RLX_DIALECT_STABLEHLO_SHARDYOPS_TD

// JAX's sharding annotations, and what `shard_map` becomes. What their
// attributes say is kept as text; Sharding.h reads it.

include "rlx/Dialect/StableHLO/StableHLOBase.td"

def Shardy_Dialect : InputDialect<"sdy">;

def Shardy_MeshOp : Op<Shardy_Dialect, "mesh"> {
  let arguments = (ins SymbolNameAttr:$sym_name, AnyAttr:$mesh);
  let assemblyFormat = [{
    $sym_name `=` custom<OpaqueBody>($mesh, "\"sdy\"", "\"mesh\"") attr-dict
  }];
}

def Shardy_ShardingGroupOp : Op<Shardy_Dialect, "sharding_group", [Pure]> {
  let arguments = (ins HLO_Tensor:$input, I64Attr:$group_id);
  let assemblyFormat = "$input `group_id` `=` $group_id attr-dict `:` type($input)";
}

class Shardy_HintOp<string mnemonic>
    : Op<Shardy_Dialect, mnemonic, [Pure, AllTypesMatch<["input", "result"]>]> {
  let arguments = (ins HLO_Tensor:$input, AnyAttr:$sharding);
  let results = (outs HLO_Tensor:$result);
  let assemblyFormat = [{
    $input custom<OpaqueBody>($sharding, "\"sdy\"", "\"sharding\"") attr-dict `:`
    type($result)
  }];
}

def Shardy_ShardingConstraintOp : Shardy_HintOp<"sharding_constraint">;
def Shardy_ReshardOp : Shardy_HintOp<"reshard">;

def Shardy_ManualComputationOp
    : Op<Shardy_Dialect, "manual_computation", [RecursiveMemoryEffects]> {
  let summary = "See [collectives](../mesh.md#collectives).";
  let arguments = (ins Variadic<HLO_Tensor>:$tensors, AnyAttr:$in_shardings,
                       AnyAttr:$out_shardings, AnyAttr:$manual_axes);
  let results = (outs Variadic<HLO_Tensor>:$results);
  let regions = (region SizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def Shardy_ReturnOp : Op<Shardy_Dialect, "return",
    [Pure, Terminator, HasParent<"ManualComputationOp">]> {
  let arguments = (ins Variadic<HLO_Tensor>:$results);
  let assemblyFormat = "attr-dict ($results^ `:` type($results))?";
}

#endif // RLX_DIALECT_STABLEHLO_SHARDYOPS_TD
