"""RLX, an ML compiler. Its modules, such as `rlx.torch` and `rlx.jax`, load on first use."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from rlx._error import Error
from rlx._grad import grad, value_and_grad
from rlx._graph import Graph, compile
from rlx._program import Program, State, TensorType, load, load_device, load_plugin
from rlx._tensor import Tensor

__all__ = [
    "Error",
    "Graph",
    "Program",
    "State",
    "Tensor",
    "TensorType",
    "compile",
    "grad",
    "load",
    "load_device",
    "load_plugin",
    "value_and_grad",
]

if TYPE_CHECKING:
    from rlx import jax as jax
    from rlx import kernels as kernels
    from rlx import mesh as mesh
    from rlx import onnx as onnx
    from rlx import ops as ops
    from rlx import torch as torch
else:

    def __getattr__(name: str) -> ModuleType | str:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("rlx-mlir")
        if name in ("jax", "kernels", "mesh", "onnx", "ops", "torch"):
            return importlib.import_module(f"rlx.{name}")
        raise AttributeError(f"module 'rlx' has no attribute '{name}'")
