"""The convolutions and recurrences of state-space models."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from rlx import Tensor, ops
from rlx.kernels._checks import (
    check_distinct,
    check_offsets,
    check_range,
    check_room,
    require,
)
from rlx.kernels._operator import (
    Flag,
    Integer,
    define,
    floats,
    indices,
    stored,
    written,
)
from rlx.kernels._terms import (
    count,
    enumerate_runs,
    put,
    take,
    take_along,
    wide,
)

__all__ = ["causal_conv1d_fwd", "causal_conv1d_update", "selective_scan", "selective_state_update"]


def convolve(taps: list[Tensor], w: Tensor, bias: Tensor | None, silu: bool) -> Tensor:
    """The channels of `taps` are last."""
    require(taps, "`w` has no taps")
    y = functools.reduce(ops.add, (tap * w[:, j] for j, tap in enumerate(taps)))
    y = y if bias is None else y + bias
    return ops.silu(y) if silu else y


def find_states(batch: Tensor, idx: Tensor | None, pad_slot: int) -> Tensor:
    """The state of each sequence, or -1 for padding."""
    return count(batch) if idx is None else ops.where(idx == pad_slot, -1, idx)


def take_states(states: Tensor, slots: Tensor) -> Tensor:
    """With the channels last."""
    return wide(take(states, slots)).transpose(0, 2, 1)


def check_states(given: Any, batch: int, states: Any) -> None:
    idx = given.idx
    if idx is None:
        return check_room("the states", batch if states is None else states.shape[0], batch)
    require(len(idx) == batch, f"`idx` has {len(idx)} entries; expected {batch}")
    idx = idx[idx != given.pad_slot]
    check_range("idx", idx, None if states is None else states.shape[0])
    check_distinct("idx", idx)
    require(states is None or states.shape[0] or not batch, "there are no states")


def check_sequences(given: Any) -> None:
    shape, starts, has_init = given.x.shape, given.starts, given.has_init
    require((starts is None) == (len(shape) == 3), "`x` is [B, C, L], or with `starts` [C, total]")
    if starts is not None:
        check_offsets("starts", starts, None, shape[1])
    batch = shape[0] if starts is None else len(starts) - 1
    check_states(given, batch, given.states)
    if has_init is not None:
        require(given.states is not None, "`has_init` needs `states`")
        require(
            has_init.shape[0] == batch,
            f"`has_init` has {has_init.shape[0]} entries; expected {batch}",
        )


FILTER = {"w": floats("C W"), "bias": floats("C"), "idx": indices("i")}


@define(
    check_sequences,
    x=written(floats("b C l|C l")),
    states=written(stored("n C S")),
    starts=indices("s"),
    has_init=stored("h", ("bool",)),
    **FILTER,
)
def causal_conv1d_fwd(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    states: Tensor | None = None,
    starts: Tensor | None = None,
    idx: Tensor | None = None,
    has_init: Tensor | None = None,
    silu: Flag = False,
    pad_slot: Integer = -1,
) -> tuple[Tensor, Tensor | None]:
    """Convolves each channel of each sequence, after `W - 1` values of history.

    That is `states[idx]` if `has_init`, or else zeros, and the state becomes the last `W - 1`
    values. With the cumulative `starts`, the sequences are packed. One whose `idx` is `pad_slot`
    is left alone.
    """
    channels, width = w.shape
    kept = width - 1
    if starts is None:
        tokens = x.transpose(0, 2, 1).flatten(0, 1)
        starts = count(x.shape[0] + 1) * x.shape[2]
    else:
        tokens = x.T
    batch, total = starts.shape[0] - 1, tokens.shape[0]
    begins, lengths = starts[:-1], starts[1:] - starts[:-1]
    slots = find_states(batch, idx, pad_slot)
    history = ops.expand(np.float32(0), [batch, max(kept, 0), channels])
    if states is not None:
        require(states.shape[2] == kept, f"a state has {states.shape[2]} values; expected {kept}")
        if has_init is not None:
            history = ops.where(has_init[:, None, None], take_states(states, slots), 0)
    pool = ops.concat([tokens, history.flatten(0, 1)], 0)

    def read(i: Tensor, place: Tensor) -> Tensor:
        """Of sequence `i`, with its history in front."""
        in_history = total + i * kept + place
        return take(pool, ops.where(place < kept, in_history, take(begins, i) + place - kept))

    i, t = enumerate_runs(ops.where(slots < 0, 0, lengths))
    y = put(
        tokens, take(begins, i) + t, convolve([read(i, t + j) for j in range(width)], w, bias, silu)
    )
    if states is not None:
        tails = read(count(batch)[:, None], lengths[:, None] + count(kept))
        states = put(states, slots, tails.transpose(0, 2, 1))
    if x.ndim == 2:
        return y.T, states
    return y.reshape(x.shape[0], x.shape[2], channels).transpose(0, 2, 1), states


def check_step(given: Any) -> None:
    check_states(given, given.x.shape[0], given.state)
    if given.seqlens is not None:
        is_used = ... if given.idx is None else given.idx != given.pad_slot
        check_range("seqlens", given.seqlens[is_used])


@define(
    check_step,
    x=written(floats("b C l|b C")),
    state=written(stored("n C S")),
    seqlens=indices("b"),
    **FILTER,
)
def causal_conv1d_update(
    x: Tensor,
    state: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    silu: Flag = False,
    seqlens: Tensor | None = None,
    idx: Tensor | None = None,
    pad_slot: Integer = -1,
) -> tuple[Tensor, Tensor]:
    """`causal_conv1d_fwd` of a few tokens, whose history is the state's tail, and which shift in.

    With `seqlens` the state is a ring, in which token `t` lands at `(seqlens + t) % S`.
    """
    size, width = state.shape[2], w.shape[1]
    require(size >= width - 1, f"a state has {size} values; expected at least {width - 1}")
    tokens = x[:, None] if x.ndim == 2 else x.transpose(0, 2, 1)
    batch, length, _ = tokens.shape
    slots = find_states(batch, idx, pad_slot)
    old, turn = take_states(state, slots), None
    if seqlens is not None and size:
        turn = seqlens[:, None] % size
        old = take_along(old, (turn + count(size)) % size)
    z = ops.concat([old, tokens], 1)
    taps = [ops.narrow(z, 1, [size - width + 1 + j, length]) for j in range(width)]
    y = ops.where((slots < 0)[:, None, None], tokens, convolve(taps, w, bias, silu))
    new = ops.narrow(z, 1, [length, size])
    if turn is not None:
        new = take_along(new, (count(size) - turn - length) % size)
    return y.transpose(0, 2, 1), put(state, slots, new.transpose(0, 2, 1))


def advance(h: Tensor, x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor) -> list[Tensor]:
    h = h * ops.exp(dt[..., None] * A) + (dt * x)[..., None] * B[:, None]
    return [h, (h * C[:, None]).sum(2)]


def find_step(dt: Tensor, dt_bias: Tensor | None, softplus: bool) -> Tensor:
    dt = dt if dt_bias is None else dt + dt_bias
    return ops.softplus(dt) if softplus else dt


def gate(y: Tensor, x: Tensor, D: Tensor | None, z: Tensor | None) -> Tensor:
    y = y if D is None else y + x * D
    return y if z is None else y * ops.silu(z)


SYSTEM = {"A": floats("C N"), "D": floats("C"), "dt_bias": floats("C")}


@define(
    x=floats("b C"),
    state=written(floats("b C N")),
    dt=floats("b C"),
    B=floats("b N"),
    C=floats("b N"),
    z=floats("b C"),
    **SYSTEM,
)
def selective_state_update(
    state: Tensor,
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor | None = None,
    z: Tensor | None = None,
    dt_bias: Tensor | None = None,
    softplus: Flag = False,
) -> tuple[Tensor, Tensor]:
    """`state = exp(dt * A) * state + dt * B * x`, and it gives `(state @ C + D * x) * silu(z)`.

    `dt` first gets `dt_bias`, and then perhaps `softplus`.
    """
    state, y = advance(state, x, find_step(dt, dt_bias, softplus), A, B, C)
    return state, gate(y, x, D, z)


@define(
    x=floats("b C l"),
    dt=floats("b C l"),
    B=floats("b N l"),
    C=floats("b N l"),
    z=floats("b C l"),
    **SYSTEM,
)
def selective_scan(
    x: Tensor,
    dt: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor | None = None,
    z: Tensor | None = None,
    dt_bias: Tensor | None = None,
    softplus: Flag = False,
) -> tuple[Tensor, Tensor]:
    """`selective_state_update` along the last axis, from zeros; and the last state, in `f32`."""
    batch, channels, length = x.shape
    x, dt, B, C = (y.transpose(2, 0, 1) for y in (x, dt, B, C))

    def step(given: list[Tensor]) -> list[Tensor]:
        h, _, x, dt, B, C = given
        return advance(h, x, dt, A, B, C)

    zeros = [ops.expand(np.float32(0), [batch, *shape]) for shape in (A.shape, [channels])]
    xs = [x, find_step(dt, dt_bias, softplus), B, C]
    state, _, y = ops.scan(zeros, [length], step, xs=xs, save_trajectory=[False, True])
    return gate(y, x, D, None if z is None else z.transpose(2, 0, 1)).transpose(1, 2, 0), state
