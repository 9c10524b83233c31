"""What the commands `rlx-opt`, `rlx-compile` and `rlx-run` of the package start."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    tool = Path(__file__).parent / "bin" / Path(sys.argv[0]).name
    # Python ignores it, and the tool would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(tool, [str(tool), *sys.argv[1:]])
