"""Activations, norms, products, quantization and diffusion."""

import math

import torch
import torch.nn.functional as F

from .calls import CASES, FP8, Call, case


def gelu_tanh(x):
    return F.gelu(x, approximate="tanh")


def gated(f, x):
    a, b = x.float().chunk(2, -1)
    return f(a) * b


def add_map(name, f, *settings, width=37):
    def calls(g):
        x = g.floats(g.n, width)
        yield Call(x, *settings).gives(f(x.float()).to(g.dtype))

    CASES[name] = calls


add_map("gelu_and_mul", lambda x: gated(F.gelu, x), width=74)
add_map("gelu_tanh_and_mul", lambda x: gated(gelu_tanh, x), width=74)
add_map("relu", F.relu)
add_map("relu2", lambda x: F.relu(x) ** 2)
add_map("silu", F.silu)
add_map("gelu", F.gelu)
add_map("gelu_tanh", gelu_tanh)
add_map("gelu_quick", lambda x: x * torch.sigmoid(1.702 * x))
add_map("sigmoid", torch.sigmoid)
add_map("tanh", torch.tanh)
add_map("softplus", F.softplus)
add_map("softcap", lambda x: 3 * torch.tanh(x / 3), 3.0)
add_map("l2_norm", lambda x: x / ((x * x).sum(-1, keepdim=True) + 0.5).sqrt(), 0.5)
add_map("softmax", lambda x: x.softmax(-1))
add_map("log_softmax", lambda x: x.log_softmax(-1))


@case
def silu_and_mul(g):
    x, out = g.floats(g.n, 3, 74), g.floats(g.n, 3, 37)
    yield Call(x).gives(gated(F.silu, x).to(g.dtype))
    yield Call(x, out=out).writes(out, gated(F.silu, x))


def normalize(x, w, eps=1e-6):
    return F.rms_norm(x.float(), x.shape[-1:], w.float(), eps)


@case
def rmsnorm(g):
    x, w = g.floats(g.n, 131), g.floats(131)
    yield Call(x, w).gives(normalize(x, w).to(g.dtype))
    yield Call(x, w, 0.5, out=x).writes(x, normalize(x, w, 0.5))


@case
def gemma_rmsnorm(g):
    x, w = g.floats(2, g.n, 131), g.floats(131)
    yield Call(x, w, 0.5).gives(normalize(x, 1 + w.float(), 0.5).to(g.dtype))


def add_and_normalize(g, shift):
    x, res, w = g.floats(g.n, 131), g.floats(g.n, 131), g.floats(131)
    total = x.float() + res.float()
    y = normalize(total, shift + w.float(), 0.5)
    yield Call(x, res, w, 0.5).writes(x, y).writes(res, total)


CASES["fused_add_rmsnorm"] = lambda g: add_and_normalize(g, 0)
CASES["gemma_fused_add_rmsnorm"] = lambda g: add_and_normalize(g, 1)


@case
def layer_norm(g):
    x, w, b = g.floats(g.n, 131), g.floats(131), g.floats(131)
    yield Call(x, w, b).gives(F.layer_norm(x.float(), [131], w.float(), b.float()).to(g.dtype))


def normalize_groups(g, f):
    x, w, b = g.floats(g.n, 6, 5, 7), g.floats(6), g.floats(6)
    yield Call(x, 3, w, b).gives(f(F.group_norm(x.float(), 3, w.float(), b.float())).to(g.dtype))


CASES["group_norm"] = lambda g: normalize_groups(g, lambda y: y)
CASES["apply_group_norm_silu"] = lambda g: normalize_groups(g, F.silu)


@case
def mm(g):
    a, b = g.floats(g.n, 45), g.floats(45, 19)
    yield Call(a, b).gives((a.float() @ b.float()).to(g.dtype))


@case
def dsv3_fused_a_gemm(g):
    a, b, out = g.floats(g.n, 45), g.floats(19, 45).T, g.floats(g.n, 19)
    yield Call(a, b, out=out).writes(out, a.float() @ b.float())


@case
def dsv3_router_gemm(g):
    h, w = g.floats(g.n, 45), g.floats(19, 45)
    yield Call(h, w, torch.float32).gives(F.linear(h.float(), w.float()))


@case
def bmm(g):
    a, b = g.floats(g.n, 3, 45), g.floats(g.n, 45, 19)
    yield Call(a, b).gives((a.float() @ b.float()).to(g.dtype))


@case
def linear(g):
    x, w, b = g.floats(g.n, 2, 45), g.floats(19, 45), g.floats(19)
    yield Call(x, w, b).gives(F.linear(x.float(), w.float(), b.float()).to(g.dtype))


@case
def grouped_mm(g):
    x, w, experts = g.floats(g.n, 45), g.floats(3, 45, 19), g.integers(3, g.n)
    y = torch.einsum("mk,mkn->mn", x.float(), w.float()[experts])
    yield Call(x, w, experts).gives(y.to(g.dtype))


@case
def lora_mm(g):
    given = g.floats(g.n, 45), g.floats(45, 19), g.floats(45, 3), g.floats(3, 19)
    x, w, a, b = (y.float() for y in given)
    yield Call(*given, 0.25).gives((x @ w + 0.25 * x @ a @ b).to(g.dtype))


def multiply_scaled(g):
    a, b, sa, sb, bias = g.floats(g.n, 45), g.floats(19, 45).T, g.f32(g.n), g.f32(19), g.f32(19)
    y = (a.float() @ b.float()) * sa[:, None] * sb
    yield Call(a, b, sa, sb, torch.float32, bias).gives(y + bias)
    yield Call(a, b, sa[:, None], sb[None], torch.bfloat16).gives(y.bfloat16())


CASES["fp8_scaled_mm"] = CASES["int8_scaled_mm"] = multiply_scaled


@case
def bmm_fp8(g):
    a, b, sa = g.floats(g.n, 3, 45), g.floats(g.n, 45, 19), g.f32(1)
    yield Call(a, b, sa, 0.5, "float16").gives((a.float() @ b.float() * sa * 0.5).half())


def quantize_rows(g, dtype, most, rounded):
    x, q, s = g.floats(g.n, 67), g.floats(g.n, 67, dtype=dtype), g.f32(g.n, 1)
    x[:1] = 0
    scale = x.float().abs().amax(1, keepdim=True) / most
    yield (
        Call(x, q, s)
        .writes(s, scale)
        .writes(q, rounded((x / scale).nan_to_num().clamp(-most, most)))
    )


CASES["per_token_quant_fp8"] = lambda g: quantize_rows(g, FP8, 448, lambda y: y)
CASES["per_token_quant_int8"] = lambda g: quantize_rows(g, torch.int8, 127, torch.round)


@case
def per_tensor_quant_fp8(g):
    x, q, s = g.floats(g.n, 67), g.floats(g.n, 67, dtype=FP8), g.f32(1)
    scale = F.pad(x.float().abs().flatten(), (0, 1)).max() / 448
    yield Call(x, q, s).writes(s, scale).writes(q, (x.float() / scale).clamp(-448, 448))
    s = torch.tensor(0.01)
    yield Call(x, q, s, is_static=True).writes(q, (x.float() / s).clamp(-448, 448))


def quantize_groups(x, size, eps, lo, hi, ue8m0=False):
    groups = x.float().unflatten(-1, (x.shape[-1] // size, size))
    s = groups.abs().amax(-1, keepdim=True).clamp(min=eps) / hi
    s = torch.exp2(s.double().log2().ceil()).float() if ue8m0 else s
    return (groups / s).clamp(lo, hi).flatten(-2), s[..., 0]


@case
def per_token_group_quant_8bit(g):
    x, q, s = g.floats(3, g.n, 42), g.floats(3, g.n, 21, dtype=FP8), g.f32(3, g.n, 3)
    masked = torch.tensor([g.n, 0, g.n // 2])
    codes, scales = quantize_groups(gated(F.silu, x), 7, 0.5, -100, 200, ue8m0=True)
    is_written = (torch.arange(g.n) < masked[:, None])[..., None]
    call = Call(x, q, s, 7, 0.5, -100, 200, True, True, masked)
    yield call.writes(q, codes.where(is_written, q.float())).writes(s, scales.where(is_written, s))


def quantize_to(g, dtype, lo, hi):
    x, q, s = g.floats(g.n, 21), g.floats(g.n, 21, dtype=dtype), g.f32(3, g.n).T
    x[:1, :7] = 0
    codes, scales = quantize_groups(x, 7, 1e-10, lo, hi)
    yield Call(x, q, s, 7).writes(q, codes).writes(s, scales)


CASES["per_token_group_quant_fp8"] = lambda g: quantize_to(g, FP8, -448, 448)
CASES["per_token_group_quant_int8"] = lambda g: quantize_to(g, torch.int8, -128, 127)


def dequantize(g):
    q, one, rows, groups = g.floats(g.n, 21), g.f32(), g.f32(g.n), g.f32(g.n, 3)
    yield Call(q, one).gives(q.float() * one)
    yield Call(q, rows, torch.float16).gives((q.float() * rows[:, None]).half())
    yield Call(q, groups).gives(q.float() * groups.repeat_interleave(7, 1))


CASES["dequant_fp8"] = CASES["dequant_int8"] = dequantize


@case
def residual_gate_add(g):
    res, update = g.floats(2, g.n, 37), g.floats(2, g.n, 37)
    for gate in (g.floats(2, g.n, 37), g.floats(1, 1, 37)):
        yield Call(res, update, gate).gives((res + gate.float() * update).to(g.dtype))


@case
def scale_shift(g):
    x, scale, shift = g.floats(g.n, 37), g.floats(37), g.floats(g.n, 37)
    yield Call(x, scale, shift).gives((x * (1 + scale.float()) + shift).to(g.dtype))


@case
def timestep_embedding(g):
    t = (g.f32(g.n).abs() * 20).to(g.dtype)
    angles = t.double()[:, None] * torch.exp(-math.log(1000) * torch.arange(9).double() / 9)
    yield Call(t, 19, 1000, True).gives(
        F.pad(torch.cat([angles.cos(), angles.sin()], 1), (0, 1)).float()
    )
