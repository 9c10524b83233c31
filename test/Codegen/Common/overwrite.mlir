// RUN: rlx-opt %s --split-input-file --rlx-create-entry-point --rlx-fuse --rlx-plan | FileCheck %s

// The second product adds itself to the first, which then takes no more room.
// CHECK-LABEL: func.func @rlx_main
// CHECK-SAME: rlx_exec.arena_size = 524288
// CHECK: rlx_exec.in_place
!square = tensor<256x256xf32>
!wide = tensor<256x512xf32>
func.func @main(%x: !square, %u: !wide, %v: !wide, %w: tensor<512x256xf32>) -> !square {
  %first = rlx.matmul %x, %u : !square, !wide -> !wide
  %second = rlx.matmul %x, %v : !square, !wide -> !wide
  %sum = rlx.binary add %first, %second : !wide, !wide -> !wide
  %y = rlx.matmul %sum, %w : !wide, tensor<512x256xf32> -> !square
  return %y : !square
}

// -----

// A product reads its factor after it has begun to write.
// CHECK-LABEL: func.func @rlx_main
// CHECK-NOT: rlx_exec.in_place
!square = tensor<256x256xf32>
func.func @main(%x: !square, %w: !square) -> !square {
  %first = rlx.matmul %x, %w : !square, !square -> !square
  %second = rlx.matmul %first, %w : !square, !square -> !square
  %sum = rlx.binary add %first, %second : !square, !square -> !square
  %y = rlx.matmul %sum, %w : !square, !square -> !square
  return %y : !square
}
