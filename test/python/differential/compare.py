"""Runs a program on a target and on the interpreter."""

import os
import signal
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import rlx
from checkout import BASELINE, SIMULATOR, get_emulation_flags, has_toolkit, host_has
from random_target import RandomTarget, describe_chip

REFUSED = "refused"
TIMEOUT = 120


def choose_target(seed, kinds):
    """Takes `cpu`, `gpu`, `random` and `chip` in turns."""
    kind, turn = kinds[seed % len(kinds)], seed // len(kinds)
    options = [RandomTarget(seed).text if kind == "random" else kind]
    if kind == "cpu":
        options = ["cpu", "cpu", BASELINE, *["cpu:x86-64-v3"] * host_has("avx2")]
    elif kind == "chip":
        options = [describe_chip(seed)]
    elif kind == "gpu":
        options = list(
            filter(has_toolkit, ["rocm:gfx942", "rocm:gfx1100", "cuda:sm_90a", "cuda:sm_80"])
        )
    return options[turn % len(options)]


def save(program, target, folder):
    """Returns the target as a flag has it."""
    (folder / "program.mlir").write_text(program.text)
    if "\n" not in target:
        return target
    (folder / "target.yaml").write_text(target)
    return str(folder / "target.yaml")


def list_drivers(target):
    """The regions of chips that count no transfers go through a driver."""
    return [SIMULATOR] * ("transfer_cost: 0" in target)


def run(program, target, calls=1):
    """The results of the last call, which finds its memory as the others have left it."""
    weights = {a.value.name[1:]: a.array for a in program.arguments if a.role == "weight"}
    with tempfile.TemporaryDirectory() as folder:
        loaded = rlx.load(
            Path(folder, "program.mlir"),
            target=save(program, target, Path(folder)),
            parameters=weights,
            kernels=list_drivers(target),
            emulate=bool(get_emulation_flags(target)),
        )
    for _ in range(calls):
        results = loaded.run([a.array.copy() for a in program.arguments if a.role != "weight"])
    return results


def find_difference(value, got, expected):
    if not got.shape == expected.shape == value.shape or got.dtype != expected.dtype:
        return f"is {got.dtype}{got.shape}, and the interpreter's {expected.dtype}{expected.shape}"
    agrees = got == expected
    if value.is_float:
        with np.errstate(invalid="ignore"):
            got, expected = got.astype("f8"), expected.astype("f8")
        agrees = np.isclose(got, expected, rtol=0, atol=value.error, equal_nan=True)
    if agrees.all():
        return None
    at = tuple(np.argwhere(~agrees)[0].tolist())
    count = f"{(~agrees).sum()} of {agrees.size} elements"
    return f"differs in {count}; {at} is {got[at]}, and the interpreter's {expected[at]}"


def compare(program, target):
    """None, `REFUSED` if the target rightly lacks an op, or else the fault, its kind first."""
    signal.alarm(TIMEOUT)
    try:
        try:
            expected = run(program, "interpreter")
        except rlx.Error as error:
            return f"invalid: {error}"
        results = run(program, target, calls=2)
    except rlx.Error as error:
        may_refuse = "\n" in target and "fallback:" not in target
        return REFUSED if may_refuse and "would have to add" in str(error) else f"error: {error}"
    finally:
        signal.alarm(0)
    for i, parts in enumerate(zip(program.results, results, expected, strict=True)):
        if difference := find_difference(*parts):
            return f"mismatch: result {i} {difference}"
    return None


def silence():
    """Loading a program for a GPU notes each of its copies to the host."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


class Worker:
    """Compares in a process of its own, which may crash or hang."""

    def __init__(self):
        self.pool = None

    def compare(self, program, target):
        self.pool = self.pool or ProcessPoolExecutor(1, get_context("spawn"), silence)
        try:
            return self.pool.submit(compare, program, target).result()
        except BrokenProcessPool:
            self.close()
            return f"crash: the process has died, or has run for {TIMEOUT} s"

    def close(self):
        if self.pool:
            self.pool.shutdown()
        self.pool = None
