// RUN: rlx-opt %s --split-input-file --verify-diagnostics

func.func @prefix(%x: tensor<2x3x4xf32>, %init: tensor<2x5x4xf32>) {
  // expected-error @below {{has middle axes of extents 3 and 5}}
  %0 = rlx_exec.prefix addf %x outs(%init) : tensor<2x3x4xf32> -> tensor<2x5x4xf32>
  return
}

// -----

func.func @sort(%x: tensor<2x3x4xi64>, %init: tensor<1x3x4xi64>) {
  // expected-error @below {{has outer axes of extents 2 and 1}}
  %0 = rlx_exec.sort %x outs(%init) : tensor<2x3x4xi64> -> tensor<1x3x4xi64>
  return
}

// -----

func.func @scatter_add(%x: tensor<2x3x4xf32>, %i: tensor<7xi64>, %init: tensor<2x9x4xf32>) {
  // expected-error @below {{has middle axes of extents 3 and 7}}
  %0 = rlx_exec.scatter_add %x, %i outs(%init) : tensor<2x3x4xf32>, tensor<7xi64> -> tensor<2x9x4xf32>
  return
}

// -----

func.func @scatter(%x: tensor<2x3x4xf32>, %i: tensor<3xi64>, %init: tensor<2x9x4xf32>) {
  // expected-error @below {{expected a body from two of 'f32' to one}}
  %0 = rlx_exec.scatter %x, %i outs(%init) : tensor<2x3x4xf32>, tensor<3xi64> -> tensor<2x9x4xf32> {
  ^bb0(%old: f32):
    rlx_exec.yield %old : f32
  }
  return
}

// -----

!t = tensor<8x4xf32>

func.func @attention_axis(%q: !t) {
  // expected-error @below {{operand 1 has no axis 2}}
  %0 = rlx_exec.attention(%q, %q, %q) outs(%q) {scale = 1.0 : f32,
      axes = array<i64: -1, -1, 0, 1, -1, -1, 0, 2, -1, -1, 0, 1, -1, -1, 0, 1>} : !t, !t, !t -> !t
  return
}

// -----

!t = tensor<8x4xf32>

func.func @attention_keys(%q: !t, %v: tensor<9x4xf32>) {
  // expected-error @below {{has keys of extents 8 and 9}}
  %0 = rlx_exec.attention(%q, %q, %v) outs(%q) {scale = 1.0 : f32,
      axes = array<i64: -1, -1, 0, 1, -1, -1, 0, 1, -1, -1, 0, 1, -1, -1, 0, 1>} : !t, !t, tensor<9x4xf32> -> !t
  return
}

// -----

func.func @tile_transform(%x: tensor<1x4x4x8xf32>) {
  // expected-error @below {{expected an image of rank 4 and tiles of rank 6}}
  %0 = rlx_exec.tile_transform %x outs(%x) {matrix = dense<1.0> : tensor<4x4xf32>, step = 2,
      padding = array<i64: 0, 0>} : tensor<1x4x4x8xf32> -> tensor<1x4x4x8xf32>
  return
}

// -----

func.func private @kernel(tensor<4xf32>) -> tensor<4xf32>

func.func @launch(%x: memref<5xf32>) {
  // expected-error @below {{needs a kernel of type '(tensor<5xf32>) -> tensor<5xf32>', but @kernel is '(tensor<4xf32>) -> tensor<4xf32>'}}
  rlx_exec.launch @kernel outs(%x : memref<5xf32>)
  return
}

// -----

func.func @temporary() {
  // expected-error @below {{expected 1 dynamic sizes, got 0}}
  %0 = rlx_exec.temporary 0 : memref<?xf32>
  return
}

// -----

func.func @arena() {
  // expected-error @below {{attribute 'offset' failed to satisfy constraint}}
  %0 = rlx_exec.arena -64 : memref<4xf32>
  return
}

// -----

func.func @parallel(%count: index) {
  // expected-error @below {{expected a body that takes an index and a pointer}}
  rlx_exec.parallel %count scratch %count {
  ^bb0(%task: index):
  }
  return
}

// -----

func.func @block_matmul_blocks(%x: tensor<3x64xi16>, %w: tensor<1x8x16x2xi16>, %s: tensor<1x4x16xf32>,
    %y: tensor<3x9xf32>) {
  // expected-error @below {{expected scales of 1 panels, and blocks that 32 divides}}
  %0 = rlx_exec.block_matmul %x, %w, %s outs(%y)
      : tensor<3x64xi16>, tensor<1x8x16x2xi16>, tensor<1x4x16xf32> -> tensor<3x9xf32>
  return
}
