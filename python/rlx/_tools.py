"""What the commands `rlx-opt`, `rlx-compile` and `rlx-run` of the package start."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    tool = Path(__file__).parent / "bin" / Path(sys.argv[0]).name
    # Python ignores these, and the tool would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(tool, [str(tool), *sys.argv[1:]])
