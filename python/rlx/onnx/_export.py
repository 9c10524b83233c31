"""One program for all the inputs that a model declares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rlx import _save
from rlx._error import Error
from rlx._program import Layers, Quantization, StrPath
from rlx.onnx._model import Lowered, Model, Source
from rlx.onnx._value import NeedsValues


def lower(source: Source, shapes: Mapping[str, Sequence[int | None]] | None = None) -> Lowered:
    model, given = Model(source), shapes or {}
    if unknown := given.keys() - {port.name for port in model.inputs}:
        raise Error("compile", f"{model.name} has no input '{min(unknown)}'")
    chosen = {}
    for name, _, declared in model.inputs:
        if (shape := given.get(name, declared)) is None:
            raise Error("compile", f"{model.name} declares no shape for '{name}'; give `shapes`")
        chosen[name] = tuple(shape)
    try:
        return model.lower(chosen, {})
    except NeedsValues as needs:
        cause = f"{model.name} takes a shape or an axis as the input '{min(needs.names)}'"
        raise Error("compile", f"{cause}, so only rlx.onnx.InferenceSession runs it") from None


def export(
    model: Source,
    path: StrPath,
    *,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    target: StrPath = "cpu",
    quantize: str | None = None,
    keep_float: Layers = (),
    embed_weights: bool = False,
) -> None:
    """Writes an artifact to `path`, and its weights beside it as `.safetensors`.

    `shapes` replaces those that the model declares for some inputs, with `None` for a dynamic
    extent. The rest is as for `rlx.torch.export`.
    """
    quantization = Quantization.read(quantize, keep_float)
    _save.check_destination(path, embed_weights)
    _save.save(*lower(model, shapes)[:2], path, target, quantization, embeds=embed_weights)
