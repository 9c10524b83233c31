"""Compiles a graph of AOTAutograd, and leaves to PyTorch the ops that cannot be compiled."""

from __future__ import annotations

import logging
import math
import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch._inductor.output_code import OutputCode
from torch._ops import HigherOrderOperator, OpOverload
from torch.fx import Graph, GraphModule, Node
from torch.utils import _pytree as pytree

from rlx._error import Error
from rlx._program import UNQUANTIZED, Quantization, StrPath
from rlx.torch._decompositions import is_random
from rlx.torch._driver import Driver, conform
from rlx.torch._layout import find_base, get_element_type, get_value
from rlx.torch._part import Part, Settings, Signature, find_gpu
from rlx.torch._printer import find_line
from rlx.torch._split import NUMBERS, Piece, Split, is_draw
from rlx.torch._symbols import Symbols

# What the printer can write as an operand.
CONSTANTS = (*NUMBERS, complex, str, type(None), GraphModule)
CONSTANTS += (torch.dtype, torch.device, torch.layout, torch.memory_format)  # type: ignore[assignment]


class Fallback(NamedTuple):
    """An op that runs in PyTorch. The location is `file:line`, or empty."""

    op: str
    reason: str
    location: str

    def __str__(self) -> str:
        return f"{self.location + ': ' if self.location else ''}{self.op}: {self.reason}"


# While it is set, it gets the fallbacks in place of the log.
listener: ContextVar[list[Fallback] | None] = ContextVar("listener", default=None)


def find_objection(node: Node, gpu: torch.device | None) -> str:
    """Why a node cannot even be shown to the compiler, if it cannot."""
    if is_random(node.target):
        return "it draws random numbers that depend on a tensor"
    if isinstance(node.target, HigherOrderOperator) and node.target.name() != "cond":
        return "the op is not supported"
    if any("val" not in x.meta and x.op == "call_function" for x in node.all_input_nodes):
        return "PyTorch has not traced the type of an operand"
    operands: Any = [] if node.target is operator.getitem else [node.args, node.kwargs]
    given = torch.fx.map_arg(operands, get_value)
    for value in pytree.tree_leaves([given, get_value(node)]):
        if not isinstance(value, torch.Tensor):
            if not isinstance(value, CONSTANTS) and not isinstance(value, OpOverload):
                return f"a {type(value).__name__} is not supported"
        elif value.layout != torch.strided or value.is_nested:
            return f"the layout {value.layout} is not supported"
        elif re.fullmatch(r"unk|\D+[246](\D.*)?", get_element_type(value.dtype)):
            return f"the type {value.dtype} is not supported"
        elif not value.is_cpu and value.device != gpu:
            return f"the device {value.device} is not supported"
    return ""


def unwrap_checks(graph: Graph) -> None:
    """A program makes its checks in order, so those of `torch.linalg` need no token."""
    for node in graph.find_nodes(op="call_function", target=torch.ops.higher_order.with_effects):
        token, op, *operands = node.args
        if op == torch.ops.aten._linalg_check_errors.default:
            for item in list(node.users):
                item.replace_all_uses_with(token)
                graph.erase_node(item)
            node.target, node.args, node.meta["val"] = op, tuple(operands), None


def find_late_views(graph: Graph) -> set[Node]:
    """The views that lead to a result whose layout depends on data. PyTorch must take those itself.

    It rebuilds a result that is an alias from the strides and the offset that it is given.
    """
    symbols, views = Symbols(graph.find_nodes(op="placeholder")), set()
    for node in graph.output_node().all_input_nodes:
        if isinstance(value := get_value(node), torch.Tensor) and value.layout == torch.strided:
            base = node if symbols.knows(value) else find_base(node)
            while node is not base:
                views.add(node)
                node = node.all_input_nodes[0]
    return views


def describe(node: Node, reason: str) -> Fallback:
    # An op that changes its operands is the first operand of a wrapper.
    named = next((x for x in (node.target, *node.args[:2]) if isinstance(x, OpOverload)), None)
    name = str(named) if named else getattr(node.target, "__name__", str(node.target))
    return Fallback(name.removesuffix(".default"), reason, ":".join(find_line(node) or ()))


def find_refused(signature: Signature, part: Part) -> dict[str, str]:
    """By the name of each node, why the compiler refuses it."""
    try:
        part.compile(signature.print(names_nodes=True))
    except Error as error:
        pattern = r"^<(\w+)>: error: (?:cannot import '.*?': )?(.*)"
        return dict(reversed(re.findall(pattern, error.description, re.MULTILINE)))
    return {}


def compile_parts(
    signatures: Iterable[Signature], settings: Settings, artifacts: dict[str, bytes]
) -> tuple[list[Part], dict[str, str]]:
    """Adds to `artifacts` those that compile, by their text. Also gives the refused nodes."""
    parts, refused = [], dict[str, str]()
    for signature in signatures:
        parts.append(part := signature.make_part(settings))
        try:
            artifacts[part.text] = artifacts.get(part.text) or part.compile()
        except Error:
            if not (own := find_refused(signature, part)):
                raise
            refused |= own
    return parts, refused


class CompiledGraph(OutputCode):
    """It is called with a list, which it clears. AOTAutograd may keep it in its cache."""

    def __init__(
        self,
        module: GraphModule,
        weights: Collection[int],
        target: StrPath | None = None,
        *,
        freeze: bool = False,
        quantization: Quantization = UNQUANTIZED,
        may_fall_back: bool = True,
        updates: Mapping[Node, Node] | None = None,
    ) -> None:
        # The wrappers of a backward graph copy it, which they would not from the class.
        self._boxed_call = True
        settings, gpu = Settings(target, freeze, quantization), find_gpu(module)
        unwrap_checks(module.graph)
        views = find_late_views(module.graph)
        calls = {node.name: node for node in module.graph.nodes if node.op == "call_function"}
        draws = set(filter(is_draw, calls.values()))
        reasons = {node: find_objection(node, gpu) for node in calls.values() if node not in draws}
        reasons = {node: reason for node, reason in reasons.items() if reason}
        artifacts: dict[str, bytes] = {}
        while True:
            eager = draws | self.close_over_items([*reasons, *views])
            split = Split(module, eager) if eager else None
            signatures = self.sign(module, weights, split)
            if not split:
                signatures[0].donate(updates or {})
            self.parts, refused = compile_parts(signatures, settings, artifacts)
            if not refused:
                break
            if not (new := {calls[k]: why for k, why in refused.items() if calls[k] not in eager}):
                raise Error("compile", "\n".join(refused.values()))
            reasons |= new

        ordered = (describe(node, reasons[node]) for node in calls.values() if node in reasons)
        self.fallbacks = list(dict.fromkeys(ordered))
        if self.fallbacks and not may_fall_back:
            lines = ["these ops cannot be compiled, and 'fallback' is False:", *self.fallbacks]
            raise Error("compile", "\n  ".join(map(str, lines)))
        driver = Driver(split) if split else None
        self.source, self.constants = (driver.source, driver.constants) if driver else ("", [])
        self.load(artifacts)

    @staticmethod
    def close_over_items(nodes: Iterable[Node]) -> set[Node]:
        """An item of a result is taken where the result is computed."""
        return {x.all_input_nodes[0] if x.target is operator.getitem else x for x in nodes}

    @staticmethod
    def sign(module: GraphModule, weights: Collection[int], split: Split | None) -> list[Signature]:
        if not split:
            return [Signature(module, weights)]
        fixed = {node for i, node in enumerate(split.placeholders) if i in weights}
        return [
            Signature(step.module, {i for i, node in enumerate(step.inputs) if node in fixed})
            for step in split.steps
            if isinstance(step, Piece)
        ]

    def load(self, artifacts: Mapping[str, bytes]) -> None:
        parts = [part.load(artifacts.get(part.text) or part.compile()) for part in self.parts]
        names: dict[str, Any] = {"math": math, "torch": torch, "attrgetter": operator.attrgetter}
        names |= {"conform": conform, "constants": self.constants, "parts": parts}
        exec(compile(self.source, "<rlx>", "exec"), names)
        self.call: Callable[[Any], Any] = names.get("call") or parts[0]

        if (heard := listener.get()) is not None:
            heard += self.fallbacks
        elif self.fallbacks:
            reasons = {fallback.op: fallback.reason for fallback in self.fallbacks}
            text = "; ".join(f"{op} ({reason})" for op, reason in reasons.items())
            logging.getLogger("rlx").warning("rlx: these ops run in PyTorch: %s", text)

    def __call__(self, inputs: Sequence[Any]) -> Any:
        try:
            return self.call(inputs)
        except Error as error:
            if failure := re.search(r"\blinalg\.\w+: a matrix is .*", error.description):
                raise torch.linalg.LinAlgError(failure[0]) from error  # type: ignore[attr-defined]
            raise

    def prepare_for_serialization(self) -> None:
        del self.call

    def post_compile(self, *_: Any, **__: Any) -> None:
        self.load({})
