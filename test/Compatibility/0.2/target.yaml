version: 1
name: stored
extends: minimal
ops:
  - softmax: {types: [f32], max_rank: 2, axis: last}
  - softmax: {types: [bf16]}
defaults: {max_rank: 4}
convert: {i64: i32}
fallback: cpu
transfer_cost: 0
rewrites: [rewrites.mlir]
