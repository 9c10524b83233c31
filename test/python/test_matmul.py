"""The matmul generator at the edges of its tiles and blocks, for each operand layout."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from checkout import BASELINE, host_has
from harness import BF16, assert_close, check_jax, random, run, split_weights

TARGETS = [
    "cpu",
    BASELINE,
    pytest.param(
        "cpu:x86-64-v3", marks=pytest.mark.skipif(not host_has("avx2"), reason="needs AVX2")
    ),
]
SIZES = [(1, 1, 1), (1, 130, 67), (5, 1, 9), (2, 3, 2), (8, 48, 4), (9, 49, 5), (37, 100, 1501),
         (263, 65, 33), (530, 17, 2100), (1, 37, 128), (7, 70, 1300), (47, 9, 5001)]  # fmt: skip


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("weights", [(), (1, 3)], ids=["inputs", "weights"])
@pytest.mark.parametrize(("m", "n", "k"), SIZES)
def test_every_layout(target, weights, m, n, k):
    def products(a, b, a_t, b_t):
        return a @ b, a @ b_t.T, a_t.T @ b, (a_t.T @ b_t.T).T

    a, b = random((m, k)), random((k, n), seed=1)
    arguments = [a, b, a.T.copy(), b.T.copy()]
    inputs, bound = split_weights(arguments, weights)
    text = jax.jit(products).lower(*arguments).as_text()
    results = run(text, inputs, 4, weights=bound, flags=[f"--target={target}"])
    want = (a.astype("f8") @ b).astype("f4")
    for got, expected in zip(results, [want, want, want, want.T], strict=True):
        assert_close(got, expected)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("m", "n", "k"), [(2, 5, 3), (5, 37, 1301), (9, 49, 5), (263, 65, 700)])
def test_prologues(target, m, n, k):
    """The zero point makes something of the zeros that pad a panel, and must not."""

    def products(a, codes, codes_t, by_column, by_depth):
        plain = (codes.astype("f4") - 3) * by_column + by_depth[:, None]
        transposed = (codes_t.astype("f4") - 3) * by_column[:, None] + by_depth
        halves = codes_t[:, ::-1].astype(BF16) * by_depth.astype(BF16)
        return a @ plain + 1, a @ transposed.T, a @ halves.astype("f4").T

    codes = np.random.default_rng(0).integers(-128, 128, (k, n), "i1")
    a, by_column, by_depth = random((m, k)), random(n, seed=1), 2 ** np.rint(random(k, seed=2))
    arguments = [a, codes, codes.T.copy(), by_column, by_depth]
    text = jax.jit(products).lower(*arguments).as_text()
    results = run(text, arguments, 3, flags=[f"--target={target}"])
    want = a @ ((codes - 3.0) * by_column + by_depth[:, None])
    wanted = [want + 1, want, a @ (codes[::-1] * by_depth[:, None].astype("f8"))]
    for got, expected in zip(results, wanted, strict=True):
        assert_close(got, expected.astype("f4"))


def test_a_prologue_of_any_size():
    def product(a, b, scales):
        return a @ (b * scales + jnp.arange(b.shape[2], dtype="f4"))

    z, m, k, n = jax.export.symbolic_shape("z, m, k, n")
    types = [jax.ShapeDtypeStruct(s, "f4") for s in ((z, m, k), (z, k, n), (z, 1, n))]
    text = jax.export.export(jax.jit(product))(*types).mlir_module()
    for m, n, k in [(1, 1, 1), (7, 70, 300)]:
        a, b, scales = random((2, m, k)), random((2, k, n), seed=1), random((2, 1, n), seed=2)
        expected = a @ (b.astype("f8") * scales + np.arange(n))
        assert_close(run(text, [a, b, scales])[0], expected.astype("f4"))


@pytest.mark.parametrize("weights", [(), (1, 2)], ids=["inputs", "weights"])
def test_epilogues(weights):
    def layer(x, w, bias, residual):
        heads = (x @ w).reshape(2, 19, 2, 64) * bias.reshape(2, 64)
        strided = x[:, ::2, 3:35] @ w[5:37, 1::3]
        masked = jnp.where(jnp.arange(128) > jnp.arange(19)[:, None], -jnp.inf, (x + 1) @ w)
        return jax.nn.gelu((x * 2) @ w + bias) + residual, heads.swapaxes(1, 2), strided, masked

    arguments = [random(shape) for shape in [(2, 19, 40), (40, 128), 128, (2, 19, 128)]]
    check_jax(layer, *arguments, weights=weights)


@pytest.mark.parametrize("weights", [(), (1,)], ids=["inputs", "weights"])
@pytest.mark.parametrize(
    ("dtype", "result"),
    [("f2", "f2"), (BF16, BF16), (BF16, "f4"), ("f8", "f8"), ("i1", "i4"), ("u1", "i4"),
     ("i4", "i4"), ("i1", "i1"), ("i8", "i8"), ("f4", BF16)],
    ids=str,
)  # fmt: skip
def test_element_types(weights, dtype, result):
    def products(a, b):
        return (
            jnp.matmul(a, b, preferred_element_type=result),
            jnp.einsum("mk,nk->mn", a[:, :35], b, preferred_element_type=result),
        )

    with jax.enable_x64():
        check_jax(products, random((13, 70), dtype), random((70, 35), dtype), weights=weights)


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", BF16], ids=str)
def test_any_number_of_rows_by_a_transposed_input(dtype):
    """A few rows take dot products, and more take panels. The call chooses."""

    def layer(x, w, bias):
        return jnp.tanh(jnp.einsum("bmk,bnk->bmn", x, w, preferred_element_type=sums) / 16 + bias)

    sums = "f8" if dtype == "f8" else "f4"
    w, bias = random((2, 45, 300), dtype), random(45, sums)
    with jax.enable_x64():
        rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("2, m, 300"), dtype)
        text = jax.export.export(jax.jit(layer))(rows, w, bias).mlir_module()
    for count in (1, 2, 3, 11, 36, 37, 49, 70):
        x = random((2, count, 300), dtype)
        expected = np.tanh(x.astype("f8") @ w.astype("f8").swapaxes(1, 2) / 16 + bias)
        assert_close(run(text, [x, w, bias])[0], expected.astype(sums))


def test_a_result_is_laid_out_for_its_users():
    def scores(q, k):
        s = jnp.einsum("qhgd,khd->hgqk", q, k)
        return jax.nn.softmax(s), s.swapaxes(2, 3).sum(1)

    check_jax(scores, random((21, 2, 3, 8)), random((35, 2, 8)))


def test_padding_does_not_spread_infinities():
    a, b = random((9, 7)), random((7, 19))
    a[8, 6], b[0, 18] = np.inf, np.nan
    check_jax(jnp.matmul, a, b)


def test_bits_do_not_depend_on_the_run_or_the_threads():
    def block(a, b):
        return jax.nn.softmax(a @ b).sum(0)

    arguments = [random((300, 700)), random((700, 333))]
    text = jax.jit(block).lower(*arguments).as_text()
    results = [run(text, arguments, flags=[f"--threads={n}"])[0] for n in (1, 2, 2, 7)]
    assert_close(results[0], block(*arguments), 1e-4)
    assert len({result.tobytes() for result in results}) == 1


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("columns", [5, 24, 40, 96, 101])
def test_a_long_epilogue_on_panels_of_any_width(columns, target):
    x, w = random((50, 16)), random((16, columns))
    text = jax.jit(lambda x, w: jax.nn.silu(x @ w)).lower(x, w).as_text()
    product = x.astype("f8") @ w
    (got,) = run(text, [x, w], flags=[f"--target={target}"])
    assert_close(got, (product / (1 + np.exp(-product))).astype("f4"))
