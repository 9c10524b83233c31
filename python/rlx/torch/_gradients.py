"""Decompositions of the backward ops that PyTorch has only kernels for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from rlx.torch._rewrites import Table

aten = torch.ops.aten
SUM, MEAN, MAX = range(3)


def widen(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def replication_pad(dy: Tensor, x: Tensor, padding: Sequence[int]) -> Tensor:
    dx = widen(dy)
    for i, low in enumerate(padding[::2]):
        axis, shape = x.ndim - 1 - i, list(dx.shape)
        sources = (torch.arange(shape[axis], device=x.device) - low).clamp(0, x.shape[axis] - 1)
        shape[axis] = x.shape[axis]
        dx = dx.new_zeros(shape).index_add(axis, sources, dx)
    return dx.to(dy.dtype)


def weight_norm(dw: Tensor, v: Tensor, g: Tensor, norms: Tensor, axis: int) -> Any:
    products, others = widen(dw) * widen(v), [i for i in range(v.ndim) if i != axis]
    dg = (products.sum(others, keepdim=True) if others else products) / norms
    return (g / norms * (dw - v * (dg / norms))).to(v.dtype), dg.to(g.dtype)


def cdist(dy: Tensor, x: Tensor, other: Tensor, order: float, distances: Tensor) -> Tensor:
    steps, distances = x.unsqueeze(-2) - other.unsqueeze(-3), distances.unsqueeze(-1)
    if order in (0, 1):
        slopes = steps.sign() * order
    elif order == math.inf:
        slopes = steps.sign() * (steps.abs() == distances)
    else:
        slopes = steps.sign() * (steps.abs() / distances) ** (order - 1)
        slopes = torch.where(steps == 0, 0, slopes)
    return (slopes * dy.unsqueeze(-1)).sum(-2)


def find_bags(indices: Tensor, offsets: Tensor) -> Tensor:
    places = torch.arange(indices.shape[0], device=indices.device)
    return torch.searchsorted(offsets.long(), places, right=True) - 1


def embedding_bag(
    table: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scales: bool = False,
    mode: int = SUM,
    is_sparse: bool = False,
    weights: Tensor | None = None,
    has_end: bool = False,
    padding: int = -1,
) -> Any:
    """The bags, and for the gradient each index's bag, each bag's size, and each maximum's row."""
    given = (table, indices, offsets, scales, mode, is_sparse, weights, has_end, padding)
    result = aten._embedding_bag_forward_only(*given)[0]
    count, bags = result.shape[0], find_bags(indices, offsets)
    # An index past the last bag goes to one more, which is dropped.
    kept = torch.where(indices == padding, count, bags)
    sizes = bags.new_zeros(count + 1).index_add(0, kept, torch.ones_like(bags))[:count]
    rows = torch.zeros_like(sizes)
    if mode == MAX:
        length, values = indices.shape[0], table[indices]
        places = torch.arange(length, device=table.device)[:, None]
        is_best = values == torch.cat([result, result.new_zeros(1, result.shape[1])])[kept]
        first = bags.new_full((count + 1, result.shape[1]), length).scatter_reduce(
            0, kept[:, None].expand(values.shape), torch.where(is_best, places, length), "amin"
        )
        rows = torch.cat([indices.long(), bags.new_zeros(1)])[first[:count]]
    return result, *(x.to(indices.dtype) for x in (bags, sizes, rows))


def gather_bags(dy: Tensor, bags: Tensor) -> Tensor:
    return torch.cat([dy, dy.new_zeros(1, dy.shape[1])])[bags]


def embedding_bag_table(
    dy: Tensor,
    indices: Tensor,
    offsets: Tensor,
    bags: Tensor,
    sizes: Tensor,
    rows: Tensor,
    count: int,
    scales: bool,
    mode: int,
    is_sparse: bool,
    weights: Tensor | None,
    padding: int = -1,
) -> Any:
    if is_sparse or scales:
        return NotImplemented
    wide, sizes = widen(dy), sizes[: dy.shape[0], None]
    zeros = wide.new_zeros(count, dy.shape[1])
    if mode == MAX:
        return zeros.scatter_add(0, rows.long(), torch.where(sizes > 0, wide, 0)).to(dy.dtype)
    parts = gather_bags(wide / sizes.clamp_min(1) if mode == MEAN else wide, bags)
    parts = parts if weights is None else parts * weights[:, None]
    parts = torch.where(indices[:, None] == padding, 0, parts)
    return zeros.index_add(0, indices, parts).to(dy.dtype)


def embedding_bag_weights(
    dy: Tensor, table: Tensor, indices: Tensor, _: Tensor, bags: Tensor, __: int, padding: int = -1
) -> Tensor:
    sums = (gather_bags(widen(dy), bags) * table[indices]).sum(1)
    return torch.where(indices == padding, 0, sums).to(dy.dtype)


def list_gradients() -> Table:
    pads = [getattr(aten, f"replication_pad{rank}d_backward").default for rank in (1, 2, 3)]
    return dict.fromkeys(pads, replication_pad) | {
        aten._cdist_backward.default: cdist,
        aten._embedding_bag.default: embedding_bag,
        aten._embedding_bag_backward.default: embedding_bag_table,
        aten._embedding_bag_per_sample_weights_backward.default: embedding_bag_weights,
        aten._weight_norm_interface_backward.default: weight_norm,
    }
