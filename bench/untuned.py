"""Times the ops that run by a general path or a decomposition, beside XLA's libraries."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from measure import Array, draw, time_beside_xla
from timing import print_header


def convolve(x: jax.Array, w: jax.Array) -> jax.Array:
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=layout)


def bench_untuned(folder: Path, rounds: int) -> None:
    square = draw(256, 256)
    definite = square @ square.T / 256 + np.eye(256, dtype=np.float32)
    cases: dict[str, tuple[Callable[..., Any], list[Array]]] = {
        "3x3 convolution of 8x56x56x64": (convolve, [draw(8, 56, 56, 64), draw(3, 3, 64, 64)]),
        "`sort` of 1,000,000": (jnp.sort, [draw(1_000_000)]),
        "`top_k`, 8 of 8x50257": (lambda x: lax.top_k(x, 8)[0], [draw(8, 50257)]),
        "`rfft` of 64x4096": (jnp.fft.rfft, [draw(64, 4096)]),
        "`cholesky` of 256x256": (jnp.linalg.cholesky, [definite]),
        "`solve` of 256x256": (jnp.linalg.solve, [definite, draw(256, 4)]),
        "`eigvalsh` of 256x256": (jnp.linalg.eigvalsh, [definite]),
        "`svdvals` of 256x256": (jnp.linalg.svdvals, [square]),
    }
    print_header("op", "RLX ms", "XLA ms", "speed ratio")
    for number, (name, (function, inputs)) in enumerate(cases.items()):
        time_beside_xla(name, function, inputs, folder / f"untuned{number}", rounds)
