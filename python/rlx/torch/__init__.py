"""RLX for PyTorch. `torch.compile(model, backend="rlx")` needs no import of this."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from rlx.torch._backend import backend, explain
from rlx.torch._export import export
from rlx.torch._training import train

__all__ = ["backend", "explain", "export", "train"]

if TYPE_CHECKING:
    from rlx.torch._causal import export_causal as export_causal
else:

    def __getattr__(name: str) -> object:
        # It imports `transformers`, which the rest does without.
        if name == "export_causal":
            return importlib.import_module("rlx.torch._causal").export_causal
        raise AttributeError(f"module 'rlx.torch' has no attribute '{name}'")
