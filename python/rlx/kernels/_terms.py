"""Steps that the graphs of several groups share."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rlx import ops
from rlx._tensor import Extent, Tensor
from rlx.kernels._checks import require

FP8_MAX = 448.0
# rlx has no floats of 8 bits, so a graph has their codes.
CODES = np.dtype(np.uint8)


def wide(x: Tensor) -> Tensor:
    if x.dtype == CODES:
        return ops.scaled_dequantize(x, np.float32(1), "f8e4m3", "per_tensor")
    return x.astype(np.float32)


def count(n: Extent) -> Tensor:
    """From 0 to `n - 1`."""
    return ops.iota([n], 0, type=np.int64)


def take(x: Tensor, rows: Tensor) -> Tensor:
    return ops.gather(x, rows, 0)


def take_along(x: Tensor, places: Tensor) -> Tensor:
    """`x[i, places[i, j]]`."""
    batch, length, *rest = x.shape
    return take(x.reshape(batch * length, *rest), count(batch)[:, None] * length + places)


def put(x: Tensor, rows: Tensor, values: Tensor) -> Tensor:
    """`x[rows] = values`, in which a negative row is skipped."""
    return ops.scatter(x, rows, narrow_to(values, x.dtype), "set", 0)


def encode_fp8(x: Tensor) -> Tensor:
    """To the nearest code, ties to even. What is too large gives the largest, and not NaN."""
    size = ops.min(abs(x), FP8_MAX)
    bits = ops.bitcast(size, type=np.int32)
    # 20 bits of the mantissa go, and the exponent's bias falls by 120.
    normal = ((bits + ((bits >> 20) & 1) + 0x7FFFF) >> 20) - (120 << 3)
    code = ops.where(size < 2.0**-6, ops.round(size * 2.0**9).astype(np.int32), normal)
    sign = (ops.bitcast(x, type=np.int32) >> 24) & 0x80
    return (ops.where(x != x, 0x7F, code) | sign).astype(CODES)


def narrow_to(x: Tensor, dtype: np.dtype[Any]) -> Tensor:
    return encode_fp8(wide(x)) if dtype == CODES and x.dtype != CODES else x.astype(dtype)


def per_row(setting: Tensor) -> Tensor:
    """Has a scalar, or one for each row, broadcast along the rows."""
    return setting[:, None] if setting.ndim else setting


def halve(x: Tensor) -> tuple[Tensor, Tensor]:
    width = x.shape[-1]
    require(width % 2 == 0, f"the last axis has the odd extent {width}")
    return x[..., : width // 2], x[..., width // 2 :]


def cap(z: Tensor, c: float) -> Tensor:
    return ops.tanh(z / c) * c if c else z


def ceil_div(x: Tensor, divisor: int) -> Tensor:
    """For `x >= 0`."""
    return ops.div(x + (divisor - 1), divisor)


def histogram(values: Tensor, size: Extent) -> Tensor:
    """How often each number below `size` occurs."""
    return ops.scatter_add(ops.expand(np.int64(1), values.shape), values, 0, [size])


def enumerate_runs(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """For runs laid end to end: the run of each element, and its offset in that."""
    ends, total = ops.cumsum(lengths, 0), lengths.sum()
    run = ops.cumsum(histogram(ends, total), 0)
    return run, count(total) - take(ends - lengths, run)


def rank_top(x: Tensor, k: int) -> Tensor:
    """Where the `k` largest of a row are. A tie goes to the first, and NaN counts as infinite."""
    width = x.shape[1]
    require(k <= width, f"cannot choose {k} of {width}")
    keys = ops.where(x != x, -math.inf, -x)
    return ops.sort([keys, ops.iota(x.shape, 1, type=np.int32)], 1)[1][:, :k].astype(np.int64)


def rotate(x: Tensor, angles: Tensor, is_neox: bool) -> Tensor:
    """Turns the first values of each head of `x`. A token's `angles` are cosines, then sines."""
    tokens, heads, depth = x.shape
    width = angles.shape[1]
    require(width % 2 == 0 and width <= depth, f"cannot turn {width} of a head's {depth} values")
    cos, sin = halve(angles[:, None])
    a, b = halve(x[..., :width]) if is_neox else (x[..., 0:width:2], x[..., 1:width:2])
    turned = [a * cos - b * sin, b * cos + a * sin]
    if not is_neox:
        turned = [ops.concat([y[..., None] for y in turned], 3).reshape(tokens, heads, width)]
    return ops.concat([*turned, x[..., width:]], 2)


def normalize_groups(x: Tensor, groups: int, w: Tensor, b: Tensor, eps: float) -> Tensor:
    require(x.shape[1] % groups == 0, f"{groups} groups do not divide {x.shape[1]} channels")
    return ops.group_norm(x, w, b, groups, eps)


def append_zero(table: Tensor) -> Tensor:
    """For a table that may be empty while the result of `take` is not, and is then not used."""
    return ops.pad("constant", table, [0] * table.ndim, [1] + [0] * (table.ndim - 1))
