"""Functions of each element."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
import onnx
from onnx import helper

from rlx.onnx._builder import Builder, rule
from rlx.onnx._value import COMPUTED, Unsupported, Value

# The largest number of each.
BYTE_FLOATS = {"float8_e4m3fn": 448, "float8_e4m3fnuz": 240}
BYTE_FLOATS |= {"float8_e5m2": 57344, "float8_e5m2fnuz": 57344}


@rule("Cast")
def cast(b: Builder, x: Value, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    if to == onnx.TensorProto.STRING:
        raise Unsupported("strings are not supported")
    dtype = np.dtype(helper.tensor_dtype_to_np_dtype(to))
    if dtype == x.dtype:
        return x
    if dtype == np.float32 and x.floats:
        return x.floats
    odd = {kind.name for kind in (dtype, x.dtype) if kind.itemsize == 1 and kind.isbuiltin != 1}
    if odd - set(BYTE_FLOATS) or (dtype.name in odd and not saturate):
        raise Unsupported(f"this cast from {x.dtype} to {dtype} is not supported")
    if dtype.name in odd:
        largest, x = BYTE_FLOATS[dtype.name], x.cast(np.float32)
        if b.opset < 24 and dtype.name.endswith("fnuz"):
            x = x.op("IsInf").where(math.nan, x)
        x = x.clip(-largest, largest)
    if x.sources != frozenset() and (odd or dtype.name in ("int16", "uint16", "uint32", "uint64")):
        return b.call("_to_copy", x, dtype=dtype)
    return b.emit("Cast", x, to=to)


@rule("BitCast")
def reinterpret(b: Builder, x: Value, to: int) -> Value:
    dtype = np.dtype(helper.tensor_dtype_to_np_dtype(to))
    if bool in (x.dtype, dtype):
        return x.cast(dtype)
    return b.call("view.dtype", x, None, dtype=dtype)


@rule("Expm1")
def expm1(b: Builder, x: Value) -> Value:
    return b.call("expm1", x)


@rule("Log1p")
def log1p(b: Builder, x: Value) -> Value:
    return b.call("log1p", x)


@rule("CastLike")
def cast_like(b: Builder, x: Value, other: Value, **attributes: Any) -> Value:
    return x.op("Cast", to=other.code, **attributes)


@rule("Equal")
def equal(b: Builder, x: Value, y: Value) -> Any:
    """Exporters look for a -1 in each shape that they expand to."""
    if x.outline is None or COMPUTED in x.outline:
        return NotImplemented
    if y.data is not None and (y.data < 0).all():
        return b.constant(np.asarray(x.outline == y.data))
    return NotImplemented


@rule("Where")
def where(b: Builder, condition: Value, x: Value, y: Value) -> Any:
    flags = condition.data if condition.shape == x.shape == y.shape else None
    if flags is not None and flags.all() == flags.any():
        return x if flags.all() else y
    return NotImplemented


@rule("Div")
def divide(b: Builder, x: Value, y: Value) -> Any:
    """Torch-MLIR would divide integers as floats."""
    if x.is_float or None not in (x.sources, y.sources):
        return NotImplemented
    shape = b.infer(b.make_node("Div", [x, y], {}, ["r"]), [x, y])[0][1]
    return b.call("div.Tensor_mode", x, y, "trunc", shape=shape)


@rule("Mod")
def remainder(b: Builder, x: Value, y: Value, fmod: int = 0) -> Value:
    return b.emit("Mod", x, y, fmod=fmod)


@rule("Sum")
def add_all(b: Builder, *terms: Value) -> Value:
    return functools.reduce(Value.__add__, terms)


@rule("Mean")
def average(b: Builder, *terms: Value) -> Value:
    return add_all(b, *terms) / len(terms)  # type: ignore[no-any-return]


@rule("Clip")
def clip(b: Builder, x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    x = x.op("Max", low.reshape([])) if low else x
    return x.op("Min", high.reshape([])) if high else x


@rule("IsInf")
def is_infinite(b: Builder, x: Value, detect_negative: int = 1, detect_positive: int = 1) -> Value:
    x = x.widen()
    low, high = (
        -math.inf if detect_negative else math.nan,
        math.inf if detect_positive else math.nan,
    )
    return x.op("Equal", low) | x.op("Equal", high)


@rule("BitShift")
def shift(b: Builder, x: Value, y: Value, direction: str) -> Value:
    return b.emit("BitShift", x, y, direction=direction)


@rule("Softplus")
def softplus(b: Builder, x: Value) -> Value:
    wide = x.widen()
    return (wide.op("Relu") + b.call("log1p", (-wide.op("Abs")).op("Exp"))).cast(x.dtype)


@rule("Mish")
def mish(b: Builder, x: Value) -> Value:
    return x * x.op("Softplus").op("Tanh")


@rule("Dropout")
def dropout(
    b: Builder,
    x: Value,
    ratio: Value | None = None,
    is_training: Value | None = None,
    seed: int = 0,
) -> tuple[Value, Value]:
    if is_training and is_training.read() and (not ratio or ratio.read()):
        raise Unsupported("random numbers are not supported")
    return x, b.constant(np.array(True)).op("Expand", x.op("Shape"))
