"""Extents that are known only when a program is called."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.special
from jax import export, lax

from checkout import host_has
from harness import assert_close, random, run, tool

ROWS = """
func.func @main(%x: tensor<?x40xf32>, %w: tensor<40x70xf32>) -> tensor<?x70xf32> {
  %y = rlx.matmul %x, %w : tensor<?x40xf32>, tensor<40x70xf32> -> tensor<?x70xf32>
  %p = rlx.softmax %y axis = 1 : tensor<?x70xf32>
  return %p : tensor<?x70xf32>
}"""


def export_rows():
    x = jax.ShapeDtypeStruct((*export.symbolic_shape("rows"), 40), "float32")
    function = jax.jit(lambda x, w: jax.nn.softmax(x @ w))
    return export.export(function)(x, random((40, 70))).mlir_module()


@pytest.mark.parametrize("source", [lambda: ROWS, export_rows], ids=["rlx", "jax"])
def test_one_artifact_runs_1_7_and_300_rows(tmp_path, source):
    artifact = tmp_path / "rows.rlx"
    assert tool("rlx-compile", "-", "-o", artifact, input=source()).returncode == 0
    w = random((40, 70))
    for rows in (1, 7, 300):
        x = random((rows, 40))
        expected = scipy.special.softmax(x.astype("f8") @ w, axis=1).astype("f4")
        assert_close(run(artifact, [x, w])[0], expected)


def test_no_rows():
    assert run(ROWS, [random((0, 40)), random((40, 70))])[0].shape == (0, 70)


@pytest.mark.parametrize(("m", "n", "k"), [(1, 1, 1), (3, 5, 0), (13, 49, 7), (300, 100, 1500)])
def test_every_extent_of_a_matmul(m, n, k):
    t = "tensor<?x?xf32>"
    text = f"""func.func @main(%a: {t}, %b: {t}) -> {t} {{
      %c = rlx.matmul %a, %b : {t}, {t} -> {t}
      return %c : {t} }}"""
    a, b = random((m, k)), random((k, n))
    assert_close(run(text, [a, b])[0], (a.astype("f8") @ b).astype("f4"))


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("binary add %a, %b : {t}, {t} -> {t}", "rlx.binary: extents 3 and 1 do not broadcast"),
        ("matmul %a, %b : {t}, {t} -> {t}", "rlx.matmul: contracted extents 2 and 1 differ"),
        ("concat %a, %b axis = 1 : {t}, {t} -> {t}", "extents 3 and 1 differ on axis 0"),
        ("reshape %a to [%n, %n] : {t} -> {t}", "cannot reshape 6 elements to 25"),
        ("narrow %a axis = 0 window = [0, %n] : {t} -> {t}", "length 5 exceeds the extent 3"),
        ("pad circular %a low = [0, %n] high = [0, 0] : {t} -> {t}", "cannot wrap 5 elements"),
    ],
)
def test_a_broken_constraint_fails_the_call(tmp_path, op, message):
    t = "tensor<?x?xf32>"
    text = f"""func.func @main(%a: {t}, %b: {t}, %size: tensor<i32>) -> {t} {{
      %n = rlx.to_index %size : tensor<i32>
      %r = rlx.{op.format(t=t)}
      return %r : {t} }}"""
    inputs = ["--input=3x2xf32=1", "--input=1x2xf32=1", "--input=5"]
    done = tool("rlx-run", "-", *inputs, f"--output=@{tmp_path}/y.npy", input=text)
    assert done.returncode == 1
    assert "-:3:12: " in done.stderr
    assert message in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("size", "message"),
    [(-1, "negative entry -1"), (2**40, "no tensor with the sizes"), (2**25, "out of memory")],
)
def test_a_size_that_cannot_be_allocated(size, message):
    text = """func.func @main(%size: tensor<i64>) -> tensor<?x?xf32> {
      %n = rlx.to_index %size : tensor<i64>
      %r = rlx.iota [%n, %n] axis = 0 : tensor<?x?xf32>
      return %r : tensor<?x?xf32> }"""
    done = tool("rlx-run", "-", f"--input=i64={size}", input=text)
    assert done.returncode == 1
    assert message in done.stderr


def test_jax_shape_assertions_are_kept():
    n = export.symbolic_shape("n")[0]
    types = [jax.ShapeDtypeStruct((extent,), "float32") for extent in (n, 2 * n)]
    text = export.export(jax.jit(lambda a, b: a + b.reshape(2, -1)))(*types).mlir_module()
    a, b = random(3), random(6)
    assert_close(run(text, [a, b])[0], np.asarray(a + b.reshape(2, 3)))
    done = tool("rlx-run", "-", "--input=3xf32", "--input=8xf32", input=text)
    assert done.returncode == 1
    assert "args[1].shape[0] (= 8)" in done.stderr


SYMBOLIC = {
    "cumulative": lambda x: (x.cumsum(1), lax.cummin(x, 0, reverse=True), x.argmax(1)),
    "windows": lambda x: (lax.reduce_window(x, -np.inf, lax.max, (2, 3), (2, 2), "SAME"),
                          lax.reduce_window(x, 0.0, lax.add, (1, x.shape[1]), (1, 1), "VALID"),
                          jax.grad(lambda x: lax.reduce_window(x, -np.inf, lax.max, (1, 2), (1, 1),
                                                               "VALID").sum())(x)),
    "convolution": lambda x: lax.conv(x[None, None], random((2, 1, 3, 3)), (2, 1), "SAME"),
    "padding": lambda x: (lax.pad(x, 1.0, [(x.shape[1], -1, 0), (0, 1, 2)]), jnp.tril(x),
                          jnp.roll(x, 1, 1), x[:, ::-2], jnp.tile(x, (2, 1)),
                          jnp.pad(x, 2, "linear_ramp")),
    "sorting": lambda x: (jnp.argsort(x, 0), lax.top_k(x, 2), lax.top_k(x, x.shape[1] - 1)),
    "scatter": lambda x: (x.at[:, x.argmin(1)].add(1.0), x.at[-1].set(0.0),
                          x.at[jnp.arange(x.shape[0]), x.argmax(1)].multiply(2.0)),
    "loops": lambda x: (lax.scan(lambda c, r: (jnp.tanh(c + r), c), x[0], x),
                        lax.cond(x[0, 0] > 0, jnp.sin, jnp.cos, x),
                        lax.reduce(x, -np.inf, jnp.logaddexp, (1,))),
    "complex": lambda x: jnp.fft.ifft(jnp.exp(1j * x[:, :3])),
    "linear_algebra": lambda x: (jnp.linalg.solve(a := x @ x.T + jnp.eye(x.shape[0]), x),
                                 jnp.linalg.cholesky(a), jnp.linalg.eigvalsh(a),
                                 jnp.linalg.qr(x[:, None, :3] * x[:, :3, None] + jnp.eye(3)),
                                 jnp.linalg.svd(x, compute_uv=False),
                                 jnp.linalg.matrix_rank(x[:1, :3])),
    "random": lambda x: [jax.random.uniform(jax.random.key(0, impl=name), x.shape)
                         for name in ("threefry2x32", "rbg")],
}  # fmt: skip


@pytest.mark.parametrize("name", SYMBOLIC)
def test_one_artifact_serves_all_symbolic_shapes(tmp_path, name):
    function, artifact = jax.jit(SYMBOLIC[name], keep_unused=True), tmp_path / "a.rlx"
    shape = export.symbolic_shape("m, n", constraints=["n >= 3"])
    text = export.export(function)(jax.ShapeDtypeStruct(shape, "float32")).mlir_module()
    assert tool("rlx-compile", "-", "-o", artifact, input=text).stderr == ""
    for x in (random((1, 3)), random((21, 10))):
        expected = jax.tree.leaves(function(x))
        for program, flags in [(artifact, []), (text, ["--target=interpreter"])]:
            for got, want in zip(
                run(program, [x], len(expected), flags=flags), expected, strict=True
            ):
                assert_close(got, want)


@pytest.mark.parametrize("extent", [0, 1, 3])
def test_a_dynamic_window_at_the_very_end(extent):
    whole, part = f"tensor<{extent}x2xf32>", "tensor<?x2xf32>"
    text = f"""func.func @main(%x: {whole}, %n: tensor<i32>, %new: {part}) -> ({part}, {whole}) {{
      %length = rlx.to_index %n : tensor<i32>
      %y = rlx.narrow %x axis = 0 window = [{extent}, %length] : {whole} -> {part}
      %z = rlx.update_slice %x, %new at [{extent}, 0] : {whole}, {part}
      return %y, %z : {part}, {whole}
    }}"""
    x = random((extent, 2))
    nothing, same = run(text, [x, np.int32(0), x[:0]], 2)
    assert_close(nothing, x[extent:])
    assert_close(same, x)


@pytest.mark.parametrize("before", ["2", "?", "?x2"])
@pytest.mark.parametrize("after", ["3", "?", "2x2", "?x3"])
def test_no_rows_can_be_reshaped_to_any_width(before, after):
    given, wanted, row = (f"tensor<{shape}xf32>" for shape in (f"?x{before}", f"?x{after}", after))
    sizes = after.replace("x", ", ").replace("?", "%m")
    text = f"""func.func @main(%x: {given}, %k: tensor<i32>) -> ({wanted}, {row}) {{
      %n = rlx.dim %x axis = 0 : {given}
      %m = rlx.to_index %k : tensor<i32>
      %y = rlx.reshape %x to [%n, {sizes}] : {given} -> {wanted}
      %z = rlx.reduce prod %y axes = [0] : {wanted} -> {row}
      return %y, %z : {wanted}, {row}
    }}"""
    old, new = (
        [int(n) for n in s.replace("?", v).split("x")] for s, v in [(before, "5"), (after, "7")]
    )
    reshaped, products = run(text, [np.zeros([0, *old], "f4"), np.int32(7)], 2)
    assert_close(reshaped, np.zeros([0, *new], "f4"))
    assert_close(products, np.ones(new, "f4"))


@pytest.mark.parametrize("stride", [2, 3, 4])
@pytest.mark.parametrize("element", ["f32", "f64"])
def test_a_choice_from_the_strided_end_of_a_row(element, stride):
    """The last vector is a masked load, of which only some lanes are used."""
    scales, given, wanted = (
        f"tensor<{s}x{element}>" for s in (stride, f"?x{stride}", f"{stride}x?")
    )
    text = f"""func.func @main(%s: {scales}, %x: {given}) -> {wanted} {{
      %y = rlx.dot_general %s, %x batch = [0] x [1] contracting = [] x []
          : {scales}, {given} -> {wanted}
      %z = rlx.trilu %y : {wanted} -> {wanted}
      return %z : {wanted}
    }}"""
    s, x = (random(shape).astype(f"float{element[1:]}") for shape in [(stride,), (3, stride)])
    flags = ["--target=cpu:x86-64-v3"] if host_has("avx2") else []
    assert_close(run(text, [s, x], flags=flags)[0], np.tril((s * x).T))
