"""Which implementations there are, and which of them a caller gets."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from rlx.kernels._spec import KernelBackend, KernelSpec


def is_switched_on(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0")


class Registry:
    def __init__(self) -> None:
        self._specs: dict[str, dict[str, KernelSpec]] = {}

    def register(self, spec: KernelSpec) -> KernelSpec:
        """It replaces any of the same op and back end."""
        if not isinstance(spec, KernelSpec):
            raise TypeError(f"expected a KernelSpec, got a {type(spec).__name__}")
        self._specs.setdefault(spec.op, {})[spec.backend] = spec
        return spec

    def ops(self) -> list[str]:
        return sorted(self._specs)

    def get(self, op: str) -> list[KernelSpec]:
        return list(self._specs.get(op, {}).values())

    def all_specs(self) -> list[KernelSpec]:
        return [spec for op in self.ops() for spec in self.get(op)]


registry = Registry()
# By target.
loaded: dict[str, Callable[..., Any]] = {}


def select_kernel(op: str, backend: KernelBackend | str | None = None) -> KernelSpec:
    """It never ranks: `backend` may be left out only where there is one.

    With `RLX_KERNELS_REFERENCE=1`, any choice gives the reference back end if the op has one.
    """
    specs = registry._specs.get(op)
    if not specs:
        raise KeyError(f"there is no operator {op!r}; `python -m rlx.kernels` lists them")
    if backend is None and len(specs) > 1:
        raise ValueError(f"{op} has several back ends, so name one of {', '.join(specs)}")
    spec = next(iter(specs.values())) if backend is None else specs.get(backend)
    if not spec:
        raise KeyError(f"{op} has no back end '{backend}', only {', '.join(specs)}")
    if is_switched_on("RLX_KERNELS_REFERENCE"):
        return specs.get(KernelBackend.REFERENCE, spec)
    return spec


def get_kernel(op: str, backend: KernelBackend | str | None = None) -> Callable[..., Any]:
    """What `select_kernel` chooses, loaded once."""
    spec = select_kernel(op, backend)
    if spec.target not in loaded:
        loaded.setdefault(spec.target, spec.load())
    return loaded[spec.target]
