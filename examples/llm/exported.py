"""Exports a model of `transformers` once, to a folder that is then all that `chat.py` needs."""

from __future__ import annotations

import hashlib
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import rlx


class Options(NamedTuple):
    model: str
    quantize: str | None = None
    capacity: int = 4096
    cache_dtype: str = "float32"


def describe_files(folder: Path) -> list[tuple[str, int, int]]:
    files = sorted(file for file in folder.glob("*") if file.is_file())
    return [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def find_folder(options: Options) -> Path:
    """There is another for each build of RLX, each processor, and each state of a local model."""
    package = Path(rlx.__file__).parent
    files = map(describe_files, [package / "lib", package / "torch", Path(options.model)])
    features = re.findall(r"(?:flags|Features)\s*:.*", Path("/proc/cpuinfo").read_text())[:1]
    key = repr((options, list(files), features, len(os.sched_getaffinity(0))))
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = Path(os.environ.get("RLX_CACHE_DIR") or caches / "rlx")
    name = f"{Path(options.model).name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    return root / "llm" / name


def describe_turn(tokenizer: Any) -> list[str] | None:
    """What comes before and after a question, if the model has been taught to chat."""
    if not tokenizer.chat_template:
        return None
    turns = [{"role": "user", "content": (mark := "RLX_QUESTION")}]
    text: str = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    return text.split(mark, 1)


def write(options: Options, folder: Path) -> None:
    import torch
    import transformers

    model: Any = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype="auto")
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(options.model)
    longest = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    capacity = min(options.capacity, longest or options.capacity)
    rlx.torch.export_causal(
        model,
        folder / "model.rlx",
        capacity=capacity,
        cache_dtype=getattr(torch, options.cache_dtype),
        # With one scale for a whole row of weights, a language model loses much more.
        quantize="int8-blocks" if options.quantize == "int8" else options.quantize,
    )
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    ends = model.generation_config.eos_token_id
    ends = [*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id]
    settings = {"capacity": capacity, "ends": ends, "turn": describe_turn(tokenizer)}
    (folder / "chat.json").write_text(json.dumps(settings))


def export(options: Options) -> Path:
    """The folder, which appears whole or not at all."""
    folder = find_folder(options)
    if not folder.exists():
        print(f"Exporting {options.model} to {folder}", file=sys.stderr)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as work:
            (draft := Path(work, "draft")).mkdir()
            write(options, draft)
            # Another process may have been quicker.
            if not folder.exists():
                draft.rename(folder)
    return folder
