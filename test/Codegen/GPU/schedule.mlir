// RUN: rlx-opt %s --rlx-create-entry-point=target=cuda:sm_90 --rlx-fuse \
// RUN:   --rlx-gpu-schedule-kernels=target=cuda:sm_90 -o %t.mlir
// RUN: FileCheck %s --check-prefix=CHOSEN < %t.mlir
// CHOSEN: rlx_exec.schedule = {lone_rows = 0 : i64, threads = 256 : i64, tile_columns = 64 : i64, tile_rows = 64 : i64, warp_groups = false}

// The size of a block is the schedule's, and the launch says it.
// RUN: sed 's/threads = 256/threads = 128/' %t.mlir | rlx-opt --rlx-generate | FileCheck %s
// CHECK: nvvm.maxntid = array<i32: 128, 1, 1>

// RUN: sed 's/threads = 256/threads = 200/' %t.mlir | not rlx-opt --rlx-generate 2>&1 \
// RUN:   | FileCheck %s --check-prefix=THREADS
// THREADS: error: the schedule of 'matmul_64x64x64' is invalid: `threads` is 200, but must be a power of two

// RUN: sed 's/warp_groups = false/warp_groups = true/' %t.mlir | not rlx-opt --rlx-generate 2>&1 \
// RUN:   | FileCheck %s --check-prefix=GROUPS
// GROUPS: is invalid: the chip has no warp groups for these operands

!t = tensor<64x64xf16>

func.func @main(%x: !t, %w: !t) -> !t {
  %0 = rlx.matmul %x, %w : !t, !t -> !t
  return %0 : !t
}
