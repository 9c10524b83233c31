// RUN: rlx-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{`rlx.state` must be the position of a result, got 1 : i64}}
func.func @no_such_result(%x: tensor<4xf32> {rlx.state = 1}) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}

// -----

// expected-error @below {{argument 0 is a state of 'tensor<4xf32>', but its next value is 'tensor<2xf32>'}}
func.func @another_type(%x: tensor<4xf32> {rlx.state = 0}, %y: tensor<2xf32>) -> tensor<2xf32> {
  return %y : tensor<2xf32>
}

// -----

// expected-error @below {{result 0 is the next value of both argument 0 and argument 1}}
func.func @shared_result(%x: tensor<f32> {rlx.state = 0}, %y: tensor<f32> {rlx.state = 0}) -> tensor<f32> {
  return %y : tensor<f32>
}

// -----

// expected-error @below {{`rlx.zeros` must be a unit}}
func.func @zeros_has_no_value(%x: tensor<f32> {rlx.zeros = 1}) {
  return
}
