"""Each rlx op against NumPy, on each kind of target, with static and dynamic extents."""

import itertools

import numpy as np
import pytest
import scipy.special

from harness import BF16, assert_close, element_type, random, run, tensor_type


@pytest.fixture(params=["cpu", "minimal", "interpreter"])
def target(request):
    return request.param


@pytest.fixture(params=["static", "dynamic"])
def check(request, target):
    """`check(op, inputs, expected)`. In `op`, `%0`... are the inputs and `{0}`... their types."""
    dynamic = request.param == "dynamic"

    def check(op, inputs, expected, *, result=None, tolerance=None):
        types = [tensor_type(x, dynamic) for x in inputs]
        # `result` lists the axes that stay static in the result, where the default is wrong.
        shape = "".join(
            f"{n}x" if not dynamic or (n == 1 if result is None else axis in result) else "?x"
            for axis, n in enumerate(expected.shape)
        )
        r = f"tensor<{shape}{element_type(expected.dtype)}>"
        arguments = ", ".join(f"%{i}: {t}" for i, t in enumerate(types))
        body = op.format(*types, all=", ".join(types), r=r)
        text = f"func.func @main({arguments}) -> {r} {{\n%r = {body}\nreturn %r : {r}\n}}"
        assert_close(run(text, inputs, flags=[f"--target={target}"])[0], expected, tolerance)

    return check


def run_many(target, ops, inputs):
    """Runs one function that returns `%r = op` for each `(op, result type)`."""
    arguments = ", ".join(f"%{i}: {tensor_type(x)}" for i, x in enumerate(inputs))
    types = ", ".join(t for _, t in ops)
    body = "\n".join(f"%r{i} = {op}" for i, (op, _) in enumerate(ops))
    values = ", ".join(f"%r{i}" for i in range(len(ops)))
    text = f"func.func @main({arguments}) -> ({types}) {{\n{body}\nreturn {values} : {types}\n}}"
    return run(text, inputs, len(ops), flags=[f"--target={target}"])


def softplus(x):
    return np.logaddexp(x, 0)


def hard_sigmoid(x):
    return np.clip(x + 3, 0, 6) / 6


FLOAT_FUNCTIONS = {
    "neg": np.negative, "abs": np.abs, "floor": np.floor, "ceil": np.ceil, "round": np.rint,
    "sign": lambda x: np.nan_to_num(np.sign(x)), "recip": np.reciprocal, "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x), "exp": np.exp, "log": np.log, "sin": np.sin, "cos": np.cos,
    "tan": np.tan, "atan": np.arctan, "tanh": np.tanh, "erf": scipy.special.erf,
    "sigmoid": scipy.special.expit, "relu": lambda x: np.maximum(x, 0),
    "silu": lambda x: x * scipy.special.expit(x), "gelu": lambda x: x * scipy.special.ndtr(x),
    "gelu_approx": lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)), "softplus": softplus,
    "log_sigmoid": lambda x: -softplus(-x), "mish": lambda x: x * np.tanh(softplus(x)),
    "softsign": lambda x: x / (1 + np.abs(x)), "hard_sigmoid": hard_sigmoid,
    "hard_swish": lambda x: x * hard_sigmoid(x), "cbrt": np.cbrt, "expm1": np.expm1,
    "round_away": lambda x: np.trunc(x + np.copysign(0.5, x)), "log1p": np.log1p,
    "erfc": scipy.special.erfc, "asin": np.arcsin, "acos": np.arccos, "sinh": np.sinh,
    "cosh": np.cosh, "asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh,
}  # fmt: skip


@pytest.mark.parametrize("dtype", ["f2", BF16, "f4", "f8"], ids=str)
def test_unary_on_floats(target, dtype):
    edges = [0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 1e-4, 30, -30, np.inf, -np.inf, np.nan]
    x = np.concatenate([edges, 3 * random(50)]).astype(dtype)
    t = tensor_type(x)
    results = run_many(target, [(f"rlx.unary {kind} %0 : {t}", t) for kind in FLOAT_FUNCTIONS], [x])
    tolerance = {2: 1e-2 if dtype == BF16 else 1e-3, 4: 1e-5, 8: 1e-12}[x.itemsize]
    for (kind, function), got in zip(FLOAT_FUNCTIONS.items(), results, strict=True):
        with np.errstate(all="ignore"):
            want = function(x.astype("f8")).astype(dtype).astype("f8")
        np.testing.assert_allclose(
            got.astype("f8"), want, tolerance, tolerance / 1000, err_msg=kind
        )


def integer_cases(dtype):
    info = np.iinfo(dtype)
    values = {0, 1, 2, 3, 7, info.bits - 1, info.bits, info.max, info.min, -1, -2, -7}
    return sorted(v for v in values if v >= info.min)


def wrap(values, dtype):
    return np.array([int(v) % 2**64 for v in values], np.uint64).astype(dtype)


def quotient(a, b):
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "u4", "i8", "u8"])
def test_integer_arithmetic_is_total(target, dtype):
    bits = np.iinfo(dtype).bits
    functions = {
        "binary add": lambda a, b: a + b,
        "binary sub": lambda a, b: a - b,
        "binary mul": lambda a, b: a * b,
        "binary div": quotient,
        "binary mod": lambda a, b: a - b * quotient(a, b) if b else 0,
        "binary pow": lambda a, b: pow(a, b, 2**64) if b >= 0 or abs(a) == 1 else 0,
        "binary max": max,
        "binary min": min,
        "binary and": lambda a, b: a & b,
        "binary or": lambda a, b: a | b,
        "binary xor": lambda a, b: a ^ b,
        "binary shl": lambda a, b: a << (b if 0 <= b < bits else bits),
        "binary shr": lambda a, b: a >> (b if 0 <= b < bits else bits),
        "unary neg": lambda a, _: -a,
        "unary abs": lambda a, _: abs(a),
        "unary sign": lambda a, _: (a > 0) - (a < 0),
        "unary relu": lambda a, _: max(a, 0),
        "unary not": lambda a, _: ~a,
        "unary popcount": lambda a, _: (a % 2**bits).bit_count(),
        "unary clz": lambda a, _: bits - (a % 2**bits).bit_length(),
    }
    pairs = list(itertools.product(integer_cases(dtype), repeat=2))
    inputs = [np.array(column, dtype) for column in zip(*pairs, strict=True)]
    t = tensor_type(inputs[0])
    signature = {"unary": f"%0 : {t}", "binary": f"%0, %1 : {t}, {t} -> {t}"}
    ops = [(f"rlx.{name} {signature[name.split()[0]]}", t) for name in functions]
    for (name, function), got in zip(functions.items(), run_many(target, ops, inputs), strict=True):
        np.testing.assert_array_equal(got, wrap([function(*p) for p in pairs], dtype), name)


@pytest.mark.parametrize("dtype", [BF16, "f4", "f8"], ids=str)
def test_binary_and_compare_on_floats(target, dtype):
    values = np.array([0, -0.0, 1, -1.5, 4, np.inf, -np.inf, np.nan], dtype)
    a, b = values[:, None], values
    functions = {
        "binary add": np.add, "binary sub": np.subtract, "binary mul": np.multiply,
        "binary div": np.divide, "binary max": np.maximum, "binary min": np.minimum,
        "binary pow": np.power, "binary mod": np.fmod, "binary atan2": np.arctan2,
        "compare eq": np.equal, "compare ne": np.not_equal, "compare lt": np.less,
        "compare le": np.less_equal, "compare gt": np.greater, "compare ge": np.greater_equal,
    }  # fmt: skip
    with np.errstate(all="ignore"):
        expected = [f(a.astype("f8"), b.astype("f8")) for f in functions.values()]
    expected = [x if x.dtype == bool else x.astype(dtype) for x in expected]
    operands = f"%0, %1 : {tensor_type(a)}, {tensor_type(b)}"
    ops = [
        (f"rlx.{name} {operands} -> {tensor_type(x)}", tensor_type(x))
        for name, x in zip(functions, expected, strict=True)
    ]
    for got, want in zip(run_many(target, ops, [a, b]), expected, strict=True):
        assert_close(got, want)


def cast_all(target, x, dtypes):
    types = [tensor_type(np.empty(x.shape, dtype)) for dtype in dtypes]
    return run_many(target, [(f"rlx.cast %0 : {tensor_type(x)} -> {t}", t) for t in types], [x])


@pytest.mark.parametrize("dtype", ["f2", BF16, "f4", "f8"], ids=str)
def test_cast_to_integer_saturates(target, dtype):
    values = [0, 0.9, -0.9, 1.9, -1.9, 127.5, 300, -300, 2**31, -(2**31), 2**63, 1e30, -1e30]
    with np.errstate(over="ignore"):
        x = np.array([*values, np.inf, -np.inf, np.nan], "f8").astype(dtype)
    dtypes = ["i1", "u1", "i4", "u4", "i8", "u8"]
    *results, flags = cast_all(target, x, [*dtypes, bool])
    whole = [int(v) for v in np.nan_to_num(x.astype("f8"))]
    for to, got in zip(dtypes, results, strict=True):
        info = np.iinfo(to)
        assert got.tolist() == [min(max(v, info.min), info.max) for v in whole]
    assert flags.tolist() == [v != 0 for v in x.astype("f8")]


def test_cast_to_a_short_float_rounds_once(target):
    # Each is just above a tie of the short type, by less than f32 can hold.
    f16, bf16 = cast_all(target, np.array([1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-40]), ["f2", BF16])
    assert (float(f16[0]), float(bf16[1])) == (1 + 2**-10, 1 + 2**-7)
    (bf16,) = cast_all(target, np.array([2**62 + 2**54 + 1, -(2**30) - 2**22 - 1, 257]), [BF16])
    assert bf16.astype("f8").tolist() == [2**62 + 2**55, -(2**30) - 2**23, 256]


def test_cast_between_integers_wraps(target):
    dtypes = ["i1", "u2", "i8", "u8", bool, "f4"]
    for x in (np.array(integer_cases(dtype), dtype) for dtype in ("i4", "u4")):
        for to, got in zip(dtypes, cast_all(target, x, dtypes), strict=True):
            assert_close(got, x.astype(to), 0)


def test_where_ignores_the_side_not_chosen(check):
    c, a, b = random((5, 1), bool), random((5, 19)), np.full(19, np.nan, "f4")
    check("rlx.where %0, %1, %2 : {all} -> {r}", [c, a, b], np.where(c, a, b))


def test_bitcast(check):
    x = random(21)
    check("rlx.bitcast %0 : {0} -> {r}", [x], x.view("u4"))


@pytest.mark.parametrize("perm", [[2, 0, 1], [-2, 0, -1]])
def test_transpose(check, perm):
    x = random((3, 18, 35))
    check(f"rlx.transpose %0 perm = {perm} : {{0}} -> {{r}}", [x], x.transpose(perm))


def test_reverse(check):
    x = random((3, 4, 35), "i2")
    check("rlx.reverse %0 axes = [0, -1] : {0}", [x], np.flip(x, (0, -1)))


@pytest.mark.parametrize("axis", [0, -1])
def test_concat(check, axis):
    pieces = [np.moveaxis(random((n, 5), bool), 0, axis) for n in (2, 0, 1, 19)]
    op = f"rlx.concat %0, %1, %2, %3 axis = {axis} : {{all}} -> {{r}}"
    check(op, pieces, np.concatenate(pieces, axis))


@pytest.mark.parametrize(
    ("start", "length", "step"),
    [(3, 4, 1), (20, 21, -1), (1, 7, 3), (19, 4, -6), (99, 0, 2), (5, 1, 9)],
)
def test_slice(check, start, length, step):
    x = random((3, 21))
    op = f"rlx.slice %0 axis = -1 window = [{start}, {length}] step = {step} : {{0}} -> {{r}}"
    check(op, [x], x[:, start + step * np.arange(length)], result=[1])


@pytest.mark.parametrize(
    ("mode", "numpy_mode"),
    [("constant", "constant"), ("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")],
)
@pytest.mark.parametrize("pads", [([2, 0, 1], [1, 0, 4]), ([0, 2, 0], [3, 2, 0])])
def test_pad(check, mode, numpy_mode, pads):
    x = random((4, 3, 5))
    value, extra = (
        ("value(2.5 : f32)", {"constant_values": 2.5}) if mode == "constant" else ("", {})
    )
    op = f"rlx.pad {mode} %0 low = {pads[0]} high = {pads[1]} {value} : {{0}} -> {{r}}"
    check(op, [x], np.pad(x, list(zip(*pads, strict=True)), numpy_mode, **extra))


def test_pad_up_to_the_limit_of_its_mode(check):
    x = random(3)
    check("rlx.pad circular %0 low = [3] high = [3] : {0} -> {r}", [x], np.pad(x, 3, "wrap"))
    check("rlx.pad reflect %0 low = [2] high = [2] : {0} -> {r}", [x], np.pad(x, 2, "reflect"))
    check("rlx.pad constant %0 low = [1] high = [2] : {0} -> {r}", [x[:0]], np.zeros(3, "f4"))


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("dtype", ["i1", "i4", "u8"])
def test_gather_clamps(check, axis, dtype):
    x, info = random((5, 4, 19)), np.iinfo(dtype)
    indices = np.array([[0, 3, info.max], [info.min, 2, 50]], dtype)
    clamped = np.array([[min(int(i), 99) for i in row] for row in indices])
    op = f"rlx.gather %0, %1 axis = {axis} : {{all}} -> {{r}}"
    check(op, [x, indices], np.take(x, clamped, axis, mode="clip"))


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("dtype", ["f4", "i4", BF16], ids=str)
def test_scatter_add_accumulates_and_drops(check, axis, dtype):
    indices = np.array([4, -1, 0, 4, 6, 5, 2**31 - 1], "i4")
    updates = random((7, 3, 37), dtype)
    expected = np.zeros((6, 3, 37))
    kept = (indices >= 0) & (indices < 6)
    np.add.at(expected, indices[kept], updates[kept].astype("f8"))
    op = f"rlx.scatter_add %0, %1 axis = {axis} size = [6] : {{all}} -> {{r}}"
    inputs = [np.moveaxis(updates, 0, axis), indices]
    check(op, inputs, np.moveaxis(expected, 0, axis).astype(dtype), result=[axis % 3])


def test_update_slice(check):
    x, block = random((5, 4, 20)), random((2, 1, 17))
    expected = x.copy()
    expected[3:, 2:3, 1:18] = block
    check("rlx.update_slice %0, %1 at [3, 2, 1] : {all}", [x, block], expected)


@pytest.mark.parametrize(
    ("shape", "axis", "count"),
    [((1, 6, 19), 1, 1), ((2, 3, 6, 4), 2, 1), ((1, 3), 0, 1), ((2, 7, 4), 1, 3)],
)
@pytest.mark.parametrize(
    ("position", "constant"), [(0, True), (4, True), (4, False), (-3, False), (77, False)]
)
def test_kv_append(target, shape, axis, count, position, constant):
    slot = min(max(position, 0), shape[axis] - count)
    cache = random(shape)
    row = random(np.take(cache, range(count), axis).shape, seed=1)
    updated = cache.copy()
    updated[(slice(None),) * axis + (slice(slot, slot + count),)] = row
    prefix = np.take(updated, range(slot + count), axis)
    extents = ["?" if a == axis and not constant else str(n) for a, n in enumerate(prefix.shape)]
    c, r, p = tensor_type(cache), tensor_type(row), f"tensor<{'x'.join(extents)}xf32>"
    text = f"""
    func.func @main(%cache: {c}, %row: {r}, %given: tensor<i32>) -> ({c}, {p}, {c}) {{
      %fixed = rlx.constant dense<{slot}> : tensor<i32>
      %updated, %prefix = rlx.kv_append %cache, %row, {"%fixed" if constant else "%given"}
          axis = {axis} : {c}, {r}, tensor<i32> -> {p}
      return %updated, %prefix, %cache : {c}, {p}, {c}
    }}"""
    results = run(text, [cache, row, np.int32(position)], 3, flags=[f"--target={target}"])
    for got, want in zip(results, [updated, prefix, cache], strict=True):
        assert_close(got, want, 0)


@pytest.mark.parametrize("kind", ["sum", "mean", "max", "min", "prod"])
@pytest.mark.parametrize(
    ("axes", "keep"), [([-1], False), ([0, 2], True), ([1], False), ([], False)]
)
def test_reduce(check, kind, axes, keep):
    x = 1 + random((3, 5, 70)) / 8
    x[1, 2, 69] = np.nan
    op = f"rlx.reduce {kind} %0 axes = {axes} {'keep_dim' * keep} : {{0}} -> {{r}}"
    check(op, [x], getattr(np, kind)(x, tuple(axes), keepdims=keep))


@pytest.mark.parametrize(
    ("kind", "dtype", "value"),
    [("sum", "f4", 0), ("mean", "f4", np.nan), ("max", "f4", -np.inf), ("min", "f4", np.inf),
     ("prod", "f4", 1), ("max", "i2", -32768), ("min", "u1", 255), ("min", bool, True)],
)  # fmt: skip
def test_reduce_over_no_elements(check, kind, dtype, value):
    op = f"rlx.reduce {kind} %0 axes = [1] : {{0}} -> {{r}}"
    check(op, [np.zeros((3, 0), dtype)], np.full(3, value, dtype))


def test_short_floats_accumulate_in_f32(check):
    x = np.ones((2, 600), BF16)
    check("rlx.reduce sum %0 axes = [1] : {0} -> {r}", [x], np.full(2, 600, BF16), tolerance=0)
    check("rlx.matmul %0, %1 : {all} -> {r}", [x, x.T], np.full((2, 2), 600, BF16), tolerance=0)
    check("rlx.cumsum %0 axis = 1 : {0}", [x], x.astype("f4").cumsum(1).astype(BF16), tolerance=0)


@pytest.mark.parametrize(("shape", "axis"), [((2, 3_000_000), 1), ((1_000_000, 20), 0)])
def test_long_sums_stay_accurate(shape, axis):
    x = np.full(shape, 0.1, "f4")
    want = x.sum(axis, "f8").astype("f4")
    op = f"rlx.reduce sum %0 axes = [{axis}] : {tensor_type(x)} -> {tensor_type(want)}"
    assert_close(run_many("cpu", [(op, tensor_type(want))], [x])[0], want, 3e-5)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("exclusive", [False, True])
def test_cumsum(check, axis, exclusive):
    x = random((6, 2, 37), "i4")
    op = f"rlx.cumsum %0 axis = {axis} {'exclusive' * exclusive} : {{0}}"
    check(op, [x], x.cumsum(axis, "i4") - exclusive * x)


@pytest.mark.parametrize(
    ("lhs", "rhs"),
    [((7, 9), (9, 33)), ((2, 1, 5, 4), (3, 4, 6)), ((3, 0), (0, 4)), ((1, 8), (8, 1))],
)
def test_matmul(check, lhs, rhs):
    a, b = random(lhs), random(rhs)
    check("rlx.matmul %0, %1 : {all} -> {r}", [a, b], a @ b)


@pytest.mark.parametrize(
    ("spec", "batch", "contracting"),
    [
        ("qhd,khd->hqk", "[1] x [1]", "[-1] x [2]"),
        ("qdh,hkd->qk", "[] x []", "[2, 1] x [0, 2]"),
        ("qh,kh->hqk", "[1] x [1]", "[] x []"),
        ("hdq,qdhk->qhk", "[2, 0] x [0, 2]", "[1] x [1]"),
        ("d,d->", "[] x []", "[0] x [0]"),
    ],
)
def test_dot_general(check, spec, batch, contracting):
    sizes = {"q": 5, "h": 3, "d": 18, "k": 21}
    a, b = (random([sizes[c] for c in names]) for names in spec.split("->")[0].split(","))
    op = f"rlx.dot_general %0, %1 batch = {batch} contracting = {contracting} : {{all}} -> {{r}}"
    check(op, [a, b], np.asarray(np.einsum(spec, a, b)))


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_softmax(check, axis, dtype):
    x = (50 * random((4, 3, 37))).astype(dtype)
    x[0, 0, :], x[1, 1, 5], x[2, 2, 7], x[3, 0, :9] = -np.inf, np.nan, np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        e = np.exp(x.astype("f8") - x.max(axis, keepdims=True))
    check(
        f"rlx.softmax %0 axis = {axis} : {{0}}", [x], (e / e.sum(axis, keepdims=True)).astype(dtype)
    )


@pytest.mark.parametrize("axis", [0, -1])
def test_norms(check, axis):
    # A large mean would cancel in a one-pass variance.
    x, gamma, beta = 300 + random((37, 5, 37)), random(37), random(37, seed=1)
    g, b = (v.reshape((37, 1, 1) if axis == 0 else 37) for v in (gamma, beta))

    def scaled(y):
        return y / np.sqrt((y * y).mean(axis, keepdims=True) + 0.25) * g

    wide, rest = x.astype("f8"), f"axis = {axis} eps = 0.25 : {{all}}"
    layer = (scaled(wide - wide.mean(axis, keepdims=True)) + b).astype("f4")
    check(f"rlx.layer_norm %0, %1, %2 {rest}", [x, gamma, beta], layer, tolerance=1e-4)
    check(f"rlx.rms_norm %0, %1, %2 {rest}", [x, gamma, beta], (scaled(wide) + b).astype("f4"))
    check(f"rlx.rms_norm %0, %1 {rest}", [x, gamma], scaled(wide).astype("f4"))


@pytest.mark.parametrize("count", [0, 1, 3])
def test_sizes_that_are_operands(target, count):
    text = """
    func.func @main(%x: tensor<4x6xf32>, %count: tensor<i32>)
        -> (tensor<?x2xf32>, tensor<?x6xf32>, tensor<4x?xf32>, tensor<?x6xf32>, tensor<4x6xf32>) {
      %n = rlx.to_index %count : tensor<i32>
      %iota = rlx.iota [%n, 2] axis = 0 : tensor<?x2xf32>
      %rows = rlx.narrow %x axis = 0 window = [1, %n] : tensor<4x6xf32> -> tensor<?x6xf32>
      %slice = rlx.slice %x axis = 1 window = [5, %n] step = -2 : tensor<4x6xf32> -> tensor<4x?xf32>
      %pad = rlx.pad reflect %x low = [%n, 0] high = [%n, 0] : tensor<4x6xf32> -> tensor<?x6xf32>
      %moved = rlx.update_slice %x, %rows at [0, 0] : tensor<4x6xf32>, tensor<?x6xf32>
      return %iota, %rows, %slice, %pad, %moved
          : tensor<?x2xf32>, tensor<?x6xf32>, tensor<4x?xf32>, tensor<?x6xf32>, tensor<4x6xf32>
    }"""
    x = random((4, 6))
    expected = [
        np.arange(count, dtype="f4").repeat(2).reshape(count, 2),
        x[1 : 1 + count],
        x[:, ::-2][:, :count],
        np.pad(x, [(count, count), (0, 0)], "reflect"),
        np.concatenate([x[1 : 1 + count], x[count:]]),
    ]
    results = run(text, [x, np.int32(count)], 5, flags=[f"--target={target}"])
    for got, want in zip(results, expected, strict=True):
        assert_close(got, want, 0)
