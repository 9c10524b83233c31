"""Reading and writing by indices."""

from __future__ import annotations

import numpy as np

from rlx.onnx._builder import Builder, rule
from rlx.onnx._rules.movement import count_along, multiply_all
from rlx.onnx._value import UNKNOWN, Value


def wrap(indices: Value, size: Value) -> Value:
    """Counts the negative ones from the end."""
    indices = indices.cast(np.int64)
    return (indices < 0).where(indices + size.reshape([]), indices)


@rule("Gather")
def gather(b: Builder, x: Value, indices: Value, axis: int = 0) -> Value:
    return b.emit("Gather", x, indices.cast(np.int64), axis=axis % x.rank)


@rule("GatherElements")
def gather_elements(b: Builder, x: Value, indices: Value, axis: int = 0) -> Value:
    return b.emit("GatherElements", x, wrap(indices, x.size(axis)), axis=axis % x.rank)


def merge_axes(b: Builder, x: Value, count: int) -> Value:
    """Makes one axis of the first `count`."""
    rows = multiply_all(b, map(x.size, range(count)))
    return x.op("Reshape", b.concat([rows, x.op("Shape", start=count)]), allowzero=1)


def get_offsets(b: Builder, x: Value, indices: Value, batch_rank: int) -> Value:
    """For each vector of `indices`, its row among the axes of `x` that it indexes."""
    first = indices.take(0, -1)
    offsets = b.constant(np.array(0))
    for axis in range(batch_rank + indices.extent(-1)):
        size = x.size(axis).reshape([])
        if axis < batch_rank:
            offsets = offsets * size + count_along(b, first, axis)
            continue
        own = wrap(indices.take(axis - batch_rank, -1), size)
        # One that is out of range must not land in another row, but fail the call.
        is_inside = (own > -1) & (own < size) & (offsets < UNKNOWN)
        offsets = is_inside.where(offsets * size + own, UNKNOWN)
    return offsets


@rule("GatherND")
def gather_slices(b: Builder, x: Value, indices: Value, batch_dims: int = 0) -> Value:
    rows = merge_axes(b, x, batch_dims + indices.extent(-1))
    return rows.take(get_offsets(b, x, indices, batch_dims), 0)


@rule("ScatterElements")
def scatter(
    b: Builder, x: Value, indices: Value, updates: Value, axis: int = 0, reduction: str = "none"
) -> Value:
    operands = x, axis, wrap(indices, x.size(axis)), updates
    kinds = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin"}
    if reduction == "none":
        return b.call("scatter.src", *operands)
    return b.call("scatter_reduce.two", *operands, kinds.get(reduction, reduction), True)


@rule("ScatterND")
def scatter_slices(
    b: Builder, x: Value, indices: Value, updates: Value, reduction: str = "none"
) -> Value:
    rows, updates = merge_axes(b, x, indices.extent(-1)), merge_axes(b, updates, indices.rank - 1)
    offsets = merge_axes(b, get_offsets(b, x, indices, 0), indices.rank - 1)
    places = offsets.along(0, updates.rank).op("Expand", updates.op("Shape"))
    written = rows.op("ScatterElements", places, updates, reduction=reduction)
    return written.op("Reshape", x.op("Shape"), allowzero=1)


@rule("TensorScatter")
def update_cache(
    b: Builder,
    x: Value,
    update: Value,
    starts: Value | None = None,
    axis: int = -2,
    mode: str = "linear",
) -> Value:
    places = count_along(b, update, axis) + (starts.along(0, x.rank) if starts else 0)
    places = places.op("Mod", x.size(axis)) if mode == "circular" else places
    return x.op("ScatterElements", places.op("Expand", update.op("Shape")), update, axis=axis)


@rule("OneHot")
def one_hot(b: Builder, indices: Value, depth: Value, values: Value, axis: int = -1) -> Value:
    size = depth.reshape([]).cast(np.int64)
    classes = b.op("Range", np.int64(0), size, np.int64(1)).along(axis, indices.rank + 1)
    is_hot = wrap(indices, size).unsqueeze(axis).op("Equal", classes)
    return is_hot.where(values.take(1, 0), values.take(0, 0))


@rule("NonZero")
def find_nonzero(b: Builder, x: Value) -> Value:
    return b.call("nonzero", x, dtype=np.int64, shape=[None, x.rank]).move(0, 1)


@rule("Compress")
def compress(b: Builder, x: Value, condition: Value, axis: int | None = None) -> Value:
    places = condition.op("NonZero").take(0, 0)
    return x.reshape([-1]).take(places, 0) if axis is None else x.take(places, axis)


@rule("ReverseSequence")
def reverse_sequences(
    b: Builder, x: Value, lengths: Value, batch_axis: int = 1, time_axis: int = 0
) -> Value:
    times, ends = count_along(b, x, time_axis), lengths.cast(np.int64).along(batch_axis, x.rank)
    places = (times < ends).where(ends - 1 - times, times).op("Expand", x.op("Shape"))
    return x.op("GatherElements", places, axis=time_axis)
