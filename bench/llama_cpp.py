"""Runs llama.cpp on the weights of a Llama that `transformers` has saved."""

from __future__ import annotations

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from numpy.typing import NDArray
from safetensors.numpy import load_file

from llama_cpp_build import build_llama_cpp


def write_gguf(source: Path, path: Path, kind: Kind) -> Path:
    config = json.loads((source / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_parameters"]["rope_theta"])
    pieces = json.loads((source / "tokenizer.json").read_text())["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(pieces["vocab"], key=pieces["vocab"].get))
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in pieces["merges"]])
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in load_file(source / "model.safetensors").items():
        weight, theirs = stored.astype(np.float32), names.get_name(name, [".weight"])
        assert theirs
        if count := heads.get(name.split(".")[-2]):
            # It rotates neighbouring channels, and not halves.
            halves = weight.reshape(count, 2, -1, weight.shape[1])
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        # As llama-quantize does, for an embedding that is the last layer too.
        own = Kind.Q8_0 if kind == Kind.Q4_0 and "embed" in name else kind
        if weight.ndim == 2:
            writer.add_tensor(theirs, gguf.quantize(weight, own), raw_dtype=own)
        else:
            writer.add_tensor(theirs, weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def run(program: str, model: Path, *flags: object) -> str:
    command = [build_llama_cpp() / f"llama-{program}", "-m", model, *flags]
    if program != "simple":
        command += ["-t", len(os.sched_getaffinity(0))]
    return subprocess.check_output(list(map(str, command)), text=True, stderr=subprocess.DEVNULL)


def measure_speed(model: Path, prompt: int, new: int, uses_flash: bool) -> float:
    """Tokens per second, of the prompt or of the new tokens. The other count is 0."""
    flags = f"-p {prompt} -n {new} -r 1 -fa {uses_flash:d} -o json"
    (result,) = json.loads(run("bench", model, *flags.split()))
    return float(result["avg_ts"])


def write_logits(model: Path, text: Path, logits: Path, count: int, length: int) -> NDArray[Any]:
    """Returns the `count` passages of tokens. The file has logits for their second halves."""
    flags = ["-f", text, "-c", length, "--chunks", count, "--kl-divergence-base", logits]
    run("perplexity", model, *flags)
    # They follow a mark of eight bytes, and three counts.
    return np.fromfile(logits, np.int32, count * length, offset=20).reshape(count, length)


def measure_divergence(model: Path, logits: Path, length: int) -> float:
    flags = ["-c", length, "--kl-divergence-base", logits, "--kl-divergence"]
    return float(re.findall(r"Mean\s+KLD:\s+(\S+)", run("perplexity", model, *flags))[0])
