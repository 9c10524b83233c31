"""Convolutions and pools."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from rlx.onnx._builder import Builder, rule
from rlx.onnx._rules.reduction import get_identity
from rlx.onnx._value import UNKNOWN, Unsupported, Value

Ints = list[int] | None


class Window:
    """The attributes of a convolution or a pool, with the padding spelled out."""

    def __init__(
        self,
        x: Value,
        kernel_shape: list[int],
        strides: Ints = None,
        dilations: Ints = None,
        pads: Ints = None,
        auto_pad: str = "NOTSET",
        ceil_mode: int = 0,
    ) -> None:
        self.rank, self.sizes = x.rank - 2, list(kernel_shape)
        self.strides, self.dilations = strides or [1] * self.rank, dilations or [1] * self.rank
        self.spans = [(k - 1) * d + 1 for k, d in zip(self.sizes, self.dilations, strict=True)]
        amounts = pads if pads and auto_pad == "NOTSET" else [0] * 2 * self.rank
        self.low, self.high = amounts[: self.rank], amounts[self.rank :]
        # What the last window has beyond the padding.
        self.excess = [0] * self.rank
        for i, (span, stride) in enumerate(zip(self.spans, self.strides, strict=True)):
            if auto_pad.startswith("SAME"):
                covered = 1 if stride == 1 else (x.extent(i + 2) - 1) % stride + 1
                total = max(span - covered, 0)
                self.low[i] = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
                self.high[i] = total - self.low[i]
            elif ceil_mode and auto_pad == "NOTSET":
                room = x.extent(i + 2) + self.low[i] + self.high[i] - span
                last = -(-room // stride) * stride
                self.excess[i] = last - room if last < x.extent(i + 2) + self.low[i] else 0

    def pad(self, x: Value, value: Any, beyond: Any = None) -> Value:
        axes = range(2, x.rank)
        x = x.op("Pad", self.low + self.high, x.like(value), axes)
        last = x.like(value if beyond is None else beyond)
        return x.op("Pad", [0] * self.rank + self.excess, last, axes)

    def list_taps(self, padded: Value) -> list[Value]:
        """For each position in the window, the elements that all windows have there."""
        taps = [padded]
        for i, (span, stride) in enumerate(zip(self.spans, self.strides, strict=True)):
            starts = range(0, span, self.dilations[i])
            taps = [
                x.narrow(i + 2, k, k - span + 1 or UNKNOWN, stride) for x in taps for k in starts
            ]
        return taps

    def add_up(self, padded: Value) -> Value:
        for i, (span, stride) in enumerate(zip(self.spans, self.strides, strict=True)):
            starts = range(0, span, self.dilations[i])
            taps = [padded.narrow(i + 2, k, k - span + 1 or UNKNOWN, stride) for k in starts]
            padded = functools.reduce(Value.__add__, taps)
        return padded

    @property
    def is_plain(self) -> bool:
        """Whether PyTorch's pools have such a window."""
        fits = all(2 * low <= size for low, size in zip(self.low, self.sizes, strict=True))
        return self.low == self.high and fits and not any(self.excess) and self.rank <= 3

    def describe(self) -> dict[str, list[int]]:
        return {"kernel_shape": self.sizes, "strides": self.strides, "pads": self.low + self.high}


@rule("Conv")
def convolve(
    b: Builder, x: Value, w: Value, bias: Value | None = None, group: int = 1, **given: Any
) -> Value:
    given.setdefault("kernel_shape", w.static[2:])
    window = Window(x, **given)
    if window.low != window.high:
        x, window.low, window.high = window.pad(x, 0), [0] * window.rank, [0] * window.rank
    operands = [x, w, bias] if bias else [x, w]
    return b.emit("Conv", *operands, group=group, dilations=window.dilations, **window.describe())


@rule("ConvTranspose")
def convolve_transposed(
    b: Builder,
    x: Value,
    w: Value,
    bias: Value | None = None,
    group: int = 1,
    auto_pad: str = "NOTSET",
    output_padding: Ints = None,
    output_shape: Ints = None,
    **given: Any,
) -> Value:
    given.setdefault("kernel_shape", w.static[2:])
    window = Window(x, **given)
    extra, low, high = output_padding or [0] * window.rank, window.low, window.high
    for i, (span, stride) in enumerate(zip(window.spans, window.strides, strict=True)):
        if output_shape or auto_pad.startswith("SAME"):
            total = span + extra[i] - stride
            if output_shape:
                total += stride * x.extent(i + 2) - output_shape[i - window.rank]
            first = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
            low[i] = max(first, 0)
            high[i] = total - low[i]
    attributes = window.describe() | {"dilations": window.dilations}
    if low == high and not any(extra):
        y = b.emit("ConvTranspose", x, w, group=group, **attributes)
    else:
        y = b.emit(
            "ConvTranspose", x, w, group=group, **attributes | {"pads": [0] * len(low + high)}
        )
        amounts = [-n for n in low] + [more - n for more, n in zip(extra, high, strict=True)]
        y = y.op("Pad", amounts, None, range(2, x.rank))
    return y + bias.along(1, y.rank) if bias else y


@rule("MaxPool")
def pool_maxima(b: Builder, x: Value, *, count: int, storage_order: int = 0, **given: Any) -> Any:
    window = Window(x, **given)
    padded = window.pad(x, get_identity("Max", x.dtype))
    if window.is_plain and x.is_float:
        best = b.emit("MaxPool", x, dilations=window.dilations, **window.describe())
    else:
        best = b.op("Max", *window.list_taps(padded))
    if count == 1:
        return best
    sizes = x.static[2:]
    places = np.arange(math.prod(sizes)).reshape(sizes, order="F" if storage_order else "C")
    positions = window.list_taps(window.pad(b.constant(places.copy("C")[None, None]), -1))
    found = positions[0]
    for tap, position in reversed(list(zip(window.list_taps(padded), positions, strict=True))):
        found = (tap.op("Equal", best) & (position > -1)).where(position, found)
    planes = np.arange(math.prod(x.static[:2])).reshape(x.static[:2] + [1] * window.rank)
    return best, found + b.constant(planes * places.size)


@rule("AveragePool")
def pool_means(b: Builder, x: Value, count_include_pad: int = 0, **given: Any) -> Value:
    window = Window(x, **given)
    if window.is_plain and window.spans == window.sizes:
        node = b.make_node("AveragePool", [x], window.describe(), ["r"])
        settings = [window.sizes, window.strides, window.low, False, bool(count_include_pad)]
        divisor = [None] * (window.rank > 1)
        name, shape = f"avg_pool{window.rank}d", b.infer(node, [x])[0][1]
        return b.call(name, x, *settings, *divisor, shape=shape)
    if count_include_pad and any(window.excess) and window.spans != window.sizes:
        raise Unsupported("ONNX and its runtime differ on how a dilated window past the end counts")
    ones = x.widen().like(1).op("Expand", b.concat([[1, 1], x.op("Shape", start=2)]))
    counts = window.add_up(window.pad(ones, count_include_pad, beyond=0))
    return (window.add_up(window.pad(x.widen(), 0)) / counts).cast(x.dtype)


@rule("LpPool")
def pool_norms(b: Builder, x: Value, p: int = 2, **given: Any) -> Value:
    window = Window(x, **given)
    powers = x.widen().op("Abs").op("Pow", p)
    return window.add_up(window.pad(powers, 0)).op("Pow", 1 / p).cast(x.dtype)


@rule("Col2Im")
def fold_columns(b: Builder, x: Value, image: Value, block: Value, **given: Any) -> Value:
    sizes, (batch, rows, _) = image.read(), x.static
    places = b.constant(np.arange(math.prod(sizes)).reshape(1, 1, *sizes))
    window = Window(places, block.read(), **given)
    # The padding goes to one more pixel, which is dropped.
    taps = b.stack(window.list_taps(window.pad(places, math.prod(sizes)))).reshape([1, 1, -1])
    x = x.reshape([batch, rows // math.prod(window.sizes), -1])
    zeros = x.like(0).op("Expand", [*x.static[:2], math.prod(sizes) + 1])
    sums = zeros.op("ScatterElements", taps.op("Expand", x.static), x, axis=2, reduction="add")
    return sums.narrow(2, 0, -1).reshape(x.static[:2] + sizes)


@rule("MaxUnpool")
def unpool(b: Builder, x: Value, indices: Value, shape: Value | None = None, **given: Any) -> Value:
    window = Window(x, **given)
    axes = zip(x.static[2:], window.strides, window.sizes, window.low, window.high, strict=True)
    sizes = x.static[:2] + [(n - 1) * step + size - low - high for n, step, size, low, high in axes]
    sizes = shape.read() if shape else sizes
    zeros = x.like(0).op("Expand", [math.prod(sizes)])
    return zeros.op("ScatterElements", indices.reshape([-1]), x.reshape([-1])).reshape(sizes)
