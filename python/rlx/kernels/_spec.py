"""What the registry knows of an implementation without loading it."""

from __future__ import annotations

import enum
import functools
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rlx import _runtime


class KernelBackend(enum.StrEnum):
    REFERENCE = "reference"
    CPU = "cpu"
    CUDA = "cuda"
    ROCM = "rocm"
    VENDOR = "vendor"

    @classmethod
    def _missing_(cls, value: object) -> None:
        raise ValueError(f"there is no back end {value!r}; there are {', '.join(cls)}")


@dataclass(frozen=True)
class PlatformInfo:
    """`device_type` is `cpu`, `cuda` or `hip`."""

    device_type: str = "cpu"
    cuda_arch_major: int | None = None
    cuda_arch_minor: int | None = None

    @classmethod
    def detect(cls) -> PlatformInfo:
        """Asks the drivers for the first visible GPU. It never raises."""
        cuda, hip = _runtime.get_gpu_chips()
        if cuda:
            return cls("cuda", *divmod(int(cuda.removeprefix("sm_")), 10))
        return cls("hip" if hip else "cpu")


@dataclass(frozen=True)
class CapabilityRequirement:
    """The bounds are inclusive. A CUDA device of unknown architecture fails them; others pass."""

    requires_cuda: bool = False
    requires_hip: bool = False
    min_cuda_arch: tuple[int, int] | None = None
    max_cuda_arch: tuple[int, int] | None = None

    def is_satisfied_by(self, platform: PlatformInfo) -> bool:
        if self.requires_hip and platform.device_type != "hip":
            return False
        if platform.device_type != "cuda":
            return not self.requires_cuda
        if platform.cuda_arch_major is None:
            return not (self.min_cuda_arch or self.max_cuda_arch)
        arch = (platform.cuda_arch_major, platform.cuda_arch_minor or 0)
        return tuple(self.min_cuda_arch or arch) <= arch <= tuple(self.max_cuda_arch or arch)


@dataclass(frozen=True)
class FormatSignature:
    """`supported_dtypes` are those of the main operand, as NumPy names them."""

    supported_dtypes: tuple[str, ...] = ()
    in_place: bool = False
    description: str = ""


@dataclass(frozen=True)
class KernelSpec:
    """One implementation of `op`, which is `group.name`. `target` is `module:attribute`."""

    op: str
    backend: KernelBackend
    target: str
    capability: CapabilityRequirement = CapabilityRequirement()
    format_signature: FormatSignature = FormatSignature()
    description: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "backend", KernelBackend(self.backend))
        if not (self.group and self.name):
            raise ValueError(f"expected an op like 'group.name', got {self.op!r}")
        if not all(self.target.partition(":")):
            raise ValueError(
                f"{self.op}: expected a target like 'module:attr', got {self.target!r}"
            )

    @property
    def group(self) -> str:
        return self.op.partition(".")[0]

    @property
    def name(self) -> str:
        return self.op.partition(".")[2]

    def is_available(self, platform: PlatformInfo | None = None) -> bool:
        """By the metadata alone. The default is this machine."""
        return self.capability.is_satisfied_by(platform or PlatformInfo.detect())

    def load(self) -> Callable[..., Any]:
        """Imports the target, or raises `ImportError`."""
        module, _, path = self.target.partition(":")
        loaded: Any = importlib.import_module(module)
        try:
            kernel: Callable[..., Any] = functools.reduce(getattr, path.split("."), loaded)
        except AttributeError as error:
            raise ImportError(f"{self.op}: cannot load {self.target}: {error}") from error
        return kernel
