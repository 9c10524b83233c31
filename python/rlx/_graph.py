"""Compiled graphs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from rlx._error import Error
from rlx._program import Layers, Parameters, Quantization, StrPath, make_loader
from rlx._tensor import Tensor, adapt_builder, state, unwrap

if TYPE_CHECKING:
    from rlx.mesh import Mesh

Builder = Callable[[list[Tensor]], object]


class Graph:
    """A builder that is traced and compiled on first use. `rlx.compile` makes one.

    A call takes arrays of any library, and gives NumPy's. Given placeholders, it adds the graph's
    ops to the one that is being built.
    """

    def __init__(self, native: Any, builder: object, options: dict[str, Any]) -> None:
        self._native = native
        # The native graph only borrows it.
        self._builder = builder
        # What a graph that is made of this one is compiled with.
        self._options = options

    def apply(self, inputs: Sequence[object], op: str = "apply") -> Any:
        """The one output. `op` labels an error."""
        try:
            if state.depth and any(isinstance(x, Tensor) for x in inputs):
                return Tensor(self._native.apply(map(unwrap, inputs), op, True))
            return self._native.apply(check_list(inputs), op, False)
        except Error as error:
            relabel(error, op)

    def apply_multi(self, inputs: Sequence[object], op: str = "apply_multi") -> list[Any]:
        """All outputs, in the builder's order."""
        try:
            if state.depth and any(isinstance(x, Tensor) for x in inputs):
                return [Tensor(y) for y in self._native.apply_multi(map(unwrap, inputs), op, True)]
            outputs: list[Any] = self._native.apply_multi(check_list(inputs), op, False)
            return outputs
        except Error as error:
            relabel(error, op)


def check_list(inputs: Sequence[object]) -> Sequence[object]:
    if not isinstance(inputs, (list, tuple)):
        raise Error("apply", f"expected a list of arrays, got a {type(inputs).__name__}")
    return inputs


def relabel(error: Error, operation: str) -> NoReturn:
    raise Error(operation, error.description) from state.take_cause()


def compile(
    builder: Builder,
    shapeless: bool = False,
    op: str = "compile",
    *,
    dynamic_axes: Mapping[int, int | Iterable[int]] | None = None,
    donate: Mapping[int, int] | None = None,
    target: StrPath = "cpu",
    parameters: Parameters = (),
    kernels: Iterable[StrPath] = (),
    threads: int | None = None,
    gpu: int | None = None,
    emulate: bool = False,
    mesh: Mesh | None = None,
    quantize: str | None = None,
    keep_float: Layers = (),
) -> Graph:
    """Makes a graph of `builder`, which takes a list of placeholders and returns one or a list.

    It runs once for each count, types and shapes of inputs; or if `shapeless`, for each count,
    types and ranks. `dynamic_axes` leaves single axes of inputs open. `donate` maps an input to the
    output that overwrites it. The rest are as for `rlx.load`.
    """
    from rlx import _compiler

    if not callable(builder):
        raise Error(op, f"the closure is empty: expected a function, got {builder!r}")
    dynamic_axes = {k: [v] if isinstance(v, int) else [*v] for k, v in (dynamic_axes or {}).items()}
    donate, kernels = donate or {}, list(kernels)
    if min([0, *dynamic_axes, *donate, *donate.values()]) < 0:
        raise Error(op, "the position of an input or an output is negative")
    adapted = adapt_builder(builder, shapeless)
    try:
        loader = make_loader(parameters, kernels, threads, emulate, mesh, gpu=gpu)
        quantization = Quantization.read(quantize, keep_float)
        native = _compiler.Graph(
            adapted, bool(shapeless), op, os.fsencode(target), loader, quantization
        )
        for position, axes in dynamic_axes.items():
            for axis in [axes] if isinstance(axes, int) else axes:
                native.set_dynamic_axis(position, axis)
        for position, output in donate.items():
            native.donate(position, output)
    except Error as error:
        relabel(error, op)
    options = {"shapeless": shapeless, "dynamic_axes": dynamic_axes, "target": target}
    options |= {"parameters": parameters, "kernels": kernels, "threads": threads}
    return Graph(native, adapted, options | {"gpu": gpu, "emulate": emulate, "mesh": mesh})
