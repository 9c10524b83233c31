"""The operators, by group. Importing this fills the registry."""

from rlx.kernels.ops import (
    activation,
    attention,
    communication,
    diffusion,
    gemm,
    grammar,
    kvcache,
    layernorm,
    mamba,
    memory,
    moe,
    quantization,
    sampling,
    spatial,
    speculative,
)

__all__ = [
    "activation",
    "attention",
    "communication",
    "diffusion",
    "gemm",
    "grammar",
    "kvcache",
    "layernorm",
    "mamba",
    "memory",
    "moe",
    "quantization",
    "sampling",
    "spatial",
    "speculative",
]
