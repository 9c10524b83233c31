// RUN: rlx-opt %s --rlx-partition="workers=2 weights=w" | FileCheck %s
// RUN: rlx-opt %s --rlx-partition="workers=3 stage-of-op=0,0,4,4,5 weights=w" | FileCheck %s --check-prefix=GIVEN
// RUN: not rlx-opt %s --rlx-partition="stage-of-op=0,1,0,1,1 weights=w" 2>&1 | FileCheck %s --check-prefix=BACK
// RUN: not rlx-opt %s --rlx-partition="stage-of-op=0,1 weights=w" 2>&1 | FileCheck %s --check-prefix=SHORT

// Each stage transposes the weight for itself, and the extent crosses as a tensor.

// CHECK-LABEL: func private @stage0
// CHECK:         rlx.transpose
// CHECK:         rlx.matmul
// CHECK:         rlx.from_index
// CHECK-LABEL: func private @stage1
// CHECK:         rlx.to_index
// CHECK:         rlx.transpose
// CHECK:         rlx.matmul
// CHECK-LABEL: func @main
// CHECK-NEXT:    %[[FIRST:.*]]:2 = call @stage0
// CHECK-NEXT:    %[[SECOND:.*]] = call @stage1
// CHECK-NEXT:    return %[[SECOND]], %arg0

// GIVEN-LABEL: func private @stage1
// GIVEN:         rlx.unary tanh
// GIVEN-NEXT:    rlx.matmul
// GIVEN-LABEL: func private @stage2
// GIVEN-NOT:     rlx.transpose
// GIVEN:         rlx.reshape

// BACK: error: op 2 is put in stage 0, after an op of stage 1
// SHORT: error: expected a stage for each of 5 ops, got 2
func.func @main(%x: tensor<?x64xf32>, %w: tensor<64x64xf32> {rlx.name = "w"})
    -> (tensor<?x8x8xf32>, tensor<?x64xf32>) {
  %n = rlx.dim %x axis = 0 : tensor<?x64xf32>
  %t = rlx.transpose %w perm = [1, 0] : tensor<64x64xf32> -> tensor<64x64xf32>
  %0 = rlx.matmul %x, %t : tensor<?x64xf32>, tensor<64x64xf32> -> tensor<?x64xf32>
  %1 = rlx.unary tanh %0 : tensor<?x64xf32>
  %2 = rlx.matmul %1, %t : tensor<?x64xf32>, tensor<64x64xf32> -> tensor<?x64xf32>
  %3 = rlx.reshape %2 to [%n, 8, 8] : tensor<?x64xf32> -> tensor<?x8x8xf32>
  return %3, %x : tensor<?x8x8xf32>, tensor<?x64xf32>
}
