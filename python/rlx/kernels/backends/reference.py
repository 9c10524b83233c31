"""The operators' graphs, on the interpreter."""

from rlx.kernels.backends import offer

__getattr__ = offer("interpreter")
