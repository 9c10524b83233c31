// RUN: rlx-opt %s --rlx-import | FileCheck %s

// The reciprocal of the order is infinite, and is made an integer.
// CHECK-LABEL: @distances
// CHECK: return %{{.*}} : tensor<0xi32>
func.func @distances(%x: !torch.vtensor<[1,5],i32>) -> !torch.vtensor<[0],i32> {
  %p = torch.constant.float 0x0000000000000001
  %y = torch.aten._pdist_forward %x, %p : !torch.vtensor<[1,5],i32>, !torch.float -> !torch.vtensor<[0],i32>
  return %y : !torch.vtensor<[0],i32>
}
