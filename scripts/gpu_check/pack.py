"""Writes a bundle with `rlx-run`, precompiled artifacts, and inputs with their results by JAX."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipapp
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np
from cases import Checked, Timed, list_checked, list_timed, make_values

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("RLX_BUILD_DIR", HERE.parents[1] / "build"))
# The run checks each that its GPU loads.
TARGETS = "cuda:sm_90a,cuda:sm_90,cuda:sm_80,rocm:gfx942,rocm:gfx90a,rocm:gfx1100"
MAX_BYTES = 40 << 20


def write_program(folder: Path, case: Checked | Timed, dtype: str) -> None:
    folder.mkdir(parents=True)
    types = [jax.ShapeDtypeStruct(shape, dtype) for shape in case.shapes]
    # For the CPU, JAX refuses attention in f16.
    lowered = jax.jit(case.function).trace(*types).lower(lowering_platforms=("cuda",))
    (folder / "program.mlir").write_text(lowered.as_text())


def write_checked(root: Path, case: Checked) -> dict[str, Any]:
    folder = root / "checked" / case.name
    write_program(folder, case, case.dtype)
    inputs = [make_values(shape, case.dtype, seed) for seed, shape in enumerate(case.shapes)]
    for number, values in enumerate(inputs):
        np.save(folder / f"input{number}.npy", values)
    expected = np.asarray(jax.jit(case.function)(*(x.astype("f4") for x in inputs)))
    is_float = expected.dtype.kind == "f"
    np.save(folder / "expected.npy", expected.astype(inputs[0].dtype) if is_float else expected)
    return {"name": case.name, "blas": case.blas}


def write_timed(root: Path, case: Timed) -> dict[str, Any]:
    write_program(root / "timed" / case.name, case, "bfloat16")
    return {"name": case.name, "blas": case.blas, "shapes": case.shapes, "peer": case.peer}


def compile_program(program: Path, target: str) -> None:
    artifact = f"{target.partition(':')[2]}.rlx"
    command = [str(BUILD / "bin/rlx-compile"), program.name, f"--target={target}", "-o", artifact]
    if subprocess.run(command, cwd=program.parent).returncode != 0:
        sys.exit(f"error: {program.parent.name} does not compile for {target}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=BUILD / "gpu-check.pyz")
    parser.add_argument("--targets", default=TARGETS, help="separated by commas")
    parser.add_argument("--size", type=int, default=4096, help="of the programs that are timed")
    options = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")

    with tempfile.TemporaryDirectory() as name:
        root = Path(name, "bundle")
        manifest = {
            "targets": options.targets.split(","),
            "checked": [write_checked(root, case) for case in list_checked()],
            "timed": [write_timed(root, case) for case in list_timed(options.size)],
        }
        (root / "manifest.json").write_text(json.dumps(manifest))
        # The timed programs get this over and over. A constant would draw less power.
        make_values((500_009,), "bfloat16", 0).tofile(root / "pattern.bin")
        jobs = [(p, t) for p in sorted(root.glob("*/*/*.mlir")) for t in manifest["targets"]]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda job: compile_program(*job), jobs))
        shutil.copy(BUILD / "bin/rlx-run", root)
        shutil.copy(HERE / "check.py", root / "__main__.py")

        draft = Path(name, "draft")
        zipapp.create_archive(root, draft, compressed=True)
        size = draft.stat().st_size
        if size > MAX_BYTES:
            sys.exit(f"error: the bundle has {size} bytes, and may have {MAX_BYTES}")
        shutil.move(draft, options.output)
    print(f"{options.output}: {size / 2**20:.1f} MiB, {len(jobs)} artifacts")


if __name__ == "__main__":
    main()
