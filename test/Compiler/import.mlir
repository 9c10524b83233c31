// RUN: rlx-opt %s --rlx-import | FileCheck %s --implicit-check-not=stablehlo --implicit-check-not=linalg
// RUN: rlx-compile %s --stop-after=import -o %t.mlir
// RUN: FileCheck %s --check-prefix=LEGAL < %t.mlir

// One program may mix the input dialects. Its calls are inlined.
// CHECK: rlx.unary exp
// CHECK-NEXT: rlx.binary add
// CHECK-NEXT: rlx.rfft
// CHECK-NOT: func.func

// The driver goes on to make an entry point of it.
// LEGAL: func.func @rlx_main
// LEGAL: rlx.rfft

!t = tensor<4xf32>

func.func @main(%x: !t) -> tensor<3xf32> {
  %e = call @exponential(%x) : (!t) -> !t
  %sum = linalg.add ins(%e, %x : !t, !t) outs(%x : !t) -> !t
  %u, %v = rlx.rfft %sum : !t -> tensor<3xf32>, tensor<3xf32>
  return %u : tensor<3xf32>
}

func.func private @exponential(%x: !t) -> !t {
  %e = stablehlo.exponential %x : !t
  return %e : !t
}
