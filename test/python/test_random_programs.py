"""Random programs against XLA. RLX_RANDOM_PROGRAMS sets how many there are."""

import os

import jax
import numpy as np
import pytest
from jax import export

from checkout import BASELINE, host_has
from harness import random, run, split_weights
from programs import EXTENTS, Generator, run_in_xla


@pytest.mark.parametrize("seed", range(int(os.environ.get("RLX_RANDOM_PROGRAMS", "120"))))
def test_random_program(seed):
    rng = np.random.default_rng([seed, 1])
    extents = [int(n) for n in rng.choice(EXTENTS, 4)]
    declared = list(extents)
    if seed % 3 == 0:
        extents[:2] = [int(n) for n in rng.choice([2, 3, 7, 19], 2)]
        declared[:2] = export.symbolic_shape("m, n", constraints=["m >= 2", "n >= 2"])
    layouts = [[0, 1, 2], *(rng.choice(4, rng.integers(1, 4), replace=False) for _ in range(3))]
    arguments = [random([extents[i] for i in axes], seed=seed) for axes in layouts]
    types = [jax.ShapeDtypeStruct([declared[i] for i in axes], "float32") for axes in layouts]

    def function(*values):
        return Generator(seed, values).generate(3 + seed % 10)

    exported = export.export(jax.jit(function, keep_unused=True))(*types)
    expected = run_in_xla(exported, arguments)
    inputs, weights = split_weights(arguments, [2, 3] if seed % 2 else [])
    targets = ["cpu", "cpu", "minimal", BASELINE]
    targets.append("cpu:x86-64-v3" if host_has("avx2") else "cpu")
    flags = [f"--target={targets[seed % len(targets)]}"]
    results = run(exported.mlir_module(), inputs, len(expected), weights=weights, flags=flags)
    for got, want in zip(results, expected, strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        np.testing.assert_allclose(got, want, rtol=2e-4, atol=2e-4)
