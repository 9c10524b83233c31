"""Generates text with the published GPT-2, exported from JAX and run by RLX."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import numpy.typing as npt
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import model

MODEL_NAME = "openai-community/gpt2"
DEFAULT_TOOLS = Path(__file__).resolve().parents[2] / "build" / "bin"


class CompiledModel:
    """GPT-2 for up to `length` tokens, as an artifact in `folder`."""

    def __init__(self, folder: Path, length: int, tools: Path = DEFAULT_TOOLS) -> None:
        self.folder, self.length, self.tools = folder, length, tools
        self.parameters = f"--parameters={hf_hub_download(MODEL_NAME, 'model.safetensors')}"
        (folder / "gpt2.mlir").write_text(model.export(model.Config(), length))
        self._call("rlx-compile", "gpt2.mlir", self.parameters, "-o", "gpt2.rlx")

    def _call(self, tool: str, *arguments: str) -> None:
        subprocess.run([str(self.tools / tool), *arguments], cwd=self.folder, check=True)

    def logits(self, tokens: Sequence[int]) -> npt.NDArray[np.float32]:
        # Attention is causal, so the padding after the tokens changes none of their logits.
        padded = np.zeros((1, self.length), np.int32)
        padded[0, : len(tokens)] = tokens
        np.save(self.folder / "in.npy", padded)
        self._call("rlx-run", "gpt2.rlx", self.parameters, "--input=@in.npy", "--output=@out.npy")
        return np.asarray(np.load(self.folder / "out.npy")[0, : len(tokens)], np.float32)

    def generate(self, prompt: Sequence[int]) -> Iterator[int]:
        """Yields the likeliest next token until there are `length` in all."""
        tokens = list(prompt)
        while len(tokens) < self.length:
            tokens.append(int(self.logits(tokens)[-1].argmax()))
            yield tokens[-1]


def load_tokenizer() -> Tokenizer:
    tokenizer: Tokenizer = Tokenizer.from_file(hf_hub_download(MODEL_NAME, "tokenizer.json"))
    return tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best way to learn about compilers is")
    parser.add_argument("--tokens", type=int, default=20, help="how many to generate")
    args = parser.parse_args()

    tokenizer = load_tokenizer()
    prompt = tokenizer.encode(args.prompt).ids
    limit = model.Config().positions
    if not prompt or args.tokens < 1 or len(prompt) + args.tokens > limit:
        parser.error(f"need a prompt and a token to generate, and at most {limit} tokens in all")
    with tempfile.TemporaryDirectory() as folder:
        compiled = CompiledModel(Path(folder), len(prompt) + args.tokens)
        tokens, shown = list(prompt), 0
        for token in compiled.generate(prompt):
            tokens.append(token)
            # A character may be split over tokens, and shows as U+FFFD until it is whole.
            text = tokenizer.decode(tokens).rstrip("\ufffd")
            print(text[shown:], end="", flush=True)
            shown = len(text)
    print()


if __name__ == "__main__":
    main()
