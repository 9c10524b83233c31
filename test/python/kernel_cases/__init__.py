"""For each operator of `rlx.kernels`, calls of it with their outcomes by PyTorch."""

from . import caches, dense, routing, sequences  # noqa: F401
from .calls import CASES, Draw

__all__ = ["CASES", "Draw"]
