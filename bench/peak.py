"""Measures the rate of multiply-adds, on all the cores at once."""

from __future__ import annotations

import ctypes
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np


def measure_peak(folder: Path, loop: str) -> float:
    """The best of 20 tries of a loop of `peak.c`, in billions per second."""
    source, library = Path(__file__).with_suffix(".c"), folder / f"{loop}.so"
    flags = ["-O2", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, source, "-o", library], check=True)
    function = getattr(ctypes.CDLL(str(library)), loop)
    function.restype = ctypes.c_double
    function.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p]
    count = 2**23
    arrays = {core: np.full(count + 1, 0.37, np.float32) for core in os.sched_getaffinity(0)}

    def run_on(core: int) -> float:
        # The system may leave two such short threads on one core.
        os.sched_setaffinity(0, {core})
        return float(function(arrays[core].ctypes.data, count, arrays[core][-1:].ctypes.data))

    rates = []
    with ThreadPoolExecutor(len(arrays)) as pool:
        for _ in range(20):
            start = time.perf_counter()
            work = sum(pool.map(run_on, arrays))
            rates.append(work / (time.perf_counter() - start) / 1e9)
    return float(max(rates))
