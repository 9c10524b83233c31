"""The blocks of diffusion models. A gate, scale or shift is full-size, or one row."""

from __future__ import annotations

import numpy as np

from rlx import Tensor, ops
from rlx.kernels._checks import (
    check_range,
    require,
)
from rlx.kernels._operator import (
    FLOATS,
    INDICES,
    Count,
    Flag,
    Magnitude,
    Real,
    define,
    floats,
    indices,
    stored,
    written,
)
from rlx.kernels._terms import (
    normalize_groups,
    rotate,
    take,
    wide,
)

__all__ = [
    "apply_group_norm_silu",
    "fused_inplace_qknorm_rope",
    "residual_gate_add",
    "scale_shift",
    "timestep_embedding",
]

ROW_OR_FULL = floats("1 H|... H")


@define(x=floats("n C ..."), w=floats("C"), b=floats("C"))
def apply_group_norm_silu(
    x: Tensor, groups: Count, w: Tensor, b: Tensor, eps: Magnitude = 1e-5
) -> Tensor:
    """`silu` of `layernorm.group_norm`."""
    return ops.silu(normalize_groups(x, groups, w, b, eps))


@define(res=floats("... H"), update=floats("... H"), gate=ROW_OR_FULL)
def residual_gate_add(res: Tensor, update: Tensor, gate: Tensor) -> Tensor:
    """`res + gate * update`."""
    return res + gate * update


@define(x=floats("... H"), scale=ROW_OR_FULL, shift=ROW_OR_FULL)
def scale_shift(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    """`x * (1 + scale) + shift`."""
    return x * (scale + 1) + shift


@define(
    lambda given: check_range("pos", given.pos, given.cache.shape[0]),
    q=written(floats("t Hq D")),
    k=written(floats("t Hk D")),
    qw=floats("D"),
    kw=floats("D"),
    cache=stored("p R"),
    pos=indices("t"),
)
def fused_inplace_qknorm_rope(
    q: Tensor,
    k: Tensor,
    qw: Tensor,
    kw: Tensor,
    cache: Tensor,
    pos: Tensor,
    is_neox: Flag,
    eps: Magnitude = 1e-6,
) -> tuple[Tensor, ...]:
    """`layernorm.rmsnorm` of each head of `q` and `k`, and then `attention.rope`."""
    angles = wide(take(cache, pos))
    return tuple(rotate(ops.rms_norm(x, w, eps), angles, is_neox) for x, w in ((q, qw), (k, kw)))


@define(t=stored("t", FLOATS + INDICES))
def timestep_embedding(
    t: Tensor, dim: Count, max_period: Real = 10000, flip_sin_to_cos: Flag = False
) -> Tensor:
    """Sines and then cosines of `t * max_period ** (-i / half)` in `f32`, where `half = dim // 2`.

    A zero follows if `dim` is odd.
    """
    require(max_period > 0, f"`max_period` is {max_period}; expected more than 0")
    half = dim // 2
    angles = wide(t)[:, None] * (max_period ** -(np.arange(half) / max(half, 1))).astype(np.float32)
    waves = [ops.sin(angles), ops.cos(angles)]
    return ops.pad(
        "constant", ops.concat(waves[::-1] if flip_sin_to_cos else waves, 1), [0, 0], [0, dim % 2]
    )
