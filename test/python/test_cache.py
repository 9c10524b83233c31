"""The cache of artifacts on disk, and the progress line."""

import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from harness import BIN, random, run, tool


def add(values):
    type = f"tensor<{values.size}xf32>"
    return f"""
      func.func @main(%x: {type}) -> {type} {{
        %c = rlx.constant dense<"0x{values.tobytes().hex()}"> : {type}
        %y = rlx.binary add %x, %c : {type}, {type} -> {type}
        return %y : {type}
      }}"""


@pytest.fixture
def entries(tmp_path, monkeypatch):
    """Lists the entries. One that is written again has another inode."""
    monkeypatch.setenv("RLX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("RLX_CACHE_MB", "1")
    (tmp_path / "m.mlir").write_text(add(np.float32([1, 2])))
    return lambda: {p: p.stat().st_ino for p in tmp_path.glob("cache/artifacts/llvmcache-*")}


def check(folder, *flags, expected=(11, 12)):
    assert run(folder / "m.mlir", [np.float32([10, 10])], flags=flags)[0].tolist() == list(expected)


def test_an_entry_is_for_one_program_target_and_set_of_weights(tmp_path, entries):
    check(tmp_path)
    first = entries()
    check(tmp_path)
    assert entries() == first and len(first) == 1
    check(tmp_path, "--target=interpreter")
    assert run(tmp_path / "m.mlir", [], weights={"arg0": np.float32([0, 5])})[0].tolist() == [1, 7]
    (tmp_path / "m.mlir").write_text(add(np.float32([1, 3])))
    check(tmp_path, expected=(11, 13))
    assert len(entries()) == 4


def test_a_change_in_an_extended_target_file_is_seen(tmp_path, entries):
    (tmp_path / "base.yaml").write_text("name: base\nops: [constant, binary]\n")
    (tmp_path / "npu.yaml").write_text("name: npu\nextends: base.yaml\nops: []\n")
    check(tmp_path, f"--target={tmp_path}/npu.yaml")
    (tmp_path / "base.yaml").write_text("name: base\nops: [constant]\n")
    done = tool("rlx-run", tmp_path / "m.mlir", f"--target={tmp_path}/npu.yaml", "--input=2xf32")
    assert done.returncode == 1 and "rlx.binary" in done.stderr


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:900] + bytes(99 * [7]) + b[999:]]
)
def test_a_damaged_entry_is_rebuilt(tmp_path, entries, damage):
    check(tmp_path)
    (path,) = entries()
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    check(tmp_path)
    assert path.read_bytes() == whole


def test_processes_share_a_cache_of_bounded_size(tmp_path, entries):
    def check_one(seed):
        values = random(60000, seed=seed % 7)
        (tmp_path / f"{seed}").mkdir()
        (tmp_path / f"{seed}/m.mlir").write_text(add(values))
        done = tool(
            "rlx-run", "m.mlir", "--input=60000xf32", "--output=@y.npy", cwd=tmp_path / f"{seed}"
        )
        assert done.returncode == 0, done.stderr
        assert np.array_equal(np.load(tmp_path / f"{seed}/y.npy"), values)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(check_one, range(24)))
    assert 2**19 < sum(path.stat().st_size for path in entries()) <= 2**20


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path, entries, monkeypatch):
    (tmp_path / "cache").write_text("a file")
    check(tmp_path)
    monkeypatch.setenv("RLX_CACHE_MB", "lots")
    assert (
        "RLX_CACHE_MB, got 'lots'" in tool("rlx-run", tmp_path / "m.mlir", "--input=2xf32").stderr
    )


def test_a_long_compile_shows_progress_on_a_terminal(tmp_path):
    lines = [f"%v{i + 1} = rlx.unary tanh %v{i} : tensor<9xf32>" for i in range(200000)]
    head, tail = (
        "func.func @main(%v0: tensor<9xf32>) -> tensor<9xf32> {",
        "return %v200000 : tensor<9xf32> }",
    )
    (tmp_path / "m.mlir").write_text("\n".join([head, *lines, tail]))
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [BIN / "rlx-compile", "m.mlir", "-o", "m.rlx"], cwd=tmp_path, stderr=theirs
    ) as process:
        os.close(theirs)
        try:
            assert b"compiling m.mlir: " in os.read(ours, 1000)
        finally:
            process.kill()
            os.close(ours)
