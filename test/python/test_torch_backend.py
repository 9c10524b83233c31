"""What `torch.compile(backend="rlx")` and `rlx.torch.export` do around the ops."""

import copy
import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from torch import nn

import rlx
from harness import run
from opinfo import assert_close
from rlx import _program


@pytest.fixture(autouse=True)
def _start_afresh():
    torch.compiler.reset()
    torch.manual_seed(0)


def compiled(function, **options):
    return torch.compile(function, backend="rlx", fullgraph=True, **options)


def spy(monkeypatch, name):
    """The first argument of each call of a function of `rlx._program`."""
    calls, function = [], getattr(_program, name)
    monkeypatch.setattr(_program, name, lambda *a, **k: calls.append(a[0]) or function(*a, **k))
    return calls


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(200, 300)
        self.register_buffer("shift", torch.randn(300), persistent=False)
        self.register_buffer("total", torch.zeros(300))

    def forward(self, x):
        y = self.linear(x).relu() + self.shift
        self.total += y.sum(0)
        return y * self.total


def test_the_back_end_needs_no_import_and_no_torch_mlir():
    script = """if True:
        import sys, torch
        sys.modules["torch_mlir"] = sys.modules["jax"] = None
        assert "rlx" not in sys.modules
        print(torch.compile(lambda x: x.abs() + 1, backend="rlx")(torch.tensor([-2.0])).item())
        assert "rlx" in sys.modules
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3.0\n"


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_weights_are_packed_once_and_changes_are_noticed(monkeypatch, mode):
    texts, loads = spy(monkeypatch, "compile_source"), spy(monkeypatch, "load_artifact")
    with mode():
        model, x = Stateful(), torch.randn(5, 200)
        twin, fast = copy.deepcopy(model), compiled(model)
        changes = [
            lambda m: None,
            lambda m: m.linear.weight.mul_(2),
            lambda m: m.linear.weight.data.add_(0.1),
            lambda m: m.shift.numpy().put(7, 50),
            lambda m: setattr(m.linear.bias, "data", torch.ones(300)),
            lambda m: m.load_state_dict({k: v.flip(0) for k, v in m.state_dict().items()}),
            lambda m: setattr(m.linear, "weight", nn.Parameter(m.linear.weight * -3)),
        ]
        for number, change in enumerate(changes):
            change(model), change(twin)
            for _ in range(2):
                assert_close((fast(x), model.total), (twin(x), twin.total))
            assert len(loads) == number + 1
    assert len(texts) == 1 and len(texts[0]) < 10000


def test_one_element_of_a_large_weight():
    model, x = nn.Linear(500, 500), torch.randn(2, 500)
    fast = compiled(model)
    with torch.no_grad():
        fast(x)
        model.weight[123, 45] = 100
        assert_close(fast(x), model(x))


def test_modules_of_a_kind_keep_their_own_weights_and_free_them():
    models, x = [nn.Sequential(nn.Linear(9, 4), nn.Tanh()) for _ in range(2)], torch.randn(3, 9)
    function = compiled(lambda model, x: model(x))
    with torch.no_grad():
        for i in (0, 1, 0):
            assert_close(function(models[i], x), models[i](x))
    weight = weakref.ref(models.pop()[0].weight)
    gc.collect()
    assert weight() is None


def test_training_follows_eager():
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.3)
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(36, 5))
    twin, x, labels = copy.deepcopy(model), torch.randn(6, 3, 8, 8), torch.randint(5, (6,))
    for forward in (compiled(model), twin):
        torch.manual_seed(1)
        optimizer = torch.optim.SGD(forward.parameters(), 0.1, 0.9)
        for _ in range(3):
            optimizer.zero_grad()
            nn.functional.cross_entropy(forward(x), labels).backward()
            optimizer.step()
    assert_close(model.state_dict(), twin.state_dict(), 1e-4)


def test_mutated_inputs_and_aliases():
    def function(x, y):
        x[1:, ::2].mul_(y[0, 0])
        y.t().add_(1)
        z = x + 1
        return x[0], y.t(), z, z[1:], z.expand(2, 3, 4), z

    seen = []
    for call in (compiled(function), function):
        x, y = torch.arange(12.0).reshape(3, 4), torch.full((2, 3), 2.0)
        results = call(x, y)
        for result in results[:3]:
            result.neg_()
        seen.append((x, y, results, [result.stride() for result in results]))
    assert_close(*seen)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.permute(3, 1, 0, 2),
        lambda x: x[1:, :, ::2, 1:],
        lambda x: x[:1].expand(4, -1, -1, -1),
        lambda x: x.contiguous(memory_format=torch.channels_last),
        lambda x: x[:0],
        lambda x: x.bfloat16(),
        lambda x: x > 0,
        lambda x: (x * 1j).conj(),
    ],
)
def test_layouts_and_types(view):
    def function(x):
        return x * x, x.flip(1), x.sum(2)

    x = view(torch.randn(3, 4, 5, 6))
    got, expected = compiled(function)(x), function(x)
    assert_close(got, expected)
    assert not x.numel() or got[0].stride() == expected[0].stride()


def test_dynamic_shapes_compile_once(monkeypatch):
    def function(x, n):
        rows = x.shape[0]
        steps = torch.arange(2 * rows).reshape(rows, 2)
        return torch.cat([x[:, : n // 2], steps], 1) / x.shape[1] ** 0.5, rows + n

    texts, fast = spy(monkeypatch, "compile_source"), compiled(function, dynamic=True)
    for rows, columns, n in [(3, 11, 6), (8, 20, 9), (2, 7, 4)]:
        x = torch.randn(rows, columns)
        assert_close(fast(x, n), function(x, n))
    assert len(texts) == 1


def test_control_flow_and_sizes_that_depend_on_data():
    def function(x):
        y = torch.cond(x.sum() > 0, lambda v: v.cos(), lambda v: v.flip(0) * 2, (x,))
        return y, x[x > 0.5].sum(), x.nonzero()

    for x in (torch.rand(4, 3).round(), -torch.rand(4, 3)):
        assert_close(compiled(function)(x), function(x))


def test_all_unsupported_ops_are_in_one_error():
    @torch.library.custom_op("example::mystery", mutates_args=())
    def mystery(x: torch.Tensor) -> torch.Tensor:
        return x + 1

    mystery.register_fake(torch.empty_like)
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed) as caught:
        compiled(lambda x: torch.special.airy_ai(mystery(x.exp())).matrix_exp())(torch.eye(2))
    for name in ("example.mystery", "special_airy_ai", "matrix_exp", "test_torch_backend.py"):
        assert name in caught.value.inner_exception.description


@pytest.mark.parametrize("index", [5, -6])
def test_an_index_out_of_range_is_an_error(index):
    for function in (
        nn.functional.embedding,
        lambda i, x: x[i],
        lambda i, x: x.index_put((i,), x[0]),
    ):
        with pytest.raises(rlx.Error, match="out of range"):
            compiled(function)(torch.tensor([1, index]), torch.ones(5, 2))


def test_options():
    x = torch.randn(3, 5)
    assert_close(compiled(lambda x: x.softmax(1), options={"target": "minimal"})(x), x.softmax(1))
    with pytest.raises(Exception, match="there is no option 'speed'"):
        compiled(lambda x: -x, options={"speed": 3})(x)


def test_export(tmp_path):
    model, path = Stateful(), tmp_path / "model.rlx"
    rlx.torch.export(
        model, [torch.randn(4, 200)], path, dynamic_shapes=[{0: torch.export.Dim("n")}]
    )
    assert sorted(load_file(tmp_path / "model.safetensors")) == [
        "linear.bias",
        "linear.weight",
        "shift",
    ]
    assert path.stat().st_size < model.linear.weight.nbytes / 2
    program, total = rlx.load(path), np.zeros(300, "f4")
    assert program.input_names == ["x", "total"]
    for x in (torch.randn(1, 200), torch.randn(9, 200)):
        flags = [f"--parameters={tmp_path}/model.safetensors"]
        from_tool = run(path, [x.numpy(), total], 2, flags=flags)
        y, total = program(x, total)
        expected = model(x).detach(), model.total.detach()
        for got in ((y, total), from_tool):
            assert_close([*map(torch.from_numpy, got)], expected)


def test_export_of_tied_and_short_weights(tmp_path):
    model = nn.Sequential(nn.Embedding(11, 8), nn.Linear(8, 11)).bfloat16()
    model[1].weight, tokens = model[0].weight, torch.randint(11, (2, 3))
    rlx.torch.export(torch.export.export(model, (tokens,)), (), tmp_path / "m.rlx")
    got = rlx.load(tmp_path / "m.rlx")(tokens)
    assert_close(torch.from_numpy(got.astype("f4")).bfloat16(), model(tokens).detach())


def test_a_failed_export_writes_nothing(tmp_path):
    with pytest.raises(rlx.Error, match=r"bernoulli|dropout"):
        rlx.torch.export(nn.Dropout(), [torch.ones(3)], tmp_path / "m.rlx")
    assert not list(tmp_path.iterdir())
