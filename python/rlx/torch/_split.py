"""Splits a graph into parts to compile, around the nodes that PyTorch is to run.

PyTorch runs its nodes in their own order, so random numbers are drawn as in eager mode. Each runs
as early as that allows, which makes the fewest parts.
"""

from __future__ import annotations

import operator
from collections.abc import Collection
from typing import Any, NamedTuple

import torch
from torch._ops import OpOverload
from torch.fx import Graph, GraphModule, Node

from rlx.torch._decompositions import is_random
from rlx.torch._layout import get_value
from rlx.torch._symbols import Symbols

# The random ops that take a tensor only for its shape.
SHAPED_DRAWS = {"bernoulli", "cauchy", "exponential", "geometric", "log_normal", "random"}
SHAPED_DRAWS |= {"normal_functional", "rand_like", "randint_like", "randn_like", "uniform"}
NUMBERS = (torch.SymInt, torch.SymFloat, torch.SymBool, int, float)


class Piece(NamedTuple):
    """`inputs` and `outputs` are the nodes of the whole graph that the module takes and gives."""

    module: GraphModule
    inputs: list[Node]
    outputs: list[Node]


def get_template(node: Node) -> Node | None:
    """The operand of a random op whose elements it does not read."""
    if not is_random(node.target) or str(node.target).split(".")[1] not in SHAPED_DRAWS:
        return None
    first, others = node.args[0], (node.args[1:], node.kwargs)
    reads: list[Node] = []
    torch.fx.map_arg(others, reads.append)
    is_probability = node.target == torch.ops.aten.bernoulli.default
    return first if isinstance(first, Node) and not (first in reads or is_probability) else None


def is_draw(node: Node) -> bool:
    """Whether a node is random, and reads no tensor."""
    operands = [x for x in node.all_input_nodes if x is not get_template(node)]
    return is_random(node.target) and all(isinstance(get_value(x), NUMBERS) for x in operands)


def costs_nothing(node: Node) -> bool:
    if isinstance(node.target, OpOverload):
        return node.target.is_view or str(node.target).startswith("aten.sym_")
    return node.target is operator.getitem or isinstance(get_value(node), NUMBERS)


class Split:
    """`steps` has, in order, the nodes that PyTorch runs and the pieces between them."""

    def __init__(self, module: GraphModule, eager: Collection[Node]) -> None:
        self.module, self.nodes = module, list(module.graph.nodes)[:-1]
        self.placeholders = module.graph.find_nodes(op="placeholder")
        self.places = {node: i for i, node in enumerate(self.nodes)}
        self.integers = [x for x in self.placeholders if isinstance(get_value(x), torch.SymInt)]
        self.symbols = Symbols(self.placeholders)
        # Those that PyTorch has or runs. Each piece repeats the free ones that it needs.
        self.outer = {*self.placeholders, *eager}
        self.free: set[Node] = set()
        # A node of PyTorch's runs before the piece of its stage.
        self.stages: dict[Node, int] = {}
        self.assign_stages(eager)
        self.sink()

        self.wanted = self.find_wanted(eager)
        stages: list[list[Node]] = [[] for _ in range(max(self.stages.values(), default=0) + 1)]
        for node in self.nodes:
            stages[self.stages[node]].append(node)
        self.steps: list[Node | Piece] = []
        for nodes in stages:
            self.steps += [x for x in nodes if x in self.outer and x in self.wanted]
            if compiled := [x for x in nodes if x not in self.outer]:
                self.steps.append(self.extract(compiled))

    def is_known(self, node: Node) -> bool:
        """Whether the arguments of a call tell an integer, or the layout of a tensor."""
        value = get_value(node)
        return isinstance(value, torch.SymInt | torch.Tensor) and self.symbols.knows(value)

    def is_blank(self, operand: Node, user: Node) -> bool:
        """Whether PyTorch can run `user` before `operand` has been computed."""
        is_integer = isinstance(get_value(operand), torch.SymInt)
        return self.is_known(operand) and (is_integer or operand is get_template(user))

    def list_needs(self, node: Node) -> list[Node]:
        return [x for x in node.all_input_nodes if not self.is_blank(x, node)]

    def assign_stages(self, eager: Collection[Node]) -> None:
        last = 0
        for node in self.nodes:
            if node not in self.outer and self.outer.issuperset(node.all_input_nodes):
                if node.target is operator.getitem and node.args[0] not in self.free:
                    self.outer.add(node)
                elif node.op == "get_attr" or costs_nothing(node):
                    self.outer.add(node)
                    self.free.add(node)
            if node in eager:
                ready = (self.stages[x] + (x not in self.outer) for x in self.list_needs(node))
                self.stages[node] = last = max([last, *ready])
            else:
                self.stages[node] = max((self.stages[x] for x in node.all_input_nodes), default=0)

    def sink(self) -> None:
        """Computes each value in the last piece that can, where it may fuse with its users."""
        compiled = [node for node in self.nodes if node not in self.outer]
        for node in reversed(compiled):
            users = [x for x in node.users if x.op != "output"]
            limits = [
                self.stages[x] - (x in self.outer)
                for x in users
                if x not in self.outer or not self.is_blank(node, x)
            ]
            self.stages[node] = min(limits, default=self.stages[node])
        for node in compiled:
            if node.target is operator.getitem:
                self.stages[node] = self.stages[node.all_input_nodes[0]]

    def find_wanted(self, eager: Collection[Node]) -> set[Node]:
        """The nodes whose values PyTorch must have."""
        wanted = {*eager, *self.module.graph.output_node().all_input_nodes}
        for node in reversed(self.nodes):
            if node in self.outer and node not in self.free:
                wanted.add(node)
            if node in self.outer and node in wanted:
                wanted.update(self.list_needs(node))
        return wanted

    def extract(self, compiled: list[Node]) -> Piece:
        own, pending = set(compiled), list(compiled)
        # With all the integers, it can tell the layouts of its results.
        taken = set(self.integers)
        while pending:
            for operand in set(pending.pop().all_input_nodes) - own:
                if operand in self.free:
                    own.add(operand)
                    pending.append(operand)
                else:
                    taken.add(operand)

        def is_read_later(node: Node) -> bool:
            return any(
                x.op != "output" and x not in own and x not in self.outer for x in node.users
            )

        inputs = sorted(taken, key=self.places.__getitem__)
        outputs = [node for node in compiled if node in self.wanted or is_read_later(node)]
        graph = Graph()
        copies: dict[Node, Any] = {}
        for node in inputs:
            copies[node] = graph.placeholder(node.name)
            copies[node].meta = node.meta
        for node in sorted(own, key=self.places.__getitem__):
            copies[node] = graph.node_copy(node, copies.__getitem__)
        for node, copy in copies.items():
            copy.name = node.name
        graph.output([copies[node] for node in outputs])
        return Piece(GraphModule(self.module, graph), inputs, outputs)
