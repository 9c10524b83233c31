// What Torch-MLIR prints as `tosa` for a linear layer and a relu.
// RUN: rlx-opt %s --rlx-import | FileCheck %s --implicit-check-not=dense_resource
// RUN: rlx-run %s --input="1x2xf32=1 -2" --expected_output="1x3xf32=0 13 3.5"

// CHECK: func.func @main(%{{.*}}: tensor<1x2xf32>) -> tensor<1x3xf32>
// CHECK: rlx.{{matmul|dot_general|fused_matmul_bias_act}}
module {
  func.func @main(%arg0: tensor<1x2xf32>) -> tensor<1x3xf32> {
    %0 = "tosa.const"() <{values = dense<0.000000e+00> : tensor<1xf32>}> : () -> tensor<1xf32>
    %1 = tosa.const_shape  {values = dense<[1, 1, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
    %2 = tosa.const_shape  {values = dense<[1, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
    %3 = "tosa.const"() <{values = dense<[[[1.000000e+00, 3.000000e+00, 5.000000e-01], [2.000000e+00, -4.000000e+00, 0.000000e+00]]]> : tensor<1x2x3xf32>}> : () -> tensor<1x2x3xf32>
    %4 = "tosa.const"() <{values = dense_resource<torch_tensor_3_torch.float32> : tensor<1x3xf32>}> : () -> tensor<1x3xf32>
    %5 = tosa.reshape %arg0, %1 : (tensor<1x2xf32>, !tosa.shape<3>) -> tensor<1x1x2xf32>
    %6 = tosa.matmul %5, %3, %0, %0 : (tensor<1x1x2xf32>, tensor<1x2x3xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x3xf32>
    %7 = tosa.reshape %6, %2 : (tensor<1x1x3xf32>, !tosa.shape<2>) -> tensor<1x3xf32>
    %8 = tosa.add %7, %4 : (tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<1x3xf32>
    %9 = tosa.clamp %8 {max_val = 3.40282347E+38 : f32, min_val = 0.000000e+00 : f32} : (tensor<1x3xf32>) -> tensor<1x3xf32>
    return %9 : tensor<1x3xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_3_torch.float32: "0x040000000000803F0000004000004040"
    }
  }
#-}
