"""Whatever a schedule is edited to, the values stay right or the schedule is refused."""

import random as seeded
import re

import jax
import jax.numpy as jnp
import pytest

from checkout import require_tools
from harness import assert_close, random, run, tool


def attend(q, k, gate):
    return jax.nn.softmax(q @ k.swapaxes(-1, -2)) @ k * gate


def convolve(x, w):
    return jnp.tanh(jax.lax.conv(x, w, (1, 1), "SAME"))


# The last argument of each is a weight.
PROGRAMS = {
    "matmul": (lambda x, w: jnp.tanh(x @ w), [(37, 70), (70, 83)]),
    "dots": (lambda x, y, b: x @ y.T + b, [(7, 160), (45, 160), (45,)]),
    "convolution": (convolve, [(1, 9, 7, 6), (20, 9, 3, 3)]),
    "softmax": (lambda x, w: jax.nn.softmax(x * w), [(13, 300), (300,)]),
    "transpose": (lambda x, w: x.transpose(2, 0, 1) + w, [(5, 21, 34), (21,)]),
    "sum": (lambda x, w: (x * w).sum((0, 2)), [(6, 11, 50), (50,)]),
    "attention": (attend, [(1, 2, 41, 16), (1, 2, 75, 16), (1, 2, 41, 16)]),
}
NUMBERS = [-1, 0, 1, 2, 3, 4, 5, 8, 16, 32, 64, 128, 512]


def edit(text, rng):
    """Changes one field of one schedule."""
    fields = [
        field
        for schedule in re.finditer(r"rlx_exec.schedule = \{[^}]*\}", text)
        for field in re.compile(r"(?<=[=:,] )(-?\d+|true|false)").finditer(text, *schedule.span())
    ]
    field = rng.choice(fields)
    other = {"true": "false", "false": "true"}.get(field[0]) or rng.choice(NUMBERS)
    return f"{text[: field.start()]}{other}{text[field.end() :]}"


@pytest.mark.parametrize("target", ["cpu", "cuda:sm_90", "rocm:gfx942"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_an_edited_schedule_is_followed_or_refused(tmp_path, name, target):
    require_tools(target)
    function, shapes = PROGRAMS[name]
    *inputs, weight = arguments = [random(shape, seed=i) / 2 for i, shape in enumerate(shapes)]
    key = f"arg{len(inputs)}"
    entry = f"--rlx-create-entry-point=target={target} weights={key}"
    source = jax.jit(function).lower(*arguments).as_text()
    text = tool("rlx-opt", "--rlx-import", entry, "--rlx-schedule", input=source).stdout
    flags = [f"--target={target}", *(["--emulate"] if target != "cpu" else [])]
    check = "--rlx-cpu-schedule-kernels"
    if target != "cpu":
        check = f"--rlx-gpu-schedule-kernels=target={target}"

    rng = seeded.Random(name + target)
    for _ in range(3 if target == "cpu" else 1):
        for _ in range(8):
            edited = edit(text, rng)
            done = tool("rlx-opt", check, input=edited)
            if done.returncode == 0:
                text = edited
            else:
                assert re.search(r"error: the schedule of '\w+' is invalid: ", done.stderr)
        (tmp_path / "edited.mlir").write_text(text)
        (got,) = run(tmp_path / "edited.mlir", inputs, weights={key: weight}, flags=flags)
        assert_close(got, function(*arguments))
