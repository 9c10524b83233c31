"""The operators that a library computes: NumPy's BLAS, or MPI."""

from __future__ import annotations

import atexit
import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

import rlx
from rlx.kernels._kernel import Compiled, Kernel
from rlx.kernels._plan import Form

# The two factors, of the arguments by name.
PRODUCTS: dict[str, Callable[[dict[str, Any]], tuple[Any, Any]]] = {
    "dsv3_fused_a_gemm": lambda given: (given["a"], given["b"]),
    "dsv3_router_gemm": lambda given: (given["h"], given["w"].T),
}


class BlasKernel(Kernel):
    def compile(self, form: Form) -> Callable[[list[Any]], list[Any]]:
        def multiply(arrays: list[Any]) -> list[Any]:
            given = dict(form.settings)
            for x, array in zip(form.inputs, arrays, strict=True):
                if not isinstance(array, np.ndarray):
                    raise ValueError(f"`{x.name}` is on a GPU, but the BLAS is the host's")
                given[x.name] = array.T if x.is_transposed else array
            a, b = PRODUCTS[self.operator.graph.__name__](given)
            product = np.matmul(np.asarray(a, np.float32), np.asarray(b, np.float32))
            out = given.get("out")
            if out is None:
                return [product.astype(given.get("out_dtype", a.dtype))]
            out[...] = product
            return [out]

        return multiply


@functools.cache
def open_world() -> rlx.mesh.Mesh:
    mesh = rlx.mesh.Mesh()
    atexit.register(mesh.close)
    return mesh


class MpiKernel(Kernel):
    def read(self, given: list[Any]) -> list[Any]:
        *values, mesh = super().read(given)
        return [*values, mesh or open_world()]

    def compile(self, form: Form) -> Callable[[list[Any]], list[Any]]:
        return Compiled(self.operator, form, {"mesh": dict(form.settings)["mesh"]})


@functools.cache
def __getattr__(name: str) -> Kernel:
    if name in PRODUCTS:
        return BlasKernel(name, dict)
    if name not in rlx.kernels.ops.communication.__all__:
        raise AttributeError(f"no library computes {name!r}")
    importlib.import_module("rlx.mesh")
    return MpiKernel(name, dict)
