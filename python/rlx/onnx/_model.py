"""Reads an ONNX model, and specializes it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, inliner, numpy_helper, version_converter

from rlx._arrays import Array
from rlx._error import Error
from rlx._program import StrPath
from rlx.onnx import _rules  # noqa: F401
from rlx.onnx._builder import Builder, read_type
from rlx.onnx._torch_mlir import convert
from rlx.onnx._value import Shape, Unsupported, is_small

Source = StrPath | bytes | onnx.ModelProto
# The rules are written for this version and later ones. An older model is converted to it.
OLDEST_OPSET = 20
# An input of at most so many elements may be a shape, or axes.
MOST_SPECIALIZED = 64


class Port(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    # `None` if even the rank is not declared.
    shape: Shape | None


class Lowered(NamedTuple):
    """A program of the `torch` dialect. Its inputs are those of the model that are not fixed."""

    text: str
    weights: dict[str, Array]
    # Unless it is `None`, a last input seeds its random numbers. These are the model's seeds.
    seeds: list[float] | None


def parse(source: Source, name: str) -> onnx.ModelProto:
    try:
        if isinstance(source, onnx.ModelProto):
            source = source.SerializeToString()
        if isinstance(source, bytes):
            return onnx.load_model_from_string(source)
        return onnx.load(source, format="protobuf")
    except (DecodeError, ValueError, onnx.checker.ValidationError) as error:
        raise Error("load", f"{name} is no ONNX model, or a damaged one: {error}") from None


def get_opset(model: onnx.ModelProto) -> int:
    versions = (x.version for x in model.opset_import if x.domain in ("", "ai.onnx"))
    return max(versions, default=OLDEST_OPSET)


class Model:
    def __init__(self, source: Source) -> None:
        self.name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else "the model"
        model = parse(source, self.name)
        if not model.graph.output:
            raise Error("load", f"{self.name} is no ONNX model, or one with no outputs")
        self.weights = self.take_weights(model.graph)
        try:
            model = inliner.inline_local_functions(model, True) if model.functions else model
            if get_opset(model) < OLDEST_OPSET:
                model = version_converter.convert_version(model, OLDEST_OPSET)
            self.check_names(model.graph)
            self.proto, self.opset = model, get_opset(model)
            given = {*self.weights, *(x.name for x in model.graph.initializer)}
            inputs = [x for x in model.graph.input if x.name not in given]
            self.inputs = [Port(x.name, *read_type(x.type)) for x in inputs]
        except (
            RuntimeError,
            Unsupported,
            onnx.checker.ValidationError,
            onnx.shape_inference.InferenceError,
            version_converter.ConvertError,
        ) as error:
            raise Error("load", f"{self.name}: {' '.join(str(error).split())}") from None
        self.outputs = [x.name for x in model.graph.output]

    def take_weights(self, graph: onnx.GraphProto) -> dict[str, Array]:
        """Makes inputs of the large initializers, so that no step copies them."""
        outside = (x.name for x in graph.initializer if x.data_location == x.EXTERNAL)
        if name := next(outside, None):
            raise Error("load", f"'{name}' is in another file, so give the model by its path")
        large = [x for x in graph.initializer if not is_small(tuple(x.dims))]
        try:
            weights = {x.name: numpy_helper.to_array(x) for x in large}
        except (TypeError, ValueError) as error:
            raise Error("load", f"{self.name} has a damaged initializer: {error}") from None
        declared = {x.name for x in graph.input}
        graph.input.extend(
            helper.make_tensor_value_info(x.name, x.data_type, x.dims)
            for x in large
            if x.name not in declared
        )
        for position in reversed(range(len(graph.initializer))):
            if graph.initializer[position].name in weights:
                del graph.initializer[position]
        return weights

    @staticmethod
    def check_names(graph: onnx.GraphProto) -> None:
        known = {"", *(x.name for x in (*graph.input, *graph.initializer))}
        for node in [*graph.node, helper.make_node("", [x.name for x in graph.output], [])]:
            if missing := set(node.input) - known:
                raise Unsupported(f"nothing defines '{min(missing)}' before it is used")
            known.update(node.output)

    def lower(self, shapes: Mapping[str, Shape], fixed: Mapping[str, Array]) -> Lowered:
        """For inputs of `shapes`, of which those in `fixed` have these values.

        It raises `NeedsValues` if more must be fixed.
        """
        builder, graph = Builder(self.opset), self.proto.graph
        small = {x.name: numpy_helper.to_array(x) for x in graph.initializer}
        scope = {k: builder.constant(x) for k, x in {**small, **self.weights, **fixed}.items()}
        names = {scope[name].name: name for name in self.weights}
        inputs = {}
        for name, dtype, _ in self.inputs:
            if name not in fixed:
                shape = shapes[name]
                is_short = len(shape) <= 1 and is_small(shape) and sum(shape) <= MOST_SPECIALIZED  # type: ignore[arg-type]
                sources = frozenset([name]) if is_short else None
                scope[name] = inputs[name] = builder.declare(dtype, shape, sources=sources)
        try:
            builder.run_nodes(graph.node, scope)
            results = [scope[name] for name in self.outputs]
            if any(isinstance(result, list) or result is None for result in results):
                raise Unsupported("only tensors are supported as outputs")
            inputs |= {"<seed>": builder.seed} if builder.seed else {}
            seeds = builder.seeds if builder.seed else None
            return Lowered(*convert(builder, inputs, results, names), seeds)
        except Unsupported as error:
            raise Error("compile", f"{self.name}: {error}") from None
