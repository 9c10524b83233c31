"""Constants, shapes, and the ops that only move elements."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from rlx.onnx._builder import Builder, rule
from rlx.onnx._value import COMPUTED, UNKNOWN, Unsupported, Value


def read_extents(shape: Value) -> list[int | None]:
    """The elements of a vector that is a shape, as far as they are known."""
    shape.specialize()
    known = shape.outline if shape.data is None else shape.data
    if known is None:
        return [None] * shape.extent(0)
    return [None if size in (UNKNOWN, COMPUTED) else size for size in known.reshape(-1).tolist()]


def multiply_all(b: Builder, sizes: Iterable[Value]) -> Value:
    """Of vectors of one extent."""
    return functools.reduce(Value.__mul__, sizes, b.constant(np.ones(1, np.int64)))


@rule("Constant")
def constant(b: Builder, **attributes: Any) -> Value:
    ((kind, given),) = attributes.items()
    if kind == "value" and given.data_type != given.STRING:
        return b.constant(numpy_helper.to_array(given))
    if not kind.startswith(("value_float", "value_int")):
        raise Unsupported("only dense tensors of numbers are supported")
    return b.constant(np.array(given, np.float32 if "float" in kind else np.int64))


@rule("Identity")
def identity(b: Builder, x: Any) -> Any:
    return (x,)


@rule("Shape")
def get_shape(b: Builder, x: Value, start: int = 0, end: int | None = None) -> Value:
    outline = np.array([UNKNOWN if size is None else size for size in x.shape], np.int64)
    if UNKNOWN not in outline[start:end]:
        return b.constant(outline[start:end])
    whole = b.emit("Shape", x)
    whole.outline, whole.sources = outline, None
    return whole.narrow(0, start, x.rank if end is None else end)


@rule("Size")
def get_size(b: Builder, x: Value) -> Value:
    return multiply_all(b, map(x.size, range(x.rank))).reshape([])


@rule("Reshape")
def reshape(b: Builder, x: Value, shape: Value, allowzero: int = 0) -> Value:
    sizes = read_extents(shape)
    sizes = [x.shape[i] if size == 0 and not allowzero else size for i, size in enumerate(sizes)]
    if None not in sizes and None not in x.shape:
        try:
            sizes = list(np.broadcast_to(0, x.static).reshape(sizes).shape)  # type: ignore[arg-type]
        except ValueError as error:
            raise Unsupported(str(error)) from None
        return x if sizes == x.static else b.emit("Reshape", x, sizes, shape=sizes, allowzero=1)
    result = [None if size == -1 else size for size in sizes]
    # No extent that is computed is taken to be 0, which would mean that of the input.
    is_literal = allowzero or 0 not in read_extents(shape)
    return b.emit("Reshape", x, shape, shape=result, allowzero=int(is_literal))


@rule("Flatten")
def flatten(b: Builder, x: Value, axis: int = 1) -> Value:
    sizes = [x.size(i) for i in range(x.rank)]
    shape = b.concat([multiply_all(b, sizes[:axis]), multiply_all(b, sizes[axis:])])
    return x.op("Reshape", shape, allowzero=1)


@rule("Squeeze")
def squeeze(b: Builder, x: Value, axes: Value | None = None) -> Value:
    ones = axes.read() if axes else [i for i, size in enumerate(x.static) if size == 1]
    chosen = sorted(axis % x.rank for axis in np.ravel(ones).astype(int).tolist())
    return b.emit("Squeeze", x, chosen) if chosen else x


@rule("Unsqueeze")
def unsqueeze(b: Builder, x: Value, axes: Value) -> Value:
    given = np.ravel(axes.read()).astype(int).tolist()
    chosen = sorted(axis % (x.rank + len(given)) for axis in given)
    return b.emit("Unsqueeze", x, chosen) if chosen else x


@rule("Transpose")
def transpose(b: Builder, x: Value, perm: list[int] | None = None) -> Value:
    order = list(range(x.rank))[::-1] if perm is None else perm
    return x if order == sorted(order) else b.emit("Transpose", x, perm=order)


@rule("Expand")
def expand(b: Builder, x: Value, shape: Value) -> Value:
    sizes = read_extents(shape)
    x = x.unsqueeze(*range(len(sizes) - x.rank))
    sizes = [1] * (x.rank - len(sizes)) + sizes
    pairs = zip(x.shape, sizes, strict=True)
    result = [own if size == 1 or own not in (1, None) else size for own, size in pairs]
    if None in result:
        return b.emit("Expand", x, shape, shape=result)
    return x if result == list(x.shape) else b.emit("Expand", x, result, shape=result)


@rule("ConstantOfShape")
def fill(b: Builder, shape: Value, value: onnx.TensorProto | None = None) -> Value:
    element = numpy_helper.to_array(value) if value else np.float32(0)
    return b.constant(np.reshape(element, ())).op("Expand", shape)


@rule("Range")
def make_range(b: Builder, start: Value, end: Value, step: Value, stash_type: int = 1) -> Value:
    dtype = start.dtype
    start, end, step = (x.reshape([]).widen() for x in (start, end, step))
    count = ((end - start).cast(np.float64) / step.cast(np.float64)).op("Ceil").cast(np.int64)
    count = count.op("Max", 0)
    count.specialize()
    size = None if count.data is None else count.read()
    numbers = b.emit("Range", np.int64(0), count, np.int64(1), shape=[size])
    return (numbers.cast(start.dtype) * step + start).cast(dtype)


@rule("Concat")
def concat(b: Builder, *pieces: Value, axis: int) -> Value:
    kept = [x for x in pieces if x.shape[axis] != 0] or pieces[:1]
    return kept[0] if len(kept) == 1 else b.emit("Concat", *kept, axis=axis % kept[0].rank)


def slice_axis(b: Builder, x: Value, axis: int, start: Value, end: Value, step: int) -> Value:
    shape = list(x.shape)
    if start.data is None or end.data is None or (size := shape[axis]) is None:
        if step < 0:
            if start.read() != [-1] or end.read()[0] > -(2**31) + 1:
                raise Unsupported("it goes backwards over a part of a dynamic extent")
            last = x.size(axis).reshape([]) - 1
            return x.take(b.op("Range", last, -1, step), axis)
        shape[axis] = None
        return b.emit("Slice", x, start, end, [axis], [step], shape=shape)
    # Going backwards, a start before the axis is its first element.
    first = max(start.read()[0], -size)
    places = range(size)[first : end.read()[0] : step]
    if step < 0 and places:
        return x if size == 1 else x.take(places, axis)
    shape[axis], low = len(places), places[0] if places else 0
    if len(places) == size:
        return x
    high = places[-1] + 1 if places else 0
    return b.emit("Slice", x, [low], [high], [axis], [min(abs(step), size)], shape=shape)


@rule("Slice")
def take_slice(
    b: Builder,
    x: Value,
    starts: Value,
    ends: Value,
    axes: Value | None = None,
    steps: Value | None = None,
) -> Value:
    starts.specialize()
    ends.specialize()
    count = starts.extent(0)
    chosen, strides = axes.read() if axes else range(count), steps.read() if steps else [1] * count
    if 0 in strides:
        raise Unsupported("a step is 0")
    for i, (axis, step) in enumerate(zip(chosen, strides, strict=True)):
        start, end = (y.take([i], 0) if count > 1 else y for y in (starts, ends))
        x = slice_axis(b, x, axis % x.rank, start.cast(np.int64), end.cast(np.int64), step)
    return x


def split_by(x: Value, sizes: Sequence[int], axis: int) -> tuple[Value, ...]:
    ends = [0, *itertools.accumulate(sizes)]
    if x.shape[axis] not in (None, ends[-1]):
        raise Unsupported(f"the pieces have {ends[-1]} elements, and the axis {x.shape[axis]}")
    return tuple(x.narrow(axis, start, end) for start, end in itertools.pairwise(ends))


@rule("Split")
def split(
    b: Builder,
    x: Value,
    sizes: Value | None = None,
    *,
    axis: int = 0,
    num_outputs: int = 0,
    count: int,
) -> tuple[Value, ...]:
    if sizes:
        return split_by(x, sizes.read(), axis)
    step = -(-x.extent(axis) // count)
    return tuple(x.narrow(axis, i * step, (i + 1) * step) for i in range(count))


@rule("Tile")
def tile(b: Builder, x: Value, repeats: Value) -> Value:
    for axis, count in enumerate(read_extents(repeats)):
        if count != 1:
            times, sizes = repeats.take([axis], 0), [x.size(i) for i in range(x.rank)]
            spread = x.unsqueeze(axis).op("Expand", b.concat([times, *[[1]] * (x.rank - axis)]))
            sizes[axis] = sizes[axis] * times
            x = spread.op("Reshape", b.concat(sizes), allowzero=1)
    return x


@rule("Pad")
def pad(
    b: Builder,
    x: Value,
    pads: Value,
    value: Value | None = None,
    axes: Value | None = None,
    mode: str = "constant",
) -> Value:
    chosen = [axis % x.rank for axis in axes.read()] if axes else list(range(x.rank))
    amounts, count = read_extents(pads), len(chosen)
    element = value.reshape([]) if value else x.like(0)
    for i, axis in enumerate(chosen):
        low, high = amounts[i], amounts[i + count]
        if low is not None and high is not None and min(low, high) < 0:
            cuts, low, high = (
                (max(-low, 0), high if high < 0 else UNKNOWN),
                max(low, 0),
                max(high, 0),
            )
            if mode == "constant":
                x = x.op("Pad", [low, high], element, [axis]).narrow(axis, *cuts)
                continue
            x = x.narrow(axis, *cuts)
        if low == high == 0:
            continue
        if mode != "constant":
            x = x.take(list_padded(b, x, axis, low, high, mode), axis)
            continue
        borders = []
        for amount, place in (low, i), (high, i + count):
            sizes: list[Any] = [x.size(other) for other in range(x.rank)]
            sizes[axis] = pads.take([place], 0) if amount is None else [amount]
            borders.append(element.op("Expand", b.concat(sizes)))
        x = b.concat([borders[0], x, borders[1]], axis)
    return x


def list_padded(
    b: Builder, x: Value, axis: int, low: int | None, high: int | None, mode: str
) -> Value:
    """The position that each element of a padded axis is read from."""
    if low is None or high is None or mode not in ("edge", "reflect", "wrap"):
        raise Unsupported(f"expected constant amounts, and no mode '{mode}'")
    size = x.size(axis).reshape([])
    places = b.op("Range", size.like(-low), size + high, 1)
    if mode == "reflect":
        places = places.op("Mod", (size * 2 - 2).op("Max", 1))
        return places.op("Min", size * 2 - 2 - places)
    return places.clip(0, size - 1) if mode == "edge" else places.op("Mod", size)


@rule("CenterCropPad")
def crop_or_pad(b: Builder, x: Value, shape: Value, axes: list[int] | None = None) -> Value:
    for axis, size in zip(axes or range(x.rank), shape.read(), strict=True):
        low = int((size - x.extent(axis)) / 2)
        x = x.op("Pad", [low, size - x.extent(axis) - low], None, [axis])
    return x


@rule("DepthToSpace")
def depth_to_space(b: Builder, x: Value, blocksize: int, mode: str = "DCR") -> Value:
    (n, c, h, w), s = x.static, blocksize
    if mode == "DCR":
        x = x.reshape([n, s, s, c // s**2, h, w]).transpose([0, 3, 4, 1, 5, 2])
    else:
        x = x.reshape([n, c // s**2, s, s, h, w]).transpose([0, 1, 4, 2, 5, 3])
    return x.reshape([n, c // s**2, h * s, w * s])


@rule("SpaceToDepth")
def space_to_depth(b: Builder, x: Value, blocksize: int, mode: str = "DCR") -> Value:
    (n, c, h, w), s = x.static, blocksize
    order = [0, 3, 5, 1, 2, 4] if mode == "DCR" else [0, 1, 3, 5, 2, 4]
    blocks = x.reshape([n, c, h // s, s, w // s, s]).transpose(order)
    return blocks.reshape([n, c * s**2, h // s, w // s])


def count_along(b: Builder, x: Value, axis: int) -> Value:
    """The positions of an axis, shaped to broadcast along it."""
    return b.op("Range", np.int64(0), x.size(axis), np.int64(1)).along(axis, x.rank)


@rule("Trilu")
def take_triangle(b: Builder, x: Value, diagonal: Value | None = None, upper: int = 1) -> Value:
    offsets = count_along(b, x, -1) - count_along(b, x, -2)
    limit = diagonal.reshape([]) if diagonal else 0
    return (offsets < limit if upper else offsets > limit).where(0, x)


@rule("EyeLike")
def eye(b: Builder, x: Value, dtype: int | None = None, k: int = 0) -> Value:
    return (
        (count_along(b, x, 1) - count_along(b, x, 0)).op("Equal", k).op("Cast", to=dtype or x.code)
    )
