"""Fused operators for inference servers, and their registry. docs/kernels.md is the guide.

Importing it loads no back end, and compiles nothing.
"""

from rlx.kernels import ops
from rlx.kernels._registry import get_kernel, registry, select_kernel
from rlx.kernels._spec import (
    CapabilityRequirement,
    FormatSignature,
    KernelBackend,
    KernelSpec,
    PlatformInfo,
)

__all__ = [
    "CapabilityRequirement",
    "FormatSignature",
    "KernelBackend",
    "KernelSpec",
    "PlatformInfo",
    "get_kernel",
    "ops",
    "registry",
    "select_kernel",
]
