"""A small convolutional net for images of 8 by 8."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

SHAPES = {
    "conv1": (32, 1, 3, 3),
    "bias1": (32,),
    "conv2": (64, 32, 3, 3),
    "bias2": (64,),
    "dense": (256, 10),
    "bias3": (10,),
}


def make_weights() -> dict[str, NDArray[np.float32]]:
    rng = np.random.default_rng(0)
    return {
        name: (rng.standard_normal(shape) * (0.1 if len(shape) > 1 else 0)).astype(np.float32)
        for name, shape in SHAPES.items()
    }


def classify(images: jax.Array, weights: dict[str, jax.Array]) -> jax.Array:
    x, window = images, (1, 1, 2, 2)
    for layer in "12":
        x = jax.lax.conv(x, weights[f"conv{layer}"], (1, 1), "SAME")
        x = jax.nn.relu(x + weights[f"bias{layer}"][:, None, None])
        x = jax.lax.reduce_window(x, -np.inf, jax.lax.max, window, window, "VALID")
    return x.reshape(x.shape[0], -1) @ weights["dense"] + weights["bias3"]


def loss(images: jax.Array, labels: jax.Array, weights: dict[str, jax.Array]) -> jax.Array:
    scores = jax.nn.log_softmax(classify(images, weights))
    return -jnp.take_along_axis(scores, labels[:, None], 1).mean()
