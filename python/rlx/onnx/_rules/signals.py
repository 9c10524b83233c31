"""Fourier transforms. A signal's last axis has its real part, and perhaps an imaginary one."""

from __future__ import annotations

import numpy as np

from rlx.onnx._builder import Builder, rule
from rlx.onnx._value import Value


@rule("DFT")
def transform(
    b: Builder,
    given: Value,
    length: Value | None = None,
    along: Value | None = None,
    inverse: int = 0,
    onesided: int = 0,
) -> Value:
    x, axis = given.widen(), (along.reshape([]).read() if along else -2) % given.rank
    size = 2 * (x.extent(axis) - 1) if inverse and onesided else x.extent(axis)
    size = length.reshape([]).read() if length else size
    kept = size // 2 + 1 if inverse and onesided else size
    x = x.op("Pad", [0, 0, kept - x.extent(axis), 2 - x.extent(-1)], None, [axis, -1])
    z = b.call(
        "view_as_complex", x, dtype=np.result_type(x.dtype, np.complex64), shape=x.shape[:-1]
    )
    # PyTorch's normalization 2 divides by the length.
    if inverse and onesided:
        shape = [size if i == axis else extent for i, extent in enumerate(z.shape)]
        y = b.call("_fft_c2r", z, [axis], 2, size, dtype=x.dtype, shape=shape).unsqueeze(-1)
        return y.cast(given.dtype)
    z = b.call("_fft_c2c", z, [axis], 2 * inverse, not inverse)
    y = b.call("view_as_real", z, dtype=x.dtype, shape=x.shape).cast(given.dtype)
    return y.narrow(axis, 0, size // 2 + 1) if onesided else y


@rule("STFT")
def transform_frames(
    b: Builder,
    x: Value,
    step: Value,
    window: Value | None = None,
    length: Value | None = None,
    onesided: int = 1,
) -> Value:
    size = length.reshape([]).read() if length else window.extent(0) if window else x.extent(1)
    starts = b.op("Range", np.int64(0), x.size(1) - (size - 1), step.cast(np.int64))
    frames = x.take(starts.unsqueeze(1) + np.arange(size), 1)
    return (frames * window.unsqueeze(1) if window else frames).op("DFT", onesided=onesided)
