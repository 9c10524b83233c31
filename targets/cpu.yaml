# What the CPU back end compiles.
version: 1
name: cpu
extends: general
ops: [
  pad, scatter, update_slice, kv_append, sort, histogram, fma, reduce_window,
  fft, rfft, irfft, cholesky, triangular_solve, lu, qr, householder_product, eigh, svd,
  scaled_grouped_matmul, synth_matmul, spline_activation, lora_matmul,
  gated_delta_net, gated_delta_net_backward, attention_backward,
  if, while, scan, scan_backward, scan_backward_xs,
]
