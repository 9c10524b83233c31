"""Allocating the slots of a paged cache, whose pages have `P` positions."""

from __future__ import annotations

from typing import Any

import numpy as np

from rlx import Tensor, ops
from rlx._arrays import Array
from rlx.kernels._checks import (
    check_range,
    check_room,
    require,
)
from rlx.kernels._operator import (
    INDICES,
    Count,
    define,
    indices,
    stored,
    written,
)
from rlx.kernels._terms import (
    append_zero,
    ceil_div,
    enumerate_runs,
    take,
)

__all__ = ["alloc_decode", "alloc_extend"]


def allocate(
    pre: Tensor, seq: Tensor, last_loc: Tensor, free_pages: Tensor, out: Tensor, P: int
) -> Tensor:
    i, j = enumerate_runs(seq - pre)
    owned = ceil_div(pre, P)
    taken = ops.cumsum(ceil_div(seq, P) - owned, 0, exclusive=True)
    t = take(pre, i) + j
    page = ops.div(t, P) - take(owned, i)
    fresh = take(append_zero(free_pages), take(taken, i) + page) * P + ops.mod(t, P)
    slots = ops.where(page < 0, take(last_loc, i) + 1 + j, fresh)
    return ops.update_slice(out, slots.astype(out.dtype), [0])


def check_allocation(given: Any, pre: Array) -> None:
    P, room = given.P, given.out.shape[0]
    pre, seq = pre.astype(np.int64), given.seq.astype(np.int64)
    check_range("seq", seq, 2**48)
    require(np.all(pre <= seq), "`seq` is less than `pre`")
    check_room("out", room, sum((seq - pre).tolist()))
    needed = int((-(-seq // P) + (-pre // P)).sum())
    require(
        needed <= len(given.free_pages),
        f"{needed} pages are needed, but {len(given.free_pages)} are free",
    )
    end = np.iinfo(given.out.dtype).max // P
    check_range("free_pages", given.free_pages[:needed], end)
    check_range("last_loc", given.last_loc[(pre % P != 0) & (pre < seq)], (end - 1) * P)


def check_extension(given: Any) -> None:
    check_range("pre", given.pre)
    check_allocation(given, given.pre)


def check_step(given: Any) -> None:
    check_range("seq", given.seq, begin=1)
    check_allocation(given, given.seq - 1)


PAGES = {
    "seq": indices("b"),
    "last_loc": indices("b"),
    "free_pages": indices("f"),
    "out": written(stored("s", INDICES)),
}


@define(check_extension, pre=indices("b"), **PAGES)
def alloc_extend(
    pre: Tensor, seq: Tensor, last_loc: Tensor, free_pages: Tensor, out: Tensor, P: Count
) -> Tensor:
    """Request by request, a slot for each position from `pre` to `seq - 1`.

    They follow `last_loc` while its page has room, and then take `free_pages` in order.
    """
    return allocate(pre, seq, last_loc, free_pages, out, P)


@define(check_step, **PAGES)
def alloc_decode(
    seq: Tensor, last_loc: Tensor, free_pages: Tensor, out: Tensor, P: Count
) -> Tensor:
    """`alloc_extend` of the one position `seq - 1`."""
    return allocate(seq - 1, seq, last_loc, free_pages, out, P)
