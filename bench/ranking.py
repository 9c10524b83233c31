"""Times whole networks through `torch.compile` beside the other engines."""

from __future__ import annotations

import os
import re
import statistics
from collections.abc import Collection, Mapping
from pathlib import Path

from engines import ENGINES, IN_JAX, Engine, Job
from peak import measure_peak
from timing import Ratio, divide, print_header, print_row, take_rounds

NETWORKS = ["ResNet-50", "EfficientNet-B0", "MobileNetV3", "ViT-B/16", "MiniLM-L6", "BERT-base"]
NETWORKS += ["BERT-base, batch 8", "BERT-base, 37 tokens", "GPT-2", "Llama-135M", "T5-small"]
OURS = LIVE, FROZEN, EXPORTED = "RLX", "RLX, frozen", "RLX, exported"
PLOT = Path(__file__).resolve().parents[1] / "build" / "speed.png"
Results = dict[str, Engine]


def start(network: str, entrants: Mapping[str, tuple[str, int]]) -> Results:
    engines = {key: Engine(network, *entrant) for key, entrant in entrants.items()}
    for key, engine in engines.items():
        if engine.failure:
            engine.close()
            print(f"{key} fails on {network}: {engine.failure}", flush=True)
    return {key: engine for key, engine in engines.items() if not engine.failure}


def time_in_turns(engines: Collection[Engine], rounds: int, patience: float) -> None:
    figures = take_rounds([engine.take_turn for engine in engines], rounds, patience)
    for engine, times in zip(engines, figures, strict=True):
        engine.times = times


def race(network: str, names: Collection[str], rounds: int, patience: float) -> Results:
    """A heat of all the engines, and then a final of those that a ratio may be taken of."""
    threads = len(os.sched_getaffinity(0))
    results = start(network, {name: (name, threads) for name in names})
    time_in_turns(results.values(), 3, patience=0)
    limit = 1.15 * get_time(get_fastest_peer(results))
    finalists = [
        engine
        for name, engine in results.items()
        if name in (*OURS, "Inductor") or get_time(engine) < limit
    ]
    for engine in results.values():
        if engine not in finalists:
            engine.close()
    time_in_turns(finalists, 2 * rounds, patience)
    for engine in finalists:
        engine.close()
    return results


def get_time(engine: Engine) -> float:
    return statistics.median(engine.times)


def get_fastest_peer(results: Results) -> Engine:
    """Among those that took as many rounds as RLX, which are the same rounds."""
    peers = [engine for name, engine in results.items() if name not in OURS]
    return min((e for e in peers if len(e.times) == len(results[FROZEN].times)), key=get_time)


def get_ratios(results: Results) -> dict[str, Ratio]:
    frozen, live, fastest = results[FROZEN], results[LIVE], get_fastest_peer(results)
    pairs = {
        "frozen, over the fastest peer": (fastest, frozen),
        "exported, over the fastest peer": (fastest, results[EXPORTED]),
        "default, over the fastest peer": (fastest, live),
        "default, over Inductor's default": (results["Inductor"], live),
        "default, over frozen": (frozen, live),
    }
    return {title: divide(slow.times, fast.times) for title, (slow, fast) in pairs.items()}


def plot(table: Mapping[str, Results]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 3.6), dpi=90, layout="constrained")
    axes, width = figure.subplots(), 1 / (len(ENGINES) + 1)
    for place, name in enumerate(ENGINES):
        offset = (place - (len(ENGINES) - 1) / 2) * width
        bars = {
            column + offset: get_time(results[FROZEN]) / get_time(results[name])
            for column, results in enumerate(table.values())
            if name in results
        }
        axes.bar(list(bars), list(bars.values()), width, label=name)
    axes.set_xticks(range(len(table)), [name.replace(", ", "\n") for name in table], fontsize=8)
    axes.set_ylabel("speed, over that of RLX with frozen weights")
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(PLOT)


def get_engines(network: str) -> list[str]:
    return [name for name in ENGINES if name != "XLA" or network.split(",")[0] in IN_JAX]


def bench_networks(folder: Path, rounds: int, pattern: str) -> None:
    table, ratios = {}, {}
    for network in NETWORKS:
        if re.search(pattern, f"networks: {network}"):
            table[network] = race(network, get_engines(network), rounds, patience=60)
            ratios[network] = get_ratios(table[network])
            print(network, *ratios[network].values(), sep="; ", flush=True)
    if not table:
        return
    titles = list(next(iter(ratios.values())))
    print_header("speed ratio", *titles, "rounds")
    for network, row in ratios.items():
        print_row(network, *row.values(), len(table[network][FROZEN].times))
    means = [statistics.geometric_mean(row[t].value for row in ratios.values()) for t in titles]
    print_row("geometric mean", *(f"{mean:.2f}" for mean in means), "")

    peak = measure_peak(folder, "multiplyAndAdd")
    print_header("ms", *ENGINES, f"frozen, of {peak:.0f} GFLOP/s")
    for network, results in table.items():
        times = [f"{get_time(results[name]):.4g}" if name in results else "" for name in ENGINES]
        share = Job(network).get_example()["flops"] / get_time(results[FROZEN]) / 1e6 / peak
        print_row(network, *times, f"{share:.0%}")
    print_header("s to compile / peak MB", *ENGINES)
    for network, results in table.items():
        cells = {
            name: f"{e.compile_seconds:.0f} / {e.megabytes:.0f}" for name, e in results.items()
        }
        print_row(network, *(cells.get(name, "") for name in ENGINES))
    plot(table)


def bench_frozen(rounds: int, pattern: str) -> None:
    """Only the engines that take the weights as constants, which is quicker to run."""
    chosen = [network for network in NETWORKS if re.search(pattern, f"frozen: {network}")]
    if not chosen:
        return
    names, ratios = [FROZEN, EXPORTED, "ONNX Runtime", "OpenVINO", "Inductor, frozen"], []
    print_header("ms", *names, "frozen, over the fastest peer", "exported")
    for network in chosen:
        results = race(network, names, rounds, patience=15)
        peer = get_fastest_peer(results)
        ratios.append([divide(peer.times, results[name].times) for name in (FROZEN, EXPORTED)])
        times = [f"{get_time(results[name]):.4g}" if name in results else "" for name in names]
        print_row(network, *times, *ratios[-1])
    means = (statistics.geometric_mean(row[i].value for row in ratios) for i in (0, 1))
    print_row("geometric mean", *[""] * len(names), *(f"{mean:.2f}" for mean in means))


def bench_threads(_: Path, rounds: int) -> None:
    most, names = len(os.sched_getaffinity(0)), [FROZEN, "ONNX Runtime", "Inductor, frozen"]
    entrants = {f"{name} {count}": (name, count) for name in names for count in (1, most)}
    results = start("BERT-base", entrants)
    time_in_turns(results.values(), rounds, patience=45)
    for engine in results.values():
        engine.close()
    print_header(f"{most} threads over 1", *names)
    pairs = [(results[f"{name} 1"], results[f"{name} {most}"]) for name in names]
    print_row("BERT-base", *(divide(one.times, many.times) for one, many in pairs))
