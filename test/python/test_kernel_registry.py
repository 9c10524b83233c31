"""The registry of `rlx.kernels`."""

import dataclasses
import importlib
import inspect
import math
import subprocess
import sys

import numpy as np
import pytest

from harness import GPUS
from rlx.kernels import (
    CapabilityRequirement,
    FormatSignature,
    KernelBackend,
    KernelSpec,
    PlatformInfo,
    get_kernel,
    ops,
    registry,
    select_kernel,
)
from stand_in import run_on

# The operators that are not compiled for exactly `reference`, `cpu`, `cuda` and `rocm`.
COMPILED = {"reference", "cpu", "cuda", "rocm"}
BACKENDS = {
    "gemm.dsv3_fused_a_gemm": COMPILED | {"vendor"},
    "gemm.dsv3_router_gemm": COMPILED | {"vendor"},
    "spatial": {"cpu"},
    "communication": {"vendor"},
}
GROUPS = {
    "activation": """silu_and_mul gelu_and_mul gelu_tanh_and_mul relu relu2 silu gelu gelu_tanh
        gelu_quick sigmoid tanh softplus softcap""",
    "attention": "decode_attention_fwd extend_attention_fwd sdpa merge_states rope",
    "communication": "all_reduce all_gather reduce_scatter broadcast all_to_all",
    "diffusion": """apply_group_norm_silu residual_gate_add fused_inplace_qknorm_rope scale_shift
        timestep_embedding""",
    "gemm": """fp8_scaled_mm dsv3_fused_a_gemm dsv3_router_gemm mm bmm linear grouped_mm lora_mm
        int8_scaled_mm bmm_fp8""",
    "grammar": "apply_token_bitmask_inplace",
    "kvcache": "reshape_and_cache_flash create_kv_indices gather copy_pages",
    "layernorm": """rmsnorm fused_add_rmsnorm gemma_rmsnorm gemma_fused_add_rmsnorm layer_norm
        group_norm l2_norm""",
    "mamba": "causal_conv1d_fwd causal_conv1d_update selective_scan selective_state_update",
    "memory": "alloc_extend alloc_decode",
    "moe": "topk_softmax moe_align_block_size topk_sigmoid grouped_topk moe_sum permute unpermute",
    "quantization": """per_token_quant_fp8 per_token_group_quant_8bit per_token_group_quant_fp8
        per_token_group_quant_int8 per_tensor_quant_fp8 per_token_quant_int8 dequant_fp8
        dequant_int8""",
    "sampling": """top_k_renorm_probs top_p_renorm_probs min_p_renorm_probs softmax log_softmax
        argmax topk""",
    "spatial": "get_sm_available create_greenctx_stream_by_value",
    "speculative": "gather_spec_extras verify_greedy",
}
CPU, HIP = PlatformInfo(), PlatformInfo("hip")
HOPPER, BLACKWELL = PlatformInfo("cuda", 9, 0), PlatformInfo("cuda", 10, 0)


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_specs", {k: dict(v) for k, v in registry._specs.items()})


def test_the_operators_and_their_back_ends_are_exactly_these():
    expected = sorted(
        f"{group}.{name}" for group, names in GROUPS.items() for name in names.split()
    )
    assert registry.ops() == expected and len(expected) >= 80 and len(GROUPS) == 15
    for op in expected:
        backends = BACKENDS.get(op) or BACKENDS.get(op.partition(".")[0], COMPILED)
        assert {spec.backend.value for spec in registry.get(op)} == backends, op
    assert registry.all_specs() == [spec for op in expected for spec in registry.get(op)]
    assert all(spec.op == f"{spec.group}.{spec.name}" for spec in registry.all_specs())
    assert all(spec.description for spec in registry.all_specs())
    assert registry.get("does_not.exist") == []


@pytest.mark.parametrize("group", GROUPS)
def test_a_group_is_a_package_of_wrappers(group):
    package = importlib.import_module(f"rlx.kernels.ops.{group}")
    assert package.__path__ and sorted(package.__all__) == sorted(GROUPS[group].split())
    for name in package.__all__:
        assert "backend" in inspect.signature(getattr(package, name)).parameters


def test_back_ends_are_strings():
    assert list(KernelBackend) == ["reference", "cpu", "cuda", "rocm", "vendor"]
    assert all(backend.name == backend.value.upper() for backend in KernelBackend)


def test_a_spec_is_checked_and_immutable():
    spec = KernelSpec("my.root", "cpu", "math:sqrt")
    assert spec.backend is KernelBackend.CPU and spec.load() is math.sqrt
    assert spec.format_signature == FormatSignature((), False, "")
    with pytest.raises(dataclasses.FrozenInstanceError):
        spec.op = "other.name"
    for fields in ({"op": "root"}, {"op": "my."}, {"backend": "tpu"}):
        with pytest.raises(ValueError, match=repr(*fields.values())):
            dataclasses.replace(spec, **fields)
    for target in ("math", "math:", ":sqrt"):
        with pytest.raises(ValueError, match="module:attr"):
            dataclasses.replace(spec, target=target)
    for target in ("not_built:f", "math:absent", "rlx.kernels.backends.cuda:absent"):
        absent = dataclasses.replace(spec, target=target)
        assert absent.is_available(CPU)
        with pytest.raises(ImportError):
            absent.load()


@pytest.mark.parametrize(
    ("demands", "satisfied"),
    [
        ({}, [CPU, HIP, HOPPER, BLACKWELL]),
        ({"requires_cuda": True}, [HOPPER, BLACKWELL]),
        ({"requires_hip": True}, [HIP]),
        ({"requires_cuda": True, "min_cuda_arch": (10, 0)}, [BLACKWELL]),
        ({"requires_cuda": True, "max_cuda_arch": (9, 0)}, [HOPPER]),
        ({"min_cuda_arch": (9, 0), "max_cuda_arch": (9, 0)}, [CPU, HIP, HOPPER]),
    ],
)
def test_capabilities(demands, satisfied):
    needs = CapabilityRequirement(**demands)
    assert [p for p in (CPU, HIP, HOPPER, BLACKWELL) if needs.is_satisfied_by(p)] == satisfied


def test_detection_gives_a_known_type():
    assert PlatformInfo.detect().device_type in ("cpu", "cuda", "hip")


@pytest.mark.parametrize(
    ("chip", "expected"), [("sm_86", ("cuda", 8, 6)), ("", ("cpu", None, None))]
)
def test_detection_asks_the_driver(chip, expected):
    code = "import rlx.kernels as k; print(k.PlatformInfo.detect())"
    done = run_on(GPUS[0], sys.executable, "-c", code, chip=chip)
    assert done.stdout.strip() == repr(PlatformInfo(*expected)), done.stderr


@pytest.mark.parametrize("target", GPUS)
def test_a_gpu_form_runs_on_the_driver(target):
    code = f"""
import numpy as np, rlx.kernels.ops as ops
x, res, w = np.float32([[1, 2], [0, 1]]), np.float32([[2, 2], [0, 0]]), np.float32([1, 2])
total = x + res
ops.layernorm.fused_add_rmsnorm(x, res, w, 0, backend="{target.partition(":")[0]}")
np.testing.assert_allclose([x, res], [total / (total**2).mean(1)[:, None] ** 0.5 * w, total], 1e-6)
"""
    done = run_on(target, sys.executable, "-c", code)
    assert done.returncode == 0, done.stderr
    assert any("Launch" in name for name in done.calls)


def test_selection_never_ranks():
    assert select_kernel("spatial.get_sm_available").backend == "cpu"
    with pytest.raises(ValueError, match="reference, cpu, cuda, rocm"):
        select_kernel("layernorm.rmsnorm")
    with pytest.raises(KeyError, match=r"does_not\.exist"):
        select_kernel("does_not.exist")
    with pytest.raises(KeyError, match="no back end 'rocm', only cpu"):
        select_kernel("spatial.get_sm_available", KernelBackend.ROCM)
    with pytest.raises(KeyError, match="no back end 'vendor'"):
        ops.activation.relu(np.float32([1]), backend="vendor")
    spec = select_kernel("layernorm.rmsnorm", KernelBackend.CUDA)
    assert spec.target == "rlx.kernels.backends.cuda:rmsnorm"
    assert spec.is_available(HOPPER) and not spec.is_available(CPU)
    assert get_kernel("layernorm.rmsnorm", "cpu") is get_kernel(spec.op, KernelBackend.CPU)


def test_a_gpu_form_does_not_fall_back():
    code = "import numpy, rlx; rlx.kernels.ops.activation.relu(numpy.float32([1]), backend='cuda')"
    done = run_on(GPUS[0], sys.executable, "-c", code, chip="")
    assert done.returncode == 1 and "cannot compile for 'cuda:native'" in done.stderr


def test_users_register_and_replace(own_registry):
    registry.register(KernelSpec("my.root", KernelBackend.VENDOR, "math:sqrt"))
    assert get_kernel("my.root")(9) == 3 and "my.root" in registry.ops()
    x = np.float32([-2, 3])
    assert ops.activation.relu(x).tolist() == [0, 3]
    mine = registry.register(KernelSpec("activation.relu", "cpu", "numpy:abs"))
    assert [spec for spec in registry.get(mine.op) if spec.backend == "cpu"] == [mine]
    assert ops.activation.relu(x).tolist() == [2, 3]


def test_one_switch_forces_the_reference(own_registry, monkeypatch):
    registry.register(KernelSpec("activation.relu", "cpu", "numpy:abs"))
    monkeypatch.setenv("RLX_KERNELS_REFERENCE", "1")
    assert ops.activation.relu(np.float32([-2, 3])).tolist() == [0, 3]
    assert select_kernel("activation.relu", "cuda").backend == "reference"
    assert select_kernel("spatial.get_sm_available").backend == "cpu"


def test_importing_is_metadata_only():
    code = """
import pathlib, sys, rlx.kernels.ops
assert len(rlx.kernels.registry.ops()) >= 80
rlx.kernels.select_kernel("layernorm.rmsnorm", "cuda")
print(*sys.modules, pathlib.Path("/proc/self/maps").read_text())
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    for name in (
        "kernels.backends",
        "rlx._compiler",
        "rlx._mesh",
        " torch ",
        "libmpi",
        "libLLVM",
        "libcuda",
    ):
        assert name not in loaded


def test_the_command_lists_them():
    done = run_on(GPUS[0], sys.executable, "-m", "rlx.kernels", chip="")
    listed = {op: rest for op, *rest in map(str.split, done.stdout.splitlines()[1:])}
    assert list(listed) == registry.ops()
    assert listed["layernorm.rmsnorm"][:3] == ["reference", "cpu", "[cuda]"]
    done = run_on(GPUS[0], sys.executable, "-m", "rlx.kernels", "moe_sum")
    assert done.stdout.splitlines()[1].split()[:4] == ["moe.moe_sum", "reference", "cpu", "cuda"]
