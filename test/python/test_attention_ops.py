"""Attention and the gated delta net, and their gradients."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from checkout import BASELINE
from harness import BF16, random
from oracle import check, check_text, exactly, gradients


@dataclass
class Attention:
    kind: str = "none"
    layout: str = "bhsd"
    heads: tuple = (4, 2)
    lengths: tuple = (5, 19)
    scale: float | None = None
    softcap: float | None = None
    fill: float | None = None
    dtype: object = "f4"
    channels: tuple = (8, 3)

    def swap(self, x):
        return x.swapaxes(1, 2) if self.layout == "bshd" else x

    def operands(self):
        (h, hk), (sq, sk), (d, dv) = self.heads, self.lengths, self.channels
        shapes = [(2, h, sq, d), (2, hk, sk, d), (2, hk, sk, dv), (2, h, sq, dv)]
        return [self.swap(random(shape, self.dtype, i)) for i, shape in enumerate(shapes)]

    def masks(self):
        """In each, one query sees no key."""
        if self.kind == "key_padding":
            return [random((2, self.lengths[1]), bool) & np.array([[True], [False]])]
        kept = random((self.heads[0], *self.lengths), bool)
        kept[0, 0] = False
        if self.kind == "bias":
            return [np.where(kept, random(kept.shape), -np.inf).astype(self.dtype)]
        return [kept] * (self.kind == "boolean")

    def attributes(self):
        numbers = {"scale": self.scale, "softcap": self.softcap, "fill": self.fill}
        text = "".join(f" {name} = {x:.6e}" for name, x in numbers.items() if x is not None)
        text += " window = 3" * (self.kind == "sliding_window")
        return f"layout = {self.layout} mask_kind = {self.kind}{text}"

    def __call__(self, q, k, v):
        (h, hk), (sq, sk) = self.heads, self.lengths
        k, v = (jnp.repeat(self.swap(x), h // hk, 1) for x in (k, v))
        s = self.swap(q) @ k.mT * (self.scale or self.channels[0] ** -0.5)
        if self.softcap:
            s = self.softcap * jnp.tanh(s / self.softcap)
        behind = np.arange(sk - sq, sk)[:, None] - np.arange(sk)
        kept = {"none": True, "causal": behind >= 0, "sliding_window": abs(behind - 1.5) < 2}.get(
            self.kind
        )
        for mask in self.masks():
            kept = mask[:, None, None] if self.kind == "key_padding" else mask
            if self.kind == "bias":
                kept = np.isfinite(mask)
                s = s + np.where(kept, mask, 0)
        if self.fill is not None:
            return self.swap(jax.nn.softmax(jnp.where(kept, s, self.fill)) @ v)
        weights = jnp.where(kept, jnp.exp(s), 0)
        total = weights.sum(-1, keepdims=True)
        return self.swap(weights / jnp.where(total == 0, 1, total) @ v)


CASES = [
    Attention(),
    Attention("causal", "bshd", scale=0.3),
    Attention("causal", lengths=(7, 4), heads=(3, 3)),
    Attention("sliding_window", softcap=1.5, heads=(3, 1)),
    # Its heads and positions are equally many, so only the attribute tells the layout.
    Attention("key_padding", "bshd", heads=(6, 6), lengths=(6, 6)),
    Attention("bias", softcap=2.0),
    Attention("boolean", "bshd", lengths=(1, 9)),
    Attention("boolean", fill=-1e30),
    Attention("causal", fill=-1.0, scale=1.0),
    Attention(lengths=(3, 0)),
    Attention("causal", dtype=BF16),
]


@pytest.mark.parametrize("case", CASES, ids=Attention.attributes)
def test_attention(case):
    *inputs, dy = case.operands()
    check(f"attention {case.attributes()}", inputs + case.masks(), exactly(case, *inputs))
    for wrt, expected in zip("qkv", gradients(case, inputs, dy), strict=True):
        op = f"attention_backward wrt = {wrt} {case.attributes()}"
        check(op, [*inputs, dy, *case.masks()], expected)


# A few queries go one at a time, and more take the keys 64 at a time.
LONG_CASES = [
    Attention("causal", lengths=(1, 700), channels=(64, 150)),
    Attention("causal", "bshd", lengths=(2, 300), fill=-1.0, channels=(21, 64)),
    Attention("causal", lengths=(2, 1)),
    Attention("sliding_window", lengths=(2, 40), channels=(40, 1), dtype="f2"),
    Attention("bias", lengths=(2, 37), softcap=1.5, dtype=BF16),
    Attention("key_padding", lengths=(1, 70), fill=-1e30),
    Attention(lengths=(1, 0), fill=-1.0),
    Attention(lengths=(8, 1)),
    Attention(lengths=(9, 0), fill=-1.0),
    Attention("causal", "bshd", lengths=(197, 197)),
    Attention("causal", lengths=(70, 33), heads=(1, 1)),
    Attention("causal", lengths=(100, 150), fill=-1.0),
    Attention("causal", lengths=(140, 70), fill=-1e30, dtype=BF16),
    Attention("sliding_window", lengths=(130, 200), softcap=1.5, heads=(3, 1)),
    Attention("key_padding", "bshd", lengths=(17, 129)),
    Attention("key_padding", lengths=(64, 128), fill=-1e30),
    Attention("bias", lengths=(81, 65), scale=2.0),
    Attention("boolean", "bshd", lengths=(33, 131)),
]


@pytest.mark.parametrize("case", LONG_CASES, ids=Attention.attributes)
def test_long_attention(case):
    *inputs, _ = case.operands()
    runs = [(["--target=cpu"], False), (["--target=cpu"], True), ([f"--target={BASELINE}"], False)]
    op = f"attention {case.attributes()}"
    check(op, inputs + case.masks(), exactly(case, *inputs), runs=runs)


def test_a_dropped_key_may_be_nan():
    case = Attention("key_padding")
    q, k, v, _ = case.operands()
    (mask,), expected = case.masks(), exactly(case, q, k, v)
    k = np.where(mask[:, None, :, None], k, np.float32(np.nan))
    check(f"attention {case.attributes()}", [q, k, v, mask], expected)


def delta_net(q, k, v, gate, beta, state=None):
    def step(s, inputs):
        q, k, v, gate, beta = inputs
        s = s * jnp.exp(gate).reshape(*beta.shape, -1, 1)
        error = v - jnp.einsum("bhij,bhi->bhj", s, k)
        s = s + jnp.einsum("bh,bhi,bhj->bhij", beta, k, error)
        return s, jnp.einsum("bhij,bhi->bhj", s, q) / q.shape[-1] ** 0.5

    b, _, h, n = q.shape
    state = jnp.zeros((b, h, n, n)) if state is None else state
    state, output = jax.lax.scan(step, state, [x.swapaxes(0, 1) for x in (q, k, v, gate, beta)])
    return output.swapaxes(0, 1), state


@pytest.mark.parametrize(
    ("steps", "per_channel", "has_state"), [(6, 0, 0), (5, 1, 1), (1, 0, 1), (0, 1, 1)]
)
def test_gated_delta_net(steps, per_channel, has_state):
    shape, state_shape = (2, steps, 3, 5), (2, 3, 5, 5)
    q, k, v, do = (random(shape, seed=seed) / 2 for seed in range(4))
    gate, beta = -abs(random(shape[: 3 + per_channel], seed=4)), abs(random(shape[:3]))
    state, dfinal = (has_state * random(state_shape, seed=seed) for seed in range(2))
    flag, inputs = "gate_per_channel" * per_channel, [q, k, v, gate, beta]
    expected = exactly(delta_net, *inputs, state)
    check(f"gated_delta_net {flag}", inputs + [state] * has_state, expected)

    optional = "state(%6 : {6}) dfinal(%7 : {7})" * has_state
    check_text(
        f"rlx.gated_delta_net_backward %0, %1, %2, %3, %4, %5 {optional} {flag}"
        " : {0}, {1}, {2}, {3}, {4}, {5} -> {r}",
        [*inputs, do] + [state, dfinal] * has_state,
        gradients(delta_net, [*inputs, state], (do, dfinal)),
    )
