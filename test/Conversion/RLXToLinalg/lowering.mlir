// RUN: rlx-opt %s --rlx-decompose-composites --convert-rlx-to-linalg | FileCheck %s

// CHECK-LABEL: @signs_and_unit_axes_go
// CHECK-SAME: (%arg0: tensor<4x8xi8>, %arg1: tensor<4xi8>) -> tensor<4x8xi8>
// CHECK-NOT: tensor.expand_shape
// CHECK: linalg.generic
// CHECK-SAME: ins(%arg0, %arg1 :
// CHECK: arith.maxui
func.func @signs_and_unit_axes_go(%x: tensor<1x4x8xui8>, %y: tensor<4xui8>) -> tensor<1x4x8xui8> {
  %0 = rlx.reshape %y to [4, 1] : tensor<4xui8> -> tensor<4x1xui8>
  %1 = rlx.binary max %x, %0 : tensor<1x4x8xui8>, tensor<4x1xui8> -> tensor<1x4x8xui8>
  return %1 : tensor<1x4x8xui8>
}

// CHECK-LABEL: @a_reshape_disturbs_few_axes
// CHECK: %[[FLAT:.+]] = tensor.collapse_shape %arg0 {{\[}}[0], [1, 2], [3]]
// CHECK: tensor.expand_shape %[[FLAT]] {{\[}}[0], [1, 2], [3]]
func.func @a_reshape_disturbs_few_axes(%x: tensor<?x2x3x5xf32>, %n: index) -> tensor<?x3x2x5xf32> {
  %0 = rlx.reshape %x to [%n, 3, 2, 5] : tensor<?x2x3x5xf32> -> tensor<?x3x2x5xf32>
  return %0 : tensor<?x3x2x5xf32>
}

// CHECK-LABEL: @short_floats_are_summed_in_f32
// CHECK: linalg.fill {{.*}} -> tensor<4x4xf32>
// CHECK: ["parallel", "parallel", "reduction"]
// CHECK: arith.addf {{.*}} : f32
// CHECK: arith.truncf {{.*}} : f32 to bf16
func.func @short_floats_are_summed_in_f32(%x: tensor<4x4xbf16>) -> tensor<4x4xbf16> {
  %0 = rlx.matmul %x, %x : tensor<4x4xbf16>, tensor<4x4xbf16> -> tensor<4x4xbf16>
  return %0 : tensor<4x4xbf16>
}

// CHECK-LABEL: @conv
// CHECK: tensor.insert_slice %arg0 {{.*}} into tensor<3x10x10xf32>
// CHECK: tensor.extract
// CHECK: arith.addf
// CHECK-NOT: linalg.generic
// CHECK: return
func.func @conv(%x: tensor<1x3x8x8xf32>, %w: tensor<4x3x3x3xf32>) -> tensor<1x4x4x4xf32> {
  %0 = rlx.conv %x, %w stride = [2, 2] padding = [1, 1]
      : tensor<1x3x8x8xf32>, tensor<4x3x3x3xf32> -> tensor<1x4x4x4xf32>
  return %0 : tensor<1x4x4x4xf32>
}

// CHECK-LABEL: @pool
// CHECK: tensor.extract %arg0
// CHECK: arith.maximumf
func.func @pool(%x: tensor<1x3x8x8xf32>) -> tensor<1x3x4x4xf32> {
  %0 = rlx.pool %x kind = max kernel = [2, 2] stride = [2, 2]
      : tensor<1x3x8x8xf32> -> tensor<1x3x4x4xf32>
  return %0 : tensor<1x3x4x4xf32>
}

// CHECK-LABEL: @grouped_matmul
// CHECK: arith.minsi
// CHECK: tensor.extract %arg1
// CHECK-NEXT: arith.mulf
func.func @grouped_matmul(%x: tensor<5x8xf32>, %w: tensor<4x8x3xf32>, %e: tensor<5xi32>) -> tensor<5x3xf32> {
  %0 = rlx.grouped_matmul %x, %w, %e
      : tensor<5x8xf32>, tensor<4x8x3xf32>, tensor<5xi32> -> tensor<5x3xf32>
  return %0 : tensor<5x3xf32>
}
