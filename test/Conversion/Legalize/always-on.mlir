// A target that has an op, or restricts nothing, still gets its canonical form.
// RUN: rlx-opt %s --rlx-legalize | FileCheck %s --check-prefixes=CHECK,ANY-AXES
// RUN: echo '{name: open, ops: [], reduce_last_axis_only: true}' > %t.yaml
// RUN: rlx-opt %s --rlx-legalize=target=%t.yaml | FileCheck %s --check-prefixes=CHECK,LAST-AXIS

// CHECK-LABEL: @softmax
// CHECK-NEXT: %[[ROWS:.+]] = rlx.transpose %arg0 perm = [1, 2, 0]
// CHECK-NEXT: %[[P:.+]] = rlx.softmax %[[ROWS]] axis = 2
// CHECK-NEXT: %[[BACK:.+]] = rlx.transpose %[[P]] perm = [2, 0, 1]
// CHECK-NEXT: rlx.softmax %[[BACK]] axis = -1
func.func @softmax(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %0 = rlx.softmax %x axis = 0 : tensor<2x3x4xf32>
  %1 = rlx.softmax %0 axis = -1 : tensor<2x3x4xf32>
  return %1 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @scatter_add
// CHECK-NEXT: %[[ROWS:.+]] = rlx.transpose %arg0 perm = [1, 0]
// CHECK-NEXT: %[[SUMS:.+]] = rlx.scatter_add %[[ROWS]], %arg1 axis = 0 size = [9]
// CHECK-NEXT: rlx.transpose %[[SUMS]] perm = [1, 0]
func.func @scatter_add(%x: tensor<2x3xf32>, %i: tensor<3xi32>) -> tensor<2x9xf32> {
  %0 = rlx.scatter_add %x, %i axis = 1 size = [9] : tensor<2x3xf32>, tensor<3xi32> -> tensor<2x9xf32>
  return %0 : tensor<2x9xf32>
}

// CHECK-LABEL: @contiguous_prefix
// CHECK-NEXT: %[[UPDATED:.+]], %[[PREFIX:.+]] = rlx.kv_append
// CHECK-NEXT: return %[[UPDATED]], %[[PREFIX]]
func.func @contiguous_prefix(%cache: tensor<1x4xf32>, %row: tensor<1x1xf32>, %at: tensor<i32>) -> (tensor<1x4xf32>, tensor<1x?xf32>) {
  %0:2 = rlx.kv_append %cache, %row, %at axis = 1 : tensor<1x4xf32>, tensor<1x1xf32>, tensor<i32> -> tensor<1x?xf32>
  return %0#0, %0#1 : tensor<1x4xf32>, tensor<1x?xf32>
}

// CHECK-LABEL: @strided_prefix
// CHECK: %[[UPDATED:.+]], %{{.+}} = rlx.kv_append
// CHECK: %[[PREFIX:.+]] = rlx.narrow %[[UPDATED]] axis = 1
// CHECK-NEXT: return %[[UPDATED]], %[[PREFIX]]
func.func @strided_prefix(%cache: tensor<2x4xf32>, %row: tensor<2x1xf32>, %at: tensor<i32>) -> (tensor<2x4xf32>, tensor<2x?xf32>) {
  %0:2 = rlx.kv_append %cache, %row, %at axis = 1 : tensor<2x4xf32>, tensor<2x1xf32>, tensor<i32> -> tensor<2x?xf32>
  return %0#0, %0#1 : tensor<2x4xf32>, tensor<2x?xf32>
}

// CHECK-LABEL: @reduce
// ANY-AXES-NEXT: rlx.reduce mean %arg0 axes = [2, 0] keep_dim
// LAST-AXIS-NEXT: %[[MOVED:.+]] = rlx.transpose %arg0 perm = [1, 0, 2]
// LAST-AXIS-NEXT: %[[ROWS:.+]] = rlx.reshape %[[MOVED]] to [3, 8]
// LAST-AXIS-NEXT: %[[MEANS:.+]] = rlx.reduce mean %[[ROWS]] axes = [1]
// LAST-AXIS-NEXT: rlx.reshape %[[MEANS]] to [1, 3, 1]
func.func @reduce(%x: tensor<2x3x4xf32>) -> tensor<1x3x1xf32> {
  %0 = rlx.reduce mean %x axes = [2, 0] keep_dim : tensor<2x3x4xf32> -> tensor<1x3x1xf32>
  return %0 : tensor<1x3x1xf32>
}
