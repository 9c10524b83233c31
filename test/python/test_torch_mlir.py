"""What the real Torch-MLIR prints, in `rlx-run`, against PyTorch."""

import pytest
import torch
from torch import nn
from torch_mlir import fx

from harness import assert_close, run, tool
from torch_models import get_tensors, make_model

OUTPUTS = ["raw", "torch", "linalg-on-tensors", "tosa", "stablehlo"]


class Positional(nn.Module):
    def __init__(self, model, names):
        super().__init__()
        self.model, self.names = model, names
        # Torch-MLIR would make any other buffer an argument.
        for module in model.modules():
            module._non_persistent_buffers_set.clear()

    def forward(self, *inputs):
        return get_tensors(self.model(**dict(zip(self.names, inputs, strict=True))))


def make(name):
    if name == "mlp":
        torch.manual_seed(0)
        layers = nn.Linear(20, 33), nn.GELU(), nn.LayerNorm(33), nn.Linear(33, 7), nn.Softmax(-1)
        return nn.Sequential(*layers), [torch.randn(5, 20)]
    model, inputs = make_model(name)
    return Positional(model, list(inputs)), list(inputs.values())


def check(text, model, inputs):
    with torch.no_grad():
        expected = get_tensors(model(*inputs))
    results = run(text, [x.numpy() for x in inputs], len(expected))
    for got, want in zip(results, expected, strict=True):
        assert_close(got, want.numpy(), 1e-4)


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("name", ["mlp", "resnet", "bert"])
def test_model(name, output):
    model, inputs = make(name)
    text = str(fx.export_and_import(model, *inputs, output_type=output))
    assert "dense_resource" in text
    check(text, model, inputs)


class Mixed(nn.Module):
    """What becomes `tm_tensor` ops."""

    def __init__(self):
        super().__init__()
        self.register_buffer("keeps", torch.arange(8) % 3 == 0)

    def forward(self, x, indices):
        x = torch.where(self.keeps, x, -x)
        mask = x[..., :1] > x[..., :1].transpose(2, 3) - 1
        attended = nn.functional.scaled_dot_product_attention(x, x.flip(2), x * 2, mask)
        causal = nn.functional.scaled_dot_product_attention(x, x, x, is_causal=True)
        return attended, causal, x.cumsum(2), *x.sort(-1), x.scatter_add(3, indices, x)


@pytest.mark.parametrize("output", ["raw", "torch", "linalg-on-tensors"])
def test_tm_tensor(output):
    torch.manual_seed(0)
    inputs = [torch.randn(2, 3, 5, 8), torch.randint(8, (2, 3, 5, 4))]
    text = str(fx.export_and_import(Mixed(), *inputs, output_type=output, decomposition_table={}))
    if output == "linalg-on-tensors":
        assert all(f"tm_tensor.{op}" in text for op in ("attention", "scan", "sort", "scatter"))
    check(text, Mixed(), inputs)


@pytest.mark.parametrize("output", ["raw", "torch", "linalg-on-tensors"])
def test_dynamic_batch(output):
    model, inputs = make("mlp")
    shapes = [{0: torch.export.Dim("batch")}]
    module = fx.export_and_import(model, *inputs, output_type=output, dynamic_shapes=shapes)
    check(str(module), model, [torch.randn(17, 20)])


def test_layers_are_whole_ops():
    model, inputs = make("bert")
    text = str(fx.export_and_import(model, *inputs, decomposition_table={}))
    imported = tool("rlx-opt", "--rlx-import", input=text).stdout
    assert [imported.count(f"rlx.{op} ") for op in ("attention", "layer_norm")] == [2, 5]
    assert imported.count("gelu") == 2
