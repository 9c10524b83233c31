// RUN: rlx-opt %s --rlx-import --split-input-file --verify-diagnostics

!s = tensor<f32>
func.func @main(%x: !s) -> !s {
  %y = call @cut_short(%x) : (!s) -> !s
  return %y : !s
}
func.func private @cut_short(%x: !s) -> !s {
  // expected-error @below {{expected the function to end with a return, not with 'stablehlo.retur'}}
  stablehlo.retur %x : !s
}

// -----

!s = tensor<f32>
func.func @huge_window(%x: tensor<12xf32>, %init: !s) -> tensor<0xf32> {
  // expected-error @below {{expected a window, a stride and a dilation of up to 2^24}}
  %y = "stablehlo.reduce_window"(%x, %init) <{window_dimensions = array<i64: 4611686018427387904>}> ({
  ^bb0(%a: !s, %b: !s):
    %sum = stablehlo.add %a, %b : !s
    stablehlo.return %sum : !s
  }) : (tensor<12xf32>, !s) -> tensor<0xf32>
  return %y : tensor<0xf32>
}
