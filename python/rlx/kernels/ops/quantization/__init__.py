"""To 8 bits and back. A scale `s` is such that `x` is about `q * s`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rlx import Tensor, ops
from rlx.kernels._checks import (
    check_range,
    require,
)
from rlx.kernels._operator import (
    FP8,
    INT8,
    Count,
    Flag,
    FloatType,
    Magnitude,
    Real,
    Wrapper,
    define,
    floats,
    indices,
    stored,
    written,
)
from rlx.kernels._terms import (
    FP8_MAX,
    count,
    halve,
    narrow_to,
    per_row,
    take,
    wide,
)

__all__ = [
    "dequant_fp8",
    "dequant_int8",
    "per_tensor_quant_fp8",
    "per_token_group_quant_8bit",
    "per_token_group_quant_fp8",
    "per_token_group_quant_int8",
    "per_token_quant_fp8",
    "per_token_quant_int8",
]

SCALES = ("float32",)


def divide(x: Tensor, s: Tensor, lo: float, hi: float) -> Tensor:
    return ops.clamp(ops.where(s == 0, 0, x / s), min=lo, max=hi)


def find_peak(x: Tensor, axis: int | None) -> Tensor:
    return ops.max(abs(x).max(axis), 0)


def raise_to_power_of_two(s: Tensor) -> Tensor:
    """By the bits, since `log2` rounds. A subnormal number is made normal first."""
    lift = ops.where(s < 2.0**-64, np.float32(2.0**64), np.float32(1))
    bits = (ops.bitcast(s * lift, type=np.int32) + 0x7FFFFF) & 0x7F800000
    return ops.where(s < math.inf, ops.bitcast(bits, type=np.float32) / lift, s)


def quantize_groups(
    x: Tensor,
    q: Tensor,
    s: Tensor,
    G: int,
    eps: float,
    bounds: tuple[float, float],
    scale_ue8m0: bool,
    fuse_silu_and_mul: bool,
    masked_m: Tensor | None,
) -> tuple[Tensor, Tensor]:
    if fuse_silu_and_mul:
        gate, up = halve(x)
        x = ops.silu(gate) * up
    rows, width = x.shape
    require(width % G == 0, f"groups of {G} do not divide {width} columns")
    require(q.shape[1] == width, f"`q` has {q.shape[1]} columns; expected {width}")
    require(s.shape[1] == width // G, f"`s` has {s.shape[1]} columns; expected {width // G}")
    groups = x.reshape(rows, width // G, G)
    scales = ops.max(abs(groups).max(2), eps) / bounds[1]
    scales = raise_to_power_of_two(scales) if scale_ue8m0 else scales
    codes = divide(groups, scales[..., None], *bounds).reshape(rows, width)
    if masked_m is None:
        return codes, scales
    row, tokens = count(rows)[:, None], ops.div(rows, masked_m.shape[0])
    is_written = ops.mod(row, tokens) < take(masked_m, ops.div(row, tokens))
    return ops.where(is_written, narrow_to(codes, q.dtype), q), ops.where(is_written, scales, s)


def check_masked(given: Any) -> None:
    if given.masked_m is not None:
        shape = given.x.shape
        require(len(shape) == 3, f"with `masked_m`, `x` has rank 3, not {len(shape)}")
        require(
            len(given.masked_m) == shape[0],
            f"`masked_m` lacks one entry for each of {shape[0]} experts",
        )
        check_range("masked_m", given.masked_m, shape[1] + 1)


def define_grouped(codes: tuple[str, ...]) -> Callable[[Callable[..., Any]], Wrapper]:
    q, s = written(stored("... H", codes)), written(stored("... S", SCALES))
    return define(check_masked, x=floats("... N"), q=q, s=s, masked_m=indices("e"))


@define(x=floats("t H"), q=written(stored("t H", FP8)), s=written(stored("t 1", SCALES)))
def per_token_quant_fp8(x: Tensor, q: Tensor, s: Tensor) -> tuple[Tensor, Tensor]:
    """For each row `s = max|x| / 448` and `q = x / s`. A row of zeros gives zeros."""
    s = find_peak(x, 1) / FP8_MAX
    return divide(x, s[:, None], -FP8_MAX, FP8_MAX), s


@define(x=floats("t H"), q=written(stored("t H", INT8)), s=written(stored("t 1", SCALES)))
def per_token_quant_int8(x: Tensor, q: Tensor, s: Tensor) -> tuple[Tensor, Tensor]:
    """For each row `s = max|x| / 127` and `q = round(x / s)`. A row of zeros gives zeros."""
    s = find_peak(x, 1) / 127
    return ops.round(divide(x, s[:, None], -127, 127)), s


@define(x=floats("..."), q=written(stored("...", FP8)), s=written(stored("1", SCALES)))
def per_tensor_quant_fp8(
    x: Tensor, q: Tensor, s: Tensor, is_static: Flag = False
) -> tuple[Tensor, Tensor]:
    """`q = x / s`, where `s` first becomes `max|x| / 448` unless it `is_static`."""
    s = s if is_static else find_peak(x, None) / FP8_MAX
    return divide(x, s, -FP8_MAX, FP8_MAX), s


@define_grouped(FP8 + INT8)
def per_token_group_quant_8bit(
    x: Tensor,
    q: Tensor,
    s: Tensor,
    G: Count,
    eps: Magnitude,
    lo: Real,
    hi: Real,
    scale_ue8m0: Flag = False,
    fuse_silu_and_mul: Flag = False,
    masked_m: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """For each `G` elements `s = max(max|x|, eps) / hi` and `q = clamp(x / s, lo, hi)`.

    `int8` truncates. `scale_ue8m0` first raises `s` to a power of two, and `fuse_silu_and_mul`
    quantizes `silu_and_mul(x)`. With `masked_m`, only that many rows of each `x[e]` are written.
    """
    least, most = (-128, 127) if q.dtype == np.int8 else (-FP8_MAX, FP8_MAX)
    require(
        least <= lo < hi <= most and hi > 0,
        f"{lo} to {hi} is no range of `q` that ends above 0",
    )
    return quantize_groups(x, q, s, G, eps, (lo, hi), scale_ue8m0, fuse_silu_and_mul, masked_m)


@define_grouped(FP8)
def per_token_group_quant_fp8(
    x: Tensor,
    q: Tensor,
    s: Tensor,
    G: Count,
    eps: Magnitude = 1e-10,
    scale_ue8m0: Flag = False,
    fuse_silu_and_mul: Flag = False,
    masked_m: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """`per_token_group_quant_8bit` from -448 to 448."""
    bounds = (-FP8_MAX, FP8_MAX)
    return quantize_groups(x, q, s, G, eps, bounds, scale_ue8m0, fuse_silu_and_mul, masked_m)


@define_grouped(INT8)
def per_token_group_quant_int8(
    x: Tensor,
    q: Tensor,
    s: Tensor,
    G: Count,
    eps: Magnitude = 1e-10,
    scale_ue8m0: Flag = False,
    fuse_silu_and_mul: Flag = False,
    masked_m: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """`per_token_group_quant_8bit` from -128 to 127."""
    return quantize_groups(x, q, s, G, eps, (-128, 127), scale_ue8m0, fuse_silu_and_mul, masked_m)


def dequantize(q: Tensor, s: Tensor, dtype: FloatType) -> Tensor:
    if s.ndim < 2:
        return (wide(q) * per_row(s)).astype(dtype)
    (rows, width), groups = q.shape, s.shape[1]
    require(groups and width % groups == 0, f"{groups} scales do not divide {width} columns")
    y = wide(q).reshape(rows, groups, width // groups) * s[..., None]
    return y.reshape(rows, width).astype(dtype)


@define(q=stored("... H", FP8), s=floats("1|...|... S"))
def dequant_fp8(q: Tensor, s: Tensor, out_dtype: FloatType = "float32") -> Tensor:
    """`q * s`, with one scale for all, for each row, or for each of the equal groups of a row."""
    return dequantize(q, s, out_dtype)


@define(q=stored("... H", INT8), s=floats("1|...|... S"))
def dequant_int8(q: Tensor, s: Tensor, out_dtype: FloatType = "float32") -> Tensor:
    """`dequant_fp8` of integers."""
    return dequantize(q, s, out_dtype)
