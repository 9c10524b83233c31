"""Seeded tensors, and the comparison of results. The bundle has this, so it uses no NumPy."""

from __future__ import annotations

import array
import json
import math
import random
import statistics
import struct
from pathlib import Path
from typing import NamedTuple

# By MLIR's name for the type: the code of `struct`. The bits of a bf16 are the top of an f32's.
CODES = {"f32": "f", "f16": "e", "bf16": "H", "i64": "q", "i32": "i", "i8": "b"}
MAX_SAMPLES = 1 << 15


class Tensor(NamedTuple):
    """Floats have about the root mean square `size`, and are positive if that is negative.

    Integers wider than a byte lie below `size`, which is at most 256.
    """

    shape: tuple[int, ...]
    element: str = "f32"
    size: float = 1

    def spell(self) -> str:
        return "x".join([*map(str, self.shape), self.element])


def decode(data: bytes, element: str) -> list[float]:
    values = [x for (x,) in struct.iter_unpack(CODES[element], data)]
    if element == "bf16":
        return list(array.array("f", array.array("I", [x << 16 for x in values]).tobytes()))
    return values


def choose_top_bytes(tensor: Tensor, width: int) -> bytes:
    """A table from random bytes to the sign and exponent of a float, spread over a few octaves."""
    tops = range(1, 120)
    sizes = [decode(bytes([0x80] * (width - 1) + [top]), tensor.element)[0] for top in tops]
    # The quantiles of a normal distribution, each as the nearest size.
    normal = statistics.NormalDist(0, abs(tensor.size))
    wanted = [normal.inv_cdf(0.5 + (i + 0.5) / 256) for i in range(128)]
    if tensor.size < 0:
        wanted = [-tensor.size] * 128
    chosen = [min(zip(sizes, tops, strict=True), key=lambda p: abs(p[0] - x))[1] for x in wanted]
    return bytes(chosen + [top | (0x80 if tensor.size > 0 else 0) for top in chosen])


def generate(tensor: Tensor, seed: str) -> bytes | bytearray:
    width, count = struct.calcsize(CODES[tensor.element]), math.prod(tensor.shape)
    rng = random.Random(seed)
    if tensor.element == "i8":
        return rng.randbytes(count)
    data = bytearray(count * width)
    if tensor.element.startswith("i"):
        data[::width] = rng.randbytes(count).translate(
            bytes(i % int(tensor.size) for i in range(256))
        )
        return data
    for place in range(width - 1):
        data[place::width] = rng.randbytes(count)
    data[width - 1 :: width] = rng.randbytes(count).translate(choose_top_bytes(tensor, width))
    return data


def write_weights(path: Path, weights: dict[str, Tensor]) -> None:
    """As safetensors. The seed of each is its name."""
    header, end = {}, 0
    for name, (shape, element, _) in weights.items():
        start, end = end, end + math.prod(shape) * struct.calcsize(CODES[element])
        header[name] = {"dtype": element.upper(), "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.writelines(generate(tensor, name) for name, tensor in weights.items())


def get_stride(count: int) -> int:
    """Of the elements that are compared. It is odd, so that they fall all over a tile."""
    return -(-count // MAX_SAMPLES) | 1


def find_mismatch(data: bytes, element: str, expected: list[float], tolerance: float) -> str:
    """An element may be off by `tolerance` of its size plus the typical size."""
    width = struct.calcsize(CODES[element])
    stride = get_stride(len(data) // width)
    got = decode(
        b"".join(data[i : i + width] for i in range(0, len(data), stride * width)), element
    )
    if len(got) != len(expected):
        return f"it has {len(data) // width} elements"
    typical = math.sqrt(statistics.fmean(x * x for x in expected))
    for i, (own, right) in enumerate(zip(got, expected, strict=True)):
        if not abs(own - right) <= tolerance * (abs(right) + typical):
            return f"element {i * stride} is {own:.6g}, and not {right:.6g}"
    return ""
