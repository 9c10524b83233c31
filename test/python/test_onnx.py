"""ONNX models, beside ONNX Runtime and the node tests of the `onnx` package."""

import functools
import os
import random
import re
import subprocess
import sys
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import scipy.stats
from huggingface_hub import hf_hub_download
from onnx import numpy_helper

import rlx
from torch_calls import spy

# With RLX_ONNX_NODES=all every node test runs.
SAMPLE = 150
# Their expected values are those of NumPy's generator.
RANDOM = "bernoulli|random|multinomial|training_dropout"


def parse(text, opset=21, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(x, k) for k, x in weights.items())
    return model


def make_layer(opset=21):
    rng = np.random.default_rng(0)
    return parse(
        """layer (float[rows, 64] x) => (float[rows, 40] y, int64[1] count) {
            product = MatMul(x, w)
            y = Softmax<axis = 1>(product)
            shape = Shape(x)
            count = Gather(shape, first)
        }""",
        opset,
        w=rng.standard_normal((64, 40), np.float32) / 8,
        first=np.array([0]),
    )


def assert_agrees(session, source, feed, tolerance=1e-5):
    expected = onnxruntime.InferenceSession(source).run(None, feed)
    for got, want in zip(session.run(None, feed), expected, strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * abs(want).max(initial=0))


def noise(*shape):
    return np.random.default_rng(1).standard_normal(shape, np.float32)


@functools.cache
def list_node_tests():
    from onnx.backend.test.case.node import collect_testcases

    def counts(case):
        graph = case.model.graph
        kinds = {x.type.tensor_type.elem_type for x in (*graph.input, *graph.output)}
        is_plain = kinds.isdisjoint([onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING])
        is_default = all(node.domain in ("", "ai.onnx") for node in graph.node)
        return is_plain and is_default and not re.search(RANDOM, case.name)

    with warnings.catch_warnings(action="ignore"):
        return sorted(filter(counts, collect_testcases(None)), key=lambda case: case.name)


def passes(case):
    """A refusal is no pass, and a wrong result fails the test."""

    def read(x):
        return numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x)

    for inputs, outputs in case.data_sets:
        feed = {
            x.name: read(given) for x, given in zip(case.model.graph.input, inputs, strict=True)
        }
        try:
            results = rlx.onnx.InferenceSession(case.model).run(None, feed)
        except rlx.Error:
            return False
        for got, want in zip(results, map(read, outputs), strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape), case.name
            if want.dtype.kind in "iub":
                np.testing.assert_array_equal(got, want, case.name)
                continue
            rtol = max(case.rtol, 2**-6 if want.dtype.itemsize == 2 else 0)
            got, want = got.astype("f8"), want.astype("f8")
            atol = 1e-6 * abs(want[np.isfinite(want)]).max(initial=1)
            np.testing.assert_allclose(got, want, rtol, max(atol, case.atol), err_msg=case.name)
    return True


def test_the_node_tests_of_onnx():
    cases = list_node_tests()
    if os.environ.get("RLX_ONNX_NODES") != "all":
        cases = random.Random(0).sample(cases, SAMPLE)
    refused = [case.name for case in cases if not passes(case)]
    assert len(refused) < 0.15 * len(cases), refused


@pytest.mark.parametrize("opset", [9, 21])
def test_an_extent_that_changes_becomes_dynamic(monkeypatch, opset):
    model, compiles = make_layer(opset), spy(monkeypatch, "compile_source")
    session = rlx.onnx.InferenceSession(model.SerializeToString())
    for rows in 3, 3, 7, 1, 50, 3:
        assert_agrees(session, model.SerializeToString(), {"x": noise(rows, 64)})
    assert len(compiles) == 2
    assert session.get_inputs() == [rlx.onnx.NodeArg("x", "tensor(float)", ["rows", 64])]
    assert session.run(["count"], {"x": noise(5, 64)})[0].tolist() == [5]


def test_a_dynamic_extent_of_one_still_broadcasts():
    model = parse("add (float[m] x, float[n] y) => (float[k] z) { z = Add(x, y) }")
    session = rlx.onnx.InferenceSession(model)
    for m, n in (3, 3), (4, 4), (1, 4), (5, 1):
        assert_agrees(session, model.SerializeToString(), {"x": noise(m), "y": noise(n) * 2})


def test_an_input_that_is_a_shape_is_compiled_in(tmp_path):
    model = parse("fold (float[12] x, int64[2] s) => (float[a, b] y) { y = Reshape(x, s) }")
    session, shape = rlx.onnx.InferenceSession(model), np.array([3, 4])
    for rows in 3, 2, 3:
        shape[:] = rows, -1
        assert_agrees(session, model.SerializeToString(), {"x": noise(12), "s": shape})
    with pytest.raises(rlx.Error, match="takes a shape or an axis as the input 's'"):
        rlx.onnx.export(model, tmp_path / "m.rlx")


def test_a_branch_on_data():
    model = parse("""choose (float[4, 4] x) => (float[4, 4] y) {
        top = ReduceMax<keepdims = 0>(x)
        one = Constant<value_float = 1.0>()
        is_large = Greater(top, one)
        y = If(is_large) <
            then_branch = a () => (float[4, 4] u) { u = Div(x, top) },
            else_branch = b () => (float[4, 4] v) { v = Sub(one, x) }>
    }""")
    session = rlx.onnx.InferenceSession(model)
    for scale in 0.1, 5:
        assert_agrees(session, model.SerializeToString(), {"x": noise(4, 4) * scale})


def test_external_weights_load_and_export_without_pytorch(tmp_path):
    model, path = make_layer(), tmp_path / "m.onnx"
    (expected, _), x = (
        onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": noise(3, 64)}),
        noise(3, 64),
    )
    onnx.save(model, path, save_as_external_data=True, location="m.data")
    script = f"""if True:
        import sys
        sys.modules["torch"] = None
        import rlx
        rlx.onnx.export({str(path)!r}, {str(tmp_path / "m.rlx")!r})
    """
    subprocess.run([sys.executable, "-c", script], check=True)
    for name in "m.onnx", "m.rlx":
        program = rlx.load(tmp_path / name)
        assert program.input_names == ["x"] and program.input_types[0].shape == (None, 64)
        np.testing.assert_allclose(program(x)[0], expected, rtol=1e-5)
    with pytest.raises(rlx.Error, match="'w' is in another file"):
        rlx.onnx.InferenceSession(path.read_bytes())


@pytest.mark.parametrize(
    ("feed", "phrase"),
    [
        ({}, r"expected the inputs \['x'\], got \[\]"),
        ({"x": np.ones((2, 64))}, "expected float32, got float64"),
        ({"x": noise(2, 63)}, r"expected the shape \(None, 64\), got \(2, 63\)"),
    ],
)
def test_bad_inputs(feed, phrase):
    with pytest.raises(rlx.Error, match=phrase):
        rlx.onnx.InferenceSession(make_layer()).run(None, feed)


def test_bad_models():
    for contents in b"", b"version https://git-lfs", make_layer().SerializeToString()[:-900]:
        with pytest.raises(rlx.Error, match="is no ONNX model"):
            rlx.onnx.InferenceSession(contents)
    model = parse("distinct (float[2] x) => (float[n] y) { y = Unique(x) }")
    model.graph.node[0].name = "few"
    with pytest.raises(rlx.Error, match="Unique 'few': the op Unique is not supported"):
        rlx.onnx.InferenceSession(model).run(None, {"x": noise(2)})


def test_random_numbers_have_their_distribution_and_change():
    model = parse("""draw (float[n] x) => (float[n] y, float[n] z, double[9000] u) {
        y = RandomNormalLike<mean = 1.0, scale = 2.0, seed = 3.0>(x)
        z = RandomNormalLike(x)
        u = RandomUniform<shape = [9000], dtype = 11, low = 2.0, high = 3.0>()
    }""")
    session, feed = rlx.onnx.InferenceSession(model), {"x": noise(9000)}
    (y, z, u), (again, _, _) = session.run(None, feed), session.run(None, feed)
    assert scipy.stats.kstest(y, "norm", (1, 2)).pvalue > 1e-3
    assert scipy.stats.kstest(u, "uniform", (2, 1)).pvalue > 1e-3
    assert abs(np.corrcoef([y, z, u, again, np.roll(y, 1)]) - np.eye(5)).max() < 0.05
    assert (rlx.onnx.InferenceSession(model).run(None, feed)[0] == y).all()


def test_a_product_of_bytes_that_is_scaled():
    rng = np.random.default_rng(0)
    model = parse(
        """layer (float[9, 64] x) => (float[9, 40] y) {
            codes, scale, zero = DynamicQuantizeLinear(x)
            sums = MatMulInteger(codes, w, zero, w_zero)
            floats = Cast<to = 1>(sums)
            y = Mul(floats, scale)
        }""",
        w=rng.integers(0, 100, (64, 40), np.uint8),
        w_zero=rng.integers(0, 100, 40, np.uint8),
    )
    assert_agrees(rlx.onnx.InferenceSession(model), model.SerializeToString(), {"x": noise(9, 64)})


def download(repository, name):
    try:
        return hf_hub_download(repository, name)
    except OSError as error:
        pytest.skip(f"cannot download {repository}: {error}")


def test_the_published_minilm():
    path = download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    session = rlx.onnx.InferenceSession(path)
    for shape in (2, 9), (3, 14):
        ids = np.random.default_rng(0).integers(1000, 30000, shape)
        mask = (np.arange(shape[1]) < shape[1] - np.arange(shape[0])[:, None]).astype("i8")
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        assert_agrees(session, path, feed)


@pytest.mark.skipif(
    "RLX_PUBLISHED" not in os.environ, reason="set RLX_PUBLISHED; it takes a minute"
)
def test_a_published_voice_without_its_noise():
    path = download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
    session = rlx.onnx.InferenceSession(path)
    for length in 40, 61:
        feed = {"input": np.random.default_rng(0).integers(1, 100, (1, length))}
        feed |= {"input_lengths": np.array([length]), "scales": np.float32([0, 1, 0])}
        assert_agrees(session, path, feed, 1e-3)
