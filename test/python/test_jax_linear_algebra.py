"""The factorizations that the importer writes as loops, against the LAPACK that JAX calls."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export
from jax.lax import linalg

import rlx
from harness import assert_close, check_everywhere, random, run


@pytest.fixture(autouse=True)
def wide_types():
    with jax.enable_x64():
        yield


def check(function, *inputs, modes=("cpu",)):
    tolerance = 3e-4 if np.finfo(inputs[0].dtype).bits == 32 else 1e-10
    check_everywhere(function, *inputs, modes=modes, tolerance=tolerance)


def magnitudes(results):
    """Vectors are unique only up to their phases."""
    return jax.tree.map(abs, results)


@pytest.mark.parametrize(("shape", "dtype"), [((2, 6, 4), "c8"), ((3, 5), "c16")])
def test_complex_matrices(shape, dtype):
    def function(a):
        u, s, vh = jnp.linalg.svd(a)
        k = s.shape[-1]
        product = u[..., :k] * s[..., None, :] @ vh[..., :k, :]
        lengths = [abs(q @ q.mT.conj()) + 1 for q in (u, vh)]
        return linalg.lu(a), jnp.linalg.qr(a, "complete"), s, product, lengths

    check(function, random(shape, dtype))


@pytest.mark.parametrize("lower", [False, True])
def test_hermitian_matrices(lower):
    def function(a, b):
        definite = a @ a.mT.conj() + jnp.eye(5)
        options = {"lower": lower, "left_side": True, "transpose_a": True, "conjugate_a": True}
        return (
            magnitudes(linalg.eigh(a, lower=lower, symmetrize_input=False)),
            linalg.tridiagonal(definite, lower=lower),
            jnp.linalg.cholesky(definite, upper=not lower),
            linalg.triangular_solve(a, b, **options),
        )

    check(function, random((2, 5, 5), "c16"), random((2, 5, 3), "c16"))


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_reflections(dtype):
    def function(a, c):
        reflections, taus = jnp.linalg.qr(a, "raw")
        products = [
            linalg.ormqr(reflections.mT, taus, c if left else c.mT, left=left, transpose=flips)
            for left, flips in [(True, False), (False, True)]
        ]
        return jax.scipy.linalg.qr(a, pivoting=True), linalg.hessenberg(a[:, :4]), products

    check(function, random((2, 6, 4), dtype), random((2, 6, 3), dtype))


@pytest.mark.parametrize(("n", "dtype"), [(1, "f4"), (9, "f8"), (4, "c8")])
def test_tridiagonal_systems_need_pivots(n, dtype):
    lower, diagonal, upper = random((3, 2, n), dtype)
    diagonal[0, 0] *= n == 1
    inputs = lower, diagonal, upper, random((2, n, 3), dtype)
    check(linalg.tridiagonal_solve, *inputs, modes=["cpu", "interpreter"])


def get_hard_matrices(n, dtype):
    a, steps = random((n, n), dtype), np.arange(n)
    cycle, jordan = np.roll(np.eye(n), 1, 0), np.eye(n) + np.eye(n, k=-1)
    unbalanced = a * 4.0 ** (steps[:, None] - steps) if n < 10 else a * 1e-30
    matrices = [a, a * 1e30, a - a.T, a + a.T, np.tril(a), cycle, jordan, 0 * a, a * 0 + 1]
    return np.array([*matrices, unbalanced], dtype)


def assert_small(error, a):
    limits = 200 * np.finfo(a.dtype).eps * abs(a).max((-2, -1))
    assert (abs(error).max((-2, -1)) <= limits).all()


@pytest.mark.parametrize(("n", "dtype"), [(1, "f4"), (2, "f8"), (7, "c8"), (8, "f8"), (24, "f4")])
def test_eig_and_schur(n, dtype):
    a = get_hard_matrices(n, dtype)
    function = rlx.jax.jit(lambda a: (*linalg.eig(a), *linalg.schur(a)))
    w, left, right, t, z = map(np.asarray, function(a))
    assert_small(a @ right - right * w[:, None], a)
    assert_small(left.mT.conj() @ a - w[..., None] * left.mT.conj(), a)
    assert_close(np.linalg.norm(right, axis=1), np.ones_like(w.real))
    assert_small(z @ t @ z.mT.conj() - a, a)
    assert_small(z @ z.mT.conj() - np.eye(n), z)
    assert not np.tril(t, -1 if a.dtype.kind == "c" else -2).any()
    for i in 0, 4, 6, 9:
        expected = np.linalg.eigvals(a[i].astype(np.result_type(dtype, "f8")))
        assert_close(np.sort_complex(w[i]), np.sort_complex(expected).astype(w.dtype), 1e-4)
    if a.dtype.kind == "f":
        np.testing.assert_array_equal(np.sort_complex(w), np.sort_complex(w.conj()))


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_eigenvalues_come_in_lapacks_order(dtype):
    check(
        lambda a: (linalg.eig(a)[0], linalg.schur(a)[0].diagonal(0, 1, 2)), random((3, 6, 6), dtype)
    )


def test_a_matrix_that_is_not_finite_spares_the_others():
    a = np.float32([[[1, np.inf], [3, 4]], [[0, -2], [2, 0]]])
    expected = np.complex64([[complex(np.nan, np.nan)] * 2, [2j, -2j]])
    assert_close(np.asarray(rlx.jax.jit(jnp.linalg.eigvals)(a)), expected)


def test_a_dynamic_batch():
    def function(a):
        return linalg.lu(a)[0], abs(jnp.linalg.eigvals(a)).max(-1)

    shape = jax.ShapeDtypeStruct(export.symbolic_shape("batch, 4, 4"), "c16")
    text, a = export.export(jax.jit(function))(shape).mlir_module(), random((3, 4, 4), "c16")
    for got, expected in zip(run(text, [a], 2), function(a), strict=True):
        assert_close(got, expected, 1e-10)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize("platform", ["cuda", "rocm"])
def test_what_jax_lowers_for_a_gpu(platform, dtype):
    def function(a, wide):
        results = [jnp.linalg.solve(a, wide), *linalg.lu(wide.mT), *jnp.linalg.qr(wide.mT)]
        results.append(jnp.linalg.cholesky(a @ a.mT.conj() + jnp.eye(4)))
        for lower in False, True:
            results += magnitudes(linalg.eigh(a, lower=lower, symmetrize_input=False))
        algorithms = linalg.SvdAlgorithm.QR, linalg.SvdAlgorithm.JACOBI
        for x, algorithm in itertools.product([wide, wide.mT], algorithms):
            chosen = algorithm if isinstance(a, jax.core.Tracer) else None
            u, s, vh = linalg.svd(x, full_matrices=False, algorithm=chosen)
            results += [s, u * s[..., None, :] @ vh]
        return results

    a, wide = random((2, 4, 4), dtype), random((2, 4, 6), dtype, seed=1)
    text = jax.jit(function).trace(a, wide).lower(lowering_platforms=(platform,)).as_text()
    assert "solver_getrf" in text
    expected = function(a, wide)
    for got, wanted in zip(run(text, [a, wide], len(expected)), expected, strict=True):
        assert_close(got, wanted, 1e-9, floor=1e-12)
