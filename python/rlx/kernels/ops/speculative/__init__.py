"""Speculative decoding."""

from __future__ import annotations

from typing import Any

import numpy as np

from rlx import Tensor, ops
from rlx.kernels._checks import (
    check_range,
    require,
)
from rlx.kernels._operator import (
    ANY,
    INDICES,
    define,
    indices,
    stored,
)
from rlx.kernels._terms import (
    count,
    take,
    take_along,
)

__all__ = ["gather_spec_extras", "verify_greedy"]

BUFFERS = {
    "topk_p": stored("p *", ANY),
    "topk_index": stored("i *", ANY),
    "tokens": stored("t *", ANY),
    "hidden": stored("h *", ANY),
}


def check_rows(given: Any) -> None:
    buffers = [x for name in BUFFERS if (x := getattr(given, name)) is not None]
    require(buffers, "every buffer is None")
    check_range("idx", given.idx, min(x.shape[0] for x in buffers))


@define(check_rows, **BUFFERS, idx=indices("n"))
def gather_spec_extras(
    idx: Tensor,
    topk_p: Tensor | None,
    topk_index: Tensor | None,
    tokens: Tensor | None,
    hidden: Tensor | None = None,
) -> tuple[Tensor | None, ...]:
    """Each buffer at the rows `idx`. `None` stays `None`."""
    return tuple(None if x is None else take(x, idx) for x in (topk_p, topk_index, tokens, hidden))


@define(target=stored("b L", INDICES), draft=indices("b K"))
def verify_greedy(draft: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """How many leading tokens of `draft` are those of `target`, and the next one of `target`."""
    k = draft.shape[1]
    require(target.shape[1] == k + 1, f"`target` has {target.shape[1]} columns; expected {k + 1}")
    accepted = ops.min(ops.where(draft == target[:, :k].astype(np.int64), k, count(k)).min(1), k)
    return accepted, take_along(target, accepted[:, None])[:, 0]
