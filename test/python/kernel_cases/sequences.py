"""State-space models."""

import torch
import torch.nn.functional as F

from .caches import accumulate
from .calls import Call, case


def convolve(history, x, w, bias, silu):
    z = torch.cat([history, x], 1).float()
    if not x.shape[1]:
        return x, z
    y = F.conv1d(z, w.float()[:, None], None if bias is None else bias.float(), groups=len(w))
    return F.silu(y) if silu else y, z


def draw_slots(g):
    idx = g.distinct(9, g.n)
    idx[2:3] = -7
    return idx


@case
def causal_conv1d_fwd(g):
    w, bias, x = g.floats(5, 4), g.floats(5), g.floats(g.n, 5, 6)
    y = F.conv1d(F.pad(x.float(), (3, 0)), w.float()[:, None], groups=5)
    yield Call(x, w).writes(x, y)

    starts, idx = accumulate(torch.arange(g.n) * 5 % 6), draw_slots(g)
    x, states, has_init = g.floats(5, starts[-1]), g.floats(9, 5, 3), torch.arange(g.n) % 3 != 1
    y, new = x.clone(), states.clone()
    for b in torch.nonzero(idx != -7)[:, 0]:
        own = slice(starts[b], starts[b + 1])
        y[:, own], z = convolve(states[idx[b]] * has_init[b], x[:, own], w, bias, silu=True)
        new[idx[b]] = z[:, -3:]
    yield Call(x, w, bias, states, starts, idx, has_init, True, -7).writes(x, y).writes(states, new)


@case
def causal_conv1d_update(g):
    w, bias = g.floats(5, 4), g.floats(5)
    x, state = g.floats(g.n, 5), g.floats(g.n, 5, 4)
    z = torch.cat([state, x[..., None]], 2)[..., 1:]
    yield Call(x, state, w).writes(x, (z.float() * w).sum(2)).writes(state, z)

    for length in (2, 7):
        x, state, idx = g.floats(g.n, 5, length), g.floats(9, 5, 5), draw_slots(g)
        y, new, seqlens = x.clone(), state.clone(), g.integers(20, g.n)
        for b in torch.nonzero(idx != -7)[:, 0]:
            history = state[idx[b]][:, (seqlens[b] + torch.arange(-3, 0)) % 5]
            y[b] = convolve(history, x[b], w, bias, silu=True)[0]
            for t in range(length):
                new[idx[b], :, (seqlens[b] + t) % 5] = x[b, :, t]
        yield Call(x, state, w, bias, True, seqlens, idx, -7).writes(x, y).writes(state, new)


def advance(state, *given):
    x, dt, A, B, C, D, z, dt_bias = (y.float() for y in given)
    dt = F.softplus(dt + dt_bias)
    state = state * torch.einsum("bc,cn->bcn", dt, A).exp() + torch.einsum("bc,bn->bcn", dt * x, B)
    return state, (torch.einsum("bcn,bn->bc", state, C) + D * x) * F.silu(z)


def draw_system(g, *length):
    x, dt, z = (g.floats(g.n, 5, *length) / 2 for _ in range(3))
    B, C = (g.floats(g.n, 3, *length) / 2 for _ in range(2))
    return x, dt, -g.f32(5, 3).abs(), B, C, g.f32(5), z, g.f32(5)


@case
def selective_state_update(g):
    state, given = g.f32(g.n, 5, 3), draw_system(g)
    new, y = advance(state, *given)
    yield Call(state, *given, True).writes(state, new).gives(y.to(g.dtype))


@case
def selective_scan(g):
    given, state, ys = draw_system(g, 7), torch.zeros(g.n, 5, 3), []
    for t in range(7):
        state, y = advance(state, *(x[..., t] if x.ndim == 3 else x for x in given))
        ys.append(y)
    yield Call(*given, True).gives(torch.stack(ys, 2).to(g.dtype), state)
