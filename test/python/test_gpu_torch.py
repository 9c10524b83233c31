"""What PyTorch makes of models on CUDA, on an emulated GPU. The oracle is eager mode on the CPU."""

import functools

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.node import map_aggregate
from torch.nn import functional

import rlx
import test_torch_architectures as architectures
import torch_models
from rlx import _program

pytestmark = pytest.mark.usefixtures("fresh_torch")
aten, sdpa = torch.ops.aten, functional.scaled_dot_product_attention


def attend(query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, **options):
    """The kernel that PyTorch chooses for `f32`, for which it would ask the driver."""
    if dropout_p or query.ndim != 4 or query.shape[1] != key.shape[1]:
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            return sdpa(query, key, value, attn_mask, dropout_p, is_causal, **options)
    if attn_mask is not None:
        if attn_mask.dtype == torch.bool:
            attn_mask = torch.where(attn_mask, 0.0, -torch.inf)
        attn_mask = attn_mask.expand(*query.shape[:3], key.shape[2])
    given = query, key, value, attn_mask, True, 0.0, is_causal
    return aten._scaled_dot_product_efficient_attention(*given, scale=options.get("scale"))[0]


def move(module, device):
    def rename(x):
        is_device = isinstance(x, torch.device | str) and str(x) in ("cpu", "cuda:0")
        return torch.device(device) if is_device else x

    for node in module.graph.nodes:
        node.args, node.kwargs = map_aggregate((node.args, node.kwargs), rename)
        node.target = attend if node.target is sdpa else node.target
    module.recompile()
    return module


def compile_from_cuda(module, inputs, target):
    """The graph is traced on fake CUDA tensors, and then has the ops that PyTorch uses there.

    Autograd asks the driver for streams, so it differentiates those ops on tensors of the CPU.
    """
    with torch._guards.tracing(None), FakeTensorMode(allow_non_fake_inputs=True):
        fakes = [
            torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="cuda:0") for x in inputs
        ]
        traced = make_fx(move(module, "cuda:0"))(*fakes)
    for node in traced.graph.nodes:
        node.meta.clear()
    return rlx.torch.backend(move(traced, "cpu"), inputs, options={"target": target})


def make_small(name):
    model, inputs = torch_models.make_model(name)
    return model, (), inputs


MODELS = {name: functools.partial(make_small, name) for name in torch_models.MODELS}
MODELS |= {
    name: lambda make=make: architectures.in_training(*make())
    for name, make in architectures.MODELS.items()
}


@pytest.mark.parametrize("emulated_gpu", ["cuda:sm_90"], indirect=True)
@pytest.mark.parametrize("name", MODELS)
def test_results_and_gradients(name, emulated_gpu, monkeypatch, caplog):
    emulating = functools.partial(_program.make_loader, emulate=True)
    monkeypatch.setattr(_program, "make_loader", emulating)
    # The tracer would compute a small constant on the GPU.
    monkeypatch.setattr(torch.fx.experimental.proxy_tensor, "CONSTANT_NUMEL_LIMIT", -1)
    backend = functools.partial(compile_from_cuda, target=emulated_gpu)
    architectures.compare(*MODELS[name](), backend=backend, dynamic=False)
    assert "scaled_dot_product" not in caplog.text and "cudnn" not in caplog.text


def run_flash(q, k, v, _, is_causal):
    return aten._scaled_dot_product_flash_attention(q, k, v, 0.0, is_causal, scale=0.3)


def run_efficient(q, k, v, bias, is_causal):
    return aten._scaled_dot_product_efficient_attention(
        q, k, v, bias, True, 0.0, is_causal, scale=0.3
    )


def run_cudnn(q, k, v, bias, is_causal):
    return aten._scaled_dot_product_cudnn_attention(q, k, v, bias, True, 0.0, is_causal, scale=0.3)


@pytest.mark.parametrize("kernel", [run_flash, run_efficient, run_cudnn])
@pytest.mark.parametrize(("is_causal", "has_bias"), [(False, False), (True, False), (False, True)])
def test_the_kernels_of_attention(kernel, is_causal, has_bias):
    """Only flash attention puts the last query beside the last key, and it takes no bias."""
    q, k, v = (torch.randn(2, 3, n, 8, requires_grad=True) for n in (5, 9, 9))
    bias = torch.randn(2, 3, 5, 9, requires_grad=kernel is run_efficient)
    bias = bias if has_bias and kernel is not run_flash else None
    leaves = [x for x in (q, k, v, bias) if x is not None and x.requires_grad]
    scores = 0.3 * q @ k.mT + (0 if bias is None else bias)
    if is_causal:
        kept = torch.ones(5, 9, dtype=torch.bool).tril(4 if kernel is run_flash else 0)
        scores = scores.masked_fill(~kept, -torch.inf)
    expected, dy = scores.softmax(-1) @ v, torch.randn(q.shape)

    compiled = torch.compile(lambda *x: kernel(*x)[:2], backend="rlx", options={"fallback": False})
    got, sums = compiled(q, k, v, bias, is_causal)
    torch.testing.assert_close(got, expected)
    torch.testing.assert_close(sums[:, :, :5].flatten(2), scores.logsumexp(-1))
    torch.testing.assert_close(*(torch.autograd.grad(y, leaves, dy) for y in (got, expected)))
