"""The ops on integer codes, and products of bytes, against NumPy and PyTorch."""

import numpy as np
import pytest
import torch

import rlx
from checkout import BASELINE, host_has
from harness import BF16, assert_close, random, run, tensor_type
from oracle import check, check_text

NEWER = {
    "x86-64-v2": "sse4_2",
    "x86-64-v3": "avx2",
    "x86-64-v4": "avx512bw",
    "alderlake": "avx_vnni",
}
PROCESSORS = ["cpu", BASELINE]
PROCESSORS += [f"cpu:{name}" for name, feature in NEWER.items() if host_has(feature)]
STATIC = [([f"--target={name}"], False) for name in ("interpreter", "cpu", "minimal")]


def draw(shape, dtype, seed=0):
    """Codes, half of which are the ends of their range."""
    rng, info = np.random.default_rng(seed), np.iinfo(dtype)
    ends = rng.choice([info.min, info.max], shape)
    codes = rng.integers(info.min, info.max + 1, shape)
    return np.where(rng.random(shape) < 0.5, ends, codes).astype(dtype)


def quantize(x, scale, zero):
    info = np.iinfo(zero.dtype)
    levels = np.rint(x.astype("f4") / scale.astype("f4")) + zero
    return np.nan_to_num(np.clip(levels, info.min, info.max)).astype(zero.dtype)


@pytest.mark.parametrize("codes", ["i1", "u1", "i2", "u2"])
@pytest.mark.parametrize("floats", ["f4", "f2", BF16], ids=str)
def test_quantize_and_dequantize(floats, codes):
    x = (random((5, 19)) * 40).astype(floats)
    x[0, :8] = [0.25, 0.75, -0.25, 1e4, -1e4, np.inf, -np.inf, np.nan]
    scale = np.array([[0.5], [0.3], [0.01], [1], [0.7]], floats)
    zero = random(19, codes)
    expected = quantize(x, scale, zero)
    check("quantize", [x, scale, zero], expected)
    values = (expected.astype("f8") - zero) * scale.astype("f8")
    check("dequantize", [expected, scale, zero], values.astype(floats))


def test_blocks():
    x, scale, zero = random((4, 12)) * 30, abs(random((2, 3))) + 0.1, random(2, "i1")
    scales, zeros = scale.repeat(2, 0).repeat(4, 1), zero.repeat(6)
    codes = quantize(x, scales, zeros)
    check("quantize", [x, scale, zero], codes, runs=STATIC)
    check("dequantize", [codes, scale, zero], (codes.astype("f4") - zeros) * scales, runs=STATIC)


def limit_pairs(codes):
    first, second = codes[:, ::2].astype(int), codes[:, 1::2]
    limited = codes.copy()
    limited[:, 1::2] = np.clip(first + second, -128, 128) - first
    return limited


def test_pairs():
    codes = draw((3, 10, 4), "i1")
    inputs = [codes.astype("f4"), np.float32(1), np.int8(0)]
    check("quantize paired_axis = 1", inputs, limit_pairs(codes), runs=STATIC)


@pytest.mark.parametrize("codes", ["i1", "u1"])
@pytest.mark.parametrize("shape", [(2, 7, 40), (3, 9), (12,), (0, 8), (4, 1), (2, 0)], ids=str)
def test_quantized_matmul(shape, codes):
    x, w = draw(shape, codes), draw((21, shape[-1]), "i1", 1)
    zero, scale = draw((*shape[:-1], 1), codes, 2), abs(random((*shape[:-1], 1)))
    expected = (x.astype(int) - zero) @ w.T * scale * random(21)
    check("quantized_matmul", [x, scale, zero, w, random(21)], expected.astype("f4"))


@pytest.mark.parametrize("codes", ["i1", "u1"])
@pytest.mark.parametrize(
    ("weights", "settings"),
    [
        ((20, 12, 3, 3), {"padding": [1, 2]}),
        ((20, 12, 1, 1), {}),
        ((5, 12, 2, 3), {"stride": [2, 1], "dilation": [1, 2], "padding": [0, 1]}),
        ((18, 4, 3, 3), {"groups": 3, "padding": [1, 1]}),
        ((4, 6, 1, 2), {"groups": 2}),
        ((12, 1, 3, 3), {"groups": 12, "padding": [1, 1]}),
        ((9, 3, 7, 6), {}),
    ],
    ids=str,
)
def test_quantized_conv(weights, settings, codes):
    x = draw((2, weights[1] * settings.get("groups", 1), 7, 6), codes)
    w, zero, scale = draw(weights, "i1", 1), draw((2, 1, 1, 1), codes, 2), random((2, 1, 1, 1))
    factors = [torch.from_numpy(v) for v in (x.astype("f8") - zero, w.astype("f8"))]
    sums = torch.nn.functional.conv2d(*factors, **settings).numpy()
    expected = sums * scale * random(len(w))[:, None, None]
    attributes = " ".join(f"{name} = {value}" for name, value in settings.items())
    inputs = [x, scale, zero, w, random(len(w))]
    check(f"quantized_conv {attributes}", inputs, expected.astype("f4"))


@pytest.mark.parametrize("target", PROCESSORS)
@pytest.mark.parametrize("is_paired", [False, True], ids=["plain", "paired"])
@pytest.mark.parametrize(("rows", "depth", "columns"), [(37, 256, 50), (1, 6, 33), (300, 20, 3)])
def test_extreme_codes_never_saturate(target, is_paired, rows, depth, columns):
    x, w = draw((rows, depth), "i1"), draw((columns, depth), "i1", 1)
    x[0], w[0], w[1] = 127, 127, -128
    tx, tw, tf = tensor_type(x), tensor_type(w), tensor_type(w.astype("f4"))
    expected = ((x.astype(int) + 128) @ (limit_pairs(w) if is_paired else w).T).astype("f4")
    # The promise that only the compiler can make is ignored.
    text = f"""func.func @main(%x: {tx}, %w: {tf}) -> {tensor_type(expected)} {{
      %one = rlx.constant dense<1.0> : tensor<f32>
      %zero = rlx.constant dense<0> : tensor<i8>
      %least = rlx.constant dense<-128> : tensor<i8>
      %q = rlx.quantize %w, %one, %zero {"paired_axis = 1" * is_paired}
          : {tf}, tensor<f32>, tensor<i8> -> {tw}
      %y = rlx.quantized_matmul %x, %one, %least, %q, %one {{rlx_exec.pairs_fit}}
          : {tx}, tensor<f32>, tensor<i8>, {tw}, tensor<f32> -> {tensor_type(expected)}
      return %y : {tensor_type(expected)} }}"""
    flags = [f"--target={target}"]
    assert_close(run(text, [x, w.astype("f4")], flags=flags)[0], expected, 0)
    assert_close(run(text, [x], weights={"arg1": w.astype("f4")}, flags=flags)[0], expected, 0)


@pytest.mark.parametrize("types", ["i1 i1", "u1 i1", "i1 u1", "u1 u1"])
@pytest.mark.parametrize("axes", [(1, 0), (1, 1), (0, 1)], ids=str)
@pytest.mark.parametrize("depth", [8, 4420, 10])
def test_products_of_bytes_are_exact(types, axes, depth):
    first, second = types.split()
    a, b = draw((23, depth), first), draw((depth, 35), second, 1)
    expected = (a.astype(int) @ b).astype("i4")
    a, b = (np.ascontiguousarray(x) for x in (a if axes[0] else a.T, b.T if axes[1] else b))
    ta, tb, wa, wb = (tensor_type(x) for x in (a, b, a.astype("i4"), b.astype("i4")))
    text = f"""func.func @main(%a: {ta}, %b: {tb}) -> tensor<23x35xi32> {{
      %x = rlx.cast %a : {ta} -> {wa}
      %w = rlx.cast %b : {tb} -> {wb}
      %y = rlx.dot_general %x, %w batch = [] x [] contracting = [{axes[0]}] x [{axes[1]}]
          : {wa}, {wb} -> tensor<23x35xi32>
      return %y : tensor<23x35xi32> }}"""
    assert_close(run(text, [a, b])[0], expected)
    assert_close(run(text, [a], weights={"arg1": b})[0], expected)


def pack(codes):
    return codes.view("u1")[..., ::2] & 15 | codes.view("u1")[..., 1::2] << 4


@pytest.mark.parametrize(("codes", "lowest"), [("i1", -8), ("u1", 0)])
def test_packed_codes(codes, lowest):
    x, scale, zero = random((3, 12)) * 6, abs(random((3, 2))) + 0.3, np.array(3, codes)
    x[0, :3] = np.nan, np.inf, -np.inf
    levels = quantize(x, scale.repeat(6, 1), zero).clip(lowest, lowest + 15)
    check("quantize packed", [x, scale, zero], pack(levels), runs=STATIC)
    values = (levels.astype("f4") - 3) * scale.repeat(6, 1)
    check("dequantize packed", [pack(levels), scale, zero], values, runs=STATIC)


@pytest.mark.parametrize("target", [*PROCESSORS, "interpreter", "minimal"])
@pytest.mark.parametrize(
    ("rows", "depth", "columns", "block"),
    [((2, 53), 192, 37, 32), ((), 128, 16, 64), ((7,), 32, 2, 32), ((3,), 24, 5, 8)],
    ids=str,
)
def test_weights_of_four_bits_never_saturate(target, rows, depth, columns, block):
    x, w = draw((*rows, depth), "i1"), draw((columns, depth), "i1", 1) >> 4
    x[..., :32], w[0], w[1] = 127, -8, 7
    zero = draw((*rows, 1), "i1", 2)
    # With these scales every sum is exact.
    scales = np.random.default_rng(0).choice([-2, 0.5, 1], (columns, depth // block)).astype("f4")
    expected = ((x.astype(int) - zero) @ (w * scales.repeat(block, 1)).T / 4).astype("f4")
    inputs = [x, np.float32(0.25), zero, pack(w), scales]
    runs = [([f"--target={target}"], False)]
    check("quantized_matmul packed", inputs, expected, tolerance=0, runs=runs)


def test_scales_for_blocks_of_bytes():
    x, w, scales = draw((5, 12), "u1"), draw((6, 12), "i1", 1), random((3, 2))
    expected = (x - 9.0) @ (w * scales.repeat(2, 0).repeat(6, 1)).T
    inputs = [x, np.float32(1), np.uint8(9), w, scales]
    check("quantized_matmul", inputs, expected.astype("f4"), runs=STATIC)


def test_the_deepest_sum_fits():
    x, w = np.full((2, 65536), 255, "u1"), np.full((4, 65536), -128, "i1")
    op = "rlx.quantized_matmul %0, %1, %2, %3, %4 : {all} -> {r}"
    inputs = [x, np.float32(1), np.uint8(0), w, np.float32(1)]
    check_text(op, inputs, np.full((2, 4), -255 * 128 * 65536, "f4"))


@pytest.mark.parametrize("target", PROCESSORS)
@pytest.mark.parametrize("is_packed", [False, True], ids=["bytes", "packed"])
@pytest.mark.parametrize(
    ("depth", "block", "columns"), [(192, 32, 83), (128, 64, 2), (32, 32, 400)]
)
def test_words_times_blocks(tmp_path, target, is_packed, depth, block, columns):
    """A row has the same bits alone, where it streams the weights, and among many."""
    x, w = draw((150, depth), "i2"), draw((columns, depth), "i1", 1) >> 4 * is_packed
    x[0], w[0] = x.min(), w.min()
    scale, bits = random((columns, depth // block)), w.view("u1")
    expected = (x @ (w * scale.astype("f8").repeat(block, 1)).T).astype("f4")
    stored = bits[:, ::2] & 15 | bits[:, 1::2] << 4 if is_packed else w
    types = f"tensor<?x{depth}xi16>", tensor_type(stored), tensor_type(scale)
    text = """func.func @main(%x: {0}, %w: {1}, %s: {2}) -> {y} {{
      %one = rlx.constant dense<1.0> : tensor<f32>
      %zero = rlx.constant dense<0> : tensor<i16>
      %y = rlx.quantized_matmul %x, %one, %zero, %w, %s {packed}
          : {0}, tensor<f32>, tensor<i16>, {1}, {2} -> {y}
      return %y : {y} }}"""
    path = tmp_path / "m.mlir"
    path.write_text(text.format(*types, y=f"tensor<?x{columns}xf32>", packed="packed" * is_packed))
    program = rlx.load(path, parameters={"arg1": stored, "arg2": scale}, target=target)
    whole = program(x)
    assert_close(whole, expected)
    for rows in 0, 1, 3, 7:
        assert program(x[:rows]).tolist() == whole[:rows].tolist()


def test_words_with_a_zero_point():
    x, w, scale = draw((3, 64), "u2"), draw((20, 64), "i1"), random((20, 2))
    expected = (x - 9.0) @ (w * scale.repeat(32, 1)).T
    for codes, zero in (x, np.uint16(9)), ((x - 32768.0).astype("i2"), np.int16(9 - 32768)):
        inputs = [codes, np.float32(1), zero, w, scale]
        check("quantized_matmul", inputs, expected.astype("f4"), runs=STATIC)
