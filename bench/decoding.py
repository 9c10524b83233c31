"""Generates text beside llama.cpp at each width of the weights, and under `torch.compile`."""

from __future__ import annotations

import functools
import itertools
import json
import os
import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any
from unittest import mock

import numpy as np
import torch
import transformers as hf
from gguf import GGMLQuantizationType as Kind

import chat
import exported
import llama_cpp
import rlx
from llama_cpp_build import build_llama_cpp
from timing import compare, print_header, print_row, take_rounds, time_process

# llama.cpp gets the fastest of its formats of each width.
KINDS = {None: [Kind.BF16, Kind.F16], "int8": [Kind.Q8_0], "int4": [Kind.Q4_0]}
# What SmolLM2-360M has in place of the smaller one's.
LARGER = {"hidden_size": 960, "intermediate_size": 2560, "num_hidden_layers": 32}
LARGER |= {"num_attention_heads": 15, "num_key_value_heads": 5}
PASSAGES, LENGTH = 8, 512
PROMPT = "The capital of France is"


def save_model(folder: Path, is_larger: bool = False) -> Path:
    model: Any = hf.AutoModelForCausalLM.from_pretrained(chat.MODEL_NAME, dtype="auto")
    if is_larger:
        torch.manual_seed(0)
        config = type(model.config)(**model.config.to_dict() | LARGER)
        model = type(model)(config).to(model.dtype)
    path = folder / ("360M" if is_larger else "135M")
    model.save_pretrained(path)
    hf.AutoTokenizer.from_pretrained(chat.MODEL_NAME).save_pretrained(path)
    return path


def convert(source: Path) -> Iterator[tuple[str | None, Path, list[Path]]]:
    """For each width, RLX's folder and llama.cpp's files."""
    for width, kinds in KINDS.items():
        files = [llama_cpp.write_gguf(source, source.parent / kind.name, kind) for kind in kinds]
        yield width, exported.export(exported.Options(str(source), width)), files


def compare_speeds(state: rlx.State, files: list[Path], rounds: int) -> list[str]:
    cells = []
    for ours, counts in [
        (chat.time_prompt, (chat.PROMPT_TOKENS, 0)),
        (chat.time_generation, (0, chat.NEW_TOKENS)),
    ]:
        peers = [
            functools.partial(llama_cpp.measure_speed, file, *counts, uses_flash)
            for file, uses_flash in itertools.product(files, (False, True))
        ]
        turns = max(peers, key=lambda peer: peer()), functools.partial(ours, state)
        cells += compare(*take_rounds(turns, rounds, patience=10))
    return cells


def check_same_model(source: Path, state: rlx.State, file: Path) -> None:
    tokenizer: Any = hf.AutoTokenizer.from_pretrained(source)
    ours = tokenizer.decode([*itertools.islice(chat.generate(state, tokenizer.encode(PROMPT)), 2)])
    theirs = llama_cpp.run("simple", file, "-n", 2, PROMPT)
    assert theirs.strip() == PROMPT + ours, (theirs, ours)


class Reference:
    """The model in `f32`, on passages of Python's manual. Each engine is held to its own."""

    def __init__(self, source: Path) -> None:
        text, self.logits = source.parent / "text", source.parent / "logits"
        names = ["naming", "objects", "execmodel", "exceptions", "truth", "import"]
        text.write_text(" ".join(" ".join(topics[name] for name in names).split()))
        exact = llama_cpp.write_gguf(source, source.parent / "F32", Kind.F32)
        self.tokens = llama_cpp.write_logits(exact, text, self.logits, PASSAGES, LENGTH).astype(int)
        self.wanted = np.arange(LENGTH // 2, LENGTH - 1)
        model: Any = hf.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
        with torch.no_grad():
            rows = [model(torch.tensor(x)[None]).logits[0, self.wanted] for x in self.tokens]
        self.expected = [row.log_softmax(1) for row in rows]

    def measure(self, state: rlx.State) -> float:
        means = []
        for tokens, expected in zip(self.tokens, self.expected, strict=True):
            state.reset()
            got = torch.from_numpy(state(tokens, self.wanted)).log_softmax(1)
            means.append(float((expected.exp() * (expected - got)).sum(1).mean()))
        return statistics.mean(means)


def time_start(source: Path, width: str | None, kept: Path) -> list[str]:
    flags = ["--model", source, "--tokens=1", *[f"--quantize={width}"] * bool(width)]
    runs = [time_process(sys.executable, chat.__file__, *flags) for _ in range(5)]
    weights = (kept / "model.safetensors").stat().st_size / 1e6
    seconds, peak = statistics.median(x.seconds for x in runs), max(x.peak_megabytes for x in runs)
    return [f"{seconds:.2f}", f"{weights:.0f}", f"{peak:.0f}"]


def bench_decoding(folder: Path, rounds: int) -> None:
    build_llama_cpp()
    columns = [
        ["llama.cpp", "RLX", "ratio"][i] + f", {x}" for x in ("prompt", "new") for i in range(3)
    ]
    print_header("model", "weights", *columns)
    errors, starts = [], []
    for is_larger in False, True:
        source = save_model(folder, is_larger)
        reference = None if is_larger else Reference(source)
        with mock.patch.dict(os.environ, RLX_CACHE_DIR=str(folder)):
            for width, kept, files in convert(source):
                state, label = rlx.load(kept / "model.rlx").new_state(), width or "16 bits"
                if reference and not width:
                    check_same_model(source, state, files[0])
                print_row(source.name, label, *compare_speeds(state, files, rounds))
                if reference and width:
                    theirs = llama_cpp.measure_divergence(files[0], reference.logits, LENGTH)
                    errors.append([label, f"{theirs:.4f}", f"{reference.measure(state):.4f}"])
                starts.append([source.name, label, *time_start(source, width, kept)])
                shutil.rmtree(kept)
    print_header("weights", "llama.cpp, mean KL in nats", "RLX")
    for row in errors:
        print_row(*row)
    print_header("model", "weights", "second start, s", "weights, MB", "peak, MB")
    for row in starts:
        print_row(*row)


def bench_generate(folder: Path, _: int) -> None:
    print_header("engine", "cache", "s for each prompt", "graphs after each", "peak MB")
    for cache in "dynamic", "static":
        answers = []
        for engine in "eager", "rlx":
            script = Path(__file__).with_name("generating.py")
            done = time_process(sys.executable, script, engine, cache, cwd=folder)
            seconds, graphs, tokens = zip(*json.loads(done.output.splitlines()[-1]), strict=True)
            cells = ", ".join(f"{x:.1f}" for x in seconds), ", ".join(map(str, graphs))
            print_row(engine, cache, *cells, f"{done.peak_megabytes:.0f}")
            answers.append(tokens)
        assert answers[0] == answers[1]
