"""Writes a model as an artifact and its weights."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node

from rlx import _save
from rlx._arrays import Array
from rlx._program import Layers, Quantization, StrPath
from rlx.torch._decompositions import get_decompositions, is_imported
from rlx.torch._guards import add_checks
from rlx.torch._layout import get_value, to_numpy
from rlx.torch._printer import Port, print_graph


def decompose(program: ExportedProgram) -> Any:
    table = torch.export.default_decompositions().materialize() | get_decompositions()
    return program.run_decompositions({op: f for op, f in table.items() if not is_imported(op)})


def lower(
    model: ExportedProgram, starts_as_zeros: bool = False
) -> tuple[str, dict[str, Array], dict[str, Array]]:
    """The text, the weights, and the first values of the buffers that it changes."""
    program = decompose(model)
    add_checks(program, model)
    module, signature = program.graph_module, program.graph_signature
    results: Any = module.graph.output_node().args[0]
    outputs, updates = [], {}
    for output, node in zip(signature.output_specs, results, strict=True):
        if output.kind != OutputKind.USER_OUTPUT:
            updates[output.target] = node
        elif isinstance(node, Node):
            outputs.append(Port(node))

    inputs: list[Port] = []
    state: list[Port] = []
    bound: list[Port] = []
    weights = {}
    stored = {**program.state_dict, **program.constants}
    for spec, node in zip(
        signature.input_specs, module.graph.find_nodes(op="placeholder"), strict=True
    ):
        name = spec.target or node.name
        port = Port(node, name=name, is_donated=name in updates)
        if spec.kind == InputKind.USER_INPUT:
            if isinstance(get_value(node), torch.Tensor | torch.SymInt):
                inputs.append(port)
        elif port.is_donated:
            state.append(port)
        elif node.users:
            bound.append(port)
            weights[name] = to_numpy(stored[name].cpu())
    for port in (*inputs, *state):
        if port in state:
            port.next_value, port.is_zero = len(outputs), starts_as_zeros
        if port.is_donated:
            outputs.append(Port(updates[port.name]))

    firsts = {port.name: to_numpy(stored[port.name].cpu()) for port in state if not port.is_zero}
    return print_graph(module, [*inputs, *state, *bound], outputs), weights, firsts


def export(
    model: torch.nn.Module | ExportedProgram,
    args: Sequence[Any],
    path: StrPath,
    *,
    kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    target: StrPath = "cpu",
    quantize: str | None = None,
    keep_float: Layers = (),
    embed_weights: bool = False,
) -> None:
    """Writes an artifact to `path`, and its weights beside it as `.safetensors`.

    If `path` ends in `.mlir`, the program is written as text and is not compiled. With
    `embed_weights`, the artifact holds the weights and is the only file.

    `args`, `kwargs` and `dynamic_shapes` are as for `torch.export.export`, and are not used for an
    `ExportedProgram`. The artifact's inputs are the tensors among the arguments, and then each
    buffer that the model changes. Its results are the tensors that the model returns, and then the
    new value of each input that it changes, in the order of those. Those buffers are its state,
    whose first values are in the weights' file. `quantize` and `keep_float` are as for `rlx.load`.
    """
    quantization = Quantization.read(quantize, keep_float)
    _save.check_destination(path, embed_weights)
    if not isinstance(model, ExportedProgram):
        model = torch.export.export(
            model, tuple(args), dict(kwargs or {}), dynamic_shapes=dynamic_shapes
        )
    text, weights, firsts = lower(model)
    _save.save(text, weights, path, target, quantization, firsts, embeds=embed_weights)
