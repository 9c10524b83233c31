// RUN: rlx-opt %s --rlx-inline-resources | FileCheck %s

// CHECK: dense<[true, false, false]>
// CHECK: dense<false>
func.func @booleans_are_bytes() -> (tensor<3xi1>, tensor<i1>) {
  %0 = arith.constant dense_resource<three> : tensor<3xi1>
  %1 = arith.constant dense_resource<one> : tensor<i1>
  return %0, %1 : tensor<3xi1>, tensor<i1>
}

{-# dialect_resources: { builtin: { three: "0x01000000010000", one: "0x0100000000" } } #-}
