"""Work queues that are pinned to cores."""

from __future__ import annotations

import os
import threading
from concurrent.futures import ThreadPoolExecutor

from rlx.kernels._operator import read_count


class Place(threading.local):
    """The cores of this thread's queue. Its graphs are loaded apart, to get threads on those."""

    cores: frozenset[int] | None = None


place = Place()


def get_cores(op: str, device: object) -> list[int]:
    if device is not None and str(device).partition(":")[0] != "cpu":
        raise ValueError(f"spatial.{op}: only the CPU can be divided, not the device {device!r}")
    return sorted(os.sched_getaffinity(0))


def pin(cores: list[int]) -> None:
    os.sched_setaffinity(0, cores)
    place.cores = frozenset(cores)


def get_sm_available(device: object = None) -> int:
    """The number of cores that the caller may use."""
    return len(get_cores("get_sm_available", device))


def create_greenctx_stream_by_value(
    a: int, b: int, device: object = None
) -> tuple[ThreadPoolExecutor, ThreadPoolExecutor]:
    """Two ordered work queues, on disjoint sets of `a` and `b` cores.

    Each is a `concurrent.futures` executor. An operator that its task calls stays on its cores.
    """
    op = "create_greenctx_stream_by_value"
    cores = get_cores(op, device)
    try:
        a, b = read_count(a), read_count(b)
    except (TypeError, ValueError) as error:
        raise ValueError(f"spatial.{op}: {error}") from None
    if a + b > len(cores):
        raise ValueError(f"spatial.{op}: cannot take {a} and {b} of {len(cores)} cores")
    return (
        ThreadPoolExecutor(1, "rlx-queue", pin, (cores[:a],)),
        ThreadPoolExecutor(1, "rlx-queue", pin, (cores[a : a + b],)),
    )
