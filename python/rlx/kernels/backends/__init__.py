"""The targets of the registry's entries: a module per back end, with an attribute per op."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

# Without the compiler, loading a back end is an ImportError.
import rlx._compiler  # noqa: F401
from rlx.kernels._kernel import Kernel
from rlx.kernels._registry import is_switched_on


def offer(target: str, emulated: str | None = None) -> Callable[[str], Kernel]:
    """A module's `__getattr__`, which compiles for `target`, or for an `emulated` GPU if asked."""

    def get_options() -> dict[str, Any]:
        if emulated and is_switched_on("RLX_KERNELS_EMULATE"):
            return {"target": emulated, "emulate": True}
        return {"target": target}

    return functools.cache(lambda name: Kernel(name, get_options))
