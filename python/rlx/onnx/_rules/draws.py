"""Random numbers, each of which is a hash of its position and of the call's seed."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rlx.onnx._builder import Builder, rule
from rlx.onnx._value import Value

# SplitMix64, by Steele, Lea and Flood: its step, and the shifts and factors that mix it.
STEP, MIXERS = 0x9E3779B97F4A7C15, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


def as_signed(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


def shift_right(x: Value, count: int) -> Value:
    shifted = x.builder.call("bitwise_right_shift.Tensor_Scalar", x, count)
    return shifted.op("BitwiseAnd", 2 ** (64 - count) - 1)


def mix(x: Value) -> Value:
    for count, factor in MIXERS:
        x = x.op("BitwiseXor", shift_right(x, count)) * as_signed(factor)
    return x.op("BitwiseXor", shift_right(x, 31))


def draw(b: Builder, shape: Value, dtype: np.dtype[Any]) -> Value:
    """Uniform in [0, 1). Each use has a stream of its own."""
    bits = np.finfo(dtype).nmant + 1
    start = mix(b.get_seed() + next(b.numbers))
    places = b.op("Range", np.int64(0), shape.reduce("Prod", [0]), np.int64(1))
    fractions = (
        shift_right(mix(places * as_signed(STEP) + start), 64 - bits).cast(dtype) * 2.0**-bits
    )
    return fractions.op("Reshape", shape, allowzero=1)


def describe(
    b: Builder, like: Value | None, shape: list[int] | None, dtype: int | None
) -> tuple[Value, Value]:
    """The shape of the result, and a scalar of its type."""
    zero = like.like(0) if like else b.constant(np.zeros((), np.float32))
    return like.op("Shape") if like else b.convert(shape, None), zero.op(
        "Cast", to=dtype or zero.code
    )


@rule("RandomUniform RandomUniformLike")
def draw_uniform(
    b: Builder,
    like: Value | None = None,
    shape: list[int] | None = None,
    dtype: int | None = None,
    low: float = 0,
    high: float = 1,
    seed: float | None = None,
) -> Value:
    b.seeds += [] if seed is None else [seed]
    sizes, zero = describe(b, like, shape, dtype)
    return (draw(b, sizes, zero.widen().dtype) * (high - low) + low).cast(zero.dtype)


@rule("RandomNormal RandomNormalLike")
def draw_normal(
    b: Builder,
    like: Value | None = None,
    shape: list[int] | None = None,
    dtype: int | None = None,
    mean: float = 0,
    scale: float = 1,
    seed: float | None = None,
) -> Value:
    """By Box and Muller."""
    b.seeds += [] if seed is None else [seed]
    sizes, zero = describe(b, like, shape, dtype)
    u, v = (draw(b, sizes, zero.widen().dtype) for _ in range(2))
    normal = ((1 - u).op("Log") * -2).op("Sqrt") * (v * (2 * math.pi)).op("Cos")
    return (normal * scale + mean).cast(zero.dtype)
