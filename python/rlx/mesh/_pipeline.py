from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rlx import _mesh, _runtime
from rlx._arrays import Array
from rlx._error import Error
from rlx._program import Parameters, StrPath, make_loader, read_source
from rlx.mesh._job import Mesh, make_compiling_loader
from rlx.mesh._roles import Board, Descriptor, Report


def describe_partition(
    path: StrPath, cuts: Sequence[int], stage_of_op: Sequence[int]
) -> tuple[Any, ...]:
    return os.fsencode(path), read_source(Path(path).read_bytes()), list(cuts), list(stage_of_op)


def plan(
    path: StrPath,
    ranks: int,
    *,
    parameters: Parameters = (),
    boards: Sequence[Descriptor] = (),
    cuts: Sequence[int] = (),
    stage_of_op: Sequence[int] = (),
    function: str = "",
    list_ops: bool = False,
) -> str:
    """A table of the stages that a `Pipeline` would have. It starts no MPI."""
    from rlx import _compiler

    partition, loader = describe_partition(path, cuts, stage_of_op), make_loader(parameters)
    workers = ranks - len(boards)
    return _compiler.describe_plan(partition, function, loader, workers, list(boards), list_ops)


class Pipeline:
    """The MLIR at `path`, split over the ranks. All make one together, and all call `finish`.

    Only rank 0 reads `path`. A rank with a `board` drives that, and any other loads its own
    stage's weights from `parameters`. `cuts` are the ops that stages start at, and `stage_of_op`
    is a stage for each op; with neither the stages are balanced.
    """

    def __init__(
        self,
        mesh: Mesh,
        path: StrPath,
        *,
        parameters: Parameters = (),
        board: Board | None = None,
        cuts: Sequence[int] = (),
        stage_of_op: Sequence[int] = (),
        function: str = "",
        kernels: Iterable[StrPath] = (),
        threads: int | None = None,
        target: StrPath = "cpu",
    ) -> None:
        loader = _runtime.Loader()
        partition: tuple[Any, ...] = (b"", b"", [], [])
        with mesh.agree("reading its files"):
            if not board:
                loader = make_compiling_loader(parameters, kernels, threads, target, function)
            if mesh.rank == 0:
                partition = describe_partition(path, cuts, stage_of_op)
        self._mesh, self._in_flight, self._stream = mesh, 0, object()
        self._native = _mesh.Pipeline(
            mesh._native, loader, board._native if board else None, partition
        )
        self.plan = self._native.get_plan()

    def stream(self, calls: Iterable[Sequence[object]]) -> Iterator[list[Array]]:
        """For rank 0: the results of each call's inputs, in order, with the stages overlapping."""
        # What an unfinished stream has left on its way is not for these calls.
        self._stream = token = object()
        while self._in_flight:
            self._take(token)
        for inputs in calls:
            self._require_latest(token)
            self._native.feed(inputs)
            self._in_flight += 1
            if self._in_flight > self._mesh.size:
                yield self._take(token)
        while self._in_flight or self._stream is not token:
            yield self._take(token)

    def _require_latest(self, token: object) -> None:
        if self._stream is not token:
            raise Error("stream", "a later call has taken the pipeline over")

    def _take(self, token: object) -> list[Array]:
        self._require_latest(token)
        self._in_flight -= 1
        return self._native.take()

    def __call__(self, *inputs: object) -> Any:
        """For rank 0: the result of one call, or a tuple unless there is exactly one."""
        (results,) = self.stream([inputs])
        return results[0] if len(results) == 1 else tuple(results)

    def finish(self) -> list[Report]:
        """Rank 0 ends the stream, and the others serve until it does. It reports on each rank."""
        return [Report(*fields) for fields in self._native.finish(self._mesh._native)]
