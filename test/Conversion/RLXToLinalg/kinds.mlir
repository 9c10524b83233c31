// RUN: rlx-opt %s --rlx-decompose-composites=kinds=attention | FileCheck %s --check-prefix=KEPT
// RUN: rlx-opt %s --rlx-decompose-composites | FileCheck %s --implicit-check-not=rlx.attention

!x = tensor<1x2x16x8xf32>

// A back end that has no such kernel gets the decomposition.
// KEPT: rlx.attention
// CHECK: rlx.unary exp
func.func @main(%q: !x) -> !x {
  %0 = rlx.attention %q, %q, %q layout = bhsd : !x, !x, !x -> !x
  return %0 : !x
}
