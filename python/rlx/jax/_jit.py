"""`rlx.jax.jit`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import jax

from rlx._program import Quantization, StrPath
from rlx.jax._calls import Options, Traced
from rlx.jax._lowering import Function, get_callable, mark, select


@jax.tree_util.register_static
class _Settings:
    """One stands for each state of all the settings that a trace depends on."""


# Only `jax.jit` knows which those are. It traces this again whenever one of them differs.
_get_settings = jax.jit(lambda: _Settings())


def _is_debugging() -> bool:
    config: Any = jax.config
    return bool(config.jax_disable_jit or config.jax_debug_nans or config.jax_debug_infs)


def _get_type(leaf: Any) -> Hashable:
    return leaf if isinstance(leaf, jax.ShapeDtypeStruct) else jax.typeof(leaf)


class Lowered:
    """What `lower` of a jitted function gives."""

    def __init__(self, traced: Traced, arguments: Any) -> None:
        args, kwargs = arguments
        self._traced, self._arguments = traced, (tuple(args), kwargs)

    def as_text(self) -> str:
        """The StableHLO that RLX compiles."""
        return self._traced.stage().as_text()

    def compile(self) -> Callable[..., Any]:
        """As in JAX, the result takes arguments of just these types, without the static ones."""
        traced, tree = self._traced, jax.tree.structure(self._arguments)
        types = [(aval.shape, aval.dtype) for aval in traced.closed.in_avals]
        _ = traced.program

        def call(*args: Any, **kwargs: Any) -> Any:
            leaves, given = jax.tree.flatten((args, kwargs))
            own = [(aval.shape, aval.dtype) for aval in map(jax.typeof, leaves)]
            if (given, own) != (tree, types):
                raise TypeError(f"it was compiled for {tree} of {types}, and got {given} of {own}")
            return traced(leaves)

        return call


def jit(
    function: Function | None = None,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    donate_argnums: int | Iterable[int] = (),
    donate_argnames: str | Iterable[str] = (),
    target: StrPath = "cpu",
    quantize: str | None = None,
) -> Any:
    """Like `jax.jit`, for a function or a `jax.export.Exported`, which may be serialized.

    It stays compiled under `jax.grad`, `jax.vmap` and their like.
    For `quantize`, the weights are the arrays that the function closes over.
    """
    if function is None:
        return functools.partial(
            jit,
            static_argnums=static_argnums,
            static_argnames=static_argnames,
            donate_argnums=donate_argnums,
            donate_argnames=donate_argnames,
            target=target,
            quantize=quantize,
        )
    plain, quantization = get_callable(function), Quantization.read(quantize, ())
    statics = select(plain, static_argnums, static_argnames)
    donations = select(plain, donate_argnums, donate_argnames)
    options = Options(getattr(plain, "__name__", "jit"), target, quantization)
    traces: dict[Hashable, Traced] = {}

    def trace(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Traced, list[Any]]:
        fixed = {i: x for i, x in enumerate(args) if statics & {i, i - len(args)}}
        named = {name: x for name, x in kwargs.items() if name in statics}
        arrays = tuple(None if i in fixed else x for i, x in enumerate(args))
        arguments = arrays, {name: x for name, x in kwargs.items() if name not in named}
        leaves, tree = jax.tree.flatten(arguments)

        def bound(*given: Any, **keywords: Any) -> Any:
            return plain(*(fixed.get(i, x) for i, x in enumerate(given)), **keywords, **named)

        constants = tuple((name, type(x), x) for name, x in (*fixed.items(), *named.items()))
        key = tree, constants, tuple(map(_get_type, leaves)), _get_settings()
        traced = traces.get(key) or Traced(bound, arguments, mark(donations, *arguments), options)
        if not traced.captured:
            traces[key] = traced
        return traced, leaves

    @functools.wraps(plain)
    def call(*args: Any, **kwargs: Any) -> Any:
        if _is_debugging():
            return plain(*args, **kwargs)
        traced, leaves = trace(args, kwargs)
        return traced(leaves)

    def lower(*args: Any, **kwargs: Any) -> Lowered:
        arrays = [x for i, x in enumerate(args) if not statics & {i, i - len(args)}]
        named = {name: x for name, x in kwargs.items() if name not in statics}
        return Lowered(trace(args, kwargs)[0], (arrays, named))

    vars(call)["lower"] = lower
    return call
