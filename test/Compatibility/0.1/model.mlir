module attributes {rlx.version = 1 : i64} {
  func.func @main(%x: tensor<?x24xf32> {rlx.name = "x"}, %shift: tensor<?x1xf32> {rlx.name = "shift"},
                  %w: tensor<24x40xf32> {rlx.name = "w"}, %cache: tensor<4x2xi32> {rlx.donated})
      -> (tensor<?x40xf32>, tensor<4x2xi32>) {
    %h = rlx.matmul %x, %w : tensor<?x24xf32>, tensor<24x40xf32> -> tensor<?x40xf32>
    %p = rlx.softmax %h axis = 1 : tensor<?x40xf32>
    %y = rlx.scan inits(%p : tensor<?x40xf32>) length = [3] -> tensor<?x40xf32> {
    ^bb0(%c: tensor<?x40xf32>):
      %next = rlx.binary add %c, %shift : tensor<?x40xf32>, tensor<?x1xf32> -> tensor<?x40xf32>
      rlx.yield %next : tensor<?x40xf32>
    }
    %row = rlx.constant dense<[[7, 9]]> : tensor<1x2xi32>
    %updated = rlx.update_slice %cache, %row at [2, 0] : tensor<4x2xi32>, tensor<1x2xi32>
    return %y, %updated : tensor<?x40xf32>, tensor<4x2xi32>
  }
}
