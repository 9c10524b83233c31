"""Every operator of the registry, on every back end that it claims, against PyTorch."""

import pytest
import torch
import torch.nn.functional as F

from checkout import require_tools
from harness import GPUS
from kernel_cases import CASES, Draw
from kernel_cases.calls import Call
from kernel_cases.resources import check_resource
from rlx.kernels import get_kernel, registry

TARGETS = {target.partition(":")[0]: target for target in GPUS}
SPECS = [
    spec if spec.backend == "cpu" else pytest.param(spec, marks=pytest.mark.long)
    for spec in registry.all_specs()
]


@pytest.mark.parametrize("spec", SPECS, ids=lambda s: f"{s.op}-{s.backend}")
def test_operator(spec, monkeypatch):
    require_tools(TARGETS.get(spec.backend, "cpu"))
    monkeypatch.setenv("RLX_KERNELS_EMULATE", "1")
    if spec.group in ("communication", "spatial"):
        return check_resource(spec)
    assert spec.name in CASES, f"{spec.op} has no oracle case"
    kernel, dtypes = get_kernel(spec.op, spec.backend), spec.format_signature.supported_dtypes
    assert dtypes
    for dtype in dtypes:
        for batch in (7, 0, 1):
            calls = list(CASES[spec.name](Draw(batch, getattr(torch, dtype))))
            assert calls
            for call in calls:
                call.check(kernel)


@pytest.mark.parametrize("backend", ["cpu", "vendor"])
def test_the_sizes_of_deepseek(backend):
    g = Draw(0, torch.bfloat16)
    b, w = g.floats(2112, 7168).T, g.floats(256, 7168)
    for rows in (1, 2, 7, 16):
        a = g.floats(rows, 7168) / 64
        call = Call(a, b).gives((a.float() @ b.float()).bfloat16())
        call.check(get_kernel("gemm.dsv3_fused_a_gemm", backend))
        for dtype in (torch.bfloat16, torch.float32):
            call = Call(a, w, dtype).gives(F.linear(a.double(), w.double()).to(dtype))
            call.check(get_kernel("gemm.dsv3_router_gemm", backend))
