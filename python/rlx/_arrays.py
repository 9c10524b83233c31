"""Element types, and the arrays that the buffer protocol does not give as they are."""

from __future__ import annotations

import functools
import re
import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rlx import _runtime
from rlx._error import Error

Array = NDArray[Any]

SPECIAL_NAMES = {
    "bool": "i1",
    "bfloat16": "bf16",
    "complex64": "complex<f32>",
    "complex128": "complex<f64>",
}
# By DLPack's type code.
DLPACK_KINDS = {0: "i{}", 1: "ui{}", 2: "f{}", 4: "bf{}", 5: "complex<f{1}>", 6: "i1"}
DLPACK_KINDS |= dict(
    enumerate(["f8E3M4", "f8E4M3", "f8E4M3B11FNUZ", "f8E4M3FN", "f8E4M3FNUZ", "f8E5M2"], 7)
)
DLPACK_KINDS |= {13: "f8E5M2FNUZ", 14: "f8E8M0FNU"}
# By its device type. Memory that is pinned for a GPU is the host's too.
DLPACK_HOSTS, DLPACK_CUDA, DLPACK_ROCM = (1, 3, 11), 2, 10
DEFAULT_STREAMS = {DLPACK_CUDA: 1, DLPACK_ROCM: 0}


def spell_element_type(name: str) -> str | None:
    """MLIR's name for what NumPy and PyTorch call `name`."""
    if match := re.fullmatch(r"(float|int|uint)(2|4|6|8|16|32|64)(?:_(e\w+))?", name):
        kind = {"float": "f", "int": "i", "uint": "ui"}[match[1]]
        return f"{kind}{match[2]}{(match[3] or '').upper()}"
    return SPECIAL_NAMES.get(name)


def get_element_type(dtype: DTypeLike) -> str:
    return spell_dtype(np.dtype(dtype))


@functools.cache
def spell_dtype(dtype: np.dtype[Any]) -> str:
    if element := spell_element_type(dtype.name):
        return element
    raise Error("convert", f"arrays of {dtype} are not supported")


@functools.cache
def spell_native_dtype(dtype: np.dtype[Any]) -> str | None:
    """`None` if the elements cannot be taken as they are."""
    return spell_element_type(dtype.name) if dtype.isnative else None


@functools.cache
def get_dtype(element: str) -> np.dtype[Any]:
    name = {ours: theirs for theirs, ours in SPECIAL_NAMES.items()}.get(element)
    if not name:
        kind, bits, layout = re.findall(r"(\D+)(\d+)(.*)", element)[0]
        name = {"f": "float", "i": "int", "ui": "uint"}[kind] + bits
        name += f"_{layout.lower()}" if layout else ""
    if hasattr(np, name):
        return np.dtype(name)
    import ml_dtypes

    kind_of_scalar: type[np.generic] = getattr(ml_dtypes, name)
    return np.dtype(kind_of_scalar)


def spell_dlpack_type(code: int, bits: int) -> str:
    if code not in DLPACK_KINDS:
        raise Error("convert", f"DLPack's element type {code} is not supported")
    return DLPACK_KINDS[code].format(bits, bits // 2)


@functools.cache
def get_dlpack_type(element: str) -> tuple[int, int]:
    """The code and the number of bits."""
    bits = 8 * get_dtype(element).itemsize
    for code in DLPACK_KINDS:
        if spell_dlpack_type(code, bits) == element:
            return code, bits
    raise Error("convert", f"DLPack has no element type {element}")


class ShortFloats(np.ndarray[Any, Any]):
    """An array of a type of ml_dtypes, which NumPy itself would not hand out by DLPack."""

    def __dlpack__(self, **options: Any) -> Any:
        if self.dtype.isbuiltin == 1:
            return super().__dlpack__(**options)
        code, _ = get_dlpack_type(get_element_type(self.dtype))
        bits = np.asarray(self).view(f"u{self.itemsize}")
        return _runtime.retype_dlpack(
            bits.copy() if options.pop("copy", None) else bits, code
        ).__dlpack__(**options)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else super().__array_wrap__(array, context, False)


class GpuArray:
    """A result that has stayed on its GPU, for `torch.from_dlpack` and its like."""

    def __init__(self, native: _runtime.Array, device: tuple[int, int]) -> None:
        self._native, self._device = native, device

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        """The memory is used again only after the work that `stream` has when it is let go."""
        # -1 names no stream, and 2 one for each thread.
        known = None if stream in (-1, 2) else stream
        return _runtime.export_gpu_array(self._native, known).__dlpack__(**options)


def view_as(bits: Array, element: str) -> Array:
    return bits.view(get_dtype(element), ShortFloats)


def resolve(given: Any) -> Any:
    """PyTorch does not export a tensor with a gradient, and drops a pending negation."""
    return given.detach().resolve_conj().resolve_neg() if hasattr(given, "resolve_neg") else given


def uses_dlpack(given: object) -> bool:
    # A JAX array is immutable, which only its NumPy view says.
    is_immutable = hasattr(given, "aval")
    return hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray) and not is_immutable


def from_dlpack(given: Any) -> Array:
    if given.__dlpack_device__()[0] not in DLPACK_HOSTS:
        raise Error("convert", "the array is not in the CPU's memory")
    try:
        bits, code = _runtime.view_dlpack(resolve(given))
    except (RuntimeError, TypeError) as error:
        raise Error("convert", f"DLPack does not give this {type(given).__name__}") from error
    return bits.view(get_dtype(spell_dlpack_type(code, 8 * bits.itemsize)))


def to_numpy(given: object) -> Array:
    """Shares the memory of an array."""
    return from_dlpack(given) if uses_dlpack(given) else np.asarray(given)


def take_from_gpu(given: Any, place: int, gpu: int) -> Any:
    """A capsule. The producer has put the default stream, which a call follows, after its work."""
    if not hasattr(given, "resolve_neg"):
        return given.__dlpack__(stream=DEFAULT_STREAMS[place])
    with sys.modules["torch"].cuda.device(gpu):
        return resolve(given).contiguous().__dlpack__(stream=DEFAULT_STREAMS[place])


def normalize(given: Any) -> tuple[object, str | None]:
    """Row-major memory for the buffer protocol and its element type, or on a GPU a capsule."""
    if uses_dlpack(given) and (device := given.__dlpack_device__())[0] in DEFAULT_STREAMS:
        return take_from_gpu(given, *device), None
    array = to_numpy(given)
    if array.dtype.kind == "O":
        raise Error("convert", f"expected an array, got a {type(given).__name__}")
    element = get_element_type(array.dtype)
    return np.asarray(array, get_dtype(element), order="C"), element
