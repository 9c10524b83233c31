"""The operators' graphs, compiled for this host's AMD GPU."""

from rlx.kernels.backends import offer

__getattr__ = offer("rocm:native", emulated="rocm:gfx942")
