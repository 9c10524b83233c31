"""Measures the error of the vector math functions on every f32, against f64."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import numpy.typing as npt
import scipy.special

Floats = npt.NDArray[np.float32]

FUNCTIONS: dict[str, Callable[[npt.NDArray[np.float64]], npt.NDArray[np.float64]]] = {
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "tanh": np.tanh,
    "sigmoid": scipy.special.expit,
    "erf": scipy.special.erf,
    "erfc": scipy.special.erfc,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
}


def program(kind: str) -> str:
    return f"""
    func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {{
      %y = rlx.unary {kind} %x : tensor<?xf32>
      return %y : tensor<?xf32>
    }}"""


def worst_error(kind: str, x: Floats, got: Floats) -> float:
    """In units of the last place. Infinite where a NaN, an infinity or a zero's sign is wrong."""
    with np.errstate(all="ignore"):
        exact = FUNCTIONS[kind](x.astype(np.float64))
        rounded = exact.astype(np.float32)
        # Most results are correctly rounded, and so within half a unit.
        off = (got.view(np.uint32) != rounded.view(np.uint32)) & ~(
            np.isnan(got) & np.isnan(rounded)
        )
        got, exact, rounded = got[off], exact[off], rounded[off]
        error = np.abs(got - exact) / np.ldexp(1.0, np.maximum(np.frexp(exact)[1] - 24, -149))
    special = ~np.isfinite(rounded) | ~np.isfinite(got) | (exact == 0)
    return float(np.where(special, np.inf, error).max(initial=0.5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(FUNCTIONS))
    parser.add_argument("--stride", type=int, default=1, help="take every so many floats")
    args = parser.parse_args()
    tools = Path(__file__).resolve().parents[1] / "build" / "bin"
    chunk = 2**22 * args.stride
    with tempfile.TemporaryDirectory() as folder:
        for kind in args.kinds:
            command = [str(tools / "rlx-compile"), "-", "-o", "f.rlx"]
            subprocess.run(command, input=program(kind), text=True, cwd=folder, check=True)
            worst = 0.0
            for start in range(0, 2**32, chunk):
                bits = np.arange(start, min(start + chunk, 2**32), args.stride, dtype=np.uint32)
                x = bits.view(np.float32)
                np.save(Path(folder, "x.npy"), x)
                command = [str(tools / "rlx-run"), "f.rlx", "--input=@x.npy", "--output=@y.npy"]
                subprocess.run(command, cwd=folder, check=True)
                worst = max(worst, worst_error(kind, x, np.load(Path(folder, "y.npy"))))
            print(f"{kind:7} {worst:.2f} ULP", flush=True)


if __name__ == "__main__":
    main()
