// RUN: rlx-opt %s --rlx-create-entry-point --rlx-gpu-fuse --rlx-gpu-plan -o %t.mlir
// RUN: rlx-opt %t.mlir --rlx-gpu-generate-kernels | FileCheck %s --check-prefix=BLOCKS
// RUN: rlx-opt %t.mlir --rlx-gpu-generate=target=cuda:sm_80 | FileCheck %s --check-prefixes=CHECK,NVVM
// RUN: rlx-opt %t.mlir --rlx-gpu-generate=target=rocm:gfx942 | FileCheck %s --check-prefixes=CHECK,MFMA
// RUN: rlx-opt %t.mlir --rlx-gpu-generate=target=rocm:gfx1100 | FileCheck %s --check-prefixes=CHECK,WMMA
// RUN: rlx-opt %t.mlir --rlx-gpu-generate=target=rocm:gfx942 \
// RUN:   --rlx-gpu-print-assembly=target=rocm:gfx942 | FileCheck %s --check-prefix=ASM

!t = tensor<64x64xf16>

// The activation is in the matmul's kernel, and the softmax is one more.
// BLOCKS-COUNT-2: rlx_exec.parallel
// BLOCKS-NOT: rlx_exec.parallel

// CHECK: gpu.module
// NVVM: nvvm.mma.sync
// NVVM: nvvm.shfl.sync
// MFMA: rocdl.mfma.f32.16x16x16f16
// WMMA: rocdl.wmma.f32.16x16x16.f16
// ASM: .amdgcn_target "amdgcn-amd-amdhsa--gfx942"
// ASM: v_mfma_f32_16x16x16_f16
func.func @main(%x: !t, %w: !t) -> (!t, !t) {
  %0 = rlx.matmul %x, %w : !t, !t -> !t
  %1 = rlx.unary relu %0 : !t
  %2 = rlx.softmax %1 axis = 1 : !t
  return %1, %2 : !t, !t
}
