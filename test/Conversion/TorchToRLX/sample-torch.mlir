// What Torch-MLIR prints as `torch` for a linear layer and a relu.
// RUN: rlx-opt %s --rlx-import | FileCheck %s --implicit-check-not=dense_resource
// RUN: rlx-run %s --input="1x2xf32=1 -2" --expected_output="1x3xf32=0 13 3.5"

// CHECK: func.func @main(%{{.*}}: tensor<1x2xf32>) -> tensor<1x3xf32>
// CHECK: rlx.{{matmul|dot_general|fused_matmul_bias_act}}
module {
  func.func @main(%arg0: !torch.vtensor<[1,2],f32>) -> !torch.vtensor<[1,3],f32> {
    %int3 = torch.constant.int 3
    %0 = torch.vtensor.literal(dense_resource<torch_tensor_3_torch.float32> : tensor<3xf32>) : !torch.vtensor<[3],f32>
    %1 = torch.vtensor.literal(dense_resource<torch_tensor_3_2_torch.float32> : tensor<3x2xf32>) : !torch.vtensor<[3,2],f32>
    %int1 = torch.constant.int 1
    %int0 = torch.constant.int 0
    %2 = torch.prim.ListConstruct %int1, %int0 : (!torch.int, !torch.int) -> !torch.list<int>
    %3 = torch.aten.permute %1, %2 : !torch.vtensor<[3,2],f32>, !torch.list<int> -> !torch.vtensor<[2,3],f32>
    %4 = torch.aten.mm %arg0, %3 : !torch.vtensor<[1,2],f32>, !torch.vtensor<[2,3],f32> -> !torch.vtensor<[1,3],f32>
    %5 = torch.aten.mul.Scalar %4, %int1 : !torch.vtensor<[1,3],f32>, !torch.int -> !torch.vtensor<[1,3],f32>
    %6 = torch.prim.ListConstruct %int1, %int3 : (!torch.int, !torch.int) -> !torch.list<int>
    %7 = torch.aten.broadcast_to %0, %6 : !torch.vtensor<[3],f32>, !torch.list<int> -> !torch.vtensor<[1,3],f32>
    %8 = torch.aten.mul.Scalar %7, %int1 : !torch.vtensor<[1,3],f32>, !torch.int -> !torch.vtensor<[1,3],f32>
    %9 = torch.aten.add.Tensor %5, %8, %int1 : !torch.vtensor<[1,3],f32>, !torch.vtensor<[1,3],f32>, !torch.int -> !torch.vtensor<[1,3],f32>
    %10 = torch.aten.relu %9 : !torch.vtensor<[1,3],f32> -> !torch.vtensor<[1,3],f32>
    return %10 : !torch.vtensor<[1,3],f32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_3_torch.float32: "0x040000000000803F0000004000004040",
      torch_tensor_3_2_torch.float32: "0x040000000000803F0000004000004040000080C00000003F00000000"
    }
  }
#-}
