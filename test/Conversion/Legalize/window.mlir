// RUN: rlx-opt %s --rlx-legalize="target=minimal verify" | FileCheck %s

// CHECK-LABEL: @conv2d_backward_input(
// CHECK: rlx.matmul
// CHECK: rlx.scatter_add {{.*}} axis = 0 size = [64]
func.func @conv2d_backward_input(%dy: tensor<1x4x3x3xf32>, %w: tensor<4x3x3x3xf32>)
    -> tensor<1x3x8x8xf32> {
  %0 = rlx.conv2d_backward_input %dy, %w size = [8, 8] stride = [2, 2] : tensor<1x4x3x3xf32>,
      tensor<4x3x3x3xf32> -> tensor<1x3x8x8xf32>
  return %0 : tensor<1x3x8x8xf32>
}

// CHECK-LABEL: @conv2d_backward_weight(
// CHECK: rlx.gather
// CHECK: rlx.transpose
// CHECK: rlx.matmul
func.func @conv2d_backward_weight(%x: tensor<1x3x8x8xf32>, %dy: tensor<1x4x3x3xf32>)
    -> tensor<4x3x3x3xf32> {
  %0 = rlx.conv2d_backward_weight %x, %dy kernel = [3, 3] stride = [2, 2] : tensor<1x3x8x8xf32>,
      tensor<1x4x3x3xf32> -> tensor<4x3x3x3xf32>
  return %0 : tensor<4x3x3x3xf32>
}

// CHECK-LABEL: @max_pool2d_backward(
// CHECK: rlx.gather
// CHECK: rlx.reduce max
// CHECK: rlx.reduce min
// CHECK: rlx.where
// CHECK: rlx.scatter_add
func.func @max_pool2d_backward(%x: tensor<1x3x8x8xf32>, %dy: tensor<1x3x3x3xf32>)
    -> tensor<1x3x8x8xf32> {
  %0 = rlx.max_pool2d_backward %x, %dy kernel = [3, 3] stride = [2, 2] : tensor<1x3x8x8xf32>,
      tensor<1x3x3x3xf32> -> tensor<1x3x8x8xf32>
  return %0 : tensor<1x3x8x8xf32>
}

// Windows that tile the input are slices of it.
// CHECK-LABEL: @max_pool2d_backward_of_tiles(
// CHECK: rlx.reshape %arg0 to [1, 3, 4, 2, 4, 2]
// CHECK-NOT: rlx.gather
// CHECK-NOT: rlx.scatter_add
// CHECK: return
func.func @max_pool2d_backward_of_tiles(%x: tensor<1x3x8x8xf32>, %dy: tensor<1x3x4x4xf32>)
    -> tensor<1x3x8x8xf32> {
  %0 = rlx.max_pool2d_backward %x, %dy kernel = [2, 2] stride = [2, 2] : tensor<1x3x8x8xf32>,
      tensor<1x3x4x4xf32> -> tensor<1x3x8x8xf32>
  return %0 : tensor<1x3x8x8xf32>
}

// CHECK-LABEL: @few_taps(
// CHECK: rlx.narrow
// CHECK: rlx.narrow
// CHECK: rlx.binary max
func.func @few_taps(%a: tensor<10xf32>) -> (tensor<8xf32>) {
  %0 = rlx.reduce_window %a kind = max window = [2] stride = [1] dilation = [2] : tensor<10xf32> -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @many_taps(
// CHECK: rlx.gather
// CHECK: rlx.reduce prod
func.func @many_taps(%a: tensor<100xf32>) -> (tensor<3xf32>) {
  %0 = rlx.reduce_window %a kind = prod window = [40] stride = [30] dilation = [1] : tensor<100xf32> -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// Five steps double the window to 32, and one more adds that of 8.
// CHECK-LABEL: @overlapping_taps(
// CHECK-COUNT-6: rlx.binary mul
// CHECK-NOT: rlx.binary mul
func.func @overlapping_taps(%a: tensor<50xf32>) -> (tensor<6xf32>) {
  %0 = rlx.reduce_window %a kind = prod window = [40] stride = [2] dilation = [1] : tensor<50xf32> -> tensor<6xf32>
  return %0 : tensor<6xf32>
}

// CHECK-LABEL: @a_pool_is_cheaper_than_taps(
// CHECK: rlx.pool {{.*}} kind = mean kernel = [1, 40] stride = [1, 2]
// CHECK: rlx.binary mul
func.func @a_pool_is_cheaper_than_taps(%a: tensor<50xf32>) -> (tensor<6xf32>) {
  %0 = rlx.reduce_window %a kind = sum window = [40] stride = [2] dilation = [1] : tensor<50xf32> -> tensor<6xf32>
  return %0 : tensor<6xf32>
}
