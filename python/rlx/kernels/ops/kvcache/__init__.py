"""Paged caches of keys and values. Slot `s` is position `s % B` of page `s // B`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rlx import Tensor, ops
from rlx.kernels._checks import (
    check_distinct,
    check_fits,
    check_range,
    check_room,
    get_bounds,
    require,
)
from rlx.kernels._operator import (
    FLOATS,
    FP8,
    INDICES,
    Operand,
    define,
    floats,
    indices,
    stored,
    written,
)
from rlx.kernels._terms import (
    append_zero,
    enumerate_runs,
    put,
    take,
)

__all__ = ["copy_pages", "create_kv_indices", "gather", "reshape_and_cache_flash"]

CACHE = stored("n B H D", FLOATS + FP8)


def count_slots(cache: Any) -> int:
    return math.prod(cache.shape[:2])


def check_slots(given: Any) -> None:
    slots, name = given.slots[given.slots >= 0], "slots"
    if given.remap is not None:
        check_range(name, slots, len(given.remap))
        slots, name = given.remap[slots], "remap"
    check_range(name, slots[slots >= 0], count_slots(given.kc))
    for name in ("k_scale", "v_scale"):
        scale = getattr(given, name)
        require(
            not isinstance(scale, np.ndarray) or 0 < scale.item() < math.inf,
            f"`{name}` is not above 0",
        )


def check_pages(given: Any) -> None:
    check_range("sources", given.sources, given.cache.shape[0])
    check_range("targets", given.targets, given.cache.shape[0])
    check_distinct("targets", given.targets)


SCALE = Operand("1", FLOATS + INDICES, "float32")


@define(
    check_slots,
    k=floats("t H D"),
    v=floats("t H E"),
    kc=written(CACHE),
    vc=written(stored("n B H E", FLOATS + FP8)),
    slots=indices("t"),
    remap=indices("r"),
    k_scale=SCALE,
    v_scale=SCALE,
)
def reshape_and_cache_flash(
    k: Tensor,
    v: Tensor,
    kc: Tensor,
    vc: Tensor,
    slots: Tensor,
    remap: Tensor | None = None,
    k_scale: Tensor | float = 1,
    v_scale: Tensor | float = 1,
) -> tuple[Tensor, Tensor]:
    """Writes `k / k_scale` and `v / v_scale` to `slots`, or to `remap[slots]`.

    A negative slot is skipped, and of equal ones the last counts. An 8-bit cache saturates.
    """
    if remap is not None:
        slots = ops.where(slots < 0, -1, take(append_zero(remap), slots))
    return put(kc.flatten(0, 1), slots, k / k_scale), put(vc.flatten(0, 1), slots, v / v_scale)


def check_requests(given: Any) -> None:
    (rows, width), lens, room = given.table.shape, given.lens, given.out.shape[0]
    check_range("reqs", given.reqs, rows)
    check_range("lens", lens, width + 1)
    check_range("start", given.start, width + 1)
    require(
        0 <= len(given.indptr) - len(lens) <= 1,
        f"`indptr` lacks one entry for each of {len(lens)} requests",
    )
    check_range("indptr", given.indptr[: len(lens)], room + 1)
    if not lens.size:
        return
    lens = lens.astype(np.int64)
    ends = lens if given.start is None else lens + given.start
    require(ends.max() <= width, f"a request ends at {ends.max()}, but `table` has {width} columns")
    check_room("out", room, int((given.indptr[: len(lens)] + lens).max()))
    if given.table.dtype.itemsize > given.out.dtype.itemsize and width:
        for value in get_bounds(given.table[given.reqs]):
            check_fits("out", given.out.dtype, value)


@define(
    check_requests,
    table=stored("r l", INDICES),
    reqs=indices("b"),
    lens=indices("b"),
    indptr=indices("p"),
    start=indices("b"),
    out=written(stored("s", INDICES)),
)
def create_kv_indices(
    table: Tensor, reqs: Tensor, lens: Tensor, indptr: Tensor, start: Tensor | None, out: Tensor
) -> Tensor:
    """`out[indptr[i] + j] = table[reqs[i], start[i] + j]` for `j < lens[i]`. No `start` is 0."""
    i, j = enumerate_runs(lens)
    firsts = reqs * table.shape[1] + (0 if start is None else start)
    return put(out, take(indptr, i) + j, take(table.flatten(), take(firsts, i) + j))


@define(
    lambda given: check_range("slots", given.slots, count_slots(given.cache)),
    cache=CACHE,
    slots=indices("t"),
)
def gather(cache: Tensor, slots: Tensor) -> Tensor:
    """What the cache has in `slots`."""
    return take(cache.flatten(0, 1), slots)


@define(
    check_pages,
    cache=written(stored("n *", FLOATS + FP8)),
    sources=indices("c"),
    targets=indices("c"),
)
def copy_pages(cache: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
    """`cache[targets] = cache[sources]`, all at once."""
    return put(cache, targets, take(cache, sources))
