// RUN: rlx-opt %s --rlx-expand-math | FileCheck %s
// RUN: rlx-opt %s --rlx-expand-math=has-library | FileCheck %s --check-prefix=LIBRARY

// CHECK-LABEL: @single
// CHECK-NOT: math.{{exp|tanh}}
// CHECK: {{fma|mulf}} {{.*}} : vector<8xf32>
// CHECK-NOT: math.{{exp|tanh}}
func.func @single(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.exp %x : vector<8xf32>
  %1 = math.tanh %0 : vector<8xf32>
  return %1 : vector<8xf32>
}

// CHECK-LABEL: @double
// CHECK-NOT: math.exp
// CHECK: math.fma {{.*}} : f64
// LIBRARY-LABEL: @double
// LIBRARY-NEXT: math.exp
func.func @double(%x: f64) -> f64 {
  %0 = math.exp %x : f64
  return %0 : f64
}

// Only a huge angle is left for libm.
// CHECK-LABEL: @angle
// CHECK: vector.reduction <or>
// CHECK-NEXT: scf.if
// CHECK-NEXT: llvm.intr.sin
func.func @angle(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.sin %x : vector<8xf32>
  return %0 : vector<8xf32>
}
