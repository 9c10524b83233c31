// RUN: rlx-opt %s --rlx-inline-calls --symbol-dce | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK-NEXT: %[[A:.*]] = rlx.unary neg %arg0
// CHECK-NEXT: %[[B:.*]] = rlx.unary exp %[[A]]
// CHECK-NEXT: rlx.if
// CHECK-NEXT:   rlx.unary neg %[[B]]
// CHECK:      } else {
// CHECK-NEXT:   call @endless(%[[B]])
// CHECK:      call @kept
func.func @main(%x: tensor<f32>, %p: tensor<i1>) -> tensor<f32> {
  %a = call @outer(%x) : (tensor<f32>) -> tensor<f32>
  %b = rlx.if %p -> tensor<f32> {
    %y = func.call @inner(%a) : (tensor<f32>) -> tensor<f32>
    rlx.yield %y : tensor<f32>
  } else {
    %y = func.call @endless(%a) : (tensor<f32>) -> tensor<f32>
    rlx.yield %y : tensor<f32>
  }
  %c = call @kept(%b) : (tensor<f32>) -> tensor<f32>
  return %c : tensor<f32>
}

// CHECK-NOT: @outer
func.func private @outer(%x: tensor<f32>) -> tensor<f32> {
  %a = call @inner(%x) : (tensor<f32>) -> tensor<f32>
  %b = rlx.unary exp %a : tensor<f32>
  return %b : tensor<f32>
}

func.func private @inner(%x: tensor<f32>) -> tensor<f32> {
  %y = rlx.unary neg %x : tensor<f32>
  return %y : tensor<f32>
}

func.func private @endless(%x: tensor<f32>) -> tensor<f32> {
  %y = call @endless(%x) : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

func.func private @kept(%x: tensor<f32>) -> tensor<f32> attributes {no_inline} {
  return %x : tensor<f32>
}
