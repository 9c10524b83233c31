"""What the checkout and this host have. Unlike `harness`, it is quick to import."""

import os
import platform
import re
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RLX_BUILD_DIR", ROOT / "build"))
IS_X86 = platform.machine() == "x86_64"
# The oldest processor of this host's architecture.
BASELINE = "cpu:x86-64" if IS_X86 else "cpu:aarch64"
SIMULATOR = BUILD / "lib/libChipSimulator.so"
REFERENCE = (ROOT / "docs/reference/ops.md").read_text()
OPS = re.findall(r"^#+ `rlx\.(\w+)`", REFERENCE, re.M)
PRIMITIVES = re.findall(r"\w+", (ROOT / "targets/minimal.yaml").read_text().partition("ops:")[2])


def has_toolkit(target):
    """The scripts install all that ROCm needs, but not NVIDIA's toolkit."""
    home = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
    return not target.startswith("cuda") or (home / "bin/ptxas").exists() or shutil.which("nvcc")


def require_tools(target):
    """Skips the test if `target` cannot be compiled for, or emulated."""
    import pytest

    if not has_toolkit(target):
        pytest.skip("NVIDIA's toolkit is not installed")
    has_qemu = shutil.which("qemu-aarch64") and (BUILD / "runtime-aarch64/bin/rlx-run").exists()
    if target.startswith(("cpu:neoverse", "cpu:aarch64")) and not has_qemu:
        pytest.skip("it needs qemu-aarch64, and `scripts/runtime-package aarch64`")


def host_has(feature):
    return feature in Path("/proc/cpuinfo").read_text().split()


def get_emulation_flags(target):
    """Tests emulate a GPU that they name by its chip. `cuda:native` is this host's own."""
    is_emulated = target.startswith(("cuda:", "rocm:")) and not target.endswith(":native")
    return ["--emulate"] * is_emulated
