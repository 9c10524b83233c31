// RUN: rlx-opt %s --rlx-raise | FileCheck %s

!new = tensor<1x2x?x8xf32>
!cache = tensor<1x2x16x8xf32>
!mask = tensor<?x16xi1>

// CHECK-LABEL: @causal
// CHECK: rlx.assert {{.*}}fits only up to
// CHECK: %[[K:.+]], %[[KEYS:.+]] = rlx.kv_append %arg1, %{{.+}}, %arg3 axis = 2
// CHECK: %[[V:.+]], %[[VALUES:.+]] = rlx.kv_append %arg2, %{{.+}}, %arg3 axis = 2
// CHECK: %[[Y:.+]] = rlx.attention %arg0, %[[KEYS]], %[[VALUES]] layout = bhsd mask_kind = causal
// CHECK: return %[[Y]], %[[K]], %[[V]]
func.func @causal(%q: !new, %keys: !cache, %values: !cache, %at: tensor<i64>,
    %other: tensor<i64>, %longer: !new) -> (!new, !cache, !cache) {
  %i = rlx.to_index %at : tensor<i64>
  %n = rlx.dim %q axis = 2 : !new
  %row = rlx.unary neg %q : !new
  %k = rlx.update_slice %keys, %row at [0, 0, %i, 0] : !cache, !new
  %v = rlx.update_slice %values, %row at [0, 0, %i, 0] : !cache, !new
  %steps = rlx.iota [%n, 1] axis = 0 : tensor<?x1xi64>
  %rows = rlx.binary add %steps, %at : tensor<?x1xi64>, tensor<i64> -> tensor<?x1xi64>
  %columns = rlx.iota [16] axis = 0 : tensor<16xi64>
  %mask = rlx.compare le %columns, %rows : tensor<16xi64>, tensor<?x1xi64> -> !mask
  %y = rlx.attention %q, %k, %v, %mask layout = bhsd mask_kind = boolean
      : !new, !cache, !cache, !mask -> !new
  return %y, %k, %v : !new, !cache, !cache
}

// CHECK-LABEL: @window
// CHECK: mask_kind = sliding_window window = 3
func.func @window(%q: !new, %keys: !cache, %values: !cache, %at: tensor<i64>,
    %other: tensor<i64>, %longer: !new) -> (!new, !cache, !cache) {
  %i = rlx.to_index %at : tensor<i64>
  %n = rlx.dim %q axis = 2 : !new
  %row = rlx.unary neg %q : !new
  %k = rlx.update_slice %keys, %row at [0, 0, %i, 0] : !cache, !new
  %v = rlx.update_slice %values, %row at [0, 0, %i, 0] : !cache, !new
  %steps = rlx.iota [%n, 1] axis = 0 : tensor<?x1xi64>
  %rows = rlx.binary add %steps, %at : tensor<?x1xi64>, tensor<i64> -> tensor<?x1xi64>
  %columns = rlx.iota [16] axis = 0 : tensor<16xi64>
  %past = rlx.compare le %columns, %rows : tensor<16xi64>, tensor<?x1xi64> -> !mask
  %four = rlx.constant dense<4> : tensor<i64>
  %before = rlx.binary sub %rows, %four : tensor<?x1xi64>, tensor<i64> -> tensor<?x1xi64>
  %near = rlx.compare gt %columns, %before : tensor<16xi64>, tensor<?x1xi64> -> !mask
  %mask = rlx.binary and %past, %near : !mask, !mask -> !mask
  %y = rlx.attention %q, %k, %v, %mask layout = bhsd mask_kind = boolean
      : !new, !cache, !cache, !mask -> !new
  return %y, %k, %v : !new, !cache, !cache
}

// CHECK-LABEL: @a_query_does_not_see_itself
// CHECK-NOT: rlx.kv_append
// CHECK: mask_kind = boolean
func.func @a_query_does_not_see_itself(%q: !new, %keys: !cache, %values: !cache, %at: tensor<i64>,
    %other: tensor<i64>, %longer: !new) -> (!new, !cache, !cache) {
  %i = rlx.to_index %at : tensor<i64>
  %n = rlx.dim %q axis = 2 : !new
  %row = rlx.unary neg %q : !new
  %k = rlx.update_slice %keys, %row at [0, 0, %i, 0] : !cache, !new
  %v = rlx.update_slice %values, %row at [0, 0, %i, 0] : !cache, !new
  %steps = rlx.iota [%n, 1] axis = 0 : tensor<?x1xi64>
  %rows = rlx.binary add %steps, %at : tensor<?x1xi64>, tensor<i64> -> tensor<?x1xi64>
  %columns = rlx.iota [16] axis = 0 : tensor<16xi64>
  %mask = rlx.compare lt %columns, %rows : tensor<16xi64>, tensor<?x1xi64> -> !mask
  %y = rlx.attention %q, %k, %v, %mask layout = bhsd mask_kind = boolean
      : !new, !cache, !cache, !mask -> !new
  return %y, %k, %v : !new, !cache, !cache
}

// CHECK-LABEL: @another_origin
// CHECK-NOT: rlx.kv_append
// CHECK: mask_kind = boolean
func.func @another_origin(%q: !new, %keys: !cache, %values: !cache, %at: tensor<i64>,
    %other: tensor<i64>, %longer: !new) -> (!new, !cache, !cache) {
  %i = rlx.to_index %at : tensor<i64>
  %n = rlx.dim %q axis = 2 : !new
  %row = rlx.unary neg %q : !new
  %k = rlx.update_slice %keys, %row at [0, 0, %i, 0] : !cache, !new
  %v = rlx.update_slice %values, %row at [0, 0, %i, 0] : !cache, !new
  %steps = rlx.iota [%n, 1] axis = 0 : tensor<?x1xi64>
  %rows = rlx.binary add %steps, %other : tensor<?x1xi64>, tensor<i64> -> tensor<?x1xi64>
  %columns = rlx.iota [16] axis = 0 : tensor<16xi64>
  %mask = rlx.compare le %columns, %rows : tensor<16xi64>, tensor<?x1xi64> -> !mask
  %y = rlx.attention %q, %k, %v, %mask layout = bhsd mask_kind = boolean
      : !new, !cache, !cache, !mask -> !new
  return %y, %k, %v : !new, !cache, !cache
}

// CHECK-LABEL: @perhaps_more_keys_than_queries
// CHECK-NOT: rlx.kv_append
// CHECK: mask_kind = boolean
func.func @perhaps_more_keys_than_queries(%q: !new, %keys: !cache, %values: !cache, %at: tensor<i64>,
    %other: tensor<i64>, %longer: !new) -> (!new, !cache, !cache) {
  %i = rlx.to_index %at : tensor<i64>
  %n = rlx.dim %q axis = 2 : !new
  %row = rlx.unary neg %q : !new
  %k = rlx.update_slice %keys, %longer at [0, 0, %i, 0] : !cache, !new
  %v = rlx.update_slice %values, %row at [0, 0, %i, 0] : !cache, !new
  %steps = rlx.iota [%n, 1] axis = 0 : tensor<?x1xi64>
  %rows = rlx.binary add %steps, %at : tensor<?x1xi64>, tensor<i64> -> tensor<?x1xi64>
  %columns = rlx.iota [16] axis = 0 : tensor<16xi64>
  %mask = rlx.compare le %columns, %rows : tensor<16xi64>, tensor<?x1xi64> -> !mask
  %y = rlx.attention %q, %k, %v, %mask layout = bhsd mask_kind = boolean
      : !new, !cache, !cache, !mask -> !new
  return %y, %k, %v : !new, !cache, !cache
}
