"""Checks RLX's values on this machine's GPU, and times its kernels beside PyTorch's."""

# This is the bundle's `__main__`, and needs only the standard library.

from __future__ import annotations

import argparse
import importlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

Case = dict[str, Any]


class Runner:
    def __init__(self, root: Path, target: str) -> None:
        self.root = root
        self.platform, self.chip = target.split(":")

    def can_run(self, case: Case) -> bool:
        """Only CUDA has a library for matmuls."""
        return self.platform == "cuda" or case["blas"] != "always"

    def run(self, folder: str, case: Case, flags: list[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [str(self.root / "rlx-run"), f"{self.chip}.rlx", *flags],
            cwd=self.root / folder / case["name"],
            env=os.environ | {"RLX_BLAS": case["blas"]},
            capture_output=True,
            text=True,
        )

    def find_fault(self, case: Case, *flags: str) -> str:
        inputs = sorted((self.root / "checked" / case["name"]).glob("input*.npy"))
        given = [f"--input=@{path}" for path in inputs]
        done = self.run("checked", case, [*given, "--expected_output=@expected.npy", *flags])
        return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else ""

    def time(self, case: Case) -> float:
        """The milliseconds of a call's kernels. Each is waited for, which adds microseconds."""
        pattern, flags = (self.root / "pattern.bin").read_bytes(), []
        for number, shape in enumerate(case["shapes"]):
            path, size = self.root / f"input{number}.bin", 2 * math.prod(shape)
            path.write_bytes((pattern * (size // len(pattern) + 1))[:size])
            flags.append(f"--input={'x'.join(map(str, shape))}xbf16=@{path}")
        done = self.run("timed", case, [*flags, "--output=", "--profile"])
        if done.returncode:
            raise RuntimeError(done.stderr.strip())
        rows = [line.split() for line in (done.stdout + done.stderr).splitlines() if "% " in line]
        return sum(float(row[2]) for row in rows)


def find_torch() -> Any:
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        return None
    return torch if torch.cuda.is_available() else None


def time_peer(torch: Any, case: Case) -> float:
    inputs = [torch.randn(shape, dtype=torch.bfloat16, device="cuda") for shape in case["shapes"]]
    call = eval(f"lambda x: {case['peer']}", {"F": torch.nn.functional})
    times = []
    for _ in range(30):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        call(inputs)
        end.record()
        end.synchronize()
        times.append(float(start.elapsed_time(end)))
    return statistics.median(times)


def find_runners(root: Path, manifest: Case) -> list[Runner]:
    runners = {target: Runner(root, target) for target in manifest["targets"]}
    faults = {
        target: runner.find_fault(manifest["checked"][0]) for target, runner in runners.items()
    }
    for target, fault in faults.items():
        print(f"{target}: {fault or 'runs here'}")
    if all(faults.values()):
        sys.exit("error: no target runs here")
    return [runner for target, runner in runners.items() if not faults[target]]


def check_values(runner: Runner, cases: list[Case]) -> list[bool]:
    outcomes = []
    # Repeated calls are replayed as a graph.
    runs = [(case, ()) for case in cases] + [(cases[0], ("--benchmark",))]
    for case, flags in runs:
        fault = runner.find_fault(case, *flags) if runner.can_run(case) else "no BLAS"
        if "no BLAS" in fault or "there is no cuBLAS" in fault:
            print("SKIP", case["name"], "since there is no BLAS")
            continue
        print("FAIL" if fault else "PASS", case["name"], *flags, fault, flush=True)
        outcomes.append(not fault)
    return outcomes


def report_times(runner: Runner, cases: list[Case], torch: Any) -> None:
    print(torch.cuda.get_device_name() if torch else "PyTorch is not timed")
    for case in filter(runner.can_run, cases):
        try:
            own = runner.time(case)
        except RuntimeError as error:
            print(f"{case['name']:<16} {error}")
            continue
        line = f"{case['name']:<16} {own:9.3f} ms"
        if torch:
            peer = time_peer(torch, case)
            line += f"   PyTorch {peer:9.3f} ms   {peer / own:.2f} times as fast"
        print(line, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peer", action="store_true", help="do not look for PyTorch")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, zipfile.ZipFile(Path(__file__).parent) as bundle:
        bundle.extractall(name)
        root = Path(name)
        (root / "rlx-run").chmod(0o755)
        manifest = json.loads((root / "manifest.json").read_text())
        outcomes = []
        for runner in find_runners(root, manifest):
            print(f"\ntarget: {runner.platform}:{runner.chip}")
            outcomes += check_values(runner, manifest["checked"])
            report_times(runner, manifest["timed"], None if options.no_peer else find_torch())
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
