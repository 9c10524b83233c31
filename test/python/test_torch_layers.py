"""Layers, optimizers and functions that the samples of `test_torch_ops.py` do not reach."""

import copy
import importlib

import numpy as np
import pytest
import scipy.special
import torch
from torch import nn
from torch.nn import functional

from opinfo import assert_close, differentiate
from torch_calls import compiled

pytestmark = pytest.mark.usefixtures("fresh_torch")


def whole(function, **options):
    return compiled(function, options={"fallback": False}, **options)


@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.parametrize("mask", [None, "src_mask", "src_key_padding_mask"])
def test_the_fused_encoder_layer(inference, mask, norm_first):
    layer = nn.TransformerEncoderLayer(
        16,
        4,
        24,
        activation="gelu" if norm_first else "relu",
        batch_first=True,
        norm_first=norm_first,
    ).eval()
    x, masks = torch.randn(5, 5, 16), {mask: torch.ones(5, 5).triu(1).bool()} if mask else {}
    assert_close(whole(layer)(x, **masks), layer(x, **masks))


@pytest.mark.parametrize("averages", [False, True])
def test_fused_attention(inference, averages):
    layer, x = nn.MultiheadAttention(16, 4, batch_first=True).eval(), torch.randn(2, 5, 16)

    def function(x):
        return layer(x, x, x, average_attn_weights=averages)

    assert_close(whole(function)(x), function(x))


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
@pytest.mark.parametrize("bias", [False, True])
def test_recurrent_layers(inference, kind, bias):
    layer = kind(6, 7, 2, bias=bias, batch_first=bias, bidirectional=True).requires_grad_(False)
    x = torch.randn(3, 4, 6)
    with torch._dynamo.config.patch(allow_rnn=True):
        assert_close(whole(layer)(x), layer(x))


@pytest.mark.parametrize("kind", [torch.optim.AdamW, torch.optim.RMSprop, torch.optim.Adadelta])
def test_an_optimizer_s_step(kind):
    model = nn.Linear(5, 3)
    twin, x = copy.deepcopy(model), torch.randn(4, 5)
    for each in model, twin:
        optimizer = kind(each.parameters(), 0.1, weight_decay=0.1, foreach=True)
        options = {"backend": "rlx", "options": {"fallback": False}}
        step = torch.compile(optimizer.step, **options) if each is model else optimizer.step
        for _ in range(3):
            optimizer.zero_grad()
            each(x).square().sum().backward()
            step()
    assert_close(model.state_dict(), twin.state_dict())


def test_the_gradient_of_weight_norm():
    layer, x = nn.utils.parametrizations.weight_norm(nn.Conv1d(3, 4, 2)), torch.randn(2, 3, 5)
    got, expected = (differentiate(f(x), list(layer.parameters())) for f in (whole(layer), layer))
    assert_close(got, expected)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_an_antialiased_resize_of_any_size(mode):
    def function(x):
        return functional.interpolate(x, (4, 9), mode=mode, antialias=True)

    # PyTorch cannot trace the bicubic one for dynamic shapes.
    run = whole(function, dynamic=mode == "bilinear")
    for shape in (17, 6), (5, 31):
        x = torch.randn(2, 3, *shape, requires_grad=True)
        got, expected = run(x), function(x)
        assert_close((got, differentiate(got, [x])), (expected, differentiate(expected, [x])))


def test_views_as_types_of_other_widths():
    def function(x):
        return x.view(torch.uint8) + 1, x.view(torch.int64) + 1, x.view(torch.float16) * 2

    x = torch.randint(-(2**30), 2**30, (3, 4), dtype=torch.int32) & 0x3BFF_BBFF
    assert_close(whole(function)(x), function(x))


def test_a_matrix_that_fails_is_named_or_raises():
    a = torch.eye(4).repeat(3, 1, 1)
    a[1, 2, 2], a[2, 0, 0] = -1, 0

    def function(a):
        return torch.linalg.cholesky_ex(a).info, torch.linalg.inv_ex(a).info

    assert [x.tolist() for x in whole(function)(a)] == [[0, 3, 1], [0, 0, 1]]
    for failing in torch.linalg.cholesky, torch.linalg.inv:
        with pytest.raises(torch.linalg.LinAlgError, match="a matrix is"):
            whole(failing)(a)


@pytest.mark.parametrize(
    ("function", "oracle", "points"),
    [
        (
            torch.special.ndtri,
            scipy.special.ndtri,
            [0, 1e-300, 1e-9, 0.09, 0.5, 0.6, 1 - 1e-9, 1, 2],
        ),
        (torch.special.erfcx, scipy.special.erfcx, [-30, -3, 0, 5, 24.9, 25.1, 1e9, np.inf]),
        (torch.special.i0e, scipy.special.i0e, [-50, -19.1, -1, 0, 18.9, 1e6]),
        (torch.digamma, scipy.special.digamma, [-7.3, -0.0, 0, 1e-5, 3, 1e9]),
        (
            lambda x: torch.polygamma(2, x),
            lambda x: scipy.special.polygamma(2, x),
            [-19.3, -0.2, 4],
        ),
        (lambda x: torch.frexp(x)[0], lambda x: np.frexp(x)[0], [-5e-324, 0, 3, -1e300, np.inf]),
    ],
    ids=["ndtri", "erfcx", "i0e", "digamma", "polygamma", "frexp"],
)
def test_the_far_ends_of_special_functions(function, oracle, points):
    x = np.array(points, np.float64)
    np.testing.assert_allclose(whole(function)(torch.from_numpy(x)), oracle(x), rtol=1e-11)


def test_corners_of_arithmetic():
    def function(nans, beta, end):
        product = torch.addmm(nans, torch.ones(2, 3), torch.ones(3, 2), beta=beta)
        whole_numbers = torch.linspace(4.3, end, 50, dtype=torch.int64)
        poles = torch.special.zeta(1, end - torch.arange(3))
        return product, whole_numbers, poles, torch.tril_indices(0, 0)

    run, nans = whole(function, dynamic=True), torch.full((2, 2), torch.nan)
    for beta in 0, 2:
        assert_close(run(nans, beta, torch.tensor(-3)), function(nans, beta, torch.tensor(-3)))


def test_a_transposed_convolution_of_volumes_is_rounded_once():
    x, w = torch.randn(1, 4, 4, 4, 4).bfloat16(), torch.randn(4, 3, 3, 3, 3).bfloat16()
    exact = functional.conv_transpose3d(x.double(), w.double())
    got = whole(functional.conv_transpose3d)(x, w)
    torch.testing.assert_close(got.double(), exact, rtol=2**-8, atol=1e-5)


@pytest.mark.parametrize("kind", ["aten", "transformers"])
def test_the_gradients_of_experts_of_which_one_is_idle(kind):
    importlib.import_module("transformers.integrations.moe")
    multiply = torch._grouped_mm if kind == "aten" else torch.ops.transformers.grouped_mm_fallback
    inputs = [torch.randn(16, 8, requires_grad=True), torch.randn(4, 8, 12, requires_grad=True)]
    ends = torch.tensor([3, 3, 9, 16], dtype=torch.int32)
    got = whole(lambda *given: multiply(*given))(*inputs, ends)
    pieces = zip(inputs[0].tensor_split([3, 3, 9]), inputs[1], strict=True)
    expected = torch.cat([x @ w for x, w in pieces])
    assert_close((got, differentiate(got, inputs)), (expected, differentiate(expected, inputs)))
