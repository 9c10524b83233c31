"""One decoding step of a Llama, as a compiled graph that updates its cache in place."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (safetensors needs it for bf16.)
import numpy as np
import rlx.ops as ops
from numpy.typing import NDArray
from safetensors.numpy import load_file

import rlx
from rlx import Tensor

Array = NDArray[Any]


def quantize(weights: Mapping[str, Array]) -> dict[str, Array]:
    """Each row of a matrix becomes `int8`, and a scale."""
    quantized = dict(weights)
    for name, weight in weights.items():
        if weight.ndim == 2:
            wide = weight.astype(np.float32)
            scale = np.maximum(np.abs(wide).max(1) / 127, np.finfo(np.float32).tiny)
            quantized[name] = np.rint(wide / scale[:, None]).astype(np.int8)
            quantized[f"{name}.scale"] = scale
    return quantized


class Llama:
    """`folder` has the `config.json` and the `model.safetensors` of `transformers`."""

    def __init__(self, folder: Path, capacity: int = 2048, int8: bool = False) -> None:
        self.config = json.loads((folder / "config.json").read_text())
        rope = self.config.get("rope_parameters") or self.config
        if self.config.get("rope_scaling") or rope.get("rope_type", "default") != "default":
            raise ValueError("scaled rotary embeddings are not supported")
        self.depth = self.config["hidden_size"] // self.config["num_attention_heads"]
        self.frequencies = np.asarray(
            rope["rope_theta"] ** (-np.arange(0, self.depth, 2) / self.depth), np.float32
        )
        path = folder / "model.safetensors"
        weights = quantize(load_file(path)) if int8 else load_file(path)
        self.types = {name: (weight.shape, weight.dtype.name) for name, weight in weights.items()}

        shape = 1, self.config["num_key_value_heads"], capacity, self.depth
        count = 2 * self.config["num_hidden_layers"]
        self.caches = [np.zeros(shape, np.float32) for _ in range(count)]
        self.capacity, self.position = capacity, 0
        self.graph = rlx.compile(
            self.build, donate={i: i for i in range(count)}, parameters=weights if int8 else path
        )

    def get(self, name: str) -> Tensor:
        shape, dtype = self.types[name]
        element = dtype.replace("float", "f").replace("int", "i")
        return ops.param(name, type=["x".join([*map(str, shape), element])])

    def linear(self, x: Tensor, name: str) -> Tensor:
        """The cast is part of the matmul, so the weight stays as narrow as it is stored."""
        y = x @ self.get(f"{name}.weight").astype(np.float32).T
        scale = f"{name}.weight.scale"
        return y * self.get(scale) if scale in self.types else y

    def norm(self, x: Tensor, name: str) -> Tensor:
        gamma = self.get(f"{name}.weight").astype(np.float32)
        return ops.rms_norm(x, gamma, self.config["rms_norm_eps"])

    def build(self, inputs: list[Tensor]) -> list[Tensor]:
        *caches, token, position = inputs
        table = "model.embed_tokens.weight"
        x = ops.gather(self.get(table), token, 0).astype(np.float32).reshape(1, 1, -1)
        if f"{table}.scale" in self.types:
            x = x * ops.gather(self.get(f"{table}.scale"), token, 0)
        angles = position.astype(np.float32) * self.frequencies[None]
        tables = ops.cos(angles), ops.sin(angles)

        for layer in range(self.config["num_hidden_layers"]):
            name = f"model.layers.{layer}"
            h = self.norm(x, f"{name}.input_layernorm")
            q, k, v = (self.linear(h, f"{name}.self_attn.{p}_proj") for p in "qkv")
            q, k = (ops.rope(y, *tables, self.depth, self.depth, "neox") for y in (q, k))
            q, k, v = (y.reshape(1, -1, 1, self.depth) for y in (q, k, v))
            caches[2 * layer], keys = ops.kv_append(caches[2 * layer], k, position, 2)
            caches[2 * layer + 1], values = ops.kv_append(caches[2 * layer + 1], v, position, 2)
            attended = ops.attention(q, keys, values, "bhsd").reshape(1, 1, -1)
            x = x + self.linear(attended, f"{name}.self_attn.o_proj")
            h = self.norm(x, f"{name}.post_attention_layernorm")
            gate, up = (self.linear(h, f"{name}.mlp.{p}_proj") for p in ("gate", "up"))
            x = x + self.linear(ops.silu(gate) * up, f"{name}.mlp.down_proj")

        head = "lm_head" if "lm_head.weight" in self.types else "model.embed_tokens"
        return [*caches, self.linear(self.norm(x, "model.norm"), head).flatten()]

    def step(self, token: int) -> Array:
        """The logits of the token after this one."""
        if self.position >= self.capacity:
            raise ValueError(f"the cache of {self.capacity} positions is full")
        results = self.graph.apply_multi([*self.caches, np.int32(token), np.int32(self.position)])
        self.position += 1
        return np.asarray(results[-1])

    def generate(self, prompt: Sequence[int]) -> Iterator[int]:
        """Yields the likeliest next token, until the cache is full."""
        *earlier, token = prompt
        for given in earlier:
            self.step(given)
        while self.position < self.capacity:
            yield (token := int(self.step(token).argmax()))
