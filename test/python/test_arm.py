"""Code for AArch64: its inner loops by `llvm-mca`, and whole models under qemu."""

import re
import subprocess

import numpy as np
import pytest
import torch
import torchvision
import transformers as hf
from safetensors.numpy import save_file

import arm
import rlx
from checkout import BASELINE, require_tools
from harness import BF16, random, tool
from machine_code import read_sections, run_llvm
from torch_models import text

LAYER = """func.func @main(%x: tensor<384x1024x{0}>, %w: tensor<1024x768x{0}>)
    -> tensor<384x768xf32> {{
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<384x1024x{0}>, tensor<1024x768x{0}>) -> tensor<384x768xf32>
  return %y : tensor<384x768xf32>
}}"""


def find_inner_loop(listing, instruction):
    """Of the loops without a branch in them, the one that has most of `instruction`."""
    lines = re.findall(r"^ *([0-9a-f]+):\s+(.*?)\s*(?://.*)?$", listing, re.M)
    places, loops = {int(address, 16): i for i, (address, _) in enumerate(lines)}, []
    for end, (_, line) in enumerate(lines):
        if branch := re.match(r"(b\.\w+|cbn?z|tbn?z)\s.*?0x([0-9a-f]+) <", line):
            body = [line for _, line in lines[places[int(branch[2], 16)] : end]]
            if not any("<" in line for line in body):
                loops.append([*body, re.sub(r"0x[0-9a-f]+ <.*", ".", line)])
    return max(loops, key=lambda body: sum(line.startswith(instruction) for line in body))


# The products that a core starts in a cycle, by Arm's optimization guides.
@pytest.mark.parametrize(
    ("core", "kind", "instruction", "peak"),
    [
        ("neoverse-n1", "f32", "fmla", 2),
        ("neoverse-n1", "int8", "sdot", 2),
        ("neoverse-v1", "f32", "fmla", 4),
        ("neoverse-v1", "int8", "smmla", 4),
        ("neoverse-v1", "bf16", "bfdot", 4),
    ],
)
def test_the_inner_loop_is_near_the_peak(core, kind, instruction, peak, tmp_path):
    save_file({"arg1": random((1024, 768), BF16 if kind == "bf16" else "f4")}, tmp_path / "w")
    flags = [f"--target=cpu:{core}", "--parameters=w", *["--quantize=int8"] * (kind == "int8")]
    source = LAYER.format("bf16" if kind == "bf16" else "f32")
    done = tool("rlx-compile", "-", *flags, "-o", "m.rlx", input=source, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (tmp_path / "code").write_bytes(read_sections((tmp_path / "m.rlx").read_bytes())[0])
    listing = run_llvm("llvm-objdump", "-d", "--no-show-raw-insn", tmp_path / "code")
    loop = find_inner_loop(listing, instruction)
    flags = "-mtriple=aarch64", f"-mcpu={core}", "-iterations=200"
    report = run_llvm("llvm-mca", *flags, input="\n".join(loop))
    cycles = int(re.search(r"Total Cycles: +(\d+)", report)[1]) / 200
    share = sum(line.startswith(instruction) for line in loop) / cycles / peak
    print(f"{core} {kind}: {share:.1%} of the peak")
    # LLVM spreads a lane for `bfdot` by an instruction of its own.
    assert share >= (0.75 if kind == "bf16" else 0.9), "\n".join(loop)


class Encoder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = hf.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")

    def forward(self, tokens, mask):
        return self.model(tokens, mask).last_hidden_state


MODELS = {
    "minilm": lambda: (Encoder(), list(text(1, 16, 30000).values())),
    "resnet18": lambda: (torchvision.models.resnet18(), [torch.randn(1, 3, 64, 64)]),
}


@pytest.mark.long
@pytest.mark.parametrize("target", ["cpu:neoverse-n1", "cpu:neoverse-v1"])
@pytest.mark.parametrize("name", MODELS)
def test_a_model(name, target, tmp_path, inference):
    require_tools(target)
    try:
        model, inputs = MODELS[name]()
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    program, flags = torch.export.export(model.eval(), tuple(inputs)), ["--output=@y.npy"]
    for i, x in enumerate(inputs):
        np.save(tmp_path / f"{i}.npy", x)
        flags.append(f"--input=@{i}.npy")

    def run_on_arm(**options):
        rlx.torch.export(
            program, (), tmp_path / "m.rlx", target=target, embed_weights=True, **options
        )
        subprocess.run(arm.emulate(target, "m.rlx", *flags), cwd=tmp_path, check=True)
        return np.load(tmp_path / "y.npy")

    def measure(got, expected):
        return np.linalg.norm(got - expected) / np.linalg.norm(expected)

    floats = model(*inputs).numpy()
    assert measure(run_on_arm(), floats) <= 1e-5
    # Without SSSE3, x86 takes the weights as Arm does: none are scaled down to be summed in pairs.
    rlx.torch.export(program, (), tmp_path / "x86.rlx", target=BASELINE, quantize="int8")
    expected, got = rlx.load(tmp_path / "x86.rlx")(*inputs), run_on_arm(quantize="int8")
    print(f"{measure(got, expected):.1e} from x86, and {measure(got, floats):.1e} from f32")
    assert measure(got, expected) <= 1e-5
