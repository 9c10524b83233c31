"""What is decided once for the types, shapes and settings of a call, and the graph for it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlx._tensor import Extent, Tensor
from rlx.kernels._arrays import view_as
from rlx.kernels._checks import require
from rlx.kernels._operator import FP8, Operand, Operator
from rlx.kernels._shapes import Bindings, Layout, match_shape
from rlx.kernels._terms import narrow_to


@dataclass(frozen=True)
class Input:
    """An operand that is given. One that `is_transposed` is column-major, and passed as its `T`."""

    name: str
    position: int
    operand: Operand
    layout: Layout
    is_transposed: bool
    is_coded: bool

    @property
    def is_written(self) -> bool:
        return self.operand.is_written or self.name == "out"

    def hand_over(self, value: Any) -> Any:
        """The operand as the compiled graph takes it."""
        value = value.T if self.is_transposed else value
        return view_as(value, "uint8") if self.is_coded else value

    def get_dynamic_axes(self) -> list[int]:
        return [1 - i if self.is_transposed else i for i in self.layout.get_dynamic_axes()]

    def enter(self, given: Tensor) -> Tensor:
        """The operand as the operator's graph sees it."""
        x = given.T if self.is_transposed else given
        sizes: list[Extent] = []
        for word, axes in self.layout.words:
            extents = x.shape[axes.start : axes.stop]
            sizes += [] if word == "1" else [math.prod(extents)] if word == "..." else extents
        x = x.reshape(sizes) if len(sizes) != x.ndim else x
        return x.astype(self.operand.seen_as) if self.operand.seen_as else x


@dataclass(frozen=True)
class Form:
    """All that one graph is made from. `settings` has the operands that are `None` too."""

    inputs: tuple[Input, ...]
    settings: tuple[tuple[str, Any], ...]

    def get_written(self) -> list[int]:
        """The inputs that the graph's first outputs go to, in the order of the arguments."""
        written = [i for i, given in enumerate(self.inputs) if given.is_written]
        return sorted(written, key=lambda i: self.inputs[i].position)


def is_column_major(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.ndim == 2 and bool(array.flags.fnc)


def find_form(operator: Operator, values: Sequence[Any]) -> Form:
    """Checks the types and shapes of the arguments."""
    inputs = []
    bindings: Bindings = {}
    names = list(operator.signature.parameters)
    settings = [
        (k, v)
        for k, v in zip(names, values, strict=True)
        if k not in operator.operands or v is None
    ]
    for name, operand in operator.operands.items():
        position = names.index(name)
        if (value := values[position]) is None:
            continue
        allowed = " or ".join(operand.dtypes)
        require(
            value.dtype.name in operand.dtypes, f"`{name}` is {value.dtype}; expected {allowed}"
        )
        layout = match_shape(operand.shape, name, value.shape, bindings)
        is_transposed = not operand.is_written and name != "out" and is_column_major(value)
        is_coded = value.dtype.name in FP8
        inputs.append(Input(name, position, operand, layout, is_transposed, is_coded))
    return Form(tuple(inputs), tuple(settings))


def unflatten(y: Tensor, given: Input, like: Tensor) -> Tensor:
    """Gives a result the axes that the `...` of an operand has merged."""
    axes = given.layout.find("...")
    if axes is None or len(axes) == 1:
        return y
    extents = (like.T if given.is_transposed else like).shape[axes.start : axes.stop]
    return y.reshape([*y.shape[: axes.start], *extents, *y.shape[axes.start + 1 :]])


def fit_result(y: Tensor, out: Tensor) -> Tensor:
    require(y.dtype == out.dtype, f"`out` is {out.dtype}; expected {y.dtype}")
    for axis, (wanted, extent) in enumerate(zip(y.shape, out.shape, strict=True)):
        if isinstance(wanted, int) and isinstance(extent, int):
            require(
                wanted == extent, f"axis {axis} of `out` has extent {extent}; expected {wanted}"
            )
    return y


def trace(operator: Operator, form: Form, placeholders: list[Tensor]) -> list[Tensor | None]:
    """The new value of each written input, and then the results that are not in `out`."""
    given = {x.name: y for x, y in zip(form.inputs, placeholders, strict=True)}
    arguments = dict(form.settings) | {x.name: x.enter(given[x.name]) for x in form.inputs}
    if operator.has_out:
        del arguments["out"]
    returned = operator.graph(**arguments)
    results = list(returned) if isinstance(returned, tuple) else [returned]

    outputs: list[Tensor | None] = []
    for name in operator.signature.parameters:
        if name in operator.operands and operator.operands[name].is_written:
            y = results.pop(0)
            if name in given:
                outputs.append(narrow_to(y, given[name].dtype).reshape(given[name].shape))
    first, like = form.inputs[0], placeholders[0]
    if results and first.operand.seen_as == "float32" and results[0].dtype == np.float32:
        results[0] = results[0].astype(like.dtype)
    results = [None if y is None else unflatten(y, first, like) for y in results]
    if operator.has_out and "out" in given:
        results[0] = fit_result(results[0], given["out"])
    return outputs + results
