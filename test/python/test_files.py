"""Files as people save them give the clean result, and one of another format is named."""

import gzip
import io
import json
import pickle
import re
import zipfile

import jax
import numpy as np
import pytest
from jax import export
from safetensors.numpy import save, save_file

import rlx
from harness import tool

T = "tensor<2x3xf32>"
MODEL = f"""// Größe: 2×3
func.func @main(%x: {T}, %w: {T} {{rlx.name = "poids é"}}, %b: {T} loc("偏置")) -> {T} {{
  %p = rlx.binary mul %x, %w : {T}, {T} -> {T}
  %y = rlx.binary add %p, %b : {T}, {T} -> {T}
  return %y : {T}
}}
"""  # noqa: RUF001
X = np.arange(6, dtype="f4").reshape(2, 3)
WEIGHTS = {"poids é": X + 1, "偏置": -X}
EXPECTED = X * (X + 1) - X
TARGET = "# Für später\nname: puce é\nextends: the base é.yaml\nops:\n  - binary\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.mlir").write_text(MODEL)
    np.save("x.npy", X)
    save_file(WEIGHTS, "w.safetensors", metadata={"format": "pt", "note": "{é}"})
    return tmp_path


def run(program="m.mlir", x="x.npy", weights="w.safetensors", *flags, **options):
    flags = [f"--input=@{x}", f"--parameters={weights}", "--output=@the result é.npy", *flags]
    return tool("rlx-run", program, *flags, **options)


def check(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(np.load("the result é.npy"), EXPECTED)


def from_windows(text):
    return text.replace("\n", "\r\n").encode("utf-8-sig")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("x", [X, np.asfortranarray(X.astype(">f4"))], ids=["C", "Fortran"])
def test_npy_files(folder, version, x):
    with (folder / "my x.npy").open("wb") as file:
        np.lib.format.write_array(file, x, version)
    check("m.mlir", "my x.npy")


def test_text_from_windows_in_a_folder_with_spaces(folder):
    place = folder / "My Models, é (2)"
    place.mkdir()
    for name, text in {
        "m": MODEL,
        "t.yaml": TARGET,
        "the base é.yaml": "name: b\nops: [cast]",
    }.items():
        (place / name).write_bytes(from_windows(text))
    check(place / "m", "x.npy", "w.safetensors", f"--target={place}/t.yaml")


@pytest.mark.parametrize("position", range(3))
def test_each_file_may_be_the_standard_input(folder, position):
    paths = ["m.mlir", "x.npy", "w.safetensors"]
    contents = (folder / paths[position]).read_bytes().decode("latin-1")
    paths[position] = "-"
    check(*paths, input=contents, encoding="latin-1")


def write_shards(folder, weight_map):
    (folder / "the model").mkdir()
    for i, (name, array) in enumerate(WEIGHTS.items()):
        save_file({name: array}, folder / f"the model/part {i}.safetensors")
    index = folder / "the model/model.safetensors.index.json"
    text = json.dumps({"metadata": {"total_size": 48}, "weight_map": weight_map}, indent=2)
    index.write_bytes(from_windows(text))
    return index


def test_shards_with_an_index(folder):
    index = write_shards(folder, {name: f"part {i}.safetensors" for i, name in enumerate(WEIGHTS)})
    check("m.mlir", "x.npy", index)
    np.testing.assert_array_equal(rlx.load("m.mlir", parameters=index)(X), EXPECTED)


@pytest.mark.parametrize(
    ("weight_map", "phrase"),
    [
        ({"偏置": "part 0.safetensors"}, "has '偏置' in '.*part 0.safetensors', which lacks it"),
        ({"偏置": "part 7.safetensors"}, "cannot read '.*part 7.safetensors'"),
        ({"偏置": "model.safetensors.index.json"}, "not a safetensors file"),
        ({"偏置": 1}, "expected the name of a file for '偏置'"),
        (None, "has no `weight_map`"),
    ],
)
def test_a_wrong_index(folder, weight_map, phrase):
    done = run("m.mlir", "x.npy", write_shards(folder, weight_map))
    assert done.returncode == 1 and re.search(phrase, done.stderr), done.stderr


@pytest.mark.parametrize("size", [0x280, 0x7B, 0x8B1F, 0xFEFF, 0x7B20, 0x120708])
def test_a_safetensors_file_whose_length_looks_like_a_signature(folder, size):
    contents = save(WEIGHTS if size > 0x7B else {"poids é": X + 1})
    end = 8 + int.from_bytes(contents[:8], "little")
    header = size.to_bytes(8, "little") + contents[8:end].ljust(size)
    (folder / "w").write_bytes(header + contents[end:])
    save_file({} if size > 0x7B else {"偏置": -X}, "rest")
    check("m.mlir", "x.npy", "w", "--parameters=rest")


def test_a_name_given_twice_is_ambiguous(folder):
    contents = save({"a": X, "b": X}).replace(b'"b"', b'"a"')
    (folder / "w").write_bytes(contents)
    assert "the key 'a' is given twice" in run("m.mlir", "x.npy", "w").stderr


def write(saver):
    saver(file := io.BytesIO())
    return file.getvalue()


def save_as_torch_does(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}))


def export_from_jax():
    return export.export(jax.jit(lambda x: -x))(X)


FOREIGN = {
    "pickle": (lambda: pickle.dumps(X), "a Python pickle", "numpy.save"),
    "torch.save": (lambda: write(save_as_torch_does), "torch.save", "safetensors.torch.save_file"),
    "npz": (lambda: write(lambda file: np.savez(file, x=X)), ".npz", "numpy.save"),
    # ModelProto's ir_version, and then its producer_name.
    "onnx": (lambda: b"\x08\x0a\x12\x07pytorch", "an ONNX model", "rlx.torch.export"),
    "vhlo": (lambda: export_from_jax().mlir_module_serialized, "VHLO", "rlx.load"),
    "export": (lambda: export_from_jax().serialize(), "a serialized jax.export", "rlx.load"),
    "hlo": (lambda: jax.jit(abs).lower(X).as_text("hlo").encode(), "XLA's HLO", "as_text()"),
    "gzip": (lambda: gzip.compress(MODEL.encode()), "compressed", "decompress"),
    "utf-16": (lambda: MODEL.encode("utf-16"), "UTF-16", "save it as UTF-8"),
    "lfs": (lambda: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS", "git lfs pull"),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_another_format_is_named_wherever_it_is_given(folder, kind):
    make, what, remedy = FOREIGN[kind]
    (folder / "other").write_bytes(make())
    for done in (
        run("other"),
        run("m.mlir", "other"),
        run("m.mlir", "x.npy", "other"),
        run("m.mlir", "x.npy", "w.safetensors", "--target=other"),
        tool("rlx-opt", "other"),
    ):
        assert done.returncode == 1
        assert all(phrase in done.stderr for phrase in ("other", what, remedy)), done.stderr


def test_our_own_files_in_the_wrong_place(folder):
    np.save("objects.npy", np.array([{}]))
    assert "this is a safetensors file, which is for --parameters" in run("w.safetensors").stderr
    assert "it is a .npy file, which is for --input" in run("m.mlir", "x.npy", "x.npy").stderr
    assert "a pickle of Python objects" in run("m.mlir", "objects.npy").stderr
    assert "it is a folder" in run("m.mlir", "x.npy", folder).stderr


def test_a_replaced_file_keeps_its_permissions(folder):
    (result := folder / "the result é.npy").touch(0o600)
    check()
    assert result.stat().st_mode & 0o777 == 0o600
