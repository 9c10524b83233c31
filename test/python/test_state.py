"""Tensors that a program keeps from call to call, and weights that are stored prepared."""

import threading

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import rlx
from checkout import require_tools
from harness import assert_close, random
from rlx import _program, _save


class Averager(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(3, 3)
        self.register_buffer("mean", torch.randn(3))
        self.register_buffer("count", torch.tensor(5))

    def forward(self, x):
        self.count += 1
        self.mean += (self.layer(x) - self.mean) / self.count
        return self.mean * 1


@pytest.mark.parametrize("target", ["cpu", "interpreter", "cuda:sm_80"])
def test_changed_buffers_are_state(tmp_path, target):
    require_tools(target)
    model, xs = Averager().requires_grad_(False), torch.randn(4, 3)
    rlx.torch.export(model, [xs[0]], tmp_path / "m.rlx", target=target)
    program = rlx.load(tmp_path / "m.rlx", emulate=target.startswith("cuda"))
    first, second = program.new_state(), program.new_state()
    del program
    expected = [model(x).numpy() for x in xs]
    for state in first, second, first:
        for got, want in zip([state(x) for x in xs], expected, strict=True):
            assert_close(got, want)
        state.reset()


def test_a_first_value_is_the_export_s_own(tmp_path):
    for name in "ab":
        model = torch.nn.BatchNorm1d(3, affine=False)
        model.running_mean.normal_()
        rlx.torch.export(model, [torch.randn(4, 3)], tmp_path / f"{name}.rlx")
    with pytest.raises(rlx.Error, match="the state 'running_mean' has no first value"):
        rlx.load(tmp_path / "a.rlx", parameters={}).new_state()
    (tmp_path / "b.safetensors").replace(tmp_path / "a.safetensors")
    with pytest.raises(rlx.Error, match="does not hold the weights"):
        rlx.load(tmp_path / "a.rlx")


def load(folder, text, **options):
    (folder / "m.mlir").write_text(text)
    return rlx.load(folder / "m.mlir", **options)


WRITER = """!all = tensor<4xi64>
func.func @main(%all: !all {rlx.state = 1, rlx.zeros, rlx.name = "all"}, %at: tensor<i64>)
    -> (!all, !all) {
  %i = rlx.to_index %at : tensor<i64>
  %one = rlx.constant dense<1> : tensor<1xi64>
  %old = rlx.narrow %all axis = 0 window = [%i, 1] : !all -> tensor<1xi64>
  %sum = rlx.binary add %old, %one : tensor<1xi64>, tensor<1xi64> -> tensor<1xi64>
  %new = rlx.update_slice %all, %sum at [%i] : !all, tensor<1xi64>
  return %new, %new : !all, !all
}"""


def test_a_result_keeps_its_value_and_is_not_the_state(tmp_path):
    state = load(tmp_path, WRITER, parameters={"rlx_state:all": np.arange(4)}).new_state()
    results = [state(at) for at in (0, 3, 0)]
    assert np.stack(results).tolist() == [[1, 1, 2, 3], [1, 1, 2, 4], [2, 1, 2, 4]]
    results[-1][:] = -1
    assert state(1).tolist() == [2, 2, 2, 4]


def test_only_a_call_that_has_begun_spoils_the_state(tmp_path):
    state = load(tmp_path, WRITER).new_state()
    state(2)
    with pytest.raises(rlx.Error, match="expected 1 input beside the state, got 0"):
        state()
    with pytest.raises(rlx.Error, match="expected i64, got f32"):
        state(np.float32(1))
    assert state(2).tolist() == [0, 0, 2, 0]
    with pytest.raises(rlx.Error):
        state(9)
    with pytest.raises(rlx.Error, match="must be reset, since an earlier call failed"):
        state(0)
    state.reset()
    assert state(0).tolist() == [1, 0, 0, 0]


def test_calls_of_one_state_take_turns(tmp_path):
    state = load(tmp_path, WRITER).new_state()
    threads = [threading.Thread(target=lambda: [state(1) for _ in range(200)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert state(0).tolist() == [1, 800, 0, 0]


def test_a_state_is_never_an_array_of_the_caller_s(tmp_path):
    text = """!t = tensor<2xf32>
    func.func @main(%last: !t {rlx.state = 1, rlx.zeros}, %x: !t {rlx.donated}) -> (!t, !t) {
      %y = rlx.unary neg %last : !t
      return %y, %x : !t, !t
    }"""
    state, x = load(tmp_path, text).new_state(), np.float32([1, 2])
    state(x)
    x[:] = 7
    assert state(x).tolist() == [-1, -2]


def test_prepared_weights_serve_only_their_artifact(tmp_path):
    text = """func.func @main(%x: tensor<?x64xf32>, %w: tensor<64x48xf32> {rlx.name = "w"},
        %b: tensor<48xf32> {rlx.name = "b"}) -> tensor<?x48xf32> {
      %y = rlx.matmul %x, %w : tensor<?x64xf32>, tensor<64x48xf32> -> tensor<?x48xf32>
      %z = rlx.binary add %y, %b : tensor<?x48xf32>, tensor<48xf32> -> tensor<?x48xf32>
      return %z : tensor<?x48xf32>
    }"""
    weights, x = {"w": random((64, 48)), "b": random(48)}, random((3, 64), seed=1)
    for name, source in ("a", text), ("b", text.replace("add", "sub")):
        path = tmp_path / f"{name}.rlx"
        _save.save(source, weights, path, "cpu", _program.UNQUANTIZED, prepares=True)
    assert "w" not in load_file(tmp_path / "a.safetensors")
    assert_close(rlx.load(tmp_path / "a.rlx")(x), x @ weights["w"] + weights["b"])
    for other in weights, tmp_path / "b.safetensors":
        with pytest.raises(rlx.Error, match="only the prepared weights that it was written with"):
            rlx.load(tmp_path / "a.rlx", parameters=other)
