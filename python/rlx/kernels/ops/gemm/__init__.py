"""Products of matrices. They sum in `f32`, and take a column-major matrix without a copy."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from rlx import Tensor, ops
from rlx.kernels._checks import (
    check_range,
)
from rlx.kernels._operator import (
    COMPILED,
    FP8,
    INT8,
    FloatType,
    Real,
    define,
    floats,
    indices,
    stored,
)
from rlx.kernels._spec import KernelBackend
from rlx.kernels._terms import (
    wide,
)

__all__ = [
    "bmm",
    "bmm_fp8",
    "dsv3_fused_a_gemm",
    "dsv3_router_gemm",
    "fp8_scaled_mm",
    "grouped_mm",
    "int8_scaled_mm",
    "linear",
    "lora_mm",
    "mm",
]

WITH_BLAS = (*COMPILED, KernelBackend.VENDOR)


def check_one_type(given: Any) -> None:
    types = {
        k: x.dtype for k, x in vars(given).items() if hasattr(x, "strides") and x.dtype.kind != "i"
    }
    (first, dtype), *others = types.items()
    for name, other in others:
        if other != dtype:
            raise ValueError(f"`{name}` is {other}, but `{first}` is {dtype}")


def check_experts(given: Any) -> None:
    check_one_type(given)
    check_range("experts", given.experts, given.w.shape[0])


def finish(product: Tensor, bias: Tensor | None, dtype: FloatType) -> Tensor:
    return (product if bias is None else product + bias).astype(dtype)


define_product = functools.partial(define, a=stored("m K"), b=stored("K N"), out=stored("m N"))


@define_product(check_one_type)
def mm(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b`."""
    return a @ b


@define_product(check_one_type, WITH_BLAS)
def dsv3_fused_a_gemm(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b`, for the few rows and the column-major `b` of DeepSeek-V3's first projection."""
    return a @ b


@define(None, WITH_BLAS, h=stored("m K"), w=stored("E K"))
def dsv3_router_gemm(h: Tensor, w: Tensor, out_dtype: FloatType = "bfloat16") -> Tensor:
    """`h @ w.T`, as `out_dtype`."""
    return (wide(h) @ wide(w).T).astype(out_dtype)


@define(check_one_type, a=stored("b m K"), b=stored("b K N"), out=stored("b m N"))
def bmm(a: Tensor, b: Tensor) -> Tensor:
    """`a[i] @ b[i]`."""
    return a @ b


@define(x=floats("... K"), w=floats("N K"), bias=floats("N"), out=floats("... N"))
def linear(x: Tensor, w: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ w.T + bias`."""
    return finish(x @ w.T, bias, x.dtype)


@define(check_experts, x=stored("m K"), w=stored("E K N"), experts=indices("m"))
def grouped_mm(x: Tensor, w: Tensor, experts: Tensor) -> Tensor:
    """Row `i` is `x[i] @ w[experts[i]]`."""
    return ops.grouped_matmul(x, w, experts)


@define(x=floats("... K"), w=floats("K N"), a=floats("K R"), b=floats("R N"))
def lora_mm(x: Tensor, w: Tensor, a: Tensor, b: Tensor, scale: Real = 1.0) -> Tensor:
    """`x @ w + scale * (x @ a) @ b`."""
    return ops.lora_matmul(x, w, a, b, scale)


@define(
    a=stored("m K", FP8), b=stored("K N", FP8), sa=floats("m 1"), sb=floats("1 N"), bias=floats("N")
)
def fp8_scaled_mm(
    a: Tensor, b: Tensor, sa: Tensor, sb: Tensor, out_dtype: FloatType, bias: Tensor | None = None
) -> Tensor:
    """`(a @ b) * sa[:, None] * sb + bias`, as `out_dtype`."""
    return finish((wide(a) @ wide(b)) * sa[:, None] * sb, bias, out_dtype)


@define(
    a=stored("m K", INT8),
    b=stored("K N", INT8),
    sa=floats("m 1"),
    sb=floats("1 N"),
    bias=floats("N"),
)
def int8_scaled_mm(
    a: Tensor, b: Tensor, sa: Tensor, sb: Tensor, out_dtype: FloatType, bias: Tensor | None = None
) -> Tensor:
    """`fp8_scaled_mm` of integers, whose products are summed exactly."""
    exact = np.int32 if a.shape[1] < 2**17 else np.int64
    return finish(wide(a.astype(exact) @ b.astype(exact)) * sa[:, None] * sb, bias, out_dtype)


@define(a=stored("b m K", FP8), b=stored("b K N", FP8), sa=floats("1"), sb=floats("1"))
def bmm_fp8(a: Tensor, b: Tensor, sa: Tensor, sb: Tensor, out_dtype: FloatType) -> Tensor:
    """`(a[i] @ b[i]) * sa * sb`, as `out_dtype`."""
    return ((wide(a) @ wide(b)) * sa * sb).astype(out_dtype)
