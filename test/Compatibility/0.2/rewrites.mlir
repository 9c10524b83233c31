func.func @sum_by_difference(%a: tensor<f32>, %b: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %old = rlx.binary add %a, %b : tensor<f32>, tensor<f32> -> tensor<f32>
  %minus = rlx.unary neg %b : tensor<f32>
  %new = rlx.binary sub %a, %minus : tensor<f32>, tensor<f32> -> tensor<f32>
  return %old, %new : tensor<f32>, tensor<f32>
}
