"""The parameters and buffers of a compiled graph, which a call does not convert again."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import torch

from rlx import _program, _runtime
from rlx.torch._layout import borrow, get_stream

T = TypeVar("T")
Tensors = Sequence[torch.Tensor]


class Weight(NamedTuple):
    name: str
    # That of its axes in memory, unless it is row-major.
    order: list[int] | None


class Bindings(Generic[T]):
    """What is made from each set of weights, for as long as they live and their stamp stays.

    PyTorch shares one graph among all modules of a kind, each with its own weights.
    """

    def __init__(self, make: Callable[[Tensors], T], stamp: Callable[[Tensors], Hashable]) -> None:
        self.make, self.stamp = make, stamp
        self.entries: dict[tuple[int, ...], tuple[Hashable, T, list[Any]]] = {}

    def get(self, weights: Tensors) -> T:
        key, stamp = tuple(map(id, weights)), self.stamp(weights)
        if (entry := self.entries.get(key)) and entry[0] == stamp:
            return entry[1]
        # The old goes first, so that packed weights are never held twice.
        del entry
        self.entries.pop(key, None)
        made = self.make(weights)
        references = [weakref.ref(w, lambda _: self.entries.pop(key, None)) for w in weights]
        self.entries[key] = stamp, made, references
        return made


def get_addresses(weights: Tensors) -> Hashable:
    return tuple(map(torch.Tensor.data_ptr, weights))


def get_versions(weights: Tensors) -> Hashable:
    try:
        versions = [w._version for w in weights]
    except RuntimeError:
        # An inference tensor has none. Asking each first would double the time.
        versions = [w._version for w in weights if not w.is_inference()]
    return get_addresses(weights), tuple(versions)


def view(ports: Sequence[Weight], weights: Tensors) -> list[Any]:
    """Arrays of the same memory, which do not keep the weights' objects alive."""
    return [borrow(w.detach(), port.order) for port, w in zip(ports, weights, strict=True)]


class LiveWeights:
    """They are inputs of the program, which reads them where PyTorch has them."""

    def __init__(self, artifact: bytes, ports: Sequence[Weight], gpu: int | None) -> None:
        loader = _program.make_loader(threads=torch.get_num_threads(), gpu=gpu)
        self.program = _program.load_artifact(artifact, loader)

        def stamp(weights: Tensors) -> Hashable:
            return get_addresses(weights), gpu is not None and get_stream(gpu)

        self.views = Bindings(lambda weights: view(ports, weights), stamp)

    def run(self, inputs: list[Any], weights: Tensors, homes: list[Any]) -> list[Any]:
        return self.program.run_into(inputs + self.views.get(weights), homes)


class FrozenWeights:
    """They are packed at the first call, and again if PyTorch has counted a change."""

    instances: ClassVar[weakref.WeakSet[FrozenWeights]] = weakref.WeakSet()

    def __init__(self, artifact: bytes, ports: Sequence[Weight], gpu: int | None) -> None:
        def load(weights: Tensors) -> _runtime.Program:
            names = [port.name for port in ports]
            arrays = dict(zip(names, view(ports, weights), strict=True))
            loader = _program.make_loader(
                arrays, threads=torch.get_num_threads(), gpu=gpu, is_frozen=True
            )
            for program in FrozenWeights.find_programs(weights):
                loader.share_weights(program)
            return _program.load_artifact(artifact, loader)

        self.programs = Bindings(load, get_versions)
        self.instances.add(self)

    @classmethod
    def find_programs(cls, weights: Tensors) -> list[_runtime.Program]:
        """Those of all graphs that have one of `weights`."""
        own = set(map(id, weights))
        entries = [x for graph in list(cls.instances) for x in list(graph.programs.entries.items())]
        return [program for key, (_, program, _) in entries if not own.isdisjoint(key)]

    def run(self, inputs: list[Any], weights: Tensors, homes: list[Any]) -> list[Any]:
        return self.programs.get(weights).run_into(inputs, homes)
