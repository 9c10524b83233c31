"""The placeholders that a graph's builder computes with."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from rlx import _runtime
from rlx._arrays import get_dtype, get_element_type
from rlx._error import Error

Operand: TypeAlias = "Tensor | ArrayLike"
# An integer, or an integer scalar.
Extent: TypeAlias = "int | Tensor"
Axes = int | Sequence[int] | None
Region = Callable[[list["Tensor"]], object]

NUMBERS = (bool, int, float)


class State(threading.local):
    """Of the builders that this thread is in."""

    depth = 0
    is_shapeless = False
    cause: BaseException | None = None

    def take_cause(self) -> BaseException | None:
        """What the last builder raised. Something like an interrupt is raised again."""
        cause, self.cause = self.cause, None
        if cause is not None and not isinstance(cause, Exception):
            raise cause
        return cause


state = State()


def unwrap(value: object) -> object:
    return value._handle if isinstance(value, Tensor) else value


def adapt_builder(
    builder: Region, is_shapeless: bool | None = None
) -> Callable[[list[_runtime.Array]], list[object]]:
    """`builder` as the native side calls it."""

    def call(handles: list[_runtime.Array]) -> list[object]:
        outer = state.is_shapeless
        state.is_shapeless = outer or bool(is_shapeless and not state.depth)
        state.depth += 1
        try:
            result = builder([Tensor(handle) for handle in handles])
            outputs = result if isinstance(result, list | tuple) else [result]
            if result is not None and any(output is None for output in outputs):
                raise Error("build", "an output of the builder is empty")
            return [] if result is None else [unwrap(output) for output in outputs]
        except BaseException as error:
            state.cause = error
            reason = (
                error.description if isinstance(error, Error) else f"the builder raised {error!r}"
            )
            raise RuntimeError(reason) from None
        finally:
            state.depth -= 1
            state.is_shapeless = outer

    return call


def convert(value: object, like: Sequence[object]) -> object:
    """A Python number takes the type of the last of the tensors `like` that can hold it."""
    if type(value) not in NUMBERS:
        return value
    dtypes = [x.dtype for x in like if isinstance(x, Tensor)]
    for dtype in reversed(dtypes):
        if (dtype.kind == "b") == isinstance(value, bool):
            if dtype.kind in "iu" and isinstance(value, float):
                raise Error(
                    "build", f"the float {value} meets a tensor of {dtype}; cast that first"
                )
            return np.asarray(value, dtype)
    return np.asarray(value, np.float32 if isinstance(value, float) else None)


def build(
    op: str,
    regions: Sequence[Region] = (),
    tensors: dict[str, object] | None = None,
    /,
    **arguments: object,
) -> list[Tensor]:
    """Adds an op. Each of `tensors` is one or a list, and `None` stands for an absent argument."""
    from rlx import _compiler

    operands: list[object] = []

    def spell(value: object, is_tensor: bool) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(spell(item, is_tensor) for item in value)}]"
        if is_tensor or isinstance(value, Tensor):
            operands.append(unwrap(convert(value, list((tensors or {}).values()))))
            return f"%{len(operands) - 1}"
        if isinstance(value, str):
            return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
        return str(value).lower()

    if not isinstance(wanted := arguments.get("type"), list | tuple | None):
        arguments["type"] = get_element_type(wanted)  # type: ignore[arg-type]
    words = [f"{k}={spell(v, True)}" for k, v in (tensors or {}).items() if v is not None]
    words += [f"{k}={spell(v, False)}" for k, v in arguments.items() if v is not None]
    try:
        results = _compiler.add_op(" ".join([op, *words]), operands, [*map(adapt_builder, regions)])
    except Error as error:
        raise error from state.take_cause()
    return [Tensor(handle) for handle in results]


def make_operator(op: str, is_reflected: bool = False) -> Callable[[Tensor, Operand], Tensor]:
    def apply(x: Tensor, y: Operand) -> Tensor:
        return build(op, (), {"lhs": y, "rhs": x} if is_reflected else {"lhs": x, "rhs": y})[0]

    return apply


def make_reduction(kind: str) -> Callable[..., Tensor]:
    def reduce(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
        axes = list(range(x.ndim)) if axis is None else axis
        return x._apply("reduce", kind=kind, axes=axes, keep_dim=keepdims)

    return reduce


class Tensor:
    """A placeholder, with a type but no data. Its operators add rlx ops, and convert nothing."""

    __slots__ = ("_extents", "_handle", "dtype")
    # NumPy then leaves `array + tensor` to this class.
    __array_ufunc__ = None

    def __init__(self, handle: _runtime.Array) -> None:
        self._handle = handle
        element, self._extents = handle.get_type()
        self.dtype = get_dtype(element)

    def __repr__(self) -> str:
        extents = "".join(f"{'?' if n is None else n}x" for n in self._extents)
        return f"rlx.Tensor<{extents}{get_element_type(self.dtype)}>"

    def _apply(self, op: str, /, **arguments: object) -> Tensor:
        return build(op, (), {"input": self}, **arguments)[0]

    def _check_axis(self, axis: int) -> int:
        if not -self.ndim <= axis < self.ndim:
            raise Error("build", f"axis {axis} is out of range for rank {self.ndim}")
        return axis % self.ndim

    def _get_extents(self) -> list[Any]:
        return [self._apply("dim", axis=i) if n is None else n for i, n in enumerate(self._extents)]

    def _check_free(self, op: str, axis: int) -> Any:
        """The extent of `axis`, for an op that a shapeless graph refuses."""
        if state.is_shapeless and self._extents[self._check_axis(axis)] is None:
            raise Error(
                "build", f"a shapeless graph cannot {op}; declare single axes dynamic instead"
            )
        return self._get_extents()[self._check_axis(axis)]

    @property
    def ndim(self) -> int:
        return len(self._extents)

    @property
    def shape(self) -> tuple[Any, ...]:
        """Integers, and an `int64` scalar for each axis that is declared dynamic."""
        if state.is_shapeless and None in self._extents:
            raise Error(
                "build", "a shapeless graph cannot read an extent as a number; use `ops.dim`"
            )
        return tuple(self._get_extents())

    def _refuse_reading(self, *_: object, **__: object) -> NoReturn:
        raise Error("build", f"cannot read {self!r}: a placeholder has no data, nor has an extent")

    __array__ = __bool__ = __float__ = __index__ = __int__ = item = tolist = _refuse_reading

    __add__, __radd__ = make_operator("add"), make_operator("add", True)
    __sub__, __rsub__ = make_operator("sub"), make_operator("sub", True)
    __mul__, __rmul__ = make_operator("mul"), make_operator("mul", True)
    __pow__, __rpow__ = make_operator("pow"), make_operator("pow", True)
    __and__, __rand__ = make_operator("and"), make_operator("and", True)
    __or__, __ror__ = make_operator("or"), make_operator("or", True)
    __xor__, __rxor__ = make_operator("xor"), make_operator("xor", True)
    __lshift__, __rshift__ = make_operator("shl"), make_operator("shr")
    __matmul__, __rmatmul__ = make_operator("matmul"), make_operator("matmul", True)
    __lt__, __le__ = make_operator("lt"), make_operator("le")
    __gt__, __ge__ = make_operator("gt"), make_operator("ge")
    __eq__, __ne__ = make_operator("eq"), make_operator("ne")  # type: ignore[assignment]
    sum, mean, prod = make_reduction("sum"), make_reduction("mean"), make_reduction("prod")
    max, min = make_reduction("max"), make_reduction("min")

    def _check_divides(self) -> Tensor:
        if self.dtype.kind in "biu":
            raise Error("build", "`/` takes floats; cast first, or use `//`")
        return self

    def __truediv__(self, other: Operand) -> Tensor:
        return make_operator("div")(self._check_divides(), other)

    def __rtruediv__(self, other: Operand) -> Tensor:
        return make_operator("div", True)(self._check_divides(), other)

    def __mod__(self, other: Operand) -> Tensor:
        """Has the sign of the divisor, as in NumPy."""
        rest = make_operator("mod")(self, other)
        is_off = (rest != 0) & ((rest < 0) ^ (other < 0))  # type: ignore[operator]
        return build("where", (), {"condition": is_off, "on_true": rest + other, "on_false": rest})[
            0
        ]

    def __floordiv__(self, other: Operand) -> Tensor:
        quotient = make_operator("div")(self - self % other, other)
        return quotient if self.dtype.kind in "iu" else quotient._apply("round")

    def __neg__(self) -> Tensor:
        return self._apply("neg")

    def __abs__(self) -> Tensor:
        return self._apply("abs")

    def __invert__(self) -> Tensor:
        return self._apply("not")

    def astype(self, dtype: DTypeLike) -> Tensor:
        return self._apply("cast", type=np.dtype(dtype))

    def reshape(self, *sizes: Extent | Sequence[Extent]) -> Tensor:
        """One size may be -1."""
        is_list = len(sizes) == 1 and isinstance(sizes[0], list | tuple)
        return self._apply("reshape", sizes=sizes[0] if is_list else sizes)

    def flatten(self, first: int = 0, last: int = -1) -> Tensor:
        """Merges the axes from `first` to `last`."""
        if self.ndim == 0:
            return self.reshape(1)
        sizes, axes = (
            self._get_extents(),
            slice(self._check_axis(first), self._check_axis(last) + 1),
        )
        sizes[axes] = [math.prod(sizes[axes])]
        return self.reshape(sizes)

    def transpose(self, *order: int | Sequence[int]) -> Tensor:
        axes = order[0] if len(order) == 1 else order or list(reversed(range(self.ndim)))
        return self._apply("transpose", perm=axes)

    @property
    def T(self) -> Tensor:
        return self.transpose()

    def split(self, count: int, axis: int = 0) -> list[Tensor]:
        """`count` equal pieces."""
        axis, sizes = self._check_axis(axis), self._get_extents()
        sizes[axis : axis + 1] = [count, self._check_free("split", axis) // count]
        return [self.reshape(sizes)[(slice(None),) * axis + (i,)] for i in range(count)]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(self.shape[0]))

    def __len__(self) -> int:
        return int(self.shape[0])

    def _slice(self, axis: int, part: slice) -> Tensor:
        extent = self._check_free("slice", axis)
        step = 1 if part.step is None else part.step
        if all(isinstance(n, int | np.integer | None) for n in (extent, part.start, part.stop)):
            taken = range(*part.indices(extent))
            window = [taken.start if taken else 0, len(taken)]
        elif step < 0 and part.start is None and part.stop is None:
            return self._apply("reverse", axes=[axis])._slice(axis, slice(None, None, -step))
        elif step < 1:
            raise Error("build", "a slice with a dynamic extent or bound needs a positive step")
        else:
            start = clamp_bound(0 if part.start is None else part.start, extent)
            stop = extent if part.stop is None else clamp_bound(part.stop, extent)
            length = choose("max", stop - start, 0)
            window = [start, length if step == 1 else (length + (step - 1)) // step]
        if step == 1:
            return self._apply("narrow", axis=axis, window=window)
        return self._apply("slice", axis=axis, window=window, step=step)

    def __getitem__(self, key: object) -> Tensor:
        """Integers, slices, `None` and `...`. `ops.gather` takes indices that are tensors."""
        parts = list(key) if isinstance(key, tuple) else [key]
        spare = self.ndim - len([part for part in parts if part is not None and part is not ...])
        if spare < 0:
            raise Error("build", f"too many indices for rank {self.ndim}")
        x, axis = self, 0
        for part in parts:
            if part is ...:
                axis, spare = axis + spare, 0
            elif isinstance(part, slice):
                is_whole = part.start is None and part.stop is None and part.step is None
                x, axis = x if is_whole else x._slice(axis, part), axis + 1
            elif part is None:
                sizes = x._get_extents()
                x, axis = x.reshape([*sizes[:axis], 1, *sizes[axis:]]), axis + 1
            elif isinstance(part, int | np.integer) and not isinstance(part, bool):
                extent, sizes = x._check_free("slice", axis), x._get_extents()
                x = x._apply("narrow", axis=axis, window=[extent + part if part < 0 else part, 1])
                x = x.reshape([*sizes[:axis], *sizes[axis + 1 :]])
            else:
                raise Error("build", f"cannot index by {part!r}; use `ops.gather`")
        return x


def choose(kind: str, a: Any, b: Any) -> Any:
    """The `min` or the `max` of two extents."""
    if isinstance(a, Tensor) or isinstance(b, Tensor):
        return build(kind, (), {"lhs": a, "rhs": b})[0]
    return min(a, b) if kind == "min" else max(a, b)


def clamp_bound(bound: Any, extent: Any) -> Any:
    """A slice's bound, as Python reads it."""
    if isinstance(bound, Tensor):
        bound = bound.astype(np.int64)
        return choose(
            "min", choose("max", bound + (bound < 0).astype(np.int64) * extent, 0), extent
        )
    return choose("max", extent + int(bound), 0) if bound < 0 else choose("min", int(bound), extent)
