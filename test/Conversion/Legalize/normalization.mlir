// RUN: rlx-opt %s --rlx-legalize="target=minimal verify" | FileCheck %s

// CHECK-LABEL: @group_norm(
// CHECK: rlx.reshape %arg0 to [1, 2, 48]
// CHECK: rlx.reduce mean
// CHECK: rlx.binary sub
// CHECK: rlx.reduce mean
// CHECK: rlx.unary rsqrt
func.func @group_norm(%x: tensor<1x6x4x4xf32>, %g: tensor<6xf32>, %b: tensor<6xf32>)
    -> tensor<1x6x4x4xf32> {
  %0 = rlx.group_norm %x, %g, %b num_groups = 2 eps = 1.0e-05 : tensor<1x6x4x4xf32>, tensor<6xf32>,
      tensor<6xf32> -> tensor<1x6x4x4xf32>
  return %0 : tensor<1x6x4x4xf32>
}

// CHECK-LABEL: @batch_norm_inference(
// CHECK: %[[FACTOR:.*]] = rlx.unary rsqrt
// CHECK: %[[SCALE:.*]] = rlx.binary mul %[[FACTOR]], %arg1
// CHECK: %[[CENTERED:.*]] = rlx.binary sub %arg0, %arg3
// CHECK: rlx.binary mul %[[CENTERED]], %[[SCALE]]
// CHECK: rlx.binary add {{.*}}, %arg2
func.func @batch_norm_inference(%x: tensor<4x8xf32>, %g: tensor<8xf32>, %b: tensor<8xf32>,
    %m: tensor<8xf32>, %v: tensor<8xf32>) -> tensor<4x8xf32> {
  %0 = rlx.batch_norm_inference %x, %g, %b, %m, %v eps = 1.0e-05 : tensor<4x8xf32>, tensor<8xf32>,
      tensor<8xf32>, tensor<8xf32>, tensor<8xf32> -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// CHECK-LABEL: @residual_layer_norm(
// CHECK: rlx.binary add %arg0, %arg1
// CHECK: rlx.reduce mean
// CHECK: rlx.binary sub
// CHECK: rlx.reduce mean
// CHECK: rlx.unary rsqrt
func.func @residual_layer_norm(%x: tensor<4x8xf32>, %r: tensor<4x8xf32>, %g: tensor<8xf32>,
    %b: tensor<8xf32>) -> tensor<4x8xf32> {
  %0 = rlx.residual_layer_norm %x, %r, %g, %b eps = 1.0e-05 : tensor<4x8xf32>, tensor<4x8xf32>,
      tensor<8xf32>, tensor<8xf32> -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// CHECK-LABEL: @residual_rms_norm(
// CHECK: rlx.binary add %arg0, %arg1
// CHECK: rlx.binary mul
// CHECK: rlx.reduce mean
// CHECK: rlx.unary rsqrt
func.func @residual_rms_norm(%x: tensor<4x8xf32>, %r: tensor<4x8xf32>, %g: tensor<8xf32>,
    %b: tensor<8xf32>) -> tensor<4x8xf32> {
  %0 = rlx.residual_rms_norm %x, %r, %g, %b eps = 1.0e-05 : tensor<4x8xf32>, tensor<4x8xf32>,
      tensor<8xf32>, tensor<8xf32> -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// CHECK-LABEL: @ada_layer_norm(
// CHECK: rlx.reduce mean
// CHECK: rlx.binary sub
// CHECK: rlx.reduce mean
// CHECK: rlx.unary rsqrt
// CHECK: rlx.binary add %arg1
// CHECK: rlx.binary add {{.*}}, %arg2
func.func @ada_layer_norm(%x: tensor<2x5x8xf32>, %s: tensor<2x1x8xf32>, %t: tensor<2x1x8xf32>)
    -> tensor<2x5x8xf32> {
  %0 = rlx.ada_layer_norm %x, %s, %t norm = layer eps = 1.0e-06 : tensor<2x5x8xf32>,
      tensor<2x1x8xf32>, tensor<2x1x8xf32> -> tensor<2x5x8xf32>
  return %0 : tensor<2x5x8xf32>
}

// CHECK-LABEL: @layer_norm_backward_input(
// CHECK: rlx.reduce mean
// CHECK: rlx.binary sub
// CHECK: rlx.reduce mean
// CHECK: rlx.unary rsqrt
// CHECK: rlx.binary mul %arg2, %arg1
// CHECK: rlx.reduce mean
// CHECK: rlx.reduce mean
func.func @layer_norm_backward_input(%x: tensor<4x8xf32>, %g: tensor<8xf32>, %dy: tensor<4x8xf32>)
    -> tensor<4x8xf32> {
  %0 = rlx.layer_norm_backward_input %x, %g, %dy eps = 1.0e-05 : tensor<4x8xf32>, tensor<8xf32>,
      tensor<4x8xf32> -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// CHECK-LABEL: @rms_norm_backward_input(
// CHECK: rlx.binary mul
// CHECK: rlx.reduce mean
// CHECK: rlx.unary rsqrt
// CHECK: rlx.binary mul %arg2, %arg1
// CHECK: rlx.reduce mean
func.func @rms_norm_backward_input(%x: tensor<4x8xf32>, %g: tensor<8xf32>, %dy: tensor<4x8xf32>)
    -> tensor<4x8xf32> {
  %0 = rlx.rms_norm_backward_input %x, %g, %dy eps = 1.0e-05 : tensor<4x8xf32>, tensor<8xf32>,
      tensor<4x8xf32> -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// CHECK-LABEL: @layer_norm_backward_gamma(
// CHECK: rlx.reduce mean
// CHECK: rlx.binary sub
// CHECK: rlx.reduce mean
// CHECK: rlx.unary rsqrt
// CHECK: rlx.reduce sum {{.*}} axes = [0]
func.func @layer_norm_backward_gamma(%x: tensor<4x8xf32>, %dy: tensor<4x8xf32>) -> tensor<8xf32> {
  %0 = rlx.layer_norm_backward_gamma %x, %dy eps = 1.0e-05 : tensor<4x8xf32>, tensor<4x8xf32>
      -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @rms_norm_backward_gamma(
// CHECK: rlx.binary mul
// CHECK: rlx.reduce mean
// CHECK: rlx.unary rsqrt
// CHECK: rlx.reduce sum {{.*}} axes = [0]
func.func @rms_norm_backward_gamma(%x: tensor<4x8xf32>, %dy: tensor<4x8xf32>) -> tensor<8xf32> {
  %0 = rlx.rms_norm_backward_gamma %x, %dy eps = 1.0e-05 : tensor<4x8xf32>, tensor<4x8xf32>
      -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @rms_norm_backward_beta(
// CHECK: rlx.reduce sum %arg0 axes = [0]
func.func @rms_norm_backward_beta(%dy: tensor<4x8xf32>) -> tensor<8xf32> {
  %0 = rlx.rms_norm_backward_beta %dy : tensor<4x8xf32> -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @ada_layer_norm_backward(
// CHECK: rlx.binary mul
// CHECK: rlx.reduce mean
// CHECK: rlx.unary rsqrt
// CHECK: rlx.reduce mean
// CHECK: rlx.reduce sum
// CHECK: rlx.reduce sum %arg3
func.func @ada_layer_norm_backward(%x: tensor<5x8xf32>, %s: tensor<8xf32>, %t: tensor<8xf32>,
    %dy: tensor<5x8xf32>) -> (tensor<5x8xf32>, tensor<8xf32>, tensor<8xf32>) {
  %0:3 = rlx.ada_layer_norm_backward %x, %s, %t, %dy norm = rms eps = 1.0e-06 : tensor<5x8xf32>,
      tensor<8xf32>, tensor<8xf32>, tensor<5x8xf32> -> tensor<5x8xf32>, tensor<8xf32>, tensor<8xf32>
  return %0#0, %0#1, %0#2 : tensor<5x8xf32>, tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: @group_norm_backward_input(
// CHECK: rlx.reduce mean
// CHECK: rlx.binary sub
// CHECK: rlx.reduce mean
// CHECK: rlx.unary rsqrt
// CHECK: rlx.reduce mean
// CHECK: rlx.reduce mean
func.func @group_norm_backward_input(%x: tensor<1x6x4x4xf32>, %g: tensor<6xf32>,
    %dy: tensor<1x6x4x4xf32>) -> tensor<1x6x4x4xf32> {
  %0 = rlx.group_norm_backward_input %x, %g, %dy num_groups = 2 eps = 1.0e-05 : tensor<1x6x4x4xf32>,
      tensor<6xf32>, tensor<1x6x4x4xf32> -> tensor<1x6x4x4xf32>
  return %0 : tensor<1x6x4x4xf32>
}

// CHECK-LABEL: @group_norm_backward_gamma(
// CHECK: rlx.reduce mean
// CHECK: rlx.binary sub
// CHECK: rlx.reduce mean
// CHECK: rlx.unary rsqrt
// CHECK: rlx.reduce sum {{.*}} axes = [0, 2, 3]
func.func @group_norm_backward_gamma(%x: tensor<1x6x4x4xf32>, %dy: tensor<1x6x4x4xf32>)
    -> tensor<6xf32> {
  %0 = rlx.group_norm_backward_gamma %x, %dy num_groups = 2 eps = 1.0e-05 : tensor<1x6x4x4xf32>,
      tensor<1x6x4x4xf32> -> tensor<6xf32>
  return %0 : tensor<6xf32>
}

// CHECK-LABEL: @group_norm_backward_beta(
// CHECK: rlx.reduce sum %arg0 axes = [0]
func.func @group_norm_backward_beta(%dy: tensor<4x8xf32>) -> tensor<8xf32> {
  %0 = rlx.group_norm_backward_beta %dy : tensor<4x8xf32> -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @batch_norm_inference_backward_input(
// CHECK: rlx.binary mul %arg2, %arg0
// CHECK: rlx.unary rsqrt
// CHECK: rlx.binary mul
func.func @batch_norm_inference_backward_input(%g: tensor<8xf32>, %v: tensor<8xf32>,
    %dy: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %0 = rlx.batch_norm_inference_backward_input %g, %v, %dy eps = 1.0e-05 : tensor<8xf32>,
      tensor<8xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// CHECK-LABEL: @batch_norm_inference_backward_gamma(
// CHECK: rlx.binary sub %arg0, %arg1
// CHECK: rlx.unary rsqrt
// CHECK: rlx.reduce sum
func.func @batch_norm_inference_backward_gamma(%x: tensor<4x8xf32>, %m: tensor<8xf32>,
    %v: tensor<8xf32>, %dy: tensor<4x8xf32>) -> tensor<8xf32> {
  %0 = rlx.batch_norm_inference_backward_gamma %x, %m, %v, %dy eps = 1.0e-05 : tensor<4x8xf32>,
      tensor<8xf32>, tensor<8xf32>, tensor<4x8xf32> -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @batch_norm_inference_backward_beta(
// CHECK: rlx.reduce sum %arg0 axes = [0]
func.func @batch_norm_inference_backward_beta(%dy: tensor<4x8xf32>) -> tensor<8xf32> {
  %0 = rlx.batch_norm_inference_backward_beta %dy : tensor<4x8xf32> -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
