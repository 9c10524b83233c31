"""How an operator is declared: a graph, what its arguments must be, and its registry entries."""

from __future__ import annotations

import functools
import inspect
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Protocol

import numpy as np

from rlx.kernels._arrays import read_dtype
from rlx.kernels._registry import get_kernel, registry
from rlx.kernels._spec import CapabilityRequirement, FormatSignature, KernelBackend, KernelSpec

FLOATS = ("float32", "float16", "bfloat16")
INDICES = ("int32", "int64")
FP8, INT8 = ("float8_e4m3fn",), ("int8",)
ANY = FLOATS + INDICES + INT8 + ("float64", "int16", "uint8", "bool")
COMPILED = (KernelBackend.REFERENCE, KernelBackend.CPU, KernelBackend.CUDA, KernelBackend.ROCM)
REQUIREMENTS = {
    KernelBackend.CUDA: CapabilityRequirement(requires_cuda=True, min_cuda_arch=(8, 0)),
    KernelBackend.ROCM: CapabilityRequirement(requires_hip=True),
}


@dataclass(frozen=True)
class Operand:
    """An array argument. `shape` is a pattern of `_shapes`, and the graph gets it as `seen_as`."""

    shape: str
    dtypes: tuple[str, ...]
    seen_as: str | None = None
    is_written: bool = False


def floats(shape: str) -> Operand:
    return Operand(shape, FLOATS, "float32")


def indices(shape: str) -> Operand:
    return Operand(shape, INDICES, "int64")


def stored(shape: str, dtypes: tuple[str, ...] = FLOATS) -> Operand:
    """The graph gets it in the type that it has, or `FP8` as its codes."""
    return Operand(shape, dtypes)


def written(operand: Operand) -> Operand:
    return replace(operand, is_written=True)


def read_count(given: Any) -> int:
    if not 1 <= (count := operator.index(given)) < 2**31:
        raise ValueError(f"expected a count from 1 to 2^31 - 1, got {given}")
    return count


def read_real(given: Any) -> float:
    if isinstance(given, str) or not math.isfinite(real := float(given)):
        raise ValueError(f"expected a finite number, got {given!r}")
    return real


def read_magnitude(given: Any) -> float:
    if (real := read_real(given)) < 0:
        raise ValueError(f"expected 0 or more, got {given}")
    return real


def read_float_type(given: Any) -> np.dtype[Any]:
    if (dtype := read_dtype(given)) not in map(read_dtype, FLOATS):
        raise ValueError(f"expected one of {', '.join(FLOATS)}, got {given}")
    return dtype


# The types of settings: the arguments that are not arrays, and are compiled in.
Flag = Annotated[bool, bool]
Integer = Annotated[int, operator.index]
Count = Annotated[int, read_count]
Real = Annotated[float, read_real]
OptionalReal = Annotated[float | None, read_real]
Magnitude = Annotated[float, read_magnitude]
FloatType = Annotated[Any, read_float_type]


@dataclass(frozen=True)
class Operator:
    """`graph` returns the new value of each written operand, in order, and then the results.

    Those new values are rounded for it, as is the first result if the first operand is `floats`.
    An operand `out` is not given to it, and takes the first result. `check` has the arguments as
    attributes, and refuses in each call what their patterns cannot: it may read integers.
    """

    op: str
    graph: Callable[..., Any]
    operands: Mapping[str, Operand]
    check: Callable[[Any], object] | None

    @functools.cached_property
    def has_out(self) -> bool:
        return "out" in self.operands and not self.operands["out"].is_written

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        parameters = list(inspect.signature(self.graph, eval_str=True).parameters.values())
        if self.has_out:
            kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
            parameters.append(inspect.Parameter("out", kind, default=None))
        return inspect.Signature(parameters)


class Wrapper(Protocol):
    def __call__(self, *args: Any, backend: str | None = None, **kwargs: Any) -> Any: ...


# By name, which no two groups share.
OPERATORS: dict[str, Operator] = {}


def publish(
    group: str,
    function: Callable[..., Any],
    backends: Sequence[KernelBackend] = (KernelBackend.CPU,),
    formats: FormatSignature | None = None,
    signature: inspect.Signature | None = None,
) -> Wrapper:
    """Registers the operator that `function` names and describes, and gives its wrapper."""
    op, formats = f"{group}.{function.__name__}", formats or FormatSignature()
    signature = signature or inspect.signature(function)
    summary = inspect.cleandoc(function.__doc__ or "").partition("\n")[0]
    for backend in backends:
        target = f"rlx.kernels.backends.{backend}:{function.__name__}"
        needs = REQUIREMENTS.get(backend, CapabilityRequirement())
        registry.register(KernelSpec(op, backend, target, needs, formats, summary))
    default = KernelBackend.CPU if KernelBackend.CPU in backends else backends[0]

    @functools.wraps(function, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
    def wrapper(*args: Any, backend: str | None = None, **kwargs: Any) -> Any:
        return get_kernel(op, default if backend is None else backend)(*args, **kwargs)

    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    parameters.append(inspect.Parameter("backend", inspect.Parameter.KEYWORD_ONLY, default=None))
    wrapper.__dict__["__signature__"] = inspect.Signature(parameters)
    return wrapper


def define(
    check: Callable[[Any], object] | None = None,
    backends: Sequence[KernelBackend] = COMPILED,
    /,
    **operands: Operand,
) -> Callable[[Callable[..., Any]], Wrapper]:
    """Makes an operator of a graph. The first of `operands` is the main one."""

    def decorate(graph: Callable[..., Any]) -> Wrapper:
        group, name = graph.__module__.rpartition(".")[2], graph.__name__
        defined = OPERATORS[name] = Operator(f"{group}.{name}", graph, operands, check)
        shapes = [f"{x}{'!' * o.is_written}[{o.shape}]" for x, o in operands.items()]
        is_in_place = any(operand.is_written for operand in operands.values())
        dtypes = next(iter(operands.values())).dtypes
        formats = FormatSignature(dtypes, is_in_place, ", ".join(shapes))
        return publish(group, graph, backends, formats, defined.signature)

    return decorate
