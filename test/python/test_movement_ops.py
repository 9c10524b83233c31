"""The composite ops that move, order and count elements."""

from fractions import Fraction

import jax
import numpy as np
import pytest

from harness import BF16, random
from oracle import RUNS, check, check_text, gradients

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("shape", "shifts", "dims"),
    [
        ((5, 19), [2], [1]),
        ((5, 19), [-7, 40, 3], [0, -1, 0]),
        ((5, 3), [5], [0]),
        ((0, 3), [1], [0]),
    ],
)
def test_roll(shape, shifts, dims):
    x = random(shape, "i4")
    check(f"roll shifts = {shifts} dims = {dims}", [x], np.roll(x, shifts, dims))


@pytest.mark.parametrize("reps", [[2, 1, 3], [1, 4, 1], [1, 1, 1], [2, 1, 0]])
def test_tile(reps):
    x = random((3, 1, 5))
    check(f"tile reps = {reps}", [x], np.tile(x, reps))


@pytest.mark.parametrize("shape", [(2, 3, 5, 9), (1, 1, 1, 1), (1, 2, 0, 3)])
def test_resize_repeats_each_pixel(shape):
    x = random(shape)
    check("resize_nearest_2x", [x], x.repeat(2, 2).repeat(2, 3))


@pytest.mark.parametrize("diagonal", [0, 2, -3, 100])
@pytest.mark.parametrize(("flag", "oracle"), [("upper", np.triu), ("", np.tril)])
def test_trilu_drops_even_a_nan(flag, oracle, diagonal):
    x = random((2, 5, 18))
    x[:, 0, -1] = x[:, -1, 0] = NAN
    check(f"trilu {flag} diagonal = {diagonal}", [x], oracle(x, diagonal))


@pytest.mark.parametrize(("low", "high"), [(-0.5, 1.0), (1.0, -0.5)])
def test_clamp(low, high):
    x = np.append(random(20), np.float32([NAN, INF, -INF]))
    op = f"rlx.clamp %0 min({low} : f32) max({high} : f32) : {{0}}"
    check_text(op, [x], np.minimum(np.maximum(x, low), high))


def test_clamp_of_unsigned_integers_from_one_side():
    x = np.uint8([0, 100, 200, 255])
    check_text("rlx.clamp %0 max(220 : ui8) : {0}", [x], x.clip(max=220))


def round_once(exact, dtype):
    """The nearest `dtype` to a fraction, ties to even."""
    bits = np.dtype(f"u{np.dtype(dtype).itemsize}")
    with np.errstate(over="ignore"):
        guess = int(np.array(float(abs(exact))).astype(dtype).view(bits))
    infinity = int(np.array(INF, dtype).view(bits))

    def value(code):
        if code == infinity:
            return 2 * value(code - 1) - value(code - 2)
        return Fraction(float(np.array(code, bits).view(dtype)))

    candidates = range(max(guess - 1, 0), min(guess + 1, infinity) + 1)
    best = min(candidates, key=lambda code: (abs(value(code) - abs(exact)), code % 2))
    return np.array(best, bits).view(dtype) * np.array(-1 if exact < 0 else 1, dtype)


@pytest.mark.parametrize("dtype", ["f4", "f2", BF16, "f8"])
def test_fma_rounds_once(dtype):
    a, b = random(200, dtype), random(200, dtype, seed=1)
    c = -(a * b)
    if dtype == "f4":
        # In f64 these sums round to a tie: between two numbers, and at the overflow threshold.
        ties = [
            (1 + 2**-12, 1 + 2**-12, 2**-80),
            (2**-24 + 2**-47, 1 - 2**-23, 1 + 2**-23),
            (2**103 + 2**80, 1 - 2**-23, 2**128 - 2**104),
            (2**103, 1, 2**128 - 2**104),
        ]
        rows = np.float32([*ties, *((-x, y, -z) for x, y, z in ties)]).T
        a, b, c = (np.append(x, row) for x, row in zip((a, b, c), rows, strict=True))
    exact = [
        Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z))
        for x, y, z in zip(a, b, c, strict=True)
    ]
    expected = np.array([round_once(x, dtype) for x in exact], dtype)
    # Nothing is wider than f64, so there the op has no decomposition.
    check("fma", [a, b, c], expected, tolerance=0, runs=RUNS[:3] if dtype == "f8" else RUNS)


def test_fma_that_may_round_twice():
    a, b, c = (random((3, 7), "f8", seed) for seed in range(3))
    check("fma exact = false", [a, b, c], a * b + c)


def test_elementwise_region():
    small, bias = random((2, 3, 4, 5)), random((3, 1, 1), "i4")
    op = """rlx.elementwise_region %0, %1 prologue_input = 0 : {all} -> {r} {{
    ^bb0(%x: tensor<f32>, %n: tensor<i32>):
      %half = rlx.constant dense<0.5> : tensor<f32>
      %b = rlx.cast %n : tensor<i32> -> tensor<f32>
      %above = rlx.compare gt %x, %half : tensor<f32>, tensor<f32> -> tensor<i1>
      %e = rlx.unary exp %x : tensor<f32>
      %sum = rlx.binary add %e, %b : tensor<f32>, tensor<f32> -> tensor<f32>
      %y = rlx.where %above, %sum, %half : tensor<i1>, tensor<f32>, tensor<f32> -> tensor<f32>
      %z = rlx.cast %y : tensor<f32> -> tensor<f16>
      rlx.yield %z : tensor<f16>
    }}"""
    x = small.repeat(2, 2).repeat(2, 3)
    check_text(op, [small, bias], np.where(x > 0.5, np.exp(x) + bias, 0.5).astype("f2"))


def test_elementwise_region_has_the_shape_of_inputs_that_it_ignores():
    x, y = random(4), random((3, 1))
    op = """rlx.elementwise_region %0, %1 : {all} -> {r} {{
    ^bb0(%x: tensor<f32>, %y: tensor<f32>):
      rlx.yield %x : tensor<f32>
    }}"""
    check_text(op, [x, y], np.broadcast_to(x, (3, 4)))


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((3, 21), -1, "f4"),
        ((9, 35), 0, "f4"),
        ((1, 4), 0, "i4"),
        ((7, 2), 0, "u1"),
        ((0, 2), 0, "f4"),
    ],
)
@pytest.mark.parametrize(("name", "ufunc"), [("cumprod", np.multiply), ("cummax", np.maximum)])
def test_cumulative(name, ufunc, shape, axis, dtype, exclusive):
    x = random(shape, dtype) * np.array(1 if dtype == "f4" else 23, dtype)
    if dtype == "f4" and x.size:
        x[1, 5] = NAN
    expected = ufunc.accumulate(x, axis, dtype)
    if exclusive and x.size:
        expected = np.roll(expected, 1, axis)
        lowest = -INF if dtype == "f4" else np.iinfo(dtype).min
        expected.swapaxes(0, axis)[0] = 1 if name == "cumprod" else lowest
    check_text(f"rlx.{name} %0 axis = {axis} {'exclusive' * exclusive} : {{0}}", [x], expected)


@pytest.mark.parametrize("exclusive", [False, True])
def test_cumsum_backward(exclusive):
    dy = random((3, 18))
    (expected,) = gradients(lambda x: x.cumsum(1) - exclusive * x, [dy], dy)
    check_text(f"rlx.cumsum_backward %0 axis = 1 {'exclusive' * exclusive} : {{0}}", [dy], expected)


@pytest.mark.parametrize(
    ("bins", "low", "high", "dtype"),
    [(10, -1.0, 1.0, "f4"), (1, 0.1, 0.7, "f4"), (37, -0.3, 2.1, "f8"), (50, 1.0, 1.02, "f2")],
)
def test_histogram_at_its_edges(bins, low, high, dtype):
    edges = np.append(low + np.arange(bins) * (high - low) / bins, high).astype(dtype)
    around = [np.nextafter(edges, np.array(side, dtype)) for side in (-INF, INF)]
    x = np.concatenate([random(101, dtype), edges, *around, np.array([NAN, INF, -INF], dtype)])
    expected = np.histogram(x[~np.isnan(x)].astype("f8"), edges.astype("f8"))[0]
    check(f"histogram bins = {bins} min = {low} max = {high}", [x.reshape(1, -1)], expected)


def test_histogram_of_nothing():
    check("histogram bins = 3 min = 0.0 max = 1.0", [random((0, 2))], np.zeros(3, "i8"))


@pytest.mark.parametrize(("axis", "dtype"), [(-1, "f4"), (0, "f4"), (1, "i1"), (2, "u8")])
def test_sort_is_stable(axis, dtype):
    keys = random((4, 3, 19), "i1").astype(dtype)
    if dtype == "f4":
        keys.flat[::7], keys.flat[3::11] = NAN, -0.0
    payload = np.arange(keys.size, dtype="i4").reshape(keys.shape)
    order = keys.argsort(axis, kind="stable")
    expected = [np.take_along_axis(x, order, axis) for x in (keys, payload)]
    check(f"sort axis = {axis}", [keys, payload], expected)


@pytest.mark.parametrize(("axis", "indices"), [(0, [[0, 9], [-4, 0]]), (-1, [2, 2, 77]), (1, 1)])
@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_gather_backward_clamps(axis, indices, dtype):
    table, indices = random((5, 4, 19)), np.array(indices, dtype)

    def gather(x):
        return jax.numpy.take(x, indices.clip(0, x.shape[axis] - 1), axis)

    dy = random(gather(table).shape)
    op = f"gather_backward axis = {axis} size = [{table.shape[axis]}]"
    check(op, [dy, indices], gradients(gather, [table], dy))


@pytest.mark.parametrize("dtype", ["f4", "i1"])
@pytest.mark.parametrize("kind", ["set", "add", "mul", "max", "min"])
def test_scatter_goes_in_order_and_drops(kind, dtype):
    x, updates = random((2, 4, 37), dtype), random((2, 6, 37), dtype)
    indices, expected = np.int32([3, 0, -1, 3, 4, 3]), x.copy()
    combine = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
    for u in (0, 1, 3, 5):
        old = expected[:, indices[u]]
        old[:] = combine.get(kind, lambda _, new: new)(old, updates[:, u])
    check(f"scatter kind = {kind} axis = -2", [x, indices, updates], expected)
    check(f"scatter kind = {kind} axis = 1", [x, indices[:0], updates[:, :0]], x)


@pytest.mark.parametrize("dtype", ["f4", "f2", BF16], ids=str)
def test_an_iota_of_floats_is_rounded_once(dtype):
    with np.errstate(over="ignore"):
        expected = np.arange(70_001).astype("f4").astype(dtype)
    check_text("rlx.iota [70001] axis = 0 : {r}", [], expected, tolerance=0, runs=[([], False)])
