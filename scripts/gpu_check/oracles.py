"""The cases and three whole models, each as MLIR with an oracle."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from cases import TOLERANCES, Case, list_cases, rms_norm
from values import Tensor, generate

DTYPES = {"f32": "float32", "f16": "float16", "bf16": "bfloat16"}
DTYPES |= {"i8": "int8", "i32": "int32", "i64": "int64"}
# How PyTorch makes each, and one input.
NETWORKS = {
    "bert": (
        "hf.BertModel(hf.BertConfig(), add_pooling_layer=False)",
        Tensor((8, 128), "i64", 256),
    ),
    "resnet": (
        "hf.ResNetForImageClassification(hf.ResNetConfig(num_labels=1000))",
        Tensor((8, 3, 224, 224)),
    ),
}


@dataclass
class Program:
    """`compute` takes the weights by name and the inputs, and gives the one result."""

    text: str
    inputs: Sequence[Tensor]
    result: str
    tolerance: float
    compute: Callable[..., Any]
    weights: dict[str, Tensor] = field(default_factory=dict)
    varied: Mapping[str, Sequence[object]] = field(default_factory=dict)
    blas: str = "never"
    quantize: str = ""
    # An expression for peers.py: of a list `x` of inputs, or a module if there are weights.
    peer: str = ""


def make_array(tensor: Tensor, seed: str) -> Any:
    """Short floats are widened."""
    values = np.frombuffer(generate(tensor, seed), jnp.dtype(DTYPES[tensor.element]))
    return values.reshape(tensor.shape).astype("f4" if "f" in tensor.element else values.dtype)


def lower(function: Callable[..., Any], tensors: Sequence[Tensor]) -> tuple[str, str]:
    """The text and the result's element type. The arguments are called `arg0`, `arg1` and so on."""
    types = [jax.ShapeDtypeStruct(x.shape, DTYPES[x.element]) for x in tensors]
    lowered = jax.jit(function).lower(*types)
    names = {dtype: element for element, dtype in DTYPES.items()}
    return lowered.as_text(), names[lowered.out_info.dtype.name]


def make_case(case: Case) -> Program:
    text, result = lower(case.function, case.inputs)
    # The inputs of a layer in blocks have 16 bits.
    tolerance = 5e-4 if case.quantize else TOLERANCES[result]
    return Program(
        case.text or text,
        case.inputs,
        result,
        tolerance,
        lambda _, *inputs: jax.jit(case.function)(*inputs),
        varied=case.varied,
        blas=case.blas,
        quantize=case.quantize,
        peer=case.peer,
    )


def choose_size(name: str, shape: Sequence[int]) -> float:
    """That of a weight which keeps the activations near 1."""
    if len(shape) > 1:
        return 1 if "embeddings" in name else math.prod(shape[1:]) ** -0.5
    return -1 if name.endswith(("weight", "running_var")) else 0.1


def make_network(name: str, element: str) -> Program:
    import torch
    import transformers as hf

    from rlx.torch._export import lower as lower_exported

    recipe, given = NETWORKS[name]
    given = given._replace(element=element) if given.element == "f32" else given
    model = eval(recipe, {"hf": hf}).eval().to(getattr(torch, DTYPES[element]))
    example = torch.zeros(given.shape, dtype=getattr(torch, DTYPES[given.element]))
    text, stored, _ = lower_exported(torch.export.export(model, (example,)))
    weights = {
        key: Tensor(x.shape, element, choose_size(key, x.shape))
        if x.dtype.kind != "i"
        else Tensor(x.shape, "i64", 2 if "type" in key else 256)
        for key, x in stored.items()
    }

    def compute(arrays: dict[str, Any], x: Any) -> Any:
        tensors = {key: torch.from_numpy(array) for key, array in arrays.items()}
        with torch.no_grad():
            return torch.func.functional_call(model.float(), tensors, torch.from_numpy(x))[0]

    tolerance = 1e-3 if element == "f32" else 4e-2
    return Program(text, [given], element, tolerance, compute, weights, blas="auto", peer=recipe)


def make_decoder() -> Program:
    """The shape of SmolLM2-135M, with weights in `bf16`. It picks 16 tokens after 1,000 others."""
    width, hidden, heads, groups, layers, words, capacity = 576, 1536, 9, 3, 30, 49152, 1024
    channels, steps = width // heads, 16

    def matrix(rows: int, columns: int) -> Tensor:
        return Tensor((rows, columns), "bf16", columns**-0.5)

    scale, cache = Tensor((width,), "bf16", -1), Tensor((1, groups, capacity, channels))
    layer = [scale, matrix(width + 2 * groups * channels, width), matrix(width, width), scale]
    layer += [matrix(2 * hidden, width), matrix(width, hidden), cache, cache]
    tensors = [matrix(words, width), *layer * layers]

    def decode(first: Any, *stored: Any) -> Any:
        table, *rest = (x.astype("f4") for x in stored)
        blocks = [rest[i : i + len(layer)] for i in range(0, len(rest), len(layer))]

        def step(state: Any, position: Any) -> Any:
            x, caches = table[state[0]], []
            is_seen = jnp.arange(capacity) <= position
            for (norm, mix, out, other, up, down, _, _), old in zip(blocks, state[1], strict=True):
                mixed = (rms_norm(x, norm) @ mix.T).reshape(1, -1, 1, channels)
                q, *new = jnp.split(mixed, [heads, heads + groups], 1)
                k, v = (
                    jax.lax.dynamic_update_slice_in_dim(kept, row, position, 2)
                    for kept, row in zip(old, new, strict=True)
                )
                queries, keys, values = (y.swapaxes(1, 2) for y in (q, k, v))
                seen = jax.nn.dot_product_attention(queries, keys, values, mask=is_seen[None])
                x += seen.reshape(1, width) @ out.T
                gate, value = jnp.split(rms_norm(x, other) @ up.T, 2, 1)
                x += (jax.nn.silu(gate) * value) @ down.T
                caches.append([k, v])
            logits = x @ table.T
            return (logits.argmax(1), caches), logits

        start = first, [block[-2:] for block in blocks]
        return jax.lax.scan(step, start, 1000 + jnp.arange(steps))[1]

    token = Tensor((1,), "i32", 256)
    text, result = lower(lambda *given: decode(*given), [token, *tensors])
    weights = {f"arg{i}": tensor for i, tensor in enumerate(tensors, 1)}
    run = jax.jit(decode)
    return Program(text, [token], result, 1e-3, lambda w, x: run(x, *w.values()), weights)


def list_programs(size: int) -> Iterator[tuple[str, Callable[[], Program]]]:
    for case in list_cases(size):
        yield case.name, functools.partial(make_case, case)
    for name in NETWORKS:
        for element in "f32", "f16":
            yield f"model_{name}_{element}", functools.partial(make_network, name, element)
    yield "model_decoder", make_decoder
