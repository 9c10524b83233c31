"""Which decompositions are applied before a graph is printed."""

from __future__ import annotations

import functools

import torch
from torch._decomp import core_aten_decompositions, decomposition_table
from torch._ops import OpOverload

from rlx import _compiler
from rlx.torch._draws import list_draws
from rlx.torch._gradients import list_gradients
from rlx.torch._printer import get_op_name
from rlx.torch._rewrites import Table, list_rewrites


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
    theirs = {
        op: function
        for op, function in table.items()
        if isinstance(op, OpOverload)
        and op.namespace == "aten"
        and not (op._schema.is_mutable or is_imported(op))
        and (not is_random(op) or op == torch.ops.aten.bernoulli.default)
    }
    return theirs | list_rewrites() | list_gradients()


def get_training_decompositions() -> Table:
    """For `torch.compile`, which can have PyTorch draw numbers."""
    return get_decompositions() | list_draws()
