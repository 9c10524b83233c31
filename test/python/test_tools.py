"""rlx-compile and rlx-run, from the command line."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from safetensors.numpy import save_file

from checkout import IS_X86, host_has
from harness import BF16, BIN, assert_close, random, run, tensor_type, tool

AFFINE = """
func.func @affine(%x: tensor<2x2xf32> loc("x"), %w: tensor<2x2xf32>)
    -> (tensor<2x2xf32>, tensor<2x2xf32>) {
  %y = rlx.matmul %x, %w : tensor<2x2xf32>, tensor<2x2xf32> -> tensor<2x2xf32>
  return %y, %x : tensor<2x2xf32>, tensor<2x2xf32>
}"""
X, W = "--input=2x2xf32=1 2 3 4", "--input=2x2xf32=[[0, 1], [0.5, 0]]"
PRINTED = "result[0]: 2x2xf32=[1 1][2 3]\nresult[1]: 2x2xf32=[1 2][3 4]\n"
W_VALUE = np.float32([[0, 1], [0.5, 0]])


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.mlir").write_text(AFFINE)
    assert tool("rlx-compile", "m.mlir", "-o", "m.rlx").returncode == 0


def assert_refused(done, *phrases, status=1):
    assert done.returncode == status, done.stderr
    for phrase in phrases:
        assert phrase in done.stderr


@pytest.mark.parametrize("program", ["m.mlir", "m.rlx"])
def test_prints_results(program):
    assert tool("rlx-run", program, X, W, "--threads=1").stdout == PRINTED


def test_an_empty_output_is_dropped():
    done = tool("rlx-run", "m.rlx", X, W, "--output=", "--output=-")
    assert done.stdout == PRINTED.splitlines(keepends=True)[1]


def test_reads_bytecode_and_text_from_windows(tmp_path):
    assert tool("rlx-opt", "m.mlir", "--emit-bytecode", "-o", "m.mlirbc").returncode == 0
    (tmp_path / "a b.mlir").write_bytes(b"\xef\xbb\xbf" + AFFINE.replace("\n", "\r\n").encode())
    for program in ("m.mlirbc", "a b.mlir"):
        assert tool("rlx-run", program, X, W).stdout == PRINTED


@pytest.mark.parametrize(
    ("inputs", "phrases"),
    [
        ([X], ["expected 2 inputs, got 1", "'x' (2x2xf32)"]),
        ([X, W, W], ["expected 2 inputs, got 3"]),
        ([X, "--input=2x3xf32=1"], ["input 1 ('arg1'): expected 2x2xf32, got 2x3xf32"]),
        (["--input=2x2xi32=1", W], ["input 0 ('x'): expected 2x2xf32, got 2x2xi32"]),
        ([X, "--input=2x2xf32=1 2 3"], ["2x2xf32 has 4 elements, but 3 are given"]),
        ([X, "--input=2x2xf32=1 2 3 four"], ["'four' is not a value of type f32"]),
        ([X, "--input=@absent.npy"], ["cannot read 'absent.npy'"]),
        ([X, "--input=@m.mlir"], ["m.mlir: not a .npy file"]),
        ([X, W, "--output=-"], ["one --output for each of 2 results, got 1"]),
        ([X, W, "--function=other"], ["holds the function 'affine', not 'other'"]),
    ],
)
def test_refuses_wrong_inputs(inputs, phrases):
    assert_refused(tool("rlx-run", "m.rlx", *inputs), *phrases)


@pytest.mark.parametrize(
    "flags", [[], ["m.rlx", "--bogus"], ["m.rlx", "--threads=0"], ["m.rlx", "--output=y.npy"]]
)
def test_a_wrong_call_exits_with_2(flags):
    assert_refused(tool("rlx-run", *flags), status=2)


def test_expected_outputs():
    expect = ["--expected_output=2x2xf32=1 1 2 3.00001", "--expected_output=2x2xf32=1 2 3 4"]
    assert tool("rlx-run", "m.rlx", X, W, *expect).returncode == 0
    expect[1] = "--expected_output=2x2xf32=1 2 3 nan"
    assert_refused(
        tool("rlx-run", "m.rlx", X, W, *expect), "result 1", "element 3 is 4, expected nan"
    )


def test_no_output_is_written_unless_all_are(tmp_path):
    (tmp_path / "y.npy").write_text("precious")
    before = sorted(tmp_path.iterdir())
    for second in ("absent/z.npy", "/dev/full"):
        done = tool("rlx-run", "m.rlx", X, W, "--output=@y.npy", f"--output=@{second}")
        assert_refused(done, f"cannot write '{second}'")
    assert (tmp_path / "y.npy").read_text() == "precious"
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "u8", "f2", BF16, ">f8"], ids=str)
def test_npy_files_pass_through(dtype):
    x = np.asfortranarray(random((2, 3, 4), dtype))
    native = x.astype(x.dtype.newbyteorder("=")) if x.dtype.byteorder == ">" else x
    t = tensor_type(native)
    assert_close(run(f"func.func @main(%x: {t}) -> {t} {{ return %x : {t} }}", [x])[0], native, 0)


def test_parameters_bind_by_name_or_position():
    save_file({"arg1": W_VALUE, "unrelated": np.zeros(3, "i1")}, "w.safetensors")
    save_file({"x": np.float32([[1, 2], [3, 4]])}, "x.safetensors")
    for program in ("m.mlir", "m.rlx"):
        assert tool("rlx-run", program, X, "--parameters=w.safetensors").stdout == PRINTED
        assert tool("rlx-run", program, W, "--parameters=x.safetensors").stdout == PRINTED
        both = ["--parameters=x.safetensors", "--parameters=w.safetensors"]
        assert tool("rlx-run", program, *both).stdout == PRINTED


def test_a_name_wins_over_a_position():
    named = AFFINE.replace(
        'loc("x"), %w: tensor<2x2xf32>', 'loc("arg1"), %w: tensor<2x2xf32> loc("w")'
    )
    save_file({"arg1": np.float32([[1, 2], [3, 4]])}, "x.safetensors")
    assert tool("rlx-run", "-", W, "--parameters=x.safetensors", input=named).stdout == PRINTED


def test_a_dash_is_the_standard_output(tmp_path):
    compiled = subprocess.check_output([BIN / "rlx-compile", "m.mlir", "-o", "-"])
    assert subprocess.check_output([BIN / "rlx-run", "-", X, W], input=compiled).decode() == PRINTED
    assert not (tmp_path / "-").exists()
    with (tmp_path / "m.mlir").open("a") as source:
        command = [BIN / "rlx-compile", "m.mlir", "-o", "-"]
        done = subprocess.run(command, stdout=source, stderr=subprocess.PIPE, text=True)
    assert_refused(done, "are one file")


def test_an_artifact_holds_no_weights():
    save_file({"arg1": -W_VALUE}, "w.safetensors")
    assert (
        tool("rlx-compile", "m.mlir", "--parameters=w.safetensors", "-o", "w.rlx").returncode == 0
    )
    save_file({"arg1": W_VALUE}, "w.safetensors")
    assert tool("rlx-run", "w.rlx", X, "--parameters=w.safetensors").stdout == PRINTED
    assert_refused(tool("rlx-run", "w.rlx", X, W), "no parameter binds the weight 'arg1' (2x2xf32)")
    save_file({"arg1": W_VALUE.astype("f2")}, "w.safetensors")
    done = tool("rlx-run", "w.rlx", X, "--parameters=w.safetensors")
    assert_refused(done, "parameter 'arg1': expected 2x2xf32, got 2x2xf16")


def test_param_ops():
    text = """func.func @main(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
      %a = rlx.param "scale, of all" : tensor<3xf32>
      %b = rlx.unary exp %a : tensor<3xf32>
      %y = rlx.binary mul %x, %b : tensor<3xf32>, tensor<3xf32> -> tensor<3xf32>
      return %y, %a : tensor<3xf32>, tensor<3xf32> }"""
    x, scale = random(3), random(3, seed=1)
    y, same = run(text, [x], 2, weights={"scale, of all": scale})
    assert_close(y, x * np.exp(scale))
    assert_close(same, scale, 0)
    assert_refused(tool("rlx-run", "-", "--input=3xf32", input=text), "weight 'scale, of all'")


def test_choosing_a_function():
    text = "".join(
        f"func.func @{name}() -> tensor<i8> {{ %c = rlx.constant dense<{value}> : tensor<i8>\n"
        "return %c : tensor<i8> }\n"
        for name, value in [("one", 1), ("two", -2)]
    )
    assert tool("rlx-run", "-", "--function=two", input=text).stdout == "result[0]: i8=-2\n"
    assert_refused(tool("rlx-run", "-", input=text), "no function 'main'", "one, two")


@pytest.mark.parametrize(
    ("damage", "phrase"),
    [
        (lambda data: data[:3], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: b"", "truncated"),
        (lambda data: data + b"x", "damaged"),
        (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "checksum"),
        (lambda data: data[:8] + b"\x07" + data[9:], "format version 7"),
        (lambda data: b"\x7fELF" + data[4:], "not an RLX artifact"),
    ],
)
def test_refuses_a_damaged_artifact(tmp_path, damage, phrase):
    (tmp_path / "bad.rlx").write_bytes(damage((tmp_path / "m.rlx").read_bytes()))
    assert_refused(tool("rlx-run", "bad.rlx", X, W), "bad.rlx", phrase)


@pytest.mark.skipif(host_has("xop") or not IS_X86, reason="it needs an x86-64 without XOP")
def test_refuses_an_artifact_for_another_processor():
    assert tool("rlx-compile", "m.mlir", "--target=cpu:bdver2", "-o", "x.rlx").returncode == 0
    assert_refused(tool("rlx-run", "x.rlx", X, W), "cpu:bdver2", "this host lacks", "xop")


@pytest.mark.parametrize(
    ("contents", "flags", "phrase"),
    [
        (b"func.func @main( {", [], "bad.mlir:1:17: error:"),
        (b"\x00\x01\x02", [], "neither an RLX artifact, nor MLIR"),
        (b"", [], "no function 'main'"),
        (b"ML\xefR\x0dStableHLO_v1.10.0\x00", [], "VHLO"),
        (b"func.func @main() { call @main() : () -> () \n return }", [], "recursive"),
        (b"func.func @main(%x: tensor<*xf32>) { return }", [], "argument 0 has the unsupported"),
        (AFFINE.encode(), ["--target=cpu:6502"], "unknown processor '6502'"),
        (AFFINE.encode(), ["--target=npu"], "target 'npu' is not a shipped one"),
    ],
)
def test_refuses_what_it_cannot_compile(tmp_path, contents, flags, phrase):
    (tmp_path / "bad.mlir").write_bytes(contents)
    assert_refused(tool("rlx-compile", "bad.mlir", *flags, "-o", "bad.rlx"), phrase)
    assert not (tmp_path / "bad.rlx").exists()


def test_benchmark_and_profile(tmp_path):
    done = tool("rlx-run", "m.mlir", X, W, "--benchmark", "--profile=trace.json")
    *_, header, row, schedule, last = done.stdout.splitlines()
    assert schedule.startswith("schedule of matmul_2x2x2: ")
    assert header.split() == ["kernel", "launches", "ms", "share", "GFLOP/s", "GB/s", "location"]
    assert (row.split()[0], row.split()[-1]) == ("matmul_2x2x2", "m.mlir:4:8")
    figures = json.loads(last)
    assert 0 < figures["min_ms"] <= figures["median_ms"]
    assert figures["compile_ms"] > 0
    event = json.loads((tmp_path / "trace.json").read_text())["traceEvents"][0]
    assert event["args"] == {"location": "m.mlir:4:8", "flops": 2 * 2**3, "bytes": 3 * 16}
    assert "matmul_2x2x2" in tool("rlx-run", "--profile", "m.rlx", X, W).stdout


def test_the_runtime_needs_no_compiler(tmp_path):
    libraries = subprocess.check_output(["ldd", BIN / "rlx-run"], text=True).lower()
    assert "libc.so" in libraries
    assert not any(name in libraries for name in ("llvm", "mlir", "librlx"))

    # Away from the build, it cannot find the compiler library.
    (tmp_path / "bin").mkdir()
    alone = shutil.copy(BIN / "rlx-run", tmp_path / "bin")
    options = {"capture_output": True, "text": True, "env": {"PATH": os.defpath}}
    assert subprocess.run([alone, "m.rlx", X, W], **options).stdout == PRINTED
    assert_refused(subprocess.run([alone, "m.mlir", X, W], **options), "libRLXCompiler.so")
