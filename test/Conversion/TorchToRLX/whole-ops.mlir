// RUN: rlx-opt %s --convert-torch-to-rlx --canonicalize | FileCheck %s

!x = !torch.vtensor<[?,4,8,8],f32>
!row = !torch.vtensor<[8],f32>

// CHECK-LABEL: func.func @layers
// CHECK-SAME: tensor<?x4x8x8xf32>
// CHECK: rlx.conv
// CHECK: rlx.layer_norm
// CHECK: rlx.fused_matmul_bias_act
// CHECK: rlx.unary gelu
// CHECK: rlx.attention {{.*}} mask_kind = causal
// CHECK: rlx.softmax {{.*}} axis = 3
func.func @layers(%x: !x, %filter: !torch.vtensor<[4,4,3,3],f32>, %w: !torch.vtensor<[8,8],f32>, %b: !row) -> !x {
  %none = torch.constant.none
  %false = torch.constant.bool false
  %true = torch.constant.bool true
  %exact = torch.constant.str "none"
  %zero = torch.constant.float 0.0
  %eps = torch.constant.float 1.0e-5
  %last = torch.constant.int -1
  %c0 = torch.constant.int 0
  %c1 = torch.constant.int 1
  %c8 = torch.constant.int 8
  %zeros = torch.prim.ListConstruct %c0, %c0 : (!torch.int, !torch.int) -> !torch.list<int>
  %ones = torch.prim.ListConstruct %c1, %c1 : (!torch.int, !torch.int) -> !torch.list<int>
  %width = torch.prim.ListConstruct %c8 : (!torch.int) -> !torch.list<int>
  %0 = torch.aten.convolution %x, %filter, %none, %ones, %ones, %ones, %false, %zeros, %c1
      : !x, !torch.vtensor<[4,4,3,3],f32>, !torch.none, !torch.list<int>, !torch.list<int>,
        !torch.list<int>, !torch.bool, !torch.list<int>, !torch.int -> !x
  %1 = torch.aten.layer_norm %0, %width, %b, %b, %eps, %true
      : !x, !torch.list<int>, !row, !row, !torch.float, !torch.bool -> !x
  %2 = torch.aten.linear %1, %w, %b : !x, !torch.vtensor<[8,8],f32>, !row -> !x
  %3 = torch.aten.gelu %2, %exact : !x, !torch.str -> !x
  %4 = torch.aten.scaled_dot_product_attention %3, %3, %3, %none, %zero, %true, %none, %false
      : !x, !x, !x, !torch.none, !torch.float, !torch.bool, !torch.none, !torch.bool -> !x
  %5 = torch.aten.softmax.int %4, %last, %none : !x, !torch.int, !torch.none -> !x
  return %5 : !x
}
