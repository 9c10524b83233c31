"""Checks RLX's values on this machine's GPU, and times its kernels and models beside PyTorch's."""

# This is the bundle's `__main__`, and needs only the standard library.

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from values import Tensor, decode, find_mismatch, generate, write_weights

Json = dict[str, Any]
OTHER_GPU = r"but the GPU is|there is no \w+ (driver|runtime|device)"
# Those of `rlx-run --profile`: the name, the launches, the milliseconds and the share.
ROW = r"^(\w+) +\d+ +([\d.]+) +[\d.]+%"


class Runner:
    def __init__(self, root: Path, deadline: float, timeout: float) -> None:
        self.root, self.end, self.timeout = root, time.monotonic() + deadline, timeout

    def execute(self, command: list[str], timeout: float, **options: Any) -> tuple[str, str]:
        """The output, and the fault if there is one."""
        limit = min(timeout, self.end - time.monotonic())
        if limit <= 0:
            return "", "the deadline has passed"
        try:
            done = subprocess.run(command, capture_output=True, timeout=limit, **options)
        except subprocess.TimeoutExpired as late:
            return (late.stdout or b"").decode(), f"it did not end within {limit:.0f} s"
        fault = done.stderr.decode().strip() or f"exit status {done.returncode}"
        return done.stdout.decode(), fault if done.returncode else ""

    def prepare(self, case: Json) -> None:
        """Writes the inputs and the weights, and adds the flags that name them."""
        folder, case["flags"] = self.root / case["name"], []
        # The second call is recorded, and the third replays that on other values.
        case["calls"] = [0, 0, 1] if case["sets"] == 2 else [0]
        for number in case["calls"]:
            for i, fields in enumerate(case["inputs"]):
                tensor, path = Tensor(*fields), folder / f"input{number}.{i}.bin"
                path.write_bytes(generate(tensor, f"{number}.{i}"))
                case["flags"].append(f"--input={tensor.spell()}=@{path.name}")
        if weights := {name: Tensor(*fields) for name, fields in case["weights"].items()}:
            write_weights(folder / "weights", weights)
            case["flags"].append("--parameters=weights")

    def run(self, case: Json, artifact: Json, *flags: str) -> Json:
        folder, file = self.root / case["name"], artifact["file"]
        outputs = [folder / f"{file}.{call}.bin" for call in range(len(case["calls"]))]
        command = [str(self.root / "rlx-run"), file, *case["flags"], f"--calls={len(outputs)}"]
        command += [*(f"--output=@{path.name}" for path in outputs), *flags]
        environment = os.environ | {"RLX_BLAS": case["blas"]}
        text, fault = self.execute(command, self.timeout, cwd=folder, env=environment)
        wide = "f32" if "f" in case["result"] else "i32"
        for call, (number, path) in enumerate(zip(case["calls"], outputs, strict=True), 1):
            if not fault:
                expected = decode((folder / f"{number}.bin").read_bytes(), wide)
                found = find_mismatch(
                    path.read_bytes(), case["result"], expected, case["tolerance"]
                )
                fault = found and f"in call {call}, {found}"
            path.unlink(missing_ok=True)
        row = {"case": case["name"], **artifact, "fault": fault}
        if profile := {name: float(ms) for name, ms in re.findall(ROW, text, re.MULTILINE)}:
            whole = re.search(r'"median_ms": ([^,]+)', text)
            row |= {"ms": float(whole[1]) if whole else sum(profile.values()), "profile": profile}
        return row

    def find_targets(self, manifest: Json) -> list[str]:
        """Only a target for another GPU is left out. Any other fault fails later."""
        case, found = manifest["cases"][0], list[str]()
        for target in manifest["targets"]:
            if found and target.removesuffix("a") != found[0].removesuffix("a"):
                break
            artifact = next(x for x in case["artifacts"] if x["target"] == target)
            if re.search(OTHER_GPU, fault := self.run(case, artifact)["fault"]):
                print(f"{target}: {fault}")
            else:
                found.append(target)
        return found

    def time_peers(self) -> Json:
        command = [sys.executable, str(self.root / "peers.py"), str(self.root / "manifest.json")]
        text, fault = self.execute(command, 2 * self.timeout)
        if fault:
            print("PyTorch is not timed:", fault.splitlines()[-1])
        lines = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
        return {key: value for line in lines for key, value in line.items()}


def describe(row: Json) -> str:
    kernels = [kernel for kernel in row["kernels"].values() if len(row["kernels"]) <= 2]
    fields = [f"{key}={value}" for x in kernels for key, value in x.items() if key != "kind"]
    return " ".join([row["case"], row["target"], *fields])


def print_times(rows: list[Json], peers: Json) -> None:
    for row in rows:
        others = peers.get(row["case"], {}).items()
        ratios = "".join(f"  {ms / row['ms']:5.2f} x {peer} ({ms:.3f} ms)" for peer, ms in others)
        mark = "*" if row["file"].endswith("-0.rlx") else " "
        print(f"{row['ms']:9.3f} ms{ratios} {mark} {describe(row)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peer", action="store_true", help="do not look for PyTorch")
    parser.add_argument("--report", type=Path, default=Path("gpu-check.json"))
    parser.add_argument("--deadline", type=float, default=470, help="in seconds, for the whole")
    parser.add_argument("--timeout", type=float, default=60, help="in seconds, for each run")
    parser.add_argument("-k", default="", help="a regular expression for the programs' names")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, zipfile.ZipFile(Path(__file__).parent) as bundle:
        runner = Runner(root := Path(name), options.deadline, options.timeout)
        bundle.extractall(root)
        (root / "rlx-run").chmod(0o755)
        manifest = json.loads((root / "manifest.json").read_text())
        cases = manifest["cases"] = [
            x for x in manifest["cases"] if re.search(options.k, x["name"])
        ]
        if not cases:
            sys.exit(f"error: no program's name matches '{options.k}'")
        (root / "manifest.json").write_text(json.dumps(manifest))
        runner.prepare(cases[0])
        if not (targets := runner.find_targets(manifest)):
            sys.exit("error: no target runs here")
        # Only CUDA has a library for matmuls.
        cases = [x for x in cases if x["blas"] != "always" or targets[0].startswith("cuda")]
        jobs = [(case, x) for case in cases for x in case["artifacts"] if x["target"] in targets]
        timed = [job for job in jobs if job[0]["peer"] or job[0]["weights"]]
        with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 8)) as pool:
            list(pool.map(runner.prepare, cases))
            rows = list(pool.map(lambda job: runner.run(*job), [x for x in jobs if x not in timed]))
        for case, artifact in timed:
            rows.append(
                runner.run(case, artifact, "--profile", *["--benchmark"] * bool(case["weights"]))
            )
        peers = {} if options.no_peer or not timed else runner.time_peers()

    options.report.write_text(
        json.dumps({"targets": targets, "peers": peers, "runs": rows}, indent=1)
    )
    print_times([row for row in rows if "ms" in row], peers)
    if skipped := [row for row in rows if "there is no cuBLAS" in row["fault"]]:
        print(f"SKIP {len(skipped)} runs, since there is no cuBLAS")
    failed = [row for row in rows if row["fault"] and row not in skipped]
    for row in failed:
        print(f"FAIL {describe(row)}: {row['fault']}")
    print(f"{len(rows) - len(skipped) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
