"""RLX for PyTorch. `torch.compile(model, backend="rlx")` needs no import of this."""

from __future__ import annotations

from rlx.torch._backend import backend, explain
from rlx.torch._export import export
from rlx.torch._training import train

__all__ = ["backend", "explain", "export", "train"]
