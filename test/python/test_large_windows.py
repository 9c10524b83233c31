"""However large a window is, it takes little memory besides its operands and results."""

import json
import struct

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from jax import export, lax
from torch.nn import functional

import rlx
from harness import assert_close, random, run


def check(path, inputs, expected):
    contents = path.read_bytes()
    (length,) = struct.unpack_from("<Q", contents, 32)
    planned = json.loads(contents[40 : 40 + length])["mainArenaSize"]
    assert planned <= 4 * sum(x.nbytes for x in (*inputs, *expected)) + 64e6
    for got, want in zip(rlx.load(path).run(inputs), expected, strict=True):
        assert_close(got, want, 3e-4)


def pull_back(function):
    return lambda *xs: jax.vjp(function, *xs)[1](jnp.cos(function(*xs) / 100))


def reduce(join, init, *window, stride=1, **options):
    return lambda x: lax.reduce_window(x, init, join, window, [stride] * len(window), **options)


def blur(x, w):
    return lax.conv_general_dilated(x, w, (1, 1), "SAME", feature_group_count=2)


def join_affine(first, second):
    """This does not commute."""
    return first[0] * second[0], first[1] * second[0] + second[1]


PROGRAMS = {
    "blur": (blur, (1, 2, 300, 300), (2, 1, 13, 13)),
    "signal": (pull_back(jnp.convolve), 20_000, 1500),
    "maximum": (pull_back(reduce(lax.max, -np.inf, 13, 13, padding="SAME")), (300, 400)),
    "rolling sum": (reduce(lax.add, 0.0, 777, stride=3, window_dilation=(2,)), 100_000),
    "any body": (
        lambda a, b: reduce(join_affine, (1.0, 0.0), 11, 21)((1 + a / 100, b)),
        (300, 400),
        (300, 400),
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_from_jax(name, tmp_path):
    function, *shapes = PROGRAMS[name]
    inputs = [random(shape, seed=i) for i, shape in enumerate(shapes)]
    rlx.jax.export(function, inputs, tmp_path / "m.rlx")
    check(tmp_path / "m.rlx", inputs, jax.tree.leaves(jax.jit(function)(*inputs)))


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def differentiate_convolution(dy, x, w):
    geometry = [2, 3], [9, 4], [1, 2], False, [0, 0], 2
    return torch.ops.aten.convolution_backward(dy, x, w, None, *geometry, [True, True, False])[:2]


LAYERS = {
    "gradients": (differentiate_convolution, (2, 4, 149, 124), (2, 6, 300, 400), (4, 3, 21, 19)),
    "volume": (
        lambda x, w: [functional.conv3d(x, w, padding=(5, 0, 1))],
        (1, 2, 90, 100, 110),
        (1, 2, 13, 2, 3),
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_from_pytorch(name, tmp_path):
    function, *shapes = LAYERS[name]
    inputs = [random(shape, seed=i) for i, shape in enumerate(shapes)]
    tensors = tuple(map(torch.from_numpy, inputs))
    rlx.torch.export(Function(function), tensors, tmp_path / "m.rlx")
    expected = [y.float().numpy() for y in function(*(x.double() for x in tensors))]
    check(tmp_path / "m.rlx", inputs, expected)


def test_the_gradient_of_a_large_pool():
    x, dy = np.maximum(random((1, 2, 200, 300)), 0).round(), random((1, 2, 100, 300))
    x[0, 0, 50:52, 70] = np.nan
    (got,) = run(
        """func.func @main(%x: tensor<1x2x200x300xf32>, %dy: tensor<1x2x100x300xf32>)
          -> tensor<1x2x200x300xf32> {
          %dx = rlx.max_pool2d_backward %x, %dy kernel = [11, 9] stride = [2, 1] padding = [5, 4]
            : tensor<1x2x200x300xf32>, tensor<1x2x100x300xf32> -> tensor<1x2x200x300xf32>
          return %dx : tensor<1x2x200x300xf32>
        }""",
        [x, dy],
    )
    image = torch.tensor(x, requires_grad=True)
    functional.max_pool2d(image, (11, 9), (2, 1), (5, 4)).backward(torch.from_numpy(dy))
    assert_close(got, image.grad.numpy(), floor=1)


@pytest.mark.parametrize("length", [2, 3, 9])
def test_a_dynamic_input_may_be_shorter_than_its_window(length):
    text = """func.func @main(%x: tensor<1x1x?xf32>, %w: tensor<1x1x4xf32>) -> tensor<1x1x?xf32> {
      %y = "stablehlo.convolution"(%x, %w) {batch_group_count = 1, feature_group_count = 1,
        dimension_numbers = #stablehlo.conv<raw input_feature_dimension = 1,
          input_spatial_dimensions = [2], kernel_input_feature_dimension = 1,
          kernel_spatial_dimensions = [2], output_feature_dimension = 1,
          output_spatial_dimensions = [2]>}
        : (tensor<1x1x?xf32>, tensor<1x1x4xf32>) -> tensor<1x1x?xf32>
      return %y : tensor<1x1x?xf32>
    }"""
    x, w = random((1, 1, length)), random((1, 1, 4))
    expected = np.float32([x[0, 0, i : i + 4] @ w[0, 0] for i in range(length - 3)])
    assert_close(run(text, [x, w])[0], expected[None, None])


def test_a_rolling_maximum_of_a_dynamic_length():
    function = reduce(lax.max, -np.inf, 100, padding="SAME")
    shape = jax.ShapeDtypeStruct(export.symbolic_shape("n"), "f4")
    text = export.export(jax.jit(function))(shape).mlir_module()
    for x in random(1), random(345):
        assert_close(run(text, [x])[0], function(x))
