version: 1
name: stored
extends: minimal
ops:
  - softmax: {types: [f32], max_rank: 2, axis: last}
  - pad: {kinds: [constant]}
  - group_norm
  - layer_norm
  - custom
without: [conv]
force_native: [matmul]
force_common: [layer_norm]
dispatch: prefer_native
kernels: [my.op]
f64: false
unroll_budget: 1000
memory_budget: 1000000
reduce_last_axis_only: true
