from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import TracebackType
from typing import Literal

from rlx import _mesh, _runtime
from rlx._arrays import Array
from rlx._error import Error
from rlx._program import Parameters, StrPath, make_loader
from rlx.mesh._roles import Board, Caps, Control, Descriptor, Report, StageSpec


def describe(error: BaseException) -> str:
    return error.description if isinstance(error, Error) else f"{type(error).__name__}: {error}"


def make_compiling_loader(
    parameters: Parameters,
    kernels: Iterable[StrPath],
    threads: int | None,
    target: StrPath,
    function: str = "",
) -> _runtime.Loader:
    from rlx import _compiler

    loader = make_loader(parameters, kernels, threads)
    _compiler.add_compiler(loader, os.fsencode(target), function)
    return loader


class Mesh:
    """All ranks open one together. Use it in a `with`, which tells the others of an exception.

    `timeout` is the seconds that any one wait may take. Ranks with different `fingerprint`s refuse
    to work together. `notice` says why all have fallen back to another transport, if they have.
    """

    def __init__(
        self,
        *,
        timeout: float = 120,
        transport: Literal["messages", "direct"] = "messages",
        fingerprint: str = "",
    ) -> None:
        if transport not in ("messages", "direct"):
            raise Error("open", f"the transport is 'messages' or 'direct', not {transport!r}")
        if not timeout > 0:
            raise Error("open", f"expected a timeout above 0 s, got {timeout}")
        self._native = _mesh.Mesh(timeout, fingerprint, transport == "direct")
        self.rank, self.size, self.notice = self._native.describe()

    def __enter__(self) -> Mesh:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None or (isinstance(error, SystemExit) and not error.code):
            return self.close()
        with contextlib.suppress(Error):
            self._native.close(describe(error))

    def close(self) -> None:
        """Waits until all ranks close. A second call does nothing."""
        self._native.close("")

    @contextlib.contextmanager
    def agree(self, step: str) -> Iterator[None]:
        """All ranks enter it. If its block raises on any, all raise an error that names it."""
        try:
            yield
        except Exception as error:
            self._native.agree(step, describe(error))
        else:
            self._native.agree(step, "")

    def broadcast(self, arrays: Sequence[object] = ()) -> list[Array]:
        """All ranks call it, and get the arrays of rank 0."""
        return self._native.broadcast(arrays)

    def send_caps(self, caps: Caps) -> None:
        """For any rank but 0. Serving does it too."""
        self._native.send_caps(caps)

    def collect_caps(self) -> list[Caps]:
        """For rank 0: those of the other ranks, in order."""
        return [
            Caps(rank, board and Descriptor(*board), devices, platform)
            for rank, board, devices, platform in self._native.collect_caps()
        ]

    def ship(self, rank: int, stage: StageSpec) -> None:
        """For rank 0. It raises if `rank` refuses the stage. A board is sent nothing."""
        self._native.ship(rank, stage._get_fields())

    def send(self, activation: object) -> None:
        """To the next rank: one array, or a mapping of them by name."""
        named = activation if isinstance(activation, Mapping) else {"": activation}
        self._native.send(list(named.values()), list(named))

    def receive(self) -> dict[str, Array] | None:
        """From the previous rank, or `None` at the end of the stream; see `ending`.

        An array without a name, such as a board's output, is under `""`.
        """
        received = self._native.receive()
        if received is None:
            return None
        if len(set(received[0])) != len(received[0]):
            raise Error("receive", "the activation has several arrays without a name")
        return dict(zip(*received, strict=True))

    def end_stream(self) -> None:
        self._native.end_stream()

    @property
    def ending(self) -> str | None:
        """Once the end has been received: which rank ended the stream, and why."""
        return self._native.get_ending()

    def serve_worker(
        self,
        control: Control | None = None,
        *,
        resolve: Callable[[str, str], object] | None = None,
        parameters: Parameters = (),
        kernels: Iterable[StrPath] = (),
        threads: int | None = None,
        target: StrPath = "cpu",
    ) -> Report:
        """Compiles the stage that it is shipped, and serves it.

        `resolve(name, uri)` gives a weight whose URI has a scheme that RLX does not know.
        """
        loader = make_compiling_loader(parameters, kernels, threads, target)
        control = control or Control.unbounded()
        return Report(*self._native.serve_worker(loader, resolve, control._native))

    def serve_board(self, board: Board, control: Control | None = None) -> Report:
        control = control or Control.unbounded()
        return Report(*self._native.serve_board(board._native, control._native))
