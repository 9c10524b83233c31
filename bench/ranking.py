"""Times whole networks through `torch.compile` beside the other engines."""

from __future__ import annotations

import os
import re
import statistics
from collections.abc import Iterable, Mapping
from pathlib import Path

from engines import ENGINES, IN_JAX, Engine, Job
from peak import measure_peak
from timing import print_header, print_row, summarize

HEADLINE = ["MiniLM-L6", "BERT-base", "GPT-2", "Llama-135M", "ResNet-50", "ViT-B/16"]
OTHERS = ["EfficientNet-B0", "BERT-base, batch 8", "BERT-base, 37 tokens", "T5-small"]
PLOT = Path(__file__).resolve().parents[1] / "build" / "speed.png"
Results = dict[str, Engine]


def race(network: str, entrants: Mapping[str, tuple[str, int]], rounds: int) -> Results:
    engines = {key: Engine(network, *entrant) for key, entrant in entrants.items()}
    running = {key: engine for key, engine in engines.items() if not engine.failure}
    for turn in range(rounds):
        # One that has taken four times as long as another cannot be the fastest peer.
        limit = 4 * min(engine.times[0] for engine in running.values()) if turn else 0
        for engine in running.values():
            if not turn or engine.times[0] < limit:
                engine.take_turn()
    for key, engine in engines.items():
        engine.close()
        if engine.failure:
            print(f"{key} fails on {network}: {engine.failure}", flush=True)
    return running


def get_time(engine: Engine) -> float:
    return statistics.median(engine.times)


def divide(slow: Engine, fast: Engine) -> list[float]:
    return [a / b for a, b in zip(slow.times, fast.times, strict=False)]


def compare_with_fastest(results: Results) -> list[float]:
    peers = [engine for name, engine in results.items() if name != "RLX"]
    return divide(min(peers, key=get_time), results["RLX"])


def plot(table: Mapping[str, Results]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 3.6), dpi=90, layout="constrained")
    axes = figure.subplots()
    for place, name in enumerate(ENGINES):
        bars = {
            column + (place - (len(ENGINES) - 1) / 2) / (len(ENGINES) + 1): get_time(results["RLX"])
            / get_time(results[name])
            for column, results in enumerate(table.values())
            if name in results
        }
        axes.bar(list(bars), list(bars.values()), 1 / (len(ENGINES) + 1), label=name)
    axes.set_xticks(range(len(table)), [name.replace(", ", "\n") for name in table], fontsize=8)
    axes.set_ylabel("speed, over that of RLX")
    figure.legend(loc="outside upper center", ncols=len(ENGINES), frameon=False)
    figure.savefig(PLOT)


def get_peers(network: str) -> Iterable[str]:
    return [name for name in ENGINES if name != "XLA" or network.split(",")[0] in IN_JAX]


def bench_networks(folder: Path, rounds: int, pattern: str) -> None:
    threads, table = len(os.sched_getaffinity(0)), {}
    for network in HEADLINE + OTHERS:
        if re.search(pattern, f"networks: {network}"):
            entrants = {name: (name, threads) for name in get_peers(network)}
            table[network] = race(network, entrants, rounds)
            print(f"{network}: {summarize(compare_with_fastest(table[network]))}", flush=True)
    if not table:
        return
    peak = measure_peak(folder, "multiplyAndAdd")
    print_header("ms", *ENGINES, "over the fastest peer", f"of {peak:.0f} GFLOP/s")
    for network, results in table.items():
        times = [f"{get_time(results[name]):.4g}" if name in results else "" for name in ENGINES]
        share = Job(network).get_example()["flops"] / get_time(results["RLX"]) / 1e6 / peak
        print_row(network, *times, summarize(compare_with_fastest(results)), f"{share:.0%}")
    if set(HEADLINE) <= set(table):
        ratios = [statistics.median(compare_with_fastest(table[name])) for name in HEADLINE]
        print(f"\nThe geometric mean of the first six is {statistics.geometric_mean(ratios):.2f}.")
    print_header("s to compile / peak MB", *ENGINES)
    for network, results in table.items():
        cells = {
            name: f"{e.compile_seconds:.0f} / {e.megabytes:.0f}" for name, e in results.items()
        }
        print_row(network, *(cells.get(name, "") for name in ENGINES))
    plot(table)


def bench_threads(_: Path, rounds: int) -> None:
    most, names = len(os.sched_getaffinity(0)), ["RLX", "ONNX Runtime", "Inductor"]
    entrants = {f"{name} {count}": (name, count) for name in names for count in (1, most)}
    results = race("BERT-base", entrants, rounds)
    print_header(f"{most} threads over 1", *names)
    print_row(
        "BERT-base", *(summarize(divide(results[f"{n} 1"], results[f"{n} {most}"])) for n in names)
    )
