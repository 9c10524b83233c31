"""Timing calls, and printing tables."""

from __future__ import annotations

import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Process(NamedTuple):
    output: str
    seconds: float
    peak_megabytes: float


def time_process(*command: object, **options: Any) -> Process:
    """`options` are those of `subprocess.run`."""
    # A child's own peak would start at this process's.
    timed = ["/usr/bin/time", "-f%M", *map(str, command)]
    start = time.perf_counter()
    done = subprocess.run(timed, capture_output=True, text=True, **options)
    seconds = time.perf_counter() - start
    assert done.returncode == 0, done.stderr
    return Process(done.stdout, seconds, int(done.stderr.split()[-1]) * 1024 / 1e6)


def time_calls(call: Callable[[], object], min_runs: int = 10, seconds: float = 1.0) -> float:
    """The median in milliseconds, by the method of `rlx-run --benchmark`."""

    def repeat(count: int, min_seconds: float) -> list[float]:
        times: list[float] = []
        deadline = time.perf_counter() + min_seconds
        while len(times) < count or time.perf_counter() < deadline:
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return times

    repeat(1, 0.2)
    return 1e3 * statistics.median(repeat(min_runs, seconds))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def summarize(ratios: Sequence[float]) -> str:
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
