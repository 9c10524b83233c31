"""Paged caches, their allocation, and attention."""

import math

import torch
import torch.nn.functional as F

from .calls import FP8, Call, case
from .dense import normalize


def accumulate(lengths):
    return F.pad(lengths.cumsum(0), (1, 0)).int()


@case
def reshape_and_cache_flash(g):
    k, v, slots = g.floats(g.n, 2, 5), g.floats(g.n, 2, 7), g.integers(12, g.n, begin=-2)
    for dtype, remap, scales in ((g.dtype, None, ()), (FP8, g.distinct(15, 12) - 3, (0.5, 4))):
        kc, vc = g.floats(4, 3, 2, 5, dtype=dtype), g.floats(4, 3, 2, 7, dtype=dtype)
        call = Call(k, v, kc, vc, slots, remap, *scales)
        for cache, rows, scale in zip((kc, vc), (k, v), scales or (1, 1), strict=True):
            expected = cache.float().clone()
            for slot, row in zip(slots.tolist(), rows, strict=True):
                slot = slot if remap is None or slot < 0 else remap[slot]
                if slot >= 0:
                    expected[slot // 3, slot % 3] = row.float() / scale
            call.writes(cache, expected)
        yield call


@case
def create_kv_indices(g):
    table, reqs = g.integers(999, 6, 11, dtype=g.dtype), g.integers(6, g.n)
    lens = g.integers(7, g.n)
    indptr = accumulate(lens + 1)
    for start in (None, g.integers(5, g.n)):
        out = g.integers(9, indptr[-1] + 2)
        expected = out.clone()
        for i in range(g.n):
            first = 0 if start is None else start[i]
            expected[indptr[i] : indptr[i] + lens[i]] = table[reqs[i], first : first + lens[i]]
        yield Call(table, reqs, lens, indptr, start, out).writes(out, expected)


@case
def gather(g):
    cache, slots = g.floats(4, 3, 2, 5), g.integers(12, g.n)
    yield Call(cache, slots).gives(cache.float()[slots // 3, slots % 3].to(g.dtype))


@case
def copy_pages(g):
    cache, sources, targets = g.floats(9, 3, 2, 5), g.integers(9, g.n), g.distinct(9, g.n)
    expected = cache.float().index_copy(0, targets.long(), cache.float()[sources])
    yield Call(cache, sources, targets).writes(cache, expected)


def allocate(g, pre, seq):
    last_loc = torch.arange(g.n, dtype=g.dtype) * 4 + 400 + (pre - 1) % 4
    free, out = (
        g.distinct(99, 3 * g.n, g.dtype),
        g.integers(9, (seq - pre).sum() + 2, dtype=g.dtype),
    )
    pages, slots = iter(free.tolist()), []
    for begin, end, slot in zip(pre.tolist(), seq.tolist(), last_loc.tolist(), strict=True):
        for t in range(begin, end):
            slot = slot + 1 if t % 4 else next(pages) * 4
            slots.append(slot)
    return (last_loc, free, out, 4), out, torch.tensor(slots + out.tolist()[-2:])


@case
def alloc_extend(g):
    pre = g.integers(9, g.n, dtype=g.dtype)
    seq = pre + g.integers(10, g.n)
    rest, out, expected = allocate(g, pre, seq)
    yield Call(pre, seq, *rest).writes(out, expected)


@case
def alloc_decode(g):
    seq = g.integers(6, g.n, begin=1, dtype=g.dtype)
    rest, out, expected = allocate(g, seq - 1, seq)
    yield Call(seq, *rest).writes(out, expected)


def attend(q, k, v, scale, c):
    """The queries are the last positions. All are `[positions, heads, channels]`."""
    k, v = (x.float().repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = torch.einsum("mhd,nhd->hmn", q.float(), k) * scale
    scores = c * torch.tanh(scores / c) if c else scores
    sees = torch.ones(len(q), len(k), dtype=bool).tril(len(k) - len(q))
    return torch.einsum("hmn,nhd->mhd", scores.where(sees, -math.inf).softmax(2), v)


def attend_to_pages(g, queries, c):
    lengths = queries + g.integers(40, g.n)
    lengths[1:2] = 0 if queries[1:2].sum() <= 1 else lengths[1:2]
    starts, indptr = accumulate(queries), accumulate(lengths)
    q, k, v = g.floats(starts[-1], 6, 13), g.floats(50, 2, 13), g.floats(50, 2, 7)
    o, indices = g.floats(starts[-1], 6, 7), g.integers(50, indptr[-1] + 1)
    expected = torch.zeros(o.shape)
    for b in range(g.n):
        own, rows = slice(starts[b], starts[b + 1]), indices[indptr[b] : indptr[b + 1]]
        expected[own] = attend(q[own], k[rows], v[rows], 0.2, c)
    return (q, k, v, o), starts, (indptr, indices, 0.2, c), expected


@case
def decode_attention_fwd(g):
    for c in (0, 3.0):
        tensors, _, rest, expected = attend_to_pages(g, torch.ones(g.n, dtype=int), c)
        yield Call(*tensors, *rest).writes(tensors[3], expected)


@case
def extend_attention_fwd(g):
    tensors, starts, rest, expected = attend_to_pages(g, g.integers(12, g.n), 0)
    yield Call(*tensors, starts, *rest).writes(tensors[3], expected)


@case
def sdpa(g):
    given = g.floats(g.n, 4, 9, 13), g.floats(g.n, 2, 11, 13), g.floats(g.n, 2, 11, 7)
    q, k, v = (x.float().repeat_interleave(4 // x.shape[1], 1) for x in given)
    for settings in ({}, {"is_causal": True, "scale": 0.1}):
        y = F.scaled_dot_product_attention(q, k, v, **settings)
        yield Call(*given, **settings).gives(y.to(g.dtype))


@case
def merge_states(g):
    a, b, lse = g.floats(g.n, 3, 7), g.floats(g.n, 3, 7), g.f32(2, g.n, 3)
    lse[0, :2], lse[1, :1] = -math.inf, -math.inf
    y = (torch.stack([a, b]) * lse.softmax(0).nan_to_num()[..., None]).sum(0)
    a[:2] = math.nan
    yield Call(a, lse[0], b, lse[1]).gives(y.to(g.dtype), lse.logsumexp(0))


def rotate(x, angles, is_neox):
    half = angles.shape[1] // 2
    first = torch.arange(half) * (1 if is_neox else 2)
    second = first + (half if is_neox else 1)
    x, turn = x.float().clone(), torch.complex(*angles.float()[:, None].chunk(2, 2))
    turned = torch.complex(x[..., first], x[..., second]) * turn
    x[..., first], x[..., second] = turned.real, turned.imag
    return x


@case
def rope(g):
    x, cache, pos = g.floats(g.n, 3, 10), g.f32(20, 10), g.integers(20, g.n)
    yield Call(x, cache, pos).gives(rotate(x, cache[pos], True).to(g.dtype))


@case
def fused_inplace_qknorm_rope(g):
    for is_neox in (True, False):
        q, k = g.floats(g.n, 7, 13).split([4, 2, 1], 1)[:2]
        qw, kw, cache, pos = g.floats(13), g.floats(13), g.f32(20, 10), g.integers(20, g.n)
        call = Call(q, k, qw, kw, cache, pos, is_neox)
        for x, w in ((q, qw), (k, kw)):
            call.writes(x, rotate(normalize(x, w), cache[pos], is_neox))
        yield call
