"""Loading artifacts and MLIR."""

from __future__ import annotations

import contextlib
import enum
import importlib
import mmap
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rlx import _runtime
from rlx._arrays import Array, get_dtype
from rlx._error import Error

if TYPE_CHECKING:
    from rlx._compiler import Artifact
    from rlx.mesh import Mesh

StrPath = str | os.PathLike[str]
Parameters = StrPath | Mapping[str, object] | Sequence[StrPath | Mapping[str, object]]
Layers = str | Iterable[str]


class Kind(enum.Enum):
    """`RlxProgramKind` of the C API."""

    MLIR, NATIVE_ARTIFACT, INTERPRETED_ARTIFACT, PORTABLE_STABLEHLO, JAX_EXPORT = range(5)

    @staticmethod
    def identify(contents: bytes | mmap.mmap, name: StrPath = "") -> Kind:
        return Kind(_runtime.identify_program(os.fsencode(name), contents))

    @property
    def is_artifact(self) -> bool:
        return self in (Kind.NATIVE_ARTIFACT, Kind.INTERPRETED_ARTIFACT)


class TensorType(NamedTuple):
    """`None` is a dynamic extent."""

    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]


class Quantization(NamedTuple):
    """The mode is empty for none."""

    mode: str = ""
    keep_float: tuple[str, ...] = ()

    @staticmethod
    def read(quantize: object, keep_float: Layers) -> Quantization:
        if quantize not in (None, "int8", "int8-blocks", "int4"):
            modes = "'int8', 'int8-blocks' or 'int4'"
            raise Error("compile", f"expected {modes} for 'quantize', got {quantize!r}")
        layers = (keep_float,) if isinstance(keep_float, str) else tuple(keep_float)
        if not all(isinstance(layer, str) for layer in layers):
            raise Error("compile", f"expected names for 'keep_float', got {keep_float!r}")
        if layers and not quantize:
            raise Error("compile", "'keep_float' needs 'quantize'")
        return Quantization(str(quantize or ""), layers)


UNQUANTIZED = Quantization()


class Function:
    """What a program and a state of it have in common."""

    def __init__(
        self,
        native: _runtime.Program | _runtime.State,
        inputs: Sequence[Any],
        results: Sequence[Any],
    ) -> None:
        self._run = native.run
        self.input_names: list[str] = [name for name, _, _ in inputs]
        self.input_types = [TensorType(get_dtype(kind), shape) for _, (kind, shape), _ in inputs]
        self.result_types = [TensorType(get_dtype(kind), shape) for kind, shape in results]

    def run(self, inputs: Sequence[object]) -> list[Array]:
        """A Python number takes its argument's type, if it is of that kind."""
        inputs = list(inputs)
        for i, (given, wanted) in enumerate(zip(inputs, self.input_types, strict=False)):
            if type(given) in (int, float, complex):
                with contextlib.suppress(OverflowError):
                    if np.result_type(given, wanted.dtype) == wanted.dtype:  # type: ignore[arg-type]
                        inputs[i] = np.asarray(given, wanted.dtype)
        return self._run(inputs)

    def __call__(self, *inputs: object) -> Any:
        """The result, or a tuple unless there is exactly one."""
        results = self.run(inputs)
        return results[0] if len(results) == 1 else tuple(results)


class State(Function):
    """A program with one set of the tensors that it keeps from call to call.

    A call takes the other inputs, and gives the other results. `Program.new_state` makes one.
    """

    def __init__(self, program: _runtime.Program) -> None:
        self._native, inputs = _runtime.State(program), program.get_inputs()
        kept = {result for _, _, result in inputs}
        super().__init__(
            self._native,
            [given for given in inputs if given[2] < 0],
            [kind for result, kind in enumerate(program.get_results()) if result not in kept],
        )

    def reset(self) -> None:
        """Gives the tensors their first values again."""
        self._native.reset()


class Program(Function):
    """A loaded program, which any number of threads may call at once. `rlx.load` makes one."""

    def __init__(self, native: _runtime.Program) -> None:
        super().__init__(native, native.get_inputs(), native.get_results())
        self._native = native

    def new_state(self) -> State:
        """All states of a program share its weights, and different ones may run at once."""
        return State(self._native)


def make_loader(
    parameters: Parameters = (),
    kernels: Iterable[StrPath] = (),
    threads: int | None = None,
    emulate: bool = False,
    mesh: Mesh | None = None,
    *,
    gpu: int | None = None,
    is_frozen: bool = False,
) -> _runtime.Loader:
    """If `is_frozen`, the arrays among `parameters` never change, and so need no copy."""
    loader = _runtime.Loader()
    is_single = isinstance(parameters, str | os.PathLike | Mapping)
    sources: Any = [parameters] if is_single else parameters
    for source in sources:
        if isinstance(source, Mapping):
            for name, array in source.items():
                loader.add_parameter(name, array, is_frozen)
        else:
            loader.add_parameter_file(os.fsencode(source))
    for library in kernels:
        loader.add_kernel_library(os.fsencode(library))
    if threads is not None:
        loader.set_threads(threads)
    if gpu is not None:
        if not isinstance(gpu, int) or not 0 <= gpu < 2**31:
            raise Error("load", f"expected the number of a GPU for 'gpu', got {gpu!r}")
        loader.set_gpu(gpu)
    if emulate:
        from rlx import _compiler

        _compiler.add_emulator(loader)
    if mesh:
        mesh._native.add_to(loader)
    return loader


def compile_artifact(
    source: str | bytes,
    name: StrPath,
    target: StrPath,
    *,
    function: str = "",
    weights: Iterable[str] = (),
    loader: _runtime.Loader | None = None,
    quantization: Quantization = UNQUANTIZED,
) -> Artifact:
    from rlx import _compiler

    return _compiler.compile(
        source.encode() if isinstance(source, str) else source,
        os.fsencode(name),
        os.fsencode(target),
        function,
        list(weights),
        loader or _runtime.Loader(),
        quantization,
    )


def compile_source(source: str | bytes, name: StrPath, target: StrPath, **options: Any) -> bytes:
    return bytes(compile_artifact(source, name, target, **options))


def load_artifact(artifact: bytes, loader: _runtime.Loader) -> _runtime.Program:
    # The compiler is loaded only for an artifact whose code is rlx IR.
    if Kind.identify(artifact) is Kind.INTERPRETED_ARTIFACT:
        from rlx import _compiler

        _compiler.add_interpreter(loader)
    return loader.load(artifact)


def read_source(contents: bytes) -> bytes:
    """MLIR that the compiler reads."""
    if Kind.identify(contents) not in (Kind.PORTABLE_STABLEHLO, Kind.JAX_EXPORT):
        return contents
    text: str = importlib.import_module("rlx.jax._lowering").read_serialized(contents)
    return text.encode()


def read_unless_mapped(path: Path) -> bytes | None:
    """The runtime reads a native artifact itself, since it may hold weights."""
    with path.open("rb") as file:
        if path.is_file() and path.stat().st_size > 0:
            with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
                if Kind.identify(mapped, path) is Kind.NATIVE_ARTIFACT:
                    return None
        return file.read()


def get_weights_path(artifact: Path) -> Path:
    return artifact.with_suffix(".safetensors")


def load(
    path: StrPath,
    *,
    parameters: Parameters | None = None,
    target: StrPath | None = None,
    function: str | None = None,
    kernels: Iterable[StrPath] = (),
    threads: int | None = None,
    gpu: int | None = None,
    emulate: bool = False,
    mesh: Mesh | None = None,
    quantize: str | None = None,
    keep_float: Layers = (),
) -> Program:
    """Loads an artifact, or compiles MLIR, a serialized `jax.export` or a `.onnx` file.

    `parameters` are safetensors files, or arrays by name. The program keeps the values that they
    have now. For the artifact `m.rlx` the default is `m.safetensors`, if that holds the weights
    that it was written with. `kernels` are libraries for custom ops. With `quantize="int8"`,
    `"int8-blocks"` or `"int4"`, the layers with weights are computed in integers, but for those in
    `keep_float`.

    An artifact is native code: trust it as you would a shared library.
    `gpu` is the number of a visible GPU. By default the ranks of a host take those in turn.
    With `emulate`, a program for a GPU runs on the CPU, slowly, and its accesses are checked.
    A program with collectives needs a `mesh`, all of whose ranks load it and call it together.
    """
    path, quantization = Path(path), Quantization.read(quantize, keep_float)
    is_onnx = path.suffix.lower() == ".onnx"
    if is_onnx and parameters is not None:
        raise Error("load", f"{path} has its own weights, so it takes no parameters")
    if is_onnx:
        text, parameters, _ = importlib.import_module("rlx.onnx._export").lower(path)
    contents = text.encode() if is_onnx else read_unless_mapped(path)
    is_artifact = contents is None or Kind.identify(contents, path).is_artifact
    given = () if parameters is None else parameters
    loader = make_loader(given, kernels, threads, emulate, mesh, gpu=gpu, is_frozen=is_onnx)
    if parameters is None and is_artifact and (beside := get_weights_path(path)).exists():
        loader.set_own_weights_file(os.fsencode(beside))
    if contents is not None and not is_artifact:
        contents = compile_source(
            read_source(contents),
            path,
            target or "cpu",
            function=function or "",
            loader=loader,
            quantization=quantization,
        )
    elif target or function:
        raise Error("load", f"{path} is compiled already, so it takes no target and no function")
    elif quantize:
        raise Error("load", f"{path} is compiled already, so it cannot be quantized")
    if contents is None:
        return Program(loader.load_file(os.fsencode(path)))
    try:
        return Program(load_artifact(contents, loader))
    except Error as error:
        raise Error("load", f"{path}: {error.description}") from None


def load_plugin(path: StrPath) -> None:
    """Loads custom ops, decompositions or a back end, for all that is compiled from then on."""
    from rlx import _compiler

    _compiler.load_plugin(os.fsencode(path))


def load_device(path: StrPath) -> None:
    """Loads the driver of a back end's device, for all that is loaded from then on."""
    _runtime.load_device_driver(os.fsencode(path))
