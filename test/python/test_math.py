"""The vector math functions stay within 3 ULP. bench/math_accuracy.py tries every float."""

import jax
import numpy as np
import pytest

from checkout import BASELINE
from harness import run
from math_accuracy import FUNCTIONS, program, worst_error


@pytest.mark.parametrize("kind", FUNCTIONS)
@pytest.mark.parametrize("target", ["cpu", BASELINE])
def test_within_3_ulp(kind, target):
    spread = np.arange(0, 2**32, 8191, dtype=np.uint32).view(np.float32)
    # Around where results overflow, turn subnormal, vanish or change their formula.
    centers = np.float32([0, 1, 0.34657, 4, 9.19, 10.05, 17.33, 87.3365, 88.72284, 103.972, np.inf])
    near = (centers.view(np.int32)[:, None] + np.arange(-500, 500, dtype=np.int32)).view(np.float32)
    x = np.concatenate(
        [spread, near.ravel(), -near.ravel(), np.linspace(-11, 11, 200_001, dtype="f4")]
    )
    (got,) = run(program(kind), [x], flags=[f"--target={target}"])
    assert worst_error(kind, x, got) <= 3


def draw_numbers(dtype, seed):
    """Of every size, of the sizes that programs use, near multiples of pi / 2, and special."""
    rng, limits = np.random.default_rng(seed), np.finfo(dtype)
    anything = rng.integers(0, 256, 20_000 * limits.bits // 8, np.uint8).view(dtype)
    usual = rng.standard_normal(60_000) * 2 ** rng.uniform(-12, 10, 60_000)
    turns = rng.integers(-(2**29), 2**29, 5000) // 2 ** rng.integers(0, 29, 5000) * (np.pi / 2)
    special = [0, 1, 0.5, 2, 3, np.inf, np.nan, limits.max, limits.smallest_subnormal, 709.78, 745]
    special = np.array(special + [-x for x in special], dtype)
    grid = np.tile(special, len(special)) if seed else np.repeat(special, len(special))
    return np.concatenate([anything, usual.astype(dtype), turns.astype(dtype), grid])


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, "f8") for name in ["exp", "expm1", "log", "log1p", "tanh", "sin", "cos", "arctan2"]]
    + [("arctan2", "f4"), ("power", "f4")],
)
def test_doubles_and_two_arguments_within_3_ulp(name, dtype):
    if np.finfo(np.longdouble).nmant <= 52:
        pytest.skip("this machine has no float that is longer than f64")
    inputs = [draw_numbers(dtype, seed) for seed in range(getattr(np, name).nin)]
    with jax.enable_x64():
        function = jax.jit(getattr(jax.lax, {"arctan2": "atan2", "power": "pow"}.get(name, name)))
        (got,) = run(function.lower(*inputs).as_text(), inputs)
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(*(x.astype(np.longdouble) for x in inputs))
        rounded = exact.astype(dtype)
        is_special = ~np.isfinite(rounded) | (exact == 0)
        errors = abs(got - exact) / np.spacing(abs(rounded) * (1 - np.finfo(dtype).epsneg))
    np.testing.assert_array_equal(got[is_special], rounded[is_special])
    np.testing.assert_array_equal(np.signbit(got[exact == 0]), np.signbit(rounded[exact == 0]))
    assert errors[~is_special].max() <= 3
