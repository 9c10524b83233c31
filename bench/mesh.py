"""Measures pipelines: their throughput, their transports and each rank's memory."""

from __future__ import annotations

import functools
import json
import os
import statistics
import subprocess
from pathlib import Path

import jax
import numpy as np

import bert
import model as gpt2
from measure import TOOLS, Program, draw_weights
from timing import print_header, print_row, summarize

TRANSPORTS = ["messages", "direct"]
LOCAL = {"pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo"}
TOKENS = np.random.default_rng(0).integers(0, 30000, (1, 128), np.int32)


def mpirun(ranks: int, *command: object, folder: Path) -> str:
    flags = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]
    environment = os.environ | {f"OMPI_MCA_{key}": value for key, value in LOCAL.items()}
    done = subprocess.run(
        ["mpirun", *flags, *map(str, command)],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def bench_pipeline(folder: Path, rounds: int) -> None:
    weights = draw_weights(bert.Config().weight_shapes())
    inputs = [TOKENS, TOKENS % 2, TOKENS >= 0]
    text = jax.jit(functools.partial(bert.encode, bert.Config())).lower(weights, *inputs).as_text()
    bound = {f"arg{i}": value for i, value in enumerate(jax.tree.leaves(weights))}
    program = Program(folder / "pipeline", text, inputs, bound)
    flags = [*program.flags, "--threads=1", "--benchmark", "--output=", "--output="]

    def time(ranks: int, *more: str) -> float:
        output = mpirun(ranks, TOOLS / "rlx-run", *more, *flags, folder=program.folder)
        return float(json.loads(output.splitlines()[-1])["median_ms"])

    split = ["program.mlir", "--pipeline", "--transport"]
    rows = [
        [time(1, "program.rlx"), *(time(2, *split, t) for t in TRANSPORTS)] for _ in range(rounds)
    ]
    print_header("BERT-base, a thread per rank", "1 rank ms", "2 ranks ms", "throughput ratio")
    for column, transport in enumerate(TRANSPORTS, 1):
        medians = [f"{statistics.median(row[i] for row in rows):.0f}" for i in (0, column)]
        print_row(transport, *medians, summarize([row[0] / row[column] for row in rows]))


def bench_transport(folder: Path, rounds: int) -> None:
    root, libraries = Path(__file__).resolve().parents[1], TOOLS.parent / "lib"
    flags = [f"-I{root}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-O2"]
    build = [
        "mpicc",
        root / "bench/pingpong.c",
        *flags,
        "-lRLXMesh",
        "-lRLXRuntime",
        "-o",
        "pingpong",
    ]
    subprocess.run(list(map(str, build)), cwd=folder, check=True)
    print_header("1 MiB", "activation µs", "MPI_Send µs", "time ratio")
    for number, transport in enumerate(TRANSPORTS):
        lines = mpirun(2, "./pingpong", number, rounds, folder=folder).splitlines()
        pairs = [tuple(map(float, line.split())) for line in lines]
        medians = [f"{statistics.median(times):.0f}" for times in zip(*pairs, strict=True)]
        print_row(transport, *medians, summarize([ours / bare for ours, bare in pairs]))


def bench_rank_memory(folder: Path, _: int) -> None:
    weights = draw_weights(gpt2.Config().weight_shapes())
    program = Program(folder / "ranks", gpt2.export(gpt2.Config(), 128), [TOKENS], weights)
    expected = np.asarray(jax.jit(functools.partial(gpt2.logits, gpt2.Config()))(weights, TOKENS))
    own = program.folder

    def measure(ranks: int, command: str) -> list[float]:
        timed = f"/usr/bin/time -f%M -o peak$OMPI_COMM_WORLD_RANK {TOOLS}/{command}"
        mpirun(ranks, "sh", "-c", timed, folder=own)
        return [int((own / f"peak{r}").read_text()) * 1024 / 1e6 for r in range(ranks)]

    (compiler,) = measure(1, f"rlx-compile program.mlir {program.flags[0]} -o again.rlx")
    print_header(
        f"GPT-2; the compiler takes {compiler:.0f} MB",
        "each rank's weights MB",
        "peak MB",
        "most, less the compiler's, over the weights",
    )
    for ranks in (2, 3, 4):
        run = f"rlx-run program.mlir {' '.join(program.flags)}"
        plan = mpirun(1, "sh", "-c", f"{TOOLS}/{run} --plan={ranks}", folder=own)
        sizes = [float(row.split()[3]) for row in plan.splitlines()[1:]]
        for transport in TRANSPORTS:
            peaks = measure(ranks, f"{run} --pipeline --transport={transport} --output=@y.npy")
            np.testing.assert_allclose(np.load(own / "y.npy"), expected, rtol=0, atol=1e-4)
            worst = max((peak - compiler) / size for peak, size in zip(peaks, sizes, strict=False))
            cells = [", ".join(f"{x:.0f}" for x in column) for column in (sizes, peaks)]
            print_row(f"{ranks} ranks, {transport}", *cells, f"{worst:.2f}")
