"""Distributions over the last axis. A setting such as `k` is one number, or one for each row."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rlx import Tensor, ops
from rlx.kernels._checks import (
    check_range,
    require,
)
from rlx.kernels._operator import (
    Count,
    define,
    floats,
    indices,
)
from rlx.kernels._terms import (
    count,
    per_row,
    rank_top,
    take_along,
    wide,
)

__all__ = [
    "argmax",
    "log_softmax",
    "min_p_renorm_probs",
    "softmax",
    "top_k_renorm_probs",
    "top_p_renorm_probs",
    "topk",
]


def keep_from(p: Tensor, threshold: Tensor) -> Tensor:
    kept = ops.where(p < threshold, 0, p)
    return kept / kept.sum(1, keepdims=True)


def sort_down(p: Tensor) -> Tensor:
    return -ops.sort([-p], 1)[0]


def check_shares(name: str, shares: Any, most: float) -> None:
    if isinstance(shares, np.ndarray):
        require(np.all((shares >= 0) & (shares <= most)), f"`{name}` is not from 0 to {most}")


@define(lambda given: check_range("k", given.k, begin=1), p=floats("... V"), k=indices("1|..."))
def top_k_renorm_probs(p: Tensor, k: Tensor) -> Tensor:
    """Zeroes what is below the `k`-th largest, and divides by the new sum."""
    width = p.shape[1]
    is_past = count(width) >= ops.min(per_row(k), width) - 1
    return keep_from(p, ops.where(is_past, sort_down(p), -math.inf).max(1, keepdims=True))


@define(
    lambda given: check_shares("top_p", given.top_p, math.inf),
    p=floats("... V"),
    top_p=floats("1|..."),
)
def top_p_renorm_probs(p: Tensor, top_p: Tensor) -> Tensor:
    """Keeps the fewest largest that sum to `top_p`, with their ties, and divides by the new sum."""
    ordered = sort_down(p)
    # The sums of a large vocabulary's tail would be lost in f32.
    is_enough = wide(ops.cumsum(ordered.astype(np.float64), 1)) >= per_row(top_p)
    return keep_from(p, ops.where(is_enough, ordered, 0).max(1, keepdims=True))


@define(
    lambda given: check_shares("min_p", given.min_p, 1), p=floats("... V"), min_p=floats("1|...")
)
def min_p_renorm_probs(p: Tensor, min_p: Tensor) -> Tensor:
    """Zeroes what is below `min_p` times the largest, and divides by the new sum."""
    return keep_from(p, p.max(1, keepdims=True) * per_row(min_p))


@define(x=floats("... V"), out=floats("... V"))
def softmax(x: Tensor) -> Tensor:
    """`exp(x)`, divided by its sum."""
    return ops.softmax(x, 1)


@define(x=floats("... V"), out=floats("... V"))
def log_softmax(x: Tensor) -> Tensor:
    """The logarithm of `softmax`."""
    shifted = x - x.max(1, keepdims=True)
    return shifted - ops.log(ops.exp(shifted).sum(1, keepdims=True))


@define(x=floats("... V"))
def argmax(x: Tensor) -> Tensor:
    """Where the first largest is, or the first NaN."""
    require(x.shape[1], "the last axis is empty")
    is_best = (x == x.max(1, keepdims=True)) | (x != x)
    return ops.where(is_best, count(x.shape[1]), x.shape[1]).min(1)


@define(x=floats("... V"))
def topk(x: Tensor, k: Count) -> tuple[Tensor, Tensor]:
    """The `k` largest, descending, and where they are. A tie goes to the first."""
    places = rank_top(x, k)
    return take_along(x, places), places
