"""Times the first call of `torch.compile` in a process whose caches an earlier one has filled."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from timing import divide, print_header, print_row

BACKENDS = ("rlx", "inductor")


def time_first_call(backend: str, folder: Path) -> float:
    caches = dict.fromkeys(["RLX_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"], str(folder / backend))
    environment = os.environ | caches | {"RLX_CACHE_MB": "2048"}
    return float(subprocess.check_output([sys.executable, __file__, backend], env=environment))


def bench_startup(folder: Path, rounds: int) -> None:
    cold = [time_first_call(backend, folder) for backend in BACKENDS]
    turns = [[time_first_call(backend, folder) for backend in BACKENDS] for _ in range(rounds)]
    ours, theirs = zip(*turns, strict=True)
    print_header("first call of MiniLM-L6", "RLX s", "Inductor s", "speed ratio")
    print_row("empty caches", *(f"{seconds:.1f}" for seconds in cold), "")
    medians = (f"{statistics.median(times):.1f}" for times in (ours, theirs))
    print_row("a second process", *medians, divide(theirs, ours))


if __name__ == "__main__":
    import torch

    from networks import make_network

    model, inputs = make_network("MiniLM-L6")
    start = time.perf_counter()
    torch.compile(model, backend=sys.argv[1])(*inputs)
    print(time.perf_counter() - start)
