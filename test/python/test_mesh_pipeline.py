"""`rlx-run --pipeline`."""

import json
import random as seeded
import re
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export
from safetensors.numpy import save_file

from checkout import ROOT
from harness import BIN, assert_close, random, split_weights, tool
from ranks import LIB, TRANSPORTS, mpirun, rlx_run, run_on

FAULTS = LIB / "libRLXTestFaults.so"
WITH_BOARD = """
func.func private @triple(%x: tensor<4xf32>) -> tensor<4xf32>
    attributes {rlx.stage_id = "triple4"} {
  %three = rlx.constant dense<3.0> : tensor<f32>
  %y = rlx.binary mul %x, %three : tensor<4xf32>, tensor<f32> -> tensor<4xf32>
  return %y : tensor<4xf32>
}
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = rlx.custom "test.copy"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = rlx.unary neg %0 : tensor<4xf32>
  %2 = call @triple(%1) : (tensor<4xf32>) -> tensor<4xf32>
  %3 = rlx.binary add %2, %x : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
  return %3 : tensor<4xf32>
}
"""


def residual_net(x, *weights):
    first = x
    for w in weights:
        x = x + jnp.tanh(x @ w)
    return x * first, first.sum(0), first


def count_activations(said):
    pattern = r"rank \d+ \(\w+\): (\d+) activations, compute [\d.]+ s, wait [\d.]+ s"
    return [int(n) for n in re.findall(pattern, said)]


def check_net(ranks, folder, flags=(), env=(), num_calls=3):
    weights = [random((64, 64), seed=i) / 8 for i in range(6)]
    calls = [random((8, 64), seed=i) for i in range(num_calls)]
    text = jax.jit(residual_net).lower(calls[0], *weights).as_text()
    _, bound = split_weights([calls[0], *weights], range(1, 7))
    flags = ["--pipeline", *flags]
    got, said = run_on(
        ranks, folder, text, calls, 3 * num_calls, weights=bound, flags=flags, env=env
    )
    expected = [y for x in calls for y in residual_net(x, *weights)]
    for result, want in zip(got, expected, strict=True):
        assert_close(result, want)
    return said


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_calls_stream_through(ranks, transport, tmp_path):
    said = check_net(ranks, tmp_path, [f"--transport={transport}"], num_calls=9)
    assert count_activations(said) == [9] * ranks
    assert "warning" not in said


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_spare_ranks_and_given_cuts(transport, tmp_path):
    said = check_net(4, tmp_path, ["--cuts=5", f"--transport={transport}"])
    assert count_activations(said) == [3, 3, 0, 0]


@pytest.mark.parametrize(
    ("transport", "windows"), [("messages", "sm"), ("direct", "sm"), ("direct", "rdma")]
)
def test_over_tcp(transport, windows, tmp_path):
    """Between hosts there is no `sm`, and `rdma` cannot use TCP."""
    env = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_osc": windows}
    said = check_net(3, tmp_path, [f"--transport={transport}"], env)
    assert count_activations(said) == [3] * 3
    assert said.count("all ranks fall back to messages") == (windows == "rdma")


def test_a_cut_anywhere_keeps_extents_loops_and_types(tmp_path):
    def function(x, z, count):
        y = jnp.concatenate([x, 2 * x]).reshape(-1, 2) + jnp.arange(2 * x.shape[0])[:, None]
        y = jax.lax.fori_loop(0, count, lambda _, v: v + x.sum(), y)
        return y / x.shape[0], z * y.max(), z, jnp.ones(3), (y > 3).astype(jnp.float8_e4m3fn)

    inputs = [random((5, 2)), random(3, "c8"), np.int32(2)]
    symbolic = jax.ShapeDtypeStruct(export.symbolic_shape("n, 2"), "f4")
    text = export.export(jax.jit(function))(symbolic, *inputs[1:]).mlir_module()
    listing = tool("rlx-run", "-", "--plan=1", "--list-ops", input=text).stdout
    num_ops = len(re.findall(r"^ *\d+ +[\d.]+%", listing, re.MULTILINE))
    assert num_ops > 10
    for first in range(1, 5):
        cuts = range(first, num_ops, 4)
        flags = ["--pipeline", f"--cuts={','.join(map(str, cuts))}", "--threads=1"]
        got, _ = run_on(len(cuts) + 1, tmp_path, text, inputs, 5, flags=flags)
        for result, want in zip(got, function(*map(jnp.asarray, inputs)), strict=True):
            assert_close(result, want)


def test_the_plan_is_even_and_cuts_where_it_is_narrow(tmp_path):
    def function(x, *weights):
        for up, down in zip(weights[::2], weights[1::2], strict=True):
            x = jnp.tanh(x @ up) @ down
        return x

    shapes = [(128, 64), *[(64, 512), (512, 64)] * 12]
    text = jax.jit(function).lower(*(jax.ShapeDtypeStruct(s, "f4") for s in shapes)).as_text()
    save_file({f"arg{i}": random(shapes[i]) for i in range(1, 25)}, tmp_path / "w")
    for ranks in (2, 3, 4):
        flags = [f"--plan={ranks}", f"--parameters={tmp_path}/w"]
        rows = tool("rlx-run", "-", *flags, input=text).stdout.splitlines()[1:]
        assert [row.split()[2] for row in rows] == [f"{1 / ranks:.0%}"] * ranks
        assert [row.split()[5:7] for row in rows] == [["33", "kB"]] * ranks


@pytest.mark.parametrize(("ranks", "board"), [(2, 1), (3, 1), (3, 2)])
def test_a_board_may_be_on_any_rank(ranks, board, tmp_path):
    flags = ["--pipeline", f"--board={board}:{FAULTS}", f"--kernels={FAULTS}"]
    (got,), said = run_on(ranks, tmp_path, WITH_BOARD, [random(4)], flags=flags)
    assert_close(got, -2 * random(4))
    assert f"rank {board} (fpga): 1 activations" in said


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_board_that_computes_something_else_is_found_out(tmp_path, transport):
    (tmp_path / "m.mlir").write_text(WITH_BOARD.replace("3.0", "2.0"))
    flags = ["--pipeline", f"--board=1:{FAULTS}", f"--kernels={FAULTS}", f"--transport={transport}"]
    done = rlx_run(3, "m.mlir", *flags, "--input=4xf32=1", cwd=tmp_path)
    assert done.returncode != 0 and "result[0]" not in done.stdout
    assert "the board 'triple4' does not compute its function" in done.stderr
    assert "element 0 is -3, expected -2" in done.stderr


def test_verify_across_a_board_and_a_chip(tmp_path):
    (tmp_path / "m.mlir").write_text(WITH_BOARD)
    rank = [
        BIN / "rlx-run",
        "m.mlir",
        "--pipeline",
        "--verify",
        f"--kernels={FAULTS}",
        "--input=4xf32=1",
    ]
    chip = ["--target=minimal", f"--kernels={LIB}/libChipSimulator.so"]
    done = mpirun(
        1, *rank, ":", "-n", 1, *rank, f"--board={FAULTS}", ":", "-n", 1, *rank, *chip, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert "agrees with the interpreter\nresult[0]: 4xf32=-2 -2 -2 -2" in done.stdout


def test_each_rank_gets_only_what_its_target_can_take(tmp_path):
    def function(x, w):
        return jnp.sort(jnp.sort(x) @ w @ w @ w)

    x, w = random((8, 32)), random((32, 32))
    np.save(tmp_path / "x.npy", x)
    save_file({"arg1": w}, tmp_path / "w")
    (tmp_path / "m.mlir").write_text(jax.jit(function).lower(x, w).as_text())
    # Only the rank itself can read its file.
    (tmp_path / "own").mkdir()
    (tmp_path / "own/t.yaml").write_text("name: t\nops: [matmul]")
    rank = [BIN / "rlx-run", tmp_path / "m.mlir", "--pipeline", f"--parameters={tmp_path}/w"]
    chip = ["--target=t.yaml", f"--kernels={LIB}/libChipSimulator.so"]
    first = [*rank, "--input=@x.npy", "--output=@y.npy"]
    done = mpirun(1, *first, ":", "-n", 1, "-wdir", tmp_path / "own", *rank, *chip, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert_close(np.load(tmp_path / "y.npy"), function(x, w))
    assert count_activations(done.stderr) == [1, 1]


def test_jax_tags_a_stage_with_a_composite(tmp_path):
    tagged = jax.lax.composite(lambda x, stage_id: 3 * x, name="test.triple")
    text = jax.jit(lambda x: tagged(x, stage_id="triple4")).lower(random(4)).as_text()
    (got,), said = run_on(
        2, tmp_path, text, [random(4)], flags=["--pipeline", f"--board=1:{FAULTS}"]
    )
    assert_close(got, 3 * random(4))
    assert "rank 1 (fpga): 1 activations" in said


def test_the_verilog_board(tmp_path):
    text = (ROOT / "examples/board/model.mlir").read_text()
    calls = [2 * random((1, 16), seed=i) for i in range(40)]
    flags = ["--pipeline", f"--board=1:{LIB}/libDenseReluBoard.so"]
    got, said = run_on(3, tmp_path, text, calls, len(calls), flags=flags)
    weights = (5 * np.arange(16)[:, None] + 3 * np.arange(8)) % 16 - 8
    for result, x in zip(got, calls, strict=True):
        hidden = np.clip((np.tanh(x) * 127).astype("i4") @ weights >> 4, 0, 127)
        assert_close(result, jax.nn.softmax(hidden.astype("f4") / 32))
    assert count_activations(said) == [40] * 3


@pytest.mark.parametrize(
    ("old", "new", "phrases"),
    [
        ('"dense16x8-relu-int8-v1"', '"other"', ["'dense16x8-relu-int8-v1'", "'other'"]),
        ("rlx.stage_id", "label", ["'dense16x8-relu-int8-v1'", "`stage_id` is missing"]),
        ("binary shr", "binary div", ["'binary div'", "cannot run the ops of its stage"]),
        ("tensor<1x", "tensor<2x", ["takes 16 elems, got 32"]),
        ("xi8>", "xi16>", ["takes i8, but its stage has 'tensor<1x16xi16>'"]),
    ],
)
def test_a_stage_must_fit_its_board(old, new, phrases):
    text = (ROOT / "examples/board/model.mlir").read_text().replace(old, new)
    done = tool("rlx-run", "-", "--plan=3", f"--board={LIB}/libDenseReluBoard.so", input=text)
    assert done.returncode == 1
    assert all(phrase in done.stderr for phrase in phrases), done.stderr


@pytest.mark.parametrize(
    ("first", "second", "phrase"),
    [
        ([], ["--parameters=absent"], "rank 1 failed while reading its files: .*absent"),
        ([], ["--transport=direct"], "rank 1 is in another job"),
        ([], ["other.mlir"], "rank 1 .* it has another program than rank 0"),
        (["--cuts=1,2"], [], "rank 0 failed while partitioning: .*need 3 ranks"),
        (["--cuts=9"], [], "cannot cut at op 9"),
        ([f"--kernels={FAULTS}", "--input=5xf32"], [], "input 0: expected 4xf32, got 5xf32"),
        (["--input=4xf32"], [], "rank 0 failed while loading its stage: .*test.copy"),
        ([], [f"--board={FAULTS}"], "rank 1 .* cannot open the board 'triple4': it is unplugged"),
    ],
)
def test_a_setup_failure_on_one_rank_fails_all(first, second, phrase, tmp_path):
    (tmp_path / "m.mlir").write_text(WITH_BOARD)
    (tmp_path / "other.mlir").write_text(WITH_BOARD.replace("neg", "abs"))
    command = [BIN / "rlx-run", "--pipeline", "--output=@y.npy"]
    second = second if "other.mlir" in second else ["m.mlir", *second]
    arguments = [1, *command, "m.mlir", *first, ":", "-n", 1, *command, *second]
    done = mpirun(*arguments, cwd=tmp_path, env={"RLX_TEST_FAULT": "1 unplugged 0"})
    assert done.returncode == 1
    assert re.search(phrase, done.stderr, re.DOTALL), done.stderr
    assert not (tmp_path / "y.npy").exists()


def test_benchmark_ends_with_json(tmp_path):
    (tmp_path / "m.mlir").write_text(WITH_BOARD)
    flags = ["--pipeline", f"--kernels={FAULTS}", "--input=4xf32=1", "--benchmark"]
    done = rlx_run(2, "m.mlir", *flags, cwd=tmp_path)
    assert done.stdout.startswith("result[0]: 4xf32=-2 -2 -2 -2")
    report = json.loads(done.stdout.splitlines()[-1])
    assert report["ranks"] == 2
    assert 0 < report["min_ms"] <= report["median_ms"]


TIMEOUT = 3
SAYINGS = {
    "kill": "rank {0} with PID .* signal 9",
    "stop": "rank {0}(, which does not answer| has not answered| has blocked)",
    "error": "rank {0} failed: the board 'triple4' failed: it has overheated",
    "shape": "rank {0} failed: the board 'triple4' declares 4 output elems, but returned 3",
}


def inject_fault(seed, folder):
    """Rank 1 runs a stage, rank 2 is the board, and of four ranks the last runs the last stage."""
    rng = seeded.Random(seed)
    kind, ranks = rng.choice(list(SAYINGS)), rng.choice([3, 3, 4, 5])
    is_signal = kind in ("kill", "stop")
    rank = rng.randrange(ranks) if is_signal else 2
    when = rng.randrange(600_000 if is_signal else 20)
    folder = folder / str(seed)
    folder.mkdir()
    flags = ["--pipeline", "--cuts=1", f"--kernels={FAULTS}", f"--board=2:{FAULTS}"]
    flags += [f"--timeout={TIMEOUT}", f"--transport={rng.choice(TRANSPORTS)}"]
    flags += [flag for i in range(800) for flag in ("--input=4xf32=1", f"--output=@{i}.npy")]
    env = {"RLX_TEST_FAULT": f"{rank} {kind} {when}", "RLX_CACHE_MB": "9", "RLX_CACHE_DIR": ".."}
    done = rlx_run(ranks, "../m.mlir", *flags, cwd=folder, env=env)
    ended = time.time()
    case = f"seed {seed}, {env['RLX_TEST_FAULT']}: {done.stderr}"
    assert done.returncode != 0, case
    assert re.search(SAYINGS[kind].format(rank), done.stderr), case
    assert [path.name for path in folder.iterdir()] == ["fault"], case
    assert ended - (folder / "fault").stat().st_mtime < TIMEOUT + 5, case


@pytest.mark.long
@pytest.mark.parametrize("seeds", [range(50), range(50, 100)])
def test_seeded_faults_end_the_job_and_name_the_rank(seeds, tmp_path):
    (tmp_path / "m.mlir").write_text(WITH_BOARD)
    # The jobs mostly sleep.
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda seed: inject_fault(seed, tmp_path), seeds))
