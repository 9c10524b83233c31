"""Answers a question with the published SmolLM2-135M-Instruct."""

from __future__ import annotations

import argparse
import itertools
import sys
import time
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from llama import Llama

MODEL_NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def download() -> Path:
    files = ("config.json", "model.safetensors", "tokenizer.json")
    return Path([hf_hub_download(MODEL_NAME, name) for name in files][-1]).parent


def load_tokenizer(folder: Path) -> Tokenizer:
    tokenizer: Tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", default="What does a compiler do?")
    parser.add_argument("--tokens", type=int, default=200, help="the longest answer")
    parser.add_argument("--int8", action="store_true", help="quantize the weights")
    args = parser.parse_args()

    folder = download()
    tokenizer = load_tokenizer(folder)
    turns = f"<|im_start|>user\n{args.question}<|im_end|>\n<|im_start|>assistant\n"
    prompt = tokenizer.encode(turns).ids
    model = Llama(folder, len(prompt) + max(args.tokens, 1) - 1, args.int8)
    answer: list[int] = []
    shown, times = 0, []
    end = model.config["eos_token_id"]
    for token in itertools.takewhile(lambda token: token != end, model.generate(prompt)):
        times.append(time.perf_counter())
        answer.append(token)
        # A character may take several tokens.
        text = tokenizer.decode(answer).rstrip("\N{REPLACEMENT CHARACTER}")
        print(text[shown:], end="", flush=True)
        shown = len(text)
    print()
    if len(times) > 1:
        print(f"{(len(times) - 1) / (times[-1] - times[0]):.0f} tokens per second", file=sys.stderr)


if __name__ == "__main__":
    main()
