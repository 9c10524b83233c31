"""`rlx.torch.export`: its signature, the extents that it allows, and the files that it writes."""

import shutil
import warnings

import numpy as np
import pytest
import safetensors.numpy
import torch
from safetensors.numpy import load_file, save_file
from torch import nn
from torch.export import Dim

import rlx
from harness import run
from opinfo import assert_close
from torch_calls import Stateful

pytestmark = pytest.mark.usefixtures("fresh_torch")


def test_export(tmp_path):
    model, path = Stateful(), tmp_path / "model.rlx"
    rlx.torch.export(
        model, [torch.randn(4, 200)], path, dynamic_shapes=[{0: torch.export.Dim("n")}]
    )
    assert sorted(load_file(tmp_path / "model.safetensors")) == [
        "linear.bias",
        "linear.weight",
        "shift",
        "total",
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


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, y):
        return self.function(x, y)


N = Dim("n", min=3, max=8)
AUTO = [{0: Dim.AUTO}] * 2
# The function, the dynamic extents, the traced lengths, those that work and those that must not.
GUARDED = {
    "maximum": (
        lambda x, y: x * (2 if x.shape[0] <= 8 else 3), [{0: N}, {}], (4, 2),
        [(3, 2), (8, 2)], [(9, 2), (2, 2)],
    ),
    "guessed maximum": (
        lambda x, y: x * (2 if x.shape[0] <= 8 else 3), AUTO, (4, 2), [(8, 5)], [(9, 2)],
    ),
    "guessed minimum": (
        lambda x, y: x * (2 if x.shape[0] > 5 else 3), AUTO, (7, 2), [(6, 2), (99, 3)], [(5, 2)],
    ),
    "parity": (
        lambda x, y: x * (2 if x.shape[0] % 2 else 3), AUTO, (5, 2), [(7, 2)], [(6, 2)],
    ),
    "two inputs": (
        lambda x, y: x if x.shape[0] > y.shape[0] else -x, AUTO, (5, 3), [(9, 8)], [(4, 4)],
    ),
    "one name": (
        lambda x, y: x * y.sum(), [{0: N}, {0: N}], (4, 4), [(6, 6)], [(6, 5)],
    ),
    "derived": (
        lambda x, y: x * y.sum(), [{0: N}, {0: 2 * N + 1}], (4, 9), [(6, 13)], [(6, 12), (6, 15)],
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", GUARDED)
def test_extents_outside_the_trace_are_refused(case, tmp_path):
    function, shapes, traced, allowed, refused = GUARDED[case]
    path = tmp_path / "m.rlx"
    rlx.torch.export(Function(function), [*map(torch.randn, traced)], path, dynamic_shapes=shapes)
    program = rlx.load(path)
    for lengths in allowed:
        inputs = [*map(torch.randn, lengths)]
        assert_close(torch.from_numpy(program(*inputs)), function(*inputs))
    for lengths in refused:
        with pytest.raises(rlx.Error, match="exported"):
            program(*map(torch.randn, lengths))


def test_a_file_that_is_no_exports_stays(tmp_path):
    theirs = tmp_path / "model.safetensors"
    save_file({"head": np.ones(3, "f4")}, theirs, {"format": "pt"})
    (tmp_path / "notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name in ("model.rlx", "notes.txt", "other.safetensors"):
        with pytest.raises(rlx.Error, match=r"no export's|no RLX artifact|name for the weights"):
            rlx.torch.export(nn.Linear(2, 2), [torch.ones(2)], tmp_path / name)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_export_replaces_its_own_pair_and_no_other(tmp_path):
    x = torch.randn(2)
    for model in (nn.Linear(2, 2), nn.Linear(2, 3)):
        rlx.torch.export(model, [x], tmp_path / "m.v1")
        assert_close(torch.from_numpy(rlx.load(tmp_path / "m.v1")(x)), model(x).detach())
    with pytest.raises(rlx.Error, match=r"m\.v1's"):
        rlx.torch.export(model, [x], tmp_path / "m.v2")


def test_weights_that_are_found_must_be_the_artifacts_own(tmp_path):
    models, x = [nn.Linear(8, 8) for _ in range(2)], torch.randn(8)
    for name, model in zip("ab", models, strict=True):
        rlx.torch.export(model, [x], tmp_path / f"{name}.rlx")
    weights = shutil.copy(tmp_path / "b.safetensors", tmp_path / "a.safetensors")
    with pytest.raises(rlx.Error, match="does not hold the weights that the artifact was written"):
        rlx.load(tmp_path / "a.rlx")
    asked = rlx.load(tmp_path / "a.rlx", parameters=weights)
    assert_close(torch.from_numpy(asked(x)), models[1](x).detach())


def test_a_changed_buffer_s_first_value_is_saved_and_binds_nothing(tmp_path):
    model, x = Stateful(), torch.randn(2, 200)
    model.total.normal_()
    rlx.torch.export(model, [x], tmp_path / "m.rlx")
    total = safetensors.numpy.load_file(tmp_path / "m.safetensors")["total"]
    assert total.tolist() == model.total.tolist()
    with warnings.catch_warnings(action="error"):
        y, _ = rlx.load(tmp_path / "m.rlx")(x, total)
    assert_close(torch.from_numpy(y), model(x))
