func.func @main(%x: tensor<2x3xf32> {rlx.name = "x"}, %w: tensor<3xf32> {rlx.name = "w"}) -> tensor<f32> {
  %d = rlx.binary sub %x, %w : tensor<2x3xf32>, tensor<3xf32> -> tensor<2x3xf32>
  %s = rlx.binary mul %d, %d : tensor<2x3xf32>, tensor<2x3xf32> -> tensor<2x3xf32>
  %loss = rlx.reduce mean %s axes = [0, 1] : tensor<2x3xf32> -> tensor<f32>
  return %loss : tensor<f32>
}
