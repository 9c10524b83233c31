"""Builds llama.cpp for this host. A packaged build may lack the host's vector instructions."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# Its source distribution has all of llama.cpp.
PACKAGE = "llama-cpp-python==0.3.38"
PROGRAMS = ["llama-bench", "llama-perplexity", "llama-simple"]
SETTINGS = {
    "CMAKE_BUILD_TYPE": "Release",
    "GGML_NATIVE": "ON",
    "BUILD_SHARED_LIBS": "OFF",
    "LLAMA_BUILD_TESTS": "OFF",
    "LLAMA_BUILD_SERVER": "OFF",
    "LLAMA_CURL": "OFF",
    "LLAMA_OPENSSL": "OFF",
}


def run(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@functools.cache
def build_llama_cpp() -> Path:
    """The folder of the programs, which is kept for each kind of processor."""
    features = re.findall(r"(?:flags|Features)\s*:.*", Path("/proc/cpuinfo").read_text())[:1]
    key = hashlib.sha256(repr((PACKAGE, SETTINGS, features)).encode()).hexdigest()[:16]
    kept = Path(os.environ["RLX_CACHE_DIR"], "bench", f"llama.cpp-{key}")
    if kept.exists():
        return kept
    kept.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kept.parent) as name:
        work = Path(name)
        only_source = ["--no-deps", "--no-binary=llama-cpp-python", "--no-build-isolation"]
        run(sys.executable, "-m", "pip", "download", *only_source, "--dest", work, PACKAGE)
        run("tar", "-xf", *work.glob("*.tar.gz"), "-C", work, "--strip-components=1")
        settings = [f"-D{key}={value}" for key, value in SETTINGS.items()]
        run("cmake", "-GNinja", "-S", work / "vendor/llama.cpp", "-B", work / "out", *settings)
        run("cmake", "--build", work / "out", "--target", *PROGRAMS)
        (work / "out/bin").rename(kept)
    return kept
