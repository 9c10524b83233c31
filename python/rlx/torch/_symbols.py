"""The symbolic numbers of a graph, as Python that computes them from the arguments of a call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_symbols
from torch.utils._sympy.printers import PythonPrinter

from rlx.torch._layout import get_value


class Symbols:
    def __init__(self, placeholders: Sequence[Node]) -> None:
        # What reads each symbol from the list `args`.
        self.readers: dict[Any, str] = {}
        # The integers that are an extent of a tensor.
        self.extents: dict[Any, tuple[Node, int]] = {}
        for i, node in enumerate(placeholders):
            value = get_value(node)
            if isinstance(value, torch.SymInt):
                self.readers[value.node.expr] = f"args[{i}]"
            for axis, size in enumerate(value.shape if isinstance(value, torch.Tensor) else ()):
                if isinstance(size, torch.SymInt):
                    self.readers[size.node.expr] = f"args[{i}].shape[{axis}]"
                    if any(user.op != "output" for user in node.users):
                        self.extents.setdefault(size.node.expr, (node, axis))
        self.used: set[Any] = set()

    def knows(self, value: Any) -> bool:
        return all(symbol in self.readers for symbol in free_symbols(value))

    def spell(self, value: Any) -> str:
        """An integer, or a sequence of them."""
        if isinstance(value, list | tuple):
            return f"({''.join(f'{self.spell(item)}, ' for item in value)})"
        if not isinstance(value, torch.SymInt):
            return repr(value)
        self.used |= value.node.expr.free_symbols
        return str(PythonPrinter().doprint(value.node.expr))

    def define(self) -> list[str]:
        """Assignments to the symbols that have been spelled."""
        return sorted(f"{symbol} = {self.readers[symbol]}" for symbol in self.used)
