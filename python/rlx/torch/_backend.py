"""The back end of `torch.compile`."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch import config as aot_config
from torch._functorch._aot_autograd.schemas import OutputType, SerializableAOTDispatchCompiler
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._guards import TracingContext
from torch.fx import GraphModule, Node

import rlx
from rlx._error import Error
from rlx._program import Quantization, StrPath
from rlx.torch._decompositions import get_training_decompositions
from rlx.torch._graph import CompiledGraph, Fallback, listener
from rlx.torch._layers import find_inputs
from rlx.torch._layout import find_base
from rlx.torch._resize import follow_eager_resizes

# They choose among Inductor's ways to tune, which RLX has no need of.
MODES = ("default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs", "lite")


class Options(NamedTuple):
    target: StrPath | None = None
    freeze: bool = False
    fallback: bool = True
    quantize: str = ""
    keep_float: tuple[str, ...] = ()

    @staticmethod
    def read(given: Mapping[str, Any]) -> Options:
        for name in given.keys() - Options._fields:
            known = ", ".join(map(repr, Options._fields))
            raise Error("compile", f"there is no option '{name}'; the options are {known}")
        mode, layers = Quantization.read(given.get("quantize"), given.get("keep_float", ()))
        flags = {"freeze": given.get("freeze", bool(mode)), "fallback": given.get("fallback", True)}
        for name, flag in flags.items():
            if not isinstance(flag, bool):
                message = f"expected True or False for the option '{name}', got {flag!r}"
                raise Error("compile", message)
        if mode and not flags["freeze"]:
            raise Error("compile", "weights that are quantized are frozen, but 'freeze' is False")
        return Options(given.get("target"), flags["freeze"], flags["fallback"], mode, layers)


def find_updates(module: GraphModule, metadata: Any) -> dict[Node, Node]:
    """The inputs that may be overwritten, with their new values, which are the first results."""
    inputs = module.graph.find_nodes(op="placeholder")
    results: Any = module.graph.output_node().args[0]
    changed = metadata.mutated_inp_runtime_indices
    described = [metadata.input_info[i] for i in changed]
    # Tokens and subclasses would move the positions, and a backward pass may need an old value.
    if len(inputs) != len(metadata.input_info) or any(
        x.requires_grad or x.mutates_metadata or not x.mutates_data for x in described
    ):
        return {}
    # PyTorch makes a result that is an alias of an input anew. No other may become one.
    others = zip(results[len(changed) :], metadata.output_info, strict=False)
    aliases = OutputType.alias_of_input, OutputType.is_input
    kept = {find_base(x) for x, y in others if isinstance(x, Node) and y.output_type not in aliases}
    pairs = zip(changed, results, strict=False)
    return {inputs[i]: new for i, new in pairs if find_base(new) not in kept}


def compile_forward(
    module: GraphModule, _: object, options: Options, kept: list[int]
) -> CompiledGraph:
    """The weights are the parameters and the buffers that the graph does not change.

    Those at the positions `kept` of Dynamo's graph are not quantized.
    """
    context = TracingContext.try_get()
    metadata = context.fw_metadata if context else None
    weights = set(metadata.static_input_indices) if metadata else set()
    updates = {}
    if metadata:
        weights -= {i for i, given in enumerate(metadata.input_info) if given.mutates_data}
        # One that is being trained is frozen only to be quantized.
        is_trained = any(output.requires_grad for output in metadata.output_info)
        if options.freeze and not options.quantize and is_trained:
            weights -= {i for i, given in enumerate(metadata.input_info) if given.requires_grad}
        if not is_trained:
            updates = find_updates(module, metadata)
    inputs = [x for x in module.graph.find_nodes(op="placeholder") if x.users]
    names = tuple(x.name for x in inputs if getattr(x.meta.get("desc"), "idx", None) in kept)
    return CompiledGraph(
        module,
        weights,
        options.target,
        freeze=options.freeze,
        quantization=Quantization(options.quantize, names),
        may_fall_back=options.fallback,
        updates=updates,
    )


def compile_backward(module: GraphModule, _: object, options: Options) -> CompiledGraph:
    return CompiledGraph(module, (), options.target, may_fall_back=options.fallback)


@functools.cache
def identify_package() -> str:
    folder = Path(rlx.__file__).parent
    files = sorted([*folder.glob("torch/*.py"), *folder.glob("lib/*")])
    return repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


@contextlib.contextmanager
def use_cache(*key: object) -> Iterator[None]:
    """Has AOTAutograd look Dynamo's graph up in its cache, before it traces and decomposes it."""
    is_on = aot_config.enable_autograd_cache and os.environ.get("RLX_CACHE_MB") != "0"
    tag = repr((torch.compiler.config.cache_key_tag, identify_package(), key))
    with (
        aot_config.patch(bundled_autograd_cache=True, enable_autograd_cache=is_on),
        torch.compiler.config.patch(cache_key_tag=tag),  # type: ignore[attr-defined]
    ):
        yield


def backend(
    module: GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str = "default",
    options: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(backend="rlx")` calls."""
    if mode not in MODES:
        raise Error("compile", f"there is no mode {mode!r}; the modes are {', '.join(MODES)}")
    chosen = Options.read(options or {})
    kept = sorted(find_inputs(module, chosen.keep_float))
    follow_eager_resizes(module)
    forward = functools.partial(compile_forward, options=chosen, kept=kept)
    with use_cache(chosen, kept):
        compiled: Callable[..., Any] = aot_autograd(
            fw_compiler=SerializableAOTDispatchCompiler(CompiledGraph, forward),
            bw_compiler=functools.partial(compile_backward, options=chosen),
            decompositions=get_training_decompositions(),
            partition_fn=min_cut_rematerialization_partition,
        )(module, example_inputs)
    return compiled


class Explanation(list[Fallback]):
    def __str__(self) -> str:
        lines = ["These ops run in PyTorch:", *map(str, self)]
        return "\n  ".join(lines) if self else "Every op is compiled."


def explain(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Compiles and runs `model` once, and lists the ops that run in PyTorch, with the reasons.

    Those of the backward pass are among them, if a result needs a gradient.
    """
    heard: list[Fallback] = []
    token = listener.set(heard)
    try:
        with aot_config.patch(force_non_lazy_backward_lowering=True):
            # With a back end that it has not seen, Dynamo compiles again.
            torch.compile(model, backend=lambda *given: backend(*given))(*args, **kwargs)
    finally:
        listener.reset(token)
    return Explanation(dict.fromkeys(heard))
