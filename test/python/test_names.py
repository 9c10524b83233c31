"""A name that a user chooses stays text, in whatever it is written into."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

import rlx
from checkout import require_tools
from harness import GPUS, tool

NAMES = [
    'a "b" \\l\\',
    "--defsym=x=1 @file $(touch made); `touch made`",
    "{0} {} %s %n &lt;é\n\t",
    # Of the generated code's own symbols, and of those that it calls.
    "rlx_main",
    "rlx_init",
    "sinf",
    "text.0",
    "llvm.trap",
]
T = "tensor<?xf32>"


def quote(name):
    return '"' + "".join(f"\\{byte:02X}" for byte in name.encode()) + '"'


def name_everything(name):
    text = quote(name)
    return f"""func.func @{text}(%x: {T}, %w: {T} {{rlx.name = {text}}}) -> {T} {{
      %s = rlx.unary sin %x : {T} loc({text})
      %y = rlx.binary add %s, %w : {T}, {T} -> {T} loc({text}:1:2)
      return %y : {T} }}"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))


@pytest.mark.parametrize("name", NAMES)
def test_in_symbols_linker_commands_artifacts_and_traces(tmp_path, name):
    (tmp_path / name).write_text(name_everything(name))
    save_file({name: np.float32([5, 7])}, "w")
    flags = [f"--function={name}", "--parameters=w"]
    assert tool("rlx-compile", f"./{name}", *flags, "-o", f"./{name}.rlx").returncode == 0
    done = tool("rlx-run", f"./{name}.rlx", *flags, "--input=2xf32=0", "--profile=trace")
    assert done.stdout.startswith("result[0]: 2xf32=5 7\n"), done.stderr
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    assert all(name in event["args"]["location"] for event in events) and events
    assert {path.name for path in tmp_path.iterdir()} == {name, f"{name}.rlx", "w", "trace"}

    done = tool("rlx-run", f"./{name}.rlx", *flags, "--input=3xf32=0")
    assert f"{name}:1:2: rlx.binary: extents 3 and 2 do not broadcast" in done.stderr


@pytest.mark.parametrize("target", GPUS)
@pytest.mark.parametrize("name", NAMES[:4])
def test_in_the_kernels_of_a_gpu(tmp_path, name, target):
    require_tools(target)
    (tmp_path / name).write_text(name_everything(name))
    program = rlx.load(name, target=target, emulate=True)
    assert program.input_names == ["arg0", name]
    assert program(np.float32([0, 0]), np.float32([5, 7])).tolist() == [5, 7]


def test_in_a_temporary_folder(tmp_path, monkeypatch):
    for name in NAMES[:2]:
        (tmp_path / name).mkdir()
        monkeypatch.setenv("TMPDIR", name)
        done = tool("rlx-run", "-", *["--input=1xf32=0"] * 2, input=name_everything("main"))
        assert done.stdout == "result[0]: 1xf32=0\n", done.stderr


def test_in_a_graphviz_file(tmp_path):
    text = f"""func.func @main(%x: {T}) -> {T} {{
      %y = rlx.custom {quote(NAMES[0] + "&é")}(%x) lowering = @lowering : ({T}) -> {T}
      return %y : {T} }}
    func.func private @lowering(%x: {T}) -> {T} {{
      %y = rlx.unary neg %x : {T}
      return %y : {T} }}"""
    done = tool("rlx-opt", "--rlx-legalize=target=cpu explain-graph=g.dot", input=text)
    assert done.returncode == 0, done.stderr
    assert r'"custom a \"b\" \\l\\&amp;é" -> "unary neg"' in (tmp_path / "g.dot").read_text()
