"""BERT-base in plain JAX: the encoder and its pooler, with a padding mask."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

Weights = Mapping[str, jax.Array]


@dataclass(frozen=True)
class Config:
    layers: int = 12
    heads: int = 12
    width: int = 768
    positions: int = 512
    vocabulary: int = 30522

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        d = self.width
        modules: dict[str, tuple[int, ...]] = {"embedding_norm": (d,), "pooler": (d, d)}
        for i in range(self.layers):
            modules |= {f"{i}.{name}": (d, d) for name in ("query", "key", "value", "output")}
            modules |= {f"{i}.attention_norm": (d,), f"{i}.output_norm": (d,)}
            modules |= {f"{i}.up": (d, 4 * d), f"{i}.down": (4 * d, d)}
        return {
            "words": (self.vocabulary, d),
            "positions": (self.positions, d),
            "segments": (2, d),
            **{f"{name}.weight": shape for name, shape in modules.items()},
            **{f"{name}.bias": shape[-1:] for name, shape in modules.items()},
        }


# From the names of `transformers`, in this order.
RENAMINGS = {
    "embeddings.word_embeddings.weight": "words",
    "embeddings.position_embeddings.weight": "positions",
    "embeddings.token_type_embeddings.weight": "segments",
    "embeddings.LayerNorm": "embedding_norm",
    "encoder.layer.": "",
    "attention.self.": "",
    "output.dense": "down",
    "attention.down": "output",
    "intermediate.dense": "up",
    "output.LayerNorm": "output_norm",
    "attention.output_norm": "attention_norm",
}


def rename_weights(state: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a `BertModel` that has no pooler."""
    weights = {}
    for name, value in state.items():
        is_linear = name.startswith("encoder")
        for old, new in RENAMINGS.items():
            name = name.replace(old, new)
        weights[name] = value.T.copy() if is_linear else value
    return weights | {f"pooler.{part}": weights[f"0.query.{part}"] for part in ("weight", "bias")}


def encode(
    config: Config, w: Weights, tokens: jax.Array, segments: jax.Array, mask: jax.Array
) -> tuple[jax.Array, jax.Array]:
    def linear(name: str, x: jax.Array) -> jax.Array:
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    def norm(name: str, x: jax.Array) -> jax.Array:
        normalized = (x - x.mean(-1, keepdims=True)) / jnp.sqrt(x.var(-1, keepdims=True) + 1e-12)
        return normalized * w[f"{name}.weight"] + w[f"{name}.bias"]

    x = w["words"][tokens] + w["positions"][: tokens.shape[1]] + w["segments"][segments]
    x = norm("embedding_norm", x)
    bias = jnp.where(mask, 0.0, -1e30)[:, None, None, :]
    for i in range(config.layers):
        q, k, v = (
            linear(f"{i}.{name}", x).reshape(*tokens.shape, config.heads, -1)
            for name in ("query", "key", "value")
        )
        scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * q.shape[-1] ** -0.5 + bias
        mixed = jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v).reshape(x.shape)
        x = norm(f"{i}.attention_norm", x + linear(f"{i}.output", mixed))
        hidden = jax.nn.gelu(linear(f"{i}.up", x), approximate=False)
        x = norm(f"{i}.output_norm", x + linear(f"{i}.down", hidden))
    return x, jnp.tanh(linear("pooler", x[:, 0]))
