"""Binds the weights of a compiled graph by reference, and again when they have changed."""

from __future__ import annotations

import weakref
from collections.abc import Sequence

import torch

from rlx import _program, _runtime
from rlx.torch._layout import to_array
from rlx.torch._printer import Port


def get_stamps(weights: Sequence[torch.Tensor]) -> list[tuple[int, int]]:
    return [(w.data_ptr(), 0 if w.is_inference() else w._version) for w in weights]


class Binding:
    """A program with one set of weights, some of which it has packed."""

    def __init__(
        self, artifact: bytes, ports: Sequence[Port], weights: Sequence[torch.Tensor]
    ) -> None:
        arrays = {
            port.node.name: to_array(weight.permute(port.order or []))
            for port, weight in zip(ports, weights, strict=True)
        }
        self.stamps = get_stamps(weights)
        # A write through `.data` or NumPy does not count as a version.
        on_host = [array for array in arrays.values() if not isinstance(array, torch.Tensor)]
        self.watch = _runtime.Watch([array.reshape(-1).view("u1") for array in on_host])
        loader = _program.make_loader(arrays, threads=torch.get_num_threads())
        self.program = _program.load_artifact(artifact, loader)


class Bindings:
    """PyTorch shares one graph among all modules of a kind, each with its own weights."""

    def __init__(self, artifact: bytes, ports: Sequence[Port]) -> None:
        self.artifact, self.ports = artifact, ports
        self.by_weights: dict[tuple[int, ...], Binding] = {}
        self.references: dict[tuple[int, ...], list[weakref.ref[torch.Tensor]]] = {}

    def forget(self, key: tuple[int, ...]) -> None:
        self.by_weights.pop(key, None)
        self.references.pop(key, None)

    def get(self, weights: Sequence[torch.Tensor]) -> _runtime.Program:
        key = tuple(map(id, weights))
        binding = self.by_weights.get(key)
        if binding and binding.stamps == get_stamps(weights) and not binding.watch.has_changed():
            return binding.program
        # The old packed weights go first, so that they are never held twice.
        del binding
        self.forget(key)
        binding = self.by_weights[key] = Binding(self.artifact, self.ports, weights)
        self.references[key] = [weakref.ref(w, lambda _: self.forget(key)) for w in weights]
        return binding.program
