"""Single ONNX nodes with random shapes, types and attributes, beside ONNX Runtime.

Each runs for two sizes of its first operand, so that the second program has dynamic extents.
RLX_ONNX_SEEDS sets how many of each kind are drawn.
"""

import os
import random

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import rlx

KINDS = {}


def kind(function):
    KINDS[function.__name__] = function
    return function


class Chance(random.Random):
    def ints(self, count, low, high):
        return [self.randint(low, high) for _ in range(count)]

    def array(self, shape, dtype="f4"):
        values = np.random.default_rng(self.getrandbits(32)).standard_normal(shape) * 5
        return np.asarray(abs(values) if dtype[0] == "u" else values).astype(dtype)

    def window(self, rank, dilates=True):
        sizes = self.ints(rank, 1, 3)
        given = {"kernel_shape": sizes, "strides": self.ints(rank, 1, 3)}
        if self.random() < 0.3:
            # With a stride past the window, ONNX Runtime departs from the specification.
            given["strides"] = list(map(min, sizes, given["strides"]))
            return given | {"auto_pad": self.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}
        low = [self.randrange(size) for size in sizes]
        given["pads"] = low + self.choice([low, [self.randrange(size) for size in sizes]])
        return given | ({"dilations": self.ints(rank, 1, 2)} if dilates else {})


# Each gives the op, the shape and the type of its first operand, the other operands, and the
# attributes. The axes with a negative extent are the ones that grow.


@kind
def pool(r):
    op, rank = r.choice(["MaxPool", "AveragePool", "LpPool"]), r.randint(1, 3)
    given = r.window(rank, op == "MaxPool")
    given |= {"ceil_mode": r.randint(0, 1)} if "pads" in given else {}
    given |= {"count_include_pad": r.randint(0, 1)} if op == "AveragePool" else {}
    return op, [-2, 3, *r.ints(rank - 1, 5, 8), -6], "f4", [], given


@kind
def convolution(r):
    op, rank, groups = r.choice(["Conv", "ConvTranspose"]), r.randint(1, 3), r.randint(1, 2)
    given = r.window(rank) | {"group": groups}
    channels = [6, 4 // groups] if op == "Conv" else [4, 6 // groups]
    if op == "ConvTranspose" and "pads" in given:
        given["output_padding"] = [r.randrange(step) for step in given["strides"]]
    weights = [r.array(channels + given["kernel_shape"]), r.array(6)][: r.randint(1, 2)]
    return op, [-2, 4, *r.ints(rank - 1, 5, 8), -6], "f4", weights, given


@kind
def resize(r):
    modes = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    given = {"mode": r.choice(["nearest", "linear", "cubic"])}
    given["coordinate_transformation_mode"] = r.choice(modes)
    given["nearest_mode"] = r.choice(["round_prefer_floor", "round_prefer_ceil", "floor"])
    scales = np.float32([1, 1, *r.choices([0.5, 1, 1.5, 2, 4], k=2)])
    sizes = np.array([1, 2, *r.ints(2, 1, 16)])
    return "Resize", [1, 2, 4, -8], "f4", r.choice([[None, scales], [None, None, sizes]]), given


@kind
def slicing(r):
    ends = [*range(-9, 9), 2**62, -(2**62)]
    lists = r.choices(ends, k=2), r.choices(ends, k=2), r.sample([0, -1, 1], 2)
    steps = r.choices([1, 1, 2, 5, -1, -2], k=2)
    return "Slice", [-3, 7, -6], r.choice(["f4", "i8"]), [*map(np.array, (*lists, steps))], {}


@kind
def padding(r):
    mode, dtype = r.choice(["constant", "reflect", "edge", "wrap"]), r.choice(["f4", "i4"])
    amounts = np.array(r.ints(6, -1 if mode == "constant" else 0, 2))
    return "Pad", [-4, 5, -4], dtype, [amounts, r.array((), dtype)], {"mode": mode}


@kind
def reduction(r):
    op = r.choice(["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSumExp", "SumSquare"])
    dtype = r.choice(["f4", "f8"] + ["i8", "i4"] * (op in ("Sum", "Max", "Min", "L1")))
    axes = np.array(r.sample([0, 1, -1], r.randint(0, 3)), "i8")
    return f"Reduce{op}", [-2, 3, -2], dtype, [axes], {"keepdims": r.randint(0, 1)}


@kind
def ranking(r):
    axis, flag = r.randint(-2, 1), r.randint(0, 1)
    op, operands, given = r.choice([
        ("ArgMax", [], {"axis": axis, "select_last_index": flag, "keepdims": r.randint(0, 1)}),
        ("ArgMin", [], {"axis": axis, "select_last_index": flag}),
        ("TopK", [np.array([3])], {"axis": axis, "largest": flag}),
        ("CumSum", [np.array(axis)], {"exclusive": flag, "reverse": r.randint(0, 1)}),
    ])  # fmt: skip
    return op, [-9, -12], r.choice(["f4", "i4"]), operands, given


@kind
def arithmetic(r):
    op = r.choice(["Add", "Sub", "Mul", "Div", "Mod", "Pow", "Max", "Min", "Less", "Equal"])
    dtype = r.choice(["f4", "f8", "i4", "i8"] + ["u4", "u8", "u1", "i1"] * (op != "Pow"))
    other = r.array(r.choice([(), (1,), (5,), (3, 1)]), dtype)
    other = (abs(other) % 4).astype("i8").astype(dtype) if op == "Pow" else other + (other == 0)
    if dtype in ("i8", "u8") and op != "Pow":
        other = other * (2**40 + 1)
    given = {"fmod": int(dtype[0] == "f" or (dtype[1] < "8" and r.random() < 0.5))}
    return op, [-2, 3, 5], dtype, [np.asarray(other, dtype)], given if op == "Mod" else {}


@kind
def function(r):
    op = r.choice(["Cast", "Elu", "Selu", "Celu", "HardSigmoid", "LeakyRelu", "ThresholdedRelu"])
    types = [1, 3, 5, 6, 7, 9, 10, 11]
    given = {"to": r.choice(types)} if op == "Cast" else {"alpha": r.choice([0.3, 1.7])}
    return op, [-2, 9], r.choice(["f4", "i8", "u1"]) if op == "Cast" else "f4", [], given


@kind
def indexing(r):
    axis, indices = r.randint(-3, 2), np.array(r.ints(8, -4, 3)).reshape(2, 2, 2)
    reduction = {"reduction": r.choice(["add", "mul", "max", "min"])}
    op, operands, given = r.choice([
        ("Gather", [r.choice([indices, indices[0, 0, 0], indices.astype("i4")])], {"axis": axis}),
        ("GatherElements", [indices], {"axis": axis}),
        ("GatherND", [indices], {}),
        ("ScatterElements", [indices, r.array((2, 2, 2))], {"axis": axis} | reduction),
        ("ScatterND", [indices, r.array((2, 2, 5))], reduction),
        ("Tile", [np.array(r.ints(3, 1, 3))], {}),
        ("Trilu", [np.array(axis)], {"upper": axis % 2}),
        ("Flatten", [], {"axis": axis}),
        ("Reshape", [np.array(r.choice([[0, -1], [-1, 0, 1], [5, -1]]))], {}),
        ("Expand", [np.array(r.choice([[2, 1, 1, 1], [1], [1, 5]]))], {}),
    ])  # fmt: skip
    return op, [-4, 4, 5], "f4", operands, given


@kind
def product(r):
    equation = r.choice(["abc,cd->dba", "...c,cd", "abc,cd->b", "bac,ca", "a...c,cd->d..."])
    op, operands, given = r.choice([
        ("Einsum", [r.array((5, 4))], {"equation": equation}),
        ("MatMul", [r.array(r.choice([(5,), (5, 300), (2, 1, 5, 3)]))], {}),
        ("LayerNormalization", [r.array(5), r.array(5)], {}),
        ("InstanceNormalization", [r.array(4), r.array(4)], {}),
        ("LogSoftmax", [], {"axis": r.randint(-3, 2)}),
    ])  # fmt: skip
    return op, [-2, 4, 5], "f4", operands, given


@kind
def recurrent(r):
    (op, gates), sides = r.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)]), r.randint(1, 2)
    direction = r.choice(["forward", "reverse"]) if sides == 1 else "bidirectional"
    given = {"hidden_size": 4, "direction": direction} | r.choice([{}, {"clip": 1.0}])
    given |= {"linear_before_reset": r.randint(0, 1)} if op == "GRU" else {}
    shapes = (sides, 4 * gates, 5), (sides, 4 * gates, 4), (sides, 8 * gates)
    weights = [r.array(shape) / 20 for shape in shapes]
    return op, [-3, 2, 5], "f4", [*weights, r.choice([None, np.int32([3, 2])])], given


def make_model(op, shape, dtype, operands, attributes):
    names = ["" if x is None else f"c{i}" for i, x in enumerate(operands)]
    outputs = ["y", "z"][: 1 + (op in ("TopK", "RNN", "GRU", "LSTM"))]
    extents = [f"n{i}" if size < 0 else size for i, size in enumerate(shape)]
    graph = helper.make_graph(
        [helper.make_node(op, ["x", *names], outputs, **attributes)],
        "node",
        [
            helper.make_tensor_value_info(
                "x", helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), extents
            )
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [
            numpy_helper.from_array(np.asarray(x), k)
            for k, x in zip(names, operands, strict=True)
            if k
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


@pytest.mark.parametrize("seed", range(int(os.environ.get("RLX_ONNX_SEEDS", "4"))))
@pytest.mark.parametrize("name", KINDS)
def test_a_node(name, seed):
    r = Chance(seed)
    _, shape, dtype, _, _ = drawn = KINDS[name](r)
    model = make_model(*drawn).SerializeToString()
    inputs = [r.array([n if n > 0 else more - n for n in shape], dtype) for more in (0, 3)]
    try:
        expected = [onnxruntime.InferenceSession(model).run(None, {"x": x}) for x in inputs]
    except Exception as error:
        pytest.skip(f"ONNX Runtime refuses it: {error}")
    session = rlx.onnx.InferenceSession(model)
    for x, results in zip(inputs, expected, strict=True):
        for got, want in zip(session.run(None, {"x": x}), results, strict=True):
            bound = 1e-5 * abs(want).max(initial=0) if want.dtype.kind == "f" else None
            assert (got.shape, got.dtype) == (want.shape, want.dtype), drawn
            assert (got == want if bound is None else abs(got - want) <= bound).all(), drawn
