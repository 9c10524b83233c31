"""Writes the Python that runs a split graph: PyTorch's ops, and the calls of the parts."""

from __future__ import annotations

from typing import Any

import torch
from torch._ops import HigherOrderOperator, OpOverload
from torch.fx import Node

from rlx.torch._layout import find_dense_order, get_value
from rlx.torch._part import spell_list
from rlx.torch._split import Piece, Split


def conform(tensor: torch.Tensor, strides: tuple[int, ...]) -> torch.Tensor:
    """An op's kernel may choose other strides than it was traced with, which views depend on."""
    axes = zip(tensor.shape, tensor.stride(), strides, strict=True)
    if all(size == 1 or given == traced for size, given, traced in axes):
        return tensor
    return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)


class Driver:
    """`source` defines `call`, given the lists `parts` and `constants`."""

    def __init__(self, split: Split) -> None:
        self.split, self.symbols = split, split.symbols
        self.constants: list[Any] = []
        self.ops: dict[str, str] = {}
        self.names = {node: f"v{i}" for i, node in enumerate(split.nodes)}
        pieces = [step for step in split.steps if isinstance(step, Piece)]
        self.numbers = {id(piece): i for i, piece in enumerate(pieces)}

        # From the end, so that each value is dropped after its last use.
        end = split.module.graph.output_node()
        lines, live = [f"return {self.spell(end.args[0])}"], set(end.all_input_nodes)
        for step in reversed(split.steps):
            if isinstance(step, Node) and step.op == "placeholder":
                continue
            reads = step.inputs if isinstance(step, Piece) else split.list_needs(step)
            lines += [f"del {self.names[node]}" for node in reads if node not in live]
            live.update(reads)
            lines.append(self.write_piece(step) if isinstance(step, Piece) else self.write(step))
        arguments = spell_list([self.names[node] for node in split.placeholders])
        start = [*self.symbols.define(), f"{arguments} = args", "args.clear()"]
        found = [f"{name} = attrgetter({path!r})(torch.ops)" for path, name in self.ops.items()]
        call = "\n    ".join(["def call(args):", *start, *reversed(lines)])
        self.source = "\n".join([*found, call])

    def spell(self, given: Any, user: Node | None = None) -> str:
        if isinstance(given, Node):
            value = get_value(given)
            if not (user and self.split.is_blank(given, user)):
                return self.names[given]
            if isinstance(value, torch.SymInt):
                return self.symbols.spell(value)
            layout = ", ".join(map(self.symbols.spell, [value.shape, value.stride()]))
            return f"torch.empty_strided({layout}, dtype={value.dtype}, device='{value.device}')"
        if isinstance(given, list):
            return spell_list([self.spell(item, user) for item in given])
        if isinstance(given, tuple):
            return f"({''.join(f'{self.spell(item, user)}, ' for item in given)})"
        if isinstance(given, dict):
            items = (f"{key!r}: {self.spell(item, user)}" for key, item in given.items())
            return f"{{{', '.join(items)}}}"
        if isinstance(given, OpOverload | HigherOrderOperator):
            path = f"{given.namespace}.{given.__name__}"
            return self.ops.setdefault(path, f"op{len(self.ops)}")
        self.constants.append(given)
        return f"constants[{len(self.constants) - 1}]"

    def write(self, node: Node) -> str:
        if node.op == "get_attr":
            found = torch.fx.graph_module._get_attr(self.split.module, str(node.target))
            return f"{self.names[node]} = {self.spell(found)}"
        given = f"*{self.spell(node.args, node)}, **{self.spell(node.kwargs, node)}"
        call, value = f"{self.spell(node.target)}({given})", get_value(node)
        if (
            isinstance(value, torch.Tensor)
            and value.layout == torch.strided
            # A token is traced as an empty tensor, but is `None` in a call.
            and str(value.numel()) != "0"
            and node not in self.split.free
            and any(user.op != "output" for user in node.users)
            and self.split.is_known(node)
            and not (isinstance(node.target, OpOverload) and node.target.is_view)
            and find_dense_order(value) is not None
        ):
            call = f"conform({call}, {self.symbols.spell(value.stride())})"
        return f"{self.names[node]} = {call}"

    def write_piece(self, piece: Piece) -> str:
        outputs, inputs = self.spell(piece.outputs), self.spell(piece.inputs)
        return f"{outputs} = parts[{self.numbers[id(piece)]}]({inputs})"
