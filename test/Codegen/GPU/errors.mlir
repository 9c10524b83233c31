// RUN: not rlx-compile %s --target=cuda:sm_70 -o %t.rlx 2>&1 | FileCheck %s --check-prefix=CHIP
// RUN: not env CUDA_HOME=%t.none rlx-compile %s --target=cuda:sm_90 -o %t.rlx 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CUDA
// RUN: not env ROCM_PATH=%t.none rlx-compile %s --target=rocm:gfx942 -o %t.rlx 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ROCM
// RUN: not rlx-run %s --input=4xf32 --emulate 2>&1 | FileCheck %s --check-prefix=EMULATE

// CHIP: error: unknown GPU 'cuda:sm_70'; expected one of cuda:sm_80,
// CUDA: error: the CUDA target is off, since there is no bin/ptxas
// ROCM: error: the ROCm target is off, since there is no amdgcn/bitcode/ocml.bc
// EMULATE: error: --emulate needs a GPU's target
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = rlx.unary relu %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}
