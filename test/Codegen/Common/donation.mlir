// RUN: rlx-opt %s --split-input-file --verify-diagnostics --rlx-create-entry-point \
// RUN:   --rlx-fuse --rlx-plan | FileCheck %s --implicit-check-not=memref.copy

// One kernel writes the sum and its norm, each over an operand.
// CHECK: func.func @rlx_main
// CHECK-SAME: rlx_exec.result_homes = array<i64: 0, 1>
// CHECK: rlx_exec.launch @rows
// CHECK-NOT: rlx_exec.launch
// CHECK: rlx_exec.in_place
!rows = tensor<100x64xf32>
func.func @main(%x: !rows {rlx.donated = 0}, %r: !rows {rlx.donated = 1},
                %w: tensor<64xf32>) -> (!rows, !rows) {
  %sum = rlx.binary add %x, %r : !rows, !rows -> !rows
  %y = rlx.rms_norm %sum, %w eps = 1.0e-06 : !rows, tensor<64xf32>
  return %y, %sum : !rows, !rows
}

// -----

// A transpose would overwrite what it has yet to read.
// CHECK: func.func @rlx_main
// CHECK-NOT: rlx_exec.result_homes
// CHECK: rlx_exec.result 0
// CHECK-NOT: rlx_exec.in_place
!square = tensor<64x64xf32>
func.func @main(%x: !square {rlx.donated = 0}) -> !square {
  %y = rlx.transpose %x perm = [1, 0] : !square -> !square
  return %y : !square
}

// -----

// expected-error @below {{`rlx.donated` must be a unit or the position of a result, got 1 : i64}}
func.func @main(%x: tensor<f32> {rlx.donated = 1}) -> tensor<f32> {
  return %x : tensor<f32>
}
