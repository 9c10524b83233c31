"""Experts, sampling, grammars and speculation."""

import math

import torch

from .calls import Call, case


def sort_down(x, k):
    values, places = x.sort(dim=-1, descending=True, stable=True)
    return values[..., :k], places[..., :k]


def route(g, logits, scores, ranked, *settings, renormalize=False):
    w, ids = g.f32(g.n, 3), g.integers(9, g.n, 3)
    chosen = sort_down(ranked, 3)[1]
    top = scores.gather(1, chosen)
    top = top / top.sum(1, keepdim=True) if renormalize else top
    return Call(w, ids, logits, *settings).writes(w, top).writes(ids, chosen)


@case
def topk_softmax(g):
    logits, bias = g.apart(g.n, 37), g.f32(37)
    logits[:1, 5:] = 3
    p = logits.float().softmax(1)
    yield route(g, logits, p, p)
    p = (2 * torch.tanh(logits.float() / 2) + bias).softmax(1)
    yield route(g, logits, p, p, True, 2.0, bias, renormalize=True)


@case
def topk_sigmoid(g):
    logits, bias = g.apart(g.n, 37), g.f32(37) / 8
    p = logits.float().sigmoid()
    yield route(g, logits, p, p + bias, True, bias, renormalize=True)


@case
def grouped_topk(g):
    logits = g.apart(g.n, 35)
    p = logits.float().softmax(1)
    best = sort_down(p.view(g.n, 7, 5).amax(2), 2)[1]
    is_open = torch.zeros(g.n, 7).scatter(1, best, 1).repeat_interleave(5, 1)
    yield route(g, logits, p, p * is_open, 7, 2)


@case
def moe_align_block_size(g):
    ids = g.integers(5, g.n, 3, begin=-1, dtype=g.dtype)
    flat, listed, owners = ids.flatten().tolist(), [], []
    for expert in range(5):
        own = [i for i, chosen in enumerate(flat) if chosen == expert]
        listed += own + [len(flat)] * (-len(own) % 4)
        owners += [expert] * math.ceil(len(own) / 4)
    ordered, experts, total = (
        g.integers(9, len(flat) + 15),
        g.integers(9, g.n + 5),
        g.integers(9, 1),
    )
    call = Call(ids, 5, 4, ordered, experts, total).writes(total, torch.tensor(len(listed)))
    for operand, start in ((ordered, listed), (experts, owners)):
        call.writes(operand, torch.tensor(start + operand.tolist()[len(start) :]))
    yield call


@case
def moe_sum(g):
    x = g.floats(g.n, 3, 37)
    yield Call(x).gives(x.float().sum(1).to(g.dtype))


@case
def permute(g):
    x, ids = g.floats(g.n, 37), g.integers(5, g.n, 3)
    order = ids.flatten().argsort(stable=True)
    yield Call(x, ids).gives(x[order // 3], order.argsort().view(g.n, 3))


@case
def unpermute(g):
    rows, places, w = g.floats(3 * g.n, 37), g.distinct(3 * g.n, None).view(g.n, 3), g.f32(g.n, 3)
    yield Call(rows, places, w).gives((rows[places] * w[..., None]).sum(1).to(g.dtype))


def draw_probabilities(g):
    """In 256ths, so that their sums are exact and many are tied."""
    return (g.integers(14, g.n, 37) / 256).to(g.dtype)


def keep_from(p, thresholds):
    kept = p.float().where(p.float() >= torch.as_tensor(thresholds).view(-1, 1), 0)
    return (kept / kept.sum(1, keepdim=True)).to(p.dtype)


@case
def top_k_renorm_probs(g):
    p, k = draw_probabilities(g), g.integers(45, g.n, begin=1)
    ordered = sort_down(p.float(), 37)[0]
    yield Call(p, 5).gives(keep_from(p, ordered[:, 4]))
    yield Call(p, k).gives(keep_from(p, ordered.gather(1, k.clamp(max=37).long()[:, None] - 1)))


@case
def top_p_renorm_probs(g):
    p, top_p = draw_probabilities(g), torch.linspace(0, 1.25, g.n)
    thresholds = [
        max((t for t in row.tolist() if row[row >= t].sum() >= share), default=0)
        for row, share in zip(p.float(), top_p, strict=True)
    ]
    yield Call(p, top_p).gives(keep_from(p, thresholds))


@case
def min_p_renorm_probs(g):
    p = draw_probabilities(g)
    yield Call(p, 0.5).gives(keep_from(p, p.float().amax(1) / 2))


@case
def argmax(g):
    x = draw_probabilities(g)
    x[:1, 20] = math.nan
    yield Call(x).gives(x.argmax(1))


@case
def topk(g):
    x = draw_probabilities(g)
    yield Call(x, 5).gives(*sort_down(x, 5))


@case
def apply_token_bitmask_inplace(g):
    for width, rows in ((77, None), (45, g.integers(max(g.n, 1), g.n // 2))):
        logits, mask = g.floats(g.n, width), g.integers(2**31, g.n, 2, begin=-(2**31))
        expected = logits.clone()
        for row in range(g.n) if rows is None else rows.tolist():
            for j in range(min(width, 64)):
                if not mask[row, j // 32].item() >> (j % 32) & 1:
                    expected[row, j] = -math.inf
        yield Call(logits, mask, rows).writes(logits, expected)


@case
def gather_spec_extras(g):
    idx = g.integers(9, 2 * g.n, dtype=torch.int64)[::2]
    p, index, tokens = g.floats(9, 3), g.integers(99, 9, 3), g.integers(99, 9)
    hidden = g.f32(9, 2, 5) if g.dtype.is_floating_point else None
    call = Call(idx, p, index, tokens, hidden)
    yield call.gives(p[idx], index[idx], tokens[idx], None if hidden is None else hidden[idx])


@case
def verify_greedy(g):
    draft, target = g.integers(2, g.n, 3), g.integers(2, g.n, 4, dtype=g.dtype)
    draft[:1] = target[:1, :3]
    accepted = (draft == target[:, :3]).cumprod(1).sum(1)
    yield Call(draft, target).gives(accepted, target.gather(1, accepted[:, None])[:, 0])
