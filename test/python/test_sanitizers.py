"""The compiled graphs from Python, with AddressSanitizer's allocator and its check for leaks."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rlx
from harness import IS_SANITIZED


def find_library(name):
    command = ["clang++-22", f"-print-file-name={name}"]
    return subprocess.check_output(command, text=True).strip()


@pytest.mark.skipif(IS_SANITIZED, reason="this Python has a sanitizer's runtime already")
@pytest.mark.skipif(not shutil.which("clang++-22"), reason="needs Clang's sanitizer runtime")
def test_compiled_graphs_misuse_and_leak_no_memory():
    libraries = [f"libclang_rt.asan-{platform.machine()}.so", "libstdc++.so"]
    environment = {
        **os.environ,
        "LD_PRELOAD": " ".join(map(find_library, libraries)),
        "PYTHONMALLOC": "malloc",
        # Without symbols a frame names its library.
        "ASAN_OPTIONS": "symbolize=0",
        # Python itself leaks a little.
        "LSAN_OPTIONS": "exitcode=0",
    }
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("test_graphs.py")]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr
    assert "ERROR: AddressSanitizer" not in done.stderr, done.stderr
    ours = (str(Path(rlx.__file__).parent), "libMLIR", "libLLVM")
    leaks = [leak for leak in done.stderr.split("\n\n") if any(name in leak for name in ours)]
    assert not leaks, leaks[0]
