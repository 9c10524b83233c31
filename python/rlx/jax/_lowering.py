"""From a JAX function and its arguments to StableHLO."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import jax.export

from rlx import _program
from rlx._error import Error

Function = Callable[..., Any] | jax.export.Exported | bytes | bytearray
Parameters = set[int | str]


def read_serialized(contents: bytes) -> str:
    """The text of portable StableHLO bytecode, or of a serialized `jax.export`."""
    from jax.interpreters import mlir
    from jaxlib.mlir.dialects import stablehlo

    try:
        if _program.Kind.identify(contents) is _program.Kind.PORTABLE_STABLEHLO:
            with mlir.make_ir_context() as context:
                return str(stablehlo.deserialize_portable_artifact(context, contents))
        exported = jax.export.deserialize(bytearray(contents))
    except Exception as error:
        raise Error("load", f"JAX cannot read the program: {error}") from error
    return lower(exported.call, get_exported_arguments(exported))


def get_callable(function: Function) -> Callable[..., Any]:
    if isinstance(function, bytes | bytearray):
        function = jax.export.deserialize(bytearray(function))
    return function.call if isinstance(function, jax.export.Exported) else function


def get_exported_arguments(exported: jax.export.Exported) -> Any:
    leaves = [jax.ShapeDtypeStruct(aval.shape, aval.dtype) for aval in exported.in_avals]
    return jax.tree.unflatten(exported.in_tree, leaves)


def _jit(function: Callable[..., Any], arguments: Any, chosen: Parameters) -> Any:
    args, kwargs = arguments
    return jax.jit(
        functools.wraps(function)(lambda *given, **named: function(*given, **named)),
        keep_unused=True,
        donate_argnums=[i for i in range(len(args)) if chosen & {i, i - len(args)}],
        donate_argnames=[name for name in kwargs if name in chosen],
    )


def stage(function: Callable[..., Any], arguments: Any, donated: Parameters) -> jax.stages.Lowered:
    """For the CPU, whose ops RLX reads, whatever JAX's default back end is."""
    args, kwargs = arguments
    traced = _jit(function, arguments, donated).trace(*args, **kwargs)
    lowered: jax.stages.Lowered = traced.lower(lowering_platforms=("cpu",))
    return lowered


def lower(function: Callable[..., Any], arguments: Any, donated: Parameters | None = None) -> str:
    """StableHLO for the leaves of `(args, kwargs)`, whose shapes may be symbolic."""
    args, kwargs = arguments
    extents = (n for leaf in jax.tree.leaves(arguments) for n in getattr(leaf, "shape", ()))
    if any(map(jax.export.is_symbolic_dim, extents)):
        checks = [jax.export.DisabledSafetyCheck.platform()]
        jitted = _jit(function, arguments, donated or set())
        exporter = jax.export.export(jitted, platforms=["cpu"], disabled_checks=checks)
        return str(exporter(*args, **kwargs).mlir_module())
    return stage(function, arguments, donated or set()).as_text(debug_info=True)


def name_leaves(function: Callable[..., Any], arguments: Any) -> list[str]:
    """As JAX names them in StableHLO, such as `params['w']`."""
    args, kwargs = arguments
    traced = jax.make_jaxpr(functools.wraps(function)(lambda *_, **__: None))(*args, **kwargs)
    return list(traced.jaxpr.debug_info.arg_names or ())


def select(
    function: Callable[..., Any], numbers: int | Iterable[int], names: str | Iterable[str]
) -> Parameters:
    """The positions and the names of some parameters, each of which is given by either."""
    chosen: Parameters = {numbers} if isinstance(numbers, int) else set(numbers)
    chosen |= {names} if isinstance(names, str) else set(names)
    parameters = inspect.signature(function).parameters.values() if chosen else ()
    for position, parameter in enumerate(parameters):
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD and chosen & {
            position,
            parameter.name,
        }:
            chosen |= {position, parameter.name}
    return chosen


def mark(chosen: Parameters, args: Sequence[Any], kwargs: dict[str, Any]) -> list[bool]:
    """For each leaf of `(args, kwargs)`, whether it is of a chosen argument."""

    def mark(is_chosen: bool, tree: Any) -> Any:
        return jax.tree.map(lambda _: is_chosen, tree)

    positional = [mark(bool(chosen & {i, i - len(args)}), x) for i, x in enumerate(args)]
    return jax.tree.leaves((positional, {k: mark(k in chosen, x) for k, x in kwargs.items()}))
