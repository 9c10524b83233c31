"""Rules for the ops that Torch-MLIR converts wrongly or not at all, in terms of the others."""

from __future__ import annotations

from rlx.onnx._rules import (
    control_flow,
    draws,
    elementwise,
    indexing,
    layers,
    movement,
    quantization,
    recurrent,
    reduction,
    resampling,
    signals,
    windows,
)

__all__ = [
    "control_flow",
    "draws",
    "elementwise",
    "indexing",
    "layers",
    "movement",
    "quantization",
    "recurrent",
    "reduction",
    "resampling",
    "signals",
    "windows",
]
