"""Measures how a compile grows with the layers, and a process with its calls."""

from __future__ import annotations

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
from safetensors.numpy import save_file

import model as gpt2
import rlx
from measure import TOOLS, draw
from timing import print_header, print_row, time_process


def measure_compile(path: Path, *flags: str) -> tuple[float, float]:
    """The seconds and the peak resident megabytes."""
    command = [TOOLS / "rlx-compile", path, *flags, "-o", os.devnull]
    return time_process(*command, env=os.environ | {"RLX_CACHE_MB": "0"})[1:]


def write_gpt2(folder: Path, layers: int, kind: str) -> tuple[Path, str]:
    """The program, and the flag that makes weights of its arguments."""
    config = gpt2.Config(layers=layers)
    weights = {k: jax.ShapeDtypeStruct(shape, "f4") for k, shape in config.weight_shapes().items()}
    tokens, logits = jax.ShapeDtypeStruct((1, 128), "i4"), functools.partial(gpt2.logits, config)
    function = jax.grad(lambda w, x: logits(w, x).var()) if kind == "its gradient" else logits
    path, names = folder / f"{kind}-{layers}.mlir", folder / f"{layers}.safetensors"
    path.write_text(jax.jit(function).lower(weights, tokens).as_text())
    # The compiler reads only the names.
    save_file({f"arg{i}": np.zeros(0, "f4") for i in range(len(weights))}, names)
    return path, f"--parameters={names}"


def bench_depth(folder: Path, rounds: int) -> None:
    print_header("compiling", "layers", "s", "time ratio", "peak MB", "memory ratio")
    for kind, target in (("GPT-2", "cpu"), ("its gradient", "cpu"), ("GPT-2", "rocm:gfx942")):
        for layers in (12, 48) if (kind, target) == ("GPT-2", "cpu") else (12,):
            programs = [write_gpt2(folder, count, kind) for count in (layers, 10 * layers)]
            runs = [
                [measure_compile(*program, f"--target={target}") for program in programs]
                for _ in range(rounds)
            ]
            (short, small), (long, large) = np.median(runs, axis=0)
            print_row(
                f"{kind}, `{target}`",
                f"{layers}, {10 * layers}",
                f"{short:.2f}, {long:.2f}",
                f"{long / short:.1f}",
                f"{small:.0f}, {large:.0f}",
                f"{large / small:.1f}",
            )


def get_resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def bench_endurance(_: Path, __: int) -> None:
    """Each call has its own number of rows, and its result is checked."""
    x, w = draw(64, 256), draw(256, 256) / 16
    expected = np.tanh(x @ w)
    graph = rlx.compile(lambda xs: rlx.ops.unary("tanh", xs[0] @ xs[1]), shapeless=True)

    def count_wrong(thread: int) -> int:
        sizes = [2 + (thread + call) % 63 for call in range(1000)]
        return sum(abs(graph.apply([x[:n], w]) - expected[:n]).max() > 1e-5 for n in sizes)

    wrong, resident = 0, []
    with ThreadPoolExecutor(8) as threads:
        for _thousand in range(10):
            wrong += sum(threads.map(count_wrong, range(8)))
            resident.append(get_resident_megabytes())
    print_header("one program", "wrong results", "resident MB after 1,000", "2,000", "10,000")
    cells = (f"{resident[i]:.1f}" for i in (0, 1, 9))
    print_row("8 threads, 10,000 calls each", wrong, *cells)
