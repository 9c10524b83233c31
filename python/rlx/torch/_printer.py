"""Prints an FX graph as the `torch` dialect, from the schemas of its ops."""

from __future__ import annotations

import math
import operator
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch._ops import OpOverload
from torch.fx import GraphModule, Node

from rlx.torch._layout import find_base, find_dense_order, get_element_type, get_value, invert

aten = torch.ops.aten
NUMBER_TYPES = {
    bool: "bool",
    int: "int",
    float: "float",
    torch.SymBool: "bool",
    torch.SymInt: "int",
    torch.SymFloat: "float",
}
# PyTorch's enumerations, in the order of their numbers.
DTYPES = "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool"
ENUMERATIONS = [
    [*DTYPES.split(), "qint8", "quint8", "qint32", "bfloat16"],
    ["strided"],
    ["contiguous_format", "preserve_format", "channels_last", "channels_last_3d"],
]
# Python's functions of symbolic numbers. `{}` is the type of the first operand.
NUMBER_OPS: dict[object, str] = {
    getattr(operator, name): f"aten.{name}.{{}}"
    for name in ("add", "sub", "mul", "pow", "neg", "floordiv", "eq", "ne", "lt", "le", "gt", "ge")
} | {
    operator.truediv: "aten.div.{}",
    operator.mod: "aten.remainder.{}",
    operator.and_: "aten.__and__.{}",
    operator.or_: "aten.__or__.{}",
    round: "aten.round.float",
    math.ceil: "aten.ceil.float",
    math.floor: "aten.floor.float",
    math.trunc: "aten.Int.Scalar",
    torch.sym_int: "aten.Int.Scalar",
    torch.sym_float: "aten.Float.Scalar",
    torch.sym_max: "prim.max.{}",
    torch.sym_min: "prim.min.{}",
    torch.sym_ite: "prim.ite",
    torch.sym_not: "aten.__not__",
    torch.sym_sqrt: "aten.sqrt.float",
}


class Value(NamedTuple):
    name: str
    type: str


@dataclass
class Port:
    """An argument or a result of the printed function. A tensor has its axes in `order`."""

    node: Node
    order: list[int] | None = None
    name: str = ""
    is_donated: bool = False
    # For a state: which result is its next value, and whether it starts as zeros.
    next_value: int | None = None
    is_zero: bool = False

    def spell_attributes(self) -> str:
        attributes = [f"rlx.name = {quote(self.name or self.node.name)}"]
        attributes += ["rlx.donated"] * self.is_donated + ["rlx.zeros"] * self.is_zero
        if self.next_value is not None:
            attributes.append(f"rlx.state = {self.next_value}")
        return ", ".join(attributes)


def quote(text: str) -> str:
    plain = (
        chr(c) if 32 <= c < 127 and chr(c) not in '"\\' else f"\\{c:02X}" for c in text.encode()
    )
    return f'"{"".join(plain)}"'


def spell_bits(number: float) -> str:
    return f"0x{struct.pack('>d', number).hex().upper()}"


def spell_type(value: Any, order: Sequence[int] | None = None) -> str:
    if isinstance(value, torch.Tensor):
        if value.layout != torch.strided:
            return "!torch.tensor"
        sizes = [value.shape[axis] for axis in order or range(value.ndim)]
        extents = ",".join(str(n) if isinstance(n, int) or str(n).isdigit() else "?" for n in sizes)
        element = re.sub(r"^i(?!1$)", "si", get_element_type(value.dtype))
        return f"!torch.vtensor<[{extents}],{element}>"
    if isinstance(value, list | tuple):
        return "!torch.list<vtensor>"
    return f"!torch.{NUMBER_TYPES.get(type(value), 'none')}"


def get_op_name(op: OpOverload) -> str:
    return f"torch.{op.namespace}.{op.__name__.removesuffix('.default')}"


def get_arguments(node: Node) -> list[Any]:
    """All that the op's schema lists, in order."""
    assert isinstance(node.target, OpOverload)
    values = []
    parameters: list[Any] = node.target._schema.arguments
    for i, parameter in enumerate(parameters):
        given = (
            node.args[i]
            if i < len(node.args)
            else node.kwargs.get(parameter.name, parameter.default_value)
        )
        is_repeated = parameter.N and given is not None and not isinstance(given, list | tuple)
        values.append([given] * parameter.N if is_repeated else given)
    return values


def find_line(node: Node) -> tuple[str, str] | None:
    """The file and the line of the user's code."""
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    return frames[-1] if frames else None


def locate(node: Node) -> str:
    line = find_line(node)
    return f"{quote(line[0])}:{line[1]}:0" if line else quote(node.name)


class Printer:
    def __init__(self, names_nodes: bool) -> None:
        self.names_nodes = names_nodes
        self.lines: list[str] = []
        # A node of several results has a list.
        self.values: dict[Node, Any] = {}
        self.location = "unknown"

    def add(self, text: str, *types: str) -> list[Value]:
        results = [Value(f"%v{len(self.lines)}_{i}", type) for i, type in enumerate(types)]
        start = f"{', '.join(result.name for result in results)} = " if results else ""
        self.lines.append(f"  {start}{text} loc({self.location})")
        return results

    def add_op(self, name: str, operands: Sequence[Any], *types: str) -> list[Value]:
        values = [self.read(operand) for operand in operands]
        names, given = ", ".join(v.name for v in values), ", ".join(v.type for v in values)
        if name == "torch.prim.ListConstruct":
            return self.add(f"{name} {names} : ({given}) -> {types[0]}", *types)
        if values and re.fullmatch(r"torch\.(aten|prims?)\.[\w.]+", name):
            arrow = f" -> {', '.join(types)}" if types else ""
            return self.add(f"{name} {names} : {given}{arrow}", *types)
        text = f"torch.operator {quote(name)}({names}) : ({given}) -> ({', '.join(types)})"
        return self.add(text, *types)

    def read(self, given: Any) -> Value:
        if isinstance(given, Value):
            return given
        if isinstance(given, Node):
            return self.read(self.values.get(given))
        if isinstance(given, list | tuple):
            items = [self.read(item) for item in given]
            kinds = {item.type.removeprefix("!torch.").partition("<")[0] for item in items}
            kind = kinds.pop() if len(kinds) == 1 else "optional<vtensor>" if kinds else "int"
            return self.add_op("torch.prim.ListConstruct", items, f"!torch.list<{kind}>")[0]
        if isinstance(given, complex):
            parts, type = (
                (spell_bits(given.real), spell_bits(given.imag)),
                "!torch.vtensor<[],complex<f64>>",
            )
            literal = f"dense<({', '.join(parts)})> : tensor<complex<f64>>"
            return self.add(f"torch.vtensor.literal({literal}) : {type}", type)[0]
        if isinstance(given, torch.dtype | torch.layout | torch.memory_format):
            name = str(given).removeprefix("torch.")
            given = next((names.index(name) for names in ENUMERATIONS if name in names), -1)
        if isinstance(given, torch.device):
            return self.add(f"torch.constant.device {quote(str(given))}", "!torch.Device")[0]
        if isinstance(given, str):
            return self.add(f"torch.constant.str {quote(given)}", "!torch.str")[0]
        kind = spell_type(given).removeprefix("!torch.")
        text = (
            "" if kind == "none" else spell_bits(given) if kind == "float" else str(given).lower()
        )
        return self.add(f"torch.constant.{kind} {text}", f"!torch.{kind}")[0]

    def permute(self, given: Any, order: list[int] | None, type: str) -> Value:
        if order is None or order == sorted(order):
            return self.read(given)
        return self.add_op("torch.aten.permute", [given, order], type)[0]

    def add_strided(self, node: Node, name: str) -> list[Value]:
        """Strides speak of the storage, and the dialect's of the row-major operand."""
        tensor, *rest, offset = get_arguments(node)
        is_scatter = node.target == aten.as_strided_scatter.default
        base = tensor if is_scatter else find_base(tensor)
        stored, type = get_value(base), spell_type(get_value(node))
        order = find_dense_order(stored)
        offset = get_value(tensor).storage_offset() if offset is None else offset
        if order is None or not all(
            isinstance(n, int | Node) for n in (offset, stored.storage_offset())
        ):
            return self.add_op(f"{name} of a tensor with gaps or a dynamic offset", [], type)
        if stored.storage_offset():
            offset = self.add_op(
                "torch.aten.sub.int", [offset, stored.storage_offset()], "!torch.int"
            )[0]
        operands = [self.permute(base, order, spell_type(stored, order)), *rest, offset]
        if not is_scatter:
            return self.add_op(name, operands, type)
        return [
            self.permute(
                self.add_op(name, operands, spell_type(stored, order))[0], invert(order), type
            )
        ]

    def add_branches(self, node: Node, module: GraphModule) -> list[Value]:
        condition, *branches, operands = node.args
        assert isinstance(operands, Sequence)
        flag = self.add_op("torch.aten.Bool.Tensor", [condition], "!torch.bool")[0]
        types = [spell_type(value) for value in get_value(node)]
        results = self.add(f"torch.prim.If {flag.name} -> ({', '.join(types)}) {{", *types)
        self.lines[-1] = self.lines[-1].partition(" loc(")[0]
        for branch, end in zip(branches, ("} else {", "}"), strict=True):
            assert isinstance(branch, Node)
            body = module.get_submodule(str(branch.target))
            assert isinstance(body, GraphModule)
            self.values |= zip(
                body.graph.find_nodes(op="placeholder"), map(self.read, operands), strict=True
            )
            self.add_nodes(body)
            values = [self.read(result) for result in body.graph.output_node().args[0]]  # type: ignore[union-attr]
            names, given = ", ".join(v.name for v in values), ", ".join(v.type for v in values)
            self.lines += [f"  torch.prim.If.yield {names} : {given}", f"  {end}"]
        return results

    def add_node(self, node: Node, module: GraphModule) -> Any:
        target, value = node.target, get_value(node)
        first: Any = node.args[0] if node.args else None
        if target is operator.getitem:
            return self.values[first][node.args[1]]
        if type(value) in (bool, int, float):
            return self.read(value)
        if target is torch.ops.higher_order.cond:
            return self.add_branches(node, module)
        if target is torch.sym_sum:
            total, *terms = first if isinstance(first, list | tuple) else node.args
            for term in terms:
                total = self.add_op("torch.aten.add.int", [total, term], "!torch.int")[0]
            return self.read(total)
        if target in NUMBER_OPS:
            kind = self.read(first).type.removeprefix("!torch.")
            return self.add_op(
                f"torch.{NUMBER_OPS[target].format(kind)}", node.args, spell_type(value)
            )[0]

        is_several = isinstance(value, list | tuple)
        types = [
            spell_type(item) for item in (value if is_several else [] if value is None else [value])
        ]
        if not isinstance(target, OpOverload) or target._schema.is_mutable:
            inner = f" of {first}" if isinstance(first, OpOverload) else ""
            results = self.add_op(f"{getattr(target, '__name__', target)}{inner}", [], *types)
        elif target in (aten.as_strided.default, aten.as_strided_scatter.default):
            results = self.add_strided(node, get_op_name(target))
        elif is_several and len(target._schema.returns) == 1:
            listed = self.add_op(get_op_name(target), get_arguments(node), spell_type(value))
            results = self.add_op("torch.prim.ListUnpack", listed, *types)
        else:
            results = self.add_op(get_op_name(target), get_arguments(node), *types)
        return results if is_several or not results else results[0]

    def add_nodes(self, module: GraphModule, is_outermost: bool = False) -> None:
        for node in module.graph.nodes:
            if node.op != "call_function" or node in self.values:
                continue
            if not self.names_nodes:
                self.location = locate(node)
            elif is_outermost:
                self.location = quote(f"<{node.name}>")
            self.values[node] = self.add_node(node, module)


def print_graph(
    module: GraphModule,
    inputs: Sequence[Port],
    outputs: Sequence[Port],
    extents: dict[Node, tuple[Node, int]] | None = None,
    names_nodes: bool = False,
) -> str:
    """`extents` are the integers that are no inputs, but an axis of one.

    If it `names_nodes`, the location of each op is `<name>` of its node.
    """
    printer, arguments = Printer(names_nodes), []
    for i, port in enumerate(inputs):
        value = get_value(port.node)
        argument = Value(f"%arg{i}", spell_type(value, port.order))
        arguments.append(f"{argument.name}: {argument.type} {{{port.spell_attributes()}}}")
        printer.values[port.node] = printer.permute(
            argument, invert(port.order or []), spell_type(value)
        )
    for node, source in (extents or {}).items():
        printer.values[node] = printer.add_op("torch.aten.size.int", source, "!torch.int")[0]
    printer.add_nodes(module, is_outermost=True)
    results = [
        printer.permute(port.node, port.order, spell_type(get_value(port.node), port.order))
        for port in outputs
    ]
    names, types = ", ".join(r.name for r in results), ", ".join(r.type for r in results)
    head = f"func.func @main({', '.join(arguments)}) -> ({types}) {{"
    return "\n".join(
        [head, *printer.lines, f"  return {names} : {types}" if results else "  return", "}"]
    )
