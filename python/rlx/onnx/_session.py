"""ONNX Runtime's `InferenceSession`."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from rlx import _program, _runtime
from rlx._arrays import Array, to_numpy
from rlx._error import Error
from rlx._program import Layers, Quantization, StrPath
from rlx.onnx._model import Model, Port, Source
from rlx.onnx._value import NeedsValues, Shape

# How many programs a session keeps. The one that was used longest ago goes first.
MOST_PROGRAMS = 32


@dataclass
class SessionOptions:
    """0 threads are as many as there are cores. Any other option may be set, and is ignored."""

    intra_op_num_threads: int = 0


@dataclass
class NodeArg:
    """An input or an output. An extent is a number, a name, or `None`."""

    name: str
    type: str
    shape: list[int | str | None]

    @staticmethod
    def _read(given: onnx.ValueInfoProto) -> NodeArg:
        tensor = given.type.tensor_type
        element = onnx.TensorProto.DataType.Name(tensor.elem_type).lower()
        shape = [
            x.dim_value if x.HasField("dim_value") else x.dim_param or None
            for x in tensor.shape.dim
        ]
        return NodeArg(given.name, f"tensor({element})", shape)


def check_input(port: Port, given: object) -> Array:
    array = np.asarray(given, port.dtype) if isinstance(given, list) else to_numpy(given)
    if array.dtype != port.dtype:
        raise Error("run", f"input '{port.name}': expected {port.dtype}, got {array.dtype}")
    if port.shape is not None and (
        len(port.shape) != array.ndim
        or any(size not in (None, own) for size, own in zip(port.shape, array.shape, strict=True))
    ):
        raise Error(
            "run", f"input '{port.name}': expected the shape {port.shape}, got {array.shape}"
        )
    return array


class InferenceSession:
    """Compiles for the shapes of its first call, and makes dynamic the extents that then change.

    It compiles anew for each value of an input that is a shape or an axis. `providers` and
    `provider_options` are ignored, and the other arguments are as for `rlx.load`.
    """

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: Any = None,
        providers: Any = None,
        provider_options: Any = None,
        *,
        target: StrPath = "cpu",
        quantize: str | None = None,
        keep_float: Layers = (),
    ) -> None:
        self._quantization, self._target = Quantization.read(quantize, keep_float), target
        self._threads = getattr(sess_options, "intra_op_num_threads", 0) or None
        self._model = Model(path_or_bytes)
        self._programs: dict[Hashable, _runtime.Program] = {}
        # The inputs whose values are compiled in, and what all the shapes so far have in common.
        self._fixed: set[str] = set()
        self._common: dict[str, Shape] = {}
        self._may_be_dynamic = True
        # Only if the model names a seed.
        self._random: np.random.Generator | None = None
        self._lock = threading.Lock()

    def get_inputs(self) -> list[NodeArg]:
        names = {port.name for port in self._model.inputs}
        return [NodeArg._read(x) for x in self._model.proto.graph.input if x.name in names]

    def get_outputs(self) -> list[NodeArg]:
        return [NodeArg._read(x) for x in self._model.proto.graph.output]

    def get_providers(self) -> list[str]:
        return ["RLXExecutionProvider"]

    def _compile(self, shapes: Mapping[str, Shape], fixed: Mapping[str, Array]) -> _runtime.Program:
        text, weights, seeds = self._model.lower(shapes, fixed)
        if seeds and not self._programs:
            self._random = np.random.default_rng(np.array(seeds).view(np.uint64))
        loader = _program.make_loader(weights, threads=self._threads, is_frozen=True)
        for other in self._programs.values():
            loader.share_weights(other)
        artifact = _program.compile_source(
            text,
            f"{self._model.name} as MLIR",
            self._target,
            loader=loader,
            quantization=self._quantization,
        )
        return _program.load_artifact(artifact, loader)

    def _prepare(
        self, feed: Mapping[str, Array], shapes: Mapping[str, Shape]
    ) -> tuple[Any, list[Array]]:
        """The program and its inputs."""
        while True:
            fixed = {name: x for name, x in feed.items() if name in self._fixed}
            key = *shapes.values(), *((name, x.tobytes()) for name, x in fixed.items())
            try:
                program = self._programs.pop(key, None) or self._compile(
                    shapes, {name: x.copy() for name, x in fixed.items()}
                )
                break
            except NeedsValues as needs:
                self._fixed |= needs.names
        self._programs[key] = program
        if len(self._programs) > MOST_PROGRAMS:
            del self._programs[next(iter(self._programs))]
        inputs = [x for name, x in feed.items() if name not in fixed]
        if len(program.get_inputs()) > len(inputs):
            inputs.append(np.array((self._random or np.random.default_rng()).integers(2**63)))
        return program, inputs

    def _run(self, feed: Mapping[str, Array]) -> list[Array]:
        own: dict[str, Shape] = {name: x.shape for name, x in feed.items()}
        with self._lock:
            first = self._common = self._common or own
            self._common = {
                name: tuple(a if a == b else None for a, b in zip(first[name], shape, strict=True))
                if len(first[name]) == len(shape)
                else shape
                for name, shape in own.items()
            }
            program = None
            if self._may_be_dynamic and self._common != own:
                try:
                    program, inputs = self._prepare(feed, self._common)
                except Error:
                    self._may_be_dynamic = False
        if program:
            # It fails where a dynamic extent of 1 would have to broadcast.
            with contextlib.suppress(Error):
                return list(program.run(inputs))
        with self._lock:
            program, inputs = self._prepare(feed, own)
        return list(program.run(inputs))

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        run_options: Any = None,
    ) -> list[Array]:
        inputs, outputs = self._model.inputs, self._model.outputs
        names = [port.name for port in inputs]
        if input_feed.keys() != set(names):
            raise Error("run", f"expected the inputs {names}, got {list(input_feed)}")
        if unknown := [name for name in output_names or () if name not in outputs]:
            raise Error("run", f"there is no output '{unknown[0]}'; the outputs are {outputs}")
        results = self._run({x.name: check_input(x, input_feed[x.name]) for x in inputs})
        return [results[outputs.index(name)] for name in output_names] if output_names else results
