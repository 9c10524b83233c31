"""The operators' graphs, compiled for this host's NVIDIA GPU."""

from rlx.kernels.backends import offer

__getattr__ = offer("cuda:native", emulated="cuda:sm_90")
