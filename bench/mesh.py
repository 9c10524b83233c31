"""Measures pipelines: their throughput, their transports and each rank's memory."""

from __future__ import annotations

import functools
import json
import os
import subprocess
from pathlib import Path

import jax
import numpy as np

import bert
import model as gpt2
from measure import TOOLS, Program, draw_weights
from timing import compare, print_header, print_row, take_rounds

TRANSPORTS = ["messages", "direct"]
LOCAL = {"pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo"}
TOKENS = np.random.default_rng(0).integers(0, 30000, (1, 128), np.int32)
# The first stage writes 1 MiB, and the second reads it.
RELAY = """!t = tensor<512x512xf32>
func.func @main(%x: tensor<512x1xf32>, %y: tensor<512xf32>) -> tensor<f32> {
  %sums = rlx.binary add %x, %y : tensor<512x1xf32>, tensor<512xf32> -> !t
  %top = rlx.reduce max %sums axes = [0, 1] : !t -> tensor<f32>
  return %top : tensor<f32>
}"""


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
    encode = jax.jit(functools.partial(bert.encode, bert.Config()))
    bound = {f"arg{i}": value for i, value in enumerate(jax.tree.leaves(weights))}
    program = Program(folder / "pipeline", encode.lower(weights, *inputs).as_text(), inputs, bound)
    flags = [*program.flags, "--threads=1"]
    split = ["program.mlir", "--pipeline", "--transport"]
    ways = [(1, ["program.rlx"]), *((2, [*split, transport]) for transport in TRANSPORTS)]

    # A time counts only for the right answer, which `rlx-run` checks in each turn.
    for i, expected in enumerate(encode(weights, *inputs)):
        np.save(program.folder / f"expected{i}.npy", expected)
        flags += [f"--expected_output=@expected{i}.npy", "--output="]

    def time(ranks: int, more: list[str]) -> float:
        command = [TOOLS / "rlx-run", *more, *flags, "--benchmark"]
        output = mpirun(ranks, *command, folder=program.folder)
        return float(json.loads(output.splitlines()[-1])["median_ms"])

    one, *two = take_rounds([functools.partial(time, *way) for way in ways], rounds)
    print_header("BERT-base, a thread per rank", "2 ranks ms", "1 rank ms", "throughput ratio")
    for transport, times in zip(TRANSPORTS, two, strict=True):
        print_row(transport, *compare(times, one))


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
    print_header("1 MiB", "MPI_Send µs", "activation µs", "time ratio")
    for number, transport in enumerate(TRANSPORTS):
        lines = mpirun(2, "./pingpong", number, rounds, folder=folder).splitlines()
        ours, bare = zip(*(map(float, line.split()) for line in lines), strict=True)
        print_row(transport, *compare(bare, ours))

    (folder / "relay.mlir").write_text(RELAY)
    command = [TOOLS / "rlx-run", "relay.mlir", "--pipeline", "--cuts=1", "--threads=1"]
    command += ["--input=512x1xf32=2", "--input=512xf32=3", "--expected_output=f32=5"]
    command += ["--benchmark", "--transport"]

    def time(transport: str) -> float:
        output = mpirun(2, *command, transport, folder=folder)
        return 1e3 * float(json.loads(output.splitlines()[-1])["median_ms"])

    messages, direct = take_rounds([functools.partial(time, way) for way in TRANSPORTS], rounds)
    print_header("1 MiB", "messages µs", "direct µs", "time ratio")
    print_row("from one stage to the next", *compare(messages, direct))


def bench_rank_memory(folder: Path, _: int) -> None:
    weights = draw_weights(gpt2.Config().weight_shapes())
    program = Program(folder / "ranks", gpt2.export(gpt2.Config(), 128), [TOKENS], weights)
    expected = np.asarray(jax.jit(functools.partial(gpt2.logits, gpt2.Config()))(weights, TOKENS))
    own = program.folder

    def measure(ranks: int, command: str) -> list[float]:
        timed = f"/usr/bin/time -f%M -o peak$OMPI_COMM_WORLD_RANK {TOOLS}/{command}"
        mpirun(ranks, "sh", "-c", timed, folder=own)
        return [int((own / f"peak{r}").read_text()) * 1024 / 1e6 for r in range(ranks)]

    print_header("GPT-2", "each rank's weights MB", "peak MB")
    for ranks in (2, 3, 4):
        run = f"rlx-run program.mlir {' '.join(program.flags)}"
        plan = mpirun(1, "sh", "-c", f"{TOOLS}/{run} --plan={ranks}", folder=own)
        sizes = [float(row.split()[3]) for row in plan.splitlines()[1:]]
        for transport in TRANSPORTS:
            peaks = measure(ranks, f"{run} --pipeline --transport={transport} --output=@y.npy")
            np.testing.assert_allclose(np.load(own / "y.npy"), expected, rtol=0, atol=1e-4)
            cells = [", ".join(f"{x:.0f}" for x in column) for column in (sizes, peaks)]
            print_row(f"{ranks} ranks, {transport}", *cells)
