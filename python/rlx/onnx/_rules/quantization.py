"""Linear quantization."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper

from rlx.onnx._builder import Builder, rule
from rlx.onnx._value import Unsupported, Value


def spread(given: Value, x: Value, axis: int, block_size: int) -> Value:
    """Shapes a scale or a zero point to broadcast over `x`."""
    if block_size:
        return given.take(np.arange(x.extent(axis)) // block_size, axis)
    return given.reshape([]) if given.shape in ((), (1,)) else given.along(axis, x.rank)


def round_to(levels: Value, zero: Value) -> Value:
    if zero.dtype.kind not in "iu":
        raise Unsupported(f"quantizing to {zero.dtype} is not supported")
    ends = np.iinfo(zero.dtype)
    shifted = levels.widen().op("Round") + zero.cast(levels.widen().dtype)
    return shifted.clip(ends.min, ends.max).cast(zero.dtype)


@rule("QuantizeLinear")
def quantize(
    b: Builder,
    x: Value,
    scale: Value,
    zero: Value | None = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    dtype = helper.tensor_dtype_to_np_dtype(output_dtype or onnx.TensorProto.UINT8)
    zero = spread(zero, x, axis, block_size) if zero else b.constant(np.zeros((), dtype))
    x, scale = (y.op("Cast", to=precision or scale.code) for y in (x, scale))
    return round_to(x / spread(scale, x, axis, block_size), zero)


@rule("DequantizeLinear")
def dequantize(
    b: Builder,
    x: Value,
    scale: Value,
    zero: Value | None = None,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    steps = x.cast(np.float32)
    steps = steps - spread(zero, x, axis, block_size).cast(np.float32) if zero else steps
    values = steps * spread(scale, x, axis, block_size).cast(np.float32)
    return values.op("Cast", to=output_dtype or scale.code)


@rule("DynamicQuantizeLinear")
def quantize_dynamically(b: Builder, x: Value) -> tuple[Value, ...]:
    low, high = (
        x.op("ReduceMin", keepdims=0).op("Min", 0),
        x.op("ReduceMax", keepdims=0).op("Max", 0),
    )
    scale = high.op("Equal", low).where(1, (high - low) / 255)
    zero = (-low / scale).clip(0, 255).op("Round").cast(np.uint8)
    return round_to(x / scale, zero), scale, zero


def center(x: Value, zero: Value | None, axis: int, dtype: DTypeLike) -> Value:
    if not zero or (zero.data is not None and not zero.data.any()):
        return x.cast(dtype)
    return x.cast(dtype) - (spread(zero, x, axis, 0) if zero.rank == 1 else zero).cast(dtype)


@rule("MatMulInteger")
def multiply(
    b: Builder, x: Value, y: Value, x_zero: Value | None = None, y_zero: Value | None = None
) -> Value:
    sums, floats = (
        center(x, x_zero, -2, dtype) @ center(y, y_zero, -1, dtype)
        for dtype in (np.int32, np.float32)
    )
    sums.floats = floats
    return sums


@rule("ConvInteger")
def convolve(
    b: Builder,
    x: Value,
    w: Value,
    x_zero: Value | None = None,
    w_zero: Value | None = None,
    **given: Any,
) -> Value:
    """ONNX convolves only floats. Sums of bytes are exact in `f64`."""
    exact, floats = (
        center(x, x_zero, 1, dtype).op("Conv", center(w, w_zero, 0, dtype), **given)
        for dtype in (np.float64, np.float32)
    )
    sums = exact.op("Round").cast(np.int32)
    sums.floats = floats
    return sums


@rule("QLinearMatMul")
def multiply_and_round(b: Builder, *operands: Value) -> Value:
    x, x_scale, x_zero, y, y_scale, y_zero, scale, zero = operands
    sums = b.op("MatMulInteger", x, y, x_zero, y_zero).cast(np.float32)
    x_scale = spread(x_scale, sums, -2, 0) if x_scale.rank == 1 else x_scale
    return round_to(sums * (x_scale * y_scale / scale).widen(), zero)


@rule("QLinearConv")
def convolve_and_round(b: Builder, *operands: Value, **given: Any) -> Value:
    x, x_scale, x_zero, w, w_scale, w_zero, scale, zero, *bias = operands
    sums = b.op("ConvInteger", x, w, x_zero, w_zero, **given).cast(np.float32)
    sums = sums + bias[0].cast(np.float32).along(1, x.rank) if bias else sums
    return round_to(sums * spread(x_scale * w_scale / scale, x, 1, 0), zero)
