"""The nets that training.py times, in JAX and in PyTorch. Each framework is imported on use."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from start import make_weights

Array = np.typing.NDArray[Any]
Weights = dict[str, Any]
LAYERS, WIDTH, HEADS, TOKENS, WORDS = 4, 256, 4, 128, 2048
RATE, DECAY = 1e-3, 0.01


def make_transformer() -> tuple[Weights, list[Array]]:
    shapes: dict[str, tuple[int, ...]] = {"words": (WORDS, WIDTH), "places": (TOKENS, WIDTH)}
    for i in range(LAYERS):
        shapes |= {f"{name}{i}": (WIDTH,) for name in ("gainA", "biasA", "gainB", "biasB")}
        shapes |= {f"qkv{i}": (WIDTH, 3 * WIDTH), f"out{i}": (WIDTH, WIDTH)}
        shapes |= {f"up{i}": (WIDTH, 4 * WIDTH), f"down{i}": (4 * WIDTH, WIDTH)}
    rng = np.random.default_rng(0)
    weights = {
        name: 0.02 * rng.standard_normal(shape, np.float32) + np.float32("gain" in name)
        for name, shape in shapes.items()
    }
    return weights, list(rng.integers(0, WORDS, (2, 8, TOKENS), np.int32))


def transformer_in_jax(tokens: Any, labels: Any, w: Weights) -> Any:
    jax = importlib.import_module("jax")

    def norm(x: Any, name: str) -> Any:
        centered = x - x.mean(-1, keepdims=True)
        scale = jax.lax.rsqrt((centered**2).mean(-1, keepdims=True) + 1e-5)
        return centered * scale * w[f"gain{name}"] + w[f"bias{name}"]

    x = w["words"][tokens] + w["places"]
    for i in range(LAYERS):
        qkv = jax.numpy.split(norm(x, f"A{i}") @ w[f"qkv{i}"], 3, -1)
        heads = [y.reshape(*x.shape[:2], HEADS, -1) for y in qkv]
        x += jax.nn.dot_product_attention(*heads, is_causal=True).reshape(x.shape) @ w[f"out{i}"]
        x += jax.nn.gelu(norm(x, f"B{i}") @ w[f"up{i}"]) @ w[f"down{i}"]
    scores = jax.nn.log_softmax(x @ w["words"].T)
    return -jax.numpy.take_along_axis(scores, labels[..., None], -1).mean()


def transformer_in_torch(tokens: Any, labels: Any, w: Weights) -> Any:
    f = importlib.import_module("torch.nn.functional")

    def norm(x: Any, name: str) -> Any:
        return f.layer_norm(x, (WIDTH,), w[f"gain{name}"], w[f"bias{name}"])

    x = f.embedding(tokens, w["words"]) + w["places"]
    for i in range(LAYERS):
        qkv = (norm(x, f"A{i}") @ w[f"qkv{i}"]).chunk(3, -1)
        heads = [y.unflatten(-1, (HEADS, -1)).transpose(1, 2) for y in qkv]
        mixed = f.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2)
        x = x + mixed.flatten(2) @ w[f"out{i}"]
        x = x + f.gelu(norm(x, f"B{i}") @ w[f"up{i}"], approximate="tanh") @ w[f"down{i}"]
    return f.cross_entropy((x @ w["words"].T).flatten(0, 1), labels.flatten().long())


def make_convolutional(batch: int) -> tuple[Weights, list[Array]]:
    rng = np.random.default_rng(0)
    data = [rng.random((batch, 1, 8, 8), np.float32), rng.integers(0, 10, batch, np.int32)]
    return make_weights(), data


def convolutional_in_jax(images: Any, labels: Any, w: Weights) -> Any:
    return importlib.import_module("net").loss(images, labels, w)


def convolutional_in_torch(x: Any, labels: Any, w: Weights) -> Any:
    f = importlib.import_module("torch.nn.functional")
    for layer in "12":
        x = f.max_pool2d(f.relu(f.conv2d(x, w[f"conv{layer}"], w[f"bias{layer}"], padding=1)), 2)
    return f.cross_entropy(x.flatten(1) @ w["dense"] + w["bias3"], labels.long())


Loss = Callable[[Any, Any, Weights], Any]
CONVOLUTIONAL = convolutional_in_jax, convolutional_in_torch
NETS: dict[str, tuple[Callable[[], tuple[Weights, list[Array]]], Loss, Loss]] = {
    "transformer": (make_transformer, transformer_in_jax, transformer_in_torch),
    "digits net, batch 16": (lambda: make_convolutional(16), *CONVOLUTIONAL),
    "digits net, batch 256": (lambda: make_convolutional(256), *CONVOLUTIONAL),
}
