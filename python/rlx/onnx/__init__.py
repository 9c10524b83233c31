"""RLX for ONNX. It needs the packages `onnx` and `torch-mlir`, and not PyTorch."""

from __future__ import annotations

from rlx.onnx._export import export
from rlx.onnx._session import InferenceSession, NodeArg, SessionOptions

__all__ = ["InferenceSession", "NodeArg", "SessionOptions", "export"]
