"""The weights that net.py starts with."""

from __future__ import annotations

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
