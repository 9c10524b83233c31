"""PyTorch's strides, which the `torch` dialect does not have."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import torch
import torch.utils.dlpack
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_false, statically_known_true

from rlx import _runtime
from rlx._arrays import DLPACK_CUDA, DLPACK_ROCM, Array, from_dlpack, spell_element_type


def get_value(node: Node) -> Any:
    """The fake tensor or the symbolic number that a node was traced with."""
    return node.meta.get("val")


def find_dense_order(tensor: torch.Tensor) -> list[int] | None:
    """The order of axes in which `tensor` is row-major, if there is one."""
    sizes = tensor.shape
    if any(statically_known_true(size == 0) for size in sizes):
        return list(range(len(sizes)))
    rest = [axis for axis, size in enumerate(sizes) if not statically_known_true(size == 1)]
    places, order, stride = list(rest), list(range(len(sizes))), 1
    while rest:
        matches = [axis for axis in rest if guard_or_false(tensor.stride(axis) == stride)]
        if not matches:
            return None
        order[places.pop()] = matches[-1]
        rest.remove(matches[-1])
        stride *= sizes[matches[-1]]
    return order


def invert(order: list[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def find_base(node: Node) -> Node:
    """The first node that has the storage of `node`, with the same elements in it."""
    value, base = get_value(node), node
    while node.all_input_nodes:
        node = node.all_input_nodes[0]
        source = get_value(node)
        if not isinstance(source, torch.Tensor):
            continue
        if source.untyped_storage() is not value.untyped_storage() or source.dtype != value.dtype:
            break
        base = node
    return base


@functools.cache
def get_element_type(dtype: torch.dtype) -> str:
    name = str(dtype).removeprefix("torch.")
    return spell_element_type(name) or "unk"


def to_numpy(tensor: torch.Tensor) -> Array:
    """Shares the memory, if that is row-major. `numpy()` would forbid resizing it."""
    return from_dlpack(tensor.contiguous())


def get_stream(gpu: int) -> tuple[int, int, int]:
    """The `RlxStream` in which PyTorch now queues its work."""
    place = DLPACK_ROCM if torch.version.hip else DLPACK_CUDA
    return place, gpu, torch.cuda.current_stream(gpu).cuda_stream


def borrow(tensor: torch.Tensor, order: list[int] | None) -> Any:
    """What the runtime takes, wherever `tensor` is, with its axes in `order`."""
    if order:
        tensor = tensor.permute(order)
    tensor = tensor.resolve_conj().resolve_neg().contiguous()
    element = get_element_type(tensor.dtype)
    stream = None if tensor.is_cpu else get_stream(tensor.get_device())
    return _runtime.wrap_address(tensor, tensor.data_ptr(), element, tensor.shape, stream)


def adopt(array: Any, order: list[int] | None) -> torch.Tensor:
    """A result of the runtime, with its axes in `order`. On the CPU it can be resized."""
    tensor = to_torch(array).permute(order) if order else to_torch(array)
    return tensor.clone() if tensor.is_cpu else tensor.detach()


def to_torch(array: Any) -> torch.Tensor:
    if not isinstance(array, np.ndarray):
        return torch.utils.dlpack.from_dlpack(array)
    if array.dtype.isbuiltin != 1:
        bits = torch.from_numpy(array.view(f"u{array.itemsize}"))
        return bits.view(getattr(torch, array.dtype.name)).detach()
    return torch.from_numpy(array)
