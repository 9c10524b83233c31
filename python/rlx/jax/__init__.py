"""RLX for JAX functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.export

from rlx import _save
from rlx._error import Error
from rlx._program import Layers, Quantization, StrPath
from rlx.jax import _lowering
from rlx.jax._arrays import to_numpy
from rlx.jax._jit import jit
from rlx.jax._lowering import Function, get_callable, get_exported_arguments, lower, mark, select

if TYPE_CHECKING:
    from rlx.mesh import TrainReport

__all__ = ["export", "jit", "train"]


def export(
    function: Function,
    args: Sequence[Any] | None,
    path: StrPath,
    *,
    weight_argnums: int | Iterable[int] = (),
    donate_argnums: int | Iterable[int] = (),
    target: StrPath = "cpu",
    quantize: str | None = None,
    keep_float: Layers = (),
    embed_weights: bool = False,
) -> None:
    """Writes an artifact to `path`, and its weights beside it as `.safetensors`.

    If `path` ends in `.mlir`, the program is written as text and is not compiled. With
    `embed_weights`, the artifact holds the weights and is the only file.

    `args` are pytrees of arrays or of `jax.ShapeDtypeStruct`, whose shapes may be symbolic. For an
    `Exported` they may be `None`. The leaves of the arguments at `weight_argnums` are the weights,
    with names like `params['w']`.
    The other leaves are the artifact's inputs, and those of the result its results, in order.
    `quantize` and `keep_float` are as for `rlx.load`.
    """
    _save.check_destination(path, embed_weights)
    if isinstance(function, bytes | bytearray):
        function = jax.export.deserialize(bytearray(function))
    if args is not None:
        arguments: Any = tuple(args), {}
    elif isinstance(function, jax.export.Exported):
        arguments = get_exported_arguments(function)
    else:
        raise Error("export", "a function needs `args`")
    plain = get_callable(function)
    is_weight = mark(select(plain, weight_argnums, ()), *arguments)
    leaves = zip(_lowering.name_leaves(plain, arguments), jax.tree.leaves(arguments), strict=True)
    weights = dict(pair for i, pair in enumerate(leaves) if is_weight[i])
    if any(isinstance(leaf, jax.ShapeDtypeStruct) for leaf in weights.values()):
        raise Error("export", "a weight must be an array, and not only a shape")
    text = lower(plain, arguments, select(plain, donate_argnums, ()))
    _save.save(
        text,
        {name: to_numpy(leaf) for name, leaf in weights.items()},
        path,
        target,
        Quantization.read(quantize, keep_float),
        embeds=embed_weights,
    )


def train(
    loss: Callable[..., Any], parameters: Any, data: Any, *, batch: int, **options: Any
) -> tuple[Any, list[TrainReport]]:
    """Trains a pytree on all ranks together. It gives the new pytree, and a report for each rank.

    `loss(parameters, *data)` gets `batch` samples of each array of `data`, whose first axis counts
    them. The gradients are those of `jax.grad`. `options` are the keys of a job, such as
    `learning_rate`, and the options of `rlx.mesh.train`.
    """
    from rlx.mesh._training import train_function

    data = tuple(data) if isinstance(data, tuple | list) else (data,)
    weights, tree = jax.tree.flatten(parameters)
    arrays = [to_numpy(leaf) for leaf in jax.tree.leaves((parameters, data))]
    if not all(x.ndim and len(x) >= batch > 0 for x in arrays[len(weights) :]):
        raise Error("train", f"expected arrays of data, with at least one batch of {batch} each")
    shapes = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct((batch, *x.shape[1:]), jax.typeof(x).dtype), data
    )
    # The arrays go by their positions, whatever `loss` calls them.
    text = lower(lambda *trees: jax.value_and_grad(loss)(*trees), ((parameters, *shapes), {}))
    named = [(f"arg{i}", array) for i, array in enumerate(arrays)]
    start, samples = dict(named[: len(weights)]), dict(named[len(weights) :])
    done = train_function(text, start, {}, samples, options | {"batch": batch})
    trained = [jax.numpy.asarray(done.parameters[name]) for name in start]
    return jax.tree.unflatten(tree, trained), done.reports
