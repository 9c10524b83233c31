"""RLX, an ML compiler. `rlx.torch`, `rlx.jax` and `rlx.ops` are imported on first use."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from rlx._error import Error
from rlx._graph import Graph, compile
from rlx._program import Program, TensorType, load, load_plugin
from rlx._tensor import Tensor

__all__ = ["Error", "Graph", "Program", "Tensor", "TensorType", "compile", "load", "load_plugin"]

if TYPE_CHECKING:
    import rlx.jax as jax  # noqa: F401
    import rlx.ops as ops  # noqa: F401
    import rlx.torch as torch  # noqa: F401
else:

    def __getattr__(name: str) -> ModuleType | str:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("rlx-mlir")
        if name in ("jax", "ops", "torch"):
            return importlib.import_module(f"rlx.{name}")
        raise AttributeError(f"module 'rlx' has no attribute '{name}'")
