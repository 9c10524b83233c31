"""`quantize=`, by every way in."""

import re
from pathlib import Path

import flax.linen as flax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import transformers
from torch import nn

import rlx
from checkout import IS_X86
from chips import GENEROUS, list_ops, save_target
from harness import assert_close, random, run, tool
from rlx import ops

pytestmark = pytest.mark.usefixtures("inference")


def measure(got, expected):
    got, expected = (np.asarray(torch.as_tensor(x).float()) for x in (got, expected))
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


def compile_quantized(model, dynamic=None, **options):
    options = {"quantize": "int8"} | options
    return torch.compile(model, backend="rlx", fullgraph=True, dynamic=dynamic, options=options)


def make_mlp():
    return nn.Sequential(nn.Linear(64, 96), nn.GELU(), nn.Linear(96, 30, bias=False))


@pytest.mark.parametrize("target", ["cpu", "interpreter", "minimal", *["cpu:x86-64-v2"] * IS_X86])
def test_a_layer_follows_its_formula(target):
    x, w = random((9, 64)), random((64, 40))
    x[1], x[2], x[3], w[:, 5] = 0, abs(x[2]), x[3] * 1e30, 0
    low, high = np.minimum(x.min(1), 0)[:, None], np.maximum(x.max(1), 0)[:, None]
    step = np.maximum(high / 255 - low / 255, 1e-37)
    zero = np.rint(-low / step)
    inputs = (np.clip(np.rint(x / step) + zero, 0, 255) - zero) * step
    scale = abs(w).max(0) / 127 + 1e-37
    flags = Path("/proc/cpuinfo").read_text().split()
    in_pairs = "v2" in target or ("avx512_vnni" if "avx512f" in flags else "avx_vnni") not in flags
    in_pairs &= IS_X86
    if in_pairs:
        scale = np.maximum(scale, abs(w[::2] + w[1::2]).max(0) / 128)
    codes = np.rint(w / scale)
    if in_pairs:
        codes[1::2] = np.clip(codes[::2] + codes[1::2], -128, 128) - codes[::2]
    text = jax.jit(jnp.matmul).lower(x, w).as_text()
    (got,) = run(text, [x], weights={"arg1": w}, flags=["--quantize=int8", f"--target={target}"])
    assert_close(got / step, (inputs.astype("f8") @ (codes * scale) / step).astype("f4"))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("mode", ["int8", "int8-blocks", "int4"])
def test_what_is_not_finite_spoils_only_its_row(mode, bad):
    model, x = nn.Linear(32, 8), torch.randn(3, 32)
    compiled = compile_quantized(model, quantize=mode)
    x[1, 20] = bad
    assert compiled(x).isfinite().sum(1).tolist() == [8, 0, 8]
    model.weight[2, 7] = bad
    assert compiled(x.nan_to_num(0, 0, 0)).isfinite().sum(0).tolist() == [3, 3, 0, 3, 3, 3, 3, 3]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
def test_any_number_of_rows(dtype):
    model = make_mlp().to(dtype)
    compiled = compile_quantized(model, dynamic=True)
    for rows in 5, 1, 300:
        x = torch.randn(2, rows, 64).to(dtype)
        assert 3e-3 < measure(compiled(x), model(x)) < 2e-2


@pytest.mark.parametrize("size", [1e-30, 1, 1e30])
@pytest.mark.parametrize(("mode", "levels"), [("int8-blocks", 127), ("int4", 8)])
def test_blocks_lose_no_more_than_plain_rounding(mode, levels, size):
    model = nn.Linear(96, 50, bias=False)
    model.weight.normal_()[3, :32] = 0
    blocks = model.weight.view(-1, 32).double()
    scales = blocks.gather(1, blocks.abs().argmax(1, keepdim=True)) / -levels
    plain = (blocks / scales).round().clamp(max=2 * (levels > 8) + levels - 1).nan_to_num() * scales
    model.weight *= size
    held = compile_quantized(model, quantize=mode)(torch.eye(96)).T.reshape(-1, 32).double() / size
    assert 0.7 < (held - blocks).norm() / (plain - blocks).norm() < (1 if levels == 8 else 1.03)
    assert max(len(block.unique()) for block in held) <= 2 * levels


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(("mode", "error"), [("int8-blocks", 0.015), ("int4", 0.15)])
def test_blocks_with_any_number_of_rows(mode, error, dtype):
    model = nn.Sequential(make_mlp(), nn.Linear(30, 8)).to(dtype)
    compiled = compile_quantized(model, dynamic=True, quantize=mode)
    for rows in 5, 1, 300:
        x = torch.randn(2, rows, 64).to(dtype)
        assert error / 20 < measure(compiled(x), model(x)) < error


def test_a_convnet():
    model = nn.Sequential(
        nn.Conv2d(3, 18, 3, 2), nn.ReLU(), nn.Conv2d(18, 32, 3, padding=1), nn.BatchNorm2d(32),
        nn.SiLU(), nn.Conv2d(32, 32, 3, groups=32), nn.Conv2d(32, 24, 1, 2),
        nn.Conv2d(24, 16, 3, padding=2, dilation=2, groups=2),
    ).eval()  # fmt: skip
    x = torch.randn(2, 3, 31, 27) * torch.tensor([1, 1000]).view(2, 1, 1, 1)
    for got, expected in zip(compile_quantized(model)(x), model(x), strict=True):
        assert 1e-3 < measure(got, expected) < 3e-2


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("stride", [1, (2, 3)], ids=str)
def test_each_pixel_of_a_pointwise_layer_has_its_scale(stride, dynamic):
    model = nn.Sequential(nn.Conv2d(70, 64, 1, stride), nn.ReLU(), nn.Conv2d(64, 67, 1))
    for layer in model[::2]:
        layer.bias.zero_()
    x = torch.randn(2, 70, 5, 7) * 10 ** torch.linspace(-3, 3, 7)
    got, expected = compile_quantized(model, dynamic)(x), model(x)
    errors = (got - expected).norm(dim=1) / expected.norm(dim=1)
    assert 1e-3 < errors.min() < errors.max() < 3e-2


def test_a_layer_with_a_stride_picks_from_the_codes_of_its_sibling():
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.all, self.some = nn.Conv2d(70, 64, 1), nn.Conv2d(70, 64, 1, (2, 3))

        def forward(self, x):
            return self.some(x), self.all(x)

    model, x = Block(), torch.randn(2, 70, 5, 7) * 10 ** torch.linspace(0, 3, 7)
    for given in x, x.relu():
        for got, expected in zip(compile_quantized(model)(given), model(given), strict=True):
            assert 1e-3 < ((got - expected).norm(dim=1) / expected.norm(dim=1)).max() < 3e-2


def test_a_wide_window_on_a_photograph_with_uneven_padding():
    model, x = flax.Conv(16, (7, 7), 2), random((2, 20, 18, 3))
    weights = model.init(jax.random.key(0), x)
    got = rlx.jax.jit(lambda x: model.apply(weights, x), quantize="int8")(x)
    assert 1e-3 < measure(np.array(got), np.array(model.apply(weights, x))) < 2e-2


@pytest.mark.parametrize("kind", ["Bert", "GPT2", "Llama"])
def test_a_transformer(kind):
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 4, "vocab_size": 100, "use_cache": False}
    model = transformers.AutoModel.from_config(getattr(transformers, f"{kind}Config")(**sizes))
    ids = torch.randint(100, (2, 11))
    assert 1e-4 < measure(compile_quantized(model.eval())(ids)[0], model(ids)[0]) < 2e-2


def test_the_embeddings_of_the_published_minilm():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        model = transformers.AutoModel.from_pretrained(name)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    except OSError as error:
        pytest.skip(f"cannot download MiniLM: {error}")
    texts = ["The ferry leaves at dawn.", "Why?", "A compiler rewrites one program into another."]
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    ours, exact = (
        (m(**inputs)[0] * inputs["attention_mask"][..., None]).sum(1)
        for m in (compile_quantized(model), model)
    )
    assert 0.99 <= torch.cosine_similarity(ours, exact).min() < 1


def test_flax_layers_and_weights_on_the_left(tmp_path):
    model, x = flax.MultiHeadDotProductAttention(4), random((2, 7, 32))
    weights = model.init(jax.random.key(0), x), random((5, 32))

    def function(weights, x):
        return jnp.einsum("nk,bmk->nbm", weights[1], model.apply(weights[0], x))

    rlx.jax.export(function, [weights, x], tmp_path / "m.rlx", weight_argnums=0, quantize="int8")
    closed = rlx.jax.jit(lambda x: function(weights, x), quantize="int8")
    for got in rlx.load(tmp_path / "m.rlx")(x), np.array(closed(x)):
        assert 3e-3 < measure(got, np.array(function(weights, x))) < 3e-2


def test_a_graph():
    x, w = random((4, 32)), random((32, 16))
    graph = rlx.compile(
        lambda x: x[0] @ ops.param("w", type=["32x16xf32"]), parameters={"w": w}, quantize="int8"
    )
    assert 3e-3 < measure(graph.apply([x]), x @ w) < 2e-2


def test_a_change_of_the_weights_is_seen():
    model, x = make_mlp(), torch.randn(4, 64)
    compiled = compile_quantized(model)
    compiled(x)
    model[2].weight.normal_()
    assert measure(compiled(x), model(x)) < 2e-2


def test_gradients_pass_straight_through():
    model, x = nn.Linear(32, 8), torch.randn(4, 32)
    with torch.enable_grad():
        y = compile_quantized(model)(x)
        y.sum().backward()
    assert 1e-3 < measure(y.detach(), model(x)) < 2e-2
    torch.testing.assert_close(model.weight.grad, x.sum(0).expand(8, 32))


class Heads(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(32, 16) for _ in range(11))

    def forward(self, x):
        return torch.stack([layer(x) for layer in self.layers])


@pytest.mark.parametrize("way", ["compile", "export", "load"])
def test_layers_are_kept_by_name(tmp_path, way):
    model, x = Heads(), torch.randn(6, 32)
    options = {"quantize": "int8", "keep_float": ["layers.1", "3.weight"]}
    if way == "compile":
        got = compile_quantized(model, **options)(x)
    elif way == "export":
        rlx.torch.export(model, [x], tmp_path / "m.rlx", **options)
        got = rlx.load(tmp_path / "m.rlx")(x)
    else:
        rlx.torch.export(model, [x], tmp_path / "m.mlir")
        got = rlx.load(tmp_path / "m.mlir", parameters=tmp_path / "m.safetensors", **options)(x)
    assert [i for i, y in enumerate(model(x)) if measure(got[i], y) < 1e-5] == [1, 3]


def test_the_errors_of_the_layers(tmp_path):
    model, x = Heads(), torch.randn(50, 32)
    # One weight takes all of the codes' range, and meets only zeros.
    model.layers[4].weight[:, 0], x[:, 0] = 20, 0
    rlx.torch.export(model, [x], tmp_path / "m.mlir")
    np.save(tmp_path / "x.npy", x.numpy())
    flags = ["m.mlir", "--parameters=m.safetensors", "--input=@x.npy", "--quantize=int8"]
    done = tool("rlx-run", *flags, "--layer-errors", "--keep-float=layers.9", cwd=tmp_path)
    rows = re.findall(r"([\d.]+)%  layers\.(\d+)\.weight", done.stdout)
    assert len(rows) == 10 and rows[0][1] == "4", done.stderr
    assert tool("rlx-run", *flags, "--output=@y.npy", cwd=tmp_path).returncode == 0
    got, expected = np.load(tmp_path / "y.npy"), model(x)
    for error, layer in rows:
        actual = 100 * measure(got[int(layer)], expected[int(layer)])
        assert float(error) == pytest.approx(actual, abs=0.006)


def test_a_target_keeps_the_product_whole_or_in_integers(tmp_path):
    text = jax.jit(jnp.matmul).lower(random((4, 32)), random((32, 16))).as_text()
    base = GENEROUS.replace("bf16, f16", "f32")
    for target, op in (
        (base, "matmul"),
        (base + "  - quantized_matmul: {types: [i8]}", "quantized_matmul"),
    ):
        legalize = f"--rlx-legalize=target={save_target(tmp_path, target)} verify"
        done = tool("rlx-opt", "--rlx-import", "--rlx-quantize=weights=arg1", legalize, input=text)
        assert op in list_ops(done.stdout), done.stderr
        assert re.search(rf"rlx\.{op} .* : tensor<4x32xi8>", done.stdout)


def test_refusals(tmp_path):
    model, x = make_mlp(), torch.randn(2, 64)
    rlx.torch.export(model, [x], tmp_path / "m.mlir")
    rlx.torch.export(model, [x], tmp_path / "other.rlx")
    given = {"parameters": tmp_path / "m.safetensors", "quantize": "int8"}
    for name, options, message in [
        ("m.mlir", given | {"quantize": "int7"}, "expected 'int8', 'int8-blocks' or 'int4'"),
        ("m.mlir", given | {"keep_float": "wieght"}, "no weight has 'wieght' in its name"),
        ("m.mlir", {"keep_float": "0"}, "'keep_float' needs 'quantize'"),
        ("m.mlir", {"quantize": "int8"}, "nothing to quantize.*give the parameters"),
        ("other.rlx", {"quantize": "int8"}, "cannot be quantized"),
    ]:
        with pytest.raises(rlx.Error, match=message):
            rlx.load(tmp_path / name, **options)
    assert "is an artifact" in tool("rlx-run", tmp_path / "other.rlx", "--quantize=int8").stderr
    with pytest.raises(Exception, match="'freeze' is False"):
        compile_quantized(model, freeze=False)(x)
    with pytest.warns(UserWarning, match="no weight with 'wieght'"):
        compile_quantized(model, keep_float="wieght")(x)
