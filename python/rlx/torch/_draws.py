"""Random ops that read tensors, as a draw that does not and arithmetic.

Each draws as PyTorch's CPU kernel does, so that a seed gives the same numbers.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from rlx.torch._rewrites import Table

aten = torch.ops.aten


def drop_out(x: Tensor, probability: float, is_training: bool | None) -> Any:
    if is_training is False or probability == 0:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    noise = aten.bernoulli.p(x, 1 - probability)
    return x * (noise / (1 - probability) if probability < 1 else noise), noise.bool()


def normal(mean: Tensor | float, std: Tensor | float = 1.0, *, generator: Any = None) -> Any:
    tensors = [x for x in (mean, std) if isinstance(x, Tensor)]
    if generator or any(x.is_complex() or x.dtype != tensors[0].dtype for x in tensors):
        return NotImplemented
    blank = tensors[0].new_empty(torch.broadcast_shapes(*(x.shape for x in tensors)))
    if not isinstance(std, Tensor):
        return aten.normal_functional(blank, 0, std) + mean
    aten._assert_async.msg((std >= 0).all(), "normal expects all elements of std >= 0.0")
    return aten.normal_functional(blank, 0, 1) * std + mean


def multinomial(
    weights: Tensor, count: int, replacement: bool = False, *, generator: Any = None
) -> Any:
    """The winners of a race, in which each takes an exponential time over its weight."""
    if generator or (replacement and count != 1):
        return NotImplemented
    is_valid = ((weights >= 0) & weights.isfinite()).all() & (weights.sum(-1) != 0).all()
    aten._assert_async.msg(is_valid, "probabilities must be finite, not negative, and not all 0")
    speeds = weights / aten.exponential(weights)
    return speeds.argmax(-1, keepdim=True) if count == 1 else speeds.topk(count).indices


def list_draws() -> Table:
    normals = aten.normal.Tensor_float, aten.normal.float_Tensor, aten.normal.Tensor_Tensor
    others: Table = {aten.native_dropout.default: drop_out, aten.multinomial.default: multinomial}
    return dict.fromkeys(normals, normal) | others
