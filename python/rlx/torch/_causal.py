"""Exports a causal model of `transformers` together with its cache."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from transformers import cache_utils

from rlx import _save
from rlx._error import Error
from rlx._program import Layers, Quantization, StrPath
from rlx.torch._export import lower

# The kinds of layer whose whole past is their keys and values.
ATTENTION_LAYERS = (cache_utils.DynamicLayer, cache_utils.DynamicSlidingWindowLayer)


class Layer(cache_utils.StaticLayer):  # type: ignore[no-untyped-call]
    """All layers share one position, which shows that their updates and their masks agree.

    A layer with a sliding window keeps every position too, and its mask picks the window.
    """

    def __init__(self, position: Tensor, keys: Tensor, values: Tensor) -> None:
        self.cumulative_length, self.keys, self.values = position, keys, values
        self.batch_size, _, self.max_cache_len, _ = keys.shape
        self.is_initialized = True

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        places = torch.arange(keys.shape[2]) + self.cumulative_length

        def append(cache: Any, rows: Tensor) -> Tensor:
            updated: Tensor = cache.index_copy_(2, places, rows.to(cache.dtype))
            return updated.to(rows.dtype)

        return append(self.keys, keys), append(self.values, values)


class Step(torch.nn.Module):
    """Takes new tokens, and which of them to give the logits for."""

    position: Tensor

    def __init__(self, model: Any, capacity: int, cache_dtype: torch.dtype) -> None:
        super().__init__()
        self.model, self.capacity = model, capacity
        self.arguments = inspect.signature(model.forward).parameters.keys()
        self.keyword = "cache" if "cache" in self.arguments else "past_key_values"
        self.register_buffer("position", torch.zeros((), dtype=torch.int64))
        self.names = []
        for i, rows in enumerate(self.find_rows()):
            self.names.append((f"keys_{i}", f"values_{i}"))
            for name, row in zip(self.names[-1], rows, strict=True):
                shape = (*row.shape[:2], capacity, row.shape[3])
                self.register_buffer(name, torch.empty(shape, dtype=cache_dtype))

    def find_rows(self) -> Iterator[tuple[Tensor, Tensor]]:
        """What one token leaves in the cache of each layer."""
        with torch.no_grad():
            output = self.model(torch.zeros((1, 1), dtype=torch.int64), use_cache=True)
        caches = [x for x in output.values() if isinstance(x, cache_utils.Cache)]
        name = type(self.model).__name__
        if "logits" not in output or not getattr(next(iter(caches), None), "layers", None):
            raise Error("export", f"{name} is no causal model that gives logits and keeps a cache")
        for i, layer in enumerate(caches[0].layers):
            given: Any = layer
            if type(layer) not in ATTENTION_LAYERS or given.keys is None:
                kept = f"layer {i} of {name} keeps a {type(layer).__name__}"
                raise Error("export", f"only keys and values can be cached, but {kept}")
            yield given.keys, given.values

    def forward(self, tokens: Tensor, wanted: Tensor) -> Tensor:
        end = self.position + tokens.shape[0]
        torch._assert_async(end <= self.capacity, f"the cache of {self.capacity} positions is full")
        layers: Any = [Layer(self.position, *map(self.get_buffer, pair)) for pair in self.names]
        options = {self.keyword: cache_utils.Cache(layers), "use_cache": True}
        if picks := "logits_to_keep" in self.arguments:
            options["logits_to_keep"] = wanted
        widened = {name: weight.float() for name, weight in self.model.named_parameters()}
        logits: Tensor = torch.func.functional_call(
            self.model, widened, tokens[None], options
        ).logits[0]
        self.position.copy_(end)
        return logits if picks else logits[wanted]


def export_causal(
    model: torch.nn.Module,
    path: StrPath,
    *,
    capacity: int,
    cache_dtype: torch.dtype = torch.float32,
    target: StrPath = "cpu",
    quantize: str | None = None,
    keep_float: Layers = (),
    embed_weights: bool = False,
) -> None:
    """Writes an artifact whose state is the cache of `model`, for `capacity` positions.

    A call of a state takes a vector of new tokens, and a vector of positions among those. It gives
    a row of logits for each of the latter. The weights keep their type and are widened as they are
    read, so the arithmetic is in `float32`. For the target `cpu` they are stored as the program
    holds them, which is packed, and with `quantize` in integers.
    """
    quantization = Quantization.read(quantize, keep_float)
    _save.check_destination(path, embed_weights)
    given: Any = model
    longest = getattr(given.config.get_text_config(), "max_position_embeddings", None)
    if not isinstance(capacity, int) or not 2 <= capacity <= (longest or capacity):
        bounds = f"from 2 to the model's {longest} positions" if longest else "of 2 or more"
        raise Error("export", f"expected a capacity {bounds}, got {capacity!r}")
    if cache_dtype not in (torch.float32, torch.float16, torch.bfloat16):
        raise Error("export", f"expected float32, float16 or bfloat16, got {cache_dtype}")
    if model.training:
        raise Error("export", "the model is in training mode; call `eval()` on it")
    example = torch.zeros(2, dtype=torch.int64), torch.tensor([0, 1, 1])
    extents = {0: torch.export.Dim.AUTO}, {0: torch.export.Dim.AUTO}
    with torch.no_grad():
        program = torch.export.export(
            Step(model, capacity, cache_dtype), example, dynamic_shapes=extents
        )
    text, weights, _ = lower(program, starts_as_zeros=True)
    _save.save(
        text, weights, path, target, quantization, prepares=target == "cpu", embeds=embed_weights
    )
