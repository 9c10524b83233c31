"""The bundle's small programs, which use each kind of kernel, and its large kernels."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from values import Tensor

TOLERANCES = {"f32": 5e-5, "f16": 4e-3, "bf16": 3e-2, "i8": 0, "i32": 0}
TILES = {"tile_rows": [32, 64, 128], "tile_columns": [64, 128, 256]}
TEAMS = [1, 2, 4, 8, 16, 32, 64, 128, 256]

SCATTER_ADD = """func.func @main(%i: tensor<77xi32>, %y: tensor<77x9xf32>) -> tensor<50x9xf32> {
  %0 = rlx.scatter_add %y, %i axis = 0 size = [50]
      : tensor<77x9xf32>, tensor<77xi32> -> tensor<50x9xf32>
  return %0 : tensor<50x9xf32>
}"""


class Case(NamedTuple):
    """JAX computes its one result on the CPU, with short floats as `f32`.

    It is compiled as the compiler chooses, and with each combination of `varied` that the compiler
    accepts. It is timed if it has a `peer`, which is the same for PyTorch, of a list `x`.
    """

    name: str
    function: Callable[..., Any]
    inputs: Sequence[Tensor]
    varied: Mapping[str, Sequence[object]] = {}
    blas: str = "never"
    quantize: str = ""
    peer: str = ""
    # For an op that nothing in JAX becomes.
    text: str = ""


def given(element: str, *shapes: tuple[int, ...]) -> list[Tensor]:
    return [Tensor(shape, element) for shape in shapes]


def product(x: Any, y: Any) -> Any:
    return jnp.matmul(x, y, preferred_element_type="i4" if x.dtype == "i1" else None)


def linear(x: Any, w: Any) -> Any:
    return product(x, w.T)


def rms_norm(x: Any, scale: Any) -> Any:
    wide = x.astype("f4")
    return (wide * lax.rsqrt((wide * wide).mean(-1, keepdims=True) + 1e-6)).astype(x.dtype) * scale


def attend(q: Any, k: Any, v: Any, is_causal: bool = True) -> Any:
    """Of `[batch, heads, positions, channels]`. The scores are in `f32`, as the kernel's are."""
    wide = [x.astype("f4") for x in (q, k, v)]
    scores = jnp.einsum("bhqc,bhkc->bhqk", *wide[:2]) / q.shape[-1] ** 0.5
    if is_causal:
        scores = jnp.where(jnp.tri(q.shape[2], dtype=bool), scores, -jnp.inf)
    return jnp.einsum("bhqk,bhkc->bhqc", jax.nn.softmax(scores), wide[2]).astype(q.dtype)


def attend_to_all(q: Any, k: Any, v: Any) -> Any:
    return attend(q, k, v, is_causal=False)


def convolve(x: Any, w: Any) -> Any:
    return jax.nn.relu(lax.conv(x, w, (2, 1), "SAME") / 8)


def recur(state: Any, w: Any, steps: Any) -> Any:
    return lax.scan(lambda h, x: (jnp.tanh(h @ w / 8 + x), h), state, steps)[1]


def halve_until_small(x: Any) -> Any:
    return lax.while_loop(lambda y: abs(y).max() > 0.1, lambda y: y / 2, x)


def make_coded_layer(lowest: int, highest: int) -> Callable[..., Any]:
    """Each block of its weights spans the codes, so that quantizing them loses nothing."""
    codes = np.random.default_rng(0).integers(lowest, highest + 1, (40, 18, 32))
    codes[..., :2] = lowest, highest
    scales = 2.0 ** np.random.default_rng(1).integers(-6, -3, (40, 18, 1))
    weights = (codes * scales).reshape(40, -1).astype("f4")
    return lambda x: x @ weights.T


def list_loops() -> Iterator[Case]:
    def case(name: str, function: Any, *shapes: tuple[int, ...], **varied: Any) -> Case:
        return Case(name, function, given("f32", *shapes), varied)

    splits = [1, 2, 32, 1024]
    yield case("add", jnp.add, (23, 1001), (1001,))
    yield case("math", lambda x: jnp.sin(x) + jnp.log1p(x * x) * lax.erf(x), (9001,))
    yield case("roots", lambda x: jnp.sqrt(abs(x)) + jnp.exp(x) / (1 + x * x), (9001,))
    yield case("transpose", lambda x: x.transpose(2, 0, 1), (3, 67, 131), transposes=["false"])
    yield case("row_sums", lambda x: x.sum(1), (19, 3001), team=[0, *TEAMS])
    yield case("sum", lambda x: abs(x).sum(), (70_001,), splits=splits)
    yield case("column_maxima", lambda x: x.max(0), (301, 70), team=[0, 1, 32], splits=[1, 4])
    yield case("argmax", lambda x: x.argmax(1), (33, 700), team=[0, 8, 256], splits=[1, 4])
    yield case("short_softmax", jax.nn.softmax, (50, 70), team=TEAMS)
    yield case("long_softmax", jax.nn.softmax, (2, 16_001), splits=splits)
    yield case("scan", recur, (4, 64), (64, 64), (6, 4, 64))
    yield case("while", halve_until_small, (1000,))
    for element in "f32", "f16", "bf16":
        yield Case(f"softmax_{element}", jax.nn.softmax, given(element, (21, 1000)))
        yield Case(f"rms_norm_{element}", rms_norm, given(element, (7, 4096), (4096,)))
    yield Case("transpose_bf16", jnp.transpose, given("bf16", (200, 136)))


def list_axis_kernels() -> Iterator[Case]:
    table, places, rows = Tensor((50, 9)), Tensor((77,), "i32", 50), Tensor((77, 9))
    yield Case("cumsum", lambda x: x.cumsum(1), given("f32", (7, 2500)))
    yield Case("sort", jnp.sort, given("f32", (5, 3000)))
    yield Case("gather", lambda x, i: x[i], [table, places])
    yield Case("scatter", lambda x, i, y: x.at[i].set(y[i]), [table, places, rows])
    yield Case("scatter_into", lambda x, i, y: x.at[i].add(y), [table, places, rows])
    yield Case(
        "scatter_add", lambda i, y: jax.ops.segment_sum(y, i, 50), [places, rows], text=SCATTER_ADD
    )


def list_products() -> Iterator[Case]:
    for element in "f32", "f16", "bf16", "i8":
        case = functools.partial(Case, function=product)
        factors = given(element, (136, 208), (208, 232))
        yield case(f"matmul_{element}", inputs=factors, varied=TILES)
        turned = given(element, (464, 144), (80, 464))
        yield Case(f"deep_matmul_{element}", lambda x, w: product(x.T, w.T), turned)
        yield Case(f"ragged_matmul_{element}", linear, given(element, (45, 77), (51, 77)))
        teams = {"team": TEAMS if element == "bf16" else []}
        yield Case(f"row_by_rows_{element}", linear, given(element, (2, 1104), (37, 1104)), teams)
        yield Case(f"row_by_columns_{element}", product, given(element, (3, 300), (300, 72)), teams)
        yield Case(f"one_row_{element}", linear, given(element, (1, 1104), (37, 1104)))
        if element == "i8":
            continue
        yield case(f"blas_{element}", inputs=factors, blas="always")
        layer = given(element, (136, 208), (232, 208))
        yield Case(f"linear_{element}", lambda x, w: jnp.tanh(linear(x, w) / 16), layer, TILES)
        images = given(element, (2, 16, 15, 13), (72, 16, 3, 3))
        yield Case(f"convolution_{element}", convolve, images, TILES if element == "f16" else {})
    for mode, codes in ("int8-blocks", (-127, 127)), ("int4", (-8, 7)):
        for rows, varied in (1, {"team": TEAMS}), (3, {}), (21, {}):
            name = f"{mode}_of_{rows}".replace("-", "_")
            yield Case(name, make_coded_layer(*codes), [Tensor((rows, 576))], varied, quantize=mode)


def list_attention() -> Iterator[Case]:
    for element in "f32", "f16", "bf16":
        for width in 32, 64, 128:
            heads = given(element, *[(1, 1 + (width < 128), 200, width)] * 3)
            yield Case(f"attention_{width}_{element}", attend, heads)
        heads = given(element, (1, 3, 2, 64), (1, 3, 700, 64), (1, 3, 700, 64))
        yield Case(f"few_queries_{element}", attend_to_all, heads, {"splits": [1, 4, 64]})


def list_timed(size: int) -> Iterator[Case]:
    def case(name: str, function: Any, peer: str, *shapes: Any, **varied: Any) -> Case:
        return Case(f"large_{name}", function, given("bf16", *shapes), varied, peer=peer)

    square, rows, heads = (size, size), (4 * size, size), max(size // 128, 1)
    tiles = {"tile_rows": [128], "tile_columns": [64, 128, 256]}
    threads, teams = [128, 512], [32, 128]
    yield case("matmul", product, "x[0] @ x[1]", square, square, **tiles)
    yield case("linear", linear, "x[0] @ x[1].T", square, square, **tiles)
    yield case("blas", product, "x[0] @ x[1]", square, square)._replace(blas="always")
    for element, peer in ("f32", "x[0] @ x[1].T"), ("i8", "torch._int_mm(x[0], x[1].T)"):
        yield Case(
            f"large_linear_{element}", linear, given(element, square, square), tiles, peer=peer
        )
    yield case("row_by_rows", linear, "x[0] @ x[1].T", (1, size), rows, team=[8, 32, 128])
    yield case("row_by_columns", product, "x[0] @ x[1]", (1, size), rows[::-1], splits=[4, 64])
    yield case("negate", jnp.negative, "-x[0]", rows, threads=threads)
    yield case("transpose", jnp.transpose, "x[0].T.contiguous()", rows, transposes=["false"])
    yield case(
        "sum",
        lambda x: abs(x).astype("f4").sum(),
        "x[0].norm(1, dtype=torch.float32)",
        rows,
        splits=[256],
    )
    yield case("argmax", lambda x: x.argmax(1), "x[0].argmax(1)", rows, team=teams)
    peer = "F.rms_norm(x[0], x[1].shape, x[1], 1e-6)"
    yield case("rms_norm", rms_norm, peer, rows, (size,), team=teams)
    yield case("softmax", jax.nn.softmax, "x[0].softmax(-1)", rows, team=teams)
    peer = "F.scaled_dot_product_attention(*x, is_causal=True)"
    for width in 64, 128:
        yield case(f"attention_{width}", attend, peer, *[(1, heads, size // 2, width)] * 3)
    keys = (1, heads, 2 * size, 128)
    peer = "F.scaled_dot_product_attention(*x)"
    yield case("one_query", attend_to_all, peer, (1, heads, 1, 128), keys, keys, splits=[4, 32])


def list_cases(size: int) -> Iterator[Case]:
    for cases in list_loops(), list_axis_kernels(), list_products(), list_attention():
        yield from cases
    yield from list_timed(size)
