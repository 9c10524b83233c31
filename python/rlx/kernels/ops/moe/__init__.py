"""Routing tokens to experts, and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from rlx import Tensor, ops
from rlx.kernels._checks import (
    check_fits,
    check_range,
    check_room,
    require,
)
from rlx.kernels._operator import (
    INDICES,
    Count,
    Flag,
    Magnitude,
    define,
    floats,
    indices,
    stored,
    written,
)
from rlx.kernels._terms import (
    cap,
    ceil_div,
    count,
    enumerate_runs,
    histogram,
    put,
    rank_top,
    take,
    take_along,
)

__all__ = [
    "grouped_topk",
    "moe_align_block_size",
    "moe_sum",
    "permute",
    "topk_sigmoid",
    "topk_softmax",
    "unpermute",
]

define_router = define(
    logits=floats("t E"),
    w=written(stored("t K")),
    ids=written(stored("t K", INDICES)),
    bias=floats("E"),
)


def choose(scores: Tensor, ranked: Tensor, k: int, renormalize: bool) -> tuple[Tensor, Tensor]:
    ids = rank_top(ranked, k)
    w = take_along(scores, ids)
    return w / w.sum(1, keepdims=True) if renormalize else w, ids


@define_router
def topk_softmax(
    w: Tensor,
    ids: Tensor,
    logits: Tensor,
    renormalize: Flag = False,
    c: Magnitude = 0,
    bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The largest of `softmax(softcap(logits, c) + bias)`, descending. A tie goes to the lower id.

    `renormalize` divides them by their sum.
    """
    z = cap(logits, c)
    p = ops.softmax(z if bias is None else z + bias, 1)
    return choose(p, p, w.shape[1], renormalize)


@define_router
def topk_sigmoid(
    w: Tensor, ids: Tensor, logits: Tensor, renormalize: Flag = False, bias: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Like `topk_softmax`, of `sigmoid(logits)`. `bias` is added to those for the choice alone."""
    p = ops.sigmoid(logits)
    return choose(p, p if bias is None else p + bias, w.shape[1], renormalize)


@define(logits=floats("t E"), w=written(stored("t K")), ids=written(stored("t K", INDICES)))
def grouped_topk(
    w: Tensor,
    ids: Tensor,
    logits: Tensor,
    groups: Count,
    top_groups: Count,
    renormalize: Flag = False,
) -> tuple[Tensor, Tensor]:
    """`topk_softmax` among the `top_groups` runs of experts that have the largest maxima."""
    (tokens, experts), k = logits.shape, w.shape[1]
    require(experts % groups == 0, f"{groups} groups do not divide {experts} experts")
    size = experts // groups
    require(k <= top_groups * size, f"cannot choose {k} of {top_groups * size}")
    p = ops.softmax(logits, 1)
    grouped = p.reshape(tokens, groups, size)
    best = rank_top(grouped.max(2), top_groups)
    is_open = (best[:, None] == count(groups)[:, None]).max(2, keepdims=True)
    return choose(p, ops.where(is_open, grouped, -1).reshape(tokens, experts), k, renormalize)


def check_alignment(given: Any) -> None:
    ids, E, B = given.ids, given.E, given.B
    check_range("ids", ids, E, -1)
    room = ids.size + E * (B - 1)
    check_room("sorted", given.sorted.shape[0], room)
    check_room("experts", given.experts.shape[0], int((-(-np.bincount(ids[ids >= 0]) // B)).sum()))
    check_fits("sorted", given.sorted.dtype, ids.size)
    check_fits("total", given.total.dtype, room)


@define(
    check_alignment,
    ids=indices("..."),
    sorted=written(indices("s")),
    experts=written(indices("e")),
    total=written(indices("1")),
)
def moe_align_block_size(
    ids: Tensor, E: Count, B: Count, sorted: Tensor, experts: Tensor, total: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Groups the flat positions of `ids` by expert, each group padded to a multiple of `B`.

    The padding is `ids.size`, and the id -1 is skipped. `experts` gets the id of each block, and
    `total` how much of `sorted` is written. That needs room for `ids.size + E * (B - 1)`.
    """
    n, counts = ids.shape[0], histogram(ids, E)
    blocks = ceil_div(counts, B)
    gaps = ops.cumsum(blocks * B - counts, 0, exclusive=True)
    expert, order = ops.sort([ops.where(ids < 0, E, ids).astype(np.int32), count(n)], 0)
    places = ops.where(expert < E, count(n) + take(gaps, expert), -1)
    total = blocks.sum() * B
    padded = ops.where(count(sorted.shape[0]) < total, n, sorted)
    return (
        put(padded, places, order),
        ops.update_slice(experts, enumerate_runs(blocks)[0], [0]),
        total,
    )


@define(x=floats("t K H"), out=floats("t H"))
def moe_sum(x: Tensor) -> Tensor:
    """Sums the results of each token's experts."""
    return x.sum(1)


@define(lambda given: check_range("ids", given.ids), x=stored("t H"), ids=indices("t K"))
def permute(x: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
    """A row of `x` for each of `ids`, sorted stably by those, and where each has gone."""
    tokens, k = ids.shape
    positions = count(tokens * k)
    order = ops.sort([ids.flatten(), positions], 0)[1]
    return take(x, ops.div(order, k)), put(positions, order, positions).reshape(tokens, k)


@define(
    lambda given: check_range("places", given.places, given.rows.shape[0]),
    rows=floats("r H"),
    places=indices("t K"),
    w=floats("t K"),
)
def unpermute(rows: Tensor, places: Tensor, w: Tensor) -> Tensor:
    """For each token, the sum of `w * rows[places]`."""
    return (take(rows, places) * w[..., None]).sum(1)
