"""Times what JAX's users compute besides networks, beside XLA and its libraries."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
from jax import lax

from measure import Array, draw, time_beside_xla
from timing import print_header, print_row

Case = tuple[str, Callable[..., Any], list[Array]]
LAYOUT = ("NHWC", "HWIO", "NHWC")


def draw_definite(n: int, *batch: int) -> Array:
    a = draw(*batch, n, n)
    return np.asarray(a @ a.mT / n + np.eye(n), np.float32)


def find_root(a: jax.Array) -> jax.Array:
    """Unlike the eigenvectors, this has no signs that are left open."""
    values, vectors = jnp.linalg.eigh(a)
    return jnp.matmul(vectors * jnp.sqrt(values)[..., None, :], vectors.mT)


def find_polar_factor(a: jax.Array) -> tuple[jax.Array, jax.Array]:
    u, s, vh = jnp.linalg.svd(a, full_matrices=False)
    return u @ vh, s


def solve_by_cholesky(a: jax.Array, b: jax.Array) -> jax.Array:
    return jax.scipy.linalg.cho_solve((jnp.linalg.cholesky(a), True), b)


def list_factorizations() -> Iterator[Case]:
    for n in 64, 300:
        yield f"`eigh` of {n}x{n}", find_root, [draw_definite(n)]
    yield "`eigh` of 256 of 16x16", find_root, [draw_definite(16, 256)]
    for m, n in (100, 40), (400, 150):
        yield f"`svd` of {m}x{n}", find_polar_factor, [draw(m, n)]
    for n in 200, 1000:
        yield f"Cholesky and solve of {n}x{n}", solve_by_cholesky, [draw_definite(n), draw(n, 8)]
    yield "`cholesky` of 4,096 of 8x8", jnp.linalg.cholesky, [draw_definite(8, 4096)]
    yield "`solve` of 4,096 of 6x6", jnp.linalg.solve, [draw_definite(6, 4096), draw(4096, 6, 2)]
    for n in 100, 500:
        inputs = [x.astype(np.float64) for x in (draw_definite(n), draw(n, 4))]
        yield f"`f64` `solve` of {n}x{n}", jnp.linalg.solve, inputs
    for m, n in (300, 50), (2000, 150):
        yield f"`qr` of {m}x{n}", jnp.linalg.qr, [draw(m, n)]


def list_transforms() -> Iterator[Case]:
    for count, n in (3000, 400), (64, 4096):
        yield f"{count:,} real FFTs of {n:,}", jnp.fft.rfft, [draw(count, n)]
    for n in 128, 512:
        yield f"2-d FFT of {n}x{n}", jnp.fft.fft2, [draw(n, 2 * n).view(np.complex64)]
    yield "64 FFTs of the prime 1,009", jnp.fft.fft, [draw(64, 2018).view(np.complex64)]


def list_maps() -> Iterator[Case]:
    for n in 50_000, 1_000_000:
        x = draw(n).astype(np.float64)
        yield f"`f64` `exp` and `log1p` of {n:,}", lambda x: jnp.log1p(jnp.exp(x)), [x]
    x = draw(1_000_000)
    yield "`sin` and `cos` of 1,000,000", lambda x: jnp.sin(x) * jnp.cos(3 * x), [x]
    yield "`pow` and `atan2` of 1,000,000", lambda x: abs(x) ** jnp.arctan2(x * x, 1 + x), [x]
    for n in 500_000, 8_000_000:
        yield f"a sum of {n:,}", jnp.sum, [draw(n) + 1]
    for m, n in (1000, 256), (4000, 1000):
        yield f"a variance down the columns of {m}x{n}", lambda x: x.var(0), [draw(m, n)]
    yield "`cumlogsumexp` of 50,000", lax.cumlogsumexp, [draw(50_000)]
    yield "`sort` of 1,000,000", jnp.sort, [x]
    yield "`top_k`, 8 of 8x50257", lambda x: lax.top_k(x, 8)[0], [draw(8, 50257)]


def upsample(x: jax.Array, w: jax.Array) -> jax.Array:
    return lax.conv_transpose(x, w, (2, 2), "SAME", dimension_numbers=LAYOUT)


def diffuse(x: jax.Array) -> Any:
    def step(_: Any, u: jax.Array) -> jax.Array:
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return u.at[1:-1, 1:-1].set(0.2 * (around + u[1:-1, 1:-1]))

    return lax.fori_loop(0, 50, step, x)


def blur(x: jax.Array, w: jax.Array) -> jax.Array:
    return lax.conv_general_dilated(x, w, (1, 1), "SAME", feature_group_count=3)


def list_windows() -> Iterator[Case]:
    for n, channels in (16, 128), (64, 64):
        inputs = [draw(4, n, n, channels), draw(4, 4, channels, channels // 2)]
        yield f"a transposed convolution of 4x{n}x{n}x{channels}", upsample, inputs
    for n in 128, 512:
        yield f"50 steps of a five-point stencil on {n}x{n}", diffuse, [draw(n, n)]
    yield "a 15x15 blur of 3x360x640", blur, [draw(1, 3, 360, 640), draw(3, 1, 15, 15)]
    yield "`convolve` of 48,000 by 4,800", jnp.convolve, [draw(48_000), draw(4800)]


def list_cases() -> list[Case]:
    return [*list_factorizations(), *list_transforms(), *list_maps(), *list_windows()]


def bench_scientific(folder: Path, rounds: int) -> None:
    print_header("program", "RLX ms", "XLA ms", "speed ratio")
    ratios = []
    for number, (name, function, inputs) in enumerate(list_cases()):
        with jax.enable_x64(inputs[0].dtype == np.float64):
            cells = time_beside_xla(name, function, inputs, folder / f"program{number}", rounds)
        ratios.append(float(cells[1]) / float(cells[0]))
    print_row("the geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}")
