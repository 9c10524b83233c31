"""Attention. Query head `h` reads head `h // (Hq / Hk)` of the keys and values."""

from __future__ import annotations

import math
from typing import Any

from rlx import Tensor, ops
from rlx.kernels._checks import (
    check_offsets,
    check_range,
    require,
)
from rlx.kernels._operator import (
    INDICES,
    Flag,
    Magnitude,
    OptionalReal,
    Real,
    define,
    floats,
    indices,
    stored,
    written,
)
from rlx.kernels._terms import (
    count,
    rotate,
    take,
    wide,
)

__all__ = ["decode_attention_fwd", "extend_attention_fwd", "merge_states", "rope", "sdpa"]


def check_heads(queries: int, keys: int) -> None:
    require(
        keys and queries % keys == 0, f"{keys} heads of keys do not divide {queries} of queries"
    )


def attend(
    q: Tensor, k: Tensor, v: Tensor, rows: Tensor, scale: float, c: float, is_causal: bool
) -> Tensor:
    """The queries of one request, to some rows of the caches."""
    check_heads(q.shape[1], k.shape[1])
    q, k, v = (x[None] for x in (q, wide(take(k, rows)), wide(take(v, rows))))
    kind: Any = "causal" if is_causal else "none"
    return ops.attention(q, k, v, "bshd", mask_kind=kind, scale=scale, softcap=c or None)[0]


def cut(x: Tensor, begin: Tensor, end: Tensor) -> Tensor:
    return ops.narrow(x, 0, [begin, end - begin])


def check_rows(given: Any, requests: int) -> None:
    indptr = given.indptr
    check_offsets("indptr", indptr, requests, len(given.indices))
    check_range("indices", given.indices[indptr[0] : indptr[-1]], given.k.shape[0])


def check_extension(given: Any) -> None:
    check_offsets("q_indptr", given.q_indptr, None, given.q.shape[0])
    check_rows(given, len(given.q_indptr) - 1)


PAGED = {
    "q": floats("t Hq D"),
    "k": stored("s Hk D"),
    "v": stored("s Hk Dv"),
    "o": written(stored("t Hq Dv")),
    "indptr": indices("p"),
    "indices": stored("n", INDICES),
}


@define(lambda given: check_rows(given, given.q.shape[0]), **PAGED)
def decode_attention_fwd(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    o: Tensor,
    indptr: Tensor,
    indices: Tensor,
    scale: Real,
    c: Magnitude = 0,
) -> Tensor:
    """One query for each request, to the rows `indices[indptr[b] : indptr[b + 1]]`.

    The scores are `softcap(scale * q @ k.T, c)`. A request without rows gives zeros.
    """

    def serve(given: list[Tensor]) -> Tensor:
        o, b, query, begin, end = given
        y = attend(query[None], k, v, cut(indices, begin, end), scale, c, is_causal=False)
        return ops.update_slice(o, y.astype(o.dtype), [b, 0, 0])

    batch = q.shape[0]
    return ops.scan([o], [batch], serve, xs=[count(batch), q, indptr[:-1], indptr[1:]])[0]


@define(check_extension, **PAGED, q_indptr=indices("p"))
def extend_attention_fwd(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    o: Tensor,
    q_indptr: Tensor,
    indptr: Tensor,
    indices: Tensor,
    scale: Real,
    c: Magnitude = 0,
) -> Tensor:
    """`decode_attention_fwd` of the queries `q_indptr[b] : q_indptr[b + 1]`, with a causal mask.

    They are the last positions of their request, whose rows the caches have already.
    """

    def serve(given: list[Tensor]) -> Tensor:
        o, first, last, begin, end = given
        y = attend(cut(q, first, last), k, v, cut(indices, begin, end), scale, c, is_causal=True)
        return ops.update_slice(o, y.astype(o.dtype), [first, 0, 0])

    bounds = [q_indptr[:-1], q_indptr[1:], indptr[:-1], indptr[1:]]
    return ops.scan([o], [indptr.shape[0] - 1], serve, xs=bounds)[0]


@define(q=floats("b Hq m D"), k=floats("b Hk n D"), v=floats("b Hk n Dv"), out=floats("b Hq m Dv"))
def sdpa(
    q: Tensor, k: Tensor, v: Tensor, is_causal: Flag = False, scale: OptionalReal = None
) -> Tensor:
    """`softmax(scale * q @ k.T) @ v`. If it `is_causal`, query `i` sees the keys up to `i`."""
    check_heads(q.shape[1], k.shape[1])
    if not is_causal:
        return ops.attention(q, k, v, "bhsd", scale=scale)
    sees = count(k.shape[2]) <= count(q.shape[2])[:, None]
    return ops.attention(q, k, v, "bhsd", mask=sees, mask_kind="boolean", scale=scale)


@define(a=floats("t H D"), lse_a=floats("t H"), b=floats("t H D"), lse_b=floats("t H"))
def merge_states(a: Tensor, lse_a: Tensor, b: Tensor, lse_b: Tensor) -> tuple[Tensor, Tensor]:
    """Attention to two sets of keys, from that to each and its log-sum-exp; and the new one.

    The new log-sum-exp is `f32`. A part whose log-sum-exp is -inf is not read.
    """
    most = ops.max(lse_a, lse_b)
    shift = ops.where(most == -math.inf, 0, most)
    lse = ops.log(ops.exp(lse_a - shift) + ops.exp(lse_b - shift)) + shift

    def weigh(x: Tensor, own: Tensor) -> Tensor:
        return ops.where((own == -math.inf)[..., None], 0, x * ops.exp(own - lse)[..., None])

    return weigh(a, lse_a) + weigh(b, lse_b), lse


@define(
    lambda given: check_range("pos", given.pos, given.cache.shape[0]),
    x=floats("t H D"),
    cache=stored("p R"),
    pos=indices("t"),
    out=floats("t H D"),
)
def rope(x: Tensor, cache: Tensor, pos: Tensor, is_neox: Flag = True) -> Tensor:
    """Turns the first `R` values of each head by `cache[pos]`, which is cosines and then sines.

    Pair `i` is `(i, i + R / 2)` if `is_neox`, and else `(2 * i, 2 * i + 1)`.
    """
    return rotate(x, wide(take(cache, pos)), is_neox)
