"""Writes a bundle with `rlx-run`, precompiled artifacts, and their results by JAX and PyTorch."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipapp
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np
from oracles import Program, list_programs, make_array
from values import get_stride, write_weights

import rlx

HERE = Path(__file__).resolve().parent
TOOLS = Path(rlx.__file__).parent / "bin"
# The best first. A run checks those of the first chip that its GPU loads.
TARGETS = "cuda:sm_90a,cuda:sm_90,cuda:sm_80,rocm:gfx942,rocm:gfx90a,rocm:gfx1100"
MAX_BYTES = 50 << 20


def list_kernels(text: str) -> dict[str, dict[str, str]]:
    """By name, the `kind` and the schedule's fields of each kernel in scheduled IR."""
    kernels = {}
    for name, body in re.findall(r"func\.func private @(\w+)(.*?)\n  }", text, re.DOTALL):
        root = re.search(r"= rlx(?:_exec)?\.(\w+)|rlx_exec\.(contraction)", body)
        schedule = "".join(re.findall(r"rlx_exec\.schedule = {(.*?)}", body))
        fields = dict(re.findall(r"(\w+) = (\w+)", schedule))
        kernels[name] = {"kind": root[1] or root[2] if root else "loops"} | fields
    return kernels


def vary(text: str, program: Program) -> list[str]:
    """`text`, and then what it is with each other combination of the varied fields."""
    fields = {name: values for name, values in program.varied.items() if values}
    texts = [text]
    for values in itertools.product(*fields.values()):
        edited = text
        for name, value in zip(fields, values, strict=True):
            edited = re.sub(rf"\b{name} = \w+", f"{name} = {value}", edited)
        texts.append(edited)
    return list(dict.fromkeys(texts))


def run_compiler(text: str, output: Path, flags: list[str], may_refuse: bool = False) -> bool:
    command = [str(TOOLS / "rlx-compile"), "-", "-o", str(output), *flags]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode and not (may_refuse and "is invalid" in done.stderr):
        sys.exit(f"error: {output} does not compile:\n{done.stderr}")
    return not done.returncode


def compile_program(program: Program, folder: Path, target: str, flags: list[str]) -> list[Any]:
    """Gives the artifacts. The first has the compiler's own schedules."""
    flags, chip = [*flags, f"--target={target}"], target.partition(":")[2]
    scheduled, quantizes = folder / f"{chip}.mlir", bool(program.quantize)
    first = [*flags, "--stop-after=schedule", *[f"--quantize={program.quantize}"] * quantizes]
    run_compiler(program.text, scheduled, first)
    artifacts = []
    for i, text in enumerate(vary(scheduled.read_text(), program)):
        if run_compiler(text, path := folder / f"{chip}-{i}.rlx", flags, may_refuse=i > 0):
            artifacts.append({"file": path.name, "target": target, "kernels": list_kernels(text)})
    scheduled.unlink()
    return artifacts


def write_expected(program: Program, folder: Path) -> int:
    """Gives the number of sets of inputs. A large kernel has one, and so is not replayed."""
    weights = {name: make_array(tensor, name) for name, tensor in program.weights.items()}
    count = 1 if program.peer and not weights else 2
    for number in range(count):
        inputs = [make_array(x, f"{number}.{i}") for i, x in enumerate(program.inputs)]
        result = np.asarray(program.compute(weights, *inputs)).ravel()
        sample = result[:: get_stride(result.size)]
        sample.astype("i4" if result.dtype.kind == "i" else "f4").tofile(folder / f"{number}.bin")
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=HERE.parents[1] / "build/gpu-check.pyz")
    parser.add_argument("--targets", default=TARGETS, help="separated by commas")
    parser.add_argument("--size", type=int, default=4096, help="of the kernels that are timed")
    parser.add_argument("-k", default="", help="a regular expression for the programs' names")
    options = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")
    targets = options.targets.split(",")

    with tempfile.TemporaryDirectory() as temporary:
        root, cases = Path(temporary, "bundle"), list[dict[str, Any]]()
        jobs: list[list[Future[list[Any]]]] = []
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for name, make in list_programs(options.size):
                if not re.search(options.k, name):
                    continue
                program, folder, flags = make(), root / name, []
                folder.mkdir(parents=True)
                if program.weights:
                    write_weights(weights := Path(temporary, name), program.weights)
                    flags.append(f"--parameters={weights}")
                jobs.append(
                    [pool.submit(compile_program, program, folder, t, flags) for t in targets]
                )
                keys = "inputs", "weights", "result", "tolerance", "blas", "peer"
                case = {"name": name, "sets": write_expected(program, folder)}
                cases.append(case | {key: getattr(program, key) for key in keys})
        for case, own in zip(cases, jobs, strict=True):
            case["artifacts"] = [artifact for job in own for artifact in job.result()]
        (root / "manifest.json").write_text(json.dumps({"targets": targets, "cases": cases}))
        for file in TOOLS / "rlx-run", HERE / "values.py", HERE / "peers.py":
            shutil.copy(file, root)
        shutil.copy(HERE / "check.py", root / "__main__.py")

        draft = Path(temporary, "draft")
        zipapp.create_archive(root, draft, compressed=True)
        size = draft.stat().st_size
        if size > MAX_BYTES:
            sys.exit(f"error: the bundle has {size} bytes, and may have {MAX_BYTES}")
        shutil.move(draft, options.output)
    count = sum(len(case["artifacts"]) for case in cases)
    print(f"{options.output}: {size / 2**20:.1f} MiB, {count} artifacts")


if __name__ == "__main__":
    main()
