"""`rlx.jax`, against JAX."""

from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export
from safetensors.numpy import load_file

import rlx
from harness import BF16, assert_close, random, run
from rlx import _program

WEIGHTS = {"w": random((5, 3)), "more": [random(3), None]}


def layer(weights, x):
    y = jnp.tanh(x @ weights["w"] + weights["more"][0])
    return {"y": y, "parts": (y.sum(), y.argmax(1))}


def check(got, expected):
    assert jax.tree.structure(got) == jax.tree.structure(expected)
    for y, want in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        assert_close(np.asarray(y), want)


def test_pytrees_and_one_trace_for_each_signature():
    traces = []
    function = rlx.jax.jit(lambda *args, **kwargs: traces.append(1) or layer(*args, **kwargs))
    for x in (random((2, 5)), jnp.asarray(random((2, 5), seed=1)), random((5, 7)).T):
        results = function(WEIGHTS, x=x)
        assert isinstance(results["y"], jax.Array)
        check(results, layer(WEIGHTS, x))
    assert len(traces) == 2


def test_static_and_unused_arguments_and_numbers():
    def function(x, count, scale, unused, *, flip=False):
        return jnp.tile(x[::-1] if flip else x, count) * scale, 7

    options = {"static_argnums": 1, "static_argnames": "flip"}
    ours, theirs = rlx.jax.jit(**options)(function), jax.jit(function, **options)
    for x in (random(3, BF16), random(3, "f8"), random(3, "i1"), random(3, "c8"), random(0)):
        check(ours(x, 2, 3, x), theirs(x, 2, 3, x))
    check(
        ours(x := random(3), count=3, scale=0.5, unused=1, flip=True),
        theirs(x, 3, 0.5, 1, flip=True),
    )


def test_random_keys():
    def function(key):
        key, other = jax.random.split(key)
        return key, jax.random.uniform(other, (4,))

    (key, got), (other, expected) = (
        f(jax.random.key(3)) for f in (rlx.jax.jit(function), function)
    )
    assert key == other
    check(got, expected)


def test_donation_updates_in_place():
    step = rlx.jax.jit(lambda cache, i: cache.at[i].add(i + 1.0), donate_argnums=0)
    first = jnp.zeros((50, 64))
    cache = step(first, 0)
    assert first.is_deleted()
    address = cache.unsafe_buffer_pointer()
    for i in (1, 2):
        cache = step(cache, i)
    assert cache.unsafe_buffer_pointer() == address
    # What still looks at the memory keeps its values.
    view, mine = np.asarray(cache), np.zeros((50, 64), "f4")
    assert step(cache, 3)[:5, 0].tolist() == [1, 2, 3, 4, 0]
    assert view[:5, 0].tolist() == [1, 2, 3, 0, 0]
    assert step(mine, 3)[3, 0] == 4 and not mine.any()


@jax.custom_vjp
def steep(x):
    return x


steep.defvjp(lambda x: (x, None), lambda _, ct: (3 * ct,))


def model(weights, x, key):
    y = layer(weights, x)["y"] * jax.random.uniform(key, (3,))
    y = jax.lax.scan(lambda carry, row: (jnp.sin(carry + row), carry), y[0], y)[0]
    return (y**2).sum(), y.argmax()


TRANSFORMATIONS = {
    "grad": lambda f: jax.value_and_grad(f, (0, 1), has_aux=True),
    "jvp": lambda f: lambda w, x, key: jax.jvp(lambda x: f(w, x, key)[0], (x,), (x,)),
    "hessian": lambda f: jax.hessian(lambda *args: f(*args)[0], 1),
    "vmap": lambda f: lambda w, x, key: jax.vmap(f, (None, 1, None))(w, x.reshape(2, 2, 5), key),
    "grad of grad": lambda f: jax.grad(
        lambda *args: jax.grad(f, has_aux=True)(*args)[0]["w"].sum(), 1
    ),
}


@pytest.mark.parametrize("name", TRANSFORMATIONS)
def test_it_stays_compiled_under(name):
    transform, arguments = TRANSFORMATIONS[name], (WEIGHTS, random((4, 5)), jax.random.key(1))
    expected, ours = transform(model)(*arguments), transform(rlx.jax.jit(model))
    spy = mock.patch.object(_program, "compile_source", wraps=_program.compile_source)
    for compiles in True, False:
        with spy as compiler:
            check(ours(*arguments), expected)
        assert compiler.called == compiles
    check(jax.jit(ours)(*arguments), expected)
    check(rlx.jax.jit(ours)(*arguments), expected)


def test_custom_gradients_and_closed_over_tracers():
    def loss(jit, w):
        return jit(lambda x: (steep(x * w) ** 2).sum())(jnp.arange(3.0))

    for w in 2.0, 5.0:
        assert jax.grad(loss, 1)(rlx.jax.jit, w) == jax.grad(loss, 1)(jax.jit, w)


def test_lower_and_compile():
    function, x = rlx.jax.jit(lambda n, x: jnp.tanh(x) * n, static_argnums=0), random(4)
    lowered = function.lower(3, jax.ShapeDtypeStruct((4,), "f4"))
    assert "stablehlo.tanh" in lowered.as_text()
    check(lowered.compile()(x), np.tanh(x) * 3)
    with pytest.raises(TypeError, match="compiled for"):
        lowered.compile()(x[:2])


def test_many_small_results():
    leaves = [random(i % 3, dtype, i) for i, dtype in enumerate(["f4", BF16, "i1", "c8"] * 5)]
    results = rlx.jax.jit(lambda xs: [x + x for x in xs])(leaves)
    assert all(isinstance(y, jax.Array) for y in results)
    check(results, [x + x for x in leaves])


def test_an_unsupported_op_is_named():
    with pytest.raises(rlx.Error, match="rng"):
        rlx.jax.jit(lambda x: jax.lax.rng_uniform(0.0, x, (2,)))(1.0)


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
def test_callbacks_come_once_and_in_order(capsys, target):
    def step(i, x):
        jax.lax.cond(i == 1, lambda: jax.debug.print("one", ordered=True), lambda: None)
        jax.debug.print("again", ordered=True)
        return jax.pure_callback(lambda x: np.cumsum(x), jax.typeof(x), x)

    def function(x):
        jax.debug.print("{x} and {}", x.astype(BF16)[:0], x=x > 1, ordered=True)
        jax.lax.fori_loop(0, 2, lambda i, _: jax.debug.callback(seen.append, 7), None)
        return jax.lax.fori_loop(0, 3, step, x)

    seen, x = [], np.float32([1, 2, 3])
    expected = jax.jit(function)(x)
    jax.effects_barrier()
    printed, ours = capsys.readouterr().out, rlx.jax.jit(function, target=target)
    for _ in range(2):
        check(ours(x), expected)
        assert capsys.readouterr().out == printed
    assert seen == [7] * 6


def test_a_callback_may_fail_or_run_another_program():
    inner = rlx.jax.jit(lambda x: jnp.tanh(x) @ x)

    def callback(x):
        return np.asarray(inner(x)) if x[0, 0] else 1 // 0

    outer = rlx.jax.jit(lambda x: jax.pure_callback(callback, jax.typeof(x), x * 2))
    with pytest.raises(rlx.Error, match="ZeroDivisionError"):
        outer(np.zeros((200, 200), "f4"))
    check(outer(x := random((200, 200))), np.tanh(2 * x) @ (2 * x))


ANY_BATCH = jax.ShapeDtypeStruct(export.symbolic_shape("batch, 5"), "float32")


def test_export_with_weights_and_a_dynamic_batch(tmp_path):
    rlx.jax.export(layer, (WEIGHTS, ANY_BATCH), tmp_path / "m.rlx", weight_argnums=0)
    assert set(load_file(tmp_path / "m.safetensors")) == {"weights['w']", "weights['more'][0]"}
    program, flags = rlx.load(tmp_path / "m.rlx"), [f"--parameters={tmp_path}/m.safetensors"]
    assert program.input_types == [(np.float32, (None, 5))]
    for x in (random((1, 5)), random((9, 5))):
        expected = jax.tree.leaves(layer(WEIGHTS, x))
        check(program.run([x]), expected)
        check(run(tmp_path / "m.rlx", [x], 3, flags=flags), expected)


def test_serialized_exports(tmp_path):
    exported, x = export.export(jax.jit(layer))(WEIGHTS, ANY_BATCH), random((6, 5))
    expected = layer(WEIGHTS, x)
    for given in (exported, exported.serialize()):
        check(rlx.jax.jit(given)(WEIGHTS, x), expected)
    (tmp_path / "m.jax").write_bytes(exported.serialize())
    (tmp_path / "m.vhlo").write_bytes(exported.mlir_module_serialized)
    rlx.jax.export(exported.serialize(), None, tmp_path / "m.rlx")
    for name in ("m.jax", "m.vhlo", "m.rlx"):
        check(
            rlx.load(tmp_path / name).run(jax.tree.leaves((WEIGHTS, x))), jax.tree.leaves(expected)
        )
    (tmp_path / "cut.jax").write_bytes(exported.mlir_module_serialized[:200])
    with pytest.raises(rlx.Error, match="JAX cannot read"):
        rlx.load(tmp_path / "cut.jax")


def test_weak_types():
    def function(number, x):
        return number * 2, number * x, jnp.float32(1) * number

    arguments, half = (1.5, jnp.ones(2, BF16)), jnp.ones(2, "f2")
    results = zip(rlx.jax.jit(function)(*arguments), jax.jit(function)(*arguments), strict=True)
    for got, want in results:
        assert jax.typeof(got) == jax.typeof(want)
        check(got * half, want * half)


def test_settings_are_part_of_the_signature():
    def draw(key, x):
        return jax.random.uniform(key, (4,)) + x

    arguments, function = (jax.random.key(1), jnp.zeros((1, 4))), rlx.jax.jit(draw)
    for is_partitionable in (True, False):
        with jax.threefry_partitionable(is_partitionable):
            check(function(*arguments), draw(*arguments))
    with jax.numpy_rank_promotion("raise"), pytest.raises(ValueError, match="rank_promotion"):
        function(*arguments)


def test_debugging_nans():
    function = rlx.jax.jit(jnp.log)
    assert np.isnan(function(-1.0))
    with jax.debug_nans(True), pytest.raises(FloatingPointError):
        function(-1.0)


def test_an_export_keeps_a_file_that_is_not_its_own(tmp_path):
    (theirs := tmp_path / "m.safetensors").write_bytes(b"mine")
    with pytest.raises(rlx.Error, match="no export's"):
        rlx.jax.export(layer, (WEIGHTS, random((2, 5))), tmp_path / "m.rlx", weight_argnums=0)
    assert theirs.read_bytes() == b"mine"
