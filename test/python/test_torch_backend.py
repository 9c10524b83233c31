"""What `torch.compile(backend="rlx")` does around the ops."""

import copy
import os
import subprocess
import sys
from unittest import mock

import pytest
import torch
from torch import nn

import rlx
from opinfo import assert_close
from torch_calls import compiled, spy

pytestmark = pytest.mark.usefixtures("fresh_torch")


def test_the_back_end_needs_no_import_and_no_torch_mlir():
    script = """if True:
        import sys, torch
        sys.modules["torch_mlir"] = sys.modules["jax"] = None
        assert "rlx" not in sys.modules
        print(torch.compile(lambda x: x.abs() + 1, backend="rlx")(torch.tensor([-2.0])).item())
        assert "rlx" in sys.modules
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3.0\n"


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
    with pytest.raises(Exception, match="True or False for the option 'freeze', got 'no'"):
        compiled(lambda x: -x, options={"freeze": "no"})(x)


def test_a_mode_is_taken_and_a_result_can_be_resized():
    x = torch.randn(2, 3)
    y, found = compiled(lambda x: (x.T.exp(), x.nonzero()), mode="max-autotune")(x)
    assert_close(y.resize_(100)[:6], x.exp().flatten())
    assert found.resize_(100)[:4].tolist() == [0, 0, 0, 1]
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed, match="there is no mode 'fast'"):
        compiled(torch.neg, mode="fast")(x)


def test_a_second_process_does_not_trace_again(tmp_path):
    script = """if True:
        import sys, torch
        from torch._dynamo.utils import counters
        model, x = torch.nn.Linear(8, 8), torch.randn(3, 8)
        def function(x):
            return torch.special.airy_ai(model(x)) + 1
        run = torch.compile(function, backend="rlx", options={"freeze": sys.argv[1] == "frozen"})
        with torch.no_grad():
            torch.testing.assert_close(run(x), function(x))
        print(counters["aot_autograd"]["autograd_cache_hit"])
    """
    folders = dict.fromkeys(["RLX_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"], str(tmp_path))
    environment = os.environ | folders | {"RLX_CACHE_MB": "100"}
    hits = [
        subprocess.check_output([sys.executable, "-c", script, kind], text=True, env=environment)
        for kind in ("live", "live", "frozen")
    ]
    assert hits == ["0\n", "1\n", "0\n"]


def test_a_view_whose_offset_depends_on_data():
    def function(x, start):
        return x.narrow(1, start, 2), x.T[: start.item() + 9][1:]

    x, run = torch.randn(3, 7), compiled(function, options={"fallback": False})
    for start in torch.tensor([4, -6]):
        assert_close(run(x, start), function(x, start))


@pytest.mark.parametrize("order", [(0, 1), (1, 0)], ids=str)
def test_a_cache_is_updated_in_place(order):
    def step(cache, position, row):
        before = cache.sum(0)
        cache.index_copy_(0, torch.arange(len(row)) + position, row)
        position += len(row)
        return before, cache.sum(0), cache[1]

    def note_copy(to, source):
        copied.append(None if to.is_set_to(source) else to.shape)
        return torch._C.TensorBase.copy_(to, source)

    compiled, copied = torch.compile(step, backend="rlx", fullgraph=True), []
    ours, theirs = ([torch.ones(64, 64).permute(order), torch.tensor(1)] for _ in range(2))
    for row in torch.randn(3, 2, 64):
        with mock.patch.object(torch.Tensor, "copy_", new=note_copy):
            got = compiled(*ours, row)
        torch.testing.assert_close([*got, *ours], [*step(*theirs, row), *theirs])
    assert order == (1, 0) or (None in copied and (64, 64) not in copied)
    with pytest.raises(rlx.Error, match="starts at 63, but fits only up to 62"):
        compiled(ours[0], torch.tensor(63), row)


def test_inputs_that_are_overwritten_may_trade_values():
    def step(a, b, c):
        old, new = a.clone(), c + 1
        a.copy_(b)
        b.copy_(old)
        c.copy_(new)
        return old, new

    ours = [torch.randn(3, 5) for _ in range(3)]
    theirs = copy.deepcopy(ours)
    got, expected = torch.compile(step, backend="rlx", fullgraph=True)(*ours), step(*theirs)
    for x in *ours, *theirs:
        x.neg_()
    torch.testing.assert_close([*got, *ours], [*expected, *theirs])
