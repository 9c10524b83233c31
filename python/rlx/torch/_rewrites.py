"""RLX's own decompositions, for ops that PyTorch has none for.

One that returns `NotImplemented` leaves its op as it is. None may change a tensor in place.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch._refs
from torch import Tensor
from torch.nn import functional

aten = torch.ops.aten
Table = dict[Any, Callable[..., Any]]

# The functions that `_foreach` applies as they are.
PLAIN = """abs acos add asin atan ceil clamp_max clamp_min clone cos cosh div erf erfc exp expm1
floor frac lerp lgamma log log10 log1p log2 max mul neg pow reciprocal round rsqrt sigmoid sign
sin sinh sqrt sub tan tanh trunc"""
FOR_EACH: dict[str, Callable[..., Any]] = {name: getattr(torch, name) for name in PLAIN.split()}
FOR_EACH |= {"maximum": torch.clamp_min, "minimum": torch.clamp_max, "zero": torch.zeros_like}
FOR_EACH |= {
    "addcdiv": lambda x, y, z, value=1: torch.addcdiv(x, y, z, value=value),
    "addcmul": lambda x, y, z, value=1: torch.addcmul(x, y, z, value=value),
    "copy": aten.copy.default,
    "norm": lambda x, ord=2, dtype=None: torch.linalg.vector_norm(x, ord, dtype=dtype),
}


def list_for_each() -> Table:
    def spread(function: Callable[..., Any]) -> Callable[..., Any]:
        def apply(*args: Any, **kwargs: Any) -> list[Tensor]:
            count = next(len(x) for x in args if isinstance(x, list | tuple))
            columns = [x if isinstance(x, list | tuple) else [x] * count for x in args]
            return [function(*row, **kwargs) for row in zip(*columns, strict=True)]

        return apply

    packets = {name: getattr(aten, f"_foreach_{name}", None) for name in FOR_EACH}
    return {
        getattr(packet, overload): spread(FOR_EACH[name])
        for name, packet in packets.items()
        for overload in (packet.overloads() if packet else ())
        # Those two take the factors of all the tensors as one vector.
        if not overload.endswith("out") and not (name.startswith("addc") and overload == "Tensor")
    }


def attend(
    inputs: Sequence[Tensor], heads: int, weights: Sequence[Tensor], mask: Tensor | None, kind: Any
) -> tuple[Tensor, Tensor]:
    """The result and the weights of attention. A mask of `kind` 1 is for each sample's keys."""
    packed, biases, *projection = weights
    q, k, v = (
        functional.linear(x, w, b).unflatten(-1, (heads, -1)).transpose(1, 2)
        for x, w, b in zip(inputs, packed.chunk(3), biases.chunk(3), strict=True)
    )
    scores = q @ k.mT * q.shape[-1] ** -0.5
    if mask is not None:
        scores = scores.masked_fill((mask[:, None, None] if kind == 1 else mask).bool(), -math.inf)
    shares = scores.softmax(-1)
    return functional.linear((shares @ v).transpose(1, 2).flatten(2), *projection), shares


def multi_head_attention(
    query: Tensor, key: Tensor, value: Tensor, _: int, heads: int, *rest: Any
) -> Any:
    defaults: tuple[Any, ...] = (None, True, True, None)
    mask, needs_weights, averages, kind = rest[4:] + defaults[len(rest) - 4 :]
    if query.is_nested:
        return NotImplemented
    result, shares = attend([query, key, value], heads, rest[:4], mask, kind)
    return result, query.new_empty(0) if not needs_weights else shares.mean(
        1
    ) if averages else shares


def encoder_layer(x: Tensor, width: int, heads: int, *rest: Any) -> Any:
    uses_gelu, norms_first, eps = rest[4:7]
    mask, kind = (*rest[15:], None, None)[:2]
    if x.is_nested:
        return NotImplemented

    def feed_forward(y: Tensor) -> Tensor:
        activate: Any = functional.gelu if uses_gelu else functional.relu
        return functional.linear(activate(functional.linear(y, *rest[11:13])), *rest[13:15])

    def mix(y: Tensor) -> Tensor:
        return attend([y] * 3, heads, rest[:4], mask, kind)[0]

    for block, (scale, shift) in zip((mix, feed_forward), (rest[7:9], rest[9:11]), strict=True):
        if norms_first:
            x = x + block(functional.layer_norm(x, [width], scale, shift, eps))
        else:
            x = functional.layer_norm(x + block(x), [width], scale, shift, eps)
    return x


def put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    return x.flatten().index_put([index.flatten()], source.flatten(), accumulate).view(x.shape)


def nonzero_static(x: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    marks = x.flatten() != 0
    places = torch.where(marks, marks.cumsum(0) - 1, size).clamp_max(size)
    numbers = torch.arange(1, x.numel() + 1, device=x.device)
    found = numbers.new_zeros(size + 1).index_add(0, places, numbers)[:size, None] - 1
    columns, rest = [found[:, :0]], found
    for extent in reversed(x.shape):
        divisor: Any = torch.sym_max(extent, 1)
        columns.append(rest % divisor)
        rest = rest // divisor
    return torch.where(found < 0, fill_value, torch.cat(columns[::-1], 1))


def linspace(start: Any, end: Any, steps: int, **options: Any) -> Any:
    """For integers, PyTorch's kernel first drops the fractions of the ends."""
    dtype = options.get("dtype")
    if not dtype or dtype.is_floating_point or dtype.is_complex:
        return torch._refs.linspace(start, end, steps, **options)
    start, end = (
        x.double().trunc() if isinstance(x, Tensor) else math.trunc(x) for x in (start, end)
    )
    options["dtype"] = torch.float64
    return torch._refs.linspace(start, end, steps, **options).to(dtype)


def take(x: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """PyTorch's own decomposition reads a scalar index on the host."""
    return x.reshape(-1)[index.reshape(-1)].reshape(index.shape)


def list_rewrites() -> Table:
    spaces = (getattr(aten.linspace, x) for x in aten.linspace.overloads() if "out" not in x)
    return (
        list_for_each()
        | dict.fromkeys(spaces, linspace)
        | {
            aten._native_multi_head_attention.default: multi_head_attention,
            aten._transformer_encoder_layer_fwd.default: encoder_layer,
            aten.nonzero_static.default: nonzero_static,
            aten.put.default: put,
            aten.take.default: take,
        }
    )
