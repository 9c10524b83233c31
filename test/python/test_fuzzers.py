"""Each fuzzer takes its seeds, and some seeded mutations of them. `scripts/fuzz` runs for long."""

import subprocess

import pytest

from fuzz_seeds import FUZZERS, write
from harness import BIN


@pytest.mark.parametrize("make", FUZZERS, ids=lambda make: make.__name__)
def test_fuzzer(tmp_path, make):
    fuzzer = BIN.parent / "fuzz" / f"fuzz-{make.__name__}"
    if not fuzzer.exists():
        pytest.skip("libFuzzer needs Clang, and the mesh's parsers MPI")
    write([make], tmp_path)
    # `timeout` forks. Our own child's peak memory would start at ours, past libFuzzer's limit.
    command = ["timeout", "600", fuzzer, "-seed=1", "-runs=500", "-detect_leaks=0", "."]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Done 500 runs" in done.stderr, done.stderr
