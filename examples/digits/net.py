"""A small convolutional net for images of 8 by 8."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np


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
