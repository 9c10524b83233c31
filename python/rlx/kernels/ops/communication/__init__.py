"""Collectives, which all ranks call together. Without a `mesh`, one is opened and kept."""

from __future__ import annotations

import functools
import sys
from typing import Annotated, Any

from rlx import Tensor, ops
from rlx.kernels._checks import (
    require,
)
from rlx.kernels._operator import (
    FLOATS,
    INDICES,
    Integer,
    define,
    stored,
)
from rlx.kernels._spec import KernelBackend

__all__ = ["all_gather", "all_reduce", "all_to_all", "broadcast", "reduce_scatter"]


def read_mesh(given: Any) -> Any:
    module = sys.modules.get("rlx.mesh")
    if not (module and isinstance(given, module.Mesh)):
        raise TypeError(f"expected an rlx.mesh.Mesh, got a {type(given).__name__}")
    return given


Mesh = Annotated[Any, read_mesh]
define_collective = functools.partial(define, None, [KernelBackend.VENDOR])
NUMBERS = FLOATS + INDICES


def describe(mesh: Mesh, first: int = 0) -> dict[str, Any]:
    ranks = [first, *(rank for rank in range(mesh.size) if rank != first)]
    return {"ranks": ranks, "group_size": mesh.size}


def check_parts(given: Any) -> None:
    rows, ranks = given.x.shape[0], given.mesh.size
    require(rows % ranks == 0, f"{ranks} ranks do not divide {rows} rows")


define_split = functools.partial(define, check_parts, [KernelBackend.VENDOR])


@define_collective(x=stored("...", NUMBERS))
def all_reduce(x: Tensor, mesh: Mesh = None) -> Tensor:
    """The sum of all ranks' `x`."""
    return ops.all_reduce(x, "sum", **describe(mesh))


@define_collective(x=stored("t *", NUMBERS))
def all_gather(x: Tensor, mesh: Mesh = None) -> Tensor:
    """All ranks' `x`, joined along the first axis."""
    return ops.all_gather(x, 0, **describe(mesh))


@define_split(x=stored("t *", NUMBERS))
def reduce_scatter(x: Tensor, mesh: Mesh = None) -> Tensor:
    """This rank's equal part of the rows of `all_reduce`."""
    return ops.reduce_scatter(x, "sum", 0, **describe(mesh))


@define_collective(x=stored("...", NUMBERS))
def broadcast(x: Tensor, root: Integer = 0, mesh: Mesh = None) -> Tensor:
    """The `x` of rank `root`."""
    require(0 <= root < mesh.size, f"`root` is {root}, but there are {mesh.size} ranks")
    return ops.broadcast(x, **describe(mesh, root))


@define_split(x=stored("t *", NUMBERS))
def all_to_all(x: Tensor, mesh: Mesh = None) -> Tensor:
    """This rank's equal part of the rows of each rank's `x`, joined."""
    return ops.all_to_all(x, 0, 0, **describe(mesh))
