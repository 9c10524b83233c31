"""Ops that run in PyTorch, between compiled parts."""

import copy
import random

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import rlx
from opinfo import assert_close
from torch_calls import compiled, spy

pytestmark = pytest.mark.usefixtures("fresh_torch")


@torch.library.custom_op("example::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


@torch.library.custom_op("example::bump", mutates_args=["x"])
def bump(x: torch.Tensor) -> None:
    x.add_(1)


@torch.library.custom_op("example::turn", mutates_args=())
def turn(x: torch.Tensor) -> torch.Tensor:
    """Its result has other strides than it says."""
    return x.T.contiguous().T + 1


@torch.library.custom_op("example::pair", mutates_args=())
def pair(x: torch.Tensor, label: str) -> tuple[torch.Tensor, torch.Tensor]:
    return x + len(label), x.sum(0)


twice.register_fake(torch.empty_like)
twice.register_autograd(lambda _, dy: twice(dy))
turn.register_fake(lambda x: x.new_empty(x.shape))
pair.register_fake(lambda x, _: (torch.empty_like(x), x.new_empty(x.shape[1:])))


def unsupported(x):
    return torch.special.airy_ai(twice(x.exp())).sin()


def test_they_are_named_in_one_line_and_by_explain(caplog):
    x = torch.randn(3, 4)
    assert_close(compiled(unsupported)(x), unsupported(x))
    (line,) = [record.getMessage() for record in caplog.records if record.name == "rlx"]
    assert "example.twice (the op is not supported); aten.special_airy_ai" in line

    found = rlx.torch.explain(unsupported, x)
    assert [fallback.op for fallback in found] == ["example.twice", "aten.special_airy_ai"]
    assert "test_torch_fallback.py:" in str(found)
    assert str(rlx.torch.explain(nn.Dropout(), x)) == "Every op is compiled."


def test_a_refusal_names_them_all(tmp_path):
    x = torch.eye(2)
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed) as caught:
        compiled(unsupported, options={"fallback": False})(x)

    class Model(nn.Module):
        def forward(self, x):
            return unsupported(x)

    with pytest.raises(rlx.Error) as exported:
        rlx.torch.export(Model(), [x], tmp_path / "m.rlx")
    for error in caught.value.inner_exception, exported.value:
        for name in "example.twice", "special_airy_ai", "test_torch_fallback.py":
            assert name in error.description


def test_mutation_and_aliases_are_eager_s():
    def function(x, y):
        bump(x[1])
        z = twice(x + y)
        bump(z[:, 1:])
        return z, z[0], x.T, twice(z.T)[1:]

    x, y = torch.randn(3, 4), torch.randn(3, 4)
    own, theirs = x.clone(), x.clone()
    got, expected = compiled(function)(own, y), function(theirs, y)
    for results in got, expected:
        results[1].zero_()
        results[2].mul_(2)
    assert_close((got, own), (expected, theirs))


def test_a_result_with_other_strides_than_were_traced():
    def function(x):
        return turn(x.sin()).flatten()[1::2]

    x = torch.randn(3, 4)
    assert_close(compiled(function)(x), (x.sin() + 1).flatten()[1::2])


def test_text_stays_text():
    def function(x):
        return pair(x.cos(), "'), print(\"\\\n")[0] * 2

    x = torch.randn(3, 4)
    assert_close(compiled(function)(x), function(x))


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
def test_random_numbers_come_in_eager_s_order(dynamic):
    def function(x):
        first = functional.dropout(x.exp(), 0.5)
        counts = torch.poisson(first + 1)
        picks = torch.multinomial(counts + 1, 2), torch.multinomial(counts + 1, 3, True)
        noise = torch.normal(counts, 2.0) + torch.normal(1.0, counts) + torch.normal(x, counts)
        return picks, noise + torch.rand_like(noise), torch.multinomial(x.exp(), 1)

    results = []
    for run in compiled(function, dynamic=dynamic), function:
        torch.manual_seed(3)
        results.append([run(torch.ones(rows, 5)) for rows in (4, 7)])
    assert_close(*results)


def test_gradients_and_dropout_under_a_checkpoint():
    def function(x):
        block = lambda y: twice(functional.dropout(y.sin(), 0.5)).square()  # noqa: E731
        return checkpoint(block, x, use_reentrant=False).sum()

    x, gradients = torch.randn(40, requires_grad=True), []
    for run in compiled(function), function:
        torch.manual_seed(3)
        gradients.append(torch.autograd.grad(run(x), x))
    assert_close(*gradients)


def test_sizes_that_depend_on_data_cross_the_parts():
    def function(x):
        values = torch.unique(x.round())
        return twice(values[values > 0]).sum() + values.shape[0], x[: x.shape[0] // 2] + 1

    run = compiled(function, dynamic=True)
    for length in 8, 21:
        x = torch.randn(length) * 3
        assert_close(run(x), function(x))


def test_independent_ops_share_their_parts(monkeypatch):
    def function(x):
        return sum(twice(x * i).sin() for i in range(2, 8))

    loads, x = spy(monkeypatch, "load_artifact"), torch.randn(5)
    assert_close(compiled(function)(x), function(x))
    assert len(loads) == 2


def test_layers_on_both_sides_are_quantized_or_kept():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.up, self.down = nn.Linear(64, 64), nn.Linear(64, 64)

        def forward(self, x):
            y = self.up(x)
            return y, self.down(twice(y))

    model, x = Model().requires_grad_(False), torch.randn(9, 64)
    got = compiled(model, options={"quantize": "int8", "keep_float": "up"})(x)
    errors = [(y - want).norm() / want.norm() for y, want in zip(got, model(x), strict=True)]
    assert errors[0] < 1e-6 < 1e-3 < errors[1] < 2e-2


STEPS = [
    lambda x, y: x * y.sin(),
    lambda x, y: twice(x) - y,
    lambda x, y: x.T,
    lambda x, y: x[:1].expand(y.shape),
    lambda x, y: x.sort(0)[0] + y.max(1, keepdim=True)[0],
    lambda x, y: x + torch.rand_like(y),
    lambda x, y: pair(x, "a")[0] + pair(y, "bc")[1] / x.shape[0],
    lambda x, y: x.flatten().view(y.shape),
]


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs(seed):
    chance = random.Random(seed)
    plan = [(chance.choice(STEPS), *chance.choices(range(i + 2), k=2)) for i in range(14)]
    kept = chance.sample(range(16), 5)

    def function(*values):
        for step, left, right in plan:
            values = (*values, step(values[left], values[right]))
        return [values[i] for i in kept]

    inputs, results = [torch.randn(4, 4), torch.randn(4, 4)], []
    reference = torch.compile(function, backend="aot_eager")
    for run in compiled(function, dynamic=bool(seed % 2)), reference:
        torch.manual_seed(seed)
        results.append(run(*copy.deepcopy(inputs)))
    assert_close(*results)
