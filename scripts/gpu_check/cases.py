"""The programs of the bundle. Together they use each kind of kernel."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

SHORT_NAMES = {"float32": "f32", "float16": "f16", "bfloat16": "bf16"}


class Checked(NamedTuple):
    """JAX computes its result in `f32`, on the CPU."""

    name: str
    function: Callable[..., Any]
    shapes: list[tuple[int, ...]]
    dtype: str = "float32"
    blas: str = "never"


class Timed(NamedTuple):
    """Its arguments are `bf16`. `peer` is the same for PyTorch, of a list `x` of them."""

    name: str
    function: Callable[..., Any]
    shapes: list[tuple[int, ...]]
    peer: str
    blas: str = "never"


def product(x: Any, y: Any) -> Any:
    return x @ y


def rms_norm(x: Any, scale: Any) -> Any:
    wide = x.astype("f4")
    return (wide * lax.rsqrt((wide * wide).mean(-1, keepdims=True) + 1e-6)).astype(x.dtype) * scale


def attend(q: Any, k: Any, v: Any) -> Any:
    return jax.nn.dot_product_attention(q, k, v, is_causal=True)


def convolve(x: Any, w: Any) -> Any:
    return jax.nn.relu(lax.conv(x, w, (2, 1), "SAME") / 8)


def recur(state: Any, w: Any, steps: Any) -> Any:
    return lax.scan(lambda h, x: (jnp.tanh(h @ w / 8 + x), h), state, steps)[1]


def halve_until_small(x: Any) -> Any:
    return lax.while_loop(lambda y: abs(y).max() > 0.1, lambda y: y / 2, x)


def find_places(x: Any) -> Any:
    return (abs(x) * 16).astype("i4") % 50


def list_checked() -> Iterator[Checked]:
    yield Checked("add", jnp.add, [(37, 1001), (1001,)])
    yield Checked("math", lambda x: jnp.sin(x) + jnp.log1p(x * x) * lax.erf(x), [(9001,)])
    yield Checked("transpose", lambda x: x.transpose(2, 0, 1), [(5, 67, 131)])
    yield Checked("row_sums", lambda x: x.sum(1), [(19, 3001)])
    yield Checked("column_maxima", lambda x: x.max(0), [(301, 70)])
    yield Checked("argmax", lambda x: x.argmax(1), [(33, 700)])
    yield Checked("cumsum", lambda x: x.cumsum(1), [(7, 2500)])
    yield Checked("sort", jnp.sort, [(5, 3000)])
    yield Checked("gather", lambda x, i: x[find_places(i)], [(50, 96), (77,)])
    yield Checked("scatter", lambda x, i, y: x.at[find_places(i)].add(y), [(50, 9), (77,), (77, 9)])
    yield Checked("scan", recur, [(4, 64), (64, 64), (6, 4, 64)])
    yield Checked("while", halve_until_small, [(1000,)])
    for dtype, short in SHORT_NAMES.items():
        case = functools.partial(Checked, dtype=dtype)
        factors: list[tuple[int, ...]] = [(130, 72), (72, 136)]
        yield case(f"softmax_{short}", jax.nn.softmax, [(21, 1000)])
        yield case(f"rms_norm_{short}", rms_norm, [(9, 4096), (4096,)])
        yield case(f"matmul_{short}", product, factors)
        yield case(f"blas_{short}", product, factors, blas="always")
        yield case(f"deep_matmul_{short}", lambda x, w: x.T @ w.T, [(456, 136), (72, 456)])
        yield case(f"linear_{short}", lambda x, w: jax.nn.gelu(x @ w.T / 8), [(45, 77), (51, 77)])
        yield case(f"convolution_{short}", convolve, [(2, 8, 15, 13), (24, 8, 3, 3)])
        yield case(f"attention_{short}", attend, [(1, 100, 2, 64)] * 3)


def list_timed(size: int) -> Iterator[Timed]:
    square, rows = (size, size), (8 * size, size)
    yield Timed("matmul", product, [square] * 2, "x[0] @ x[1]")
    yield Timed("matmul_by_blas", product, [square] * 2, "x[0] @ x[1]", "always")
    yield Timed("negate", jnp.negative, [rows], "-x[0]")
    yield Timed("rms_norm", rms_norm, [rows, (size,)], "F.rms_norm(x[0], x[1].shape, x[1], 1e-6)")
    yield Timed("softmax", jax.nn.softmax, [rows], "x[0].softmax(-1)")
    peer = "F.scaled_dot_product_attention(*(y.transpose(1, 2) for y in x), is_causal=True)"
    yield Timed("attention", attend, [(1, size, max(size // 128, 1), 64)] * 3, peer)


def make_values(shape: tuple[int, ...], dtype: str, seed: int) -> Any:
    return np.random.default_rng(seed).standard_normal(shape).astype(jnp.dtype(dtype))
