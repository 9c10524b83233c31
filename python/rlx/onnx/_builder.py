"""Builds an ONNX graph of only the ops that Torch-MLIR converts correctly.

Every value of it has a type. What is computed from small constants is one itself, so the shapes
that a model computes are known wherever its inputs' are.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper

from rlx._arrays import Array
from rlx.onnx._value import COMPUTED, UNKNOWN, Shape, Unsupported, Value, is_small

Attributes = dict[str, Any]
# A rule takes the builder, the operands and, by name, the attributes. With a parameter `count`, it
# is told how many results are wanted. It may return `NotImplemented`, for Torch-MLIR's conversion.
Rule = Callable[..., Any]
RULES: dict[str, Rule] = {}

# What Torch-MLIR gets, unless a rule takes it. Any other op needs a rule or a function body.
CONVERTED = """Abs Acos Acosh Add And Asin Asinh Atan Atanh BitwiseAnd BitwiseNot BitwiseOr
BitwiseXor Ceil Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater GreaterOrEqual HardSwish IsNaN
LeakyRelu Less LessOrEqual Log LogSoftmax MatMul Max Min Mul Neg Not Or Pow Reciprocal Relu Round
Sigmoid Sign Sin Sinh Softmax Sqrt Sub Tan Tanh Where Xor"""
WIDENED = re.compile(r"Add|Div|Exp|LRN|Log|Mul|Pow|Reduce\w+|Sqrt|Sub")
# These only move the elements of their first operand, or with `Concat` of all.
MOVES = {"Cast", "Concat", "Gather", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"}


def rule(kinds: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(kinds.split(), function))
        return function

    return register


def read_attribute(attribute: AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    if attribute.type == AttributeProto.STRINGS:
        return [text.decode() for text in value]
    return value.decode() if attribute.type == AttributeProto.STRING else value


def read_type(given: onnx.TypeProto) -> tuple[np.dtype[Any], Shape | None]:
    tensor = given.tensor_type
    if tensor.elem_type in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
        raise Unsupported("only tensors of numbers are supported")
    sizes = [x.dim_value if x.HasField("dim_value") else -1 for x in tensor.shape.dim]
    shape = tuple(size if size >= 0 else None for size in sizes)
    dtype = np.dtype(helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    return dtype, shape if tensor.HasField("shape") else None


def make_type(value: Value | None) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(value.code, value.shape) if value else onnx.TypeProto()


@functools.cache
def get_schema(kind: str, opset: int) -> onnx.defs.OpSchema:
    if not onnx.defs.has(kind, opset):
        raise Unsupported(f"version {opset} of ONNX has no such op")
    return onnx.defs.get_schema(kind, opset)


class Builder:
    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.nodes: list[onnx.NodeProto] = []
        self.values: dict[str, Value] = {}
        # What each name of the model stands for: a value, or a list of them for a sequence.
        self.scope: dict[str, Any] = {}
        # The name and the operands of each node `Aten`.
        self.calls: list[tuple[str, Sequence[Any]]] = []
        # The input that random numbers are made from, and the seeds that the model names.
        self.seed: Value | None = None
        self.seeds: list[float] = []
        self.numbers = itertools.count()

    def declare(self, dtype: np.dtype[Any], shape: Iterable[int | None], **known: Any) -> Value:
        value = Value(self, f"v{next(self.numbers)}", dtype, tuple(shape), **known)
        self.values[value.name] = value
        return value

    def constant(self, data: Array) -> Value:
        sources = frozenset[str]() if is_small(data.shape) else None
        return self.declare(data.dtype, data.shape, data=data, sources=sources)

    def get_seed(self) -> Value:
        self.seed = self.seed or self.declare(np.dtype(np.int64), ())
        return self.seed

    def convert(self, given: Any, first: Any) -> Any:
        """A number has the type of the first operand, and a list of integers is of `i64`."""
        if isinstance(given, np.ndarray | np.generic):
            return self.constant(np.asarray(given))
        if isinstance(given, list | tuple | range):
            return self.constant(np.array(given, np.int64))
        return first.like(given) if isinstance(given, int | float) else given

    def op(self, kind: str, *operands: Any, **attributes: Any) -> Value:
        result: Value = self.apply(kind, self.convert_all(operands), attributes)[0]
        return result

    def convert_all(self, operands: Sequence[Any]) -> list[Any]:
        return [self.convert(x, operands[0]) for x in operands]

    def concat(self, pieces: Sequence[Any], axis: int = 0) -> Value:
        return self.op("Concat", *pieces, axis=axis)

    def stack(self, pieces: Sequence[Value], axis: int = 0) -> Value:
        return self.concat([piece.unsqueeze(axis) for piece in pieces], axis)

    def apply(
        self, kind: str, operands: Sequence[Any], attributes: Attributes, count: int = 1
    ) -> list[Any]:
        """The results of any op."""
        while operands and operands[-1] is None:
            operands = operands[:-1]
        if WIDENED.fullmatch(kind) and operands and operands[0].dtype == np.float16:
            return self.apply_widely(kind, operands, attributes)
        if function := RULES.get(kind):
            signature = inspect.signature(function)
            given = attributes | ({"count": count} if "count" in signature.parameters else {})
            try:
                signature.bind(self, *operands, **given)
            except TypeError as error:
                raise Unsupported(f"this form of {kind} is not supported: {error}") from None
            if (results := function(self, *operands, **given)) is not NotImplemented:
                return list(results) if isinstance(results, tuple) else [results]
        if kind in CONVERTED.split():
            return [self.emit(kind, *operands, **attributes)]
        return self.expand(kind, operands, attributes, count)

    def apply_widely(self, kind: str, operands: Sequence[Any], attributes: Attributes) -> list[Any]:
        """As in ONNX Runtime, a chain of arithmetic in `f16` is rounded only at its end."""
        wide = self.op(kind, *(x and (x.unrounded or x.widen()) for x in operands), **attributes)
        result = wide.cast(np.float16)
        result.unrounded = wide
        return [result]

    def make_node(
        self, kind: str, operands: Sequence[Any], attributes: Attributes, outputs: Sequence[str]
    ) -> onnx.NodeProto:
        node = helper.make_node(kind, [x.name if x else "" for x in operands], outputs)
        declared = get_schema(kind, self.opset).attributes
        for name, value in attributes.items():
            if name not in declared:
                raise Unsupported(f"{kind} has no attribute '{name}'")
            code: Any = declared[name].type
            if value is not None:
                node.attribute.append(helper.make_attribute(name, value, attr_type=int(code)))
        return node

    def infer(self, node: onnx.NodeProto, operands: Sequence[Any]) -> list[Any]:
        """Each result's element type and shape, which is `None` if the rank is unknown."""
        types = {x.name: make_type(x) for x in operands if x}
        small = (x for x in operands if x and x.data is not None and is_small(x.shape))
        data = {x.name: numpy_helper.from_array(x.data) for x in small}
        schema, opsets = get_schema(node.op_type, self.opset), [helper.make_opsetid("", self.opset)]
        try:
            found = onnx.shape_inference.infer_node_outputs(schema, node, types, data, None, opsets)
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            raise Unsupported(" ".join(str(error).split())) from None
        return [read_type(found[name]) for name in node.output]

    def evaluate(self, node: onnx.NodeProto, data: Mapping[str, Array]) -> list[Array]:
        from onnx.reference import ReferenceEvaluator

        try:
            with np.errstate(all="ignore"):
                results = ReferenceEvaluator(node, opsets={"": self.opset}).run(None, dict(data))
        except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise Unsupported(f"its constant operands do not suit it: {error}") from None
        return [np.asarray(result) for result in results]

    def trace_outline(self, node: onnx.NodeProto, operands: Sequence[Any]) -> Array | None:
        """Follows the static extents of a shape through the ops that pick and join them."""
        moved = operands if node.op_type == "Concat" else operands[:1]
        if node.op_type not in MOVES or moved[0].dtype != np.int64:
            return None
        data = {x.name: x.data if x.outline is None else x.outline for x in operands if x}
        if all(data[x.name] is None for x in moved) or not all(is_small(x.shape) for x in moved):
            return None
        data |= {x.name: np.full(x.shape, COMPUTED) for x in moved if data[x.name] is None}
        if any(x and x.data is None for x in operands[len(moved) :]):
            return None
        outline = self.evaluate(node, data)[0]
        return outline if outline.dtype == np.int64 else None

    def emit_all(
        self, kind: str, operands: Sequence[Any], attributes: Attributes, shapes: Sequence[Any]
    ) -> list[Value]:
        """Adds a node for Torch-MLIR. A shape that is `None` is inferred."""
        node = self.make_node(kind, operands, attributes, [f"r{i}" for i in range(len(shapes))])
        inferred = zip(shapes, self.infer(node, operands), strict=True)
        types = [
            (dtype, own if given is None else tuple(given)) for given, (dtype, own) in inferred
        ]
        if any(shape is None for _, shape in types):
            raise Unsupported("the rank of its result is not known")
        sets = [x.sources for x in operands if x]
        is_foldable = None not in sets and all(None in x or is_small(x) for _, x in types)
        sources = frozenset[str]().union(*sets) if is_foldable else None
        if sources == frozenset():
            arrays = self.evaluate(node, {x.name: x.data for x in operands if x})
            return [
                self.constant(x.astype(dtype)) for x, (dtype, _) in zip(arrays, types, strict=True)
            ]
        outline = self.trace_outline(node, operands)
        if outline is not None and not np.isin(outline, [UNKNOWN, COMPUTED]).any():
            return [self.constant(outline)]
        results = [self.declare(*each, outline=outline, sources=sources) for each in types]
        node.output[:] = [result.name for result in results]
        self.nodes.append(node)
        return results

    def call(self, name: str, *operands: Any, dtype: Any = None, shape: Any = None) -> Value:
        """Adds an op of PyTorch, for what ONNX's other ops cannot say well.

        The operands are values and Python's constants. The result is like the first, by default.
        """
        first = operands[0]
        result = self.declare(
            np.dtype(dtype or first.dtype), first.shape if shape is None else shape
        )
        inputs = [x.name for x in operands if isinstance(x, Value)]
        self.nodes.append(helper.make_node("Aten", inputs, [result.name], number=len(self.calls)))
        self.calls.append((name, operands))
        return result

    def emit(self, kind: str, *operands: Any, shape: Any = None, **attributes: Any) -> Value:
        return self.emit_all(kind, self.convert_all(operands), attributes, [shape])[0]

    def expand(
        self, kind: str, operands: Sequence[Any], attributes: Attributes, count: int
    ) -> list[Any]:
        """Inlines the function by which ONNX defines an op."""
        schema: Any = get_schema(kind, self.opset)
        node = self.make_node(kind, operands, attributes, [f"r{i}" for i in range(count)])
        plain = [v for v in schema.function_opset_versions if v <= self.opset]
        typed = [v for v in schema.context_dependent_function_opset_versions if v <= self.opset]
        if plain:
            body = schema.get_function_with_opset_version(max(plain))
        elif typed:
            types = [make_type(x).SerializeToString() for x in operands]
            body = schema.get_context_dependent_function_with_opset_version(
                max(typed), node.SerializeToString(), types
            )
        if not (plain or typed) or not body:
            raise Unsupported(f"the op {kind} is not supported")
        function = onnx.FunctionProto.FromString(body)
        defaults = {name: x.default_value for name, x in schema.attributes.items()}
        bound = {k: read_attribute(x) for k, x in defaults.items() if x.type} | attributes
        scope = dict(itertools.zip_longest(function.input, operands[: len(function.input)]))
        self.run_nodes(function.node, scope, bound)
        return [scope.get(name) for name in function.output[:count]]

    def run_nodes(
        self,
        nodes: Iterable[onnx.NodeProto],
        scope: dict[str, Any],
        bound: Attributes | None = None,
    ) -> None:
        """Adds their results to `scope`. In a function, `bound` has the caller's attributes."""
        for node in nodes:
            attributes = {
                x.name: (bound or {}).get(x.ref_attr_name) if x.ref_attr_name else read_attribute(x)
                for x in node.attribute
            }
            attributes = {name: x for name, x in attributes.items() if x is not None}
            outer, self.scope = self.scope, scope
            try:
                if node.domain not in ("", "ai.onnx"):
                    raise Unsupported(f"the domain '{node.domain}' is not supported")
                operands = [scope[name] if name else None for name in node.input]
                results = self.apply(node.op_type, operands, attributes, len(node.output))
                if len(results) < len(node.output) and any(node.output[len(results) :]):
                    raise Unsupported("not all of its results are supported")
            except Unsupported as error:
                name = f" '{node.name}'" if node.name else ""
                raise Unsupported(f"{node.op_type}{name}: {error}") from None
            finally:
                self.scope = outer
            scope.update(zip(node.output, results, strict=False))

    def run_graph(self, graph: onnx.GraphProto, arguments: Sequence[Any]) -> list[Any]:
        """Inlines the body of a branch or a loop."""
        scope = dict(self.scope)
        scope |= {x.name: self.constant(numpy_helper.to_array(x)) for x in graph.initializer}
        scope |= {x.name: value for x, value in zip(graph.input, arguments, strict=False)}
        self.run_nodes(graph.node, scope)
        return [scope[x.name] for x in graph.output]
