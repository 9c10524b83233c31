"""Times RLX beside its peers."""

from __future__ import annotations

import argparse
import functools
import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import jax
import numpy as np
import threadpoolctl

import bert
import model as gpt2
from calls import bench_call
from decoding import bench_decoding, bench_generate
from footprint import bench_footprint
from growth import bench_depth, bench_endurance
from loops import bench_row_update, bench_scan
from lowering import bench_legalize, bench_log_eig
from measure import Array, Program, draw_weights, time_beside
from mesh import bench_pipeline, bench_rank_memory, bench_transport
from onnx_models import bench_onnx
from photographs import bench_photographs
from quantized import bench_int8
from ranking import bench_frozen, bench_networks, bench_threads
from regression import bench_regression
from scientific import bench_scientific
from serving import bench_operators
from startup import bench_startup
from timing import compare, print_header, print_row, take_rounds
from training import bench_training

TOKENS = 128
MATMULS = [
    (128, 3072, 768),
    (128, 768, 3072),
    (1024, 1024, 1024),
    (37, 1001, 333),
    (257, 511, 1023),
    (1000, 97, 1531),
]


def bench_model(
    name: str,
    function: Callable[..., object],
    shapes: Mapping[str, tuple[int, ...]],
    inputs: Sequence[Array],
    folder: Path,
    rounds: int,
) -> None:
    weights = draw_weights(shapes)
    arguments = jax.device_put((weights, *inputs))
    lowered = jax.jit(function).lower(*arguments)
    xla = lowered.compile()
    by_position = {f"arg{i}": value for i, value in enumerate(jax.tree.leaves(weights))}
    program = Program(folder / name, lowered.as_text(), inputs, by_position)
    program.check([np.asarray(result) for result in jax.tree.leaves(xla(*arguments))])
    (cells,) = time_beside([program], lambda: jax.block_until_ready(xla(*arguments)), rounds)
    print_row(name, *cells, f"{program.compile_seconds:.1f}")


def bench_dynamic(folder: Path, rounds: int) -> None:
    """The dynamic artifact takes any batch size and length."""
    function = jax.jit(functools.partial(gpt2.logits, gpt2.Config()))
    weights = draw_weights(gpt2.Config().weight_shapes())
    tokens = np.random.default_rng(0).integers(0, 30000, (1, TOKENS), np.int32)
    expected = [np.asarray(function(weights, tokens))]
    programs = []
    for length in (None, TOKENS):
        text = gpt2.export(gpt2.Config(), length)
        programs.append(Program(folder / f"length-{length}", text, [tokens], weights))
        programs[-1].check(expected)
    dynamic, static = take_rounds([program.time for program in programs], rounds)
    print_header(f"model, {TOKENS} tokens", "static ms", "dynamic ms", "time ratio")
    print_row("GPT-2", *compare(static, dynamic))


def bench_matmul(name: str, m: int, n: int, k: int, folder: Path, rounds: int) -> None:
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((m, k), np.float32), rng.standard_normal((k, n), np.float32)
    product = a @ b
    text = jax.jit(jax.numpy.matmul).lower(a, b).as_text()
    programs = {
        "inputs": Program(folder / f"{name}-inputs", text, [a, b], {}),
        "weight packed at load": Program(folder / f"{name}-packed", text, [a], {"arg1": b}),
    }
    for program in programs.values():
        program.check([product])
    rows = time_beside(list(programs.values()), lambda: np.matmul(a, b, out=product), rounds)
    for operands, cells in zip(programs, rows, strict=True):
        print_row(name, operands, *cells)


OTHERS = [
    bench_threads,
    bench_startup,
    bench_onnx,
    bench_decoding,
    bench_generate,
    bench_footprint,
    bench_depth,
    bench_endurance,
    bench_pipeline,
    bench_transport,
    bench_rank_memory,
    bench_training,
    bench_dynamic,
    bench_call,
    bench_operators,
    bench_scan,
    bench_row_update,
    bench_legalize,
    bench_log_eig,
    bench_scientific,
    bench_regression,
    bench_photographs,
]


def describe_machine(threads: int) -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    blas = next(pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas")
    return (
        f"{name[1] if name else 'Unknown processor'}, {threads} threads; JAX {jax.__version__}; "
        f"{blas['internal_api']} {blas['version']} with {blas.get('architecture')} kernels"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", metavar="REGEX", help="only the cases that match")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5, help="the fewest that are taken")
    args = parser.parse_args()

    # RLX and XLA both size their pools by the cores that they may use.
    cores = sorted(os.sched_getaffinity(0))[: args.threads]
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), cores)
    threadpoolctl.threadpool_limits(len(cores))
    print(describe_machine(len(cores)))

    tokens = np.random.default_rng(0).integers(0, 30000, (1, TOKENS), np.int32)
    models: dict[str, tuple[Callable[..., object], Mapping[str, tuple[int, ...]], list[Array]]] = {
        "GPT-2": (
            functools.partial(gpt2.logits, gpt2.Config()),
            gpt2.Config().weight_shapes(),
            [tokens],
        ),
        "BERT-base": (
            functools.partial(bert.encode, bert.Config()),
            bert.Config().weight_shapes(),
            [tokens, tokens % 2, tokens >= 0],
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        # Inductor's compile times are those of a first compile, as RLX's are.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(Path(folder, "inductor"))
        bench_networks(Path(folder), args.rounds, args.k)
        bench_frozen(args.rounds, args.k)
        bench_int8(args.rounds, args.k)
        if chosen := [name for name in models if re.search(args.k, f"jax: {name}")]:
            print_header(f"model, {TOKENS} tokens", "RLX ms", "XLA ms", "speed ratio", "compile s")
        for name in chosen:
            bench_model(name, *models[name], Path(folder), args.rounds)
        matmuls = {"x".join(map(str, sizes)): sizes for sizes in MATMULS}
        if chosen := [name for name in matmuls if re.search(args.k, name)]:
            print_header("M x N x K", "operands", "RLX ms", "BLAS ms", "speed ratio")
        for name in chosen:
            bench_matmul(name, *matmuls[name], Path(folder), args.rounds)
        for bench in OTHERS:
            if re.search(args.k, bench.__name__.removeprefix("bench_")):
                bench(Path(folder), args.rounds)


if __name__ == "__main__":
    main()
