"""What each release has stored in test/Compatibility still works. Those files never change."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from scipy.special import softmax

import public_names
import rlx
from checkout import IS_X86, ROOT
from harness import assert_close, random, run, tool
from ranks import rlx_run, run_on

needs_x86 = pytest.mark.skipif(not IS_X86, reason="the artifact is for x86-64")
X, SHIFT, W = random((3000, 24)), random((3000, 1)), random((24, 40))
# It has the sources that all releases' files are made from.
FIRST = ROOT / "test/Compatibility/0.1"


def stored(*names):
    """Runs the test for each release's file of one of those names."""
    paths = sorted(path for name in names for path in FIRST.parent.glob(f"*/{name}"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}/{p.name}")


def check_model(path, *flags, has_weights=False):
    cache = np.arange(8, dtype="i4").reshape(4, 2)
    weights = None if has_weights else {"w": W}
    y, updated = run(path, [X, SHIFT, cache], 2, weights=weights, flags=flags)
    assert_close(y, softmax(X @ W, axis=1) + 3 * SHIFT)
    assert updated.tolist() == [[0, 1], [2, 3], [7, 9], [6, 7]]


@needs_x86
@stored("model.rlx")
def test_artifact(path, tmp_path):
    check_model(path, f"--profile={tmp_path}/trace")
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    assert events[0]["args"]["flops"] == 2 * X.size * W.shape[1]
    with pytest.raises(AssertionError, match=r"model.mlir:9:15: .*extents 3000 and 2"):
        run(path, [X, SHIFT[:2], np.zeros((4, 2), "i4")], 2, weights={"w": W})


@needs_x86
@stored("gpu.rlx")
def test_artifact_for_a_gpu(path):
    check_model(path, "--emulate")


@stored("shipped.rlx")
def test_artifact_with_its_weights_and_several_programs(path):
    check_model(path, has_weights=True)


@needs_x86
@stored("prepared.rlx")
def test_artifact_with_prepared_weights_and_a_state(path):
    """It adds a product to a total that starts at 1, and gives the negative of that."""
    state = rlx.load(path).new_state()
    for calls in (1, 2):
        assert_close(state(X[:3]), -1 - calls * X[:3] @ W)


@stored("model.mlir", "model.mlirbc", "interpreted.rlx")
def test_ir(path):
    check_model(path)


@stored("ops.mlir")
def test_every_op_as_text_and_as_bytecode(path):
    text, bytecode = (tool("rlx-opt", path.with_suffix(kind)) for kind in (".mlir", ".mlirbc"))
    assert text.returncode == 0, text.stderr
    assert bytecode.stdout == text.stdout


@stored("target.yaml")
def test_target_file(path):
    check_model(FIRST / "model.mlir", f"--target={path}")
    legalize = f"--rlx-legalize=target={path}"
    legal = tool("rlx-opt", FIRST / "model.mlir", legalize).stdout
    assert "rlx.softmax" in legal and "rlx.scan" not in legal


@stored("checkpoint.safetensors")
def test_job_and_checkpoint(path, tmp_path):
    """The checkpoint is from the first of three epochs, which started at 1."""
    for file in (FIRST / "job.json", FIRST / "loss.mlir", path):
        shutil.copy(file, tmp_path)
    samples = np.arange(12, dtype="f4").reshape(2, 2, 3)
    samples.tofile(tmp_path / "x.bin")
    # Those of 0.1 do not record the start, and so resume any.
    start = 99 if path.parent == FIRST else 1
    save_file({"w": np.full(3, start, "f4")}, tmp_path / "start.safetensors")
    done = rlx_run(1, f"--train={tmp_path}/job.json")
    assert done.returncode == 0, done.stderr
    assert "epoch 1" not in done.stdout + done.stderr and "epoch 2" in done.stdout + done.stderr

    w = torch.ones(3, requires_grad=True)
    optimizer = torch.optim.AdamW([w], lr=0.1, weight_decay=0.01)
    for batch in [*samples] * 3:
        optimizer.zero_grad()
        ((torch.tensor(batch) - w) ** 2).mean().backward()
        optimizer.step()
    assert_close(load_file(tmp_path / "end.safetensors")["w"], w.detach().numpy())


@stored("board.c")
def test_board_driver(path, tmp_path):
    driver, x = tmp_path / "board.so", random(4)
    subprocess.run(["cc", "-shared", "-fPIC", path, "-o", driver], check=True)
    text, flags = (FIRST / "board.mlir").read_text(), ["--pipeline", f"--board=1:{driver}"]
    (got,), said = run_on(2, tmp_path, text, [x], flags=flags)
    assert_close(got, -3 * x)
    assert "rank 1 (fpga): 1 activations" in said


@stored("names.txt")
def test_public_names(path):
    current = public_names.list_all()

    def is_kept(line):
        # A table that starts with its version may grow at its end, and that version with it.
        if grows := re.match(r"(.*{ uint32_t version;.*)}|(.*_VERSION )\d+$", line):
            return any(own.startswith(grows[1] or grows[2]) for own in current)
        return line in current

    assert [line for line in path.read_text().splitlines() if not is_kept(line)] == []
