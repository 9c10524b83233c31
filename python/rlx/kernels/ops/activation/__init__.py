"""Functions of each element, and gates, which halve the last axis into `a` and `b`."""

from __future__ import annotations

from rlx import Tensor, ops
from rlx.kernels._operator import (
    Magnitude,
    define,
    floats,
)
from rlx.kernels._terms import (
    cap,
    halve,
)

__all__ = [
    "gelu",
    "gelu_and_mul",
    "gelu_quick",
    "gelu_tanh",
    "gelu_tanh_and_mul",
    "relu",
    "relu2",
    "sigmoid",
    "silu",
    "silu_and_mul",
    "softcap",
    "softplus",
    "tanh",
]

define_gate = define(x=floats("... N"), out=floats("... H"))
define_map = define(x=floats("..."), out=floats("..."))


@define_gate
def silu_and_mul(x: Tensor) -> Tensor:
    """`silu(a) * b`, of the halves of the last axis."""
    a, b = halve(x)
    return ops.silu(a) * b


@define_gate
def gelu_and_mul(x: Tensor) -> Tensor:
    """`gelu(a) * b`, of the halves of the last axis."""
    a, b = halve(x)
    return ops.gelu(a) * b


@define_gate
def gelu_tanh_and_mul(x: Tensor) -> Tensor:
    """`gelu_tanh(a) * b`, of the halves of the last axis."""
    a, b = halve(x)
    return ops.gelu_approx(a) * b


@define_map
def relu(x: Tensor) -> Tensor:
    """`max(x, 0)`."""
    return ops.relu(x)


@define_map
def relu2(x: Tensor) -> Tensor:
    """The square of `max(x, 0)`."""
    y = ops.relu(x)
    return y * y


@define_map
def silu(x: Tensor) -> Tensor:
    """`x * sigmoid(x)`."""
    return ops.silu(x)


@define_map
def gelu(x: Tensor) -> Tensor:
    """`x` times the normal distribution function of `x`."""
    return ops.gelu(x)


@define_map
def gelu_tanh(x: Tensor) -> Tensor:
    """The approximation of `gelu` by `tanh`."""
    return ops.gelu_approx(x)


@define_map
def gelu_quick(x: Tensor) -> Tensor:
    """`x * sigmoid(1.702 * x)`."""
    return x * ops.sigmoid(x * 1.702)


@define_map
def sigmoid(x: Tensor) -> Tensor:
    """`1 / (1 + exp(-x))`."""
    return ops.sigmoid(x)


@define_map
def tanh(x: Tensor) -> Tensor:
    """The hyperbolic tangent."""
    return ops.tanh(x)


@define_map
def softplus(x: Tensor) -> Tensor:
    """`log(1 + exp(x))`."""
    return ops.softplus(x)


@define_map
def softcap(x: Tensor, c: Magnitude) -> Tensor:
    """`c * tanh(x / c)`, or `x` if `c` is 0."""
    return cap(x, c)
