// RUN: rlx-opt %s --rlx-fit-quantized | FileCheck %s
// RUN: rlx-opt %s --rlx-fit-quantized=signed | FileCheck %s --check-prefix=SIGNED
// DEFINE: %{cpu} =
// DEFINE: %{generate} = rlx-opt %s --rlx-create-entry-point="weights=arg1 target=cpu:%{cpu}" --rlx-generate
// DEFINE: %{compile} = rlx-compile %s --target=cpu:%{cpu} -o %t.rlx
// REDEFINE: %{cpu} = x86-64-v3
// RUN: %{generate} | FileCheck %s --check-prefix=AVX2
// REDEFINE: %{cpu} = x86-64-v4
// RUN: %{generate} | FileCheck %s --check-prefix=AVX512 && %{compile}
// REDEFINE: %{cpu} = alderlake
// RUN: %{generate} | FileCheck %s --check-prefix=VNNI -DBITS=256 --implicit-check-not=pmadd && %{compile}
// REDEFINE: %{cpu} = znver4
// RUN: %{generate} | FileCheck %s --check-prefix=VNNI -DBITS=512 --implicit-check-not=pmadd && %{compile}
// REDEFINE: %{cpu} = aarch64
// RUN: %{compile}
// REDEFINE: %{cpu} = neoverse-n1
// RUN: %{generate} | FileCheck %s --check-prefix=DOT && %{compile}
// REDEFINE: %{cpu} = neoverse-v1
// RUN: %{generate} | FileCheck %s --check-prefix=MATRIX && %{compile}

// CHECK: rlx.quantized_matmul {{.*}} {rlx_exec.pairs_fit} : tensor<20x32xui8>, tensor<f32>, tensor<ui8>, tensor<48x32xi8>
// SIGNED: rlx.quantized_matmul {{.*}} : tensor<20x32xi8>, tensor<f32>, tensor<i8>, tensor<48x32xi8>
// DOT: llvm.aarch64.neon.sdot
// MATRIX: llvm.aarch64.neon.smmla
// AVX2: llvm.x86.avx2.pmadd.ub.sw
// AVX512: llvm.x86.avx512.pmaddubs.w.512
// VNNI: llvm.x86.avx512.vpdpbusd.[[BITS]]
func.func @main(%x: tensor<20x30xi8>, %w: tensor<48x30xf32>, %scale: tensor<f32>) -> tensor<20x48xf32> {
  %zero = rlx.constant dense<0> : tensor<i8>
  %q = rlx.quantize %w, %scale, %zero paired_axis = 1
      : tensor<48x30xf32>, tensor<f32>, tensor<i8> -> tensor<48x30xi8>
  %y = rlx.quantized_matmul %x, %scale, %zero, %q, %scale
      : tensor<20x30xi8>, tensor<f32>, tensor<i8>, tensor<48x30xi8>, tensor<f32> -> tensor<20x48xf32>
  return %y : tensor<20x48xf32>
}
