#ifndef RLX_DIALECT_RLX_IR_INTEGERCODEOPS_TD
#define RLX_DIALECT_RLX_IR_INTEGERCODEOPS_TD

// An integer code `q` stands for `(q - zero) * scale`. The codes are a plain
// tensor, and the scales and zero points are operands beside it.

include "rlx/Dialect/RLX/IR/WindowOps.td"

def RLX_CodeTensor : RLX_TensorOf<[I8, UI8, I16, UI16]>;
def RLX_ByteCodeTensor : RLX_TensorOf<[I8, UI8]>;

def RLX_QuantizeOp : RLX_KeywordOp<"quantize",
    (ins RLX_FloatTensor:$input, RLX_FloatTensor:$scale, RLX_CodeTensor:$zero,
         OptionalAttr<RLX_IntAttr>:$paired_axis, UnitAttr:$packed),
    (outs RLX_CodeTensor:$result)> {
  let summary = "Rounds floats to integer codes";
  let description = [{
    `round(input / scale) + zero`, moved into the range of the type of `zero`. The
    quotient is in at least `f32`, and ties go to the even integer. A NaN becomes 0.

    `scale` and `zero` broadcast to the input. They may also have a static extent that
    divides the input's, and then each of their elements serves a block along that axis.

    With `paired_axis`, the code at each odd position of that axis is then moved so that
    its sum with the one before lies from -128 to 128. Two products of such codes with
    bytes fit in 16 bits, and some processors are faster for that.

    With `packed` the codes have four bits and the sign of `zero`. Two that are neighbours
    on the last axis share a `ui8`, the first in its low bits.

    - (C1) `scale` has the input's element type.
    - (C2) `scale` and `zero` have at most the input's rank, and extents as above.
    - (C3) `paired_axis` has a static and even extent, and the codes are then `i8`.
    - (C4) With `packed`, the last extent is static and even, `zero` has 8 bits, and there are no pairs.

    ```mlir
    %q = rlx.quantize %x, %scale, %zero paired_axis = 1
        : tensor<4x8xf32>, tensor<4x2xf32>, tensor<i8> -> tensor<4x8xi8>
    ```
  }];
}

def RLX_DequantizeOp : RLX_KeywordOp<"dequantize",
    (ins RLX_CodeTensor:$input, RLX_FloatTensor:$scale, RLX_CodeTensor:$zero,
         UnitAttr:$packed)> {
  let summary = "Gives the floats that integer codes stand for";
  let description = [{
    `(input - zero) * scale`, in the type of `scale`. `packed` is as for `quantize`, and so
    doubles the last extent.

    - (C1) `zero` has the input's element type. With `packed` that is `ui8`, and `zero` may be `i8`.
    - (C2) `scale` and `zero` suit the result as they suit the input of `quantize`.

    ```mlir
    %x = rlx.dequantize %q, %scale, %zero
        : tensor<4x8xui8>, tensor<4x1xf32>, tensor<4x2xui8> -> tensor<4x8xf32>
    ```
  }];
}

class RLX_QuantizedFactors<Type input> {
  dag operands = (ins input:$input, RLX_FloatTensor:$input_scale,
      input:$input_zero, RLX_ByteCodeTensor:$weights,
      RLX_FloatTensor:$weight_scale);
}

def RLX_QuantizedMatmulOp : RLX_KeywordOp<"quantized_matmul",
    !con(RLX_QuantizedFactors<RLX_CodeTensor>.operands, (ins UnitAttr:$packed))> {
  let summary = "A linear layer on integer codes";
  let description = [{
    `(input - input_zero) @ transpose(weights)`, which is an exact integer, times
    `weight_scale` and `input_scale`. A `weight_scale` of rank 2 has a scale for each block
    along `K`, and the blocks' sums are then added as floats. With `packed`, the weights are
    signed codes of four bits, as `quantize` packs them.

    - (C1) `input` is `[..., K]`, where `K` is at most 65,536. `weights` is `[N, K]` of `i8`, or
      with `packed` `[N, K / 2]` of `ui8`.
    - (C2) `input_scale` and `input_zero` broadcast to `[..., 1]`. `weight_scale` broadcasts to
      `[N]`, or has rank 2 and suits `[N, K]` as for `quantize`.
    - (C3) `input_zero` has the input's element type, and the scales have the result's.
    - (C4) For an input of 16 bits, `weight_scale` has rank 2.

    ```mlir
    %y = rlx.quantized_matmul %x, %xs, %xz, %w, %ws
        : tensor<5x8xi8>, tensor<5x1xf32>, tensor<5x1xi8>, tensor<3x8xi8>, tensor<3xf32>
        -> tensor<5x3xf32>
    ```
  }];
}

def RLX_QuantizedConvOp : RLX_KeywordOp<"quantized_conv",
    !con(RLX_QuantizedFactors<RLX_ByteCodeTensor>.operands, RLX_Conv2dAttrs)> {
  let summary = "A planar convolution on codes of 8 bits";
  let description = [{
    The `conv` of `input - input_zero` and `weights`, which is exact in `i32`, times
    `weight_scale` along the channels and `input_scale`.

    - (C1) `input` and `weights` suit a planar `conv`. The weights are `i8`, and at most 65,536
      for each output channel.
    - (C2) `input_scale` and `input_zero` broadcast to `[N, 1, 1, 1]`, and `weight_scale` to `[O]`.
    - (C3) `input_zero` has the input's element type, and the scales have the result's.

    ```mlir
    %y = rlx.quantized_conv %x, %xs, %xz, %w, %ws padding = [1, 1]
        : tensor<2x4x5x5xui8>, tensor<f32>, tensor<2x1x1x1xui8>, tensor<3x4x3x3xi8>,
          tensor<3xf32> -> tensor<2x3x5x5xf32>
    ```
  }];
}

#endif // RLX_DIALECT_RLX_IR_INTEGERCODEOPS_TD
