"""The operators' graphs, compiled for this host's processor, and the operators that manage it."""

from rlx.kernels._queues import create_greenctx_stream_by_value, get_sm_available
from rlx.kernels.backends import offer

__all__ = ["create_greenctx_stream_by_value", "get_sm_available"]
__getattr__ = offer("cpu")
