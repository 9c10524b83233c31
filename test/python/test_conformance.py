"""StableHLO's public test programs, if their folder is beside the checkout."""

import math
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

import arm
from checkout import ROOT, get_emulation_flags, require_tools
from harness import BIN, GPUS

SUITE = Path(os.environ.get("RLX_CONFORMANCE", ROOT.parent / "shared/conformance"))
# These ask for XLA's very rounding, as docs/importing.md explains.
EXPLAINED = [
    *(f"fft_{kind}_14_15_16_17" for kind in ("complex64", "complex128", "float32", "float64")),
    "pow_complex64_20_30_complex64_20_30",
    "sin_complex64_20_20",
    "sinh_float32_20_20_chlo",
]


@pytest.mark.skipif(not (SUITE / "run.py").exists(), reason=f"there is no suite in {SUITE}")
@pytest.mark.parametrize(
    "target", ["cpu", "interpreter", *GPUS, "cpu:neoverse-n1", "cpu:neoverse-v1"]
)
def test_only_the_explained_programs_fail(target, request):
    """All run on this processor, and a seeded sample elsewhere."""
    require_tools(target)
    names = sorted(path.stem for path in SUITE.glob("cases/*.mlir"))
    assert len(names) >= 1000
    options = request.config.option
    share = {"cpu": 1, "interpreter": options.long_share}.get(target, options.gpu_share)
    chosen = random.Random(target).sample(names, math.ceil(len(names) * share))
    runner = arm.__file__ if target in arm.PROCESSORS else BIN / "rlx-run"
    command = [sys.executable, "-B", SUITE / "run.py", "--rlx-run", runner, "-j1"]
    command += ["-k", f"^({'|'.join(chosen)})$", "--", f"--target={target}"]
    report = subprocess.run(command + get_emulation_flags(target), capture_output=True, text=True)
    failures = dict(re.findall(r"^FAIL (\w+): (\w+)", report.stdout, re.M))
    assert failures.items() <= dict.fromkeys(EXPLAINED, "wrong").items(), report.stdout
    assert re.search(rf"^{len(chosen) - len(failures)} passed", report.stdout, re.M), report.stderr
