"""Reductions, running sums and rankings."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rlx.onnx._builder import RULES, Builder, rule
from rlx.onnx._rules.movement import count_along
from rlx.onnx._value import UNKNOWN, Value


def get_identity(kind: str, dtype: np.dtype[Any]) -> Any:
    if kind not in ("Max", "Min"):
        return {"Sum": 0, "Prod": 1, "Mean": math.nan}[kind]
    if dtype.kind in "iu":
        return np.iinfo(dtype).min if kind == "Max" else np.iinfo(dtype).max
    return kind == "Min" if dtype.kind == "b" else -math.inf if kind == "Max" else math.inf


def reduce(
    kind: str,
    b: Builder,
    x: Value,
    axes: Value | None = None,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Value:
    chosen = sorted({axis % x.rank for axis in axes.read()}) if axes else []
    chosen = chosen or ([] if noop_with_empty_axes else list(range(x.rank)))
    if kind in DERIVED:
        return DERIVED[kind](x.widen(), chosen, bool(keepdims)).cast(x.dtype)
    if not chosen:
        return x
    if 0 in x.shape:
        shape = [
            1 if i in chosen else n for i, n in enumerate(x.static) if keepdims or i not in chosen
        ]
        return x.like(get_identity(kind, x.dtype)).op("Expand", shape)
    if x.dtype == bool:
        return x.cast(np.uint8).reduce(kind, chosen, bool(keepdims)).cast(bool)
    if kind == "Mean" and not x.is_float:
        return x.cast(np.float64).reduce(kind, chosen, bool(keepdims)).cast(x.dtype)
    if kind == "Prod":
        for axis in chosen:
            x = b.emit("ReduceProd", x, [axis], keepdims=1)
        return x if keepdims else x.op("Squeeze", chosen)
    return b.emit(f"Reduce{kind}", x, chosen, keepdims=keepdims)


def as_float(x: Value) -> Value:
    return x if x.is_float else x.cast(np.float64)


def log_sum_exp(x: Value, axes: list[int], keep: bool) -> Value:
    top = as_float(x).reduce("Max", axes, keep=True)
    top = top.op("IsInf").where(0, top)
    result = (as_float(x) - top).op("Exp").reduce("Sum", axes, keep=True).op("Log") + top
    return result if keep else result.op("Squeeze", axes)


DERIVED: dict[str, Callable[[Value, list[int], bool], Value]] = {
    "L1": lambda x, axes, keep: x.op("Abs").reduce("Sum", axes, keep),
    "L2": lambda x, axes, keep: as_float(x).reduce("SumSquare", axes, keep).op("Sqrt"),
    "LogSum": lambda x, axes, keep: as_float(x).reduce("Sum", axes, keep).op("Log"),
    "LogSumExp": log_sum_exp,
    "SumSquare": lambda x, axes, keep: (x * x).reduce("Sum", axes, keep),
}
for name in ("Max", "Mean", "Min", "Prod", "Sum", *DERIVED):
    RULES[f"Reduce{name}"] = functools.partial(reduce, name)


def flip(x: Value, axis: int) -> Value:
    return x.narrow(axis, -1, -UNKNOWN, -1)


def find_extremum(
    kind: str, b: Builder, x: Value, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Value:
    found = b.emit(kind, flip(x, axis) if select_last_index else x, axis=axis, keepdims=keepdims)
    return x.size(axis).reshape([]) - 1 - found if select_last_index else found


for name in ("ArgMax", "ArgMin"):
    RULES[name] = functools.partial(find_extremum, name)


@rule("Hardmax")
def hardmax(b: Builder, x: Value, axis: int = -1) -> Value:
    return x.op("ArgMax", axis=axis).op("Equal", count_along(b, x, axis)).cast(x.dtype)


def accumulate(
    kind: str, b: Builder, x: Value, along: Value, exclusive: int = 0, reverse: int = 0
) -> Value:
    axis = along.reshape([]).read() % x.rank
    x = flip(x, axis) if reverse else x
    if exclusive:
        x = x.op("Pad", [1, 0], get_identity(kind, x.dtype), [axis]).narrow(axis, 0, -1)
    results = b.call(f"cum{kind.lower()}", x, axis, None)
    return flip(results, axis) if reverse else results


for name in ("Prod", "Sum"):
    RULES[f"Cum{name}"] = functools.partial(accumulate, name)


@rule("TopK")
def top_k(b: Builder, x: Value, k: Value, axis: int = -1, largest: int = 1, sorted: int = 1) -> Any:
    operands = [x, b.convert(k.reshape([1]).read(), None)]
    return tuple(b.emit_all("TopK", operands, {"axis": axis, "largest": largest}, [None, None]))


@rule("GlobalAveragePool")
def pool_mean(b: Builder, x: Value) -> Value:
    return x.reduce("Mean", range(2, x.rank), keep=True)


@rule("GlobalMaxPool")
def pool_maximum(b: Builder, x: Value) -> Value:
    return x.reduce("Max", range(2, x.rank), keep=True)


@rule("GlobalLpPool")
def pool_norm(b: Builder, x: Value, p: int = 2) -> Value:
    return x.op("Abs").op("Pow", p).reduce("Sum", range(2, x.rank), keep=True).op("Pow", 1 / p)
