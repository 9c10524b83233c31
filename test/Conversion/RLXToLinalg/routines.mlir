// RUN: rlx-opt %s --rlx-decompose-composites=kinds=routine --convert-rlx-to-linalg \
// RUN:   | FileCheck %s
// RUN: rlx-opt %s --rlx-decompose-composites=kinds=scatter,sort | FileCheck %s --check-prefix=PLAIN

// PLAIN-NOT: rlx.{{eigh|fft}}

// No vectors are asked for.
// CHECK-LABEL: @values
// CHECK: rlx_exec.routine "eigh" [0](%{{.*}}) outs({{.*}} : (tensor<6x4x4xf32>,
func.func @values(%a: tensor<2x3x4x4xf32>) -> tensor<2x3x4xf32> {
  %w, %v = rlx.eigh %a : tensor<2x3x4x4xf32> -> tensor<2x3x4xf32>, tensor<2x3x4x4xf32>
  return %w : tensor<2x3x4xf32>
}

// CHECK-LABEL: @prime
// CHECK: rlx_exec.routine "fft" {{.*}} tensor<1x192x1xf32>
// CHECK: rlx_exec.routine "chirp" {{.*}} tensor<8x67x1xf32>
func.func @prime(%x: tensor<8x67xf32>) -> tensor<8x67xf32> {
  %u, %v = rlx.fft %x, %x : tensor<8x67xf32>, tensor<8x67xf32> -> tensor<8x67xf32>, tensor<8x67xf32>
  return %u : tensor<8x67xf32>
}

// One long signal is a matrix, whose columns are transformed where they lie.
// CHECK-LABEL: @lone
// CHECK: rlx_exec.routine "fft" {{.*}} tensor<1x32x64xf32>
// CHECK: rlx_exec.routine "fft" {{.*}} tensor<32x64x1xf32>
func.func @lone(%x: tensor<2048xf32>) -> tensor<2048xf32> {
  %u, %v = rlx.fft %x, %x : tensor<2048xf32>, tensor<2048xf32> -> tensor<2048xf32>, tensor<2048xf32>
  return %u : tensor<2048xf32>
}
