"""Has Torch-MLIR turn a builder's graph into the `torch` dialect."""

from __future__ import annotations

import functools
import io
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch_mlir._mlir_libs
from onnx import helper, numpy_helper
from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect
from torch_mlir.extras import onnx_importer

from rlx._arrays import Array
from rlx.onnx._builder import Builder
from rlx.onnx._value import Unsupported, Value, is_small

# The importer has these whole, which is faster or more exact than Torch-MLIR's decompositions.
WHOLE = """_log_softmax _softmax addmm amax amin argmax argmin batch_norm clamp_max clamp_min elu
flatten.using_ints gelu hardswish isnan layer_norm leaky_relu linear log_softmax.int matmul mean.dim
native_layer_norm softmax.int topk unflatten.int"""


def describe(value: Value) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(value.name, value.code, value.shape)


def list_reads(node: onnx.NodeProto) -> set[str]:
    bodies = [x.g for x in node.attribute if x.HasField("g")]
    inner = (list_reads(own) for body in bodies for own in body.node)
    return set(node.input).union(*inner, (x.name for body in bodies for x in body.output))


def make_graph(
    builder: Builder, nodes: Sequence[onnx.NodeProto], results: Iterable[Value]
) -> tuple[onnx.GraphProto, set[str]]:
    """Of the nodes that `results` depend on, with the names of all that those read."""
    outputs = [describe(result) for result in results]
    kept, read = [], {x.name for x in outputs}
    for node in reversed(nodes):
        if not read.isdisjoint(node.output):
            kept.append(node)
            read |= list_reads(node)
    types = [describe(builder.values[name]) for node in kept for name in node.output]
    return helper.make_graph(kept[::-1], "main", [], outputs, value_info=types), read


def make_constant(given: Any) -> Any:
    """A Python constant, as a value of the `torch` dialect."""
    if isinstance(given, list):
        items, kind = list(map(make_constant, given)), ir.Type.parse("!torch.list<int>")
        return ir.Operation.create("torch.prim.ListConstruct", [kind], items).result
    name = "none" if given is None else type(given).__name__
    makers: dict[str, Any] = {"bool": ir.BoolAttr.get, "str": ir.StringAttr.get}
    makers["int"] = functools.partial(ir.IntegerAttr.get, ir.IntegerType.get_signless(64))
    attributes = {} if given is None else {"value": makers[name](given)}
    kind = ir.Type.parse(f"!torch.{name}")
    return ir.Operation.create(f"torch.constant.{name}", [kind], [], attributes).result


def spell_calls(builder: Builder, module: Any) -> None:
    """Makes an op of PyTorch of each node `Aten`. Torch-MLIR's passes leave it as it is."""

    def visit(op: Any) -> Any:
        if op.name == "torch.operator" and op.attributes["name"].value == "onnx.Aten":
            found.append(op)
        return ir.WalkResult.ADVANCE

    found: list[Any] = []
    module.operation.walk(visit)
    for op in found:
        name, given = builder.calls[op.attributes["torch.onnx.number"].value]
        with ir.InsertionPoint(op), op.location:
            tensors = iter(op.operands)
            operands = [next(tensors) if isinstance(x, Value) else make_constant(x) for x in given]
            label = {"name": ir.StringAttr.get(f"torch.aten.{name}")}
            own = ir.Operation.create("torch.operator", [op.result.type], operands, label)
        op.result.replace_all_uses_with(own.result)
        op.erase()


@functools.cache
def get_command() -> list[str]:
    from rlx import _compiler

    whole = [name for name in WHOLE.split() if _compiler.imports_torch_op(f"torch.aten.{name}")]
    legal = ",".join(f"aten.{name}" for name in whole)
    pipeline = f"torch-onnx-to-torch-backend-pipeline{{backend-legal-ops={legal}}}"
    tool = Path(torch_mlir._mlir_libs.__file__).with_name("torch-mlir-opt")
    return [str(tool), f"--pass-pipeline=builtin.module({pipeline})", "--mlir-disable-threading"]


def run_pipeline(bytecode: bytes) -> str:
    """In a process of its own, since it crashes on some graphs."""
    done = subprocess.run(get_command(), input=bytecode, capture_output=True, check=False)
    if done.returncode:
        errors = re.findall(r"error: (.*)", done.stderr.decode(errors="replace"))
        reason = errors[0][:300] if errors else f"it ended with status {done.returncode}"
        raise Unsupported(f"Torch-MLIR cannot convert it: {reason}")
    return done.stdout.decode()


def convert(
    builder: Builder,
    inputs: Mapping[str, Value],
    results: Sequence[Value],
    names: Mapping[str, str],
) -> tuple[str, dict[str, Array]]:
    """The program, and the large constants, which are arguments of it after `inputs`.

    `names` has the model's names for some of those.
    """
    graph, read = make_graph(builder, builder.nodes, results)
    arguments, weights = dict(inputs), dict[str, Array]()
    for value in builder.values.values():
        if value.data is None or value.name not in read:
            continue
        if is_small(value.shape):
            graph.initializer.append(numpy_helper.from_array(value.data, value.name))
        else:
            name = names.get(value.name, f"<constant {len(weights)}>")
            arguments[name], weights[name] = value, value.data
    graph.input.extend(map(describe, arguments.values()))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", builder.opset)])

    with ir.Context() as context:
        torch_dialect.register_dialect(context)
        info = onnx_importer.ModelInfo(model)
        module = info.create_module(context)
        try:
            importer = onnx_importer.NodeImporter.define_function(info.main_graph, module.operation)
            importer.import_all()
        except onnx_importer.OnnxImportError as error:
            raise Unsupported(f"Torch-MLIR cannot import it: {error}") from None
        spell_calls(builder, module)
        function: Any = module.body.operations[0]
        labels = [ir.DictAttr.get({"rlx.name": ir.StringAttr.get(name)}) for name in arguments]
        function.attributes["arg_attrs"] = ir.ArrayAttr.get(labels)
        module.operation.write_bytecode(bytecode := io.BytesIO())
    return run_pipeline(bytecode.getvalue()), weights
