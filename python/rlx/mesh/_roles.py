"""What ranks say about themselves, and what they serve."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rlx import _mesh
from rlx._arrays import Array, get_dtype, to_numpy
from rlx._error import Error
from rlx._program import StrPath


class Descriptor(NamedTuple):
    """A board's one datapath. `dtype` is as MLIR spells it, and `target` a target file's text."""

    stage_id: str
    input_elems: int
    output_elems: int
    dtype: str
    target: str | None = None


@dataclass(frozen=True)
class StageSpec:
    """`module` is MLIR, and `weights` has a URI for each name. `relayed` follow the outputs."""

    module: str | bytes
    inputs: Sequence[str]
    outputs: Sequence[str]
    weights: Mapping[str, str] = field(default_factory=dict)
    device: str = "auto"
    stage_id: str | None = None
    relayed: Sequence[str] = ()

    def _get_fields(self) -> tuple[Any, ...]:
        module = self.module.encode() if isinstance(self.module, str) else self.module
        lists = [self.inputs, self.outputs, self.relayed, self.weights.items()]
        return (module, *map(list, lists), self.device, self.stage_id)


class Caps(NamedTuple):
    """What a rank can do. Only a fixed-function rank has a `board`."""

    rank: int
    board: Descriptor | None
    devices: Sequence[str]
    platform: str

    @property
    def role(self) -> str:
        return "fixed-function" if self.board else "worker"

    def accepts(self, stage: StageSpec) -> bool:
        """True, or else it raises the reason for the refusal."""
        _mesh.check_accepts(self, stage._get_fields())
        return True

    def can_train(self) -> bool:
        """True, or else it raises the reason for the refusal."""
        _mesh.check_can_train(self)
        return True


class Report(NamedTuple):
    rank: int
    device: str
    platform: str
    activations: int
    compute_seconds: float
    wait_seconds: float


class Control:
    """When a rank stops serving, short of the stream's end."""

    def __init__(self, native: _mesh.Control) -> None:
        self._native = native

    @classmethod
    def steps(cls, count: int) -> Control:
        if count < 0:
            raise Error("steps", f"cannot serve {count} activations")
        return cls(_mesh.Control(count))

    @classmethod
    def unbounded(cls) -> Control:
        return cls(_mesh.Control(-1))

    def stop(self) -> None:
        """Any thread may call it. It is honoured between activations."""
        self._native.stop()


class Board:
    """`load_board` and `LoopbackBoard` make one."""

    def __init__(self, native: _mesh.Board) -> None:
        self._native = native


def load_board(path: StrPath) -> Board:
    """Opens the board of a driver library; see rlx-c/Board.h."""
    return Board(_mesh.load_board(os.fsencode(path)))


class LoopbackBoard(Board):
    """A board that says it has `stage_id`, and calls `function` on a flat array."""

    def __init__(
        self, stage_id: str, function: Callable[[Array], object], descriptor: Descriptor
    ) -> None:
        last: list[Array] = []

        def execute(address: int) -> tuple[int, int]:
            dtype = get_dtype(descriptor.dtype)
            given = bytearray(ctypes.string_at(address, descriptor.input_elems * dtype.itemsize))
            result = np.ascontiguousarray(to_numpy(function(np.frombuffer(given, dtype))))
            if result.dtype != dtype:
                raise TypeError(f"expected the function to return {dtype}, got {result.dtype}")
            last[:] = [result]
            return result.ctypes.data, result.size

        super().__init__(_mesh.make_loopback(descriptor, stage_id, execute))
