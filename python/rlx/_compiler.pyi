from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rlx._program import Quantization
from rlx._runtime import Array, Loader

_Builder = Callable[[list[Array]], Sequence[object]]

class Artifact:
    def __bytes__(self) -> bytes: ...
    def prepare_weights(self, loader: Loader, /) -> dict[str, Any]: ...
    def embed_weights(self, loader: Loader, /) -> None: ...
    def tie_weights(self, loader: Loader, /) -> None: ...

class Graph:
    def __init__(
        self,
        builder: _Builder,
        shapeless: bool,
        operation: str,
        target: bytes,
        loader: Loader,
        quantization: Quantization,
        /,
    ) -> None: ...
    def set_dynamic_axis(self, input: int, axis: int, /) -> None: ...
    def donate(self, input: int, output: int, /) -> None: ...
    def apply(self, inputs: Iterable[object], operation: str, is_nested: bool, /) -> Any: ...
    def apply_multi(
        self, inputs: Iterable[object], operation: str, is_nested: bool, /
    ) -> list[Any]: ...

def compile(
    source: bytes,
    name: bytes,
    target: bytes,
    function: str,
    weights: list[str],
    loader: Loader,
    quantization: Quantization,
    /,
) -> Artifact: ...
def add_op(text: str, operands: list[object], regions: Sequence[_Builder], /) -> list[Array]: ...
def add_interpreter(loader: Loader, /) -> None: ...
def add_emulator(loader: Loader, /) -> None: ...
def imports_torch_op(name: str, /) -> bool: ...
def load_plugin(path: bytes, /) -> None: ...
def add_compiler(loader: Loader, target: bytes, function: str, /) -> None: ...
def describe_plan(
    partition: tuple[Any, ...],
    function: str,
    loader: Loader,
    workers: int,
    boards: list[Any],
    lists_ops: bool,
    /,
) -> str: ...
def add_gradients(
    builder: _Builder, inputs: Iterable[object], wrt: list[int], /
) -> list[Array]: ...
