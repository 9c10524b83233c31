"""Composite ops are found in what JAX prints, and nothing that only resembles one is."""

import re

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from harness import BF16, check_jax, random, tool


def centered(x):
    return x - x.mean(-1, keepdims=True)


def mean_square(x, axis=-1):
    return jnp.square(x).mean(axis, keepdims=True)


def tanh_gelu(x, cubic):
    return 0.5 * x * (1 + jnp.tanh(np.float32(np.sqrt(2 / np.pi)) * (x + cubic * x * x * x)))


FOUND = {
    "softmax": [lambda x, g: jax.nn.softmax(x)],
    "unary sigmoid": [lambda x, g: jax.nn.sigmoid(x)],
    "unary silu": [lambda x, g: jax.nn.silu(x)],
    "unary gelu": [
        lambda x, g: jax.nn.gelu(x, approximate=False),
        lambda x, g: x * (lax.erf(x / 2**0.5) + 1) / 2,
    ],
    "unary gelu_approx": [lambda x, g: jax.nn.gelu(x), lambda x, g: tanh_gelu(x, 0.044715)],
    "reduce mean": [lambda x, g: x.mean((0, 2))],
    "rms_norm": [
        lambda x, g: x * lax.rsqrt(mean_square(x) + 1e-6) * g,
        lambda x, g: g + g * (x / jnp.sqrt(0.5 + mean_square(x))),
    ],
    "layer_norm": [
        lambda x, g: centered(x) * lax.rsqrt(mean_square(centered(x)) + 1e-5) * g + g,
        lambda x, g: centered(x) / jnp.sqrt(x.var(-1, keepdims=True) + 0.5) * g,
    ],
}
SPELLINGS = [(op, f) for op, fs in FOUND.items() for f in fs]

LOOKALIKES = [
    lambda x, g: jnp.exp(x - x.max(-1, keepdims=True)) / jnp.exp(x).sum(-1, keepdims=True),
    lambda x, g: (e := jnp.exp(x - x.max(-1)[:, None])) / e.sum(-1)[:, None],
    lambda x, g: 2 / (1 + jnp.exp(-x)),
    lambda x, g: tanh_gelu(x, 0.0447),
    lambda x, g: 0.5 * x * lax.erfc(x / 2**0.5),
    lambda x, g: x * lax.rsqrt(mean_square(x, 1) + 1e-6),
    lambda x, g: centered(x) * lax.rsqrt(mean_square(x) + 1e-6),
    lambda x, g: centered(x) / jnp.sqrt(x.var(-1, keepdims=True, ddof=1) + 1e-6),
]
ARGUMENTS = random((3, 7, 7)), random(7)


def imported(function, arguments, platform="cpu"):
    lowered = jax.jit(function).trace(*arguments).lower(lowering_platforms=(platform,))
    done = tool("rlx-opt", "--rlx-import", input=lowered.as_text())
    assert done.returncode == 0, done.stderr
    return done.stdout


def imported_ops(function):
    return re.findall(r"= rlx\.(?!constant)(\w+(?: \w+)?)", imported(function, ARGUMENTS))


@pytest.mark.parametrize(("op", "function"), SPELLINGS)
def test_becomes_one_op(op, function):
    assert imported_ops(function) == [op]
    check_jax(function, *ARGUMENTS)


@pytest.mark.parametrize("function", LOOKALIKES)
def test_a_lookalike_stays_as_it_is(function):
    ops = imported_ops(function)
    assert ops
    assert not set(ops) & (set(FOUND) - {"reduce mean"})
    check_jax(function, *ARGUMENTS)


def apply(module, x, g):
    names = ["scale", "bias"] if isinstance(module, nn.LayerNorm) else ["scale"]
    return module.apply({"params": dict.fromkeys(names, g)}, x)


def llama_norm(x, g):
    wide = x.astype("f4")
    return g * (wide * lax.rsqrt(mean_square(wide) + 1e-6)).astype(x.dtype)


@pytest.mark.parametrize("dtype", ["f4", BF16, "f2"], ids=str)
def test_what_frameworks_print_is_one_op_in_each_type(dtype):
    arguments = [x.astype(dtype) for x in ARGUMENTS]
    found = [
        ("softmax", lambda x, g: jax.nn.softmax(x)),
        ("softmax", lambda x, g: jax.nn.softmax(x.astype("f4")).astype(x.dtype)),
        ("layer_norm", lambda x, g: apply(nn.LayerNorm(), x, g)),
        ("layer_norm", lambda x, g: apply(nn.LayerNorm(use_fast_variance=False), x, g)),
        ("rms_norm", lambda x, g: apply(nn.RMSNorm(), x, g)),
        ("rms_norm", llama_norm),
        ("attention", lambda x, g: nn.dot_product_attention(x, x, x)),
        ("attention", lambda x, g: jax.nn.dot_product_attention(x, x, x, is_causal=True)),
    ]
    for op, function in found:
        ops = re.findall(
            r"= rlx\.(?!constant|reshape|transpose)(\w+)", imported(function, arguments, "cuda")
        )
        # Flax scales the queries first.
        assert ops[-1] == op and (len(ops) == 1 or op == "attention")
    # XLA's CPU back end has no product of f16 into f32, which the last one asks for.
    runnable = found[:-1] if dtype == "f2" else found
    check_jax(lambda x, g: [function(x, g) for _, function in runnable], *arguments)


@pytest.mark.parametrize(
    "add_batch",
    [lambda x: x[0][None], lambda x: x[:1] @ jnp.eye(x.shape[-1])[None]],
    ids=["index", "matmul"],
)
@pytest.mark.parametrize(("op", "function"), SPELLINGS)
def test_it_is_found_after_a_batch_of_one_is_added(op, function, add_batch):
    def whole(x, g):
        return function(add_batch(x), g)

    assert f"rlx.{op}" in imported(whole, ARGUMENTS)
    check_jax(whole, *ARGUMENTS)


def test_a_shift_is_not_moved_past_a_scale():
    check_jax(lambda x, g: (x * lax.rsqrt(mean_square(x) + 1e-6) + g) * g, *ARGUMENTS)


def attend(q, k, v, *, mask=None, fill=-jnp.inf, bias=0, cap=0):
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) / jnp.sqrt(q.shape[-1])
    scores = cap * jnp.tanh(scores / cap) if cap else scores
    scores = scores if isinstance(bias, int) else bias + scores
    weights = jax.nn.softmax(scores if mask is None else jnp.where(mask, scores, fill))
    return jnp.einsum("bhqk,bkhd->bqhd", weights, v)


def behind(q, k):
    return jnp.arange(q.shape[1])[:, None] + (k.shape[1] - q.shape[1]) - jnp.arange(k.shape[1])


def by_matmul(q, k, v, change=lambda scores: scores):
    """JAX drops a batch of 1 from the operands of `@`, and broadcasts the product."""
    q, k, v = (x.swapaxes(1, 2) for x in (q, k, v))
    return jax.nn.softmax(change(q @ k.mT)) @ v


def grouped(q, k, v, m):
    scores = jnp.einsum("bqhgd,bkhd->bhgqk", q.reshape(*q.shape[:2], 2, 2, 8), k[:, :, :2])
    weights = jax.nn.softmax(jnp.where(m[:, :1, None], -1e9, scores))
    return jnp.einsum("bhgqk,bkhd->bqhgd", weights, v[:, :, :2])


# Each takes q, k, v and a mask in which one query sees no key.
ATTENTIONS = [
    ("none", lambda q, k, v, m: attend(q, k, v, cap=2.0)),
    ("none", lambda q, k, v, m: jax.nn.softmax(q[0, :, 0] @ k[0, :, 0].T) @ v[0, :, 0]),
    ("causal", lambda q, k, v, m: attend(q, k, v, mask=behind(q, k) >= 0)),
    ("causal", lambda q, k, v, m: attend(k, k, v, mask=jnp.tri(7, dtype=bool), fill=-3.0)),
    ("causal", lambda q, k, v, m: jax.nn.dot_product_attention(k, k[:, :, 1:3], k[:, :, :2],
                                                               is_causal=True)),
    ("sliding_window",
     lambda q, k, v, m: attend(q, k, v, mask=((d := behind(q, k)) >= 0) & (d < 3))),
    ("key_padding", lambda q, k, v, m: attend(q, k, v, mask=m[:, :1, :1], fill=-1e30)),
    ("key_padding", lambda q, k, v, m: attend(q[:, :1], k, v, mask=m[0, 1, 1])),
    ("boolean", lambda q, k, v, m: attend(q, k, v, mask=m)),
    ("boolean", lambda q, k, v, m: attend(q, k, v, mask=behind(q, k) > 0)),
    ("boolean", lambda q, k, v, m: attend(q, k, v, mask=m[0, :, :, :1], fill=-1e30)),
    ("boolean", grouped),
    ("none", lambda q, k, v, m: by_matmul(q, k, v)),
    ("none", lambda q, k, v, m: by_matmul(q, k, v, lambda s: 3 * jnp.tanh(s / 8))),
    ("causal",
     lambda q, k, v, m: by_matmul(q, k, v, lambda s: jnp.where(behind(q, k) >= 0, s / 8, -1e9))),
    ("boolean", lambda q, k, v, m: by_matmul(q, k, v, lambda s: jnp.where(m, s, -1e9))),
    ("bias", lambda q, k, v, m: by_matmul(q, k, v, lambda s: m * 0.5 + s)),
    ("bias", lambda q, k, v, m: attend(q, k, v, bias=jnp.where(m[0], 0.5, -jnp.inf))),
]  # fmt: skip


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize(("kind", "function"), ATTENTIONS)
def test_attention(kind, function, batch):
    mask = random((batch, 4, 5, 7), bool)
    mask[0, 0, 0] = False
    arguments = [random((batch, *shape)) for shape in [(5, 4, 8), (7, 4, 8), (7, 4, 3)]] + [mask]
    (line,) = re.findall(r"rlx\.(?:attention|softmax|dot_general).*", imported(function, arguments))
    assert line.startswith("rlx.attention")
    assert re.findall(r"mask_kind = (\w+)", line) == [kind] * (kind != "none")
    check_jax(function, *arguments)


def test_scores_that_a_mask_repeats_are_not_those_of_one_attention():
    def function(x, mask):
        return jax.nn.softmax(jnp.where(mask, x @ x.mT, -1e9)) @ x

    check_jax(function, random((1, 4, 5, 8)), random((3, 4, 5, 5), bool))


def test_attention_whose_weights_are_also_wanted_stays_as_it_is():
    def function(x):
        weights = jax.nn.softmax(x @ x.mT)
        return weights @ x, weights

    assert "rlx.attention" not in imported(function, ARGUMENTS[:1])


def by_halves(x, cos, sin, rest=0):
    a, b, *others = jnp.split(x, [4, 8][: 1 + rest], -1)
    return jnp.concatenate([a * cos - b * sin, b * cos + sin * a, *others], -1)


def by_pairs(x, cos, sin):
    a, b = x[..., ::2], x[..., 1::2]
    return jnp.stack([a * cos - b * sin, a * sin + b * cos], -1).reshape(x.shape)


def rotate_half(x, cos, sin):
    angles = jnp.concatenate([cos, cos], -1)
    turned = jnp.concatenate([-x[..., 4:], x[..., :4]], -1)
    return x * jnp.cos(angles)[None] + turned * jnp.sin(angles)[None]


@pytest.mark.parametrize(
    ("function", "shape", "table", "count"),
    [
        (by_halves, (2, 5, 3, 8), (5, 1, 4), 1),
        (by_halves, (2, 3, 5, 8), (5, 4), 1),
        (by_halves, (2, 5, 3, 8), (2, 5, 1, 4), 1),
        (by_halves, (2, 1, 3, 8), (4,), 1),
        (lambda *a: by_halves(*a, rest=1), (2, 5, 3, 11), (5, 1, 4), 1),
        (by_pairs, (2, 5, 3, 8), (5, 1, 4), 1),
        (rotate_half, (2, 5, 3, 8), (5, 1, 4), 1),
        (by_halves, (2, 3, 5, 8), (2, 1, 5, 4), 0),
        (by_halves, (2, 5, 3, 8), (5, 1, 1), 0),
    ],
)
def test_rope(function, shape, table, count):
    arguments = [random(shape), random(table, seed=1), random(table, seed=2)]
    assert imported(function, arguments).count("rlx.rope") == count
    check_jax(function, *arguments)
