// Rank 0 quantizes, a board runs the dense layer, and a worker takes the softmax.

func.func @main(%x: tensor<1x16xf32>) -> tensor<1x8xf32> {
  %scale = rlx.constant dense<127.0> : tensor<f32>
  %bounded = rlx.unary tanh %x : tensor<1x16xf32>
  %scaled = rlx.binary mul %bounded, %scale : tensor<1x16xf32>, tensor<f32> -> tensor<1x16xf32>
  %codes = rlx.cast %scaled : tensor<1x16xf32> -> tensor<1x16xi8>

  %hidden = call @dense_relu(%codes) : (tensor<1x16xi8>) -> tensor<1x8xi8>

  %step = rlx.constant dense<0.03125> : tensor<f32>
  %real = rlx.cast %hidden : tensor<1x8xi8> -> tensor<1x8xf32>
  %logits = rlx.binary mul %real, %step : tensor<1x8xf32>, tensor<f32> -> tensor<1x8xf32>
  %p = rlx.softmax %logits axis = 1 : tensor<1x8xf32>
  return %p : tensor<1x8xf32>
}

// What the circuit computes. Without a board, this is compiled like the rest.
func.func private @dense_relu(%x: tensor<1x16xi8>) -> tensor<1x8xi8>
    attributes {rlx.stage_id = "dense16x8-relu-int8-v1"} {
  %w = rlx.constant dense<[
      [-8, -5, -2,  1,  4,  7, -6, -3],
      [-3,  0,  3,  6, -7, -4, -1,  2],
      [ 2,  5, -8, -5, -2,  1,  4,  7],
      [ 7, -6, -3,  0,  3,  6, -7, -4],
      [-4, -1,  2,  5, -8, -5, -2,  1],
      [ 1,  4,  7, -6, -3,  0,  3,  6],
      [ 6, -7, -4, -1,  2,  5, -8, -5],
      [-5, -2,  1,  4,  7, -6, -3,  0],
      [ 0,  3,  6, -7, -4, -1,  2,  5],
      [ 5, -8, -5, -2,  1,  4,  7, -6],
      [-6, -3,  0,  3,  6, -7, -4, -1],
      [-1,  2,  5, -8, -5, -2,  1,  4],
      [ 4,  7, -6, -3,  0,  3,  6, -7],
      [-7, -4, -1,  2,  5, -8, -5, -2],
      [-2,  1,  4,  7, -6, -3,  0,  3],
      [ 3,  6, -7, -4, -1,  2,  5, -8]]> : tensor<16x8xi32>
  %shift = rlx.constant dense<4> : tensor<i32>
  %least = rlx.constant dense<0> : tensor<i32>
  %most = rlx.constant dense<127> : tensor<i32>
  %wide = rlx.cast %x : tensor<1x16xi8> -> tensor<1x16xi32>
  %sums = rlx.matmul %wide, %w : tensor<1x16xi32>, tensor<16x8xi32> -> tensor<1x8xi32>
  %scaled = rlx.binary shr %sums, %shift : tensor<1x8xi32>, tensor<i32> -> tensor<1x8xi32>
  %positive = rlx.binary max %scaled, %least : tensor<1x8xi32>, tensor<i32> -> tensor<1x8xi32>
  %clamped = rlx.binary min %positive, %most : tensor<1x8xi32>, tensor<i32> -> tensor<1x8xi32>
  %y = rlx.cast %clamped : tensor<1x8xi32> -> tensor<1x8xi8>
  return %y : tensor<1x8xi8>
}
