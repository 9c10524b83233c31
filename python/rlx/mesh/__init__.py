"""Runs programs across the ranks of an MPI job. docs/mesh.md is the guide."""

from rlx._mesh import platform_tag
from rlx.mesh._job import Mesh
from rlx.mesh._pipeline import Pipeline, plan
from rlx.mesh._roles import (
    Board,
    Caps,
    Control,
    Descriptor,
    LoopbackBoard,
    Report,
    StageSpec,
    load_board,
)
from rlx.mesh._training import Progress, Trained, TrainReport, train

__all__ = [
    "Board",
    "Caps",
    "Control",
    "Descriptor",
    "LoopbackBoard",
    "Mesh",
    "Pipeline",
    "Progress",
    "Report",
    "StageSpec",
    "TrainReport",
    "Trained",
    "load_board",
    "plan",
    "platform_tag",
    "train",
]
