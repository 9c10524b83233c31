"""Runs commands on the stand-in driver libraries of test/Runtime/Devices."""

import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from checkout import has_toolkit
from harness import BIN

FOLDER = BIN.parent / "stand-in"
LIBRARIES = {"cuda": "libcuda.so.1", "rocm": "libamdhip64.so.7"}


def get_environment(target, **settings):
    """With `settings` like `chip=""` or `memory=100`. StandIn.h has their meanings."""
    platform, chip = target.split(":")
    if not has_toolkit(target) or not (FOLDER / LIBRARIES[platform]).exists():
        pytest.skip(f"the toolkit or the headers of {platform} are not installed")
    settings = {"chip": chip} | settings
    named = {f"STAND_IN_{name.upper()}": str(value) for name, value in settings.items()}
    return named | {"LD_LIBRARY_PATH": str(FOLDER)}


def run_on(target, *command, env=(), **settings):
    """The finished process, whose `calls` count those of the driver's functions."""
    with tempfile.NamedTemporaryFile() as log:
        env = os.environ | dict(env) | get_environment(target, log=log.name, **settings)
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)
        done.names = Path(log.name).read_text().split()
    done.calls = Counter(name.removesuffix("_v2") for name in done.names)
    return done
