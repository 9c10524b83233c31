"""Measures what `rlx-run` takes besides its calls: compile time, load time and memory."""

from __future__ import annotations

import functools
import json
import os
import statistics
from pathlib import Path

import jax
import numpy as np

import bert
from measure import TOOLS, Program, draw, draw_weights
from timing import Process, print_header, print_row, time_process

LONG = "tensor<1x12x8192x64xf32>"
ATTENTION = f"""func.func @main(%q: {LONG}, %k: {LONG}, %v: {LONG}) -> {LONG} {{
  %y = rlx.attention %q, %k, %v layout = bhsd mask_kind = causal
      : {LONG}, {LONG}, {LONG} -> {LONG}
  return %y : {LONG}
}}"""


def run(program: Program, *arguments: str, cache_mb: int = 0, results: int = 2) -> Process:
    environment = os.environ | {"RLX_CACHE_DIR": str(program.folder), "RLX_CACHE_MB": str(cache_mb)}
    command = [TOOLS / "rlx-run", *arguments, *program.flags, *["--output="] * results]
    return time_process(*command, cwd=program.folder, env=environment)


def bench_footprint(folder: Path, rounds: int) -> None:
    weights = draw_weights(bert.Config().weight_shapes())
    tokens = np.random.default_rng(0).integers(0, 30000, (1, 128), np.int32)
    inputs = [tokens, tokens % 2, tokens >= 0]
    text = jax.jit(functools.partial(bert.encode, bert.Config())).lower(weights, *inputs).as_text()
    bound = {f"arg{i}": value for i, value in enumerate(jax.tree.leaves(weights))}
    program = Program(folder / "footprint", text, inputs, bound)
    size = sum(weight.nbytes for weight in weights.values()) / 1e6

    print_header(
        f"`rlx-run` on BERT-base, of {size:.0f} MB",
        "compile s",
        "load s",
        "peak MB",
        "over the weights",
    )
    run(program, "program.mlir", cache_mb=100)
    ways = {"MLIR": ("mlir", 0), "MLIR, in the cache": ("mlir", 100), "an artifact": ("rlx", 0)}
    for name, (suffix, cache_mb) in ways.items():
        rows = []
        for _ in range(rounds):
            output, _, peak = run(program, f"program.{suffix}", "--benchmark", cache_mb=cache_mb)
            report = json.loads(output.splitlines()[-1])
            rows.append((report["compile_ms"] / 1e3, report["load_ms"] / 1e3, peak))
        compiling, loading, peak = map(statistics.median, zip(*rows, strict=True))
        print_row(name, f"{compiling:.2f}", f"{loading:.2f}", f"{peak:.0f}", f"{peak / size:.2f}")

    x = draw(1, 12, 8192, 64)
    attention = Program(folder / "attention", ATTENTION, [x] * 3, {})
    runs = [run(attention, "program.rlx", results=1)[1:] for _ in range(rounds)]
    seconds, peak = map(statistics.median, zip(*runs, strict=True))
    print_header(
        "causal attention, 12 heads of 64", "s", "peak MB", "operands and result MB", "scores MB"
    )
    print_row(
        "8,192 tokens",
        f"{seconds:.2f}",
        f"{peak:.0f}",
        f"{4 * x.nbytes / 1e6:.0f}",
        f"{12 * 8192**2 * 4 / 1e6:.0f}",
    )
