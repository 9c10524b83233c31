"""Runs the demo with the installed package. With `--bare`, also a model of each front end."""

from __future__ import annotations

import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import rlx

DIGITS = np.array([9, 0, 3, 3, 7, 1, 8, 2], "i4")
ANSWER = (DIGITS[::-1] + 1) % 10
X, W = (np.random.default_rng(seed).standard_normal((8, 8), np.float32) for seed in range(2))


def check_demo() -> None:
    compiler = Path(rlx.__file__).parent / "bin/rlx-compile"
    subprocess.run([compiler, "transformer.mlir", "-o", "transformer.rlx"], check=True)
    for path in "transformer.mlir", "transformer.rlx":
        np.testing.assert_array_equal(rlx.load(path)(DIGITS), ANSWER)


def check_runtime_package() -> None:
    given, wanted = (f"8xi32={' '.join(map(str, values))}" for values in (DIGITS, ANSWER))
    flags = f"--input={given}", f"--expected_output={wanted}"
    subprocess.run(["/opt/bin/rlx-run", "transformer.rlx", *flags], check=True)


def check_front_ends() -> None:
    """All in one process, since each of these has an LLVM of its own."""
    import jax
    import onnx
    import torch

    for name in "torch_mlir.ir", "triton":
        importlib.import_module(name)
    expected = np.tanh(X @ W)
    layer = torch.nn.Sequential(torch.nn.Linear(8, 8, bias=False), torch.nn.Tanh())
    layer.load_state_dict({"0.weight": torch.from_numpy(W.T)})
    results = [torch.compile(layer, backend="rlx")(torch.from_numpy(X)).detach().numpy()]
    for jit in rlx.jax.jit, jax.jit:
        results.append(jit(lambda x, w: jax.numpy.tanh(x @ w))(X, W))
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 20]>
        layer (float[8, 8] x, float[8, 8] w) => (float[8, 8] y) { p = MatMul(x, w) y = Tanh(p) }""")
    onnx.save(model, "layer.onnx")
    results.append(rlx.load("layer.onnx")(X, W))
    for result in results:
        np.testing.assert_allclose(result, expected, atol=1e-5)


def time_import() -> float:
    code = "import time; t = time.perf_counter(); import rlx; print(time.perf_counter() - t)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))


def main() -> None:
    check_demo()
    if "--bare" in sys.argv:
        assert not any(map(shutil.which, ["cc", "gcc", "clang", "ld", "ld.lld", "mpirun"]))
        check_runtime_package()
        check_front_ends()
        print(f"import rlx takes {time_import():.3f} s")


if __name__ == "__main__":
    main()
