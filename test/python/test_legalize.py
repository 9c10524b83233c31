"""Legalizing for any set of ops keeps a program's values, or says what is missing."""

import os
import re

import jax
import numpy as np
import pytest
from jax import export

import rlx_programs
from checkout import OPS
from decoder import Decoder, tokens
from harness import random, run, split_weights, tool
from programs import Generator, run_in_xla
from random_target import RandomTarget
from rlx_programs import EXAMPLES

STRUCTURAL = {"assert", "dim", "to_index", "from_index", "yield"}
COUNT = int(os.environ.get("RLX_RANDOM_PROGRAMS", "0"))


def legalize_for_a_random_target(program, seed, folder):
    """Returns a legal program that legalizes to itself, or None if ops are rightly missing."""
    drawn, target = RandomTarget(seed, primitive_share=0.98), folder / "target.yaml"
    target.write_text(drawn.text)

    legalize = f"--rlx-legalize=target={target}"
    done = tool("rlx-opt", "--rlx-import", f"{legalize} verify", input=program)
    if done.returncode != 0:
        assert done.returncode == 1
        missing = re.search(r"would have to add: (.*)", done.stderr)
        assert missing, done.stderr
        assert all(label.split()[0] not in drawn.entries for label in missing[1].split(", "))
        return None
    assert set(re.findall(r"= rlx\.(\w+)", done.stdout)) <= set(drawn.ops) | STRUCTURAL
    assert tool("rlx-opt", legalize, input=done.stdout).stdout == done.stdout
    return done.stdout


@pytest.mark.parametrize("seed", range(COUNT or 30))
def test_random_jax_program_on_a_random_target(tmp_path, seed):
    arguments = [random(shape, seed=seed) for shape in [(3, 4, 6), (6, 4), (3,)]]
    function = jax.jit(lambda *values: Generator(seed, values).generate(8), keep_unused=True)
    exported = export.export(function)(*arguments)
    if legal := legalize_for_a_random_target(exported.mlir_module(), seed, tmp_path):
        results = run(legal, arguments, 3, flags=["--target=interpreter"])
        for got, want in zip(results, run_in_xla(exported, arguments), strict=True):
            np.testing.assert_allclose(got, want, rtol=2e-4, atol=2e-4)


@pytest.mark.parametrize("seed", range(COUNT or 100))
def test_random_rlx_program_on_a_random_target(tmp_path, seed):
    program, interpret = rlx_programs.Generator(seed), ["--target=interpreter"]
    expected = run(program.text, program.inputs, 2, flags=interpret)
    results = []
    if legal := legalize_for_a_random_target(program.text, seed, tmp_path):
        results.append(run(legal, program.inputs, 2, flags=interpret))
    if seed % 4 == 0:
        inputs, weights = split_weights(program.inputs, [1] if seed % 8 else [])
        results.append(run(program.text, inputs, 2, weights=weights))
    for got in results:
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-3)


def test_the_examples_of_the_reference_are_valid():
    assert len(EXAMPLES) > len(OPS) * 3 // 4
    functions = [
        f"func.func @{e.name}({', '.join(f'{n}: {t}' for n, t in e.operands.items())}) {{\n"
        f"%results:{len(e.results)} = {e.text}\nreturn\n}}\n"
        for e in EXAMPLES
    ]
    printed = tool("rlx-opt", input="".join(functions))
    assert printed.returncode == 0, printed.stderr
    assert tool("rlx-opt", input=printed.stdout).stdout == printed.stdout


def test_verify_on_a_decoder():
    decoder = Decoder(rotary="pairs")
    arguments = (decoder.weights(), tokens(2, 5))
    text = jax.jit(decoder).lower(*arguments).as_text()
    (got,) = run(text, jax.tree.leaves(arguments), flags=["--target=minimal", "--verify"])
    np.testing.assert_allclose(got, decoder(*arguments)[0], atol=1e-4)


def test_verify_reports_a_result_that_differs():
    # In f32 the first sum loses the 1. The interpreter sums in f64.
    text = """func.func @main(%x: tensor<3xf32>, %i: tensor<3xi32>) -> tensor<3xf32> {
      %y = rlx.scatter_add %x, %i axis = 0 size = [3] : tensor<3xf32>, tensor<3xi32>
          -> tensor<3xf32>
      return %y : tensor<3xf32> }"""
    done = tool(
        "rlx-run", "-", "--input=3xf32=1e9 1 -1e9", "--input=3xi32=2", "--verify", input=text
    )
    assert done.returncode == 1
    assert "result 0 is not the interpreter's" in done.stderr
    assert "element 2 is 0, expected 1" in done.stderr
