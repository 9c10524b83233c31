"""Normalizations."""

from __future__ import annotations

from rlx import Tensor, ops
from rlx.kernels._operator import (
    Count,
    Magnitude,
    define,
    floats,
    written,
)
from rlx.kernels._terms import (
    normalize_groups,
)

__all__ = [
    "fused_add_rmsnorm",
    "gemma_fused_add_rmsnorm",
    "gemma_rmsnorm",
    "group_norm",
    "l2_norm",
    "layer_norm",
    "rmsnorm",
]

define_norm = define(x=floats("... H"), w=floats("H"), out=floats("... H"))
define_fused = define(x=written(floats("... H")), res=written(floats("... H")), w=floats("H"))


@define_norm
def rmsnorm(x: Tensor, w: Tensor, eps: Magnitude = 1e-6) -> Tensor:
    """`x * rsqrt(mean(x^2) + eps) * w`, along the last axis."""
    return ops.rms_norm(x, w, eps)


@define_norm
def gemma_rmsnorm(x: Tensor, w: Tensor, eps: Magnitude = 1e-6) -> Tensor:
    """`rmsnorm` with `1 + w`."""
    return ops.rms_norm(x, w + 1, eps)


@define_fused
def fused_add_rmsnorm(
    x: Tensor, res: Tensor, w: Tensor, eps: Magnitude = 1e-6
) -> tuple[Tensor, Tensor]:
    """`res` becomes `x + res`, and `x` the `rmsnorm` of that sum before it is rounded."""
    total = x + res
    return ops.rms_norm(total, w, eps), total


@define_fused
def gemma_fused_add_rmsnorm(
    x: Tensor, res: Tensor, w: Tensor, eps: Magnitude = 1e-6
) -> tuple[Tensor, Tensor]:
    """`fused_add_rmsnorm` with `1 + w`."""
    total = x + res
    return ops.rms_norm(total, w + 1, eps), total


@define(x=floats("... H"), w=floats("H"), b=floats("H"), out=floats("... H"))
def layer_norm(x: Tensor, w: Tensor, b: Tensor, eps: Magnitude = 1e-5) -> Tensor:
    """Zero mean and unit variance along the last axis, times `w`, plus `b`."""
    return ops.layer_norm(x, w, b, eps)


@define(x=floats("n C ..."), w=floats("C"), b=floats("C"), out=floats("n C ..."))
def group_norm(x: Tensor, groups: Count, w: Tensor, b: Tensor, eps: Magnitude = 1e-5) -> Tensor:
    """`layer_norm` of each of `groups` runs of channels, with `w` and `b` by channel."""
    return normalize_groups(x, groups, w, b, eps)


@define(x=floats("... H"), out=floats("... H"))
def l2_norm(x: Tensor, eps: Magnitude = 1e-6) -> Tensor:
    """`x * rsqrt(sum(x^2) + eps)`, along the last axis."""
    return x * ops.rsqrt((x * x).sum(1, keepdims=True) + eps)
