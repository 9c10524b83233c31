"""What the fuzzers of test/Fuzz start from. `fuzz_seeds.py NAME FOLDER` writes those of one."""

import contextlib
import io
import json
import re
import struct
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from safetensors.numpy import save

from checkout import ROOT

STORED = ROOT / "test/Compatibility/0.1"
X = np.arange(6, dtype="f4").reshape(2, 3)


def read_lit(*patterns):
    for path in sorted(path for pattern in patterns for path in ROOT.glob(f"test/{pattern}")):
        text = path.read_text()
        parts = text.split("// -----") if "// -----" in text else re.split("// CHECK-LABEL.*", text)
        yield from (re.sub(r"^ *//.*\n", "", part, flags=re.M) for part in parts)


def npy():
    for array in (X, X.T, X.astype(">c8"), X > 2, X[:0], X[0, 0].astype("f2"), X.view("V2")):
        for version in (1, 2, 3):
            np.lib.format.write_array(file := io.BytesIO(), array, (version, 0))
            yield file.getvalue()


def safetensors():
    for tensors in ({"x": X, "é": X > 2}, {"a": X[:0], "b": X.astype("u1")}):
        yield (contents := save(tensors, {"format": "pt"}))
        yield contents[8 : 8 + int.from_bytes(contents[:8], "little")]


def literal():
    yield from (
        "2x2xf32=[[1, 2e-3], [-inf, nan]]",
        "2xcomplex<f64>=(1,-2) (0,3)",
        "0x3xi1",
        "i8=-128",
    )
    for name in (
        "i1",
        "ui64",
        "i4",
        "bf16",
        "f16",
        "f8E4M3FN",
        "f8E8M0FNU",
        "f8E5M2FNUZ",
        "f4E2M1FN",
    ):
        yield f"3x{name}=1 0 +1"


def artifact():
    yield (contents := (STORED / "model.rlx").read_bytes())
    metadata = json.loads(contents[40 : 40 + int.from_bytes(contents[32:40], "little")])
    metadata["sectionSizes"] = [64, 0, 3, 100]
    yield json.dumps(metadata)
    call = {"name": "k", "attributes": "{}", "types": ["?xf32", "i1"], "numOperands": 1}
    yield json.dumps(metadata | {"kernelCalls": [call], "resultHomes": [-1]})


def job():
    yield (text := (STORED / "job.json").read_text())
    data = {"input": "x", "uri": "file://x", "shard_start": [0, 2], "shard_len": 2}
    weights = [{"name": "w", "uri": "safetensors://w#w"}]
    more = {"data": [data], "parameters": weights, "frozen": weights, "grad_start": 1, "batch": 2}
    yield json.dumps(json.loads(text) | more | {"push_data": True, "shuffle_seed": 1})


def encode(*values):
    """As the ranks do. Bytes stand for themselves, and a tuple for its fields."""
    parts = []
    for value in values:
        if isinstance(value, int):
            value = struct.pack("<q", value)
        elif isinstance(value, str):
            value = encode(len(value), value.encode())
        elif isinstance(value, list):
            value = encode(len(value), *value)
        parts.append(encode(*value) if isinstance(value, tuple) else value)
    return b"".join(parts)


def messages():
    yield b"\0" + encode(0, ["x", "y"], [("f32", [2, 3]), ("i1", [])], [(1, 64), 0])
    yield b"\0" + encode(1, (2, 1, "it has failed"), [], [], [])
    stage = ((["x"], ["y"], ["y"]), [("w", "file://w")], "auto", 1, "dense")
    yield b"\1" + encode((1, 0, ["cpu", "cuda"], "linux"), stage)
    yield b"\1" + encode((1, 1, ("dense", 4, 4, "i8", ""), ["fpga"], "linux"), stage)
    records = [("", r, bytes(16), [(0, 64, 7)], (0, 1), (0, 1), 1, [1 - r], 0) for r in (0, 1)]
    yield b"\2" + encode(records)
    yield b"\3" + encode([("", [(1, 0)], []), ("", [], [(1, 0)])])
    yield b"\4" + encode(3, "an envelope")


def commands():
    def pack(opcode, *words, dtype=0, channel=0, slot=0):
        return struct.pack("<BBHHH3Q", opcode, dtype, channel, slot, 0, *(words or (0, 0, 0)))

    yield pack(1, 0, 8, 16) + pack(2, 60, 0, 4, channel=1) + pack(4, slot=1) + pack(5)
    yield pack(0, 0, 1, 2) + pack(3, 8, 16, 0, dtype=3)


def target():
    yield from (path.read_text() for path in sorted(ROOT.glob("targets/*.yaml")))
    yield (STORED / "target.yaml").read_text()
    yield """name: "a"\nextends: cpu\nwithout: [fft]\nforce_common: [softmax]\nforce_native: [sort]
dispatch: force_common\nkernels: [my.op]\nf64: false\nunroll_budget: 9\nmemory_budget: 9
ops:\n  - reduce: {kinds: [sum], types: [f32], max_rank: 2, axis: last}\n"""


def stablehlo():
    return read_lit("Dialect/StableHLO/*.mlir", "Conversion/StableHLOToRLX/*.mlir")


def torch():
    return (text for text in read_lit("Conversion/TorchToRLX/*.mlir") if "!torch." in text)


def print_from_jax():
    import jax
    import jax.numpy as jnp

    from programs import Generator

    square = jax.ShapeDtypeStruct((3, 3), "f4")
    functions = [jnp.linalg.inv, jnp.linalg.eigh, jnp.linalg.qr, jnp.linalg.svd, jnp.argsort]
    functions += [jnp.linalg.cholesky, jnp.fft.rfft, lambda x: jax.lax.top_k(x, 2)]
    functions += [lambda x: jax.lax.scan(lambda c, row: (c + row, c), x[0], x)]
    yield from (jax.jit(function).lower(square).as_text() for function in functions)
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 4", constraints=["n >= 2"]), "f4")
    for seed in range(40):
        function = jax.jit(lambda x, seed=seed: Generator(seed, [x]).generate(2))
        yield function.lower(square).as_text()
        if seed < 20:
            yield jax.export.export(function)(rows).mlir_module()


def read_conformance():
    """A few programs for each op, with their long literals made short."""
    by_op = {}
    for path in sorted(ROOT.parent.glob("shared/conformance/cases/*.mlir")):
        by_op.setdefault(re.split(r"_[a-z]+\d|_bool", path.name)[0], []).append(path)
    literal = r'dense<(?:"0x\w{64,}"|\[[^>]{64,})> : (tensor<[\dx]*(\w+))'
    ones = {"f": "1.0", "b": "1.0", "c": "(1.0,1.0)"}
    for paths in by_op.values():
        for path in paths[:: len(paths) // 4 + 1]:
            text = re.sub(r"//.*\n| {(jax|mhlo)\.[^}]*}(?! {)", "", path.read_text())
            yield re.sub(literal, lambda m: f"dense<{ones.get(m[2][0], '1')}> : {m[1]}", text)


def print_from_torch():
    import torch

    from opinfo import check_op
    from test_torch_ops import DIFFERENTIATED, FORWARD

    texts = []

    def keep(source, *arguments, **options):
        texts.append(source)
        raise StopIteration

    with mock.patch("rlx._compiler.compile", keep):
        for seed, name in enumerate(DIFFERENTIATED * 2 + FORWARD * 2):
            name = re.sub(r"^\.", "nn.functional.", name)
            with contextlib.suppress(Exception):
                check_op(name, torch.float32, 1, seed=seed, dynamic=seed % 7 == 0)
    return texts


FUZZERS = (artifact, commands, job, literal, messages, npy, safetensors, stablehlo, target, torch)
# These take some seconds to make, and so only long runs have them.
SLOW = {"stablehlo": (print_from_jax, read_conformance), "torch": (print_from_torch,)}


def write(makers, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for make in makers:
        for i, seed in enumerate(make()):
            contents = seed.encode() if isinstance(seed, str) else seed
            if len(contents) <= 16384:
                (folder / f"{make.__name__}-{i}").write_bytes(contents)


if __name__ == "__main__":
    name, folder = sys.argv[1:]
    write([f for f in FUZZERS if f.__name__ == name] + list(SLOW.get(name, ())), Path(folder))
