"""Times loops: the cost of a step, and whether it depends on the size of a carry."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from measure import Array, Program, draw, time_beside_xla
from timing import print_header, print_row

STEPS = 100_000


def moving_average(xs: jax.Array) -> tuple[jax.Array, jax.Array]:
    def step(mean: jax.Array, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        return 0.9 * mean + 0.1 * x, x - mean

    return lax.scan(step, jnp.zeros_like(xs[0]), xs)


def recurrence(xs: jax.Array, w: jax.Array) -> tuple[jax.Array, jax.Array]:
    def step(h: jax.Array, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        return (h := jnp.tanh(h @ w + x)), h.sum()

    return lax.scan(step, jnp.zeros_like(xs[0]), xs)


def bench_scan(folder: Path, rounds: int) -> None:
    cases: dict[str, tuple[Callable[..., tuple[jax.Array, jax.Array]], list[Array]]] = {
        "moving average of a scalar": (moving_average, [draw(STEPS)]),
        "moving average of 8": (moving_average, [draw(STEPS, 8)]),
        "`tanh(h @ w + x)` of 16": (recurrence, [draw(STEPS, 16), draw(16, 16) / 8]),
    }
    print_header(f"scan of {STEPS:,} steps", "RLX ms", "XLA ms", "speed ratio")
    for number, (name, (function, inputs)) in enumerate(cases.items()):
        time_beside_xla(name, function, inputs, folder / f"scan{number}", rounds)


def update_rows(table: jax.Array, steps: jax.Array) -> jax.Array:
    """Goes round the first 1,000 rows, so that the caches do the same at any size."""

    def step(i: jax.Array, table: jax.Array) -> jax.Array:
        return table.at[i % 1000].set(table[(i + 1) % 1000] / 2 + 1)

    updated: jax.Array = lax.fori_loop(0, steps, step, table)
    return updated


def bench_row_update(folder: Path, rounds: int) -> None:
    """A call also copies its argument once, which a call of no steps measures."""
    steps, programs = 1_000_000, {}
    for rows in (10_000, 100_000):
        for count in (0, steps):
            inputs = [np.ones((rows, 64), np.float32), np.array(count, np.int32)]
            text = jax.jit(update_rows).lower(*inputs).as_text()
            programs[rows, count] = Program(folder / f"rows{rows}-{count}", text, inputs, {})
            programs[rows, count].check([np.asarray(jax.jit(update_rows)(*inputs))])
    times = [{key: program.time() for key, program in programs.items()} for _ in range(rounds)]
    small, large = (
        statistics.median((t[rows, steps] - t[rows, 0]) * 1e6 / steps for t in times)
        for rows in (10_000, 100_000)
    )
    print_header("a loop's update of a row of 64", "10,000 rows ns", "100,000 rows ns", "ratio")
    print_row("each step", f"{small:.1f}", f"{large:.1f}", f"{large / small:.2f}")
