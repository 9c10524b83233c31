#ifndef RLX_DIALECT_RLX_IR_INDEXINGOPS_TD
#define RLX_DIALECT_RLX_IR_INDEXINGOPS_TD

include "rlx/Dialect/RLX/IR/RLXBase.td"

def RLX_GatherOp : RLX_TensorOp<"gather"> {
  let summary = "Takes slices along one axis by index";
  let description = [{
    Like `numpy.take(mode="clip")`: the shape of `indices` replaces the axis,
    and an index outside the axis is clamped to it.

    - (C1) `-rank(input) <= axis < rank(input)`.
    - (C2) The axis is not empty, unless the result is.

    ```mlir
    %x = rlx.gather %table, %ids axis = 0
        : tensor<100x8xf32>, tensor<2x5xi32> -> tensor<2x5x8xf32>
    ```
  }];
  let arguments = (ins RLX_Tensor:$input, RLX_IntegerTensor:$indices,
                       RLX_IntAttr:$axis);
  let results = (outs RLX_Tensor:$result);
  let assemblyFormat = [{
    $input `,` $indices `axis` `=` $axis attr-dict `:` type($input) `,`
    type($indices) `->` type($result)
  }];
}

def RLX_ScatterAddOp : RLX_TensorOp<"scatter_add"> {
  let summary = "Sums slices into the positions that their indices name";
  let description = [{
    The result has extent `size` on `axis`. From zeros,
    `result[..., indices[u], ...] += updates[..., u, ...]`. An index outside
    `[0, size)` is dropped. `f16` and `bf16` accumulate in `f32`.

    - (C1) `-rank(updates) <= axis < rank(updates)`.
    - (C2) `indices` has rank 1 and the extent of `updates` on `axis`.
    - (C3) `size` has one entry, which is not negative.

    ```mlir
    %y = rlx.scatter_add %rows, %ids axis = 0 size = [100]
        : tensor<5x8xf32>, tensor<5xi32> -> tensor<100x8xf32>
    ```
  }];
  let arguments = (ins RLX_NumberTensor:$updates, RLX_IntegerTensor:$indices,
                       RLX_IntAttr:$axis, Variadic<Index>:$size,
                       DenseI64ArrayAttr:$static_size);
  let results = (outs RLX_NumberTensor:$result);
  let assemblyFormat = [{
    $updates `,` $indices `axis` `=` $axis `size` `=`
    custom<DynamicIndexList>($size, $static_size) attr-dict `:` type($updates)
    `,` type($indices) `->` type($result)
  }];
}

def RLX_ScatterKind : RLX_Enum<"ScatterKind", "what an update does", [
  ["Set", "set"], ["Add", "add"], ["Mul", "mul"], ["Max", "max"],
  ["Min", "min"]]>;

def RLX_ScatterOp : RLX_KeywordOp<"scatter",
    (ins RLX_Tensor:$input, RLX_IntegerTensor:$indices, RLX_Tensor:$updates,
         RLX_ScatterKind:$kind, RLX_IntAttr:$axis),
    (outs RLX_Tensor:$result), [RLX_KindOpInterface]> {
  let summary = "Updates the slices that some indices name";
  let description = [{
    For each `u` in order, `updates[..., u, ...]` replaces, or is combined with,
    `input[..., indices[u], ...]`. An index outside the axis is dropped. Sums
    and products of `f16` and `bf16` accumulate in `f32`.

    - (C1) `-rank(input) <= axis < rank(input)`.
    - (C2) `indices` has rank 1.
    - (C3) `updates` is like `input`, but with one slice per index.
    - (C4) `add` and `mul` do not take `i1`.

    ```mlir
    %y = rlx.scatter %x, %ids, %rows kind = max axis = 0
        : tensor<100x8xf32>, tensor<5xi32>, tensor<5x8xf32> -> tensor<100x8xf32>
    ```
  }];
  let extraClassDeclaration = [{
    /// Nothing for `set`.
    std::optional<BinaryKind> getCombiner();
  }];
}

def RLX_UpdateSliceOp : RLX_SameTypeOp<"update_slice"> {
  let summary = "Replaces a block of elements";
  let description = [{
    The result is `input`, with `update` in place of the block that starts at
    `offsets`.

    - (C1) `update` has the input's element type and rank, and there is one
      offset per axis.
    - (C2) The block lies inside the input.

    ```mlir
    %y = rlx.update_slice %x, %block at [%i, 0] : tensor<8x4xf32>, tensor<2x4xf32>
    ```
  }];
  let arguments = (ins RLX_Tensor:$input, RLX_Tensor:$update,
                       Variadic<Index>:$offsets,
                       DenseI64ArrayAttr:$static_offsets);
  let results = (outs RLX_Tensor:$result);
  let assemblyFormat = [{
    $input `,` $update `at` custom<DynamicIndexList>($offsets, $static_offsets)
    attr-dict `:` type($input) `,` type($update)
  }];
}

def RLX_KVAppendOp : RLX_TensorOp<"kv_append", [
    AllTypesMatch<["cache", "updated"]>]> {
  let summary = "Writes the newest positions of a key or value cache";
  let description = [{
    `updated` is the cache with the `n` positions of `row` from `position` on,
    and `prefix` is its first `position + n` positions. A position known only at
    run time is clamped so that they fit, and gives `prefix` a dynamic extent.

    - (C1) `-rank(cache) <= axis < rank(cache)`.
    - (C2) `row` has the cache's element type and shape, but for its extent `n`
      on `axis`.
    - (C3) The capacity is at least `n`, and at a constant position they fit.

    ```mlir
    %updated, %prefix = rlx.kv_append %cache, %row, %position axis = 1
        : tensor<1x512x64xf32>, tensor<1x1x64xf32>, tensor<i32>
        -> tensor<1x?x64xf32>
    ```
  }];
  let arguments = (ins RLX_Tensor:$cache, RLX_Tensor:$row,
                       RLX_IntegerScalar:$position, RLX_IntAttr:$axis);
  let results = (outs RLX_Tensor:$updated, RLX_Tensor:$prefix);
  let assemblyFormat = [{
    $cache `,` $row `,` $position `axis` `=` $axis attr-dict `:` type($cache)
    `,` type($row) `,` type($position) `->` type($prefix)
  }];
  let extraClassDeclaration = [{
    /// Whether `prefix` is contiguous in `updated`, so that a kernel can return
    /// it as a view: every extent before the axis is 1.
    bool isPrefixAliasable();

    /// The extent of `prefix` may stay dynamic when the position is constant,
    /// since folding can make it so at any time.
    static bool isCompatibleReturnTypes(TypeRange inferred, TypeRange declared);
  }];
}

def RLX_GatherBackwardOp : RLX_KeywordOp<"gather_backward",
    (ins RLX_FloatTensor:$dy, RLX_IntegerTensor:$indices, RLX_IntAttr:$axis,
         Variadic<Index>:$size, DenseI64ArrayAttr:$static_size)> {
  let summary = "The gradient of `gather`";
  let description = [{
    Sums `dy` into a table that has extent `size` on `axis`, by clamped index.

    - (C1) `axis` is an axis of the result.
    - (C2) From `axis` on, `dy` has the extents of `indices`.
    - (C3) `size` has one entry, which is not negative.

    ```mlir
    %dt = rlx.gather_backward %dy, %ids axis = 0 size = [100]
        : tensor<2x5x8xf32>, tensor<2x5xi32> -> tensor<100x8xf32>
    ```
  }];
}

def RLX_SortOp : RLX_TensorOp<"sort"> {
  let summary = "Reorders tensors so that the first ascends along one axis";
  let description = [{
    The sort is stable. NaN comes last, and -0 is equal to +0. On the CPU the
    axis may have up to 2^32 elements.

    - (C1) There is at least one input, and all have one shape.
    - (C2) `-rank <= axis < rank`.

    ```mlir
    %sorted, %order = rlx.sort %x, %positions axis = 0
        : tensor<8xf32>, tensor<8xi32> -> tensor<8xf32>, tensor<8xi32>
    ```
  }];
  let arguments = (ins Variadic<RLX_Tensor>:$inputs, RLX_IntAttr:$axis);
  let results = (outs Variadic<RLX_Tensor>:$sorted);
  let assemblyFormat = [{
    $inputs `axis` `=` $axis attr-dict `:` type($inputs) `->` type($sorted)
  }];
}

#endif // RLX_DIALECT_RLX_IR_INDEXINGOPS_TD
