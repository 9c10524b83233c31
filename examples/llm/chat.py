"""Answers a question with a causal language model of `transformers`."""

from __future__ import annotations

import argparse
import functools
import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import exported
import rlx

MODEL_NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
# A longer prompt is read in pieces, which bounds the memory of a call.
PIECE = 512
LAST, NONE = np.array([-1]), np.array([], np.int64)
PROMPT_TOKENS, NEW_TOKENS = 256, 128

Logits = NDArray[Any]


def sample(logits: Logits, temperature: float, top_p: float, random: np.random.Generator) -> int:
    """Draws from the fewest tokens whose probabilities reach `top_p`."""
    if temperature == 0:
        return int(logits.argmax())
    weights = np.exp((logits - logits.max()) / temperature)
    total = weights.sum()
    # All the others together are too unlikely to be needed, and sorting them would take long.
    tokens = np.flatnonzero(weights >= (1 - top_p) * total / len(weights))
    if top_p < 1:
        tokens = tokens[np.argsort(-weights[tokens])]
    sums = np.cumsum(weights[tokens], dtype=np.float64)
    if top_p < 1:
        sums = sums[: np.searchsorted(sums, top_p * total) + 1]
    return int(tokens[np.searchsorted(sums, random.random() * sums[-1])])


def read(state: rlx.State, tokens: Sequence[int]) -> Logits:
    """The logits of what follows `tokens`."""
    *pieces, last = np.split(np.array(tokens, np.int64), range(PIECE, len(tokens), PIECE))
    for piece in pieces:
        state(piece, NONE)
    logits: Logits = state(last, LAST)[0]
    return logits


def generate(
    state: rlx.State, prompt: Sequence[int], choose: Callable[[Logits], Any] = np.argmax
) -> Iterator[int]:
    logits = read(state, prompt)
    while True:
        yield (token := int(choose(logits)))
        logits = state(np.array([token]), LAST)[0]


def time_prompt(state: rlx.State) -> float:
    """Tokens per second."""
    state.reset()
    start = time.perf_counter()
    read(state, range(PROMPT_TOKENS))
    return PROMPT_TOKENS / (time.perf_counter() - start)


def time_generation(state: rlx.State) -> float:
    state.reset()
    start = time.perf_counter()
    tokens = list(itertools.islice(generate(state, [1]), NEW_TOKENS))
    return len(tokens) / (time.perf_counter() - start)


def encode(tokenizer: Tokenizer, question: str, turn: list[str] | None) -> list[int]:
    """A question that spells a special token, such as the end of a turn, stays text."""

    def split(text: str, is_plain: bool = False) -> list[int]:
        tokenizer.encode_special_tokens = is_plain
        tokens: list[int] = tokenizer.encode(text, add_special_tokens=not turn).ids
        return tokens

    plain = split(question, is_plain=True)
    if not turn:
        return plain
    if plain == split(question):
        return split(question.join(turn))
    return split(turn[0]) + plain + split(turn[1])


def answer(folder: Path, state: rlx.State, args: argparse.Namespace) -> None:
    settings = json.loads((folder / "chat.json").read_text())
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    prompt, capacity = encode(tokenizer, args.question, settings["turn"]), settings["capacity"]
    if not 0 < len(prompt) <= capacity:
        sys.exit(f"error: the prompt has {len(prompt)} tokens; expected 1 to {capacity}")
    random = np.random.default_rng(args.seed)
    choose = functools.partial(
        sample, temperature=args.temperature, top_p=args.top_p, random=random
    )
    room, stream, times = capacity - len(prompt) + 1, DecodeStream(skip_special_tokens=True), []
    for token in itertools.islice(generate(state, prompt, choose), min(args.tokens, room)):
        if token in settings["ends"]:
            break
        times.append(time.perf_counter())
        print(stream.step(tokenizer, token) or "", end="", flush=True)
    print()
    if len(times) == room < args.tokens:
        print(f"The cache of {capacity} positions is full.", file=sys.stderr)
    if len(times) > 1:
        print(f"{(len(times) - 1) / (times[-1] - times[0]):.0f} tokens per second", file=sys.stderr)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("question", nargs="?", default="What does a compiler do?")
    add("--model", default=MODEL_NAME, help="a name on Hugging Face, or a folder")
    add("--quantize", choices=["int8", "int4"], help="the bits of the weights")
    add("--tokens", type=int, default=200, help="the longest answer")
    add("--temperature", type=float, default=0, help="with 0, it takes the likeliest token")
    add("--top-p", type=float, default=1, help="the share of the probability to draw from")
    add("--seed", type=int, help="makes the draws repeatable")
    add("--capacity", type=int, default=4096, help="the most tokens of question and answer")
    add("--cache-dtype", choices=["float32", "float16", "bfloat16"], default="float32")
    add("--benchmark", action="store_true", help="print the speeds as JSON, in place of an answer")
    args = parser.parse_args()
    if not (
        args.temperature >= 0 and 0 < args.top_p <= 1 and min(args.tokens, args.seed or 0) >= 0
    ):
        parser.error("--top-p must be above 0 and at most 1, and no number may be negative")
    return args


def main() -> None:
    args = parse_arguments()
    options = exported.Options(args.model, args.quantize, args.capacity, args.cache_dtype)
    try:
        folder = exported.export(options)
        state = rlx.load(folder / "model.rlx").new_state()
        if not args.benchmark:
            return answer(folder, state, args)
        timers = {"prompt_tokens_per_s": time_prompt, "tokens_per_s": time_generation}
        speeds = {key: statistics.median(f(state) for _ in range(5)) for key, f in timers.items()}
        print(json.dumps({key: round(speed, 1) for key, speed in speeds.items()}))
    except (rlx.Error, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
