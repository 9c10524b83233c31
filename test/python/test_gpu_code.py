"""The machine code in artifacts for GPUs, as the vendors' disassemblers print it."""

import re
import shutil
import subprocess
from importlib.metadata import distribution

import numpy as np
import pytest
from scipy.special import softmax

from checkout import require_tools
from harness import GPUS, assert_close, random, run, tool
from machine_code import read_sections, run_llvm

# For each chip: its matrix instruction, and its load of 16 bytes.
NVIDIA = r"HMMA\.16816\.F32", r"LDG\.E\.128"
CDNA = r"v_mfma_f32_16x16x16_?b?f16", "global_load_dwordx4"
CHIPS = {
    "cuda:sm_80": NVIDIA,
    "cuda:sm_90": NVIDIA,
    "cuda:sm_90a": (r"HGMMA\.64x\d+x16\.F32", r"LDG(STS\.E\.BYPASS|\.E)\.128"),
    "rocm:gfx90a": CDNA,
    "rocm:gfx942": CDNA,
    "rocm:gfx1100": (r"v_wmma_f32_16x16x16_b?f16", "global_load_b128"),
}


def make_program(op, result, *operands):
    names = ", ".join(f"%{name}" for name in "abcd"[: len(operands)])
    arguments = ", ".join(f"%{n}: tensor<{t}>" for n, t in zip("abcd", operands, strict=False))
    types = ", ".join(f"tensor<{t}>" for t in operands)
    return f"""func.func @main({arguments}) -> tensor<{result}> {{
      %y = {op.format(names)} : {types} -> tensor<{result}>
      return %y : tensor<{result}>
    }}"""


def make_attention(type):
    return make_program("rlx.attention {} layout = bhsd mask_kind = causal", *[type] * 4)


ON_MATRIX_UNITS = {
    "matmul_f16": make_program("rlx.matmul {}", *["4096x4096xf16"] * 3),
    "matmul_bf16": make_program("rlx.matmul {}", "128x3072xbf16", "128x768xbf16", "768x3072xbf16"),
    "attention_64": make_attention("2x12x1024x64xf16"),
    "attention_128": make_attention("1x8x2048x128xf16"),
}
ELEMENTWISE = {
    "f32": make_program("rlx.binary add {}", *["1024x1024xf32"] * 3),
    "f16_broadcast": make_program("rlx.binary mul {}", "512x768xf16", "512x768xf16", "768xf16"),
}


def disassemble_without_spills(text, target, folder):
    require_tools(target)
    done = tool("rlx-compile", "-", f"--target={target}", "-o", folder / "m.rlx", input=text)
    assert done.returncode == 0, done.stderr
    return check_resources(folder / "m.rlx", target)


def print_ptx(text, target):
    stages = "--rlx-import", f"--rlx-create-entry-point=target={target}", "--rlx-generate"
    printing = f"--rlx-gpu-print-assembly=target={target}"
    done = tool("rlx-opt", *stages, printing, "-o", "/dev/null", input=text)
    assert ".entry" in done.stdout, done.stderr
    return done.stdout


def check_resources(artifact, target):
    """Gives the listing."""
    code, path = read_sections(artifact.read_bytes())[1], artifact.with_suffix(".code")
    # A fat binary starts with its cubin.
    path.write_bytes(code[code.index(b"\x7fELF") :])
    if target.startswith("cuda"):
        nvdisasm = distribution("nvidia-cuda-nvdisasm").locate_file("nvidia/cu13/bin/nvdisasm")
        listing = subprocess.check_output([nvdisasm, "--print-code", path], text=True)
        assert not re.findall(r"\b(?:STL|LDL)\b", listing)
        return listing
    notes = run_llvm("llvm-readobj", "--notes", path)
    assert set(re.findall(r"(?:spill_count|private_segment_fixed_size): +(\d+)", notes)) == {"0"}
    return run_llvm("llvm-objdump", "--disassemble", path)


@pytest.mark.parametrize("target", CHIPS)
@pytest.mark.parametrize("name", ON_MATRIX_UNITS)
def test_matrix_instructions(name, target, tmp_path):
    listing = disassemble_without_spills(ON_MATRIX_UNITS[name], target, tmp_path)
    if target == "rocm:gfx90a" and "bf16" not in name:
        assert "v_mfma" not in listing, "it would flush subnormal factors"
    else:
        assert all(re.search(instruction, listing) for instruction in CHIPS[target])


@pytest.mark.parametrize("name", ON_MATRIX_UNITS)
def test_a_block_fits_hopper(name, tmp_path):
    """By `ptxas -v`. Shared memory is asked for at the launch, where the stand-ins check it."""
    if not shutil.which("ptxas"):
        pytest.skip("ptxas is not on the path")
    ptx = print_ptx(ON_MATRIX_UNITS[name], "cuda:sm_90a")
    (tmp_path / "m.ptx").write_text(ptx)
    command = ["ptxas", "-v", "-arch=sm_90a", "m.ptx"]
    report = subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
    assert set(re.findall(r"(\d+) bytes (?:spill|stack|smem)", report)) == {"0"}
    threads = int(re.search(r"\.maxntid (\d+)", ptx)[1])
    assert threads * int(re.search(r"Used (\d+) registers", report)[1]) <= 1 << 16


def test_halves_without_matrix_instructions():
    flags = ["--target=rocm:gfx90a", "--emulate"]
    x, y = random((70, 100), "f2") / 30000, random((100, 50), "f2") * 1000
    text = make_program("rlx.matmul {}", "70x50xf16", "70x100xf16", "100x50xf16")
    assert_close(run(text, [x, y], flags=flags)[0], (x.astype("f8") @ y).astype("f2"))

    q, k, v = (random((1, 2, 90, 64), "f2", seed) for seed in range(3))
    scores = np.where(np.tri(90), q.astype("f8") @ k.swapaxes(2, 3) / 8, -np.inf)
    (got,) = run(make_attention("1x2x90x64xf16"), [q, k, v], flags=flags)
    assert_close(got, (softmax(scores, -1) @ v).astype("f2"))


@pytest.mark.parametrize("target", CHIPS)
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_every_load_has_16_bytes(name, target, tmp_path):
    listing = disassemble_without_spills(ELEMENTWISE[name], target, tmp_path)
    loads = re.findall(r"\b(?:LDG|global_load)\S*", listing)
    assert loads and all(re.match(CHIPS[target][1], load) for load in loads), loads


@pytest.mark.parametrize("depth", [4, 8, 16])
def test_a_short_sum_of_products_of_bytes(depth):
    op = "rlx.dot_general {} batch = [] x [] contracting = [0] x [2]"
    text = make_program(op, "2x2xui8", f"{depth}xui8", f"2x2x{depth}xui8")
    x, y = np.arange(90, 90 + depth, dtype="u1"), np.arange(4 * depth, dtype="u1").reshape(2, 2, -1)
    (got,) = run(text, [x, y], flags=["--target=rocm:gfx942", "--emulate"])
    assert_close(got, y @ x)


# By the kind of `rlx.unary`: the same in CUDA C++.
FUNCTIONS = {
    name: f"{name}f(x)" for name in ["sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "erf"]
}
FUNCTIONS |= {name: f"{name}f(x)" for name in ["expm1", "log1p", "cbrt", "floor", "ceil", "rsqrt"]}
BINARY = {"div": "x / y", "pow": "powf(x, y)", "atan2": "atan2f(x, y)", "mod": "fmodf(x, y)"}


@pytest.mark.parametrize("element", ["f32", "f64"])
def test_no_function_is_rougher_than_nvccs(element, tmp_path):
    """The emulator computes an approximate instruction exactly, so only the PTX shows one."""
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")
    kind, calls = {"f32": "float", "f64": "double"}[element], FUNCTIONS | BINARY
    calls = calls if element == "f32" else {k: v.replace("f(", "(") for k, v in calls.items()}
    kernel = 'extern "C" __global__ void {}_({} *p) {{ auto x = p[0], y = p[1]; p[2] = {}; }}\n'
    (tmp_path / "m.cu").write_text("".join(kernel.format(k, kind, v) for k, v in calls.items()))
    subprocess.run(["nvcc", "-arch=sm_90", "-ptx", "-w", "m.cu"], cwd=tmp_path, check=True)
    theirs = (tmp_path / "m.ptx").read_text()

    def find_rough(ptx):
        return set(re.findall(r"\b(\w+)\.(?:approx|full)\b", ptx))

    helpers = "".join(re.findall(r"\n\.func.*?\n}", theirs, re.S))
    for name in calls:
        op, count = ("binary", 2) if name in BINARY else ("unary", 1)
        text = make_program(f"rlx.{op} {name} {{}}", *[f"1x{element}"] * (count + 1))
        text = text if count == 2 else text.replace(f"> -> tensor<1x{element}>\n", ">\n")
        ptx = print_ptx(text, "cuda:sm_90")
        own = re.search(rf"\.entry {name}_\(.*?\n}}", theirs, re.S)[0]
        assert find_rough(ptx) <= find_rough(own + helpers * ("call" in own)), name


def count_accesses(text, inputs, target):
    """The sectors for each that would do, and the bank conflicts for each pass, of all kernels."""
    require_tools(target)
    flags = [f"--target={target}", "--emulate", "--profile", "--output="]
    flags += [f"--input={shape}=1" for shape in inputs]
    done = tool("rlx-run", "-", *flags, input=text)
    pattern = r"(\d+) sectors where (\d+) would do, (\d+) bank conflicts in (\d+) passes"
    counts = np.int64(re.findall(pattern, done.stdout))
    assert counts.size, done.stderr
    sectors, fewest, conflicts, passes = counts.sum(0)
    return sectors / fewest, conflicts / max(passes, 1)


ACCESSES = {
    "transpose": ("rlx.transpose {} perm = [1, 0]", "256x128xf32", "128x256xf32"),
    "vector_by_matrix": (
        "rlx.dot_general {} batch = [] x [] contracting = [0] x [0]",
        "512xf32", "256xf32", "256x512xf32",
    ),
    "row": ("rlx.matmul {}", "2x256xf16", "2x512xf16", "512x256xf16"),
}  # fmt: skip


@pytest.mark.parametrize("target", GPUS)
@pytest.mark.parametrize("name", ACCESSES)
def test_accesses_are_coalesced(name, target):
    op, result, *inputs = ACCESSES[name]
    waste, conflicts = count_accesses(make_program(op, result, *inputs), inputs, target)
    assert waste <= 1.1 and conflicts <= 0.5


def test_a_plain_transpose_is_not_coalesced():
    """Each of a warp's loads of 4 bytes takes a sector of 32, and its stores waste nothing."""
    op, result, given = ACCESSES["transpose"]
    stages = "--rlx-import", "--rlx-create-entry-point=target=rocm:gfx942", "--rlx-schedule"
    text = tool("rlx-opt", *stages, input=make_program(op, result, given)).stdout
    plain = text.replace("transposes = true", "transposes = false")
    assert count_accesses(plain, [given], "rocm:gfx942")[0] >= 2


@pytest.mark.parametrize("target", GPUS)
def test_pairs_need_no_routine(target):
    require_tools(target)
    x, y = random((3000, 1)), random((3000, 1), seed=1)
    text = make_program("rlx.concat {} axis = 1", "3000x2xf32", "3000x1xf32", "3000x1xf32")
    (got,) = run(text, [x, y], flags=[f"--target={target}", "--emulate"])
    np.testing.assert_array_equal(got, np.hstack([x, y]))
