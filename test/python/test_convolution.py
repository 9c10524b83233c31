"""Generated convolutions and pools, and the layouts between them, against PyTorch in f64."""

import numpy as np
import pytest
import torch
from torch import nn

import rlx
from checkout import BASELINE
from harness import BF16, assert_close, random, run, tensor_type, tool
from oracle import make_program
from test_matmul import TARGETS


def convolve(x, w, **options):
    wide = (torch.from_numpy(a.astype("f8")) for a in (x, w))
    return nn.functional.conv2d(*wide, **options).numpy().astype(x.dtype)


def check(x, w, target="cpu", is_weight=True, dynamic=False, **options):
    expected = convolve(x, w, **options)
    attributes = " ".join(f"{name} = {value}" for name, value in options.items())
    types = tensor_type(x, dynamic).split("x"), tensor_type(x).split("x")
    image = "x".join([types[0][0], types[1][1], *types[0][2:]])
    result = tensor_type(expected).removeprefix("tensor<").split("x")
    for axis in (0, 2, 3):
        result[axis] = "?" if dynamic and x.shape[axis] != 1 else result[axis]
    result = f"tensor<{'x'.join(result)}"
    text = f"""func.func @main(%x: {image}, %w: {tensor_type(w)}) -> {result} {{
      %y = rlx.conv %x, %w {attributes} : {image}, {tensor_type(w)} -> {result}
      return %y : {result} }}"""
    inputs, weights = ([x], {"arg1": w}) if is_weight else ([x, w], None)
    assert_close(run(text, inputs, weights=weights, flags=[f"--target={target}"])[0], expected)
    return text


@pytest.mark.parametrize("seed", range(48))
def test_random_geometry(seed):
    rng = np.random.default_rng(seed)

    def choose(*options):
        return options[rng.integers(len(options))]

    groups, inputs, outputs = choose(
        (1, choose(1, 3, 17, 200), choose(8, 19, 70)), (choose(2, 3), choose(1, 5), 9), (21, 1, 1)
    )
    kernel, stride, padding, dilation = (
        [choose(*options) for _ in range(2)]
        for options in ([1, 2, 3, 5], [1, 1, 2, 3], [0, 1, 2], [1, 1, 2])
    )
    size = [(k - 1) * d + choose(1, 2, 6, 23) for k, d in zip(kernel, dilation, strict=True)]
    dtype = choose("f4", "f4", "f4", "f8", BF16, "i4")
    x = random((choose(1, 2), groups * inputs, *size), dtype)
    w = random((groups * outputs, inputs, *kernel), dtype, 1)
    geometry = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    target = choose("cpu", "cpu", BASELINE)
    check(x, w, target, is_weight=choose(True, False), dynamic=seed % 3 == 0, **geometry)


@pytest.mark.parametrize("size", [(4, 4), (4, 9), (9, 4)])
@pytest.mark.parametrize(("groups", "kernel"), [(1, 3), (2, 3), (1, 2)])
@pytest.mark.parametrize("batch", [1, 2])
def test_a_single_window_that_leaves_pixels_over(size, groups, kernel, batch):
    x, w = random((batch, 6, *size)), random((18, 6 // groups, kernel, kernel), seed=1)
    check(x, w, stride=[3, 3], groups=groups)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("shape", "padding"),
    [
        ((1, 64, 16, 16), [1, 1]),
        ((2, 50, 13, 9), [0, 2]),
        ((1, 48, 7, 7), [1, 1]),
        ((17, 49, 4, 4), [0, 0]),
    ],
)
def test_winograd(target, shape, padding):
    text = check(random(shape), random((53, shape[1], 3, 3), seed=1), target, padding=padding)
    flags = "--rlx-import", "--rlx-create-entry-point=weights=arg1", "--rlx-fuse"
    assert "rlx_exec.tile_transform" in tool("rlx-opt", *flags, input=text).stdout


@pytest.mark.parametrize("special", [np.inf, np.nan])
def test_winograd_does_not_spread_what_is_not_finite(special):
    x = random((1, 48, 16, 16))
    x[0, 5, 6, 9] = special
    check(x, random((48, 48, 3, 3), seed=1), padding=[1, 1])


@pytest.mark.parametrize("size", [7, 16])
@pytest.mark.parametrize("huge", [-1e9, 3e38, 9999])
@pytest.mark.parametrize("channels", [slice(None), 5], ids=["pixel", "element"])
def test_winograd_keeps_a_huge_value_to_its_windows(size, huge, channels, tmp_path):
    layer, x = nn.Conv2d(64, 64, 3, padding=1), torch.tensor(random((2, 64, size, size)))
    x[1, channels, 4, 3] = huge
    rlx.torch.export(layer, [x], tmp_path / "m.rlx")
    got, expected = rlx.load(tmp_path / "m.rlx")(x), layer.double()(x.double()).detach().numpy()
    is_outside = np.ones(got.shape, bool)
    is_outside[1, :, 3:6, 2:5] = False
    np.testing.assert_allclose(got[is_outside], expected[is_outside], rtol=0, atol=1e-4)
    if abs(huge) < 1e30:
        assert_close(got[~is_outside], expected[~is_outside].astype("f4"))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("channels", "taps"), [(16, (3, 3)), (33, (1, 3)), (200, (3, 2)), (17, (7, 7)), (600, (1, 1))]
)
def test_weights_that_are_inputs(target, channels, taps):
    x, w = torch.tensor(random((2, channels, 9, 11))), torch.tensor(random((70, channels, *taps)))
    torch.compiler.reset()
    fast = torch.compile(nn.functional.conv2d, backend="rlx", options={"target": target})
    expected = nn.functional.conv2d(x.double(), w.double(), padding=1).float().numpy()
    for weights in (w, w.contiguous(memory_format=torch.channels_last)):
        assert_close(fast(x, weights, padding=1).numpy(), expected)


@pytest.mark.parametrize("kind", ["max", "mean"])
@pytest.mark.parametrize("dynamic", [False, True])
def test_pools(kind, dynamic):
    x = random((2, 19, 9, 12))
    x[0, 3, 4, 4] = np.nan
    pool = nn.functional.max_pool2d if kind == "max" else nn.functional.avg_pool2d
    expected = pool(torch.from_numpy(x), (3, 4), (2, 1), (1, 2)).numpy()
    window = "kernel = [3, 4] stride = [2, 1] padding = [1, 2]"
    op = f"rlx.pool %0 kind = {kind} {window} : {{0}} -> {{r}}"
    assert_close(run(make_program(op, [x], [expected], dynamic), [x])[0], expected)


class Branching(nn.Module):
    """Each op that a transpose moves past, and some that stop it."""

    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(9, 9, 3, padding=1), nn.Conv2d(14, 8, (2, 3), 2)

    def forward(self, x):
        y = self.first(x).relu() + x
        y = y * y.mean((2, 3), keepdim=True).sigmoid() - y.amax(1, keepdim=True) + x[0, :, :1]
        z = torch.cat([y[:, 2:7], y.flip(2)], 1)[:, :, ::2]
        z = self.second(nn.functional.pad(z, (0, 1, 2, 0), value=0.5))
        pooled = nn.functional.avg_pool2d(z, 99, ceil_mode=True)
        return z, z.sum(2), y.permute(3, 0, 2, 1).sum(1) > 0, z.flatten(2), pooled


@pytest.mark.parametrize("dynamic", [False, True])
def test_layouts_between_convolutions(dynamic):
    torch.manual_seed(0)
    torch.compiler.reset()
    model, x = Branching(), torch.randn(2, 9, 11, 10)
    with torch.no_grad():
        results = torch.compile(model, backend=rlx.torch.backend, dynamic=dynamic)(x)
        for got, expected in zip(results, model(x), strict=True):
            assert_close(got.numpy(), expected.numpy())


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(("channels", "size"), [(131, 5), (300, 3), (512, 7)])
def test_depthwise_with_more_channels_than_a_chunk(channels, size, dynamic):
    x, w = random((2, channels, 9, 8)), random((channels, 1, size, size))
    check(x, w, dynamic=dynamic, padding=[size // 2] * 2, groups=channels)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("width", [1, 7, 19, 45])
def test_depthwise_with_pixels_left_after_its_strips(width, stride, dynamic):
    x, w = random((1, 20, 4, width)), random((20, 1, 3, 3))
    check(x, w, dynamic=dynamic, padding=[1, 1], stride=[stride] * 2, groups=20)
