"""A tensor of the graph that is being built, with NumPy's operators."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import helper

from rlx._arrays import Array

if TYPE_CHECKING:
    from rlx.onnx._builder import Builder

Shape = tuple[int | None, ...]
# In a shape that is partly known, it stands for a dynamic extent.
UNKNOWN = 2**61 - 1
# Likewise for any other integer, which may be negative.
COMPUTED = UNKNOWN + 1
# A tensor of more elements is a weight, and is not computed with before a call.
MOST_FOLDED = 1024


class NeedsValues(Exception):
    """The graph can be built only for known values of these inputs."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = frozenset(names)


class Unsupported(Exception):
    """A node has no lowering. The builder adds which one."""


def is_small(shape: Shape) -> bool:
    return None not in shape and math.prod(shape) <= MOST_FOLDED  # type: ignore[arg-type]


@dataclass(eq=False)
class Value:
    builder: Builder
    name: str
    dtype: np.dtype[Any]
    shape: Shape
    data: Array | None = None
    # For a shape: its elements, of which some are `UNKNOWN` or `COMPUTED`.
    outline: Array | None = None
    # The inputs whose values would make it a constant, if any would.
    sources: frozenset[str] | None = None
    # For a result in `f16`, what it was rounded from.
    unrounded: Value | None = None
    # For a product of integers, that of the same numbers in `f32`, which RLX has kernels for.
    floats: Value | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype.name

    @property
    def code(self) -> int:
        return int(helper.np_dtype_to_tensor_dtype(self.dtype))

    @property
    def static(self) -> list[int]:
        return [self.extent(axis) for axis in range(self.rank)]

    def extent(self, axis: int) -> int:
        if (size := self.shape[axis]) is None:
            raise Unsupported("it needs a static shape")
        return size

    def size(self, axis: int) -> Value:
        """An extent, which may be dynamic, as a vector of one."""
        return self.op("Shape", start=axis % self.rank, end=axis % self.rank + 1)

    def specialize(self) -> None:
        """Has the graph built again with this as a constant, if it can be one."""
        if self.data is None and self.sources:
            raise NeedsValues(self.sources)

    def read(self) -> Any:
        """The elements of a constant, as Python's."""
        self.specialize()
        if self.data is None:
            raise Unsupported("an operand must be a constant, or a small input")
        return self.data.tolist()

    def op(self, kind: str, *others: Any, **attributes: Any) -> Value:
        return self.builder.op(kind, self, *others, **attributes)

    def like(self, number: Any) -> Value:
        if isinstance(number, Value):
            return number
        return self.builder.constant(np.asarray(number).astype(self.dtype))

    def cast(self, dtype: DTypeLike) -> Value:
        return self.op("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def widen(self) -> Value:
        """Short floats as `f32`."""
        return self.cast(np.float32) if self.is_float and self.dtype.itemsize < 4 else self

    def reshape(self, shape: Sequence[int]) -> Value:
        return self.op("Reshape", shape, allowzero=int(-1 not in shape))

    def transpose(self, order: Iterable[int]) -> Value:
        return self.op("Transpose", perm=list(order))

    def move(self, source: int, target: int) -> Value:
        order = list(range(self.rank))
        order.insert(target % self.rank, order.pop(source))
        return self.transpose(order)

    def unsqueeze(self, *axes: int) -> Value:
        return self.op("Unsqueeze", axes) if axes else self

    def along(self, axis: int, rank: int) -> Value:
        """Shapes a vector to broadcast along an axis of a tensor of `rank`."""
        return self.unsqueeze(*range(1, rank - axis % rank)) if self.rank else self

    def narrow(self, axis: int, start: int, end: int, step: int = 1) -> Value:
        return self.op("Slice", [start], [end], [axis], [step])

    def take(self, indices: Any, axis: int) -> Value:
        index = indices if isinstance(indices, Value) else np.asarray(indices, np.int64)
        return self.op("Gather", index, axis=axis)

    def reduce(self, kind: str, axes: Iterable[int], keep: bool = False) -> Value:
        return self.op(f"Reduce{kind}", list(axes), keepdims=int(keep), noop_with_empty_axes=1)

    def where(self, on_true: Any, on_false: Any) -> Value:
        like = on_true if isinstance(on_true, Value) else on_false
        return self.op("Where", like.like(on_true), like.like(on_false))

    def clip(self, low: Any, high: Any) -> Value:
        return self.op("Max", low).op("Min", high)

    def __add__(self, other: Any) -> Value:
        return self.op("Add", other)

    def __sub__(self, other: Any) -> Value:
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> Value:
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> Value:
        return self.op("Div", other)

    def __matmul__(self, other: Any) -> Value:
        return self.op("MatMul", other)

    def __lt__(self, other: Any) -> Value:
        return self.op("Less", other)

    def __gt__(self, other: Any) -> Value:
        return self.op("Greater", other)

    def __and__(self, other: Value) -> Value:
        return self.op("And", other)

    def __or__(self, other: Value) -> Value:
        return self.op("Or", other)

    def __invert__(self) -> Value:
        return self.op("Not")

    def __neg__(self) -> Value:
        return self.op("Neg")

    def __rsub__(self, other: Any) -> Value:
        return self.like(other) - self
