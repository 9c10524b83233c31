// RUN: rlx-opt %s --split-input-file --verify-diagnostics --rlx-import | FileCheck %s

!matrix = !torch.vtensor<[4,4],f32>
// CHECK-LABEL: func.func @inverse
// CHECK: rlx.lu
// CHECK-COUNT-2: rlx.triangular_solve
func.func @inverse(%a: !matrix) -> !matrix {
  %false = torch.constant.bool false
  %x, %status = torch.aten.linalg_inv_ex %a, %false
      : !matrix, !torch.bool -> !matrix, !torch.vtensor<[],si32>
  return %x : !matrix
}

// -----

!matrix = !torch.vtensor<[4,4],f32>
func.func @factors_of_a_determinant(%a: !matrix) -> !matrix {
  // expected-error @below {{its factors for gradients are not supported}}
  %size, %lu, %pivots = torch.aten._linalg_det %a
      : !matrix -> !torch.vtensor<[],f32>, !matrix, !torch.vtensor<[4],si32>
  return %lu : !matrix
}
