"""Dividing the machine. Its compute unit is a CPU core."""

from __future__ import annotations

from rlx.kernels import _queues
from rlx.kernels._operator import publish

__all__ = ["create_greenctx_stream_by_value", "get_sm_available"]

create_greenctx_stream_by_value = publish("spatial", _queues.create_greenctx_stream_by_value)
get_sm_available = publish("spatial", _queues.get_sm_available)
