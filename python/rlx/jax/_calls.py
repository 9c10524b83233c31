"""A traced function that RLX runs. It is a primitive of JAX, so that it can be transformed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import jax
import jax.extend.core
from jax.interpreters import ad, batching, mlir

from rlx import _program, _runtime
from rlx._program import Quantization, StrPath
from rlx.jax._arrays import give_results, take_inputs
from rlx.jax._callbacks import TARGET, CallingProgram
from rlx.jax._lowering import stage


class Options(NamedTuple):
    name: str
    target: StrPath
    quantization: Quantization


def is_tracer(value: object) -> bool:
    return isinstance(value, jax.core.Tracer)


def _is_staging() -> bool:
    """Whether an outer function is being traced, of which this call should become a part."""
    return is_tracer(jax.lax.iota("int32", 1))


def _pick(mask: Iterable[bool], values: Iterable[Any]) -> list[Any]:
    return [x for is_picked, x in zip(mask, values, strict=True) if is_picked]


def _replace(mask: Iterable[bool], values: Iterable[Any], others: Iterable[Any]) -> list[Any]:
    rest = iter(others)
    return [next(rest) if is_picked else x for is_picked, x in zip(mask, values, strict=True)]


class Traced:
    """A function of arrays. The tracers that it closed over are its last inputs."""

    def __init__(
        self, function: Callable[..., Any], arguments: Any, donated: list[bool], options: Options
    ) -> None:
        leaves, tree = jax.tree.flatten(arguments)

        def flat(*arrays: Any) -> Any:
            args, kwargs = jax.tree.unflatten(tree, arrays)
            results, self.result_tree = jax.tree.flatten(function(*args, **kwargs))
            return results

        self.closed = jax.make_jaxpr(flat)(*leaves)
        self.is_captured = [is_tracer(x) for x in self.closed.consts]
        self.captured = _pick(self.is_captured, self.closed.consts)
        self.donated = donated + [False] * len(self.captured)
        self.options = options
        self.derived: dict[Hashable, Traced] = {}

    def evaluate(self, *inputs: Any) -> list[Any]:
        count = len(self.closed.in_avals)
        consts = _replace(self.is_captured, self.closed.consts, inputs[count:])
        return list(jax.core.eval_jaxpr(self.closed.jaxpr, consts, *inputs[:count]))

    def stage(self) -> jax.stages.Lowered:
        avals = [*self.closed.in_avals, *map(jax.typeof, self.captured)]
        return stage(self.evaluate, (avals, {}), set(_pick(self.donated, range(len(avals)))))

    @functools.cached_property
    def program(self) -> _runtime.Program | CallingProgram:
        def compile_text(text: str) -> bytes:
            name, target, quantization = self.options
            return _program.compile_source(text, name, target, quantization=quantization)

        lowered = self.stage()
        text = lowered.as_text(debug_info=True)
        if TARGET in text:
            return CallingProgram(lowered, compile_text)
        return _program.load_artifact(compile_text(text), _runtime.Loader())

    def run(self, inputs: Sequence[Any], *, donates: bool) -> list[Any]:
        donated = self.donated if donates else [False] * len(inputs)
        return give_results(self.program.run(take_inputs(inputs, donated)), self.closed.out_avals)

    def __call__(self, leaves: Sequence[Any]) -> Any:
        inputs = [*leaves, *self.captured]
        is_transformed, has_effects = any(map(is_tracer, inputs)), bool(self.closed.effects)
        if (is_transformed and has_effects) or ((is_transformed or has_effects) and _is_staging()):
            results = self.evaluate(*inputs)
        elif is_transformed:
            results = _call.bind(*inputs, traced=self)
        else:
            results = self.run(inputs, donates=True)
        return jax.tree.unflatten(self.result_tree, results)

    def call_derived(self, key: Hashable, function: Callable[..., Any], *args: Any) -> Any:
        """Calls a transformation of this, which is traced once for each `key` and signature."""
        leaves, tree = jax.tree.flatten(args)
        key = key, tree, tuple(map(jax.typeof, leaves))
        if key not in self.derived:
            self.derived[key] = Traced(function, (args, {}), [False] * len(leaves), self.options)
        return self.derived[key](leaves)


def _is_inexact(aval: Any) -> bool:
    return bool(aval.to_tangent_aval().dtype != jax.dtypes.float0)


def _differentiate(primals: Any, tangents: Any, *, traced: Traced) -> tuple[Any, Any]:
    """One program gives the results and the residuals, and another is linear in the tangents."""
    varies = tuple(
        not isinstance(t, ad.Zero) and _is_inexact(jax.typeof(x))
        for x, t in zip(primals, tangents, strict=True)
    )
    has_tangent = [_is_inexact(aval) for aval in traced.closed.out_avals]

    def linearize(inputs: Any) -> Any:
        def varying(*xs: Any) -> Any:
            results = traced.evaluate(*_replace(varies, inputs, xs))
            return _pick(has_tangent, results), results

        return jax.linearize(varying, *_pick(varies, inputs), has_aux=True)[1:]

    linear, results = traced.call_derived(("linearize", varies), linearize, primals)
    changes = traced.call_derived("apply", lambda f, ts: f(*ts), linear, _pick(varies, tangents))
    zeros = [ad.Zero(aval.to_tangent_aval()) for aval in traced.closed.out_avals]
    return results, _replace(has_tangent, zeros, changes)


def _transpose(cotangents: Any, *args: Any, traced: Traced) -> list[Any]:
    is_linear = tuple(map(ad.is_undefined_primal, args))
    avals = [x.aval for x in _pick(is_linear, args)]
    is_given = tuple(not isinstance(ct, ad.Zero) for ct in cotangents)

    def transposed(known: Any, given: Any) -> Any:
        def linear(*xs: Any) -> Any:
            return _pick(is_given, traced.evaluate(*_replace(is_linear, known, xs)))

        return jax.linear_transpose(linear, *avals)(given)

    known = _replace(is_linear, args, [None] * len(args))
    key = "transpose", is_linear, is_given
    results = traced.call_derived(key, transposed, known, _pick(is_given, cotangents))
    return _replace(is_linear, [None] * len(args), results)


def _batch(_: Any, args: Any, axes: Any, *, traced: Traced) -> tuple[Any, Any]:
    count = len(traced.closed.out_avals)
    if all(axis is None for axis in axes):
        return _call.bind(*args, traced=traced), [None] * count
    mapped = jax.vmap(traced.evaluate, tuple(axes))
    return traced.call_derived(("vmap", tuple(axes)), mapped, *args), [0] * count


_call = jax.extend.core.Primitive("rlx_call")
_call.multiple_results = True
_call.def_impl(lambda *inputs, traced: traced.run(inputs, donates=False))
_call.def_abstract_eval(lambda *_, traced: traced.closed.out_avals)
mlir.register_lowering(_call, mlir.lower_fun(lambda *inputs, traced: traced.evaluate(*inputs)))
ad.primitive_jvps[_call] = _differentiate
ad.primitive_transposes[_call] = _transpose
batching.fancy_primitive_batchers[_call] = _batch
