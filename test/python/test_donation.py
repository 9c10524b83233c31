"""Results that are computed in donated inputs, or in passing. Each formula also runs on NumPy."""

import numpy as np
import pytest

import rlx
from checkout import require_tools
from harness import GPUS, assert_close, random


def center(x, axis):
    return x - x.mean(axis, keepdims=True)


def add_and_center(x, y):
    total = x + y
    return center(total, 1), total


def round_in_passing(x, y):
    total = x * y
    return center(total, 1), y, total.astype("f2").flatten(), total


def return_the_means(x, y):
    means = (x * y).mean(1, keepdims=True)
    return x - means, y + 1, means, means.astype("f2")


# The first two results overwrite `x` and `y`.
FORMULAS = {
    "map": lambda x, y: (x * y, y + 1),
    "read later": lambda x, y: (x * y, x - y),
    "swap": lambda x, y: (y, x),
    "crossed": lambda x, y: (y * 2, x * 3),
    "twice": lambda x, y: (x + y,) * 2,
    "old one returned": lambda x, y: (x + 1, y + 1, x),
    "transposed": lambda x, y: (x + x.T, y.T * 2),
    "reversed": lambda x, y: (x[::-1] * 2, y[:, ::-1] + y),
    "first row": lambda x, y: (x - x[0], y - y[:, 0, None]),
    "rows": lambda x, y: (center(x, 1), center(y, 0)),
    "transposed rows": lambda x, y: (center(x.T, 1), center(y, 1).T),
    "product": lambda x, y: (x @ y / 8 + x, y @ y / 8),
    "residual": add_and_center,
    "rounded": round_in_passing,
    "means": return_the_means,
}


@pytest.mark.parametrize("target", ["cpu", *GPUS])
@pytest.mark.parametrize("name", FORMULAS)
def test_formula(name, target):
    require_tools(target)
    options = {"donate": {0: 0, 1: 1}, "target": target, "emulate": target != "cpu"}
    for axes in ({}, {0: [0, 1], 1: [0, 1]})[target != "cpu" :]:
        graph = rlx.compile(lambda xs: FORMULAS[name](*xs), dynamic_axes=axes, **options)
        x, y = (random((203, 203), seed=seed) for seed in (0, 1))
        expected = FORMULAS[name](x.copy(), y.copy())
        results = graph.apply_multi([x, y])
        for got, wanted in zip([x, y, *results[2:]], expected, strict=True):
            assert_close(got, wanted)


def test_a_larger_result_is_refused_before_it_is_written():
    graph = rlx.compile(lambda xs: xs[1] * 2, shapeless=True, donate={0: 0})
    memory = np.zeros(9, "f4")
    with pytest.raises(rlx.Error, match="output 0 has 9 elements, but the input that is donated"):
        graph.apply([memory[:4], np.ones(9, "f4")])
    assert not memory.any()
