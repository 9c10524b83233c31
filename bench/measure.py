"""Times RLX and a peer in turns, so that both see the same noise."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import numpy.typing as npt
from safetensors.numpy import save_file

from timing import compare, print_row, take_rounds, time_calls

TOOLS = Path(__file__).resolve().parents[1] / "build" / "bin"
Array = npt.NDArray[Any]


class Program:
    """An artifact in `folder`, with its inputs and weights."""

    def __init__(
        self, folder: Path, text: str, inputs: Sequence[Array], weights: Mapping[str, Array]
    ) -> None:
        folder.mkdir()
        self.folder = folder
        self.flags = []
        if weights:
            save_file(dict(weights), folder / "weights.safetensors")
            self.flags.append("--parameters=weights.safetensors")
        (folder / "program.mlir").write_text(text)
        start = time.perf_counter()
        self._call("rlx-compile", "program.mlir", "-o", "program.rlx", *self.flags)
        self.compile_seconds = time.perf_counter() - start
        for i, value in enumerate(inputs):
            np.save(folder / f"input{i}.npy", value)
            self.flags.append(f"--input=@input{i}.npy")

    def _call(self, tool: str, *arguments: str) -> str:
        command = [str(TOOLS / tool), *arguments]
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def check(self, expected: Sequence[Array]) -> None:
        """A time counts only for the right answer."""
        names = [f"output{i}.npy" for i in range(len(expected))]
        self._call("rlx-run", "program.rlx", *self.flags, *(f"--output=@{n}" for n in names))
        for name, want in zip(names, expected, strict=True):
            tolerance = 1e-4 * float(np.abs(want).max())
            np.testing.assert_allclose(np.load(self.folder / name), want, rtol=0, atol=tolerance)

    def time(self) -> float:
        output = self._call("rlx-run", "program.rlx", *self.flags, "--benchmark")
        return float(json.loads(output.splitlines()[-1])["median_ms"])


def time_beside(
    programs: Sequence[Program], peer: Callable[[], object], rounds: int
) -> list[list[str]]:
    """For each program, the cells that compare it with the peer."""
    theirs, *ours = take_rounds([lambda: time_calls(peer), *(p.time for p in programs)], rounds)
    return [compare(own, theirs) for own in ours]


def draw(*shape: int) -> Array:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def draw_weights(shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Array]:
    """Time does not depend on the values, so the weights need no download."""
    rng = np.random.default_rng(0)
    weights = {key: 0.02 * rng.standard_normal(shape, np.float32) for key, shape in shapes.items()}
    for key, value in weights.items():
        value += value.ndim == 1 and key.endswith("weight")
    return weights


def time_beside_xla(
    name: str, function: Callable[..., Any], inputs: list[Array], folder: Path, rounds: int
) -> list[str]:
    """Prints a row, and returns the cells after its name."""
    arguments = jax.device_put(inputs)
    lowered = jax.jit(function).lower(*arguments)
    xla = lowered.compile()
    program = Program(folder, lowered.as_text(), inputs, {})
    program.check([np.asarray(result) for result in jax.tree.leaves(xla(*arguments))])
    (cells,) = time_beside([program], lambda: jax.block_until_ready(xla(*arguments)), rounds)
    print_row(name, *cells)
    return cells
