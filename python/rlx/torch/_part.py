"""Compiles an FX graph whose ops all have rules, and writes the Python that calls it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import free_symbols
from torch.utils import _pytree as pytree

from rlx import _program
from rlx.torch._layout import adopt, borrow, find_base, find_dense_order, get_value, invert
from rlx.torch._printer import Port, print_graph
from rlx.torch._symbols import Symbols
from rlx.torch._weights import FrozenWeights, LiveWeights, Weight


class Settings(NamedTuple):
    target: _program.StrPath | None = None
    freeze: bool = False
    quantization: _program.Quantization = _program.UNQUANTIZED


@dataclass
class Part:
    """A compiled graph. Its results have the strides that it was traced with."""

    text: str
    settings: Settings
    weights: list[Weight]
    constants: list[torch.Tensor]
    # It defines `call`, which takes the list of arguments and clears it.
    source: str
    gpu: int | None

    def compile(self, text: str | None = None) -> bytes:
        target, freeze, quantization = self.settings
        names = [weight.name for weight in self.weights if freeze]
        if not names:
            quantization = _program.UNQUANTIZED
        kept = tuple(name for name in quantization.keep_float if name in names)
        return _program.compile_source(
            text or self.text,
            "torch.compile",
            target or "cpu",
            weights=names,
            quantization=quantization._replace(keep_float=kept),
        )

    def load(self, artifact: bytes) -> Callable[[list[Any]], list[Any]]:
        kind = FrozenWeights if self.settings.freeze and self.weights else LiveWeights
        names: dict[str, Any] = {"math": math, "torch": torch, "adopt": adopt, "borrow": borrow}
        names |= {"reclaim": reclaim}
        names |= {"run": kind(artifact, self.weights, self.gpu).run, "constants": self.constants}
        exec(compile(self.source, "<rlx>", "exec"), names)
        call: Callable[[list[Any]], list[Any]] = names["call"]
        return call


def reclaim(array: Any, order: list[int] | None, donor: torch.Tensor) -> torch.Tensor:
    """`donor`, if its new value has been left there. PyTorch then copies nothing."""
    return donor if array.ctypes.data == donor.data_ptr() else adopt(array, order)


def find_gpu(module: GraphModule) -> torch.device | None:
    """That of the graph's first tensor on one. Tensors on the CPU may mix with those."""
    values = pytree.tree_leaves([get_value(node) for node in module.graph.nodes])
    return next((x.device for x in values if isinstance(x, torch.Tensor) and x.is_cuda), None)


def choose_order(node: Node) -> list[int] | None:
    value = get_value(node)
    return find_dense_order(value) if isinstance(value, torch.Tensor) else None


def get_permutation(port: Port) -> list[int] | None:
    return port.order if port.order and port.order != sorted(port.order) else None


class Signature:
    """What a graph's program takes and gives. `weights` are positions of its arguments."""

    def __init__(self, module: GraphModule, weights: Collection[int]) -> None:
        self.module, self.gpu = module, find_gpu(module)
        self.target = f"{'rocm' if torch.version.hip else 'cuda'}:native" if self.gpu else "cpu"
        self.placeholders = module.graph.find_nodes(op="placeholder")
        self.symbols = Symbols(self.placeholders)
        attributes = module.graph.find_nodes(op="get_attr")
        found = {node: operator.attrgetter(node.target)(module) for node in attributes}
        self.constants = {node: x for node, x in found.items() if isinstance(x, torch.Tensor)}

        self.inputs: list[Port] = []
        self.weights: list[Port] = []
        self.extents = {}
        for i, node in enumerate([*self.placeholders, *self.constants]):
            value = get_value(node)
            if all(user.op == "output" for user in node.users) and node.op == "placeholder":
                continue
            if isinstance(value, torch.SymInt) and value.node.expr in self.symbols.extents:
                self.extents[node] = self.symbols.extents[value.node.expr]
            elif isinstance(value, torch.Tensor):
                order = find_dense_order(value)
                is_fixed = (i in weights or node in self.constants) and not free_symbols(value)
                is_in_memory = order is not None and not (value.is_conj() or value.is_neg())
                ports = self.weights if is_fixed and is_in_memory else self.inputs
                ports.append(Port(node, order or list(range(value.ndim))))
            else:
                self.inputs.append(Port(node))

        self.bases = {
            node: self.choose_base(node) for node in module.graph.output_node().all_input_nodes
        }
        computed = [node for node in dict.fromkeys(self.bases.values()) if node.op != "placeholder"]
        self.outputs = [Port(node, choose_order(node)) for node in computed]
        # The input that a result may be left in.
        self.donors: dict[Node, Node] = {}

    def donate(self, updates: Mapping[Node, Node]) -> None:
        """Lets a call overwrite inputs with their new values, which PyTorch would copy there."""
        orders = {port.node: port.order for port in self.outputs}
        for port in self.inputs if self.target == "cpu" else ():
            new = updates.get(port.node)
            if new in orders and orders[new] == choose_order(port.node) is not None:
                port.is_donated, self.donors[new] = True, port.node

    def choose_base(self, node: Node) -> Node:
        """What a result is made a view of. PyTorch rebuilds aliases from its strides and offset."""
        value = get_value(node)
        if not isinstance(value, torch.Tensor) or value.is_conj() or value.is_neg():
            return node
        base = find_base(node)
        if base.op != "placeholder":
            is_whole = choose_order(node) is not None and str(value.storage_offset()) == "0"
            base = node if is_whole or choose_order(base) is None else base
        return base if self.symbols.knows(value) and self.symbols.knows(get_value(base)) else node

    def print(self, names_nodes: bool = False) -> str:
        ports = [*self.inputs, *self.weights]
        return print_graph(self.module, ports, self.outputs, self.extents, names_nodes)

    def write_results(self, names: dict[Node, str]) -> tuple[list[str], list[str], list[str]]:
        """The lines before the call, the homes of its results, and the lines after it.

        A result is computed in PyTorch's own memory where possible, since no other can be resized.
        """
        before, homes, after = list[str](), list[str](), list[str]()
        for i, port in enumerate(self.outputs):
            value, name = get_value(port.node), f"result{i}"
            names[port.node], order = name, get_permutation(port)
            is_tensor = isinstance(value, torch.Tensor)
            donor = self.donors.get(port.node)
            if is_tensor and self.target == "cpu" and self.symbols.knows(value) and not donor:
                size, dtype = self.symbols.spell(value.shape), value.dtype
                make = f"empty_permuted({size}, {order}" if order else f"empty({size}"
                before.append(f"{name} = torch.{make}, dtype={dtype}, device='cpu')")
                homes.append(f"borrow({name}, {order})")
                continue
            taken = f"others[{len(after)}], {order and invert(order)}"
            made = f"reclaim({taken}, {names[donor]})" if donor else f"adopt({taken})"
            end = f".to('{value.device}')" if is_tensor else ".item()"
            after.append(f"{name} = {made}{end}")
            homes.append("None")
        return before, homes, after

    def write_view(self, node: Node, names: dict[Node, str]) -> str:
        base, value = self.bases[node], get_value(node)
        if base is node:
            return names[node]
        shift = value.storage_offset() - get_value(base).storage_offset()
        size, stride, offset = map(self.symbols.spell, [value.shape, value.stride(), shift])
        start = f"{names[base]}.storage_offset() + ({offset})"
        return f"{names[base]}.as_strided({size}, {stride}, {start})"

    def write_call(self) -> str:
        """A network has hundreds of weights, and a call should spend little on each."""
        names = {node: f"args[{i}]" for i, node in enumerate(self.placeholders)}
        names |= {node: f"constants[{i}]" for i, node in enumerate(self.constants)}
        inputs = [
            names[x.node] if x.order is None else f"borrow({names[x.node]}, {get_permutation(x)})"
            for x in self.inputs
        ]
        weights = [names[port.node] for port in self.weights]
        before, homes, after = self.write_results(names)
        given: Any = self.module.graph.output_node().args[0]
        results = [self.write_view(x, names) if isinstance(x, Node) else spell(x) for x in given]
        lines = [*self.symbols.define(), *before]
        lines += [f"others = run({', '.join(map(spell_list, [inputs, weights, homes]))})", *after]
        lines += [f"results = {spell_list(results)}", "args.clear()", "return results"]
        return "\n    ".join(["def call(args):", *lines])

    def make_part(self, settings: Settings) -> Part:
        return Part(
            self.print(),
            settings._replace(target=settings.target or self.target),
            [Weight(port.node.name, get_permutation(port)) for port in self.weights],
            list(self.constants.values()),
            self.write_call(),
            self.gpu.index if self.gpu else None,
        )


def spell(constant: object) -> str:
    return f"float('{constant}')" if isinstance(constant, float) else repr(constant)


def spell_list(items: list[str]) -> str:
    return f"[{', '.join(items)}]"
