func.func @dequantize(%q: tensor<4x8xui8>, %scale: tensor<4x1xf32>, %zero: tensor<4x2xui8>) {
  %x = rlx.dequantize %q, %scale, %zero
      : tensor<4x8xui8>, tensor<4x1xf32>, tensor<4x2xui8> -> tensor<4x8xf32>
  return
}
func.func @detach(%rounded: tensor<8xf32>, %x: tensor<8xf32>) {
  %y = rlx.detach %rounded surrogate(%x : tensor<8xf32>) : tensor<8xf32>
  return
}
func.func @irfft(%u: tensor<?x4xf32>, %v: tensor<?x4xf32>) {
  %x = rlx.irfft %u, %v length = 7
      : tensor<?x4xf32>, tensor<?x4xf32> -> tensor<?x7xf32>
  return
}
func.func @quantize(%x: tensor<4x8xf32>, %scale: tensor<4x2xf32>, %zero: tensor<i8>) {
  %q = rlx.quantize %x, %scale, %zero paired_axis = 1
      : tensor<4x8xf32>, tensor<4x2xf32>, tensor<i8> -> tensor<4x8xi8>
  return
}
func.func @quantized_conv(%x: tensor<2x4x5x5xui8>, %xs: tensor<f32>, %xz: tensor<2x1x1x1xui8>, %w: tensor<3x4x3x3xi8>, %ws: tensor<3xf32>) {
  %y = rlx.quantized_conv %x, %xs, %xz, %w, %ws padding = [1, 1]
      : tensor<2x4x5x5xui8>, tensor<f32>, tensor<2x1x1x1xui8>, tensor<3x4x3x3xi8>,
        tensor<3xf32> -> tensor<2x3x5x5xf32>
  return
}
func.func @quantized_matmul(%x: tensor<5x8xi8>, %xs: tensor<5x1xf32>, %xz: tensor<5x1xi8>, %w: tensor<3x8xi8>, %ws: tensor<3xf32>) {
  %y = rlx.quantized_matmul %x, %xs, %xz, %w, %ws
      : tensor<5x8xi8>, tensor<5x1xf32>, tensor<5x1xi8>, tensor<3x8xi8>, tensor<3xf32>
      -> tensor<5x3xf32>
  return
}
func.func @rfft(%x: tensor<?x7xf32>) {
  %u, %v = rlx.rfft %x : tensor<?x7xf32> -> tensor<?x4xf32>, tensor<?x4xf32>
  return
}
