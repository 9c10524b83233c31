"""What operators check: in a graph, of static extents, and in a call, of indices."""

from __future__ import annotations

import numpy as np

from rlx._arrays import Array


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def get_bounds(values: Array) -> tuple[int, int]:
    """Of at least one integer."""
    # NumPy takes microseconds to start a reduction.
    if values.size <= 32:
        few = values.ravel().tolist()
        return min(few), max(few)
    return int(values.min()), int(values.max())


def check_range(name: str, values: Array | None, end: int | None = None, begin: int = 0) -> None:
    if values is None or not values.size:
        return
    least, most = get_bounds(values)
    if least < begin:
        raise ValueError(f"`{name}` holds {least}; expected {begin} or more")
    if end is not None and most >= end:
        raise ValueError(f"`{name}` holds {most}; expected less than {end}")


def check_offsets(name: str, offsets: Array, count: int | None, end: int) -> None:
    """They cut `count` runs out of `end` elements."""
    require(len(offsets), f"`{name}` is empty; expected one more entry than there are runs")
    if count is not None and len(offsets) != count + 1:
        raise ValueError(f"`{name}` has {len(offsets)} entries; expected {count + 1}")
    check_range(name, offsets, end + 1)
    if np.count_nonzero(offsets[1:] < offsets[:-1]):
        raise ValueError(f"`{name}` decreases")


def check_distinct(name: str, values: Array) -> None:
    require(len(np.unique(values)) == values.size, f"`{name}` names one place twice")


def check_room(name: str, given: int, needed: int) -> None:
    require(given >= needed, f"`{name}` has {given} entries; expected at least {needed}")


def check_fits(name: str, dtype: np.dtype[np.integer], value: int) -> None:
    limits = np.iinfo(dtype)
    require(limits.min <= value <= limits.max, f"`{name}` is {dtype}, which cannot hold {value}")
