"""`rlx.load`, and how arrays cross."""

import array
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

import rlx
from checkout import host_has
from harness import BF16, random, tool

DOUBLE = """
func.func @main(%x: tensor<?x?xf32> ATTRIBUTES) -> tensor<?x?xf32> {
  %y = rlx.binary add %x, %x : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}"""


@pytest.fixture
def load(tmp_path):
    def load_text(text, **options):
        (tmp_path / "m.mlir").write_text(text.replace("ATTRIBUTES", ""))
        return rlx.load(tmp_path / "m.mlir", **options)

    return load_text


def test_any_layout_gives_the_right_result(load):
    double, x = load(DOUBLE), random((6, 8))
    unaligned = np.frombuffer(b"." + x.tobytes(), "f4", offset=1).reshape(6, 8)
    views = [
        x,
        x.T,
        x[::-1, 1::3],
        np.broadcast_to(x[0], (4, 8)),
        x[:0],
        x.astype(">f4"),
        unaligned,
    ]
    for view in views:
        assert np.array_equal(double(view), 2 * view)
    tensor = torch.from_numpy(x)
    others = [tensor.T.contiguous().T, tensor.clone().requires_grad_(), torch._neg_view(-tensor)]
    others += [jnp.asarray(x), memoryview(array.array("f", x.flat)).cast("B").cast("f", (6, 8))]
    for other in others:
        assert np.array_equal(double(other), 2 * x)


def test_short_floats_cross(load):
    double, x = load(DOUBLE.replace("f32", "bf16")), random((3, 5), BF16)
    for given in (x, jnp.asarray(x), torch.from_numpy(x.astype("f4")).bfloat16()):
        np.testing.assert_array_equal(double(given), x + x, strict=True)
    result = double(x)
    assert torch.from_dlpack(result).data_ptr() == result.ctypes.data
    assert torch.from_dlpack(result[1:, ::2]).tolist() == (x + x)[1:, ::2].tolist()
    assert torch.from_dlpack(result.astype("f4")).dtype == torch.float32


@pytest.mark.parametrize("device", [1, 3], ids=["plain", "pinned"])
def test_a_read_only_array_comes_by_dlpack(load, device):
    x = random((3, 5))
    x.flags.writeable = False

    class Foreign:
        def __dlpack__(self, **options):
            return x.__dlpack__(**options)

        def __dlpack_device__(self):
            return device, 0

    np.testing.assert_array_equal(load(DOUBLE)(Foreign()), x + x)


def test_arrays_are_not_copied(load):
    """Only a donated input shows where its memory is."""
    update = load("""
      func.func @main(%x: tensor<4xf32> {rlx.donated}, %y: tensor<1xf32>) -> tensor<4xf32> {
        %z = rlx.update_slice %x, %y at [2] : tensor<4xf32>, tensor<1xf32>
        return %z : tensor<4xf32>
      }""")
    for x in (np.zeros(4, "f4"), torch.zeros(4), array.array("f", [0] * 4)):
        result = update(x, np.float32([7]))
        assert x.tolist() == [0, 0, 7, 0] and np.shares_memory(result, np.asarray(x))
        assert torch.from_dlpack(result).data_ptr() == result.ctypes.data
    frozen = jnp.zeros(4)
    assert update(frozen, np.float32([7]))[2] == 7 and not frozen.any()


@pytest.mark.parametrize(
    ("inputs", "phrase"),
    [
        ([], "expected 1 input"),
        ([np.ones((2, 2))], "f64"),
        ([np.ones(2, "f4")], r"\?x\?xf32"),
        (["text"], "not supported"),
        ([{}], "expected an array, got a dict"),
    ],
)
def test_wrong_inputs(load, inputs, phrase):
    with pytest.raises(rlx.Error, match=phrase):
        load(DOUBLE).run(inputs)


def test_wrong_files(load, tmp_path):
    with pytest.raises(rlx.Error, match=r"m\.mlir:3:\d+: error"):
        load(DOUBLE.replace("add", "blend"))
    with pytest.raises(FileNotFoundError):
        rlx.load(tmp_path / "none.rlx")
    tool("rlx-compile", "-", "-o", tmp_path / "m.rlx", input=DOUBLE.replace("ATTRIBUTES", ""))
    with pytest.raises(rlx.Error, match="compiled already"):
        rlx.load(tmp_path / "m.rlx", target="minimal")
    (tmp_path / "m.rlx").write_bytes((tmp_path / "m.rlx").read_bytes()[:-9])
    with pytest.raises(rlx.Error, match=r"m\.rlx: .*truncated"):
        rlx.load(tmp_path / "m.rlx")


def test_an_artifact_needs_no_compiler_and_no_framework(tmp_path):
    tool("rlx-compile", "-", "-o", tmp_path / "m.rlx", input=DOUBLE.replace("ATTRIBUTES", ""))
    script = """if True:
        import sys, numpy, rlx
        print(rlx.load(sys.argv[1])(numpy.float32([[4]])).item())
        assert not {"jax", "torch"} & set(sys.modules)
        assert "libLLVM" not in open("/proc/self/maps").read()
    """
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "m.rlx"]) == b"8.0\n"


def test_threads_share_a_program(load):
    double, arrays = load(DOUBLE), [random((100 + i, 300)) for i in range(40)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(arrays, pool.map(double, arrays), strict=True):
            assert np.array_equal(y, 2 * x)


def test_the_gil_is_released(load):
    """Python sees a count on its way up, which the program keeps in the caller's memory."""
    count = load("""
      func.func @main(%x: tensor<99999xi32> {rlx.donated}) -> tensor<99999xi32> {
        %yes = rlx.constant dense<true> : tensor<i1>
        %one = rlx.constant dense<1> : tensor<50000xi32>
        %y = rlx.while %x max_iterations = 50000 : tensor<99999xi32> -> tensor<99999xi32> cond {
        ^bb0(%c: tensor<99999xi32>):
          rlx.yield %yes : tensor<i1>
        } body {
        ^bb0(%c: tensor<99999xi32>):
          %a = rlx.narrow %c axis = 0 window = [0, 50000] : tensor<99999xi32> -> tensor<50000xi32>
          %b = rlx.binary add %a, %one : tensor<50000xi32>, tensor<50000xi32> -> tensor<50000xi32>
          %d = rlx.update_slice %c, %b at [0] : tensor<99999xi32>, tensor<50000xi32>
          rlx.yield %d : tensor<99999xi32>
        }
        return %y : tensor<99999xi32>
      }""", threads=1)  # fmt: skip
    x, seen = np.zeros(99999, "i4"), set()
    thread = threading.Thread(target=count, args=[x])
    thread.start()
    while thread.is_alive():
        seen.add(int(x[0]))
    assert x[0] == 50000 and seen - {0, 50000}


@pytest.mark.parametrize("target", ["cpu", "rocm:gfx942"])
def test_many_programs_hold_no_descriptors_and_few_mappings(target):
    def count():
        maps = Path("/proc/self/maps").read_text()
        return len(list(Path("/proc/self/fd").iterdir())), maps.count("\n")

    graphs, counts, x = [], [], np.float32([1, 2])
    for n in range(12):
        graphs.append(
            rlx.compile(lambda xs, n=n: xs[0] + n, target=target, emulate=target != "cpu")
        )
        graphs[-1].apply([x])
        counts.append(count())
    assert [graph.apply([x])[0] for graph in graphs] == list(range(1, 13))
    assert counts[-1][0] <= counts[1][0] and counts[-1][1] - counts[1][1] < 500


ADD = """func.func @main(%x: tensor<64xf32>, %w: tensor<64xf32>) -> tensor<64xf32> {
  %y = rlx.binary add %x, %w : tensor<64xf32>, tensor<64xf32> -> tensor<64xf32>
  return %y : tensor<64xf32>
}"""


@pytest.mark.parametrize(
    "processors",
    [
        "x86-64,x86-64-v3,x86-64-v4,aarch64",
        "aarch64,x86-64-v4,x86-64-v3,x86-64",
        "neoverse-n1, host",
    ],
)
def test_one_file_has_the_weights_and_code_for_several_processors(processors, tmp_path):
    x, w = np.arange(64, dtype="f4"), np.full(64, 0.5, "f4")
    save_file({"arg1": w}, tmp_path / "w")
    flags = f"--target=cpu:{processors}", "--parameters=w", "--embed-weights", "-o", "m.rlx"
    done = tool("rlx-compile", "-", *flags, input=ADD, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (tmp_path / "w").unlink()
    np.testing.assert_array_equal(rlx.load(tmp_path / "m.rlx")(x), x + w)
    np.testing.assert_array_equal(rlx.load(tmp_path / "m.rlx", parameters={"arg1": x})(x), x + x)
    if "host" not in processors and host_has("avx2"):
        done = tool("rlx-run", tmp_path / "m.rlx", "--input=64xf32=1", "--profile")
        assert f"lanes=[{16 if host_has('avx512vl') else 8}]" in done.stdout


def test_an_export_with_its_weights_replaces_an_earlier_pair(tmp_path):
    x, w = np.arange(64, dtype="f4"), np.full(64, 0.5, "f4")
    for embeds in False, True:
        options = {"weight_argnums": 1, "embed_weights": embeds}
        rlx.jax.export(lambda x, w: x * w, (x, w + embeds), tmp_path / "m.rlx", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["m.rlx"]
    np.testing.assert_array_equal(rlx.load(tmp_path / "m.rlx")(x), x * 1.5)
