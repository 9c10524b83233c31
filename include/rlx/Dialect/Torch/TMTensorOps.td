#ifndef RLX_DIALECT_TORCH_TMTENSOROPS_TD
#define RLX_DIALECT_TORCH_TMTENSOROPS_TD

include "mlir/IR/OpBase.td"

def TMTensor_Dialect : Dialect {
  let name = "tm_tensor";
  let cppNamespace = "::mlir::rlx::tm_tensor";
  let summary = "The ops that Torch-MLIR adds to linalg, for reading only";
}

class TMTensor_Op<string mnemonic, dag attrs, string before, string after,
                  list<Trait> traits = []>
    : Op<TMTensor_Dialect, mnemonic,
         !listconcat([AttrSizedOperandSegments], traits)> {
  let arguments = !con((ins Variadic<AnyRankedTensor>:$inputs,
                            Variadic<AnyRankedTensor>:$outputs), attrs);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = "attr-dict " # before # [{
    (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $outputs `:` type($outputs) `)`
  }] # after # " `->` type($results)";
  let hasVerifier = 1;
}

class TMTensor_RegionOp<string mnemonic, dag attrs, string before>
    : TMTensor_Op<mnemonic, attrs, before, "$region",
                  [SingleBlock]> {
  let regions = (region SizedRegion<1>:$region);
}

def TMTensor_YieldOp : Op<TMTensor_Dialect, "yield", [Terminator]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def TMTensor_AttentionOp : TMTensor_Op<"attention", (ins), "", ""> {
  let summary = "Scaled dot-product attention, with an optional mask";
}

def TMTensor_ScanOp : TMTensor_RegionOp<"scan",
    (ins I64Attr:$dimension, BoolAttr:$inclusive),
    "`dimension` `(` $dimension `)` `inclusive` `(` $inclusive `)`"> {
  let summary = "Running sums or products along an axis, and their totals";
}

def TMTensor_ScatterOp : TMTensor_RegionOp<"scatter",
    (ins DenseI64ArrayAttr:$dimension_map, BoolAttr:$unique_indices),
    "`unique_indices` `(` $unique_indices `)`"> {
  let summary = "Combines updates into the slices that rows of indices give";
}

def TMTensor_SortOp : TMTensor_RegionOp<"sort", (ins I64Attr:$dimension),
    "`dimension` `(` $dimension `)`"> {
  let summary = "Sorts tensors along an axis by the first";
}

#endif // RLX_DIALECT_TORCH_TMTENSOROPS_TD
