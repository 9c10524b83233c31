"""What JAX prints for single operations imports with JAX's meaning."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from harness import BF16, MODES, check_everywhere, check_jax, each, random, run, tool

X, Y = random((3, 5, 18)), random((3, 5, 18), seed=1)
EDGES = np.float32([0, -0.0, 1.5, -2.5, np.inf, -np.inf, np.nan])
INTEGERS = np.int32([0, 1, -1, 7, -7, 31, 32, 2**31 - 1, -(2**31)])
IDS = np.int32([[0, 2, -1], [7, -9, 1]])


def gather(indices, slice_sizes, **numbers):
    dims = lax.GatherDimensionNumbers(**numbers)
    return (lambda x, i: lax.gather(x, i, dims, slice_sizes, mode="clip"), X, np.int32(indices))


CASES = {
    "activations": (each(jax.nn.gelu, lambda x: jax.nn.gelu(x, False), jax.nn.silu, jax.nn.relu,
                         jax.nn.softplus, jax.nn.elu, jax.nn.sigmoid, jax.nn.log_softmax,
                         jax.nn.leaky_relu, jax.nn.mish, jax.nn.standardize, jax.nn.logsumexp), X),
    "unary": (each(jnp.exp, jnp.expm1, jnp.exp2, jnp.log, jnp.log1p, jnp.sqrt, lax.rsqrt, jnp.cbrt,
                   jnp.sin, jnp.cos, jnp.tanh, jnp.sinh, jnp.cosh, jnp.arcsin, jnp.arccos,
                   jnp.arctan, jnp.arcsinh, jnp.arccosh, lax.erf, lax.erfc, jnp.square), X),
    "edges": (each(jnp.sign, jnp.round, lax.round, jnp.floor, jnp.ceil, jnp.isfinite, jnp.isnan,
                   jnp.signbit, lambda x: jnp.signbit(jnp.sign(x)), lambda x: x.astype("i4"),
                   lambda x: jnp.clip(x, -1, 1)), EDGES),
    "binary": (each(jnp.power, jnp.arctan2, jnp.remainder, jnp.maximum, jnp.minimum, jnp.less,
                    lambda x, y: lax.clamp(-0.5, x, abs(y)), lambda x, y: x**3 / y**-2), X, Y),
    "total_order": (each(lambda x, y: jnp.searchsorted(x.ravel()[2:4], y, method="compare_all")),
                    np.sort(EDGES)[:, None], EDGES),
    "integers": (each(lax.div, lax.rem, jnp.floor_divide, jnp.left_shift, jnp.right_shift,
                      lambda a, b: lax.shift_right_logical(*jnp.broadcast_arrays(a, b)),
                      jnp.bitwise_xor, lambda a, b: a.astype("u4") < b.astype("u4")),
                 INTEGERS[:, None], INTEGERS[None]),
    "booleans": (each(jnp.logical_and, jnp.logical_xor, jnp.add, jnp.multiply, lambda a, b: a @ b.T,
                      lambda a, b: (a.any(0), b.all(1), a.sum(), ~a)), X[0] > 0, Y[0] > -2),
    "bf16": (lambda x, y: (jax.nn.softmax(x * y), x.mean(1), x + y, x.astype("f4")),
             X.astype(BF16), Y.astype(BF16)),
    "reductions": (each(jnp.sum, lambda x: x.prod(1), lambda x: x.var((0, 2)), lambda x: x.max(-1),
                        lambda x: lax.reduce(x, 0.5, lax.max, [1]), lambda x: x.cumsum(1),
                        lambda x: lax.cumsum(x, 2, reverse=True)), X),
    "argmax": (each(jnp.argmax, jnp.argmin, lambda x: x.argmax(0), lambda x: x.argmin(1)),
               np.float32([[1, np.nan, 9, np.nan], [2, 5, 5, 2], [-np.inf] * 4])),
    "movement": (each(lambda x: x[::-1, 1::2, 17:2:-3], lambda x: jnp.roll(x, 2, 1), jnp.tril,
                      lambda x: jnp.tile(x, (1, 2, 1)), lambda x: jnp.repeat(x, 3, 1),
                      lambda x: jnp.stack(jnp.split(x, 3, -1)), lambda x: x[:, :0].sum(1),
                      lambda x: jnp.pad(x, 2, "reflect"), lax.optimization_barrier), X),
    "broadcast_transposing": (lambda x: lax.broadcast_in_dim(x, (3, 2, 5, 4, 18), (0, 2, 4)), X),
    "pad": (lambda x, v: (lax.pad(x, v, [(1, -1, 0), (-2, 3, 1), (-19, 4, 0)]),
                          lax.pad(x[:0], 7.0, [(1, 1, 2), (0, 0, 0), (0, 0, 2)])),
            X, np.float32(2)),
    "indexing": (each(lambda x, i: x[i], lambda x, i: x[:, i], lambda x, i: x[i, :, i[::-1]],
                      lambda x, i: jnp.take(x, i, 2), lambda x, i: x[i[0, 1], 1:, i[1, 0]],
                      lambda x, i: jnp.take_along_axis(x[:2, :3], i[..., None], -1),
                      lambda x, i: jax.nn.one_hot(i, 4), lambda x, i: x[:, i].at[0].set(0)),
                 X, IDS),
    "gather_windows": gather([[1, 3], [9, -2], [0, 17]], (2, 2, 4), offset_dims=(0, 2, 3),
                             collapsed_slice_dims=(), start_index_map=(1, 2)),
    "gather_batched": gather([[[4], [0]], [[1], [30]], [[2], [2]]], (1, 3, 5), offset_dims=(1, 3),
                             collapsed_slice_dims=(), start_index_map=(2,),
                             operand_batching_dims=(0,), start_indices_batching_dims=(0,)),
    "scatter_add": (lambda x, i, u: x.at[:, i].add(u), X, IDS, random((3, 2, 3, 18))),
    "scatter_slices": (each(lambda x, i: x.at[..., 1::2].set(-x[..., ::2]),
                            lambda x, i: x.at[:, i].set(x[:, :3][:, None] + 1),
                            lambda x, i: x.at[i, :, i[::-1]].set(7.0),
                            lambda x, i: x.at[jnp.arange(3), i[1]].add(x[:, 0]),
                            lambda x, i: x.at[i % 2, 1, 3].add(1.0)), X, IDS),
    "einsum": (each(*(lambda x, y, s=s: jnp.einsum(s, x, y) for s in
                      ["abc,abc->", "abc,dbc->da", "abc,adc->bda", "abc,abd->dcab",
                       "abc,dec->ebad"]),
                    lambda x, y: jnp.einsum("abc,adc->abd", x, y, precision="highest")), X, Y),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_matches_jax(name):
    check_everywhere(*CASES[name], modes=[*MODES, "minimal"])


@pytest.mark.parametrize("start", [-9, 0, 2, 4, 5, 2**31 - 1])
@pytest.mark.parametrize("target", ["cpu", "minimal"])
def test_slices_clamp_and_scatters_drop(start, target):
    def function(x, i):
        block = lax.dynamic_slice(x, (0, i, i), (3, 2, 7))
        shifted = lax.dynamic_update_slice(x, x[:, :3], (0, i, 0))
        return block, shifted, x.at[:, i].set(1.0), x.at[1, i, 2:9].add(block[0, 0]), x

    check_jax(function, X, np.int32(start), flags=[f"--target={target}"])


def test_zeros_keep_their_sign_and_nan_survives():
    def function(x):
        return x + 0.0, x - 0.0, x * 0.0, x - x, 0.0 - x, x / x, x * 1.0

    # XLA simplifies some of these, so NumPy says what IEEE 754 gives.
    with np.errstate(invalid="ignore"):
        expected = function(EDGES)
    results = run(jax.jit(function).lower(EDGES).as_text(), [EDGES], len(expected))
    for got, want in zip(results, expected, strict=True):
        assert list(map(str, got)) == list(map(str, want))


def test_sharding_annotations_are_dropped():
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:1]), ("model",))
    sharding = jax.NamedSharding(mesh, jax.P(None, "model"))
    check_jax(lambda x: lax.with_sharding_constraint(2 * x, sharding), jax.device_put(X, sharding))


def test_every_unsupported_op_is_named_with_its_line(tmp_path):
    def function(x):
        jax.debug.print("{}", x)
        return (
            jax.pure_callback(np.sin, jax.typeof(x), x),
            lax.rng_uniform(0.0, x[0, 0, 0], (2,)),
            lax.linalg.tridiagonal_solve(*[x[0, 0]] * 3, x[0].T, perturb_singular=True),
        )

    (tmp_path / "m.mlir").write_text(jax.jit(function).lower(X).as_text(debug_info=True))
    done = tool("rlx-compile", tmp_path / "m.mlir", "-o", tmp_path / "m.rlx")
    assert done.returncode == 1
    assert not (tmp_path / "m.rlx").exists()
    first = function.__code__.co_firstlineno
    for line, reason in [(1, "call back into Python"), (3, "call back into Python"),
                         (4, "not be reproducible"), (5, "linalg.tridiagonal_solve")]:  # fmt: skip
        place = f"test_jax_ops.py:{first + line}:"
        assert any(place in e and reason in e for e in done.stderr.splitlines()), reason
