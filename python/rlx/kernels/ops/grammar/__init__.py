"""Constraining the tokens that may be sampled."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rlx import Tensor, ops
from rlx.kernels._checks import (
    check_range,
    require,
)
from rlx.kernels._operator import (
    define,
    indices,
    stored,
    written,
)
from rlx.kernels._terms import (
    put,
    take,
)

__all__ = ["apply_token_bitmask_inplace"]


def forbid(logits: Tensor, mask: Tensor) -> Tensor:
    (batch, width), words = logits.shape, mask.shape[1]
    bits = (mask[..., None] >> ops.iota([32], 0, type=np.int32)) & 1
    is_off = (bits == 0).reshape(batch, words * 32)[:, :width]
    is_off = ops.pad("constant", is_off, [0, 0], [0, width - is_off.shape[1]])
    return ops.where(is_off, -math.inf, logits)


def check_rows(given: Any) -> None:
    (batch, width), (masks, words) = given.logits.shape, given.mask.shape
    require(words <= -(-width // 32), f"`mask` has {words} words for {width} logits")
    require(given.rows is not None or masks == batch, f"`mask` has {masks} rows; expected {batch}")
    check_range("rows", given.rows, min(batch, masks))


@define(
    check_rows, logits=written(stored("b V")), mask=stored("m W", ("int32",)), rows=indices("r")
)
def apply_token_bitmask_inplace(logits: Tensor, mask: Tensor, rows: Tensor | None = None) -> Tensor:
    """Logit `j` becomes -inf if bit `j % 32` of word `j // 32` is 0.

    Those past the last word stay. `rows` selects rows of both.
    """
    if rows is None:
        return forbid(logits, mask)
    return put(logits, rows, forbid(take(logits, rows), take(mask, rows)))
