// What Torch-MLIR prints as `stablehlo` for a linear layer and a relu.
// RUN: rlx-opt %s --rlx-import | FileCheck %s --implicit-check-not=dense_resource
// RUN: rlx-run %s --input="1x2xf32=1 -2" --expected_output="1x3xf32=0 13 3.5"

// CHECK: func.func @main(%{{.*}}: tensor<1x2xf32>) -> tensor<1x3xf32>
// CHECK: rlx.{{matmul|dot_general|fused_matmul_bias_act}}
module {
  func.func @main(%arg0: tensor<1x2xf32>) -> tensor<1x3xf32> {
    %cst = stablehlo.constant dense_resource<torch_tensor_3_torch.float32> : tensor<3xf32>
    %cst_0 = stablehlo.constant dense_resource<torch_tensor_3_2_torch.float32> : tensor<3x2xf32>
    %cst_1 = stablehlo.constant dense<0.000000e+00> : tensor<1x3xf32>
    %cst_2 = arith.constant dense<1> : tensor<1xi64>
    %0 = stablehlo.transpose %cst_0, dims = [1, 0] : (tensor<3x2xf32>) -> tensor<2x3xf32>
    %1 = stablehlo.dot_general %arg0, %0, contracting_dims = [1] x [0] : (tensor<1x2xf32>, tensor<2x3xf32>) -> tensor<1x3xf32>
    %2 = stablehlo.convert %cst_2 : (tensor<1xi64>) -> tensor<1xf32>
    %3 = stablehlo.reshape %2 : (tensor<1xf32>) -> tensor<f32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [] : (tensor<f32>) -> tensor<1x3xf32>
    %5 = stablehlo.multiply %1, %4 : tensor<1x3xf32>
    %6 = stablehlo.broadcast_in_dim %cst, dims = [1] : (tensor<3xf32>) -> tensor<1x3xf32>
    %7 = stablehlo.multiply %6, %4 : tensor<1x3xf32>
    %8 = stablehlo.add %5, %7 : tensor<1x3xf32>
    %9 = stablehlo.maximum %8, %cst_1 : tensor<1x3xf32>
    return %9 : tensor<1x3xf32>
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
