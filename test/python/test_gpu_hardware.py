"""PyTorch's tensors on a real GPU. The oracle is eager PyTorch on the CPU."""

import copy

import pytest
import torch
from torch.utils import _pytree as pytree

import rlx
import test_torch_architectures as architectures
from kernel_cases import CASES, Draw
from rlx.kernels import get_kernel, registry
from torch_models import MODELS, get_tensors, make_model, measure_error, text

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU here")
PLATFORM = "rocm" if torch.version.hip else "cuda"


def move(tree, device):
    return pytree.tree_map_only(torch.Tensor, lambda x: x.to(device), tree)


def compile_for_gpu(model, **options):
    torch.compiler.reset()
    return torch.compile(copy.deepcopy(model).cuda(), backend="rlx", **options)


@pytest.mark.parametrize("name", MODELS)
@torch.no_grad()
def test_small_model(name):
    model, inputs = make_model(name)
    expected, compiled = model(**inputs), compile_for_gpu(model)
    on_gpu = move(inputs, "cuda")
    # The second call is recorded, and the third replayed.
    for _ in range(3):
        got = get_tensors(compiled(**on_gpu))
        assert all(y.is_cuda for y in got)
        assert measure_error(move(got, "cpu"), expected) <= 1e-4


@torch.no_grad()
def test_any_batch_and_length():
    model, _ = make_model("llama")
    compiled = compile_for_gpu(model, dynamic=True)
    for inputs in text(3, 13), text(2, 41), text(5, 2), text(3, 13):
        got = get_tensors(compiled(**move(inputs, "cuda")))
        assert measure_error(move(got, "cpu"), model(**inputs)) <= 1e-4


@pytest.mark.parametrize("name", ["llama", "resnet"])
def test_gradients(name):
    model, inputs = make_model(name)
    gradients = []
    for module, given in (compile_for_gpu(model), move(inputs, "cuda")), (model, inputs):
        get_tensors(module(**given))[0].square().mean().backward()
        gradients.append(torch.cat([p.grad.flatten().cpu() for p in module.parameters()]))
    assert measure_error(*gradients) <= 1e-4


@pytest.mark.parametrize("name", architectures.MODELS)
def test_architecture(name, fresh_torch, monkeypatch):
    """Here the oracle is eager mode on the GPU, without TF32 and dropout."""
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    model, *inputs = architectures.MODELS[name]()
    model.train(name in ("faster_rcnn", "retinanet", "densenet", "shufflenet"))
    architectures.compare(model.cuda(), *move(inputs, "cuda"), backend="rlx")


@pytest.mark.parametrize("kernel", ["FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION"])
def test_each_kernel_of_attention(kernel, fresh_torch):
    def attend(q, k, v):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    given = [torch.randn(2, 4, 100, 64, device="cuda").half().requires_grad_() for _ in range(3)]
    found, dy = [], torch.randn_like(given[0])
    with torch.nn.attention.sdpa_kernel(getattr(torch.nn.attention.SDPBackend, kernel)):
        for run in torch.compile(attend, backend="rlx", options={"fallback": False}), attend:
            y = run(*given)
            found.append([y, *torch.autograd.grad(y, given, dy)])
    assert measure_error(*found) <= 5e-3


def test_a_call_is_ordered_with_the_work_around_it():
    """PyTorch's stream is far behind the host, both when it writes and when it reads."""
    double = rlx.compile(lambda x: x[0] + x[0], target=f"{PLATFORM}:native")
    x, busy, sums = torch.zeros(1 << 22).cuda(), torch.randn(4096, 4096).cuda(), []
    for step in range(20):
        busy @ busy
        y = torch.from_dlpack(double.apply([x.fill_(step)]))
        busy @ busy
        sums.append(y.double().sum())
        del y
    assert [total.item() for total in sums] == [step << 23 for step in range(20)]


def on_gpu(kernel):
    """Calls `kernel` with copies of its tensors, and copies back what it has written."""

    def call(*args, **kwargs):
        tensors = {id(x): x for x in (*args, *kwargs.values()) if torch.is_tensor(x)}
        copies = {key: x.cuda() for key, x in tensors.items()}
        got = kernel(
            *(copies.get(id(x), x) for x in args),
            **{name: copies.get(id(x), x) for name, x in kwargs.items()},
        )
        for key, x in tensors.items():
            x.copy_(copies[key])
        if "out" in kwargs:
            assert got is copies[id(kwargs["out"])]
            return kwargs["out"]
        assert all(y.is_cuda for y in get_tensors(got))
        return move(got, "cpu")

    return call


@pytest.mark.parametrize(
    "spec", [s for s in registry.all_specs() if s.backend == PLATFORM], ids=lambda s: s.op
)
def test_operator(spec):
    kernel = on_gpu(get_kernel(spec.op, spec.backend))
    for dtype in spec.format_signature.supported_dtypes:
        for batch in (7, 0, 1):
            for call in CASES[spec.name](Draw(batch, getattr(torch, dtype))):
                call.check(kernel)
