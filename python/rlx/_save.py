"""Writes an artifact and its weights, and replaces nothing but an earlier such pair."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rlx import _program
from rlx._arrays import Array
from rlx._error import Error
from rlx._program import Quantization, StrPath

# In the metadata of the weights: the file name of their artifact.
OWNER_KEY = "rlx_artifact"
# There too, before the name of each tensor that is the first value of an input.
STATE_PREFIX = "rlx_state:"
# What a program that is exported as MLIR starts with.
TEXT_MARK = b"// Exported by RLX.\n"


def read_owner(weights: Path) -> str | None:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(weights, "numpy") as file:
            owner: str | None = (file.metadata() or {}).get(OWNER_KEY)
    except SafetensorError:
        return None
    return owner


def holds_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def check_destination(given: StrPath, embeds: bool = False) -> None:
    """Raises if an export to there would replace a file that is not its own."""
    path = Path(given)
    beside = _program.get_weights_path(path)
    if path == beside:
        raise Error("export", f"{path} is the name for the weights; call the artifact *.rlx")
    advice = "export under another name, or move that file away"
    if holds_data(path):
        with path.open("rb") as file:
            start = file.read(len(TEXT_MARK))
            if start != TEXT_MARK and not _program.Kind.identify(start[:8]).is_artifact:
                raise Error("export", f"{path} exists, and is no RLX artifact; {advice}")
    if embeds or not holds_data(beside):
        return
    owner = read_owner(beside)
    if owner is None:
        raise Error("export", f"the weights would replace {beside}, which is no export's; {advice}")
    other = path.parent / owner
    if owner != path.name and other.stem == path.stem and other.exists():
        raise Error("export", f"the weights would replace {beside}, which is {other}'s; {advice}")


def save(
    source: str,
    weights: Mapping[str, Array],
    given: StrPath,
    target: StrPath,
    quantization: Quantization,
    state: Mapping[str, Array] | None = None,
    *,
    prepares: bool = False,
    embeds: bool = False,
) -> None:
    """Compiles `source` to that path, with the weights beside. Neither appears until both can.

    To a path that ends in `.mlir` it writes `source` itself. `state` has first values of inputs,
    which are stored with the weights but bind nothing. If it `prepares`, the weights are stored as
    the program holds them. If it `embeds`, they are in the artifact, which is the only file.
    """
    from safetensors.numpy import save_file

    arrays = {name: np.asarray(weight, order="C") for name, weight in weights.items()}
    firsts = {name: np.asarray(value, order="C") for name, value in (state or {}).items()}
    path = Path(given)
    if path.suffix != ".mlir":
        marked = {f"{STATE_PREFIX}{name}": value for name, value in firsts.items()}
        loader = _program.make_loader([arrays, marked], is_frozen=True)
        compiled = _program.compile_artifact(
            source, given, target, loader=loader, quantization=quantization
        )
        if prepares:
            arrays = compiled.prepare_weights(loader)
        if embeds:
            compiled.embed_weights(_program.make_loader([arrays, marked], is_frozen=True))
        elif not prepares:
            compiled.tie_weights(loader)
        artifact = bytes(compiled)
    elif embeds:
        raise Error("export", f"{path} is not compiled, and so cannot hold its weights")
    elif quantization.mode:
        raise Error("export", f"{path} is not compiled; quantize it when you compile it")
    elif target == "cpu":
        artifact = TEXT_MARK + source.encode()
    else:
        raise Error("export", f"{path} is not compiled, and so takes no target")
    check_destination(given, embeds)
    beside = _program.get_weights_path(path)
    metadata = {f"{STATE_PREFIX}{name}": "" for name in firsts}
    metadata[OWNER_KEY] = path.name.encode(errors="replace").decode()
    files = [path] if embeds else [beside, path]
    drafts = {p: p.with_name(f"{p.name}.{secrets.token_hex(4)}") for p in files}
    try:
        drafts[path].write_bytes(artifact)
        if not embeds:
            save_file(arrays | firsts, drafts[beside], metadata)
            drafts[beside].chmod(drafts[path].stat().st_mode)
        for final, draft in drafts.items():
            draft.replace(final)
        # Those of the artifact that has just been replaced.
        if embeds and holds_data(beside) and read_owner(beside) == metadata[OWNER_KEY]:
            beside.unlink()
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
