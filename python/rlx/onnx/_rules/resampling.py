"""Resizing, and sampling on a grid."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from rlx._arrays import Array
from rlx.onnx._builder import Builder, rule
from rlx.onnx._value import Unsupported, Value


def locate(mode: str, size: int, count: int, scale: float, region: Sequence[float]) -> Array:
    """Where each of `count` results is, on an axis of `size` elements."""
    i, length = np.arange(count, dtype=np.float64), size * scale
    half = (i + 0.5) / scale - 0.5
    steps = i / max(count - 1, 1)
    match mode:
        case "half_pixel":
            return half
        case "half_pixel_symmetric":
            return half + size / 2 * (1 - count / length)
        case "pytorch_half_pixel":
            return half if count != 1 else np.zeros(count)
        case "align_corners":
            return steps * (size - 1)
        case "asymmetric":
            return i / scale
        case "tf_crop_and_resize":
            start, end = region
            return (start + (steps if count != 1 else steps + 0.5) * (end - start)) * (size - 1)
    raise Unsupported(f"there is no coordinate transformation '{mode}'")


ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def find_taps(places: Array, slope: float | None, width: float) -> tuple[Array, Array]:
    """The positions and the weights of a linear filter, or with a `slope` of a cubic one."""
    reach = math.ceil(width * (1 if slope is None else 2))
    positions = np.floor(places)[:, None] + np.arange(1 - reach, reach + 1)
    d = abs(positions - places[:, None]) / width
    if slope is None:
        return positions, np.maximum(1 - d, 0)
    near, far = ((slope + 2) * d - (slope + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * slope
    return positions, np.where(d < 1, near, np.where(d < 2, far, 0))


def choose_scales(
    x: Value, axes: Sequence[int], scales: Value | None, sizes: Value | None, policy: str
) -> list[tuple[float, int]]:
    """For each axis, its scale and its new size."""
    if not sizes or 0 in sizes.shape:
        if not scales:
            raise Unsupported("it has neither scales nor sizes")
        pairs = zip(axes, scales.read(), strict=True)
        return [
            (s, -1 if s == 1 else int(np.float32(x.extent(a)) * np.float32(s))) for a, s in pairs
        ]
    ratios = [size / x.extent(axis) for axis, size in zip(axes, sizes.read(), strict=True)]
    if policy == "stretch":
        return list(zip(ratios, sizes.read(), strict=True))
    scale = min(ratios) if policy == "not_larger" else max(ratios)
    return [(scale, int(scale * x.extent(axis) + 0.5)) for axis in axes]


@rule("Resize")
def resize(
    b: Builder,
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    antialias: int = 0,
    axes: list[int] | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Value:
    chosen = [axis % x.rank for axis in axes or range(x.rank)]
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    ends = roi.read() if roi and crops else [0] * len(chosen) + [1] * len(chosen)
    if mode not in ("nearest", "linear", "cubic") or nearest_mode not in ROUNDINGS:
        raise Unsupported(f"there is no mode '{mode}' with '{nearest_mode}'")
    if mode != "nearest" and not x.is_float:
        raise Unsupported("only floats are interpolated")
    y, outside = x.widen(), []
    for i, (scale, count) in enumerate(
        choose_scales(x, chosen, scales, sizes, keep_aspect_ratio_policy)
    ):
        axis, region = chosen[i], ends[i :: len(chosen)]
        if scale == 1 and region == [0, 1]:
            continue
        size = x.extent(axis)
        count = size if count < 0 else count
        places = locate(coordinate_transformation_mode, size, count, scale, region)
        if crops:
            outside.append(b.constant((places < 0) | (places > size - 1)).along(axis, x.rank))
        if mode == "nearest":
            # A place that is whole but for rounding errors counts as whole.
            y = y.take(ROUNDINGS[nearest_mode](places.round(9)).clip(0, size - 1), axis)
            continue
        width = max(1 / scale, 1) if antialias else 1
        positions, weights = find_taps(places, cubic_coeff_a if mode == "cubic" else None, width)
        if exclude_outside:
            weights *= (positions >= 0) & (positions < size)
        weights /= weights.sum(1, keepdims=True)
        taps = zip(positions.clip(0, size - 1).T, weights.T, strict=True)
        y = b.op(
            "Sum", *(y.take(at, axis) * y.like(w.copy()).along(axis, x.rank) for at, w in taps)
        )
    for mask in outside:
        y = mask.where(extrapolation_value, y)
    return y.cast(x.dtype)


@rule("GridSample")
def sample_grid(
    b: Builder,
    x: Value,
    grid: Value,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Value:
    modes, paddings = ["linear", "nearest", "cubic"], ["zeros", "border", "reflection"]
    if mode not in modes or padding_mode not in paddings:
        raise Unsupported(f"there is no mode '{mode}' with the padding '{padding_mode}'")
    settings = modes.index(mode), paddings.index(padding_mode), bool(align_corners)
    return b.call("grid_sampler", x, grid, *settings, shape=x.shape[:2] + grid.shape[1:-1])
