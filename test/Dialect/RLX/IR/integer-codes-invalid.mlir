// RUN: rlx-opt %s --split-input-file --verify-diagnostics

func.func @quantize_c1_types(%0: tensor<4x8xf32>, %1: tensor<f16>, %2: tensor<i8>) {
  // expected-error @below {{element type}}
  %y = rlx.quantize %0, %1, %2
      : tensor<4x8xf32>, tensor<f16>, tensor<i8> -> tensor<4x8xi8>
  return
}

// -----

func.func @quantize_c2_blocks(%0: tensor<4x8xf32>, %1: tensor<3xf32>, %2: tensor<i8>) {
  // expected-error @below {{`scale`}}
  %y = rlx.quantize %0, %1, %2
      : tensor<4x8xf32>, tensor<3xf32>, tensor<i8> -> tensor<4x8xi8>
  return
}

// -----

func.func @quantize_c2_rank(%0: tensor<8xf32>, %1: tensor<f32>, %2: tensor<2x8xi8>) {
  // expected-error @below {{`zero`}}
  %y = rlx.quantize %0, %1, %2
      : tensor<8xf32>, tensor<f32>, tensor<2x8xi8> -> tensor<8xi8>
  return
}

// -----

func.func @quantize_c3_odd(%0: tensor<4x7xf32>, %1: tensor<f32>, %2: tensor<i8>) {
  // expected-error @below {{pairs need codes of i8, and a static and even extent}}
  %y = rlx.quantize %0, %1, %2 paired_axis = 1
      : tensor<4x7xf32>, tensor<f32>, tensor<i8> -> tensor<4x7xi8>
  return
}

// -----

func.func @quantize_c3_unsigned(%0: tensor<4x8xf32>, %1: tensor<f32>, %2: tensor<ui8>) {
  // expected-error @below {{pairs need codes of i8, and a static and even extent}}
  %y = rlx.quantize %0, %1, %2 paired_axis = 1
      : tensor<4x8xf32>, tensor<f32>, tensor<ui8> -> tensor<4x8xui8>
  return
}

// -----

func.func @dequantize_c1_types(%0: tensor<4x8xi8>, %1: tensor<f32>, %2: tensor<ui8>) {
  // expected-error @below {{element type}}
  %y = rlx.dequantize %0, %1, %2
      : tensor<4x8xi8>, tensor<f32>, tensor<ui8> -> tensor<4x8xf32>
  return
}

// -----

func.func @dequantize_c2_blocks(%0: tensor<4x8xi8>, %1: tensor<f32>, %2: tensor<16xi8>) {
  // expected-error @below {{`zero`}}
  %y = rlx.dequantize %0, %1, %2
      : tensor<4x8xi8>, tensor<f32>, tensor<16xi8> -> tensor<4x8xf32>
  return
}

// -----

func.func @quantized_matmul_c1_depth(%0: tensor<5x8xi8>, %1: tensor<f32>, %2: tensor<i8>, %3: tensor<3x9xi8>, %4: tensor<f32>) {
  // expected-error @below {{`weights`}}
  %y = rlx.quantized_matmul %0, %1, %2, %3, %4
      : tensor<5x8xi8>, tensor<f32>, tensor<i8>, tensor<3x9xi8>, tensor<f32> -> tensor<5x3xf32>
  return
}

// -----

func.func @quantized_matmul_c1_limit(%0: tensor<65537xi8>, %1: tensor<f32>, %2: tensor<i8>, %3: tensor<3x65537xi8>, %4: tensor<f32>) {
  // expected-error @below {{a sum has 65537 products; the limit is 65536}}
  %y = rlx.quantized_matmul %0, %1, %2, %3, %4
      : tensor<65537xi8>, tensor<f32>, tensor<i8>, tensor<3x65537xi8>, tensor<f32> -> tensor<3xf32>
  return
}

// -----

func.func @quantized_matmul_c2_scale(%0: tensor<5x8xi8>, %1: tensor<8xf32>, %2: tensor<i8>, %3: tensor<3x8xi8>, %4: tensor<f32>) {
  // expected-error @below {{`input_scale`}}
  %y = rlx.quantized_matmul %0, %1, %2, %3, %4
      : tensor<5x8xi8>, tensor<8xf32>, tensor<i8>, tensor<3x8xi8>, tensor<f32> -> tensor<5x3xf32>
  return
}

// -----

func.func @quantized_matmul_c3_types(%0: tensor<5x8xi8>, %1: tensor<f32>, %2: tensor<ui8>, %3: tensor<3x8xi8>, %4: tensor<f32>) {
  // expected-error @below {{element type}}
  %y = rlx.quantized_matmul %0, %1, %2, %3, %4
      : tensor<5x8xi8>, tensor<f32>, tensor<ui8>, tensor<3x8xi8>, tensor<f32> -> tensor<5x3xf32>
  return
}

// -----

func.func @quantized_conv_c1_channels(%0: tensor<1x4x5x5xi8>, %1: tensor<f32>, %2: tensor<i8>, %3: tensor<3x2x1x1xi8>, %4: tensor<f32>) {
  // expected-error @below {{the input has 4 channels, but the groups take 2}}
  %y = rlx.quantized_conv %0, %1, %2, %3, %4
      : tensor<1x4x5x5xi8>, tensor<f32>, tensor<i8>, tensor<3x2x1x1xi8>, tensor<f32> -> tensor<1x3x5x5xf32>
  return
}

// -----

func.func @quantized_conv_c2_scale(%0: tensor<1x4x5x5xi8>, %1: tensor<f32>, %2: tensor<i8>, %3: tensor<3x4x1x1xi8>, %4: tensor<4xf32>) {
  // expected-error @below {{`weight_scale`}}
  %y = rlx.quantized_conv %0, %1, %2, %3, %4
      : tensor<1x4x5x5xi8>, tensor<f32>, tensor<i8>, tensor<3x4x1x1xi8>, tensor<4xf32> -> tensor<1x3x5x5xf32>
  return
}

// -----

func.func @quantized_conv_c3_types(%0: tensor<1x4x5x5xi8>, %1: tensor<f32>, %2: tensor<i8>, %3: tensor<3x4x1x1xi8>, %4: tensor<f16>) {
  // expected-error @below {{element type}}
  %y = rlx.quantized_conv %0, %1, %2, %3, %4
      : tensor<1x4x5x5xi8>, tensor<f32>, tensor<i8>, tensor<3x4x1x1xi8>, tensor<f16> -> tensor<1x3x5x5xf32>
  return
}

// -----

func.func @quantize_c4_odd(%0: tensor<4x7xf32>, %1: tensor<f32>, %2: tensor<i8>) {
  // expected-error @below {{packing needs a static and even last extent, a `zero` of 8 bits, and no pairs}}
  %y = rlx.quantize %0, %1, %2 packed : tensor<4x7xf32>, tensor<f32>, tensor<i8> -> tensor<4x3xui8>
  return
}

// -----

func.func @dequantize_c1_packed(%0: tensor<4xi8>, %1: tensor<f32>, %2: tensor<i8>) {
  // expected-error @below {{expected packed codes in ui8}}
  %y = rlx.dequantize %0, %1, %2 packed : tensor<4xi8>, tensor<f32>, tensor<i8> -> tensor<8xf32>
  return
}

// -----

func.func @quantized_matmul_c1_sign(%0: tensor<8xi8>, %1: tensor<f32>, %2: tensor<i8>, %3: tensor<3x8xui8>) {
  // expected-error @below {{expected `weights` of i8}}
  %y = rlx.quantized_matmul %0, %1, %2, %3, %1
      : tensor<8xi8>, tensor<f32>, tensor<i8>, tensor<3x8xui8>, tensor<f32> -> tensor<3xf32>
  return
}

// -----

func.func @quantized_matmul_c4_words(%x: tensor<5x8xi16>, %z: tensor<i16>, %w: tensor<3x8xi8>, %s: tensor<f32>) {
  // expected-error @below {{an input of 16 bits needs a `weight_scale` of rank 2}}
  %y = rlx.quantized_matmul %x, %s, %z, %w, %s
      : tensor<5x8xi16>, tensor<f32>, tensor<i16>, tensor<3x8xi8>, tensor<f32> -> tensor<5x3xf32>
  return
}
