"""One process that calls `generate()` on prompts of three lengths, eagerly or compiled."""

from __future__ import annotations

import json
import sys
import time
from typing import Any

import torch
import transformers

from chat import MODEL_NAME

LENGTHS, NEW_TOKENS = (7, 19, 45), 24


def main(engine: str, cache: str) -> None:
    model: Any = transformers.AutoModelForCausalLM.from_pretrained(MODEL_NAME, dtype=torch.float32)
    if engine != "eager":
        model.forward = torch.compile(model.forward, backend=engine)
    options = {"cache_implementation": "static", "max_cache_len": 1024} if cache == "static" else {}
    rows = []
    for length in LENGTHS:
        prompt, start = torch.arange(100, 100 + length)[None], time.perf_counter()
        tokens = model.generate(
            prompt, max_new_tokens=NEW_TOKENS, min_new_tokens=NEW_TOKENS, do_sample=False, **options
        )
        graphs = torch._dynamo.utils.counters["stats"]["unique_graphs"]
        rows.append([time.perf_counter() - start, graphs, tokens.tolist()])
    print(json.dumps(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
