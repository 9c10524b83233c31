"""A compiled model sees every write to its weights, as eager PyTorch does."""

import copy
import gc
import subprocess
import sys
import weakref

import pytest
import torch
from torch import nn

from opinfo import assert_close
from torch_calls import Stateful, compiled, spy

pytestmark = pytest.mark.usefixtures("fresh_torch")
FROZEN = {"options": {"freeze": True}}
# PyTorch counts these, or they move the tensor.
COUNTED = [
    lambda m: None,
    lambda m: m.linear.weight.mul_(2),
    lambda m: m.linear.weight[123, 45].fill_(100),
    lambda m: setattr(m.linear.bias, "data", torch.ones(300)),
    lambda m: m.load_state_dict({k: v.flip(0) for k, v in m.state_dict().items()}),
    lambda m: setattr(m.linear, "weight", nn.Parameter(m.linear.weight * -3)),
]
UNCOUNTED = [
    lambda m: m.linear.weight.data.add_(0.1),
    lambda m: m.linear.weight.data[77].fill_(5),
    lambda m: m.linear.weight.detach().numpy().put(31337, 200),
    lambda m: m.shift.numpy().put(7, 50),
]


def follow(changes, **options):
    model, x = Stateful(), torch.randn(5, 200)
    twin, fast = copy.deepcopy(model), compiled(model, **options)
    for change in changes:
        change(model), change(twin)
        for _ in range(2):
            assert_close((fast(x), model.total), (twin(x), twin.total))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_every_write_is_seen_without_a_new_program(monkeypatch, mode):
    texts, loads = spy(monkeypatch, "compile_source"), spy(monkeypatch, "load_artifact")
    with mode():
        follow(COUNTED + UNCOUNTED)
    assert len(loads) == len(texts) == 1 and len(texts[0]) < 10000


def test_frozen_weights_are_packed_again_only_after_a_counted_change(monkeypatch):
    texts, loads = spy(monkeypatch, "compile_source"), spy(monkeypatch, "load_artifact")
    with torch.no_grad():
        follow(COUNTED, **FROZEN)
    assert (len(texts), len(loads)) == (1, len(COUNTED))


def test_writes_to_convolutions_and_their_statistics():
    layers = nn.Conv2d(3, 48, 3), nn.BatchNorm2d(48), nn.Conv2d(48, 48, 3, padding=1)
    model, x = nn.Sequential(*layers).eval(), torch.randn(1, 3, 18, 18)
    fast = compiled(model)
    with torch.no_grad():
        for tensor in model.state_dict().values():
            tensor.numpy().put(tensor.numel() // 3, 9)
            assert_close(fast(x), model(x))


@pytest.mark.parametrize("options", [{}, FROZEN], ids=["default", "frozen"])
@pytest.mark.parametrize("optimizer", [torch.optim.AdamW, torch.optim.SGD])
def test_fused_optimizers(optimizer, options):
    """Only one column of the weights gets a gradient."""
    model, x = nn.Linear(3000, 4), torch.eye(3000)[1234:1235]
    twin = copy.deepcopy(model)
    losses = []
    for forward in (compiled(model, **options), twin):
        stepper = optimizer(forward.parameters(), 0.1, fused=True)
        for _ in range(4):
            stepper.zero_grad()
            losses.append(loss := (forward(x) - 1).square().sum())
            loss.backward()
            stepper.step()
    assert_close(losses[:4], losses[4:])


@pytest.mark.parametrize("options", [{}, FROZEN], ids=["default", "frozen"])
def test_modules_of_a_kind_keep_their_own_weights_and_free_them(options):
    models, x = [nn.Sequential(nn.Linear(9, 4), nn.Tanh()) for _ in range(2)], torch.randn(3, 9)
    function = compiled(lambda model, x: model(x), **options)
    with torch.no_grad():
        for i in (0, 1, 0):
            assert_close(function(models[i], x), models[i](x))
    weight = weakref.ref(models.pop()[0].weight)
    gc.collect()
    assert weight() is None


def test_the_weights_are_held_once():
    script = """if True:
        import torch
        def get_resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096
        torch.set_grad_enabled(False)
        x = torch.randn(64, 4096)
        torch.compile(torch.nn.Linear(4096, 8), backend="rlx")(x)
        model = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(4)))
        before = get_resident()
        torch.compile(model, backend="rlx")(x)
        print((get_resident() - before) / sum(p.nbytes for p in model.parameters()))
    """
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 0.3


def test_the_graphs_of_a_frozen_model_share_its_packed_weights():
    script = """if True:
        import torch
        def get_resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096
        torch.set_grad_enabled(False)
        model = torch.nn.Sequential(*(torch.nn.Linear(2048, 2048) for _ in range(8)))
        fast = torch.compile(model, backend="rlx", dynamic=False, options={"freeze": True})
        inputs, seen = [torch.randn(rows, 2048) for rows in (8, 1, 50, 21)], []
        expected = list(map(model, inputs))
        for x, y in [*zip(inputs, expected)] * 2:
            torch.testing.assert_close(fast(x), y)
            seen.append(get_resident())
        print((seen[-1] - seen[0]) / sum(p.nbytes for p in model.parameters()))
    """
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 0.4
