"""The CPU's own factorizations and transforms, at sizes that take all their paths."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.linalg
from jax import lax

from checkout import BASELINE
from harness import random, run

# Each has vectors of another width.
TARGETS = ["cpu", BASELINE]


def compute(function, *inputs, flags=()):
    with jax.enable_x64():
        lowered = jax.jit(function).lower(*inputs)
    return run(lowered.as_text(), inputs, len(jax.tree.leaves(lowered.out_info)), flags=flags)


def assert_small(error, size, slack=30):
    """`size` has the type that was computed in."""
    assert abs(error).max() <= slack * np.finfo(size.dtype).eps * abs(size).max()


def assert_orthonormal(q):
    assert_small(q.mT @ q - np.eye(q.shape[-1]), np.ones(1, q.dtype), 100)


def get_spectra(n):
    """Spread, clustered, graded, of a low rank, and zero."""
    steps = np.linspace(0, 1, n)
    return np.array([steps - 0.3, 1 + 1e-7 * steps, 1e-30**steps, steps > 0.8, 0 * steps])


def get_orthonormal(m, n, seed):
    return np.linalg.qr(random((m, n), "f8", seed))[0]


@pytest.mark.parametrize(("n", "dtype", "target"), [(2, "f4", 0), (37, "f8", 1), (200, "f4", 0)])
def test_eigh(n, dtype, target):
    q, spectra = get_orthonormal(n, n, 0), get_spectra(n)
    a = (q * spectra[:, None] @ q.T).astype(dtype)
    w, v = compute(jnp.linalg.eigh, a, flags=[f"--target={TARGETS[target]}"])
    assert_small(w - np.sort(spectra), w)
    assert_small(a @ v - v * w[:, None], w)
    assert_orthonormal(v)


@pytest.mark.parametrize(
    ("m", "n", "dtype", "is_full"),
    [(40, 40, "f8", False), (230, 110, "f4", False), (19, 70, "f4", True), (3, 2, "f8", True)],
)
def test_svd(m, n, dtype, is_full):
    k = min(m, n)
    spectra = get_spectra(k)
    a = (get_orthonormal(m, k, 0) * spectra[:, None] @ get_orthonormal(n, k, 1).T).astype(dtype)
    u, s, vh = compute(lambda a: jnp.linalg.svd(a, is_full), a)
    assert_small(s + np.sort(-abs(spectra)), s)
    assert_small(u[..., :k] * s[:, None] @ vh[:, :k] - a, s)
    assert_orthonormal(u)
    assert_orthonormal(vh.mT)


@pytest.mark.parametrize("shape", [(3, 150, 70), (45, 130), (300, 300), (50, 7, 7), (19, 16, 3)])
@pytest.mark.parametrize(("dtype", "target"), list(zip(["f4", "f8"], TARGETS, strict=True)))
def test_qr_and_lu(shape, dtype, target):
    a = random(shape, dtype)
    lu = jnp.vectorize(jax.scipy.linalg.lu, signature="(m,n)->(m,m),(m,k),(k,n)")
    q, r, p, lower, upper = compute(
        lambda a: (jnp.linalg.qr(a), lu(a)), a, flags=[f"--target={target}"]
    )
    assert_orthonormal(q)
    assert_small(q @ r - a, a)
    assert_small(p @ lower @ upper - a, upper, 100)
    assert abs(lower).max() == 1


@pytest.mark.parametrize(("n", "columns", "dtype"), [(333, 150, "f4"), (70, 3, "f8")])
def test_cholesky_and_triangular_systems(n, columns, dtype):
    root, b = random((n, n), "f8"), random((n, columns), dtype)
    a = (root @ root.T / n + np.eye(n)).astype(dtype)

    def solve(a, b):
        lower = jnp.linalg.cholesky(a)
        return lower, jax.scipy.linalg.cho_solve((lower, True), b)

    lower, x = compute(solve, a, b)
    assert_small(lower - scipy.linalg.cholesky(a.astype("f8"), lower=True), lower)
    assert_small(x - np.linalg.solve(a.astype("f8"), b), x)


@pytest.mark.parametrize(("n", "dtype"), [(1, "f4"), (5, "f8"), (16, "f4")])
def test_a_small_matrix_in_each_lane(n, dtype):
    a, b = random((21, n, n), dtype), random((21, n, 2), dtype)
    a = a @ a.mT / n + np.eye(n, dtype=dtype)
    a[3], a[7], a[20] = 0, a[7] * 1e-30, -a[20]

    def function(a, b):
        q, r = jnp.linalg.qr(a[..., : n // 2 + 1], "complete")
        return jnp.linalg.cholesky(a), jnp.linalg.solve(a, b), lax.linalg.lu(a[..., ::-1]), q, r

    with jax.enable_x64():
        expected = jax.tree.leaves(function(a, b))
    for got, want in zip(compute(function, a, b), expected, strict=True):
        for own, other in zip(got, np.asarray(want), strict=True):
            np.testing.assert_array_equal(np.isfinite(own), np.isfinite(other))
            own, other = (np.where(np.isfinite(x), x, 0) for x in (own, other))
            assert abs(own - other).max() <= 1e-5 * abs(other).max()


def test_no_result_depends_on_the_threads():
    def function(a):
        return jnp.linalg.eigh(a), jnp.linalg.svd(a), jnp.linalg.inv(a), a.sum(), a[:, :8].var(0)

    a = random((600, 600))
    alone, shared = (compute(function, a, flags=[f"--threads={count}"]) for count in (1, 3))
    for got, expected in zip(alone, shared, strict=True):
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize(
    "shape", [(19, 400), (5, 2 * 7 * 61), (3, 1009), (1, 65536), (2, 30030), (9, 45), (33, 2)]
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_transforms(shape, dtype):
    def transform(fft, x):
        half = fft.rfft(x)
        return half, fft.irfft(half * (1 + 2j), shape[-1]), fft.ifft2(x + 1j * x[::-1])

    x = random(shape, dtype)
    results = compute(lambda x: transform(jnp.fft, x), x)
    for got, expected in zip(results, transform(np.fft, x.astype("f8")), strict=True):
        assert_small(got - expected, got)


@pytest.mark.parametrize("shape", [(300_007,), (3, 100_003), (70_001, 5)])
def test_long_reductions_to_few_numbers(shape):
    x, axis = random(shape) + 1, int(np.argmax(shape))
    counts = (x * 100).astype("i4")
    total, largest, count = compute(
        lambda x, counts: (x.sum(axis), (-x).max(axis), counts.sum(axis, "i4")), x, counts
    )
    assert_small(total - x.sum(axis, "f8"), total, 5)
    np.testing.assert_array_equal(largest, (-x).max(axis))
    np.testing.assert_array_equal(count, counts.sum(axis))


@pytest.mark.parametrize("reverse", [False, True])
def test_a_long_cumulative_op_of_any_body(reverse):
    x = random((3, 1013))
    (got,) = compute(lambda x: lax.cumlogsumexp(x, 1, reverse), x)
    order = slice(None, None, -1 if reverse else 1)
    assert_small(got - np.logaddexp.accumulate(x[:, order].astype("f8"), 1)[:, order], got)
