"""Runs programs through the built tools, as a user would."""

import os
import subprocess
import tempfile
from contextvars import ContextVar
from pathlib import Path

import jax
import ml_dtypes
import numpy as np
from jax import export
from safetensors.numpy import save_file

import arm
from checkout import BUILD, get_emulation_flags

BIN = BUILD / "bin"
IS_SANITIZED = "RLX_SANITIZER" in os.environ
BF16 = np.dtype(ml_dtypes.bfloat16)
MODES = ("cpu", "interpreter", "constants", "generic")
TOLERANCES = {BF16: 2e-2, np.dtype("f2"): 2e-3, np.dtype("f4"): 2e-5, np.dtype("f8"): 1e-12}
GPUS = ("cuda:sm_90", "rocm:gfx942")
# While this names a GPU, what a test would run on `cpu` runs on that. See conftest.py.
GPU = ContextVar("GPU", default=None)


def is_for_cpu(flags):
    return all(flag == "--target=cpu" for flag in flags if flag.startswith("--target"))


def is_repeat(flags):
    """Whether a run would be the same as in the test that has no GPU."""
    return GPU.get() and not is_for_cpu(flags)


def tool(name, *args, **kwargs):
    command = [BIN / name, *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **kwargs)


def run(program, inputs, num_results=1, *, weights=None, flags=()):
    """Returns the results of `program`, which is MLIR text or the path of a file."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flags = list(flags)
        if GPU.get() and isinstance(program, str) and is_for_cpu(flags):
            flags = [f for f in flags if f != "--target=cpu"]
            flags += [f"--target={GPU.get()}", *get_emulation_flags(GPU.get())]
        if isinstance(program, str):
            (folder / "program.mlir").write_text(program)
            program = folder / "program.mlir"
        for i, value in enumerate(inputs):
            np.save(folder / f"in{i}.npy", np.asarray(value))
            flags.append(f"--input=@{folder}/in{i}.npy")
        if weights:
            save_file({k: np.array(v, order="C") for k, v in weights.items()}, folder / "w")
            flags.append(f"--parameters={folder}/w")
        outputs = [folder / f"out{i}.npy" for i in range(num_results)]
        is_for_arm = any(f"--target={target}" in flags for target in arm.PROCESSORS)
        done = tool(
            arm.__file__ if is_for_arm else "rlx-run",
            program,
            *flags,
            *(f"--output=@{path}" for path in outputs),
        )
        assert done.returncode == 0, f"exit status {done.returncode}: {done.stderr}"
        results = [np.load(path) for path in outputs]
    return [r.view(BF16) if r.dtype == "V2" else r for r in results]


def assert_close(got, expected, tolerance=None, floor=0):
    """Integers must be equal. A float may be off by `tolerance` of its size plus the typical size.

    That is the median, which allows for sums that cancel, and which no large element can raise.
    Where terms of a known size cancel, `floor` is the error that their rounding leaves.
    """
    expected = np.asarray(expected)
    got = got.view(expected.dtype) if got.dtype == "V1" else got
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(got, expected)
        return
    if tolerance is None:
        tolerance = 0 if expected.itemsize == 1 else TOLERANCES[expected.real.dtype]
    if expected.dtype.kind == "c":
        got, expected = (np.stack([z.real, z.imag], -1) for z in (got, expected))
    with np.errstate(invalid="ignore"):
        got, expected = got.astype(np.float64), expected.astype(np.float64)
    sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
    typical = np.median(sizes) if sizes.size else 0
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance * typical + floor)


def split_weights(arguments, positions):
    """Returns the inputs, and the arguments at `positions` by their default names."""
    inputs = [a for i, a in enumerate(arguments) if i not in positions]
    return inputs, {f"arg{i}": arguments[i] for i in positions}


def check_jax(function, *arguments, weights=(), flags=(), debug_info=False, **closeness):
    """Compares with JAX. `weights` are positions among the flattened arguments."""
    jitted = jax.jit(function, keep_unused=True)
    expected = jax.tree.leaves(jitted(*arguments))
    text = jitted.lower(*arguments).as_text(debug_info=debug_info)
    inputs, bound = split_weights(jax.tree.leaves(arguments), weights)
    results = run(text, inputs, len(expected), weights=bound, flags=flags)
    for got, want in zip(results, expected, strict=True):
        assert_close(got, want, **closeness)


def check_everywhere(function, *arguments, modes=MODES, tolerance=None, oracle=None):
    """Compares with JAX, or `oracle`, in each mode. Any but these three is a target:

    `constants` has the arguments as literals, which go through the folds and are computed at load.
    `generic` is the generic syntax, and `exported` what `jax.export` prints.
    """
    jitted = jax.jit(function, keep_unused=True)
    lowered, inputs = jitted.lower(*arguments), jax.tree.leaves(arguments)
    expected = jax.tree.leaves((oracle or lowered.compile())(*arguments))
    printers = {
        "constants": lambda: (
            jax.jit(lambda: function(*jax.tree.map(jax.numpy.asarray, arguments))).lower().as_text()
        ),
        "generic": lambda: lowered.compiler_ir().operation.get_asm(print_generic_op_form=True),
        "exported": lambda: export.export(jitted)(*arguments).mlir_module(),
    }
    for mode in modes:
        flags = [] if mode in printers else [f"--target={mode}"]
        if is_repeat(flags) or (GPU.get() and mode == "generic"):
            continue
        text = printers.get(mode, lambda: lowered.as_text(debug_info=True))()
        results = run(text, [] if mode == "constants" else inputs, len(expected), flags=flags)
        for i, (got, want) in enumerate(zip(results, expected, strict=True)):
            try:
                assert_close(got, want, tolerance)
            except AssertionError as error:
                raise AssertionError(f"result {i} with {mode}: {error}") from None


def each(*functions):
    return lambda *arguments: [f(*arguments) for f in functions]


def random(shape, dtype="f4", seed=0):
    rng = np.random.default_rng([seed, *np.atleast_1d(np.array(shape, int))])
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "c":
        return np.asarray(rng.standard_normal(shape) + 1j * rng.standard_normal(shape), dtype)
    if dtype.kind in "iu":
        return np.asarray(rng.integers(0 if dtype.kind == "u" else -9, 10, shape), dtype)
    return np.asarray(rng.standard_normal(shape)).astype(dtype)


def element_type(dtype):
    dtype = np.dtype(dtype)
    special = {np.dtype(bool): "i1", BF16: "bf16"}
    return special.get(dtype) or f"{dtype.kind.replace('u', 'ui')}{8 * dtype.itemsize}"


def tensor_type(array, dynamic=False):
    """With `dynamic`, every extent but 1, which broadcasts, is left open."""
    array = np.asarray(array)
    extents = "".join("?x" if dynamic and n != 1 else f"{n}x" for n in array.shape)
    return f"tensor<{extents}{element_type(array.dtype)}>"
