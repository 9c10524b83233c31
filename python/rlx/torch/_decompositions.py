"""Which of PyTorch's own decompositions are applied before a graph is printed."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, decomposition_table
from torch._ops import OpOverload

from rlx import _compiler
from rlx.torch._printer import get_op_name

aten = torch.ops.aten
Table = dict[Any, Callable[..., Any]]


def is_imported(op: object) -> bool:
    return isinstance(op, OpOverload) and _compiler.imports_torch_op(get_op_name(op))


def is_random(op: object) -> bool:
    """Attention has the tag for its dropout, which on the CPU is an op of its own."""
    is_tagged = isinstance(op, OpOverload) and torch.Tag.nondeterministic_seeded in op.tags
    return is_tagged and not is_imported(op)


@functools.cache
def get_decompositions() -> Table:
    """For the ops that the importer has no rule for. Random numbers stay as PyTorch draws them."""
    table = {**decomposition_table, **core_aten_decompositions()}
    return {
        op: function
        for op, function in table.items()
        if isinstance(op, OpOverload)
        and op.namespace == "aten"
        and not (op._schema.is_mutable or is_imported(op))
        and (not is_random(op) or op == torch.ops.aten.bernoulli.default)
    }


def drop_out(x: torch.Tensor, probability: float, is_training: bool | None) -> Any:
    """Draws as PyTorch's CPU kernel does, so that a seed gives the same mask."""
    if is_training is False or probability == 0:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    noise = aten.bernoulli.p(x, 1 - probability)
    return x * (noise / (1 - probability) if probability < 1 else noise), noise.bool()


def get_training_decompositions() -> Table:
    return get_decompositions() | {aten.native_dropout.default: drop_out}
