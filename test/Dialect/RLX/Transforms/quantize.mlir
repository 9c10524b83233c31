// RUN: rlx-opt %s --rlx-quantize="weights=up.weight,down.weight,conv.weight pairs" | FileCheck %s
// RUN: rlx-opt %s --rlx-quantize="weights=up.weight,down.weight,conv.weight keep=up,conv" \
// RUN:   | FileCheck %s --check-prefix=KEEP --implicit-check-not=paired_axis
// RUN: rlx-opt %s --rlx-quantize="weights=up.weight,down.weight measure" | FileCheck %s --check-prefix=MEASURE
// RUN: rlx-opt %s --rlx-quantize="weights=up.weight mode=int4" | FileCheck %s --check-prefix=INT4
// RUN: not rlx-opt %s --rlx-quantize=mode=int3 2>&1 | FileCheck %s --check-prefix=MODE

// CHECK:      %[[SCALED:.*]] = rlx.binary mul %arg0,
// CHECK:      %[[X:.*]] = rlx.quantize %[[SCALED]], {{.*}} : tensor<?x32xf32>, tensor<f32>, tensor<?x1xi8>
// CHECK:      %[[W:.*]] = rlx.quantize {{.*}} paired_axis = 1 : tensor<9x32xf32>, tensor<9x1xf32>, tensor<i8>
// CHECK:      rlx.quantized_matmul %[[X]], {{.*}}, %[[W]],
// An odd depth has no pairs.
// CHECK-NOT:  paired_axis
// CHECK:      rlx.quantized_matmul {{.*}} tensor<4x9xi8>
// CHECK:      rlx.quantized_conv {{.*}} padding = [1, 1]
// Neither factor of this one is a weight.
// CHECK:      rlx.dot_general

// KEEP:      rlx.matmul
// KEEP:      rlx.quantized_matmul
// KEEP:      rlx.conv

// INT4: rlx.quantized_matmul {{.*}} packed : {{.*}}, tensor<9x16xui8>, tensor<9x1xf32>
// MEASURE: func.func @main({{.*}}) -> (tensor<2xf32>, tensor<22xui8>)
// MODE: cannot quantize to 'int3'; expected int8, int8-blocks or int4
func.func @main(%x: tensor<?x32xf32>, %image: tensor<1x8x5x5xf32>,
    %up: tensor<32x9xf32> {rlx.name = "up.weight"}, %down: tensor<9x4xf32> {rlx.name = "down.weight"},
    %w: tensor<2x8x3x3xf32> {rlx.name = "conv.weight"}) -> (tensor<1x2x5x5xf32>, tensor<4x4xf32>) {
  %0 = rlx.matmul %x, %up : tensor<?x32xf32>, tensor<32x9xf32> -> tensor<?x9xf32>
  %1 = rlx.matmul %0, %down : tensor<?x9xf32>, tensor<9x4xf32> -> tensor<?x4xf32>
  %2 = rlx.conv %image, %w padding = [1, 1] : tensor<1x8x5x5xf32>, tensor<2x8x3x3xf32> -> tensor<1x2x5x5xf32>
  %3 = rlx.dot_general %1, %1 batch = [] x [] contracting = [0] x [0]
      : tensor<?x4xf32>, tensor<?x4xf32> -> tensor<4x4xf32>
  return %2, %3 : tensor<1x2x5x5xf32>, tensor<4x4xf32>
}
